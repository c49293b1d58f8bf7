"""`montecarlo`: the move whose rollouts come out best."""

import hashlib
from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np

from crib_agents.search.rollouts import MAX_DRAWS, Means, play_out
from crib_env.arrays import Array
from crib_env.checks import check_choice, check_int
from crib_env.games import Rules, rules_of, seats_to_move
from crib_env.players import BatchPlayer, Player, adapt
from crib_env.players.specs import agent_names, resolve
from crib_env.views import AnyView, Move, PeggingView, View

_DRAWS, _SOLITAIRE_DRAWS = 500, 100
"""The default numbers of draws. A solitaire gets fewer, since its rollouts run to the game's end.
"""
_NEAR_THE_END = 25
"""It plays for the win within this many points of the target. Earlier, sampled wins are too noisy.
"""


@dataclass(frozen=True)
class MonteCarlo(BatchPlayer):
    """Its draws are fixed by the view and `seed`, so it has one move for each position."""

    n: int | None = None
    """The draws for each decision."""
    policy: str | None = None
    """The name of the agent that plays the rollouts; by default the strongest baseline."""
    seed: int = 0

    def __post_init__(self) -> None:
        if self.n is not None:
            check_int("n", self.n, 1, MAX_DRAWS)
        if self.policy is not None:
            # Only names are allowed. They run no outside code, so a saved game can safely hold this
            # spec.
            check_choice("policy", self.policy, [n for n in agent_names() if n != "montecarlo"])
        check_int("seed", self.seed, 0)

    @property
    def is_slow(self) -> bool:
        return True

    def check(self, rules: Rules) -> None:
        self._policy(rules)

    def choose(self, rules: Rules, games: Array, rows: Array) -> Array:
        _, masks = rules.observations.of(games, rows, None)
        actions = masks.argmax(axis=1)
        for k in np.flatnonzero(masks.sum(axis=1) > 1):
            game = games[rows[k]]
            view = rules.view(game, int(seats_to_move(game)))
            actions[k] = rules.moves.to_action(view, self._best(view))
        return actions

    def units(self, view: AnyView) -> str:
        """What it plays for here: "points", or near the end of a game of cribbage "win"."""
        races = isinstance(view, View) and not rules_of(view).plays_for_margin
        near = races and max(view.scores) >= view.target - _NEAR_THE_END  # type: ignore[union-attr]
        return "win" if near else "points"

    def values(self, view: AnyView, units: str | None = None) -> dict[Move, float]:
        """Every legal move's mean result, as `rollouts` gives it.

        Args:
            view: That of the seat to move.
            units: "win" for the chance of winning, or "points" for the margin in the rest of the
                deal, or a solitaire's final score. By default, what the expert of the game gives:
                "win" in a race to a target, and otherwise "points".
        """
        if units is None:
            rules = rules_of(view)
            units = "points" if rules.seats == 1 or rules.plays_for_margin else "win"
        means = self._means(view, check_choice("units", units, ("win", "points")))
        return means.wins if units == "win" else means.points

    def _best(self, view: AnyView) -> Move:
        units = self.units(view)
        means = self._means(view, units)
        first = means.wins if units == "win" else means.points
        return max(first, key=lambda move: (first[move], means.points[move]))

    def _means(self, view: AnyView, units: str) -> Means:
        rules = rules_of(view)
        if isinstance(view, PeggingView) and view.seat:
            # The seat number is left out, since the exact measures ask each role in only one seat.
            view = _with_seats_swapped(view)
        digest = hashlib.sha256(f"{self.seed} {view}".encode()).digest()
        n = self.n or (_SOLITAIRE_DRAWS if rules.seats == 1 else _DRAWS)
        key = int.from_bytes(digest[:8], signed=True)
        return play_out(view, key, n, self._policy(rules), to_the_end=units == "win")

    def _policy(self, rules: Rules) -> Player:
        return adapt(resolve(self.policy or rules.baselines[-1], rules))


def _with_seats_swapped(view: PeggingView) -> PeggingView:
    return replace(
        view,
        seat=view.seat ^ 1,
        dealer=view.dealer ^ 1,
        to_move=None if view.to_move is None else view.to_move ^ 1,
        scores=view.scores[::-1],
        gos=view.gos[::-1],
        plays=tuple((seat ^ 1, card) for seat, card in view.plays),
    )


def montecarlo(env: str, env_args: dict[str, Any], **options: Any) -> MonteCarlo:
    for name in options:
        check_choice("option", name, [field.name for field in fields(MonteCarlo)])
    return MonteCarlo(**options)
