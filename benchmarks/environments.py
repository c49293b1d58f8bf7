"""The environments' speed on one core, each beside a yardstick measured in the same run.

Run `python benchmarks/environments.py`. Rates are per second of CPU time, and each is the best of
a few interleaved repeats. The learner plays random legal actions. They are chosen once and then
replayed from the same seed, so that the clock runs on the environment alone.
"""

import random
import subprocess
import sys
import time
from collections.abc import Callable
from typing import Any

import gymnasium as gym
import numpy as np
import pettingzoo
from peer import open_spiel_games_per_second

import crib_env
from crib_env.checks import require
from crib_env.core.state import RANDOM
from crib_env.engine.batch import GameBatch
from crib_env.games import make_rules

BATCH = 1024
REPEATS = 5
FIRST_STEP = "import gymnasium as g; e = g.make('crib_env:Cribbage-v0'); e.reset(); e.step(0)"

Trial = Callable[[], float]
"""Measures one rate."""


def timed(work: Callable[[], object], amount: int) -> Trial:
    def trial() -> float:
        start = time.process_time()
        work()
        return amount / (time.process_time() - start)

    return trial


def playouts(rounds: int = 100) -> Trial:
    batch = GameBatch(make_rules("Cribbage-v0"), BATCH)
    batch.games["seated"] = RANDOM
    batch.seed(0)

    def play() -> None:
        for _ in range(rounds):
            batch.start(batch.rows)

    return timed(play, rounds * BATCH)


def vector(env_id: str, in_games: bool = False, steps: int = 1000) -> Trial:
    """Steps a second, or games. A step that only restarts a finished game is not counted."""
    envs, rng = gym.make_vec(env_id, BATCH, illegal_action="raise"), np.random.default_rng(0)
    _, info = envs.reset(seed=0)
    script, games = [], 0
    for _ in range(steps):
        masks = info["action_mask"]
        script.append((masks * (1 + rng.random(masks.shape, np.float32))).argmax(axis=1))
        _, _, ended, _, info = envs.step(script[-1])
        games += int(ended.sum())

    def replay() -> None:
        envs.reset(seed=0)
        for actions in script:
            envs.step(actions)

    return timed(replay, games if in_games else steps * BATCH - games)


def single(games: int = 1500) -> Trial:
    env, choose = gym.make("Cribbage-v0", illegal_action="raise"), random.Random(0).choice
    scripts: list[list[int]] = [[] for _ in range(games)]
    for number, script in enumerate(scripts):
        (_, info), ended = env.reset(seed=None if number else 0), False
        while not ended:
            script.append(choose(info["action_mask"].nonzero()[0].tolist()))
            _, _, ended, _, info = env.step(script[-1])

    def replay() -> None:
        for number, script in enumerate(scripts):
            env.reset(seed=None if number else 0)
            for action in script:
                env.step(action)

    return timed(replay, games)


def turn_based(env: Any) -> Trial:
    """Moves a second in PettingZoo's usual loop, which here includes choosing them."""

    def play() -> int:
        choose, moves = random.Random(0).choice, 0
        while moves < 10_000:
            env.reset(seed=None if moves else 0)
            for _ in env.agent_iter():
                seen, _, ended, _, _ = env.last()
                env.step(None if ended else choose(seen["action_mask"].nonzero()[0].tolist()))
                moves += not ended
        return moves

    return timed(play, play())


def start_up_seconds() -> float:
    start = time.perf_counter()
    subprocess.run([sys.executable, "-c", FIRST_STEP], check=True)
    return time.perf_counter() - start


def main() -> None:
    require("pygame", extra="dev")  # PettingZoo's tictactoe imports it.
    peer, steps, tictactoe = "OpenSpiel, games", "Cribbage-v0 batch, steps", "tictactoe, steps"
    # Each trial, with its yardstick and the least ratio that is aimed for.
    trials: dict[str, tuple[Trial, str, float]] = {
        peer: (open_spiel_games_per_second, peer, 1),
        "compiled playouts, games": (playouts(), peer, 100),
        "gym.make_vec against heuristic, games": (vector("Cribbage-v0", in_games=True), peer, 15),
        "gym.make against heuristic, games": (single(), peer, 1.5),
        steps: (vector("Cribbage-v0"), steps, 1),
        **{f"{name} batch, steps": (vector(name), steps, 1.5) for name in crib_env.ENV_IDS[1:]},
        tictactoe: (turn_based(pettingzoo.make("aec", "classic/tictactoe-v3")), tictactoe, 1),
        "crib_env.aec_env, steps": (turn_based(crib_env.aec_env()), tictactoe, 1),
    }
    rates = dict.fromkeys(trials, 0.0)
    for _ in range(REPEATS):
        for name, (trial, _, _) in trials.items():
            rates[name] = max(rates[name], trial())
    print(f"{'':40}{'a second':>12}{'ratio':>9}{'aim':>7}")
    for name, (_, yardstick, aim) in trials.items():
        ratio = "" if name == yardstick else f"{rates[name] / rates[yardstick]:8.2f}×{aim:6}×"
        print(f"{'  ' * bool(ratio) + name:40}{rates[name]:12,.0f}{ratio}")
    seconds = min(start_up_seconds() for _ in range(REPEATS))
    print(f"From a new process to the first step: {seconds:.2f} s on the clock (aim 2 s)")


if __name__ == "__main__":
    main()
