"""Training: steps a second beside stock MaskablePPO, and what each part of the recipe adds.

Run `python benchmarks/training.py [speed] [parts]`. Both use one thread.
"""

import sys
import tempfile
import time
from typing import Any

import gymnasium as gym
import torch
from sb3_contrib import MaskablePPO

from crib_agents import tournament
from crib_training import train
from crib_training.recipes.recipe import load_recipe
from crib_training.sb3.model import make_model

PARTS: dict[str, dict[str, Any]] = {
    "quick": {},
    "points as they come": {"credit": "points"},
    "whole games": {"credit": "points", "one_deal": False},
    "forced cards kept": {"skip_forced": False},
    "a plain 2×128 network": {"network": "mlp", "hidden": [128, 128]},
    "paid in the chance of winning": {"credit": "win"},
    "a warm start from expert": {"teacher": "expert", "teacher_steps": 500_000},
}


def speed() -> None:
    torch.set_num_threads(1)
    rates = []
    for model, steps in (
        (MaskablePPO("MlpPolicy", gym.make("crib_env:Cribbage-v0"), seed=0), 10_000),
        (make_model(load_recipe(), "cpu"), 400_000),
    ):
        model.learn(1)  # One rollout, which loads the compiled code.
        start = time.process_time()
        model.learn(steps)
        rates.append(model.num_timesteps / (time.process_time() - start))
    stock, ours = rates
    print(f"quick: {ours:,.0f} steps/s, {ours / stock:.1f}× stock MaskablePPO's {stock:,.0f}")


def parts() -> None:
    for name, settings in PARTS.items():
        with tempfile.TemporaryDirectory() as folder:
            run = train(out=folder, steps=1_000_000, evaluations=1, eval_games=2, **settings)
            match = tournament([run, "heuristic"], games=40_000, seed=1).matches[0]
        print(f"{name}: {match.win_rate:.1%} ({match.interval[0]:.1%} to {match.interval[1]:.1%})")


if __name__ == "__main__":
    sections = {"speed": speed, "parts": parts}
    for title in sys.argv[1:] or sections:
        sections[title]()
