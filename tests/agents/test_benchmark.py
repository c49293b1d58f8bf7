import copy
import json
import os
import pickle
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest

import crib_agents
from cli_kit import crib
from crib_agents import benchmark
from crib_agents.benchmarking.results import BenchmarkResult, SeedResult
from crib_agents.benchmarking.task import BudgetSpent, Task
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
    with pytest.raises(CribError, match=r"was 'counting:learn', not .*scale=2.*same_agents"):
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


def stop_after_a_seed(done, total):
    if done:
        raise KeyboardInterrupt


def with_layers(task, seed, hidden):
    return "greedy" if len(hidden) == 1 else "random"


def closing_over(hidden):
    return lambda task, seed: with_layers(task, seed, hidden)


class Learner:
    def __init__(self, hidden):
        self.hidden = hidden

    def __call__(self, task, seed):
        return with_layers(task, seed, self.hidden)


@pytest.mark.parametrize("make", [lambda h: partial(with_layers, hidden=h), closing_over, Learner])
def test_the_seeds_of_two_learners_are_mixed_only_by_the_users_word(make):
    settings = SMALL | {"out": "b", "resume": True}
    for _ in range(2):
        with pytest.raises(KeyboardInterrupt):
            benchmark(make((8,)), **settings, progress=stop_after_a_seed)
    with pytest.raises(CribError, match=r"of 'learner' has changed.*same_agents=True"):
        benchmark(make((64, 64)), **settings)
    assert benchmark(make((64, 64)), **settings, same_agents=True).to_dict()["same_agents"]
    assert benchmark(make((64, 64)), **settings).to_dict()["same_agents"]


def test_a_learner_that_is_edited_while_it_runs_goes_on_as_it_was_imported():
    def edit(done, total):
        Path("counting.py").write_text("raise SystemExit")

    whole = benchmark("counting:learn", **SMALL)
    with ThreadPoolExecutor(1) as thread:
        assert benchmark("counting:learn", **SMALL, executor=thread, progress=edit) == whole


def first_moves(envs):
    return envs.action_masks().argmax(axis=1)


@pytest.mark.parametrize(
    "clone", [copy.copy, copy.deepcopy, lambda it: pickle.loads(pickle.dumps(it))]
)
def test_a_copy_of_a_batch_or_of_its_task_spends_the_same_budget(clone):
    task = Task("cribbage", 0, budget=100)
    envs = clone(clone(task).make_vec(64))
    envs.step(first_moves(envs))
    envs.state()
    assert (task.steps, task.given) == (64, {"state()"})
    with pytest.raises(BudgetSpent):
        envs.step(first_moves(envs))


def test_steps_in_another_process_are_refused_as_they_cannot_be_counted():
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        spent = pool.submit(Task("456", 0).spend, 1)
        with pytest.raises(CribError, match="in another process"):
            spent.result()


@pytest.mark.parametrize(("named", "listed"), [("expert", "expert"), (None, "heuristic")])
def test_a_delegate_is_listed_among_what_was_given(named, listed):
    task = Task("cribbage", 0)
    task.make_vec(2, phase="discard", delegate=named)
    assert task.given == {f'delegate="{listed}"'}


def test_a_final_agent_that_delegates_is_listed_too():
    task = Task("cribbage", 0)
    task.finish(Path(__file__).parents[1] / "samples/delegating-v2.safetensors", games=2)
    assert any(each.startswith("delegate=") for each in task.given)


def test_each_batch_of_a_task_deals_other_cards_and_the_first_deals_those_of_the_seed():
    def hands(*batches):
        return [envs.view(row).hand for envs in batches for row in range(envs.num_envs)]

    task, again = Task("cribbage", 3), Task("cribbage", 3)
    batches = [task.make_vec(size) for size in (4, 4, 8)]
    dealt = hands(*batches)
    assert dealt == hands(*(again.make_vec(size) for size in (4, 4, 8)))
    (plain := gym.make_vec("Cribbage-v0", 4)).reset(seed=3)
    assert dealt[:4] == hands(plain)
    for envs in batches:
        envs.reset()
    assert len({*dealt, *hands(*batches)}) == 32


def test_a_name_stays_text_in_the_rows():
    final = Point(1, 0, 1.0, 1.0, 1.0, "exploitability")
    seeds = tuple(SeedResult(seed, final, (), ("$x$",)) for seed in (0, 1))
    result = BenchmarkResult("*$a$ ~~b~~", {"task": "456", "budget": 1}, seeds)
    assert r"| \*\$a\$ \~\~b\~\~ |" in result.to_markdown()
    assert r"| \$x\$ |" in result.to_markdown()
    assert result.to_latex().startswith(r"{*}\$a\$ \textasciitilde{}")
