"""Learned values of part-filled lines and piles. A position is worth the sum of its parts.

Each function here returns a part's value and also updates its weights by `change`, which is 0
except in training. So evaluation and training always use the same features.
"""

from typing import NamedTuple, Self

import numpy as np

from crib_env.arrays import Array
from crib_env.core.cards import lowest_bit, of_suit, popcount
from crib_env.core.kernel import kernel
from crib_env.core.pegging import reply_total
from crib_env.core.scoring import NO_RANK, RANK_POINTS, SHAPE_RANKS, SHAPES, is_suited, shape_of
from crib_env.core.solitaire.lines import starter_mean

STAGES = 8
_DECK_MEANS = RANK_POINTS[:, :13].mean(axis=1)
_SLOPE_RATE = 0.02
"""Slopes are shared by many positions, so they learn more slowly than table entries."""


class Weights(NamedTuple):
    lines: Array
    """A row or column's expected further points, by [stage, has three cells, suited, ranks]."""
    line_slopes: Array
    """The weight of how well the unseen cards fit a line, by [stage, short, cards, rank/suit]."""
    turns: Array
    """The value of the turn itself, by [turn, cards that the packet still owes]."""
    outlines: Array
    """The value of each pattern of filled cells, which decides where the grid can grow."""
    piles: Array
    """The value of a pile, by [cards, count, latest rank, the rank before]."""
    waits: Array
    """The value of a pile's time to wait for a good card, by [turn, owed a card, count]."""
    pile_slopes: Array
    """The weight of the next card's mean points on a pile, by [turn in the round, owed a card]."""

    @classmethod
    def optimistic(cls) -> Self:
        """Return optimistic initial weights, so that greedy play explores.

        From zero, the first lines tried get all the credit, and learning stalls 30 points short.
        """
        shapes = (
            (STAGES, 2, 2, SHAPES),
            (STAGES, 2, 5, 2),
            (51, 4),
            1 << 15,
            (5, 32, 14, 14),
            (26, 2, 32),
            (26, 2),
        )
        weights = cls(*(np.zeros(shape, np.float32) for shape in shapes))
        cards_to_come = (SHAPE_RANKS == NO_RANK).sum(axis=1)
        weights.lines[:, 0], weights.lines[:, 1] = 3 * cards_to_come, 3 * (cards_to_come - 1)
        weights.piles.T[:] = 3 * (5 - np.arange(5))
        weights.turns[:26] = 70  # The second round is still to come.
        return weights


@kernel
def line_value(
    weights: Weights, stage: int, cards: int, short: bool, unseen: int, change: float
) -> float:
    """Return a row or column's value, and update its weights by `change`.

    The value is its exact mean score over the unseen starters, plus a learned estimate for its
    empty cells. That estimate grows when the unseen cards fit it better than a full deck would.
    """
    mean, held = starter_mean(cards, short, unseen), popcount(cards)
    if held + short == 4:
        return mean
    shape, suited = shape_of(cards), held > 0 and is_suited(cards)
    by_ranks = mean - _DECK_MEANS[shape]
    by_suit = (
        10 * popcount(of_suit(unseen, lowest_bit(cards) & 3)) / popcount(unseen) - 2.5
        if suited
        else 0.0
    )
    entries, slopes = (
        weights.lines[stage, int(short), int(suited)],
        weights.line_slopes[stage, int(short), held],
    )
    if change:
        entries[shape] += change
        slopes[0] += _SLOPE_RATE * change * by_ranks
        slopes[1] += _SLOPE_RATE * change * by_suit
    return mean + entries[shape] + slopes[0] * by_ranks + slopes[1] * by_suit


@kernel
def pile_value(
    weights: Weights,
    turn: int,
    owed: int,
    cards: int,
    pile: int,
    count: int,
    unseen: int,
    change: float,
) -> float:
    if cards == 5:
        return 0.0
    next_mean = reply_total(pile, count, unseen) / popcount(unseen)
    tails, waits = weights.piles[cards, count, pile & 15], weights.waits[turn, owed]
    if change:
        tails[pile >> 4 & 15] += change
        waits[count] += change
        weights.pile_slopes[turn, owed] += 10 * _SLOPE_RATE * change * next_mean
    return tails[pile >> 4 & 15] + waits[count] + (1 + weights.pile_slopes[turn, owed]) * next_mean


@kernel
def lines_value(
    weights: Weights, stage: int, lines: Array, short_lines: int, unseen: int, change: float
) -> float:
    total = 0.0
    for line in range(8):
        total += line_value(
            weights, stage, lines[line], short_lines >> line & 1 == 1, unseen, change
        )
    return total


@kernel
def line_gains(
    weights: Weights,
    stage: int,
    lines: Array,
    short_lines: int,
    card: int,
    unseen: int,
    gains: Array,
) -> float:
    """Write what a card adds to each unfilled line, and return the lines' value without it."""
    total = 0.0
    for line in range(8):
        short = short_lines >> line & 1 == 1
        value = line_value(weights, stage, lines[line], short, unseen, 0.0)
        total += value
        if popcount(lines[line]) + short < 4:
            gains[line] = (
                line_value(weights, stage, lines[line] | 1 << card, short, unseen, 0.0) - value
            )
    return total
