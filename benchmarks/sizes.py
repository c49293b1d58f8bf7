"""Every game and tool at a small size and a large one, as a Markdown table.

Run `python benchmarks/sizes.py [WORD ...]` on a quiet machine. Given words, it times only the rows
whose names contain them all.

Games differ in length, so the unit is a decision. A ratio is to the decisions a second of
OpenSpiel's cribbage played at random from Python, and the two take turns. Only the decisions of the
seats that are timed count. Times are by the clock, with one worker.
"""

import random
import shlex
import sys
import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import gymnasium as gym
import numpy as np
from environments import (
    CRIBBAGE,
    Trial,
    compare,
    play_turn_based,
    print_row,
    print_table,
    timed,
    vector,
)
from interfaces import Last
from peer import open_spiel_decisions_per_second

import crib_agents
import crib_env

GAMES: list[tuple[str, dict[str, Any]]] = [
    *((env_id, {}) for env_id in crib_env.ENV_IDS),
    (CRIBBAGE, {"players": 3}),
    (CRIBBAGE, {"players": 4}),
]
PROGRAM = """
import json, sys
for line in sys.stdin:
    print(json.dumps(json.loads(line)["legal_moves"][-1]), flush=True)
"""
Row = tuple[str, Callable[[int], Trial], int, int]
"""A path's name, what makes its trial for a size, and its two sizes."""


def counted(work: Callable[[], int]) -> Trial:
    """Time a function that returns its number of decisions. The first call is not timed."""
    return timed(work, work(), time.perf_counter)


def one_environment(env_id: str, arguments: dict[str, Any], games: int) -> Trial:
    """Time random games in one `gym.make` environment, including the time to make it."""

    def play() -> int:
        env, choose, steps = gym.make(env_id, **arguments), random.Random(0).choice, 0
        for number in range(games):
            (_, info), ended = env.reset(seed=None if number else 0), False
            while not ended:
                _, _, ended, _, info = env.step(choose(info["action_mask"].nonzero()[0].tolist()))
                steps += 1
        return steps

    return counted(play)


def pettingzoo(env_id: str, arguments: dict[str, Any], games: int) -> Trial:
    def play() -> int:
        env, choose = crib_env.aec_env(env=env_id, **arguments), random.Random(0).choice
        return sum(play_turn_based(env, None if n else 0, choose) for n in range(games))

    return counted(play)


def batch(env_id: str, arguments: dict[str, Any], n: int) -> Trial:
    return vector(env_id, n, clock=time.perf_counter, **arguments)


def match(agent: Any, env_id: str, arguments: dict[str, Any], games: int) -> Trial:
    """A tournament against `greedy`, of an agent that takes its last legal move."""
    views = []

    class Counting:
        def act(self, view: Any, rng: np.random.Generator) -> Any:
            views.append(view)
            return view.legal_moves[-1]

    def play(player: Any) -> None:
        entrants = {"agent": player, "greedy": "greedy"}
        crib_agents.tournament(entrants, games=games, env=env_id, env_args=arguments, workers=1)

    play(Counting())
    return timed(partial(play, agent), len(views), time.perf_counter)


def collect(games: int) -> Trial:
    return counted(lambda: len(crib_agents.collect("heuristic", games=games)))


def analyse(deals: int) -> Trial:
    work = partial(crib_agents.analyse, "heuristic", deals=deals, exploit=False)
    return counted(lambda: sum(loss.decisions for loss in work().losses))


def rows() -> Iterator[Row]:
    for env_id, arguments in GAMES:
        game = f"{arguments['players']} players" if arguments else f"`{env_id}`"
        yield f"{game}: `gym.make_vec`", partial(batch, env_id, arguments), 12, 12_000
        yield f"{game}: `gym.make`", partial(one_environment, env_id, arguments), 12, 1200
        yield f"{game}: a Python agent", partial(match, Last(), env_id, arguments), 12, 1200
        if env_id in (CRIBBAGE, "CribbagePegging-v0"):
            yield f"{game}: PettingZoo", partial(pettingzoo, env_id, arguments), 12, 300
    program = "cmd:" + shlex.join([sys.executable, "-c", PROGRAM])
    yield "a `cmd:` player", partial(match, program, CRIBBAGE, {}), 12, 300
    yield "`collect`", collect, 12, 6000
    yield "`analyse`", analyse, 12, 1200


if __name__ == "__main__":
    print_table(("Path", "Small", "Ratio", "Large", "Ratio"))
    for path, make_trial, *sizes in rows():
        if all(word in path for word in sys.argv[1:]):
            peer = partial(open_spiel_decisions_per_second, 300)
            ratios = [compare(make_trial(size), peer, rounds=3)[1] for size in sizes]
            cells = [(f"{n:,}", f"{ratio:.2g}×") for n, ratio in zip(sizes, ratios, strict=True)]
            print_row(path, *cells[0], *cells[1])
