"""`expert` for two-player cribbage."""

from dataclasses import dataclass

import numpy as np

from crib_agents.expert import choices
from crib_agents.expert.discards import POINTS, WIN
from crib_agents.expert.endgame import Workspace
from crib_agents.expert.tables import Tables, load_tables
from crib_env.cards import Card
from crib_env.checks import CribError, check_choice
from crib_env.core.kernel import Array
from crib_env.engine import BatchPlayer, Rules
from crib_env.views import Phase, View

UNITS = ("win", "points")


@dataclass(frozen=True)
class Advice:
    """What one move is worth. Points are one's own less the opponent's."""

    move: tuple[Card, ...]
    hand: float | None
    """For a discard, the mean score of the four cards kept."""
    crib: float | None
    """For a discard, the mean crib: negative when it is the opponent's."""
    pegging: float
    """The mean margin in what is left of the pegging."""
    points: float
    """The sum of the three."""
    win: float
    """The chance of winning the game."""


@dataclass(frozen=True)
class Expert(BatchPlayer):
    """Plays to win, or with `goal="points"` for the margin whatever the score."""

    goal: str = "win"

    def __post_init__(self) -> None:
        check_choice("goal", self.goal, UNITS)

    @property
    def tables(self) -> Tables:
        return load_tables()

    def check(self, rules: Rules) -> None:
        if rules.id != View.env:
            raise CribError(f"this expert plays {View.env}; load 'expert' with env={rules.id!r}")
        if rules.seats != 2:
            raise CribError(
                f"expert plays two-player cribbage only; with {rules.seats}, use heuristic"
            )

    def choose(self, rules: Rules, games: Array, rows: Array) -> Array:
        to_win = self.goal == "win"
        return choices.choose(self.tables, games, rows, to_win, Workspace.new())

    def values(self, view: View, units: str = "win") -> dict[tuple[Card, ...], float]:
        """Every legal move's chance of winning, or with `units="points"` its mean margin.

        A discard's margin is its hand, the crib and the pegging. A card's is the pegging to come.
        """
        to_win = check_choice("units", units, UNITS) == "win"
        game = self._position(view)[1][0]
        if view.phase == Phase.DISCARD:
            worth = self._discards(view)[WIN if to_win else POINTS].tolist()
        else:
            by_rank = np.zeros(13)
            choices.value_ranks(self.tables, game, to_win, Workspace.new(), by_rank)
            worth = [float(by_rank[card.rank - 1]) for (card,) in view.legal_moves]
        return dict(zip(view.legal_moves, worth, strict=True))

    def advise(self, view: View) -> list[Advice]:
        """Every legal move with its values, the best first."""
        if isinstance(view, View) and view.phase == Phase.PEG:
            wins, points = self.values(view), self.values(view, "points")
            advice = [
                Advice(move, None, None, points[move], points[move], wins[move]) for move in wins
            ]
        else:
            columns = self._discards(view).T.tolist()
            advice = [
                Advice(move, *row) for move, row in zip(view.legal_moves, columns, strict=True)
            ]
        return sorted(advice, key=lambda item: (round(item.win, 6), item.points), reverse=True)

    def _discards(self, view: View) -> Array:
        values = np.zeros((5, 15))
        choices.value_discards(self.tables, self._position(view)[1][0], True, values)
        return values
