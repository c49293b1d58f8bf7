"""The speed of every path that people use, as one Markdown table.

Run `python benchmarks/speed.py [batches] [games] [players] [training] [starts]` on a quiet machine
with two cores. Ratios are to OpenSpiel's cribbage played at random from Python in the same run,
unless a row names another peer. Rows on one thread are by CPU time, and the rest by the clock.
"""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from functools import partial

from environments import Trial, compare, filling, print_row, print_table, single, timed, vector
from game import games_per_second
from peer import open_spiel_games_per_second

from crib_agents import tournament

Row = tuple[str, str, str, str, str]
HEADING = "Path", "Measured", "Ratio", "At least", "Aim"
THREADED_SIZES = (4096, 8192, 16_384)
START = """
import time, gymnasium as gym
env = gym.make("crib_env:Cribbage-v0")
env.reset(seed=0), env.step(0)
print(time.time(), flush=True)
env = gym.make("Cribbage-v0", opponent="expert")
env.reset(seed=0), env.step(0)
print(time.time())
"""


def beside_open_spiel(path: str, trial: Trial, least: float, aim: float) -> Row:
    rate, ratio = compare(trial, partial(open_spiel_games_per_second, 500))
    return path, f"{rate:,.0f} games/s", f"{ratio:.3g}×", f"{least}×", f"{aim}×"


def batches() -> Iterator[Row]:
    path = "`gym.make_vec`, 1,024 games against `heuristic`, one thread"
    yield beside_open_spiel(path, vector(in_games=True), 30, 40)
    steps = vector()
    rate, ratio = compare(filling(), steps)
    yield "its limit: only filling the arrays", f"{rate:,.0f} steps/s", f"{ratio:.1f}× that", "", ""
    rate, ratio = compare(vector(opponent="self"), steps)
    yield '`opponent="self"`', f"{rate:,.0f} steps/s", f"{ratio:.1f}× that", "1×", ""
    on_threads = partial(vector, clock=time.perf_counter)
    ratio, rate, n = max(
        (*compare(on_threads(n=n, num_threads=2), on_threads(n=n))[::-1], n) for n in THREADED_SIZES
    )
    path = f"against `heuristic` on two threads, {n:,} games"
    yield path, f"{rate:,.0f} steps/s", f"{ratio:.2f}× one thread", "1.6×", "1.9×"


def games() -> Iterator[Row]:
    yield beside_open_spiel("`gym.make` against `heuristic`", single(), 2.5, 4)
    games_per_second(with_views=True, games=1)  # Loads the compiled code.
    by_moves, by_views = (partial(games_per_second, views, 300) for views in (False, True))
    yield beside_open_spiel("`Game`, by `legal_moves` and `play`", by_moves, 0.7, 1.5)
    yield beside_open_spiel("`Game`, with a `view()` for each move", by_views, 0.25, 0.5)


def players() -> Iterator[Row]:
    def play(agent: str, games: int, record: bool) -> None:
        with tempfile.TemporaryDirectory() as folder:
            out = folder if record else None
            tournament([agent, "heuristic"], games=games, out=out, record=record)

    for path, agent, record, least, aim in (
        ("a tournament with `--record`", "greedy", True, 1.5, 5),
        ("`ppo` against `heuristic`", "ppo", False, 5, 8),
        ("`expert` against `heuristic`", "expert", False, 3, 5),
    ):
        play(agent, 100, record)  # Loads the compiled code.
        trial = timed(partial(play, agent, 10_000, record), 10_000)
        yield beside_open_spiel(path, trial, least, aim)


def training() -> Iterator[Row]:
    from training import rates  # Only now, as it loads torch.

    stock, *ours = rates().values()
    for threads, rate in zip(("one thread", "two threads"), ours, strict=True):
        ratio = f"{rate / stock:.0f}× stock MaskablePPO"
        yield f"`quick` training on {threads}", f"{rate:,.0f} steps/s", ratio, "70×", "100×"


def starts() -> Iterator[Row]:
    """The bounds are a half and a quarter of the first release's 13 s and 19 s."""

    def seconds(cache: str) -> tuple[float, float]:
        variables, begun = os.environ | {"NUMBA_CACHE_DIR": cache}, time.time()
        done = subprocess.run(
            [sys.executable, "-c", START], env=variables, capture_output=True, check=True
        )
        first, expert = map(float, done.stdout.split())
        return first - begun, expert - first

    with tempfile.TemporaryDirectory() as cache:
        (first, expert), (warm, _) = seconds(cache), seconds(cache)
    yield "first step with an empty cache", f"{first:.1f} s", "", "6.5 s", "3.3 s"
    yield "first `expert` move after that", f"{expert:.1f} s more", "", "9.5 s", "4.8 s"
    yield "first step once the cache is full", f"{warm:.1f} s", "", "", ""


if __name__ == "__main__":
    sections = {part.__name__: part for part in (batches, games, players, training, starts)}
    print_table(HEADING)
    for title in sys.argv[1:] or sections:
        for row in sections[title]():
            print_row(*row)
