import shutil
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest

import crib_agents
from crib_env import CribError
from crib_training import train
from crib_training.learners.afterstate import AfterstateLearner, _to_come
from crib_training.recipes.recipe import load_recipe
from env_kit import GRID


def test_it_soon_beats_greedy(tmp_path):
    settings = {"steps": 100_000, "n_envs": 64, "batch_size": 512, "evaluations": 2}
    run = train("strong", tmp_path, env=GRID, eval_games=20, hidden=[32, 32], **settings)
    result = crib_agents.tournament({"mine": run, "greedy": "greedy"}, GRID, games=300, seed=1)
    assert result.standings[0].agent == "mine"
    assert result.standings[0].interval[0] > result.standings[1].interval[1]


@pytest.mark.parametrize("arguments", [{}, {"rounds": 1}], ids=str)
def test_the_agent_file_ranks_moves_as_the_learner_does(tmp_path, arguments):
    learner = AfterstateLearner(load_recipe("strong", {"env": GRID, "env_args": arguments}))
    learner.agent().save(tmp_path / "agent.safetensors")
    policy = crib_agents.load(tmp_path / "agent.safetensors", GRID, **arguments).policy
    envs = gym.make_vec(GRID, 20, observation="features", **arguments)
    observations, infos = envs.reset(seed=0)
    for _ in range(25):
        masks = infos["action_mask"] == 1
        points = 64 * (observations[:, learner._own_points] - 0.5)
        values = points + _to_come(learner.actor(), observations, masks)
        gaps = np.ma.array(values - policy(observations, masks), mask=~masks)
        assert gaps.ptp(axis=1).max() < 1e-3
        observations, *_, infos = envs.step(np.where(masks, values, -np.inf).argmax(axis=1))


def test_it_needs_features(tmp_path):
    with pytest.raises(CribError, match='needs observation = "features"'):
        train("strong", tmp_path / "run", env=GRID, observation="raw")


def test_a_stored_run_opens_and_goes_on(tmp_path):
    sample = Path(__file__).parents[2] / "samples" / "run-afterstate-v1"
    resumed = train(out=shutil.copytree(sample, tmp_path / "run"), resume=True)
    assert [point.steps for point in resumed.curve] == [2048, 4096]
    assert all(point.mean > 100 for point in resumed.curve)
