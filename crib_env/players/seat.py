"""One agent in one seat, with notes that no other seat can reach."""

import copy
import hashlib
import sys
from collections.abc import Sequence
from functools import partial
from typing import Any
from weakref import WeakValueDictionary

import numpy as np

from crib_env.checks import CribError, brief
from crib_env.events import Event
from crib_env.games import Rules
from crib_env.memory import check_memory
from crib_env.players.interface import BatchPlayer, Player
from crib_env.programs.time_limits import within
from crib_env.views import Move

_WAYS_OUT = (
    "give it a new_game() that returns a new player for each game, "
    "or a __deepcopy__ that shares what no game changes"
)
_seats: WeakValueDictionary[int, "Seat"] = WeakValueDictionary()
"""By the id of each object that a `new_game` has returned, the seat in which it plays."""


class CannotSeat(CribError):
    """An agent cannot have a player of its own in each seat. This never forfeits a game."""


class Seat:
    """Every agent that is asked view by view is asked here.

    If the agent's `new_game` returns another object, that plays. Otherwise the seat makes one deep
    copy, which plays all its games. Memory must suffice for `copies` such seats.
    """

    def __init__(
        self, player: Player, rules: Rules, rng: np.random.Generator, copies: int = 1
    ) -> None:
        self._original, self._seconds = player.original, getattr(player, "seconds", None)
        self._own, self._rules, self._copies = self._original, rules, copies
        self.agent: Any = None
        """The object that answers in the present game."""
        self.begin(rng)

    def begin(self, rng: np.random.Generator) -> None:
        """Begin another game in this seat."""
        own, seconds = self._own, self._seconds
        made = within(seconds, own.new_game) if hasattr(own, "new_game") else None
        if made is None or made is own:
            made = self._own = _copy(own, self._copies) if own is self._original else own
        elif not isinstance(made, BatchPlayer):
            _seats.pop(id(self.agent), None)
            if _seats.setdefault(id(made), self) is not self:
                raise CannotSeat(
                    f"new_game() returned the same {brief(type(made).__name__)} for two seats, "
                    "which would share its notes; return a new object each time, or self"
                )
        self.agent, self.rng, self._shown = made, rng, 0
        if not callable(getattr(made, "act", None)):
            raise CribError("new_game() must return a player, with a method act(view, rng)")
        self.act = partial(within, seconds, made.act) if seconds else made.act
        observe: Any = getattr(made, "observe", None)
        self.observes = callable(observe)
        self._observe = partial(within, seconds, observe) if seconds else observe

    def show(self, events: Sequence[Event]) -> None:
        """Given all the game's events so far, show an observing player the new ones."""
        new, self._shown = events[self._shown :], len(events)
        for event in new if self.observes else ():
            self._observe(event)

    def ask(self, view: Any, events: Sequence[Event] = ()) -> Move:
        """Show the player any new events, ask it to move, and refuse a move that is not legal."""
        if events:
            self.show(events)
        return self._rules.moves.legal(view, self.act(view, self.rng))


def private_rng(*keys: int) -> np.random.Generator:
    """Return a generator for a player, seeded by a one-way hash, so that it reveals no cards."""
    digest = hashlib.sha256(" ".join(map(str, keys)).encode()).digest()
    return np.random.default_rng(int.from_bytes(digest))


def _copy(agent: Any, wanted: int) -> Any:
    """Return a deep copy of an agent, unless the `wanted` copies would not all fit in memory."""
    name, copied = brief(type(agent).__name__), dict[int, Any]()
    try:
        twin = copy.deepcopy(agent, copied)
    except Exception as error:
        raise CannotSeat(
            f"each seat needs a copy of {name}, but deepcopy raised {brief(error)}; {_WAYS_OUT}"
        ) from error
    # An entry that maps an object to itself is shared, and takes no more memory.
    made = [new for old, new in copied.items() if old != id(new)]
    # `getsizeof` misses the numbers in a torch parameter.
    tensors = sum(new.numel() * new.element_size() for new in made if hasattr(type(new), "numel"))
    size = max(sum(map(sys.getsizeof, made)), tensors) * (wanted - 1)
    check_memory(f"a copy of {name} for each of {wanted:,} seats", size, _WAYS_OUT, CannotSeat)
    return twin
