"""What the tests of the environments share."""

import subprocess
import sys
from typing import Any, NamedTuple

import numpy as np
import pytest

from crib_env import ENV_IDS, Game
from crib_env.engine import GameBatch

CRIBBAGE, GRID, PATIENCE, SQUARES, PEGGING = ENV_IDS
VARIANTS = [
    *((CRIBBAGE, {"players": players, "target": 61}) for players in (2, 3, 4)),
    *((env_id, {}) for env_id in (GRID, PATIENCE, SQUARES)),
    (PEGGING, {}),
]
every_variant = pytest.mark.parametrize(("env_id", "arguments"), VARIANTS, ids=str)
every_table_size = pytest.mark.parametrize("players", [2, 3, 4])


class Step(NamedTuple):
    observation: Any
    reward: float
    ended: bool
    info: dict
    view: Any


def legal_actions(masks, rng):
    """A uniform legal action for a mask or for each of a batch; 0 where there is none."""
    return (masks * (1 + rng.random(masks.shape))).argmax(axis=-1)


def steps(env, seed=None, options=None, actions=None):
    """The reset and each step of one episode, played with these actions or at random."""
    observation, info = env.reset(seed=seed, options=options)
    yield Step(observation, 0.0, False, info, env.view())
    yield from later_steps(env, seed or 0, actions)


def later_steps(env, seed=0, actions=None):
    rng = np.random.default_rng(seed)
    if actions is None:
        actions = (legal_actions(mask, rng) for mask in iter_masks(env))
    for action in actions:
        observation, reward, ended, truncated, info = env.step(action)
        assert truncated is False
        yield Step(observation, reward, ended, info, env.view())


def iter_masks(env):
    while (mask := env.action_masks()).any():
        yield mask


def positions(game: Game, seed=0):
    """A game at its start and after each random move."""
    rng = np.random.default_rng(seed)
    yield game
    while not game.over:
        moves = game.view().legal_moves
        game.play(moves[rng.integers(len(moves))])
        yield game


def batch_of(game):
    """A batch of one, which holds a copy of a game."""
    batch = GameBatch(game.rules, 1)
    batch.games[:] = game._games
    return batch


def told(pone, dealer, starter, laid="", **set_up):
    """A game in which seat 0 is the pone. Each throws the last two cards of their six."""
    game = Game(seed=0, dealer=1, deals=[([pone, dealer], starter)], **set_up)
    for hand in (pone, dealer):
        game.play(hand.split()[4:])
    for card in laid.split():
        game.play(card)
    return game


def run_python(code, **options):
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stderr
    return done
