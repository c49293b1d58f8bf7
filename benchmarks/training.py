"""Training: its speed beside stock MaskablePPO, where its time goes, and what each part adds.

Run `python benchmarks/training.py [speed] [cpu] [shares] [parts]`. `cpu` is `speed` on one thread
by processor time, for a busy machine. `parts` takes minutes.
"""

import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from functools import partial
from itertools import product
from statistics import median
from typing import Any
from unittest.mock import patch

import gymnasium as gym
import torch
from sb3_contrib import MaskablePPO
from stable_baselines3.common.logger import Logger

from crib_agents import tournament
from crib_env.engine import Episodes
from crib_env.players.networks import Mlp, Scorer
from crib_training import CribPolicy, train
from crib_training.learners.ppo.learner import PpoLearner
from crib_training.recipes.recipe import load_recipe
from crib_training.runs.trainer import limited_threads

PARTS: dict[str, dict[str, Any]] = {
    "quick": {},
    "points as they come": {"credit": "points"},
    "whole games": {"credit": "points", "one_deal": False},
    "forced cards kept": {"skip_forced": False},
    "a plain 2×128 network": {"network": "mlp", "hidden": [128, 128]},
    "paid in the chance of winning": {"credit": "win"},
    "a warm start from expert": {"teacher": "expert", "teacher_steps": 500_000},
}
SHARES = [
    ("games and opponent", Episodes, "step"),
    ("games and opponent", Episodes, "restart"),
    ("policy in play", Scorer, "__call__"),
    ("critic in play", Mlp, "__call__"),
    ("forward pass", CribPolicy, "evaluate_actions"),
    ("backward pass", torch.Tensor, "backward"),
    ("clipping and Adam", torch.nn.utils, "clip_grad_norm_"),
    ("clipping and Adam", torch.optim.Adam, "step"),
]


def _learner(threads: int) -> Callable[[int], int]:
    """Gives a function that trains `quick` for so many rollouts, and returns the steps."""
    recipe = load_recipe(overrides={"threads": threads})
    learner = PpoLearner(recipe, "cpu")

    def learn(rollouts: int) -> int:
        steps = rollouts * recipe.n_envs * recipe.n_steps
        with limited_threads(threads):
            learner.learn(learner.steps + steps, [], Logger(None, []), lambda _: True)
        return steps

    learn(1)  # Loads the compiled code.
    return learn


def rates(
    clock: Callable[[], float] = time.perf_counter, threads: Sequence[int] = (1, 2)
) -> dict[str, float]:
    """Steps a second, stock first: medians of rounds that take turns, as the pace drifts."""
    stock = MaskablePPO("MlpPolicy", gym.make("crib_env:Cribbage-v0"), seed=0)

    def learn_stock() -> int:
        with limited_threads(1):  # A second thread slows its small batches.
            return stock.learn(1).num_timesteps

    learn_stock()
    paths = {"stock MaskablePPO": learn_stock}
    paths |= {f"quick, threads = {n}": partial(_learner(n), 6) for n in threads}
    rounds: dict[str, list[float]] = {name: [] for name in paths}
    for _, (name, learn) in product(range(3), paths.items()):
        start = clock()
        rounds[name].append(learn() / (clock() - start))
    return {name: median(found) for name, found in rounds.items()}


def speed(*how: Any) -> None:
    found = rates(*how)
    for name, rate in found.items():
        print(f"{name}: {rate:,.0f} steps/s, {rate / found['stock MaskablePPO']:.1f}×")


def shares() -> None:
    """Where one thread's time goes. Only calls long enough to hide the clock's cost are timed."""
    learn, seconds = _learner(1), defaultdict[str, float](float)

    def timed(name: str, function: Callable[..., Any]) -> Callable[..., Any]:
        def call(*args: Any, **kwargs: Any) -> Any:
            start = time.process_time()
            result = function(*args, **kwargs)
            seconds[name] += time.process_time() - start
            return result

        return call

    with ExitStack() as stack:
        for name, owner, method in SHARES:
            stack.enter_context(patch.object(owner, method, timed(name, getattr(owner, method))))
        start = time.process_time()
        learn(12)
        total = time.process_time() - start
    seconds["the rest"] = total - sum(seconds.values())
    for name, spent in seconds.items():
        print(f"{name}: {spent / total:.0%}")


def parts() -> None:
    for name, settings in PARTS.items():
        with tempfile.TemporaryDirectory() as folder:
            run = train(out=folder, steps=500_000, evaluations=1, eval_games=2, **settings)
            match = tournament([run, "heuristic"], games=40_000, seed=1).matches[0]
        print(f"{name}: {match.win_rate:.1%} ({match.interval[0]:.1%} to {match.interval[1]:.1%})")


if __name__ == "__main__":
    sections: dict[str, Callable[[], None]] = {
        "speed": speed,
        "cpu": lambda: speed(time.process_time, [1]),
        "shares": shares,
        "parts": parts,
    }
    for title in sys.argv[1:] or ["speed", "shares", "parts"]:
        sections[title]()
