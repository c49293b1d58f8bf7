"""The baselines `greedy` and `heuristic`. They never change, so results stay comparable."""

from math import comb

import numpy as np

from crib_env.arrays import Array
from crib_env.core.cards import (
    JACK_RANK_INDEX,
    lowest_bit,
    of_rank,
    pips,
    popcount,
    sorted_cards,
    throw_count,
    thrown_cards,
)
from crib_env.core.cribbage.rules import DISCARD, LAY_RANK, side_of, unseen_by
from crib_env.core.kernel import Struct, kernel
from crib_env.core.pegging import cards_that_fit, peg_points, pushed, reply_total, seats
from crib_env.core.scoring import CRIB_POINTS, GROWN, MULTISET_COPIES, MULTISET_STARTS, kept_total
from crib_env.core.state import HEURISTIC

CRIB_SCALE = comb(50, 3)
"""The number of ways to complete a crib. Mean crib points are multiplied by it to be integers."""


def _crib_totals() -> Array:
    """Tabulate mean crib points times CRIB_SCALE, by [rank discarded, second rank or NO_RANK]."""
    totals = np.zeros(MULTISET_STARTS[3], np.int64)
    pairs, triples = (MULTISET_COPIES[slice(*MULTISET_STARTS[n : n + 2])] for n in (2, 3))
    # `ways[i, j]` counts the ways to draw rank triple j from a deck that lacks the discard pair i.
    ways = np.ones(CRIB_POINTS.shape, np.int64)
    choose = np.array([[comb(left, drawn) for drawn in range(4)] for left in range(5)])
    for rank in range(13):
        ways *= choose[4 - pairs[:, rank]][:, triples[:, rank]]
    totals[MULTISET_STARTS[2] :] = (ways * CRIB_POINTS).sum(axis=1)
    for rank in range(13):
        totals[GROWN[0, rank]] = totals[GROWN[GROWN[0, rank]]] @ (4 - (np.arange(13) == rank)) // 51
    by_ranks = np.column_stack([totals[GROWN[GROWN[0]]], totals[GROWN[0]]])
    nobs = (np.arange(14) == JACK_RANK_INDEX) * (24 * CRIB_SCALE // 100)
    return by_ranks + nobs[:13, None] + nobs


_CRIB_TOTALS = _crib_totals()


@kernel
def baseline(game: Struct, player: int) -> int:
    if game.phase == DISCARD:
        return _discard(game, player == HEURISTIC)
    # With three players, do not defend: blocking one opponent benefits the other as much as us.
    return LAY_RANK + peg(game, player == HEURISTIC and seats(game) != 3)


@kernel
def mean_crib(first: int, second: int) -> int:
    """Return the crib's mean points times CRIB_SCALE. `second` is ABSENT if one card is thrown."""
    return _CRIB_TOTALS[first >> 2, second >> 2]


@kernel
def crib_sign(game: Struct, seat: int) -> int:
    """Return 1 if the crib counts for the seat's side, and otherwise -1."""
    return 1 if side_of(game, seat) == side_of(game, game.dealer) else -1


@kernel
def reply_after(game: Struct, rank: int, unseen: int) -> int:
    """Sum, over the unseen cards, the points that each would score if laid after `rank`."""
    return reply_total(pushed(game.pile, rank), game.count + pips(rank), unseen)


@kernel
def _discard(game: Struct, minds_crib: bool) -> int:
    hand = game.hands[game.to_move]
    cards, best = sorted_cards(hand), -(1 << 62)
    crib_weight = minds_crib * crib_sign(game, game.to_move) * (52 - popcount(hand))
    for action in range(throw_count(hand)):
        first, second = thrown_cards(cards, action)
        value = kept_total(hand, first, second) * CRIB_SCALE
        value += mean_crib(first, second) * crib_weight
        # Pack the action into the low bits, so that finding the best needs no unpredictable branch.
        best = max(best, 16 * value + 15 - action)
    return 15 - (best & 15)


@kernel
def peg(game: Struct, minds_reply: bool) -> int:
    """Return the rank that pegs the most, net of the opponent's mean reply if `minds_reply`."""
    cards = cards_that_fit(game.hands[game.to_move], game.count)
    best = lowest_bit(cards) >> 2
    if cards == of_rank(cards, best):
        return best
    unseen = unseen_by(game, game.to_move)
    best_value = -(1 << 62)
    while cards:
        rank = lowest_bit(cards) >> 2
        cards ^= of_rank(cards, rank)
        value = peg_points(game.pile, game.count, rank) * popcount(unseen)
        if minds_reply:
            value -= reply_after(game, rank, unseen)
        if value >= best_value:
            best, best_value = rank, value
    return best
