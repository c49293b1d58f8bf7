"""Counting a hand, and its mean over the cards that may come."""

from itertools import combinations_with_replacement
from math import comb

import numpy as np

from crib_env.core.cards import JACK, NO_CARD, lowest_bit, of_rank, of_suit, pips, popcount
from crib_env.core.kernel import Array, array_kernel, kernel

NO_RANK = 13
SHAPE_STARTS = np.array([0, 1, 14, 105, 560, 2380])
"""A shape is a multiset of up to four ranks. Those of n ranks are numbered from entry n."""
SHAPES = 2380
_PLACE_VALUES = np.array([[comb(rank + k, k + 1) for rank in range(13)] for k in range(4)])


def _list_shapes() -> Array:
    shapes = [
        ranks + (NO_RANK,) * (4 - length)
        for length in range(5)
        for ranks in sorted(combinations_with_replacement(range(13), length), key=lambda r: r[::-1])
    ]
    return np.array(shapes, np.int8)


SHAPE_RANKS = _list_shapes()
"""Each shape's ranks, ascending, padded with NO_RANK."""


@kernel
def shape_of(cards: int) -> int:
    """The number of the shape of up to four cards."""
    shape = SHAPE_STARTS[popcount(cards)]
    place = 0
    while cards:
        shape += _PLACE_VALUES[place, lowest_bit(cards) >> 2]
        cards &= cards - 1
        place += 1
    return shape


@array_kernel
def _count_ranks(held: Array) -> int:
    """Fifteens, pairs and runs among cards given as the number held of each rank."""
    ways = np.zeros(16, np.int64)
    ways[0] = 1
    points = run_length = 0
    run_ways = 1
    for rank in range(14):
        copies = held[rank] if rank < 13 else 0
        for _ in range(copies):
            for total in range(15, pips(rank) - 1, -1):
                ways[total] += ways[total - pips(rank)]
        points += copies * (copies - 1)
        if copies:
            run_length += 1
            run_ways *= copies
        else:
            points += run_length * run_ways if run_length >= 3 else 0
            run_length, run_ways = 0, 1
    return points + 2 * ways[15]


@array_kernel
def _fill_tables(ranks: Array, points: Array, grown: Array) -> None:
    for shape in range(SHAPES):
        held = np.zeros(14, np.int64)
        for rank in ranks[shape]:
            held[rank] += 1
        for added in range(14):
            held[added] += 1
            points[shape, added] = _count_ranks(held)
            if added < 13 and held[NO_RANK]:
                cards = 0
                for rank in range(13):
                    cards |= ((1 << held[rank]) - 1) << 4 * rank
                grown[shape, added] = shape_of(cards)
            held[added] -= 1


RANK_POINTS = np.zeros((SHAPES, 14), np.int8)
"""Fifteens, pairs and runs by shape and the starter's rank, or NO_RANK."""
GROWN = np.zeros((SHAPE_STARTS[4], 13), np.int16)
"""The shape that one more rank makes of a shape of up to three."""
_fill_tables(SHAPE_RANKS, RANK_POINTS, GROWN)

# With all four cards of each rank as starter: subtracting the few seen cards from this is
# quicker than adding up the many unseen.
_DECK_POINTS = 4 * RANK_POINTS[:, :13].sum(axis=1, dtype=np.int16)
# A crib's five ranks: the pair thrown, by any three more.
_PAIRS, _TRIPLES = slice(*SHAPE_STARTS[2:4]), slice(*SHAPE_STARTS[3:5])
_third, _fourth, _fifth = SHAPE_RANKS[_TRIPLES, :3].T
_CRIB_POINTS = RANK_POINTS[GROWN[GROWN[_PAIRS][:, _third], _fourth], _fifth].copy(order="C")


@kernel
def is_suited(cards: int) -> bool:
    return cards == of_suit(cards, lowest_bit(cards) & 3)


@kernel
def score_hand(cards: int, starter: int, crib: bool) -> int:
    """Up to four cards with a starter, or with NO_CARD."""
    points = int(RANK_POINTS[shape_of(cards), NO_RANK if starter == NO_CARD else starter >> 2])
    if popcount(cards) == 4 and is_suited(cards):
        if starter != NO_CARD and starter & 3 == lowest_bit(cards) & 3:
            points += 5
        elif not crib:
            points += 4
    if starter != NO_CARD:
        points += cards >> (4 * JACK + (starter & 3)) & 1
    return points


@kernel
def nobs_total(cards: int, unseen: int) -> int:
    """The number of starters among `unseen` that give nobs to a jack among `cards`."""
    total = 0
    jacks = of_rank(cards, JACK)
    while jacks:
        total += popcount(of_suit(unseen, lowest_bit(jacks) & 3))
        jacks &= jacks - 1
    return total


@kernel
def hand_total(cards: int, unseen: int) -> int:
    """The sum of `score_hand` over every starter in `unseen`."""
    shape = shape_of(cards)
    total = nobs_total(cards, unseen)
    seen = ~unseen & ((1 << 52) - 1)
    if popcount(seen) < 13:
        total += _DECK_POINTS[shape]
        while seen:
            total -= RANK_POINTS[shape, lowest_bit(seen) >> 2]
            seen &= seen - 1
    else:
        for rank in range(13):
            total += RANK_POINTS[shape, rank] * popcount(of_rank(unseen, rank))
    if popcount(cards) == 4 and is_suited(cards):
        total += 4 * popcount(unseen) + popcount(of_suit(unseen, lowest_bit(cards) & 3))
    return total


@kernel
def crib_total(cards: int, unseen: int) -> int:
    """As `hand_total`, for a crib, whose flush needs the starter."""
    off_suit = unseen ^ of_suit(unseen, lowest_bit(cards) & 3)
    return hand_total(cards, unseen) - (4 * popcount(off_suit) if is_suited(cards) else 0)


@array_kernel
def crib_odds(unseen: int, likelihood: Array) -> Array:
    """The chance of each three ranks that complete a crib: two more cards and the starter.

    `likelihood[low, high]` weighs the two cards by their ranks; the starter is uniform.
    """
    odds = np.zeros(SHAPE_STARTS[4] - SHAPE_STARTS[3])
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
                odds[GROWN[pair, rank] - SHAPE_STARTS[3]] += weight * starters
    for triple in range(len(odds)):
        odds[triple] /= total
    return odds


@array_kernel
def crib_rank_mean(thrown: int, odds: Array) -> float:
    """A crib's mean fifteens, pairs and runs, from the two cards thrown and `crib_odds`."""
    points = _CRIB_POINTS[shape_of(thrown) - SHAPE_STARTS[2]]
    mean = 0.0
    for triple in range(len(odds)):
        mean += odds[triple] * points[triple]
    return mean


@kernel
def crib_suit_mean(thrown: int, unseen: int) -> float:
    """A crib's mean flush and nobs when its other cards are uniform among `unseen`."""
    n = popcount(unseen)
    jacks = of_rank(unseen, JACK)
    mean = nobs_total(thrown, unseen) / n
    mean += 2 * (nobs_total(jacks, unseen) - popcount(jacks)) / (n * (n - 1))
    if is_suited(thrown):
        suited = popcount(of_suit(unseen, lowest_bit(thrown) & 3))
        mean += 5 * suited * (suited - 1) * (suited - 2) / (n * (n - 1) * (n - 2))
    return mean
