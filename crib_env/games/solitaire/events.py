"""Decodes the bytes that the Numba code logs during a solitaire into `Event` objects."""

import struct
from collections.abc import Sequence

from crib_env.cards import Card, from_bits
from crib_env.events import Event, EventLog, new_event
from crib_env.scoring import Part, score_play
from crib_env.views import Move

KINDS = ("place", "lay", "discard", "starter", "heels", "hand", "crib", "row", "column")
"""The names of the kinds of event, indexed by the integer that the Numba code logs for each."""


class SolitaireLog(EventLog):
    """The events of a solitaire. `places[action]` is where that action puts a card."""

    def __init__(self, places: Sequence[Move]) -> None:
        super().__init__()
        self._places, self._deal, self._is_counted = places, 0, False
        self._starter: tuple[Card, ...] = ()

    def _decode(self) -> None:
        for number, points, bits, detail, score in struct.iter_unpack("5q", self.entries):
            kind, cards = KINDS[number], from_bits(bits)
            if self._is_counted and kind != "column":  # A new round or hand has begun.
                self._deal, self._starter = self._deal + 1, ()
            self._is_counted = kind in ("crib", "column")
            place: Move = (detail,) if kind in ("row", "column") else ()
            if kind == "place":
                place = self._places[detail]
            elif kind == "starter":
                self._starter = cards
            if kind == "lay":
                event = self._lay(cards[0], points, score, *divmod(detail, 2))
            else:
                event = new_event(
                    kind, self._deal, 0, cards, points, (score,), 0, place, self._starter
                )
            self._events.append(event)

    def _lay(self, card: Card, points: int, score: int, in_count: int, pile: int) -> Event:
        """Return the event of a card laid on one of the grid's two pegging piles.

        A card that would pass 31 starts a new count, and also scores the go for the old one.
        """
        place = "pile", pile
        earlier = [past for past in self._events if past.place == place]
        counted = [*(past.cards[0] for past in earlier), card][-in_count:]
        pegged, count = score_play(counted), sum(laid.value for laid in counted)
        gos = points - pegged.total
        go = gos > 0 and in_count == 1 and earlier[-1].count != 31
        parts = (Part("go", (), 1),) * go + pegged.parts + (Part("last card", (), 1),) * (gos - go)
        return Event("lay", self._deal, 0, (card,), points, parts, (score,), count, place)
