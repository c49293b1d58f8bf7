"""`expert` is a baseline, so its play never changes. A stronger player gets a new name."""

from pathlib import Path

import numpy as np

import crib_agents
from crib_env import Game

STORED = Path(__file__).parents[2] / "samples" / "playthroughs" / "expert-v2.txt"
STARTS = [(0, 0), (0, 0), (85, 95), (104, 100), *((109 + n % 12, 120 - n // 3) for n in range(30))]


def playthrough():
    expert = crib_agents.load("expert")
    for seed, scores in enumerate(STARTS):
        game, rng = Game(seed=seed, scores=scores), np.random.default_rng(seed)
        while not game.over:
            game.play(expert.act(game.view(), rng))
        yield f"{scores} to {game.scores}: {', '.join(game.moves)}"


def test_the_stored_playthrough_still_holds():
    assert crib_agents.load("expert").version == 2
    assert list(playthrough()) == STORED.read_text().splitlines()
