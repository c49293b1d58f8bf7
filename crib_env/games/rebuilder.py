"""From a view back to a state, and fresh draws of the cards that the view hides."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any, ClassVar

from crib_env.arrays import Array
from crib_env.checks import brief
from crib_env.core.kernel import Struct
from crib_env.core.sampling import sampler
from crib_env.core.state import START
from crib_env.events import EventLog
from crib_env.games.set_up import SetUp
from crib_env.views import impossible, seat_of


@dataclass(frozen=True)
class Rebuilder(ABC):
    """Rebuilds the games of one `Rules` from their views."""

    rules: Any

    _out_of_order: ClassVar[str]
    """The error message for a view whose moves cannot all be made."""

    def rebuild(self, view: Any, with_moves: bool = True) -> tuple[Array, EventLog]:
        """Return a game that gives this view, with arbitrary hidden cards, and its event log.

        Compiled code checks nothing, and a user can build any view. So the game is replayed one
        legal move at a time, and the view is refused unless every field matches. `legal_moves` is
        compared only if `with_moves` is set.
        """
        rules = self.rules
        set_up, codes = self._history(view)
        games, log, move = self._new_state(), rules.new_log(), rules.mover
        game = games[0]
        set_up.apply(game)
        game["logging"], written, choices = 1, memoryview(game["events"]).cast("B"), 0
        for code in (START, *codes):
            if code != START and code not in rules.moves.options(choices)[1]:
                raise impossible(view, self._out_of_order)
            _, choices, size = move(games, code)
            log.entries += written[:size]
        game["logging"] = 0
        self._settle(game, view, log)
        replayed = rules.view(game, seat_of(view))
        for field in fields(view) if replayed != view else ():
            given, right = getattr(view, field.name), getattr(replayed, field.name)
            if given != right and (with_moves or field.name != "legal_moves"):
                raise impossible(view, f"by its other fields, {field.name} would be {brief(right)}")
        return games, log

    def state_of(self, view: Any, with_moves: bool = True) -> Array:
        """Return a batch of one, which holds what the view shows and has no hidden card."""
        games, _ = self.rebuild(view, with_moves)
        self._blank(games[0], view)
        return games

    @staticmethod
    @abstractmethod
    def resample(game: Struct, seat: int, key: int, /) -> None:
        """Redraw the cards hidden from `seat`, uniformly among consistent deals. It is a kernel."""

    def draw(self, games: Array, seat: int, key: int, first: int = 0) -> None:
        """Redraw the cards that a seat cannot see. Game k gets the key's draw `first + k`."""
        sampler(self.resample)(games, seat, key, first)

    def _new_state(self) -> Array:
        return self.rules.new_states(1)

    @abstractmethod
    def _history(self, view: Any) -> tuple[SetUp, Sequence[int]]:
        """Return a start and move codes that lead to the view, if any do."""

    @abstractmethod
    def _settle(self, game: Struct, view: Any, log: EventLog) -> None:
        """Write into a replayed game what its moves do not tell."""

    @abstractmethod
    def _blank(self, game: Struct, view: Any) -> None:
        """Clear the cards that the view hides."""
