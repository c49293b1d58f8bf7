"""The entries of cribbage's compiled log, as events with the reasons for their points."""

from crib_env.cards import from_bits
from crib_env.events import Event
from crib_env.scoring import Part, score_hand, score_play

KINDS = ("deal", "discard", "starter", "heels", "lay", "go", "last", "hand", "crib", "win")
"""The names of the kinds of event, indexed by their numbers in the compiled core."""


def read_event(entry: list[int], earlier: list[Event], sides: int) -> Event:
    number, seat, points, bits, deal, pile_size, *scores = entry
    kind, cards = KINDS[number], from_bits(bits)
    parts: tuple[Part, ...] = ()
    count = 0
    if kind == "lay":
        count = cards[0].value + (earlier[-1].count if pile_size > 1 else 0)
        if points:
            laid = [event.cards[0] for event in earlier[-40:] if event.kind == "lay"] + list(cards)
            parts = score_play(laid[-pile_size:]).parts
    elif kind in ("go", "last"):
        count = earlier[-1].count
        parts = (Part("last card", (), points),) if points else ()
    elif kind in ("hand", "crib"):
        starter = next(event.cards for event in reversed(earlier) if event.kind == "starter")
        parts = score_hand(cards, starter, crib=kind == "crib").parts
    elif kind == "heels":
        parts = (Part("heels", cards, points),)
    return Event(kind, deal, seat, cards, points, parts, tuple(scores[:sides]), count)
