from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest

import crib_agents
from crib_agents.datasets import Dataset
from crib_env import CribError
from env_kit import GRID

SAMPLE = Path(__file__).parents[1] / "samples" / "dataset-v1.npz"


class HighestCard:
    def act(self, view, rng):
        return view.legal_moves[-1]


@pytest.mark.parametrize(
    ("spec", "env_id"),
    [("heuristic", "Cribbage-v0"), (HighestCard(), "Cribbage-v0"), ("greedy", GRID)],
)
def test_the_first_episode_replays_in_a_single_environment(spec, env_id):
    data = crib_agents.collect(spec, env_id, games=5, seed=3, observation="features")
    assert data.episode_ends.sum() == 5
    assert data.episode_ends[-1]
    assert data.masks[np.arange(len(data)), data.actions].all()
    env = gym.make(env_id, observation="features")
    observation, _ = env.reset(seed=3)
    for step in range(data.episode_ends.argmax() + 1):
        assert (observation == data.observations[step]).all()
        observation, reward, ended, _, _ = env.step(data.actions[step])
        assert (reward, ended) == (data.rewards[step], data.episode_ends[step])


def test_more_episodes_than_one_batch_come_whole():
    data = crib_agents.collect("random", games=2500, episode="deal", opponent="random")
    assert (np.flatnonzero(data.episode_ends) == np.arange(4, 12_500, 5)).all()


def test_a_data_set_is_saved_without_pickle(tmp_path):
    data = crib_agents.collect("greedy", games=2)
    data.save(tmp_path / "data.npz")
    with np.load(tmp_path / "data.npz", allow_pickle=False) as archive:
        assert (archive["observations"] == data.observations).all()
    loaded = Dataset.load(tmp_path / "data.npz")
    assert (loaded.rewards == data.rewards).all()
    assert loaded.metadata == data.metadata


def test_the_stored_sample_opens_whole():
    stored, fresh = Dataset.load(SAMPLE), crib_agents.collect("greedy", games=3, episode="deal")
    for column in ("observations", "masks", "actions", "rewards", "episode_ends"):
        assert (getattr(stored, column) == getattr(fresh, column)).all()


@pytest.mark.parametrize("length", [0, 10, 300, -10])
def test_a_cut_file_is_refused(tmp_path, length):
    (tmp_path / "cut.npz").write_bytes(SAMPLE.read_bytes()[:length])
    with pytest.raises(CribError, match="damaged"):
        Dataset.load(tmp_path / "cut.npz")
