"""Choosers: the objects through which a batch of games asks a player for its moves."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from crib_env.arrays import Array
from crib_env.events import Event

FAULTS = Exception, SystemExit  # An agent that calls sys.exit must not silently end our process.
ChooseOne = Callable[[int, int, int], int]
"""A function `(row, seat, serial)` that returns the seat's move in the game at that row of a batch.
`serial` is a number that changes whenever a new game starts in the row."""
OnError = Callable[[Array, int, BaseException], int]
"""A function `(games, row, error)` that handles a player's error. It raises or returns a move."""


class Chooser(ABC):
    """Gets one player's moves for one batch of games, and holds the player's per-game state."""

    events_of: Callable[[Array, int], list[Event]] | None = None
    """A function `(games, row)` that lists a game's events. It is set if `Player.may_observe`."""

    @abstractmethod
    def ask(self, games: Array, rows: Array, on_error: OnError) -> Array:
        """Return a move for each game in `rows`. An error in one game must not affect the rest."""

    @abstractmethod
    def bind(self, games: Array) -> ChooseOne:
        """Return a fast function that picks a move for one game of `games` at a time."""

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
