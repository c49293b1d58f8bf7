"""`greedy` and `heuristic`. Baselines never change, so results stay comparable."""

from math import comb

import numpy as np

from crib_env.arrays import Array
from crib_env.core.cards import (
    FULL_DECK_BITS,
    JACK_RANK_INDEX,
    lowest_bit,
    of_rank,
    pips,
    popcount,
    throw_count,
    thrown_by,
)
from crib_env.core.cribbage.rules import DISCARD, LAY_RANK, side_of, unseen_by
from crib_env.core.kernel import Struct, kernel
from crib_env.core.pegging import cards_that_fit, peg_points, pushed, reply_total
from crib_env.core.scoring import (
    CRIB_POINTS,
    GROWN,
    SHAPE_RANKS,
    SHAPE_STARTS,
    hand_total,
    shape_of,
)
from crib_env.core.state import HEURISTIC

CRIB_SCALE = comb(50, 3)
"""Crib values are sums over every three other cards, so that they compare exactly."""


def _crib_totals() -> Array:
    """By the shape thrown. A single card gets the mean over every second card."""
    totals = np.zeros(SHAPE_STARTS[3], np.int64)
    pairs, triples = (SHAPE_RANKS[slice(*SHAPE_STARTS[n : n + 2])] for n in (2, 3))
    ways = np.ones(CRIB_POINTS.shape, np.int64)  # Of drawing each triple once a pair is thrown.
    choose = np.array([[comb(left, drawn) for drawn in range(4)] for left in range(5)])
    for rank in range(13):
        ways *= choose[4 - (pairs == rank).sum(axis=1)][:, (triples == rank).sum(axis=1)]
    totals[SHAPE_STARTS[2] :] = (ways * CRIB_POINTS).sum(axis=1)
    for rank in range(13):
        totals[GROWN[0, rank]] = totals[GROWN[GROWN[0, rank]]] @ (4 - (np.arange(13) == rank)) // 51
    return totals


_CRIB_TOTALS = _crib_totals()
_JACK_TOTAL = 24 * CRIB_SCALE // 100


@kernel
def baseline(game: Struct, player: int) -> int:
    if game.phase == DISCARD:
        return _discard(game, player == HEURISTIC)
    # With three players, guarding against the next costs more than it saves: the third gains too.
    return LAY_RANK + peg(game, player == HEURISTIC and game.players != 3)


@kernel
def crib_worth(game: Struct, seat: int, thrown: int) -> int:
    """The mean crib times CRIB_SCALE, negative when the crib is another side's."""
    total = _CRIB_TOTALS[shape_of(thrown)] + _JACK_TOTAL * popcount(
        of_rank(thrown, JACK_RANK_INDEX)
    )
    return total if side_of(game, seat) == side_of(game, game.dealer) else -total


@kernel
def reply_after(game: Struct, rank: int, unseen: int) -> int:
    """The points of a reply to `rank`, summed over the unseen cards."""
    return reply_total(pushed(game.pile, rank), game.count + pips(rank), unseen)


@kernel
def _discard(game: Struct, minds_crib: bool) -> int:
    hand = game.hands[game.to_move]
    unseen = FULL_DECK_BITS ^ hand
    best, best_value = 0, -(1 << 62)
    for action in range(throw_count(hand)):
        thrown = thrown_by(hand, action)
        value = hand_total(hand ^ thrown, unseen) * CRIB_SCALE
        if minds_crib:
            value += crib_worth(game, game.to_move, thrown) * popcount(unseen)
        if value > best_value:
            best, best_value = action, value
    return best


@kernel
def peg(game: Struct, minds_reply: bool) -> int:
    """The rank to lay."""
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
