"""What each of the fifteen discards is worth, in points and as a chance of winning."""

from functools import lru_cache
from math import comb
from typing import NamedTuple

import numpy as np

from crib_agents.expert.position import needs_of, race_of
from crib_agents.expert.tables import LARGEST_NEED, MOST_PEGGED, Tables, WinTable
from crib_agents.pegging.hands import DEALER, PONE, hand_of
from crib_env.arrays import Array
from crib_env.checks import CribError
from crib_env.core.bits import set_bits
from crib_env.core.cards import (
    FULL_DECK_BITS,
    JACK_RANK_INDEX,
    lowest_bit,
    of_rank,
    popcount,
    thrown_by,
)
from crib_env.core.kernel import Struct, array_kernel, kernel
from crib_env.core.scoring import (
    MULTISET_STARTS,
    RANK_POINTS,
    crib_odds,
    crib_rank_mean,
    crib_suit_mean,
    hand_total,
    is_suited,
)

HAND, CRIB, PEGGING, POINTS, WIN = range(5)
"""The indices of a discard's five values. POINTS is HAND + CRIB + PEGGING. WIN is a probability."""
HEELS = 1 / 13
SHOWS = 30
"""The number of possible scores of a hand, which are 0 to 29."""
TOTALS = 48
"""A bound on the points of a hand plus its pegging, rounded up to suit SIMD instructions."""
_PEGS = MOST_PEGGED + 1
_ROW = LARGEST_NEED + 1 + TOTALS
_TYPICAL_PEGS = 3
_PLACE_VALUES = np.array([[comb(rank + k, k + 1) for rank in range(13)] for k in range(6)])


class Estimates(NamedTuple):
    """Tables that estimate a hand's win probability, treating show and pegging as independent."""

    pegs: Array
    """Probabilities of pegging totals, as in `KeepDistribution.pegs`, but including his heels."""
    before_show: Array
    """Win probabilities after the pegging (`WinTable.before_show`), flattened by role for SIMD.

    Add 1 to the index for each point that the player scores, and subtract `_ROW` for each point
    that the opponent scores. The entries at which the opponent has won are zero.
    """

    @classmethod
    def of(cls, pegs: Array, wins: WinTable) -> "Estimates":
        with_heels = pegs.copy()
        after_heels = np.eye(_PEGS)[np.minimum(np.arange(_PEGS) + 2, MOST_PEGGED)]
        for dealers in with_heels[PONE, :, 1], with_heels[DEALER, :, 0]:
            dealers += HEELS * (dealers @ after_heels - dealers)
        turned = wins.before_show[:, ::-1, 1:].transpose(0, 2, 1)
        padded = np.pad(turned, ((0, 0), (0, 0), (0, TOTALS)), "edge")
        return cls(with_heels, np.pad(padded, ((0, 0), (_PEGS, 0), (0, 0))).reshape(2, -1))


class CribMeans(NamedTuple):
    """The crib's mean points from fifteens, pairs and runs, given the opponent's likely throws."""

    throws: Array
    known: Array
    """A cache of the crib's mean points, by [role, multiset of the six ranks dealt, discard].

    An entry is 0 until it is first needed, since filling them all would slow a short run.
    """

    @classmethod
    def of(cls, throws: Array) -> "CribMeans":
        return cls(throws, np.zeros((2, comb(13 + 5, 6), 15)))


class DiscardTables(NamedTuple):
    cribs: CribMeans
    peg_margins: Array
    estimates: Estimates
    corrections: Array
    mean_crib: float


@lru_cache(4)
def discard_tables(tables: Tables) -> DiscardTables:
    _, throws, pegs, peg_margins = tables.keep_distribution
    estimates, mean_crib = Estimates.of(pegs, tables.wins), float(tables.wins.mean_crib)
    cribs = CribMeans.of(throws)
    return DiscardTables(cribs, peg_margins, estimates, tables.races.corrections, mean_crib)


@array_kernel
def _fill_crib_means(hand: int, throws: Array, means: Array) -> None:
    completions = crib_odds(FULL_DECK_BITS ^ hand, throws)
    for action in range(15):
        means[action] = crib_rank_mean(thrown_by(hand, action), completions)


@kernel
def value_in_points(
    cribs: CribMeans, peg_margins: Array, hand: int, role: int, values: Array
) -> None:
    """Write each discard's hand, crib, pegging and total points into `values`."""
    unseen, six = FULL_DECK_BITS ^ hand, 0
    for place, card in enumerate(set_bits(hand)):
        six += _PLACE_VALUES[place, card >> 2]
    for action in range(15):
        thrown = thrown_by(hand, action)
        show = hand_total(hand ^ thrown, unseen) / popcount(unseen)
        if not cribs.known[role, six, action]:
            _fill_crib_means(hand, cribs.throws[1 - role], cribs.known[role, six])
        crib = cribs.known[role, six, action] + crib_suit_mean(thrown, unseen)
        crib = crib if role == DEALER else -crib
        pegging = peg_margins[role, hand_of(hand ^ thrown)]
        values[HAND, action], values[CRIB, action], values[PEGGING, action] = show, crib, pegging
        values[POINTS, action] = show + crib + pegging


@kernel
def value_discards(
    tables: DiscardTables, game: Struct, within: float, scratch: Array, values: Array
) -> None:
    """Write the five rows of `values`, HAND to WIN, for each discard of the player to move.

    Far from the game's end, discards more than `within` points worse than the best get a WIN of 0.
    """
    hand, role = game.hands[game.to_move], DEALER if game.to_move == game.dealer else PONE
    if popcount(hand) != 6:
        raise CribError("a player discards from six cards")
    value_in_points(tables.cribs, tables.peg_margins, hand, role, values)
    need, other_need = needs_of(game)
    least = -np.inf
    for action in range(15 if min(need, other_need) > SHOWS else 0):
        least = max(least, values[POINTS, action] - within)
    corrections = tables.corrections[race_of(role, need, other_need)][role]
    for action in range(15):
        values[WIN, action] = 0.0
        if values[POINTS, action] >= least:
            kept = hand ^ thrown_by(hand, action)
            ranks, crib = hand_of(kept), abs(values[CRIB, action]) - tables.mean_crib
            shows = _count_shows(kept, ranks, FULL_DECK_BITS ^ hand, scratch[0])
            chance = corrections[ranks] + estimate(
                tables.estimates, role, ranks, crib, need, other_need, shows, scratch
            )
            values[WIN, action] = min(max(chance, 0.0), 1.0)


@kernel
def estimate(
    tables: Estimates,
    role: int,
    hand: int,
    extra_crib: float,
    need: int,
    other_need: int,
    shows: int,
    scratch: Array,
) -> float:
    """Estimate a hand's chance of winning, for scores from which at most one player can peg out.

    `shows` is a bitmask of the hand's possible scores, and `scratch[0]` has their probabilities.
    `extra_crib`, the crib's expected points above average, is assumed to have a linear effect.
    """
    own_pegs, other_pegs = tables.pegs[role, hand, 0], tables.pegs[role, hand, 1]
    table, given = tables.before_show[role], scratch[1]
    after = table[other_need * _ROW + LARGEST_NEED - need :]
    # `given[total]` is the win probability if the player's pegging and hand score `total` points.
    for total in range(32 if shows >> 17 == 0 else TOTALS):
        chance = 0.0
        for pegged in range(_PEGS):
            chance += other_pegs[pegged] * after[(MOST_PEGGED - pegged) * _ROW + total]
        given[total] = chance
    other_short = won = 0.0
    for pegged in range(min(other_need, _PEGS)):
        other_short += other_pegs[pegged]
    for pegged in range(need, _PEGS):
        won += own_pegs[pegged] * other_short
    # To value one more crib point, compare two win probabilities that assume typical pegging.
    other_left = max(other_need - _TYPICAL_PEGS, 1)
    typical = (MOST_PEGGED + other_left) * _ROW + LARGEST_NEED - need + _TYPICAL_PEGS
    with_more = typical + 1 if role == DEALER else typical - _ROW * (other_left > 1)
    for show in set_bits(shows):
        chance = extra_crib * (table[with_more + show] - table[typical + show])
        for pegged in range(min(need, _PEGS)):
            chance += own_pegs[pegged] * given[show + pegged]
        won += scratch[0, show] * chance
    return won


@kernel
def _count_shows(kept: int, ranks: int, unseen: int, chances: Array) -> int:
    """Write each show score's probability to `chances`, and return a bitmask of possible scores."""
    for score in range(32):
        chances[score] = 0.0
    by_rank = RANK_POINTS[MULTISET_STARTS[4] + ranks]
    flush = 4 if is_suited(kept) else 0
    flush_suit = 1 << (lowest_bit(kept) & 3) if flush else 0
    jack_suits = of_rank(kept, JACK_RANK_INDEX) >> 4 * JACK_RANK_INDEX
    share, shows = 1 / popcount(unseen), 0
    for rank in range(13):
        suits, points = unseen >> 4 * rank & 15, by_rank[rank] + flush
        both = popcount(suits & flush_suit & jack_suits)
        either = popcount(suits & (flush_suit ^ jack_suits))
        chances[points] += (popcount(suits) - both - either) * share
        shows |= ((suits > 0) | (either > 0) << 1 | (both > 0) << 2) << by_rank[rank] + flush
        if flush_suit | jack_suits:
            chances[1:][points] += either * share
            chances[2:][points] += both * share
    return shows
