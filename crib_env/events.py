"""What happened in a game, as anyone at the table saw it."""

from dataclasses import dataclass

from crib_env.cards import Card
from crib_env.scoring import Part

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
