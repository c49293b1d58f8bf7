"""What each of the fifteen discards is worth, in points and as a chance of winning."""

import numpy as np

from crib_agents.expert.tables import MOST_PEGGED, KeepDistribution, WinTable
from crib_agents.expert.win_table import pegs_out_first
from crib_agents.pegging.hands import DEALER, hand_of
from crib_env.core.cards import DECK, JACK, lowest_bit, of_rank, popcount, thrown_by
from crib_env.core.kernel import Array, array_kernel, kernel
from crib_env.core.scoring import (
    RANK_POINTS,
    crib_odds,
    crib_rank_mean,
    crib_suit_mean,
    hand_total,
    is_suited,
    shape_of,
)

HAND, CRIB, PEGGING, POINTS, WIN = range(5)
"""The rows of a table of values. Points are one's own less the other's."""
_TYPICAL_PEGS = 3


@array_kernel
def value_in_points(
    keep_distribution: KeepDistribution, hand: int, role: int, values: Array
) -> None:
    """Fill all the rows but WIN."""
    unseen = DECK ^ hand
    completions = crib_odds(unseen, keep_distribution.throws[1 - role])
    for action in range(15):
        thrown = thrown_by(hand, action)
        crib = crib_rank_mean(thrown, completions) + crib_suit_mean(thrown, unseen)
        values[HAND, action] = hand_total(hand ^ thrown, unseen) / popcount(unseen)
        values[CRIB, action] = crib if role == DEALER else -crib
        values[PEGGING, action] = keep_distribution.peg_margins[role, hand_of(hand ^ thrown)]
        values[POINTS, action] = (
            values[HAND, action] + values[CRIB, action] + values[PEGGING, action]
        )


@array_kernel
def value_in_wins(
    keep_distribution: KeepDistribution,
    wins: WinTable,
    hand: int,
    role: int,
    need: int,
    other_need: int,
    values: Array,
) -> None:
    """Fill the row WIN, after `value_in_points`.

    The hand's points and each player's pegging are taken as independent. The tables assume an
    ordinary crib, so this one's difference from that comes in by the slope.
    """
    table = wins.before_show[role]
    shows, totals = np.empty(30), np.empty(30 + MOST_PEGGED)
    for action in range(15):
        kept = hand ^ thrown_by(hand, action)
        _count_shows(kept, DECK ^ hand, shows)
        own_pegs, other_pegs = (
            keep_distribution.pegs[role, hand_of(kept), 0],
            keep_distribution.pegs[role, hand_of(kept), 1],
        )
        totals[:] = 0
        slope = 0.0
        for show in range(30):
            if shows[show]:
                for pegged in range(min(need, MOST_PEGGED + 1)):
                    totals[show + pegged] += shows[show] * own_pegs[pegged]
                slope += shows[show] * _crib_slope(table, role, need - show, other_need)
        chance = _peg_out_chance(own_pegs, other_pegs, need, other_need)
        for total in range(len(totals)):
            if totals[total]:
                row, given = table[max(need - total, 0)], 0.0
                for pegged in range(min(other_need, MOST_PEGGED + 1)):
                    given += other_pegs[pegged] * row[np.uint64(other_need - pegged)]
                chance += totals[total] * given
        chance += slope * (abs(values[CRIB, action]) - wins.mean_crib)
        values[WIN, action] = min(max(chance, 0.0), 1.0)


@kernel
def _count_shows(kept: int, unseen: int, shows: Array) -> None:
    """The chance of each score of a hand, over the starters."""
    for points in range(30):
        shows[points] = 0
    by_rank = RANK_POINTS[shape_of(kept)]
    flush = 4 if is_suited(kept) else 0
    flush_suit = 1 << (lowest_bit(kept) & 3) if flush else 0
    jack_suits = of_rank(kept, JACK) >> 4 * JACK
    share = 1 / popcount(unseen)
    for rank in range(13):
        suits = unseen >> 4 * rank & 15
        both, either = (
            popcount(suits & flush_suit & jack_suits),
            popcount(suits & (flush_suit ^ jack_suits)),
        )
        points = by_rank[rank] + flush
        shows[points] += (popcount(suits) - both - either) * share
        if either:
            shows[points + 1] += either * share
        if both:
            shows[points + 2] += both * share


@kernel
def _crib_slope(table: Array, role: int, need: int, other_need: int) -> float:
    """What a point more in the crib does to one's chance."""
    own, other = max(need - _TYPICAL_PEGS, 0), max(other_need - _TYPICAL_PEGS, 1)
    if role == DEALER:
        return table[max(own - 1, 0), other] - table[own, other]
    return table[own, max(other - 1, 1)] - table[own, other]


@kernel
def _peg_out_chance(own_pegs: Array, other_pegs: Array, need: int, other_need: int) -> float:
    chance = 0.0
    for own in range(need, MOST_PEGGED + 1):
        for other in range(MOST_PEGGED + 1):
            won = 1.0 if other < other_need else pegs_out_first(own, need, other, other_need)
            chance += own_pegs[own] * other_pegs[other] * won
    return chance
