"""A learned value function for the solitaires: a sum over the position's rows, columns and piles.

A *line* is a row or a column of the grid. It is *short* if the starter is one of its four cells.
The functions that evaluate a position also apply the TD update, `change`, to the weights that they
read. It is 0 outside training. Evaluation and training therefore always use the same features.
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
"""Scales the learning rate of `line_slopes` and `pile_slopes`, which many positions share."""


class Weights(NamedTuple):
    lines: Array
    """The points that a row's or column's empty cells should add. The index is [stage of the game,
    whether the line has the starter's cell, whether it is of one suit, its multiset of ranks]."""
    line_slopes: Array
    """Coefficients of two features of a row or column: its mean score over the possible starters,
    and the share of unseen cards in its suit. Each feature is the excess over a full deck's figure.
    The index is [stage of the game, whether the line has the starter, cards placed, feature]."""
    turns: Array
    """A bias term, indexed by [turn, bit mask of the pegging piles still waiting for a card].
    In the grid solitaire, each of the two piles must get one of every five cards drawn."""
    outlines: Array
    """A term for each pattern of filled cells, since the pattern limits where cards may go."""
    piles: Array
    """The points a pegging pile will yet score, by [cards, count, top rank, rank beneath it]."""
    waits: Array
    """A correction to `piles`, by [turn, whether the pile is waiting for a card, its count]."""
    pile_slopes: Array
    """Coefficients of the mean score of a pile's next card, by [turn, whether it awaits a card]."""

    @classmethod
    def optimistic(cls) -> Self:
        """Return optimistic initial weights, so that greedy play explores.

        Starting from zeros, the agent keeps repeating its first layouts and scores 30 points less.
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
    """Sum the values of all rows and columns. `shorts` flags the starter's row and column."""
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

    The value is the cards' mean score over all possible starters, plus a learned estimate for the
    empty cells. That estimate allows for how well the unseen cards go with the cards in the line.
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
