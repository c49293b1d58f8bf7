"""The speed of every path that people use, as one Markdown table.

Run `python benchmarks/speed.py [SECTION ...]` on a quiet machine with two cores. The sections are
batches, games, players, training, starts, waits and exploits.
Ratios are to OpenSpiel's cribbage played at random from Python in the same run,
unless a row names another peer. Rows on one thread are by CPU time, and the rest by the clock.
"""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any

from environments import Trial, compare, filling, print_row, print_table, single, timed, vector
from game import games_per_second
from peer import open_spiel_games_per_second

from crib_agents import tournament

Row = tuple[str, str, str]
HEADING = "Path", "Measured", "Ratio"
README = Path(__file__).parents[1] / "README.md"
THREADED_SIZES = (2048, 8192)
START = """
import time, gymnasium as gym
env = gym.make("crib_env:Cribbage-v0")
env.reset(seed=0), env.step(0)
print(time.time(), flush=True)
env = gym.make("Cribbage-v0", opponent="expert")
env.reset(seed=0), env.step(0)
print(time.time())
"""


def beside_open_spiel(path: str, trial: Trial) -> Row:
    rate, ratio = compare(trial, partial(open_spiel_games_per_second, 500))
    return path, f"{rate:,.0f} games/s", f"{ratio:.3g}×"


def batches() -> Iterator[Row]:
    path = "`gym.make_vec`, 1,024 games against `heuristic`, one thread"
    yield beside_open_spiel(path, vector(in_games=True))
    for name, value in (("observation", "compact"), ("opponent", "self")):
        arguments: dict[str, Any] = {name: value}
        yield beside_open_spiel(
            f'the same with `{name}="{value}"`', vector(in_games=True, **arguments)
        )
    steps = vector()
    rate, ratio = compare(filling(), steps)
    yield "its limit: only filling the arrays", f"{rate:,.0f} steps/s", f"{ratio:.1f}× that"
    on_threads = partial(vector, clock=time.perf_counter)
    for n in THREADED_SIZES:
        rate, ratio = compare(on_threads(n=n, num_threads=2), on_threads(n=n))
        path = f"against `heuristic` on two threads, {n:,} games"
        yield path, f"{rate:,.0f} steps/s", f"{ratio:.2f}× one thread"


def games() -> Iterator[Row]:
    yield beside_open_spiel("`gym.make` against `heuristic`", single())
    games_per_second(with_views=True, games=1)  # Loads the compiled code.
    by_moves, by_views = (partial(games_per_second, views, 300) for views in (False, True))
    yield beside_open_spiel("`Game`, by `legal_moves` and `play`", by_moves)
    yield beside_open_spiel("`Game`, with a `view()` for each move", by_views)


def players() -> Iterator[Row]:
    def play(agent: str, games: int, record: bool) -> None:
        with tempfile.TemporaryDirectory() as folder:
            out = folder if record else None
            tournament([agent, "heuristic"], games=games, out=out, record=record, workers=1)

    for path, agent, record in (
        ("a tournament with `--record`", "greedy", True),
        ("`ppo` against `heuristic`", "ppo", False),
        ("`expert` against `heuristic`", "expert", False),
    ):
        play(agent, 100, record)  # Loads the compiled code.
        trial = timed(partial(play, agent, 10_000, record), 10_000)
        yield beside_open_spiel(path, trial)


def training() -> Iterator[Row]:
    from training import rates  # Only now, as it loads torch.

    stock, *ours = rates().values()
    for threads, rate in zip(("one thread", "two threads"), ours, strict=True):
        ratio = f"{rate / stock:.0f}× stock MaskablePPO"
        yield f"`quick` training on {threads}", f"{rate:,.0f} steps/s", ratio


def seconds_of(*arguments: str, **variables: str) -> float:
    """Time a new Python process by the clock, in an empty folder."""
    with tempfile.TemporaryDirectory() as folder:
        command, begun = [sys.executable, *arguments], time.perf_counter()
        subprocess.run(
            command, cwd=folder, env=os.environ | variables, capture_output=True, check=True
        )
        return time.perf_counter() - begun


def starts() -> Iterator[Row]:
    def seconds(cache: str) -> tuple[float, float]:
        variables, begun = os.environ | {"NUMBA_CACHE_DIR": cache}, time.time()
        done = subprocess.run(
            [sys.executable, "-c", START], env=variables, capture_output=True, check=True
        )
        first, expert = map(float, done.stdout.split())
        return first - begun, expert - first

    with tempfile.TemporaryDirectory() as cache:
        (first, expert), (warm, _) = seconds(cache), seconds(cache)
    yield "first step with an empty cache", f"{first:.1f} s", ""
    yield "first `expert` move after that", f"{expert:.1f} s more", ""
    yield "first step once the cache is full", f"{warm:.1f} s", ""
    example = README.read_text(encoding="utf-8").split("```python")[1].split("```")[0]
    with tempfile.TemporaryDirectory() as cache:
        cold, warm = (seconds_of("-c", example, NUMBA_CACHE_DIR=cache) for _ in range(2))
    ratio = f"{cold / warm:.2f}× its time once the cache is full"
    yield "the README's example with an empty cache", f"{cold:.0f} s", ratio


def waits() -> Iterator[Row]:
    """Whole commands by the clock, once the cache is full."""

    def against(ours: list[str], peer: list[str], rounds: int) -> tuple[str, float]:
        pairs = [(seconds_of(*ours), seconds_of(*peer)) for _ in range(rounds)]
        return f"{median(a for a, _ in pairs):.1f} s", median(a / b for a, b in pairs)

    crib = ["-m", "crib_cli"]
    cart_pole = "import gymnasium as gym; env = gym.make('CartPole-v1'); env.reset(); env.step(0)"
    took, ratio = against([*crib, "advise", "5H 5D 6C 7S JC KD"], ["-c", cart_pole], 7)
    yield "`crib advise` for a discard", took, f"{ratio:.1f}× a step of CartPole in a new process"
    for agent, count in (("heuristic", 1_000_000), ("ppo", 200_000)):
        match = [*crib, "tournament", agent, "greedy", f"--games={count}"]
        took, ratio = against(match, [*match, "--workers=1"], 3)
        path = f"`crib tournament {agent} greedy`, {count:,} games"
        yield path, took, f"{1 / ratio:.2f}× as fast as `--workers 1`"
    yield "`crib train`", f"{seconds_of(*crib, 'train'):.0f} s", ""


def exploits() -> Iterator[Row]:
    for arguments in ("heuristic --games 200", "heuristic", "nash", "montecarlo"):
        took = seconds_of("-m", "crib_cli", "exploit", *arguments.split())
        yield f"`crib exploit {arguments}`", f"{took:.0f} s", ""


if __name__ == "__main__":
    parts = batches, games, players, training, starts, waits, exploits
    sections = {part.__name__: part for part in parts}
    print_table(HEADING)
    for title in sys.argv[1:] or sections:
        for row in sections[title]():
            print_row(*row)
