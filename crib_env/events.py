"""What happened in a game, as anyone at the table saw it."""

import struct
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from crib_env.cards import Card
from crib_env.scoring import Part


@dataclass(frozen=True)
class Event:
    """One step of a game. It names a card only once that card is public.

    | kind | seat | cards |
    |---|---|---|
    | deal | the dealer | |
    | discard | who threw | |
    | starter, heels | the dealer | the starter |
    | lay | who laid | the card |
    | go | who could not lay | |
    | last | who laid last in a count short of 31 | |
    | hand, crib | who counts | the four cards |
    | win | who reached the target | |
    | place | 0, in the grid and Squares | the card |
    | row, column | 0, in the grid and Squares | the line's face-up cards |
    """

    kind: str
    """The kind of event, from the table in the class docstring."""
    deal: int
    """The deal's number, from 0. In a solitaire, it is the number of the round or hand."""
    seat: int
    """The seat that the event is about."""
    cards: tuple[Card, ...]
    """The cards that the event makes public."""
    points: int
    """The points counted, in full, even if the score stops at the target."""
    parts: tuple[Part, ...]
    """Why the points were scored."""
    scores: tuple[int, ...]
    """Each side's score after this event."""
    count: int
    """The pegging count after a lay, go or last; otherwise 0."""
    place: tuple[Any, ...] = ()
    """In a solitaire, the move that placed or laid the card, or (n,) for row or column n."""


class EventLog:
    """The events of one game, gathered from a state whose `logging` is set."""

    def __init__(self, read: Callable[[list[int], list[Event]], Event], width: int) -> None:
        self.entries = bytearray()
        """As the compiled rules write them: `width` 64-bit integers each."""
        self._read, self._width = read, width
        self._told: tuple[Event, ...] = ()

    def take_from(self, state: Any) -> None:
        """Append the events in the state's buffer, which holds only one step's events."""
        self.entries += state["events"][: state["n_events"]].tobytes()

    @property
    def events(self) -> tuple[Event, ...]:
        # Events are decoded only when asked for, which searches never do.
        new = self.entries[8 * self._width * len(self._told) :]
        events = list(self._told)
        for entry in struct.iter_unpack(f"{self._width}q", new):
            events.append(self._read(list(entry), events))
        self._told = tuple(events)
        return self._told

    def copy(self) -> "EventLog":
        twin = EventLog(self._read, self._width)
        twin.entries, twin._told = self.entries.copy(), self._told
        return twin
