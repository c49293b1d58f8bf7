"""Numbers the possible pegging hands. Suits do not matter, so a hand is a multiset of ranks.

The hands of k cards are numbered from 0 to SIZES[k] - 1, in the order that `core.scoring` uses.
"""

import numpy as np

from crib_env.arrays import Array
from crib_env.core.cards import of_rank, popcount
from crib_env.core.kernel import integer, kernel
from crib_env.core.scoring import (
    GROWN,
    MULTISET_COPIES,
    MULTISET_RANKS,
    MULTISET_STARTS,
    multiset_of,
)

PONE, DEALER = 0, 1
SIZES = np.diff(MULTISET_STARTS)
HANDS = int(SIZES[4])

WITH_RANK = np.zeros((5, 13, SIZES[3]), np.uint16)
"""The hand of k cards made by adding a rank, indexed by [k, rank, hand of k - 1 cards]."""
WITHOUT_RANK = np.full((5, HANDS, 13), -1, np.int16)
"""The hand left after laying a rank, by [k, hand of k cards, rank]; -1 if it is not held."""
for _k in range(1, 5):
    _grown = GROWN[MULTISET_STARTS[_k - 1] : MULTISET_STARTS[_k]].T - MULTISET_STARTS[_k]
    WITH_RANK[_k, :, : SIZES[_k - 1]] = _grown
    WITHOUT_RANK[_k, _grown, np.arange(13)[:, None]] = np.arange(SIZES[_k - 1])

RANK_BITS = ((WITHOUT_RANK >= 0) @ (1 << np.arange(13))).astype(np.int16)
"""A bit mask of the ranks in a hand, by [cards held, hand]."""
COPIES = MULTISET_COPIES[MULTISET_STARTS[4] :]
"""The number of cards of each rank in a hand, by [hand of four, rank]."""
ORDERS = np.array([1, 1, 2, 6, 24])[COPIES].prod(axis=1)
"""For each hand of four, the number of ways to permute its cards of equal rank."""


def held(cards: int) -> Array:
    """Return how many cards of each rank are in each hand of this size, by [hand, rank]."""
    return MULTISET_COPIES[MULTISET_STARTS[cards] : MULTISET_STARTS[cards + 1]]


@kernel
def hand_of(cards: int) -> int:
    """Return the number of the hand that a set of cards makes."""
    return multiset_of(cards) - MULTISET_STARTS[popcount(cards)]


@kernel
def with_rank(cards: int, hand: int, rank: int) -> int:
    """Return the hand made by adding one card of a rank to a hand of `cards` cards."""
    return integer(WITH_RANK[cards + 1, rank, hand])


@kernel
def without_rank(cards: int, hand: int, rank: int) -> int:
    return integer(WITHOUT_RANK[cards, hand, rank])


@kernel
def without_card(cards: int, rank: int) -> int:
    """Return a set of cards without its lowest card of this rank, if it has one."""
    return cards ^ of_rank(cards, rank) & -of_rank(cards, rank)


@kernel
def playable(cards: int, hand: int, fitting: int) -> int:
    """Return a bit mask of the ranks that a hand can lay, if the lowest `fitting` ranks fit 31."""
    return RANK_BITS[cards, hand] & (1 << fitting) - 1


@kernel
def ways_to_hold(cards: int, hand: int, available: int) -> float:
    """Return the number of ways to draw a hand's ranks from the set of `available` cards."""
    ways = 1.0
    copy, previous = 0, -1
    for place in range(cards):
        rank = int(MULTISET_RANKS[MULTISET_STARTS[cards] + hand, place])
        copy = copy + 1 if rank == previous else 0
        ways *= max(popcount(available >> 4 * rank & 15) - copy, 0) / (copy + 1)
        previous = rank
    return ways
