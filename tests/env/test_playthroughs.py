"""An id is a promise: a change in any episode or baseline shows here as a diff.

Only a new id or baseline may add to the stored text: PYTHONPATH=tests python THIS_FILE writes it.
"""

import hashlib
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest

from crib_env import ENV_IDS, to_move
from crib_env.engine.batch import GameBatch
from crib_env.games import make_rules
from crib_env.players.specs import load
from env_kit import CRIBBAGE, GRID, PATIENCE, PEGGING, SQUARES

pytestmark = pytest.mark.rules

FOLDER = Path(__file__).parents[1] / "samples" / "playthroughs"
EPISODES = {
    CRIBBAGE: [
        {},
        {"opponent": "greedy", "target": 31, "reward": "win"},
        {"opponent": "random", "episode": "deal", "start_scores": [(0, 0), (50, 60), (99, 90)]},
        {"opponent": ["random", "greedy", "heuristic"], "players": 3, "target": 31},
        {"partner": "random", "players": 4, "target": 31, "phase": "peg"},
    ],
    GRID: [{}],
    PATIENCE: [{}, {"carry_starter": False}],
    SQUARES: [{}],
    PEGGING: [{}, {"ranks": "456", "opponent": "random"}],
}


def digest(array):
    return hashlib.sha256(array.astype("<f4").tobytes()).hexdigest()[:8]


def episode(env_id, arguments):
    """The second game of seed 1, with moves that no library's generator chooses."""
    env = gym.make(env_id, **arguments)
    env.reset(seed=1)
    (observation, info), turn = env.reset(), 0
    yield f"# {arguments}: observation, action, move, reward"
    while len(legal := info.pop("action_mask").nonzero()[0]):
        action, turn = legal[7 * turn % len(legal)], turn + 1
        line = (
            f"{digest(observation)} {action:2} {' '.join(map(str, to_move(env.view(), action))):6}"
        )
        observation, reward, _, _, info = env.step(action)
        yield f"{line} {reward:g}"
    yield f"{digest(observation)} {info}"


def baselines(env_id):
    yield "# Each baseline in every seat of 2,000 games: the sum of the scores, and their digest"
    for arguments in [{"players": n} for n in (2, 3, 4)] if env_id == CRIBBAGE else [{}]:
        batch = GameBatch(make_rules(env_id, **arguments), 2000)
        for name in batch.rules.baselines:
            batch.games["seated"] = batch.seating.register(load(name, env_id))
            batch.seed(1)
            batch.start(batch.rows)
            scores = batch.games["scores" if batch.rules.seats > 1 else "score"]
            yield f"{name} {arguments} {scores.sum()} {digest(scores)}"


def features(env_id):
    yield "# The features observation: a digest of 100 steps of 16 games"
    for arguments in [{"players": n} for n in (2, 3, 4)] if env_id == CRIBBAGE else [{}]:
        envs = gym.make_vec(env_id, 16, observation="features", **arguments)
        (observations, infos), seen = envs.reset(seed=1), []
        for turn in range(100):
            masks = infos["action_mask"]
            seen.append(observations.astype(float).round(5))  # Processors round sums differently.
            actions = (masks * (1 + (7 * turn + 11 * np.arange(masks.shape[1])) % 53)).argmax(1)
            observations, *_, infos = envs.step(actions)
        yield f"{arguments} {digest(np.array(seen))}"


def playthrough(env_id):
    episodes = (line for arguments in EPISODES[env_id] for line in episode(env_id, arguments))
    return [*episodes, *baselines(env_id), *features(env_id)]


@pytest.mark.parametrize("env_id", ENV_IDS)
def test_the_stored_playthrough_still_holds(env_id):
    assert playthrough(env_id) == (FOLDER / f"{env_id}.txt").read_text().splitlines()


if __name__ == "__main__":
    for name in ENV_IDS:
        (FOLDER / f"{name}.txt").write_text("\n".join(playthrough(name)) + "\n")
