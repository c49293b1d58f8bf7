"""The pegging game: its sizes and values, and the time and memory of measuring it exactly.

Run `python benchmarks/exact.py [SECTION...]`, with any of: speed, interrupt, sizes,
tournament, solve. The default is `speed`. Each has a process of its own, for its peak memory.
"""

import os
import resource
import signal
import sys
import threading
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np

from crib_agents import expected_margin, exploitability, from_policy, solve, tournament
from crib_agents.pegging.player import ranks_in
from crib_agents.pegging.solver import game_of
from crib_agents.pegging.strategies import Decisions
from crib_env.arrays import Array
from crib_env.cards import RANKS
from crib_env.games import make_rules
from crib_env.players.agent_file import NetworkAgent
from crib_env.players.networks import Mlp

PEGGING = "CribbagePegging-v0"
SEED = 2026
LADDER = ("5T", "456", "456T", "A569K", "A24569K", "A23456789", RANKS)


def game(ranks: str) -> dict[str, Any]:
    return {"env": PEGGING, "env_args": {"ranks": ranks}}


def network() -> NetworkAgent:
    """A 2×128 MLP with random weights, none of whose probabilities is zero."""
    rules, rng = make_rules(PEGGING), np.random.default_rng(SEED)
    widths = (rules.observations.sizes["raw"], 128, 128, rules.n_actions)
    layers = tuple(
        (rng.normal(0, inputs**-0.5, (inputs, outputs)).astype("f4"), np.zeros(outputs, "f4"))
        for inputs, outputs in pairwise(widths)
    )
    return NetworkAgent(Mlp(layers, "tanh"), rules, "raw", sample=True)


def speed() -> None:
    """The same network as an agent file runs it, and as a user's own NumPy function."""
    ours = network()
    assert isinstance(ours.policy, Mlp)
    layers = ours.policy.layers

    def forward(observations: Array, masks: Array) -> Array:
        for weights, biases in layers[:-1]:
            observations = np.tanh(observations @ weights + biases)
        return observations @ layers[-1][0] + layers[-1][1]

    agents = {"agent file": ours, "from_policy": from_policy(forward, PEGGING, sample=True)}
    exploitability(ours, **game("5T"))  # Compiles.
    print("| Ranks | 2×128 MLP | Positions asked | Exploitability | Seconds | CPU seconds |")
    for ranks in ("A569K", RANKS):
        for name, agent in agents.items():
            game_of.cache_clear()
            wall, cpu = time.perf_counter(), time.process_time()
            found = exploitability(agent, **game(ranks))
            times = f"{time.perf_counter() - wall:.2f} | {time.process_time() - cpu:.2f}"
            print(f"| `{ranks}` | {name} | {found.questions:,} | {found.value:.5f} | {times} |")
            del found


def interrupt() -> None:
    """How soon Ctrl-C stops the work on the full deck."""
    agent = network()
    exploitability(agent, **game("5T"))  # Compiles.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    for name, work in (("exploitability", partial(exploitability, agent)), ("solve", solve)):
        for delay in (0.3, 2.0, 4.0):
            game_of.cache_clear()
            start = time.perf_counter()
            threading.Timer(delay, os.kill, (os.getpid(), signal.SIGINT)).start()
            with suppress(KeyboardInterrupt):
                work(PEGGING)
            print(f"{name}, after {delay} s: stops in {time.perf_counter() - start - delay:.2f} s")


def sizes() -> None:
    """Best responses to a solution bound the value. That of the full deck is the shipped one."""
    print("| Ranks | Information sets | Pone's value | random | heuristic | Seconds to solve |")
    for ranks in LADDER:
        solved = game_of(ranks_in(make_rules(PEGGING, ranks=ranks)))
        blank = np.zeros(solved.tree.strategy_size, np.uint8)
        every_decision = Decisions(solved, len(blank), with_ties=True)
        count = every_decision.fill(blank, lambda at, hands: np.ones((len(at), 13), np.uint8))
        start = time.perf_counter()
        agent = "expert" if ranks == RANKS else solve(**game(ranks))
        seconds = "" if ranks == RANKS else f"{time.perf_counter() - start:.1f}"
        found = exploitability(agent, **game(ranks))
        value = f"{(found.as_pone - found.as_dealer) / 2:.4f} ± {found.value:.4f}"
        plain = (exploitability(name, **game(ranks)).value for name in ("random", "heuristic"))
        gaps = " | ".join(f"{gap:.5f}" for gap in plain)
        print(f"| `{ranks}` | {count:,} | {value} | {gaps} | {seconds} |", flush=True)


def against_tournaments() -> None:
    print("| Pairing | Exact margin | A million games: margin | 95% interval |")
    for pair in (("expert", "heuristic"), ("heuristic", "random")):
        match = tournament(pair, games=1_000_000, seed=SEED, env=PEGGING).matches[0]
        sampled = "{:.4f} | {:.4f} to {:.4f}".format(match.margin, *match.margin_interval)
        print(f"| {' v '.join(pair)} | {expected_margin(*pair, PEGGING):.4f} | {sampled} |")


def solve_full_deck() -> None:
    wall, cpu = time.perf_counter(), time.process_time()
    agent = solve(PEGGING)
    print(f"Solved in {time.perf_counter() - wall:.0f} s, {time.process_time() - cpu:.0f} s of CPU")
    print(f"Exploitability: {exploitability(agent, PEGGING).value:.5f}")


SECTIONS = {
    "speed": speed,
    "interrupt": interrupt,
    "sizes": sizes,
    "tournament": against_tournaments,
    "solve": solve_full_deck,
}


def run(section: str) -> None:
    SECTIONS[section]()
    unit = 1 if sys.platform == "darwin" else 1024
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit
    print(f"Peak memory: {peak / 1e9:.2f} GB\n", flush=True)


if __name__ == "__main__":
    for name in sys.argv[1:] or ["speed"]:
        with ProcessPoolExecutor(1) as pool:
            pool.submit(run, name).result()
