"""The environments' speed beyond what `speed.py` reports, as Markdown tables.

Run `python benchmarks/environments.py [paths] [sizes]`. The learner plays random legal actions.
They are chosen once and then replayed from the same seed, so that the clock runs on the
environment alone. Rates are by CPU time, except in `sizes`, which needs a quiet machine.
"""

import os
import random
import sys
import time
from collections.abc import Callable
from functools import cache
from statistics import median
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

CRIBBAGE, BATCH = "Cribbage-v0", 1024
SIZES = (1, 4, 16, 64, 256, 1024, 4096, 16_384, 65_536)
FOR_LEARNING: dict[str, Any] = {
    "skip_forced": True,
    "reward": "expected",
    "observation": "features",
}

Trial = Callable[[], float]
"""Measures one rate."""
Clock = Callable[[], float]


def timed(work: Callable[[], object], amount: float, clock: Clock = time.process_time) -> Trial:
    def trial() -> float:
        start = clock()
        work()
        return amount / (clock() - start)

    return trial


def compare(trial: Trial, yardstick: Trial, rounds: int = 5) -> tuple[float, float]:
    """The median rate and ratio. The two take turns, so that a change of pace hits both."""
    pairs = [(trial(), yardstick()) for _ in range(rounds)]
    return median(ours for ours, _ in pairs), median(ours / theirs for ours, theirs in pairs)


def playouts(rounds: int = 60) -> Trial:
    batch = GameBatch(make_rules(CRIBBAGE), BATCH)
    batch.games["seated"] = RANDOM
    batch.seed(0)

    def play() -> None:
        for _ in range(rounds):
            batch.start(batch.rows)

    play()
    return timed(play, rounds * BATCH)


def vector(
    env_id: str = CRIBBAGE,
    n: int = BATCH,
    *,
    in_games: bool = False,
    with_state: bool = False,
    clock: Clock = time.process_time,
    num_threads: int = 1,
    copy: bool = True,
    **arguments: Any,
) -> Trial:
    """Steps a second, or games. A step that only restarts a finished game is not counted."""
    script, games = _script(env_id, n, **arguments)
    envs: Any = gym.make_vec(
        env_id, n, illegal_action="raise", num_threads=num_threads, copy=copy, **arguments
    )

    def replay() -> None:
        results = envs.reset(seed=0)  # Held through the next step, as a learner holds them.
        for actions in script:
            results = envs.step(actions), with_state and envs.state()
        del results

    return timed(replay, games if in_games else len(script) * n - games, clock)


@cache
def _script(env_id: str, n: int, **arguments: Any) -> tuple[list[Any], int]:
    """The actions of each step, and the number of games that they finish."""
    envs, rng = gym.make_vec(env_id, n, **arguments), np.random.default_rng(0)
    _, info = envs.reset(seed=0)
    script, games = [], 0
    for _ in range(min(max(1000 * BATCH // n, 60), 10_000)):
        masks = info["action_mask"]
        script.append((masks * (1 + rng.random(masks.shape, np.float32))).argmax(axis=1))
        _, _, ended, _, info = envs.step(script[-1])
        games += int(ended.sum())
    return script, games


def filling(n: int = BATCH, clock: Clock = time.process_time) -> Trial:
    """The limit, in steps a second: making new observations and masks, and only zeroing them."""
    rules, steps = make_rules(CRIBBAGE), len(_script(CRIBBAGE, n)[0])
    widths = 4 * rules.observations.sizes["raw"], rules.n_actions  # In bytes.

    def fill() -> None:
        for _ in range(steps):
            arrays = [np.empty((n, width), np.uint8) for width in widths]
            for array in arrays:
                array.fill(0)

    return timed(fill, steps * n, clock)


def single(games: int = 1500, **arguments: Any) -> Trial:
    env, choose = gym.make(CRIBBAGE, illegal_action="raise", **arguments), random.Random(0).choice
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


def play_turn_based(env: Any, seed: int | None, choose: Callable[[list[int]], int]) -> int:
    """Play one game in PettingZoo's usual loop, and return its number of moves."""
    env.reset(seed=seed)
    moves = 0
    for _ in env.agent_iter():
        seen, _, ended, _, _ = env.last()
        env.step(None if ended else choose(seen["action_mask"].nonzero()[0].tolist()))
        moves += not ended
    return moves


def turn_based(env: Any) -> Trial:
    """Moves a second in a PettingZoo environment, which here includes choosing them."""

    def play() -> int:
        choose, moves = random.Random(0).choice, 0
        while moves < 5000:
            moves += play_turn_based(env, None if moves else 0, choose)
        return moves

    return timed(play, play())


def print_table(*rows: tuple[str, ...]) -> None:
    """Print a Markdown table's heading, and any rows."""
    for row in (rows[0], ("---",) * len(rows[0]), *rows[1:]):
        print_row(*row)


def print_row(*cells: str) -> None:
    print(f"| {' | '.join(cells)} |", flush=True)


def paths() -> None:
    require("pygame", extra="dev")  # PettingZoo's tictactoe imports it.
    batch = "the batch against `heuristic`", vector()
    tictactoe = (
        "PettingZoo's `tictactoe`",
        turn_based(pettingzoo.make("aec", "classic/tictactoe-v3")),
    )
    learning = "self-play with `skip_forced`, `expected`, `features` and `state()`"
    print_table(("Path", "Per second", "Ratio", "To"))
    for name, unit, trial, (peer, yardstick) in (
        ("compiled playouts", "games", playouts(), ("OpenSpiel", open_spiel_games_per_second)),
        ("that batch with `copy=False`", "steps", vector(copy=False), batch),
        (learning, "steps", vector(opponent="self", with_state=True, **FOR_LEARNING), batch),
        *((f"`{name}` batch", "steps", vector(name), batch) for name in crib_env.ENV_IDS[1:]),
        ("`aec_env`", "steps", turn_based(crib_env.aec_env()), tictactoe),
    ):
        rate, ratio = compare(trial, yardstick, rounds=3)
        print_row(name, f"{rate:,.0f} {unit}", f"{ratio:.1f}×", peer)


def sizes() -> None:
    """Thousands of steps a second by the clock, against `heuristic`."""
    threads = [n for n in (1, 2, 4, 8, 16) if n <= max(os.cpu_count() or 1, 2)]
    print_table(("Games", *(f"Threads: {n}" for n in threads), "`copy=False`", "Filling only"))
    for n in SIZES:
        trials = [vector(n=n, clock=time.perf_counter, num_threads=k) for k in threads]
        trials += [vector(n=n, clock=time.perf_counter, copy=False), filling(n, time.perf_counter)]
        rates = np.median([[trial() for trial in trials] for _ in range(3)], axis=0)
        print_row(f"{n:,}", *(f"{rate / 1000:,.0f}" for rate in rates))


if __name__ == "__main__":
    sections = {"paths": paths, "sizes": sizes}
    for title in sys.argv[1:] or sections:
        sections[title]()
        print()
