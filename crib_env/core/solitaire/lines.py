"""Scores the rows and columns of a 4×4 layout, for the grid solitaire and for Cribbage Squares.

A game state's `lines` are eight bitmasks of face-up cards: four rows, then four columns. A line is
"short" when one of its four cells holds the starter, so that it has no fifth card.
"""

import numpy as np

from crib_env.arrays import Array
from crib_env.core.cards import (
    CARD_WIDTH,
    FULL_DECK_BITS,
    NO_CARD,
    lowest_bit,
    of_suit,
    popcount,
    put_card,
    read_card,
)
from crib_env.core.kernel import Struct, kernel
from crib_env.core.scoring import (
    GROWN,
    MULTISET_COPIES,
    MULTISET_STARTS,
    RANK_POINTS,
    hand_total,
    is_suited,
    multiset_of,
    score_hand,
)

LINE_FIELDS = [
    ("card", "i8"),  # The card to place.
    ("lines", "i8", (8,)),
    ("cells", "i1", (16,)),  # NO_CARD where empty or face down.
]
GAIN_SCALE = 64
"""A card's gain in points is observed as 0.5 + gain / GAIN_SCALE, which stays from 0 to 1."""
PROSPECT_SCALE = 128


def _filled_means(capacity: int) -> Array:
    """Return each partial hand's mean fifteens, pairs and runs, once random cards complete it."""
    left = 4 - MULTISET_COPIES
    chances = left / left.sum(axis=1, keepdims=True)
    filled = (chances * RANK_POINTS[:, :13]).sum(axis=1)
    for length in reversed(range(capacity)):
        multisets = slice(*MULTISET_STARTS[length : length + 2])
        filled[multisets] = (chances[multisets] * filled[GROWN[multisets]]).sum(axis=1)
    return filled


_FILLED_MEANS = np.array([_filled_means(4), _filled_means(3)])
_FLUSH_CHANCES = np.array(
    [np.prod([(13 - k) / (52 - k) for k in range(max(n, 1), 4)]) for n in range(5)]
)


@kernel
def clear(game: Struct) -> None:
    for line in range(8):
        game.lines[line] = 0
    for cell in range(16):
        game.cells[cell] = NO_CARD


@kernel
def place(game: Struct, cell: int) -> None:
    game.cells[cell] = game.card
    game.lines[cell >> 2] |= 1 << game.card
    game.lines[4 + (cell & 3)] |= 1 << game.card


@kernel
def line_points(cards: int, starter: int) -> int:
    """Score a full row or column. A line that contains the starter scores 4 for a 4-card flush."""
    flush = 4 if popcount(cards) == 3 and is_suited(cards | 1 << starter) else 0
    return score_hand(cards, starter, False) + flush


@kernel
def points_now(game: Struct, cell: int) -> int:
    """Return the points that placing the next card in `cell` adds at once, without a starter."""
    gain = 0
    for line in (cell >> 2, 4 + (cell & 3)):
        cards = game.lines[line]
        gain += score_hand(cards | 1 << game.card, NO_CARD, False)
        gain -= score_hand(cards, NO_CARD, False)
    return gain


@kernel
def starter_mean(cards: int, short: bool, unseen: int) -> float:
    """Return the mean points of the cards now in a row or column, over all possible starters."""
    total = hand_total(cards, unseen)
    if short and popcount(cards) == 3 and is_suited(cards):
        total += 4 * popcount(of_suit(unseen, lowest_bit(cards) & 3))
    return total / popcount(unseen)


@kernel
def _filled_mean(cards: int, short: bool) -> float:
    flush = 4 * _FLUSH_CHANCES[popcount(cards)] if is_suited(cards) else 0.0
    return _FILLED_MEANS[int(short), multiset_of(cards)] + flush


@kernel
def put_cells(game: Struct, out: Array, at: int) -> None:
    for cell in range(16):
        if game.cells[cell] != NO_CARD:
            put_card(out, at + cell * CARD_WIDTH, int(game.cells[cell]))


@kernel
def restore_cells(game: Struct, seen: Array, at: int) -> None:
    """Rebuild the layout from the part of an observation that `put_cells` wrote."""
    clear(game)
    for cell in range(16):
        game.card = read_card(seen, at + cell * CARD_WIDTH)
        if game.card != NO_CARD:
            place(game, cell)


@kernel
def gain_when_filled(game: Struct, cell: int, short_lines: int) -> float:
    """Return the mean gain from placing the next card in `cell`, if random cards fill the rest."""
    gain = 0.0
    for line in (cell >> 2, 4 + (cell & 3)):
        before, short = game.lines[line], short_lines >> line & 1 == 1
        gain += _filled_mean(before | 1 << game.card, short) - _filled_mean(before, short)
    return gain


@kernel
def put_prospects(game: Struct, short_lines: int, out: Array) -> None:
    """Write the layout's expected score as it stands, and if random cards fill the empty cells."""
    now = filled = 0.0
    for line in range(8):
        short = short_lines >> line & 1 == 1
        now += starter_mean(game.lines[line], short, FULL_DECK_BITS ^ game.seen)
        filled += _filled_mean(game.lines[line], short)
    out[0], out[1] = min(now / PROSPECT_SCALE, 1.0), min(filled / PROSPECT_SCALE, 1.0)


@kernel
def put_gains(game: Struct, cell: int, short_lines: int, unseen: int, out: Array) -> None:
    """Write the points that placing the current card in `cell` would add to its row and column.

    `out[0]` ignores the starter, `out[1]` averages over starters, and `out[2]` also averages over
    random cards in the empty cells.
    """
    by_starter = 0.0
    for line in (cell >> 2, 4 + (cell & 3)):
        before, short = game.lines[line], short_lines >> line & 1 == 1
        after = before | 1 << game.card
        by_starter += starter_mean(after, short, unseen) - starter_mean(before, short, unseen)
    out[0] = scaled(float(points_now(game, cell)))
    out[1] = scaled(by_starter)
    out[2] = scaled(gain_when_filled(game, cell, short_lines))


@kernel
def scaled(gain: float) -> float:
    return min(0.5 + gain / GAIN_SCALE, 1.0)


@kernel
def mean_to_come(game: Struct, short_lines: int) -> float:
    """With `reward="expected"`, return the layout's points averaged over starters, and otherwise 0.

    These expected points are paid as reward in advance. When a round ends, the reward is corrected
    to the real points, so the episode's return is still the score.
    """
    total = 0.0
    for line in range(8 if game.expected and not game.over else 0):
        total += starter_mean(
            game.lines[line], short_lines >> line & 1 == 1, FULL_DECK_BITS ^ game.seen
        )
    return total
