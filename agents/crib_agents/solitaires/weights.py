"""A learned value function for the solitaires: a sum over the position's rows, columns and piles.

A *line* is a row or a column of the grid. It is *short* if the starter is one of its four cells.
Each function that computes a value also updates the weights that it uses, by a TD step `change`
that is 0 outside training. Evaluation and training therefore always use the same features.
"""

from typing import NamedTuple, Self

import numpy as np

from crib_env.arrays import Array
from crib_env.core.cards import lowest_bit, of_suit, popcount
from crib_env.core.kernel import Struct, kernel
from crib_env.core.scoring import (
    MULTISET_RANKS,
    MULTISETS,
    NO_RANK,
    RANK_POINTS,
    is_suited,
    multiset_of,
)
from crib_env.core.solitaire.common import unseen
from crib_env.core.solitaire.lines import starter_mean

STAGES = 8
"""The turns of filling a grid are split into this many stages, each with its own weights."""
_DECK_MEANS = RANK_POINTS[:, :13].mean(axis=1)
SLOPE_RATE = 0.02
"""Scales down the learning rate for the linear weights, as many positions share each of them."""


class Weights(NamedTuple):
    lines: Array
    """The points expected from the empty cells of a row or column. It is indexed by [stage, whether
    it has the starter's cell, whether its cards are all of one suit, their multiset of ranks]."""
    line_slopes: Array
    """Linear weights on two features of a row or column: how much the unseen cards would score with
    it, and how many of them have its suit. Both are relative to a full deck. The weights are
    indexed by [stage, whether it has the starter's cell, cards placed, feature]."""
    turns: Array
    """A bias term, by [turn, bit mask of the pegging piles that are owed a card]. Of every five
    cards drawn, each pile is owed one."""
    outlines: Array
    """A value for each bit mask of filled cells, since they limit where the next card may go."""
    piles: Array
    """A pegging pile's value, by [number of cards, count, latest rank, the rank before]."""
    waits: Array
    """A second term of a pegging pile's value, by [turn, whether it is owed a card, count]."""
    pile_slopes: Array
    """Weights on the mean points of a pile's next card, by [turn, whether it is owed a card]."""

    @classmethod
    def optimistic(cls) -> Self:
        """Return optimistic initial weights, so that greedy play explores.

        From zero weights, the learner repeats the first layouts it tries and scores 30 points less.
        """
        line_shapes = (STAGES, 2, 2, MULTISETS), (STAGES, 2, 5, 2)
        pile_shapes = (5, 32, 14, 14), (26, 2, 32), (26, 2)
        shapes = *line_shapes, (51, 4), 1 << 15, *pile_shapes
        weights = cls(*(np.zeros(shape, np.float32) for shape in shapes))
        cards_to_come = (MULTISET_RANKS == NO_RANK).sum(axis=1)
        weights.lines[:, 0], weights.lines[:, 1] = 3 * cards_to_come, 3 * (cards_to_come - 1)
        weights.piles.T[:] = 3 * (5 - np.arange(5))
        weights.turns[:26] = 70  # In the first round, the second round's points are still to come.
        return weights


@kernel
def lines_value(weights: Weights, game: Struct, stage: int, shorts: int, change: float) -> float:
    """Sum the values of the rows and columns. `shorts` is a bit mask of those with the starter."""
    total = 0.0
    for line in range(8):
        total += _line(weights, game, stage, game.lines[line], shorts >> line & 1, change)
    return total


@kernel
def line_gains(weights: Weights, game: Struct, stage: int, shorts: int, gains: Array) -> float:
    """Return the total value of the rows and columns, and write into `gains` how much each one's
    value would rise if the drawn card were placed in it."""
    total = 0.0
    for line in range(8):
        cards, short = game.lines[line], shorts >> line & 1
        value = _line(weights, game, stage, cards, short, 0.0)
        total += value
        if popcount(cards) + short < 4:
            gains[line] = _line(weights, game, stage, cards | 1 << game.card, short, 0.0) - value
    return total


@kernel
def _line(
    weights: Weights, game: Struct, stage: int, cards: int, short: int, change: float
) -> float:
    """Return the value of a row or column that holds `cards`, and update its weights by `change`.

    The value is its exact mean score over the unseen starters, plus a learned estimate for its
    empty cells. That estimate grows when the unseen cards fit it better than a full deck would.
    """
    mean, held = starter_mean(cards, short == 1, unseen(game)), popcount(cards)
    if held + short == 4:
        return mean
    shape, suited = multiset_of(cards), held > 0 and is_suited(cards)
    by_ranks, by_suit = mean - _DECK_MEANS[shape], 0.0
    if suited:
        same_suit = of_suit(unseen(game), lowest_bit(cards) & 3)
        by_suit = 10 * popcount(same_suit) / popcount(unseen(game)) - 2.5
    entries = weights.lines[stage, short, int(suited)]
    slopes = weights.line_slopes[stage, short, held]
    if change:
        entries[shape] += change
        slopes[0] += SLOPE_RATE * change * by_ranks
        slopes[1] += SLOPE_RATE * change * by_suit
    return mean + entries[shape] + slopes[0] * by_ranks + slopes[1] * by_suit
