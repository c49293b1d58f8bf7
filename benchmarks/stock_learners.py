"""What Stable-Baselines3's algorithms reach with default settings.

`python benchmarks/stock_learners.py DIR` keeps each trained agent in DIR, so it can be stopped and
started again, and several copies can share the work. `--speed` times CribPolicy against MlpPolicy.
"""

import argparse
import warnings
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from time import perf_counter, process_time
from typing import Any

import gymnasium as gym
import numpy as np
import torch
from filelock import FileLock, Timeout
from sb3_contrib import MaskablePPO
from stable_baselines3 import A2C, DQN, PPO

import crib_agents
from crib_training import CribPolicy, CribQPolicy, to_agent

STEPS, EARLY, GAMES, SEED = 100_000, 10_000, 10_000, 2027
CRIBBAGE, EASY, GRID = "Cribbage-v0", "CribbageEasy-v0", "CribbageGrid-v0"
ROWS: list[tuple[Any, Any, str, dict[str, Any], int]] = [
    (PPO, CribPolicy, CRIBBAGE, {}, 3),
    (MaskablePPO, CribPolicy, CRIBBAGE, {}, 3),
    (A2C, CribPolicy, CRIBBAGE, {}, 3),
    (DQN, CribQPolicy, CRIBBAGE, {}, 3),
    (DQN, CribQPolicy, EASY, {}, 3),
    (MaskablePPO, "MlpPolicy", EASY, {}, 3),
    (PPO, "MlpPolicy", EASY, {}, 3),
    (PPO, CribPolicy, GRID, {}, 3),
    (MaskablePPO, "MlpPolicy", "CribbageGridEasy-v0", {}, 3),
    (PPO, CribPolicy, CRIBBAGE, {"players": 3}, 1),
    (PPO, CribPolicy, CRIBBAGE, {"players": 4}, 1),
    (PPO, CribPolicy, "CribbagePegging-v0", {}, 1),
    (PPO, CribPolicy, "CribbageSolitaire-v0", {}, 1),
    (PPO, CribPolicy, "CribbageSquares-v0", {}, 1),
    (PPO, "MlpPolicy", CRIBBAGE, {}, 1),
    (MaskablePPO, "MlpPolicy", CRIBBAGE, {}, 1),
    (DQN, "MlpPolicy", EASY, {}, 1),
]
"""The algorithm, policy, id, arguments and number of seeds."""


def train(row: Any, seed: int, steps: int, path: Path) -> None:
    algorithm, policy, env, arguments, _ = row
    with suppress(Timeout), FileLock(f"{path}.lock", blocking=False):
        if not path.exists():
            model, started = (
                algorithm(policy, gym.make(env, **arguments), seed=seed),
                process_time(),
            )
            agent = to_agent(model.learn(steps))
            replace(agent, training={"seconds": process_time() - started}).save(path)


def measure(paths: list[Path]) -> str:
    """Describe some seeds' agents: against each rival, or by their scores in a solitaire."""
    agents = [crib_agents.load(path) for path in paths]
    rules, parts = agents[0].rules, []
    rivals = ["greedy", "heuristic", "expert"][: {1: 1, 2: 3}.get(rules.seats, 2)]
    for rival in rivals:
        games = GAMES + -GAMES % rules.sides
        results = [
            crib_agents.tournament({"a": agent, rival: rival}, None, games, SEED, gauntlet=True)
            for agent in agents
        ]
        if rules.seats == 1:
            means = [{row.agent: row.mean for row in each.standings} for each in results]
            figures, rival = [mean["a"] for mean in means], f"(greedy {means[0][rival]:.1f})"
        else:
            matches = [each.matches[0] for each in results]
            figures = [m.margin if rules.plays_for_margin else 100 * m.win_rate for m in matches]
        parts.append(f"{rival} {np.mean(figures):.2f} {np.round(figures, 2)}")
    minutes = np.mean([agent.training["seconds"] for agent in agents]) / 60
    return f"{minutes:.1f} min; {'; '.join(parts)}"


def time_policies() -> None:
    policies: list[Any] = [CribPolicy, "MlpPolicy"]
    models = {policy: PPO(policy, gym.make(CRIBBAGE), seed=0).learn(2048) for policy in policies}
    seconds = dict.fromkeys(models, 0.0)
    for _ in range(5):
        for policy, model in models.items():
            started = perf_counter()
            model.learn(4096)
            seconds[policy] += perf_counter() - started
    print(f"CribPolicy takes {seconds[CribPolicy] / seconds['MlpPolicy']:.2f} times as long.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, nargs="?", default=Path("runs/stock"))
    parser.add_argument("--train-only", action="store_true")
    parser.add_argument("--speed", action="store_true")
    options = parser.parse_args()
    torch.set_num_threads(1)
    warnings.filterwarnings("ignore", "action .* is not legal")
    if options.speed:
        return time_policies()
    options.folder.mkdir(parents=True, exist_ok=True)
    for row, steps in [(ROWS[0], EARLY), *((row, STEPS) for row in ROWS)]:
        algorithm, policy, env, arguments, seeds = row
        words = algorithm.__name__, getattr(policy, "__name__", policy), env, *arguments.values()
        name = "-".join(map(str, (*words, steps)))
        paths = [options.folder / f"{name}-{seed}.safetensors" for seed in range(seeds)]
        for seed, path in enumerate(paths):
            train(row, seed, steps, path)
        if not options.train_only and all(map(Path.exists, paths)):
            print(f"{name}: {measure(paths)}", flush=True)
    return None


if __name__ == "__main__":
    main()
