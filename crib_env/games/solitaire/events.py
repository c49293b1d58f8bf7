"""The entries of a solitaire's compiled log, as events with the reasons for their points."""

from collections.abc import Sequence

from crib_env.cards import Card, from_bits
from crib_env.events import Event
from crib_env.scoring import Part, score_hand, score_play
from crib_env.views import Move

KINDS = ("place", "lay", "discard", "starter", "heels", "hand", "crib", "row", "column")
"""The names of the kinds of event, indexed by their numbers in the compiled core."""


def read_event(entry: list[int], earlier: list[Event], moves: Sequence[Move]) -> Event:
    """Convert an entry of the compiled log to an event. `moves` maps each action to its place."""
    number, points, bits, detail, score = entry
    kind, cards = KINDS[number], from_bits(bits)
    counted = bool(earlier) and earlier[-1].kind in ("crib", "column")
    deal = earlier[-1].deal + (counted and kind != "column") if earlier else 0
    this_deal = [event for event in earlier if event.deal == deal]
    starter = next((event.cards[0] for event in this_deal if event.kind == "starter"), None)
    parts: tuple[Part, ...] = ()
    place: Move = ()
    count = 0
    if kind == "place":
        place = moves[detail]
    elif kind == "lay":
        place = ("pile", detail % 2)
        on_pile = [event for event in this_deal if event.place == place]
        parts, count = _pegged(on_pile, cards[0], detail // 2, points)
    elif kind == "heels":
        parts = (Part("heels", cards, points),)
    elif kind in ("hand", "crib"):
        parts = score_hand(cards, starter, crib=kind == "crib").parts
    elif kind in ("row", "column") and starter is not None:
        place, parts = (detail,), _line(cards, starter, points)
    return Event(kind, deal, 0, cards, points, parts, (score,), count, place)


def _pegged(
    on_pile: list[Event], card: Card, in_count: int, points: int
) -> tuple[tuple[Part, ...], int]:
    """Return the reasons for a card's points on a pile.

    If the card did not fit, they include the go of the count that it ended.
    """
    pile = [*(event.cards[0] for event in on_pile), card][-in_count:]
    score = score_play(pile)
    gos = points - score.total
    go = gos > 0 and in_count == 1 and on_pile[-1].count != 31
    parts = (Part("go", (), 1),) * go + score.parts + (Part("last card", (), 1),) * (gos - go)
    return parts, sum(laid.value for laid in pile)


def _line(cards: tuple[Card, ...], starter: Card, points: int) -> tuple[Part, ...]:
    if len(cards) == 4:
        return score_hand(cards, starter).parts
    # The line that holds the cut is counted as a hand with no starter, so nobs is added here.
    score = score_hand((*cards, starter))
    jack = tuple(card for card in cards if str(card) == f"J{starter.suit}")
    return score.parts + (Part("nobs", jack, 1),) * (points - score.total)
