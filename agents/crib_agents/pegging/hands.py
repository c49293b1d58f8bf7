"""Gives each pegging hand an index. Suits do not matter, so a hand is a multiset of ranks.

The hands of k cards are numbered from 0 to SIZES[k] - 1, in the order that `core.scoring` uses.
"""

import numpy as np

from crib_env.core.cards import of_rank, popcount
from crib_env.core.kernel import integer, kernel
from crib_env.core.scoring import GROWN, MULTISET_COPIES, MULTISET_STARTS, multiset_of

PONE, DEALER = 0, 1
SIZES = np.diff(MULTISET_STARTS)
HANDS = int(SIZES[4])

WITH_RANK = np.zeros((5, 13, SIZES[3]), np.uint16)
"""The index of the k-card hand made by adding a rank, by [k, rank, index of the smaller hand]."""
WITHOUT_RANK = np.full((5, HANDS, 13), -1, np.int16)
"""The hand left after laying a rank, by [k, hand of k cards, rank]; -1 if the rank is not held."""
for _k in range(1, 5):
    _grown = GROWN[MULTISET_STARTS[_k - 1] : MULTISET_STARTS[_k]].T - MULTISET_STARTS[_k]
    WITH_RANK[_k, :, : SIZES[_k - 1]] = _grown
    WITHOUT_RANK[_k, _grown, np.arange(13)[:, None]] = np.arange(SIZES[_k - 1])

RANK_BITS = ((WITHOUT_RANK >= 0) @ (1 << np.arange(13))).astype(np.int16)
"""A bit mask of the ranks in a hand, by [cards held, hand]."""
COPIES_BY_SIZE = np.split(MULTISET_COPIES, MULTISET_STARTS[1:5])
"""The number of cards of each rank in a hand, by [cards held][hand, rank]."""
COPIES = COPIES_BY_SIZE[4]
ORDERS = np.array([1, 1, 2, 6, 24])[COPIES].prod(axis=1)
"""For each hand of four, the number of ways to permute its cards of equal rank."""


@kernel
def hand_of(cards: int) -> int:
    """Convert a bit set of cards to a hand index: its place among rank multisets of that size."""
    return multiset_of(cards) - MULTISET_STARTS[popcount(cards)]


@kernel
def with_rank(cards: int, hand: int, rank: int) -> int:
    """Return the index of `hand` with a card of `rank` added. `cards` is its size beforehand."""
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
    """Return a bit mask of the hand's playable ranks. Ranks below `fitting` do not pass 31."""
    return RANK_BITS[cards, hand] & (1 << fitting) - 1
