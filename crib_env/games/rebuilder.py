"""Rebuilds a game's state from a player's view, and checks that the view could really occur."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any, ClassVar

from crib_env.arrays import Array
from crib_env.checks import brief
from crib_env.core.kernel import Struct
from crib_env.core.state import START
from crib_env.events import EventLog
from crib_env.games.set_up import SetUp
from crib_env.prebuilt import is_unchanged
from crib_env.views import impossible, seat_of


@dataclass(frozen=True)
class Rebuilder(ABC):
    """Reconstructs a game's state, under the given `rules`, from what one player can see."""

    rules: Any

    _out_of_order: ClassVar[str]
    """The error message for a view that lists a move which was illegal at its turn."""

    def rebuild(self, view: Any, with_moves: bool = True) -> tuple[Array, EventLog]:
        """Return a game that gives this view, with arbitrary hidden cards, and its event log.

        A user can build an impossible view, and compiled code checks nothing. So the game is
        replayed one legal move at a time, and the view is refused unless all its fields match the
        replayed game's. `legal_moves` is compared only if `with_moves` is set.
        """
        rules = self.rules
        set_up, codes = self._history(view)
        games, log, move = rules.new_states(1), rules.new_log(), rules.mover
        game = games[0]
        set_up.apply(game)
        game["logging"], written, choices = 1, memoryview(game["events"]).cast("B"), 0
        for code in (START, *codes):
            if code != START and code not in rules.moves.options(choices)[1]:
                raise impossible(view, self._out_of_order)
            _, choices, size = move(games, code)
            log.entries += written[:size]
        game["logging"] = 0
        self._finish_replay(game, view, log)
        replayed = rules.view(game, seat_of(view))
        for field in fields(view) if replayed != view else ():
            given, right = getattr(view, field.name), getattr(replayed, field.name)
            if given != right and (with_moves or field.name != "legal_moves"):
                raise impossible(view, f"by its other fields, {field.name} would be {brief(right)}")
        return games, log

    def state_of(self, view: Any, with_moves: bool = True) -> Array:
        """Return a batch of one game state that matches the view, with its hidden cards unset."""
        if not is_unchanged(view):
            view = self.rules.view(self.rebuild(view, with_moves)[0][0], seat_of(view))
        self._restore(games := self.rules.new_states(1), view)
        return games

    @abstractmethod
    def _history(self, view: Any) -> tuple[SetUp, Sequence[int]]:
        """Return a starting position and integer moves that reproduce the view, if it is valid."""

    @abstractmethod
    def _finish_replay(self, game: Struct, view: Any, log: EventLog) -> None:
        """Set the parts of a rebuilt state that replaying the moves cannot give, such as scores."""

    @abstractmethod
    def _restore(self, games: Array, view: Any) -> None:
        """Fill a new state from a view that the library made, which needs no checking."""
