"""The agent named `expert`, for two-player cribbage."""

from dataclasses import dataclass
from functools import partial
from typing import ClassVar

import numpy as np

from crib_agents.expert.choices import Choices
from crib_agents.expert.discards import POINTS, WIN
from crib_agents.expert.endgame import value_cards
from crib_agents.expert.tables import Tables, load_tables
from crib_agents.expert.values import chances_of_winning, value_discards
from crib_env.arrays import Array
from crib_env.cards import Card
from crib_env.checks import CribError, check_choice
from crib_env.core.cribbage.rules import DISCARD
from crib_env.games import Rules
from crib_env.players import BatchPlayer
from crib_env.players.choosers import BatchChooser, ChooseOne
from crib_env.views import Phase, View

UNITS = ("win", "points")


@dataclass(frozen=True)
class Advice:
    """What one move is worth. Points are margins: the player's points minus the opponent's."""

    move: tuple[Card, ...]
    hand: float | None
    """For a discard, the mean score of the four cards kept."""
    crib: float | None
    """For a discard, the crib's mean score. It is negative when the crib is the opponent's."""
    pegging: float
    """The mean margin in what is left of the pegging."""
    points: float
    """The sum of `hand`, `crib` and `pegging`."""
    win: float
    """The chance of winning the game."""


@dataclass(frozen=True)
class Expert(BatchPlayer):
    """A two-player agent that plays to win, or with `goal="points"` maximises its point margin."""

    version: ClassVar[int] = 2
    """The version recorded in results. A given version always plays the same moves."""

    goal: str = "win"

    skips_forced = True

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
                f"expert plays two-player cribbage only; with {rules.seats}, use montecarlo"
            )

    def choose(self, rules: Rules, games: Array, rows: Array) -> Array:
        return Choices(self.tables, games, rows, self.goal == "win", draws=True).decide()[0]

    def chances(self, rules: Rules, games: Array, rows: Array) -> Array:
        return Choices(self.tables, games, rows, self.goal == "win", draws=False).decide()[1]

    def chooser(self, rules: Rules) -> BatchChooser:
        is_overridden = type(self).choose is not Expert.choose
        return BatchChooser(partial(self.choose, rules), None if is_overridden else self._bind)

    def _bind(self, games: Array) -> ChooseOne:
        """Return a function that picks the move in one game. It reuses its arrays, for speed."""
        choices = Choices(self.tables, games, np.array([0]), self.goal == "win", draws=True)
        # Memoryviews are indexed faster than NumPy arrays.
        phases, asked, actions = games["phase"].data, choices.rows.data, choices.actions.data

        def choose(row: int, seat: int, serial: int) -> int:
            asked[0] = row
            (choices.discard if phases[row] == DISCARD else choices.lay)()
            return actions[0]

        return choose

    def values(self, view: View, units: str = "win") -> dict[tuple[Card, ...], float]:
        """Return each legal move's chance of winning, or with `units="points"` its mean margin.

        The margin covers hand, crib and pegging for a discard, and later only the pegging to come.
        """
        to_win = check_choice("units", units, UNITS) == "win"
        games, row = self._position(view)[1], np.array([0])
        discarding = view.phase == Phase.DISCARD
        if to_win:
            worth = chances_of_winning(self.tables, games, row, discarding)[0]
        elif discarding:
            worth = value_discards(self.tables, games, row)[0, POINTS]
        else:
            worth = value_cards(self.tables, games, row, False)[0]
        if not discarding:
            worth = worth[[card.rank - 1 for (card,) in view.legal_moves]]
        return dict(zip(view.legal_moves, worth.tolist(), strict=True))

    def advise(self, view: View) -> list[Advice]:
        """Return every legal move with its values, the best first."""
        wins = self.values(view)
        if view.phase == Phase.PEG:
            parts = [(None, None, worth, worth) for worth in self.values(view, "points").values()]
        else:
            values = value_discards(self.tables, self._position(view)[1], np.array([0]))
            parts = values[0, :WIN].T.tolist()
        advice = [Advice(move, *row, wins[move]) for move, row in zip(wins, parts, strict=True)]
        return sorted(advice, key=lambda item: (round(item.win, 6), item.points), reverse=True)
