"""Decodes the bytes that the Numba code logs in cribbage or the pegging game into `Event`s."""

import struct

from crib_env.cards import DECK, Card, from_bits
from crib_env.core.cribbage.rules import CRIB, GO, HAND, HEELS, LAID, LAST_CARD, STARTER
from crib_env.events import EventLog, new_event

KINDS = ("deal", "discard", "starter", "heels", "lay", "go", "last", "hand", "crib", "win")
"""The names of the kinds of event, indexed by the integer that the Numba code logs for each."""
_VALUES = [card.value for card in DECK]
_entries = struct.Struct("9q").iter_unpack


class CribbageLog(EventLog):
    """The events of cribbage or, if the cards of `deck` have no suits, of the pegging game."""

    def __init__(self, sides: int, deck: tuple[Card, ...]) -> None:
        super().__init__()
        self._sides, self._deck, self._count = sides, deck, 0
        self._pile: tuple[Card, ...] = ()
        self._starter: tuple[Card, ...] = ()

    def _decode(self) -> None:
        for kind, seat, points, bits, deal, in_pile, first, second, third in _entries(self.entries):
            cards: tuple[Card, ...] = ()
            count, others = 0, self._starter
            if kind == LAID:
                cards = (self._deck[index := bits.bit_length() - 1],)
                others = self._pile = self._pile[: in_pile - 1] + cards
                count = self._count = _VALUES[index] + (self._count if in_pile > 1 else 0)
            elif kind in (GO, LAST_CARD):
                count = self._count
            elif kind in (HAND, CRIB):
                cards = from_bits(bits)
            elif kind in (STARTER, HEELS):
                cards = self._starter = from_bits(bits)
            scores = (first, second) if self._sides == 2 else (first, second, third)
            event = new_event(KINDS[kind], deal, seat, cards, points, scores, count, (), others)
            self._events.append(event)
