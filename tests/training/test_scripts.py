"""Each script learns, in a short run, to play far better than it started."""

import runpy
from pathlib import Path

import pytest
import torch

import crib_agents
from crib_agents.benchmarking.task import Task

SCRIPTS = Path(__file__).parents[2] / "training" / "scripts"


def script(name):
    return runpy.run_path(str(SCRIPTS / f"{name}.py"))


def test_the_last_snapshot_of_self_play_beats_the_first():
    names = script("train_selfplay")
    result = names["main"](names["Settings"](steps=80_000, games=400))
    assert (result.matches[0].agents, result.matches[0].better) == (("mine", "first"), "mine")


@pytest.mark.parametrize("name", ["selfplay_ppo", "mmd", "nfsp"])
def test_a_self_play_learner_is_far_less_exploitable_than_random(name):
    task = Task("A569K", 0, budget=60_000)
    final = task.finish(script(name)["learn"](task, 0), 2)
    assert 55_000 < task.steps <= 60_000
    assert final.mean < 0.85 * crib_agents.exploitability("random", task.env, task.env_args).value


def test_mirror_descents_objective_peaks_at_the_papers_closed_form():
    names, values = script("mmd"), torch.tensor([[1.0, -0.5, 0.2]])
    last, scores = torch.tensor([[0.2, 0.5, 0.3]]).log(), torch.zeros(1, 3, requires_grad=True)
    optimiser = torch.optim.SGD([scores], 1.0)
    for _ in range(300):
        logs = scores.log_softmax(dim=1)
        optimiser.zero_grad()
        (-names["objective"]((logs.exp() * values).sum(dim=1), logs, last, 0.3, 0.7)).backward()
        optimiser.step()
    assert torch.allclose(logs, names["closed_form"](last, values, 0.3, 0.7), atol=1e-3)
