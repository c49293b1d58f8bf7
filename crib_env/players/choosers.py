"""Choosers: the objects through which a batch of games asks a player for its moves."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from crib_env.arrays import Array
from crib_env.events import Event

FAULTS = Exception, SystemExit  # An agent that calls sys.exit must not silently end our process.
ChooseOne = Callable[[int, int, int], int]
"""A function that returns a move, given a game's row, its seat to move, and its serial number,
which changes whenever the row starts a new game."""
OnError = Callable[[Array, int, BaseException], int]
"""A handler for a player's error in one row of `games`. It raises, or returns a move to make."""


class Chooser(ABC):
    """Gets one player's moves for one batch of games, and holds the player's per-game state."""

    events_of: Callable[[Array, int], list[Event]] | None = None
    """Returns the events so far in `games[row]`. The engine sets this if `Player.may_observe`."""

    @abstractmethod
    def ask(self, games: Array, rows: Array, on_error: OnError) -> Array:
        """Return a move for each game in `rows`. An error in one game must not affect the rest."""

    @abstractmethod
    def bind(self, games: Array) -> ChooseOne:
        """Return a function that picks the move in any one of `games`, with little overhead."""

    def show_ending(self, games: Array, row: int, seat: int) -> None:  # noqa: B027
        """Show a finished game's last events to the player in a seat, if it observes events."""

    def release(self, rows: Array) -> None:  # noqa: B027
        """Let other games reuse any instances of the agent that played the games in `rows`."""


@dataclass(eq=False)
class BatchChooser(Chooser):
    """The chooser for a player that computes its moves for many games in one call."""

    choose: Callable[[Array, Array], Array]
    """A function that takes the games and some row indices, and returns a move for each row."""
    fast_path: Callable[[Array], ChooseOne] | None = None
    """An optional, faster implementation of `bind`. It must pick the same moves as `choose`."""

    def ask(self, games: Array, rows: Array, on_error: OnError) -> Array:
        try:
            return self.choose(games, rows)
        except FAULTS as error:
            if len(rows) == 1:
                return np.array([on_error(games, rows.item(), error)])
        # Ask about each row alone, to find the game that caused the error.
        return np.concatenate([self.ask(games, one, on_error) for one in rows[:, None]])

    def bind(self, games: Array) -> ChooseOne:
        if self.fast_path:
            return self.fast_path(games)
        return lambda row, seat, serial: self.choose(games, np.array([row]))[0]
