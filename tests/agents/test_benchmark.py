import json
import os

import numpy as np
import pytest

import crib_agents
from cli_kit import crib
from crib_agents import benchmark
from crib_agents.benchmarking.results import BenchmarkResult, SeedResult
from crib_agents.curves.curve import Point
from crib_env import CribError

SMALL = {"task": "456", "seeds": 3, "budget": 2000}
LEARNER = """
import numpy as np, crib_agents

def learn(task, seed, scale=1.0):
    envs = task.make_vec(64, opponent="self")
    (_, infos), counts = envs.reset(), np.ones(13)
    while task.steps + 64 <= task.budget:
        actions = infos["action_mask"].argmax(axis=1)
        counts += np.bincount(actions, minlength=13) * envs.state().sum()
        infos = envs.step(actions)[-1]
        scores = scale * np.log(counts)
        agent = crib_agents.from_policy(
            lambda seen, masks: masks * scores, task.env, sample=True, **task.env_args
        )
        if task.steps > 500 * (len(task.curve) + 1):
            task.report(agent)
    return agent
"""


@pytest.fixture(autouse=True)
def in_a_users_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "counting.py").write_text(LEARNER)


def test_one_command_gives_the_figures_the_plot_and_the_rows(tmp_path):
    done = crib(
        "benchmark",
        "counting:learn",
        "--task",
        "456",
        "--budget",
        "2000",
        "--out",
        "b",
        "--name",
        "a|b_&",
    )
    assert "| a\\|b\\_\\& | 456 | 2,000 | 5 |" in done.out and "state()" in done.out
    results = json.loads((tmp_path / "b/results.json").read_text())
    assert (results["protocol"], results["expert_version"], results["given"]) == (1, 2, ["state()"])
    assert results["low"] < results["mean"] == pytest.approx(np.mean(results["finals"]))
    assert (tmp_path / "b/row.tex").read_text().startswith(r"a\textbar{}b\_\& & 456")
    assert len((tmp_path / "b/curve.csv").read_text().splitlines()) > 3
    assert (tmp_path / "b/curve.png").stat().st_size > 10_000


def test_stopped_and_resumed_or_on_workers_it_gives_the_same_figures():
    whole = benchmark("counting:learn", **SMALL)

    def stop(done, total):
        if done == 2:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        benchmark("counting:learn", **SMALL, out="b", progress=stop)
    with pytest.raises(CribError, match="is in use"):
        benchmark("counting:learn", **SMALL, out="b")
    with pytest.raises(CribError, match=r"learner\[options\]\[scale\] was None, not 2"):
        benchmark("counting:learn?scale=2", **SMALL, out="b", resume=True)
    assert benchmark("counting:learn", **SMALL, out="b", resume=True) == whole
    assert benchmark("counting:learn", **SMALL, workers=2) == whole
    assert len(set(whole.finals)) == 3


def test_only_decisions_with_a_choice_are_counted():
    def learn(task, seed):
        envs, choices = task.make_vec(8), 0
        _, infos = envs.reset()
        for _ in range(9):
            choices += np.count_nonzero(infos["action_mask"].sum(axis=1) > 1)
            infos = envs.step(infos["action_mask"].argmax(axis=1))[-1]
        assert 0 < task.steps == choices < 72
        return "heuristic"

    exact = crib_agents.exploitability("heuristic", "CribbagePegging-v0", {"ranks": "456"}).value
    assert benchmark(learn, **SMALL).finals == [exact] * 3


def greedy_for_steps(task, seed):
    envs = task.make_vec(64, illegal_action="substitute")
    while seed == 2:
        envs.step(np.full(64, 4))
    return "random"


@pytest.mark.parametrize(
    ("learn", "message"),
    [
        (greedy_for_steps, "would pass the budget of 2,000"),
        (lambda task, seed: None if seed == 2 else "random", "returned no agent"),
        (lambda task, seed: 1 / (2 - seed) and "random", "ZeroDivisionError"),
    ],
)
def test_a_failing_seed_is_named_and_the_finished_ones_are_kept(learn, message):
    with pytest.raises(CribError, match=f"seed 2 failed: .*{message}.*kept in b"):
        benchmark(learn, **SMALL, out="b")
    assert {"seed-0.json", "seed-1.json"} < set(os.listdir("b"))  # noqa: PTH208


def test_the_mean_curve_keeps_a_first_point_that_seeds_report_at_different_steps():
    def seed(number, first_steps):
        first, final = (Point(at, 0, 1.0, 1.0, 1.0, "exploitability") for at in (first_steps, 200))
        return SeedResult(number, final, (first,), ())

    result = BenchmarkResult("mine", {}, (seed(0, 100), seed(1, 103)))
    assert [point.steps for point in result.curve] == [103, 200]
