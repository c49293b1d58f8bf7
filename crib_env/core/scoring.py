"""Scores a hand or crib, with a known starter or averaged over the cards that may complete it."""

from itertools import combinations_with_replacement
from math import comb

import numpy as np

from crib_env.arrays import Array
from crib_env.core.cards import (
    ABSENT,
    CLUBS,
    FULL_DECK_BITS,
    JACK_RANK_INDEX,
    NO_CARD,
    lowest_bit,
    of_rank,
    of_suit,
    pips,
    popcount,
)
from crib_env.core.kernel import array_kernel, integer, kernel

NO_RANK = 13
MULTISET_STARTS = np.array([0, 1, 14, 105, 560, 2380])
"""Multisets of up to four ranks are numbered by size. Entry n is the first number for size n."""
MULTISETS = 2380
_PLACE_VALUES = np.array([[comb(rank + k, k + 1) for rank in range(13)] + [0] for k in range(4)])


def _list_multisets() -> Array:
    multisets = [
        ranks + (NO_RANK,) * (4 - length)
        for length in range(5)
        for ranks in sorted(combinations_with_replacement(range(13), length), key=lambda r: r[::-1])
    ]
    return np.array(multisets, np.int8)


MULTISET_RANKS = _list_multisets()
"""Each multiset's ranks, ascending, padded with NO_RANK."""
MULTISET_COPIES = (MULTISET_RANKS[:, :, None] == np.arange(13)).sum(axis=1)
"""The number of cards of each rank in a multiset, by [multiset, rank]."""


@kernel
def multiset_of(cards: int) -> int:
    """Return the index in MULTISET_RANKS of the ranks of up to four cards, ignoring their suits."""
    multiset = MULTISET_STARTS[popcount(cards)]
    for place in range(4):  # A loop of fixed length is faster. A missing card adds 0.
        multiset += _PLACE_VALUES[place, lowest_bit(cards | 1 << ABSENT) >> 2]
        cards &= cards - 1
    return multiset


def _count_ranks(held: Array) -> Array:
    """Score fifteens, pairs and runs in many hands. `held[rank, hand]` is a number of cards."""
    # The number of ways to make each total up to fifteen.
    ways = np.zeros((16, held.shape[1]), np.int8)
    ways[0] = 1
    points, run_length, run_ways = np.zeros_like(ways[:3])
    run_ways += 1
    for rank, copies in enumerate((*held, np.zeros_like(points))):
        value = pips.py_func(rank)  # type: ignore[attr-defined]
        for copy in range(copies.max()):
            ways[value:] += ways[:-value] * (copies > copy)
        points += copies * (copies - 1)
        points += run_length * run_ways * ((copies == 0) & (run_length >= 3))
        run_length = (run_length + 1) * (copies > 0)
        run_ways = np.where(copies, run_ways * copies, 1)
    return points + 2 * ways[15]


def _add_each_rank() -> Array:
    """Build a table of the multiset that results from adding a rank, by [multiset of 0-3, rank]."""
    ranks = MULTISET_RANKS[: MULTISET_STARTS[4], None].repeat(13, axis=1)
    ranks[:, :, 3] = np.arange(13)
    firsts = MULTISET_STARTS[(ranks != NO_RANK).sum(axis=2)]
    return (firsts + _PLACE_VALUES[np.arange(4), np.sort(ranks)].sum(axis=2)).astype(np.int16)


# These tables are built by NumPy, in milliseconds, because Numba would first have to compile.
_with_starter = MULTISET_COPIES.T[:, :, None].astype(np.int8) + np.eye(13, 14, dtype=bool)[:, None]
RANK_POINTS = _count_ranks(_with_starter.reshape(13, -1)).reshape(MULTISETS, 14)
"""The points for fifteens, pairs and runs, by [multiset, starter's rank or NO_RANK]."""
GROWN = _add_each_rank()
"""`GROWN[m, rank]` is the index of multiset m, of up to three cards, once `rank` is added to it."""

# RANK_POINTS packed for `_rank_total`: entry [multiset, w] holds the points with a starter of rank
# w + 12, w + 8, w + 4 and w, in sixteen bits each, from the lowest bits up.
_PACKED_POINTS = np.pad(RANK_POINTS[:, :13], ((0, 0), (0, 3))).reshape(MULTISETS, 4, 4).mT @ (
    1 << np.array([48, 32, 16, 0])
)
# Each multiset's points for fifteens, pairs and runs, summed over every starter left in the deck.
_DECK_TOTALS = np.vecdot(RANK_POINTS[:, :13], 4 - MULTISET_COPIES).astype(np.int16)
# CRIB_POINTS has a crib's fifteens, pairs and runs, by [two ranks thrown, three other ranks].
_PAIRS, _TRIPLES = slice(*MULTISET_STARTS[2:4]), slice(*MULTISET_STARTS[3:5])
_third, _fourth, _fifth = MULTISET_RANKS[_TRIPLES, :3].T
CRIB_POINTS = RANK_POINTS[GROWN[GROWN[_PAIRS][:, _third], _fourth], _fifth].copy(order="C")


@kernel
def is_suited(cards: int) -> bool:
    return cards == of_suit(cards, lowest_bit(cards) & 3)


@kernel
def score_hand(cards: int, starter: int, crib: bool) -> int:
    """Return the points of up to four cards with a starter, which may be NO_CARD."""
    points = integer(
        RANK_POINTS[multiset_of(cards), NO_RANK if starter == NO_CARD else starter >> 2]
    )
    if popcount(cards) == 4 and is_suited(cards):
        if starter != NO_CARD and starter & 3 == lowest_bit(cards) & 3:
            points += 5
        elif not crib:
            points += 4
    if starter != NO_CARD:
        points += cards >> (4 * JACK_RANK_INDEX + (starter & 3)) & 1
    return points


@kernel
def nobs_total(cards: int, unseen: int) -> int:
    """Return the number of starters in `unseen` that give nobs to a jack among `cards`."""
    suits = cards >> 4 * JACK_RANK_INDEX & 15
    return popcount(unseen & suits * CLUBS)


@kernel
def _rank_total(multiset: int, unseen: int) -> int:
    """Return a hand's fifteens, pairs and runs, summed over the starters in `unseen`."""
    pairs = unseen - (unseen >> 1 & 5 * CLUBS)
    # The number of unseen cards of each rank, in four bits each.
    counts = (pairs & 3 * CLUBS) + (pairs >> 2 & 3 * CLUBS)
    # Each operand packs four 16-bit numbers, so one multiply puts a dot product in the top 16 bits.
    total = 0
    for word in range(4):
        total += _PACKED_POINTS[multiset, word] * (counts >> 4 * word & 0x000F000F000F000F)
    return total >> 48


@kernel
def hand_total(cards: int, unseen: int) -> int:
    """Return a hand's points, summed over every possible starter in the set `unseen`."""
    return _rank_total(multiset_of(cards), unseen) + _suit_total(cards, unseen)


@kernel
def kept_total(hand: int, first: int, second: int) -> int:
    """Discard two cards, and sum the points of those kept over all starters outside `hand`."""
    kept = hand & ~(1 << first | 1 << second)
    multiset = multiset_of(kept)
    total = _DECK_TOTALS[multiset] - RANK_POINTS[multiset, first >> 2]
    total -= RANK_POINTS[multiset, second >> 2] * (second != ABSENT)
    return total + _suit_total(kept, FULL_DECK_BITS ^ hand)


@kernel
def _suit_total(cards: int, unseen: int) -> int:
    """Return the points for nobs and a flush, summed over every starter in `unseen`."""
    total = nobs_total(cards, unseen)
    if popcount(cards) == 4 and is_suited(cards):
        total += 4 * popcount(unseen) + popcount(of_suit(unseen, lowest_bit(cards) & 3))
    return total


@kernel
def crib_total(cards: int, unseen: int) -> int:
    """Sum a crib's points over the starters in `unseen`. Its flush must include the starter."""
    off_suit = unseen ^ of_suit(unseen, lowest_bit(cards) & 3)
    return hand_total(cards, unseen) - (4 * popcount(off_suit) if is_suited(cards) else 0)


@array_kernel
def crib_odds(unseen: int, likelihood: Array) -> Array:
    """Return the probability of each triple of ranks for a crib's two other cards and the starter.

    The opponent's discard is weighted by `likelihood[low rank, high rank]`. The starter is uniform.
    """
    odds = np.zeros(MULTISET_STARTS[4] - MULTISET_STARTS[3])
    total = 0.0
    for low in range(13):
        for high in range(low, 13):
            lows, highs = popcount(of_rank(unseen, low)), popcount(of_rank(unseen, high))
            pairs = lows * (lows - 1) // 2 if low == high else lows * highs
            weight = pairs * likelihood[low, high]
            total += weight * (popcount(unseen) - 2)
            pair = GROWN[GROWN[0, low], high]
            for rank in range(13):
                starters = popcount(of_rank(unseen, rank)) - (rank == low) - (rank == high)
                odds[GROWN[pair, rank] - MULTISET_STARTS[3]] += weight * starters
    for triple in range(len(odds)):
        odds[triple] /= total
    return odds


@array_kernel
def crib_rank_mean(thrown: int, odds: Array) -> float:
    """Average a crib's fifteens, pairs and runs over `odds`, the result of `crib_odds`."""
    points = CRIB_POINTS[multiset_of(thrown) - MULTISET_STARTS[2]]
    mean = 0.0
    for triple in range(len(odds)):
        mean += odds[triple] * points[triple]
    return mean


@kernel
def crib_suit_mean(thrown: int, unseen: int) -> float:
    """Return a crib's mean flush and nobs, if its other cards come uniformly from `unseen`."""
    n = popcount(unseen)
    jacks = of_rank(unseen, JACK_RANK_INDEX)
    mean = nobs_total(thrown, unseen) / n
    mean += 2 * (nobs_total(jacks, unseen) - popcount(jacks)) / (n * (n - 1))
    if is_suited(thrown):
        suited = popcount(of_suit(unseen, lowest_bit(thrown) & 3))
        mean += 5 * suited * (suited - 1) * (suited - 2) / (n * (n - 1) * (n - 2))
    return mean
