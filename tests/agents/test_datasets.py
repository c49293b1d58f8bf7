import shutil
import tracemalloc
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest

import crib_agents
from crib_agents.datasets import Dataset
from crib_env import CribError
from env_kit import GRID, PEGGING

SAMPLE = Path(__file__).parents[1] / "samples" / "dataset-v1.npz"


class HighestCard:
    def act(self, view, rng):
        return view.legal_moves[-1]


@pytest.mark.parametrize(
    ("spec", "env_id"),
    [
        ("heuristic", "Cribbage-v0"),
        (HighestCard(), "Cribbage-v0"),
        ("greedy", GRID),
        ("greedy", PEGGING),
    ],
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
    assert (observation == data.final_observations[0]).all()
    assert len(data.final_observations) == 5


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


COLUMNS = "observations", "masks", "actions", "rewards", "episode_ends", "final_observations"


def test_a_folder_holds_what_memory_would_and_saves_as_one_file(tmp_path):
    game = {"env": PEGGING, "games": 2100, "ranks": "A569K"}
    held = crib_agents.collect("random", **game)
    mapped = crib_agents.collect("random", **game, out=tmp_path / "new" / "data")
    assert isinstance(mapped.observations, np.memmap)
    assert [path.name for path in (tmp_path / "new").iterdir()] == ["data"]
    mapped.save(tmp_path / "data.npz")
    for other in (mapped, Dataset.load(tmp_path / "data.npz")):
        assert other.metadata == held.metadata
        for name in COLUMNS:
            np.testing.assert_array_equal(getattr(other, name), getattr(held, name), strict=True)


@pytest.mark.parametrize("seed", range(4))
def test_later_batches_may_be_longer_or_shorter_than_the_first(seed, tmp_path, monkeypatch):
    monkeypatch.setattr("crib_agents.datasets.collecting._BATCH", 2)
    held = crib_agents.collect("greedy", games=7, seed=seed)
    mapped = crib_agents.collect("greedy", games=7, seed=seed, out=tmp_path)
    for name in COLUMNS:
        np.testing.assert_array_equal(getattr(held, name), getattr(mapped, name), strict=True)


@pytest.mark.parametrize("to_disk", [False, True])
def test_memory_is_the_data_and_one_batch_or_on_disk_only_the_batch(tmp_path, to_disk):
    game = {"episode": "deal", "opponent": "random"}
    crib_agents.collect("random", games=1, **game)
    tracemalloc.start()
    data = crib_agents.collect(
        "random", games=12_000, out=tmp_path / "d" if to_disk else None, **game
    )
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < (0.3 if to_disk else 1.3) * sum(getattr(data, name).nbytes for name in COLUMNS)


def test_nothing_is_overwritten_or_left_half_written(tmp_path):
    class Failing:
        def act(self, view, rng):
            raise RuntimeError

    with pytest.raises(CribError, match="failed"):
        crib_agents.collect(Failing(), games=2, out=tmp_path / "data")
    assert (
        len(crib_agents.collect("greedy", games=2, out=tmp_path / "data").final_observations) == 2
    )
    (tmp_path / "notes.txt").touch()
    for arguments, cause in [
        ({"out": tmp_path}, "is in use"),
        ({"out": tmp_path / "data.npz"}, "out is a folder"),
        ({"games": 100_000_000}, "give a folder as out"),
        ({"opponent": "self"}, "follows one seat"),
    ]:
        with pytest.raises(CribError, match=cause):
            crib_agents.collect("random", **arguments)


def test_the_stored_folder_opens_whole_and_a_damaged_one_is_refused(tmp_path):
    sample = SAMPLE.with_name("dataset-folder-v1")
    stored, fresh = Dataset.load(sample), crib_agents.collect("greedy", PEGGING, games=2)
    for name in COLUMNS:
        np.testing.assert_array_equal(getattr(stored, name), getattr(fresh, name))
    for number, file in enumerate(sorted(sample.iterdir())):
        copy = shutil.copytree(sample, tmp_path / str(number))
        (copy / file.name).write_bytes(file.read_bytes()[:-2])
        with pytest.raises(CribError, match="damaged"):
            Dataset.load(copy)


def test_an_agent_file_brings_its_game():
    agent = SAMPLE.with_name("greedy-mlp-v1.safetensors")
    assert crib_agents.collect(agent, games=1).metadata["env"] == crib_agents.load(agent).rules.id


def test_an_empty_folder_or_one_under_the_home_folder_takes_a_data_set(tmp_path, monkeypatch):
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(tmp_path / "home"))
    monkeypatch.chdir(tmp_path)
    here = crib_agents.collect("greedy", games=2, out=".")
    assert len(list(tmp_path.glob("*.npy"))) == 6
    crib_agents.collect("greedy", games=2, out="~/data").save("~/data.npz")
    for path in (tmp_path / "home" / "data", "~/data.npz"):
        assert np.array_equal(Dataset.load(path).observations, here.observations)


def test_a_folders_missing_file_is_named(tmp_path):
    folder = shutil.copytree(SAMPLE.with_name("dataset-folder-v1"), tmp_path / "data")
    (folder / "masks.npy").unlink()
    with pytest.raises(CribError, match=r"cannot read .*masks\.npy"):
        Dataset.load(folder)


def test_any_argument_of_gym_make_is_taken_but_the_seed_must_be_a_number():
    assert (
        len(crib_agents.collect("greedy", games=1, episode="deal", illegal_action="forfeit")) == 5
    )
    with pytest.raises(CribError, match="seed must be an integer"):
        crib_agents.collect("greedy", games=1, seed=None)


def test_a_stopped_collection_goes_on_from_its_last_batch(tmp_path):
    calls, settings = [0, 10**9], {"games": 2500, "episode": "deal", "out": tmp_path / "data"}

    def scores(seen, masks):
        calls[0] += len(seen)
        if calls[0] > calls[1]:
            raise KeyboardInterrupt
        return masks.cumsum(axis=1)

    agent = crib_agents.from_policy(scores)
    whole = crib_agents.collect(agent, **settings | {"out": tmp_path / "whole"})
    calls[:] = 0, (needed := calls[0]) - 500
    with pytest.raises(KeyboardInterrupt):
        crib_agents.collect(agent, **settings)
    with pytest.raises(CribError, match="is not finished"):
        Dataset.load(settings["out"])
    with pytest.raises(CribError, match="the spec of 'agent' was None"):
        crib_agents.collect("greedy", **settings)
    calls[:] = 0, needed
    resumed = crib_agents.collect(agent, **settings, same_agents=True)  # Its counter has changed.
    assert resumed.metadata["same_agents"] and "same_agents" not in whole.metadata
    assert calls[0] < needed - 5000
    for name in ("observations", "actions", "rewards", "final_observations"):
        assert np.array_equal(getattr(resumed, name), getattr(whole, name))
    assert len(crib_agents.collect(agent, **settings, resume=True, same_agents=True)) == len(whole)
