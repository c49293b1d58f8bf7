"""Tournaments: speed beside OpenSpiel's, scaling to two workers, and memory.

Run `python benchmarks/tournaments.py [AGENT]` on a quiet machine with two cores. AGENT is a
trained network to time as well, such as a run folder; by default the shipped `ppo`.
"""

import resource
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from itertools import pairwise
from multiprocessing import get_context

import numpy as np
from peer import open_spiel_games_per_second

from crib_agents import tournament
from crib_env.games import make_rules
from crib_env.players.agent_file import NetworkAgent
from crib_env.players.networks import Mlp
from crib_env.players.specs import Spec

BASELINES = ["heuristic", "greedy"]
REPEATS = 3


def plain_network() -> NetworkAgent:
    """Two layers of 128 on the features. Its weights are random, which costs the same to run."""
    rules, rng = make_rules("Cribbage-v0"), np.random.default_rng(0)
    sizes = rules.observations.sizes["features"], 128, 128, rules.n_actions
    layers = tuple(
        (rng.standard_normal(shape, np.float32) / 10, np.zeros(shape[1], np.float32))
        for shape in pairwise(sizes)
    )
    return NetworkAgent(Mlp(layers, "tanh"), rules, "features")


def compare(title: str, agents: list[Spec], games: int) -> None:
    """The best of interleaved repeats, in CPU time."""
    tournament(agents, games=100)  # Loads the compiled code.
    ours = theirs = 0.0
    for _ in range(REPEATS):
        theirs = max(theirs, open_spiel_games_per_second())
        start = time.process_time()
        tournament(agents, games=games, workers=1)
        ours = max(ours, games / (time.process_time() - start))
    print(f"{title}: {ours:,.0f} games/s, {ours / theirs:.1f}× OpenSpiel's {theirs:,.0f}")


def wall_seconds(workers: int, games: int = 500_000) -> float:
    start = time.perf_counter()
    tournament(BASELINES, games=games, workers=workers)
    return time.perf_counter() - start


def peak_megabytes() -> list[float]:
    """After 100,000 games, and after 1,000,000 more."""
    peaks = []
    for games in (100_000, 1_000_000):
        tournament(BASELINES, games=games)
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        peaks.append(peak / (1 << 20 if sys.platform == "darwin" else 1 << 10))
    return peaks


def main(trained: str = "ppo") -> None:
    # In a fresh process, and first, since a peak only ever rises and a child starts with ours.
    with ProcessPoolExecutor(1, get_context("spawn")) as fresh:
        small, large = fresh.submit(peak_megabytes).result()
    print(f"peak memory: {small:.0f} MB at 100,000 games, {large:.0f} MB at 1,000,000")
    compare("heuristic against greedy", [*BASELINES], 100_000)
    one, two = (min(wall_seconds(workers) for _ in range(2)) for workers in (1, 2))
    print(f"two workers, start-up included: {one / two:.2f}× one")
    compare("a 2×128 network against heuristic", [plain_network(), "heuristic"], 20_000)
    compare(f"{trained} against heuristic", [trained, "heuristic"], 10_000)


if __name__ == "__main__":
    main(*sys.argv[1:])
