"""The speed of the interfaces that people use first, as one Markdown table.

Run `python benchmarks/interfaces.py [ROW ...]` on a quiet machine with two cores. Ratios are to
OpenSpiel's cribbage played at random from Python, and the two take turns. All rows but `threads`
are by CPU time on one core.
"""

import sys
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from environments import Trial, compare, print_row, print_table, single, timed, vector
from peer import open_spiel_games_per_second

import crib_agents
from crib_env import Card, View, score_hand

DECK = [Card(rank + suit) for rank in "A23456789TJQK" for suit in "CDHS"]


class Last:
    def act(self, view: View, rng: np.random.Generator) -> Any:
        return view.legal_moves[-1]


class Renewed(Last):
    def new_game(self) -> Last:
        return Last()


class Observing(Last):
    def observe(self, event: Any) -> None:
        pass


class Counting:
    """A student's first agent, which keeps the four cards that score most over all starters."""

    def act(self, view: View, rng: np.random.Generator) -> Any:
        if view.phase != "discard":
            return view.legal_moves[-1]
        starters = [card for card in DECK if card not in view.hand]

        def points(throw: tuple[Card, ...]) -> int:
            kept = [card for card in view.hand if card not in throw]
            return sum(score_hand(kept, starter).total for starter in starters)

        return max(view.legal_moves, key=points)


class Delegating:
    def __init__(self) -> None:
        self.heuristic = crib_agents.load("heuristic")

    def act(self, view: View, rng: np.random.Generator) -> Any:
        return self.heuristic.act(view, rng)


def match(agent: Any, games: int, opponent: Any = "heuristic") -> Trial:
    play = partial(crib_agents.tournament, {"agent": agent, "opponent": opponent}, workers=1)
    play(games=2)  # Loads the compiled code.
    return timed(partial(play, games=games), games)


def live_model() -> Trial:
    """An untrained model, which costs the same to run as a trained one."""
    import gymnasium as gym  # These are imported only now, since torch takes seconds to load.
    import torch
    from stable_baselines3 import PPO

    from crib_training import CribPolicy

    torch.set_num_threads(1)
    policy: Any = CribPolicy  # PPO's annotation takes only its own class of policy.
    return match(PPO(policy, gym.make("Cribbage-v0"), seed=0, device="cpu"), 3000)


ROWS: dict[str, tuple[str, Callable[[], Trial]]] = {
    "last": (
        "a Python agent that takes its last legal move, against `heuristic`",
        lambda: match(Last(), 3000),
    ),
    "two": ("two such agents", lambda: match(Last(), 2000, Last())),
    "renewed": ("one with `new_game`, against `heuristic`", lambda: match(Renewed(), 2000)),
    "observing": ("one with `observe`", lambda: match(Observing(), 200)),
    "counting": (
        "one that sums `score_hand(kept, starter).total` over 15 throws and 46 starters",
        lambda: match(Counting(), 20),
    ),
    "delegating": ("one whose `act` calls `heuristic.act`", lambda: match(Delegating(), 500)),
    "env-expert": ("`gym.make` against `expert`", lambda: single(800, opponent="expert")),
    "env-nash": ("`gym.make` against `nash`", lambda: single(600, opponent="nash")),
    "model": ("a live `PPO(CribPolicy)` model against `heuristic`", live_model),
    "expert": ("`expert` against `heuristic`", lambda: match("expert", 6000)),
    "vector": ("`gym.make_vec`, 1,024 games against `heuristic`", partial(vector, in_games=True)),
    "self-play": ("the same in self-play", partial(vector, in_games=True, opponent="self")),
}


def main(names: list[str]) -> None:
    print_table(("Path", "Measured", "Ratio"))
    for name in names or [*ROWS, "threads"]:
        if name == "threads":
            large = partial(vector, n=8192, clock=time.perf_counter)
            rate, ratio = compare(large(num_threads=2), large(), rounds=9)
            print_row("two threads, 8,192 games", f"{rate:,.0f} steps/s", f"{ratio:.2f}× one")
        else:
            path, make_trial = ROWS[name]
            rate, ratio = compare(make_trial(), partial(open_spiel_games_per_second, 800))
            print_row(path, f"{rate:,.0f} games/s", f"{ratio:.3g}×")


if __name__ == "__main__":
    main(sys.argv[1:])
