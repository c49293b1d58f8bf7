"""What happened in a game, as anyone at the table saw it."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, Self

from crib_env.cards import JACK, Card
from crib_env.prebuilt import Prebuilt, fast_constructor
from crib_env.scoring import Part, score_hand, score_play


@dataclass(frozen=True, slots=True)
class Event(Prebuilt):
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
    """The points that the event is worth, including any beyond the winning score."""
    parts: tuple[Part, ...]
    """The reasons for the points, each with a `kind`, `cards` and `points`."""
    scores: tuple[int, ...]
    """Each side's score after this event."""
    count: int
    """The pegging count after a lay, go or last; otherwise 0."""
    place: tuple[Any, ...] = ()
    """In a solitaire, where the card was put. If the event scores row or column n, it is (n,)."""

    def __getattr__(self, name: str) -> Any:
        # Most agents never read `parts`, so `new_event` leaves it to be worked out on first use.
        if name != "parts":
            raise AttributeError(f"an Event has no attribute {name!r}")
        object.__setattr__(self, name, _parts(self, self._given[-1]) if self.points else ())
        return self.parts


new_event = fast_constructor(Event, lazy="parts")
"""Builds an `Event` quickly from every field but `parts`. An extra, final argument gives the other
cards that the points depend on: the pegging pile if a card was laid, or else the starter."""


def _parts(event: Event, others: tuple[Card, ...]) -> tuple[Part, ...]:
    kind, cards, points = event.kind, event.cards, event.points
    if kind in ("heels", "last"):
        return (Part("heels" if kind == "heels" else "last card", cards, points),)
    if kind == "lay":
        return score_play(others).parts
    if len(cards) == 4:
        return score_hand(cards, others or None, crib=kind == "crib").parts
    # In the grid solitaire, a row or column that contains the cut card has no fifth card. It
    # scores as four cards, plus nobs if it has the jack of the cut card's suit.
    score = score_hand(cards + others)
    jack = tuple(card for card in cards if (card.rank, card.suit) == (JACK, others[0].suit))
    return score.parts + (Part("nobs", jack, 1),) * (points - score.total)


class EventLog(ABC):
    """The events of one game. They are decoded lazily, since search agents never read them."""

    def __init__(self) -> None:
        self.entries = bytearray()
        """The raw bytes of the events not yet decoded, as the compiled rules wrote them."""
        self._events: list[Event] = []

    def read(self) -> list[Event]:
        """Return all the events so far. The list is not a copy, so later calls extend it."""
        self._decode()
        self.entries.clear()
        return self._events

    @abstractmethod
    def _decode(self) -> None:
        """Append an event to `_events` for each of the `entries`."""

    def copy(self) -> Self:
        twin = object.__new__(type(self))
        vars(twin).update(vars(self), entries=self.entries.copy(), _events=self._events.copy())
        return twin
