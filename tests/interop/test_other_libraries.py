"""Run by `make interop`. The page marks a block `py` where it needs a library that `dev` lacks."""

import re
from pathlib import Path

import gymnasium as gym
import minari
import numpy as np
import pytest
from torchrl.envs import GymEnv

import crib_agents
from crib_agents.datasets import Dataset
from crib_env import ENV_IDS, CribError
from env_kit import legal_actions

TESTS = Path(__file__).parents[1]
PAGE = (TESTS.parent / "docs" / "other-libraries.md").read_text(encoding="utf-8")

pytestmark = pytest.mark.filterwarnings("ignore:`.*` is set to None")  # Minari's, of metadata.


@pytest.fixture(autouse=True)
def minari_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path))


@pytest.mark.parametrize(("library", "count"), [("TorchRL", 1), ("Tianshou", 2), ("Minari", 1)])
def test_each_example_learns_to_beat_random(library, count, record_property):
    section = PAGE.partition(f"\n## {library}\n")[2].partition("\n## ")[0]
    examples, names = re.findall(r"^```py\n(.*?)^```", section, re.DOTALL | re.MULTILINE), {}
    assert len(examples) == count
    for example in examples:
        exec(compile(example, library, "exec"), names)
        assert library == "Minari" or names["game"]["illegal_action"] == "raise"
        result = crib_agents.tournament([names.pop("agent"), "random"], games=1000, seed=2026)
        low, high = result.to_dict()["matches"][0]["interval"]
        record_property("win rate", f"{low:.3f} to {high:.3f}")
        assert low > 0.5


@pytest.mark.filterwarnings("ignore:.*legal")  # This rollout has no masks.
@pytest.mark.parametrize("env_id", ENV_IDS)
def test_torchrl_makes_each_game_by_its_id(env_id):
    env = GymEnv(env_id, categorical_action_encoding=True)
    assert env.rollout(1000)["next", "done"][-1]


@pytest.mark.parametrize("env_id", ENV_IDS)
def test_a_minari_data_set_replays_in_the_environment_that_it_names(env_id, tmp_path):
    data = crib_agents.collect("greedy", env_id, 3, 7, "features", out=tmp_path / "data")
    data.to_minari("cribbage/greedy-v0")
    stored = minari.load_dataset("cribbage/greedy-v0")
    assert (stored.total_episodes, stored.total_steps) == (3, len(data))
    env, episode = stored.recover_environment(), stored[0]
    observation, info = env.reset(seed=7)
    observations, masks = [observation], [info["action_mask"]]
    for step, action in enumerate(episode.actions):
        observation, reward, ended, _, info = env.step(action)
        assert (reward, ended) == (episode.rewards[step], episode.terminations[step])
        observations.append(observation)
        masks.append(info["action_mask"])
    np.testing.assert_array_equal(episode.observations, observations)
    np.testing.assert_array_equal(episode.infos["action_mask"], masks)


def test_minari_is_told_the_opponent_and_nothing_of_its_is_overwritten():
    data = crib_agents.collect("greedy", games=1, opponent="random", players=3)
    spec = data.to_minari("greedy-v0").env_spec
    assert (spec.kwargs["opponent"], spec.kwargs["players"]) == ("random", 3)
    for name, cause in [("greedy-v0", "already has"), ("../up", "a Minari id is like")]:
        with pytest.raises(CribError, match=cause):
            data.to_minari(name)
    with pytest.raises(CribError, match="final observations"):
        Dataset.load(TESTS / "samples" / "dataset-v1.npz").to_minari("old-v0")
    assert minari.load_dataset("greedy-v0").total_steps == len(data)


@pytest.mark.parametrize("env_id", ENV_IDS)
def test_minaris_collector_records_whole_episodes_with_masks(env_id):
    env = minari.DataCollector(gym.make(env_id, uniform_info=True), record_infos=True)
    rng = np.random.default_rng(0)
    for seed in (0, None):
        (_, info), ended = env.reset(seed=seed), False
        while not ended:
            *_, ended, _, info = env.step(legal_actions(info["action_mask"], rng))
    episodes = list(env.create_dataset("random-v0"))
    assert len(episodes) == 2
    for episode in episodes:
        assert episode.infos["action_mask"][np.arange(len(episode)), episode.actions].all()
