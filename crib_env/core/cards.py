"""A card is `4 * rank + suit`, and a set of cards is an integer with those bits set."""

from itertools import combinations
from typing import Any

import numpy as np
from numba import types
from numba.extending import intrinsic

from crib_env.arrays import Array
from crib_env.core.bits import set_bits
from crib_env.core.instructions import put_eight_flags
from crib_env.core.kernel import integer, kernel

NO_CARD = -1
JACK_RANK_INDEX = 10
FULL_DECK_BITS = (1 << 52) - 1
CLUBS = FULL_DECK_BITS // 15
"""The set of all clubs. Shifted left by a suit's number, it is the set of that suit."""
ABSENT = 52
"""A card number past the deck, which pads a short hand so that a loop over it needs no branch.

Its rank is 13, for which the tables of points have an extra column.
"""
_THROWS = 8 * np.array([*combinations(range(6), 2), *((place, 5) for place in range(5))], np.int8)
"""For each discard, the bit offsets of its two cards in the result of `sorted_cards`.

The 15 discards from six cards come first. The 5 from five cards follow, each paired with ABSENT.
"""
CARD_WIDTH = 17
"""The number of entries for a card in an observation: a one-hot rank and a one-hot suit."""


@intrinsic  # type: ignore[untyped-decorator]
def popcount(context: Any, cards: Any) -> Any:
    """Return the number of bits that are set."""
    return types.int64(types.int64), lambda _, builder, __, args: builder.ctpop(args[0])


@intrinsic  # type: ignore[untyped-decorator]
def lowest_bit(context: Any, cards: Any) -> Any:
    """Return the position of the lowest bit that is set, or 64 if there is none."""

    def generate(target: Any, builder: Any, _: Any, args: Any) -> Any:
        return builder.cttz(args[0], target.get_constant(types.boolean, False))

    return types.int64(types.int64), generate


@kernel
def nth(cards: int, place: int) -> int:
    """Return the card at index `place` when a set of cards is sorted."""
    # Indices 0 to 3 are handled by a loop of fixed length, which avoids slow branch mispredictions.
    for passed in range(3):
        cards &= cards - (passed < place)
    for _ in range(3, place):
        cards &= cards - 1
    return lowest_bit(cards)


@kernel
def pips(rank: int) -> int:
    """Return a rank's value in a count: 1 for an ace, up to 10 for tens and face cards."""
    return min(rank + 1, 10)


@kernel
def of_rank(cards: int, rank: int) -> int:
    return cards & (15 << 4 * rank)


@kernel
def of_suit(cards: int, suit: int) -> int:
    return cards & (CLUBS << suit)


@kernel
def ranks_of(cards: int) -> int:
    """Return a 13-bit mask of the ranks that occur in a set of cards."""
    ranks = (cards | cards >> 1 | cards >> 2 | cards >> 3) & CLUBS
    # Every fourth bit now flags a rank. Pack those bits together in twos, then fours, and so on.
    ranks = (ranks | ranks >> 3) & 0x0303030303030303
    ranks = (ranks | ranks >> 6) & 0x000F000F000F000F
    ranks = (ranks | ranks >> 12) & 0x000000FF000000FF
    return (ranks | ranks >> 24) & 0xFFFF


@kernel
def thrown_by(hand: int, action: int) -> int:
    """Return the set of cards that a discard action throws: two out of six, or one out of five."""
    first, second = thrown_cards(sorted_cards(hand), action)
    return (1 << first | 1 << second) & hand


@kernel
def sorted_cards(hand: int) -> int:
    """Pack a hand's sorted cards into six bytes. A shorter hand is padded with ABSENT."""
    cards = 0
    for place in range(6):
        cards |= lowest_bit(hand | 1 << ABSENT) << 8 * place
        hand &= hand - 1
    return cards


@kernel
def thrown_cards(cards: int, action: int) -> tuple[int, int]:
    """Return the two cards that `action` discards from a `sorted_cards` hand. One may be ABSENT."""
    places = _THROWS[action + 15 * (cards >> 40 == ABSENT)]
    return cards >> places[0] & 63, cards >> places[1] & 63


@kernel
def throw_count(hand: int) -> int:
    return 5 if popcount(hand) == 5 else 15


@kernel
def put_card(out: Array, at: int, card: int) -> None:
    out[at + (card >> 2)] = out[at + 13 + (card & 3)] = 1


@kernel
def put_cards(out: Array, at: int, cards: int) -> None:
    """Encode each card of a set into `out` from index `at`, in sorted order."""
    for card in set_bits(cards):
        put_card(out, at, card)
        at += CARD_WIDTH


@kernel
def put_set(out: Array, at: int, cards: int) -> None:
    """Write a set of cards into `out` from index `at`, as a flag for each card of the deck."""
    put_flags(out, at, 52, cards)


@kernel
def put_flags(out: Array, at: int, count: int, bits: int) -> None:
    """Write the lowest `count` bits as entries of 0 or 1. `count` must be at least 8."""
    for first in range(0, count - 8, 8):
        put_eight_flags(out, at + first, bits >> first)
    put_eight_flags(out, at + count - 8, bits >> count - 8)


@kernel
def read_one_hot(observation: Array, at: int, width: int) -> int:
    """Return which of `width` flags is set, or -1 if none is."""
    for place in range(width):
        if observation[at + place] > 0.5:
            return place
    return -1


@kernel
def read_card(observation: Array, at: int) -> int:
    """Return the card that `put_card` wrote, or NO_CARD."""
    rank, suit = read_one_hot(observation, at, 13), read_one_hot(observation, at + 13, 4)
    return NO_CARD if rank < 0 or suit < 0 else 4 * rank + suit


@kernel
def read_cards(observation: Array, at: int, count: int) -> int:
    """Return the set of up to `count` cards that `put_cards` wrote."""
    cards = 0
    for place in range(count):
        card = read_card(observation, at + place * CARD_WIDTH)
        cards |= 0 if card == NO_CARD else 1 << card
    return cards


@kernel
def read_flags(observation: Array, at: int, count: int) -> int:
    """Return the bits that `put_flags` wrote."""
    bits = 0
    for place in range(count):
        bits |= (1 if observation[at + place] > 0.5 else 0) << place
    return bits


@kernel
def read_count(value: float, scale: int) -> int:
    """Recover the integer n from an observation's entry `value`, which is n / `scale`."""
    return integer(value * scale + 0.5)
