"""Gives each seat its own copy of an agent, so that no seat can read what another remembers."""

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
from crib_env.games import rules_of
from crib_env.memory import check_memory
from crib_env.players.interface import Agent, BatchPlayer
from crib_env.programs.time_limits import within
from crib_env.views import Move

_WAYS_OUT = (
    "give it a new_game() that returns a new player for each game, "
    "or a __deepcopy__ that shares what no game changes"
)
_seats: WeakValueDictionary[int, "Seat"] = WeakValueDictionary()
"""Maps the `id` of each object that a `new_game` call returned to the seat that it plays in."""


class CannotSeat(CribError):
    """An agent cannot be copied for each seat. A tournament stops instead of scoring a forfeit."""


class Seat:
    """Plays an agent in one seat, game after game, and asks it about one view at a time.

    If the agent's `new_game` returns another object, that object plays. Otherwise the seat makes
    one deep copy of the agent, after checking that `copies` of them would fit in memory.
    """

    def __init__(
        self, agent: Agent, rng: np.random.Generator, copies: int = 1, seconds: float | None = None
    ) -> None:
        self._original, self._copies, self._seconds = agent, copies, seconds
        self._own: Any = agent
        self.serial = -1
        """In a batch, the serial number of the game that this seat is playing."""
        self.dealt: dict[int, int] = {}
        """For each seed, the number of the last game played from it, to detect repeated deals."""
        self.agent: Any = None
        """The object that plays the current game: a copy, or the result of `new_game`."""
        self.begin(rng)

    def begin(self, rng: np.random.Generator) -> None:
        """Start a new game: call the agent's `new_game`, or copy the agent on first use."""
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
        """Take all of a game's events so far, and pass the new ones to the agent's `observe`."""
        new, self._shown = events[self._shown :], len(events)
        for event in new if self.observes else ():
            self._observe(event)

    def ask(self, view: Any, events: Sequence[Event]) -> Move:
        """Show the player any new events, ask it to move, and refuse a move that is not legal."""
        self.show(events)
        return rules_of(view).moves.legal(view, self.act(view, self.rng))


def private_rng(*keys: int) -> np.random.Generator:
    """Return an RNG for a player. Its seed is hashed, so the player cannot recover the deals."""
    digest = hashlib.sha256(" ".join(map(str, keys)).encode()).digest()
    return np.random.default_rng(int.from_bytes(digest))


def _copy(agent: Any, wanted: int) -> Any:
    """Deep-copy an agent once. Raise `CannotSeat` if `wanted` copies would not fit in memory."""
    name, copied = brief(type(agent).__name__), dict[int, Any]()
    try:
        twin = copy.deepcopy(agent, copied)
    except Exception as error:
        raise CannotSeat(
            f"each seat needs a copy of {name}, but deepcopy raised {brief(error)}; {_WAYS_OUT}"
        ) from error
    # `copied` is deepcopy's memo. Skip objects that were shared, not copied: they add no memory.
    made = [new for old, new in copied.items() if old != id(new)]
    # `sys.getsizeof` does not count a torch tensor's data, so count that separately.
    tensors = sum(new.numel() * new.element_size() for new in made if hasattr(type(new), "numel"))
    size = max(sum(map(sys.getsizeof, made)), tensors) * (wanted - 1)
    check_memory(f"a copy of {name} for each of {wanted:,} seats", size, _WAYS_OUT, CannotSeat)
    return twin
