"""What happened in a game, as anyone at the table saw it."""

import copy
from dataclasses import dataclass
from typing import Any

from crib_env.cards import Card, from_bits
from crib_env.scoring import Part, score_hand, score_play

KINDS = ("deal", "discard", "starter", "heels", "lay", "go", "last", "hand", "crib", "win")
"""In the order of the core's codes."""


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
    """

    kind: str
    deal: int
    """Counted from 0."""
    seat: int
    cards: tuple[Card, ...]
    points: int
    """All that was counted, even where the target stops the score short."""
    parts: tuple[Part, ...]
    """Why the points were scored."""
    scores: tuple[int, ...]
    """After this event."""
    count: int
    """The pegging count after a lay, go or last; otherwise 0."""


class EventLog:
    """The events of one game, gathered from a record whose `logging` is set."""

    def __init__(self, sides: int) -> None:
        self._sides = sides
        self._entries: list[list[int]] = []
        self._told: tuple[Event, ...] = ()

    def take_from(self, record: Any) -> None:
        """Empty the record's buffer, which has room for one step."""
        self._entries += record["events"][: record["n_events"]].tolist()
        record["n_events"] = 0

    @property
    def events(self) -> tuple[Event, ...]:
        # Itemised only when asked for, since a search that plays out clones never asks.
        events = list(self._told)
        for entry in self._entries[len(events) :]:
            events.append(self._tell(entry, events))
        self._told = tuple(events)
        return self._told

    def copy(self) -> "EventLog":
        twin = copy.copy(self)
        twin._entries = self._entries.copy()
        return twin

    def _tell(self, entry: list[int], earlier: list[Event]) -> Event:
        """An entry of the core's log, with the reasons for its points."""
        code, seat, points, bits, deal, pile_size, *scores = entry
        kind, cards = KINDS[code], from_bits(bits)
        parts: tuple[Part, ...] = ()
        count = 0
        if kind == "lay":
            laid = [event.cards[0] for event in earlier[-40:] if event.kind == "lay"] + list(cards)
            parts = score_play(laid[-pile_size:]).parts
            count = sum(card.value for card in laid[-pile_size:])
        elif kind in ("go", "last"):
            count = earlier[-1].count
            parts = (Part("last card", (), points),) if points else ()
        elif kind in ("hand", "crib"):
            starter = next(event.cards for event in reversed(earlier) if event.kind == "starter")
            parts = score_hand(cards, starter, crib=kind == "crib").parts
        elif kind == "heels":
            parts = (Part("heels", cards, points),)
        return Event(kind, deal, seat, cards, points, parts, tuple(scores[: self._sides]), count)
