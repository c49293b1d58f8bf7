"""Watching a run, stopping it, or sharing its process changes nothing that it learns."""

import random
import signal
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch

import crib_agents
from crib_env import CribError
from crib_training import train

pytestmark = pytest.mark.usefixtures("quick_pictures")
TINY = {"steps": 3072, "n_envs": 16, "hidden": [8], "eval_games": 2, "keep": "last", "threads": 1}
WHOLE_GAMES = {"one_deal": False, "credit": "points"}
RUNS = {
    "ppo": ("quick", {}),
    "whole games": ("quick", WHOLE_GAMES),
    "snapshots": ("selfplay", WHOLE_GAMES),
    "win credit": ("quick", {"credit": "win"}),
    "nash": ("nash", {"critic": [8], "eval_opponent": "random", "n_envs": 128}),
    "afterstate": ("quick", {"env": "CribbageGrid-v0", "n_envs": 8}),
}


def weights(run):
    return {name: w.tobytes() for name, w in crib_agents.load(run).policy.tensors().items()}


@pytest.mark.parametrize("kind", RUNS)
def test_evaluations_and_ctrl_c_do_not_change_the_agent(kind, tmp_path):
    recipe, settings = RUNS[kind][0], TINY | RUNS[kind][1]
    once = train(recipe, tmp_path / "once", evaluations=1, **settings)

    def interrupt(steps, total):
        if steps > 1100:
            signal.raise_signal(signal.SIGINT)

    stopped = train(recipe, tmp_path / "often", evaluations=5, on_progress=interrupt, **settings)
    assert not stopped.finished
    assert weights(train(out=stopped.path, resume=True)) == weights(once)
    assert [point.steps for point in once.curve] == [0, once.recipe.checkpoints[-1]]


@pytest.mark.parametrize("kind", ["ppo", "nash", "afterstate"])
def test_the_hosts_generators_and_default_type_are_left_alone(kind, tmp_path):
    def run(name):
        return weights(train(RUNS[kind][0], tmp_path / name, evaluations=1, **TINY | RUNS[kind][1]))

    def states():
        return random.getstate(), np.random.get_state()[1].tobytes(), torch.get_rng_state().tolist()

    before, alone = states(), run("alone")
    torch.set_default_dtype(torch.float64)
    try:
        with ThreadPoolExecutor(2) as threads:
            assert list(threads.map(run, "ab")) == [alone, alone]
        assert torch.get_default_dtype() == torch.float64
    finally:
        torch.set_default_dtype(torch.float32)
    assert states() == before


def test_a_network_that_cannot_fit_is_refused_before_a_folder_is_made(tmp_path):
    with pytest.raises(CribError, match=r"needs about [\d,.]+ GB"):
        train(out=tmp_path / "run", hidden=[4096] * 8, n_envs=65536, batch_size=2**20)
    assert not list(tmp_path.iterdir())
