"""What Stable-Baselines3's algorithms reach with default settings.

`python benchmarks/stock_learners.py FILE` adds each finished run to FILE, so it can be stopped and
started again, and several copies can share the work. `--speed` times CribPolicy against MlpPolicy.
"""

import argparse
import json
import time
import warnings
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np
import torch
from filelock import FileLock, Timeout
from sb3_contrib import MaskablePPO
from stable_baselines3 import A2C, DQN, PPO

import crib_agents
from crib_training import CribPolicy, CribQPolicy, to_agent

STEPS, EARLY, GAMES, GAMES_SEED = 100_000, 10_000, 10_000, 2027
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


def measure(model: Any) -> dict[str, list[float]]:
    """Return each figure with its interval: against each rival, or a solitaire's mean scores."""
    agent = to_agent(model)
    rules = agent.rules
    if rules.seats == 1:
        result = crib_agents.tournament(
            {"mean": agent, "greedy": "greedy"}, None, GAMES, GAMES_SEED
        )
        return {row.agent: [row.mean, *row.interval] for row in result.standings}
    rivals = ["greedy", "heuristic", *(["expert"] if rules.seats == 2 else [])]
    entrants = {"mine": agent} | {name: name for name in rivals}
    games = GAMES + -GAMES % rules.sides
    matches = crib_agents.tournament(entrants, None, games, GAMES_SEED, gauntlet=True).matches
    if rules.plays_for_margin:
        return {
            name: [m.margin, *m.margin_interval] for name, m in zip(rivals, matches, strict=True)
        }
    return {name: [m.win_rate, *m.interval] for name, m in zip(rivals, matches, strict=True)}


def run(algorithm: Any, policy: Any, env: str, arguments: Any, seed: int) -> dict[str, Any]:
    model = algorithm(policy, gym.make(env, **arguments), seed=seed)
    figures, started = {}, time.process_time()
    if (algorithm, policy, env, arguments) == ROWS[0][:4]:
        figures["early"] = measure(algorithm(policy, gym.make(env), seed=seed).learn(EARLY))
        model, started = algorithm(policy, gym.make(env), seed=seed), time.process_time()
    model.learn(STEPS)
    return figures | {"seconds": time.process_time() - started, "final": measure(model)}


def time_policies() -> None:
    models = {p: PPO(p, gym.make(CRIBBAGE), seed=0).learn(2048) for p in (CribPolicy, "MlpPolicy")}
    seconds = dict.fromkeys(models, 0.0)
    for _ in range(5):
        for policy, model in models.items():
            started = time.perf_counter()
            model.learn(4096)
            seconds[policy] += time.perf_counter() - started
    print(f"CribPolicy takes {seconds[CribPolicy] / seconds['MlpPolicy']:.2f} times as long.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path, nargs="?", default=Path("stock_learners.jsonl"))
    parser.add_argument("--speed", action="store_true")
    options = parser.parse_args()
    torch.set_num_threads(1)
    warnings.filterwarnings("ignore", "action .* is not legal")
    if options.speed:
        return time_policies()
    options.file.touch()
    for number, (algorithm, policy, env, arguments, seeds) in enumerate(ROWS):
        name = (
            f"{algorithm.__name__}({getattr(policy, '__name__', policy)}) {env} {arguments or ''}"
        )
        for seed in range(seeds):
            try:
                with FileLock(f"{options.file}.{number}.{seed}.lock", blocking=False):
                    if seed not in finished(options.file, name):
                        result = run(algorithm, policy, env, arguments, seed)
                        with options.file.open("a") as file:
                            print(json.dumps({"row": name, "seed": seed} | result), file=file)
            except Timeout:
                continue
        runs = list(finished(options.file, name).values())
        for when in ("early", "final"):
            for rival in runs[0].get(when, ()) if runs else ():
                figures = [each[when][rival][0] for each in runs]
                print(
                    name, when, rival, f"{np.mean(figures):.3f}", np.round(figures, 3), flush=True
                )
    return None


def finished(file: Path, name: str) -> dict[int, Any]:
    lines = map(json.loads, file.read_text().splitlines())
    return {line["seed"]: line for line in lines if line["row"] == name}


if __name__ == "__main__":
    main()
