"""A card is `4 * rank + suit`, and a set of cards is an integer with those bits set."""

from itertools import combinations
from typing import Any

import numpy as np
from numba import types
from numba.extending import intrinsic

from crib_env.core.kernel import Array, kernel

NO_CARD = -1
JACK = 10
DECK = (1 << 52) - 1
CLUBS = DECK // 15
"""Shift left by a suit for that suit's thirteen cards."""
THROWS = np.array([1 << first | 1 << second for first, second in combinations(range(6), 2)])
"""For each discard, the places in the sorted hand that it takes."""
CARD_WIDTH = 17
"""An observation shows a card as a one-hot rank and a one-hot suit."""


@intrinsic  # type: ignore[untyped-decorator]
def size(context: Any, cards: Any) -> Any:
    """The number of bits set."""
    return types.int64(types.int64), lambda _, builder, __, args: builder.ctpop(args[0])


@intrinsic  # type: ignore[untyped-decorator]
def lowest(context: Any, cards: Any) -> Any:
    """The lowest bit set."""

    def generate(target: Any, builder: Any, _: Any, args: Any) -> Any:
        return builder.cttz(args[0], target.get_constant(types.boolean, False))

    return types.int64(types.int64), generate


@kernel
def nth(cards: int, place: int) -> int:
    """The card at `place` in sorted order."""
    for _ in range(place):
        cards &= cards - 1
    return lowest(cards)


@kernel
def pips(rank: int) -> int:
    """What a rank adds to a count."""
    return min(rank + 1, 10)


@kernel
def of_rank(cards: int, rank: int) -> int:
    return cards & (15 << 4 * rank)


@kernel
def of_suit(cards: int, suit: int) -> int:
    return cards & (CLUBS << suit)


@kernel
def ranks_of(cards: int) -> int:
    """One bit for each rank among the cards."""
    ranks = 0
    while cards:
        ranks |= 1 << (lowest(cards) >> 2)
        cards &= cards - 1
    return ranks


@kernel
def thrown_by(hand: int, action: int) -> int:
    """The cards that a discard takes: a pair out of six, or one card out of five."""
    if size(hand) == 5:
        return 1 << nth(hand, action)
    places = THROWS[action]
    return 1 << nth(hand, lowest(places)) | 1 << nth(hand, lowest(places & (places - 1)))


@kernel
def throw_count(hand: int) -> int:
    return 5 if size(hand) == 5 else 15


@kernel
def put_card(out: Array, at: int, card: int) -> None:
    out[at + (card >> 2)] = 1
    out[at + 13 + (card & 3)] = 1


@kernel
def put_cards(out: Array, at: int, cards: int) -> None:
    """One card after another, in sorted order."""
    while cards:
        put_card(out, at, lowest(cards))
        cards &= cards - 1
        at += CARD_WIDTH


@kernel
def put_set(out: Array, at: int, cards: int) -> None:
    """A flag for each card of the deck."""
    for card in range(52):
        out[np.uint64(at + card)] = np.int32(cards >> card & 1)
