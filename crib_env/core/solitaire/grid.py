"""The grid solitaire: a 4×4 grid built around a face-down starter (the cut), and two pegging piles.

The grid may grow any way from the cut, so actions name places on a larger 7×7 canvas:

     0  1  2  3  4  5  6
     7  8  9 10 11 12 13
    14 15 16 17 18 19 20
    21 22 23 ## 25 26 27        ## the cut;  49, 50 the piles
    28 29 30 31 32 33 34
    35 36 37 38 39 40 41
    42 43 44 45 46 47 48

Any four adjacent rows differ modulo 4, and so do columns. So a place is stored in the cell
(row % 4, column % 4), which stays put however the grid grows. The cut is always in cell 15.
"""

import numpy as np

from crib_env.arrays import Array
from crib_env.core.bits import set_bits
from crib_env.core.cards import (
    CARD_WIDTH,
    NO_CARD,
    pips,
    popcount,
    put_card,
    put_flags,
    put_set,
    read_card,
    read_count,
    read_flags,
    read_one_hot,
)
from crib_env.core.compact import centred, compare_with_best
from crib_env.core.kernel import Struct, kernel, outlined_kernel
from crib_env.core.pegging import peg_points, pile_size, pushed, reply_total
from crib_env.core.solitaire import common, lines
from crib_env.core.solitaire.common import (
    COLUMN,
    LAID,
    NONE,
    PLACED,
    ROW,
    SCORE_SCALE,
    STARTER,
    award,
    turn_up,
    unseen,
)
from crib_env.core.state import COMPACT, RAW, Shapes, starts

CENTRE, FIRST_PILE, ACTIONS = 24, 49, 51
TURNS = 25
"""The number of cards placed in a round."""
SHORT_LINES = 1 << 3 | 1 << 7
"""A bit mask of the face-down starter's row and column, where only 3 cards can be placed."""

_ROW, _COLUMN = np.divmod(np.arange(49), 7)
_ROWS_APART, _COLUMNS_APART = abs(_ROW - _ROW[:, None]), abs(_COLUMN - _COLUMN[:, None])
CELL_OF = 4 * (_ROW % 4) + _COLUMN % 4
NEIGHBOURS = (_ROWS_APART + _COLUMNS_APART == 1) @ (1 << np.arange(49))
SAME_GRID = ((_ROWS_APART < 4) & (_COLUMNS_APART < 4) & ~np.eye(49, dtype=bool)) @ (
    1 << np.arange(49)
)
"""For each place on the 7×7 board, a bit mask of the others that fit in a 4×4 grid with it."""

STATE = common.solitaire_state(
    [
        *lines.LINE_FIELDS,
        ("rounds", "i8"),
        ("go_points", "i8"),
        ("round", "i8"),
        ("adjacent", "i8"),  # Places that share an edge with a card.
        ("within", "i8"),  # Empty places at which the cards would still fit in a 4×4 grid.
        ("extent", "i8"),  # Bits 0-6 flag the rows that hold a card, and bits 7-13 the columns.
        # Of every five cards, each pile must get one and the grid three. This counts those to come.
        ("owed", "i8", (3,)),
        ("piles", "i8", (2,)),
        ("counts", "i8", (2,)),
        ("pile_sizes", "i8", (2,)),
        ("pile_points", "i8", (2, 2)),  # By [round, pile].
        ("line_points", "i8", (2, 8)),
    ]
)

RAW_SHAPES: Shapes = {
    "card": (CARD_WIDTH,),
    "cells": (16, CARD_WIDTH),
    "extent": (2, 7),
    "owed": (3,),
    "counts": (2,),
    "piles": (2, 4, 13),
    "seen": (52,),
    "turn": (1,),
    "round": (1,),
    "score": (1,),
}
FEATURE_SHAPES: Shapes = {"gains": (ACTIONS, 3)}
COMPACT_SHAPES: Shapes = {
    "worth": (ACTIONS,),
    "owed": (3,),
    "turn": (1,),
    "round": (1,),
    "best": (1,),
    "lines": (2,),
}
_, _OWED, _TURN, _ROUND, _BEST, _LINES, _ = starts(COMPACT_SHAPES)
CARD, CELLS, EXTENT, OWED, COUNTS, PILES, SEEN, *_later = starts(RAW_SHAPES | FEATURE_SHAPES)
TURN, ROUND, SCORE, GAINS, _ = _later


@kernel
def init(game: Struct) -> None:
    common.begin(game)
    game.round = 0
    _begin_round(game)


@kernel
def legal(game: Struct) -> int:
    places = game.adjacent & game.within if game.owed[2] else 0
    return places | game.owed[0] << FIRST_PILE | game.owed[1] << FIRST_PILE + 1


@kernel
def step(game: Struct, action: int) -> None:
    put(game, action)
    if placed(game) < TURNS:
        game.card = turn_up(game, game.turn + game.round + 1)
        return
    cut = turn_up(game, 26 * game.round)
    award(game, STARTER, NONE, 1 << cut, NONE)
    for canvas_line in set_bits(game.extent):
        is_column, number = divmod(canvas_line, 7)
        line = 4 * is_column + number % 4
        points = game.line_points[game.round, line] = lines.line_points(game.lines[line], cut)
        award(game, COLUMN if is_column else ROW, points, game.lines[line], number)
    if game.round + 1 < game.rounds:
        game.round += 1
        _begin_round(game)
    else:
        common.finish(game)


@kernel
def put(game: Struct, action: int) -> None:
    """Place the present card, without turning up the next one."""
    if action >= FIRST_PILE:
        _peg(game, action - FIRST_PILE)
    else:
        lines.place(game, CELL_OF[action])
        _occupy(game, action)
        game.owed[2] -= 1
        award(game, PLACED, NONE, 1 << game.card, action)
    game.card = NO_CARD
    common.note_move(game, action)
    if game.turn % 5 == 0 and placed(game) < TURNS:
        _begin_packet(game)


@kernel
def placed(game: Struct) -> int:
    """Return the number of cards placed in the current round."""
    return game.turn - TURNS * game.round


@kernel
def pile_after(game: Struct, pile: int, rank: int) -> tuple[int, int, int]:
    """Return the points for laying `rank` on a pile, and the pile's new ranks and count."""
    ranks, count = game.piles[pile], game.counts[pile]
    gos = 0
    if count + pips(rank) > 31:
        gos, ranks, count = 1, 0, 0
    points = peg_points(ranks, count, rank)
    ranks, count = pushed(ranks, rank), count + pips(rank)
    if count == 31:
        ranks = count = 0
    elif game.pile_sizes[pile] == 4:
        gos += 1
    return points + gos * game.go_points, ranks, count


@kernel
def returns(game: Struct, seat: int) -> float:
    return common.returns(game, seat) + lines.mean_to_come(game, SHORT_LINES)


@kernel
def baseline(game: Struct, player: int) -> int:
    """Return `greedy`'s action, which scores the most at once. Ties go to the highest action."""
    best = best_points = 0
    for action in set_bits(legal(game)):
        if action >= FIRST_PILE:
            points = pile_after(game, action - FIRST_PILE, game.card >> 2)[0]
        else:
            points = lines.points_now(game, CELL_OF[action])
        if points >= best_points:
            best, best_points = action, points
    return best


@kernel
def observe(game: Struct, seat: int, kind: int, out: Array) -> None:
    if kind == COMPACT:
        _observe_compactly(game, out)
        return
    lines.put_cells(game, out, CELLS)
    put_flags(out, EXTENT, 14, game.extent)
    for pile in range(2):
        out[OWED + pile] = game.owed[pile]
        out[COUNTS + pile] = game.counts[pile] * (1 / 31)
        for age in range(4):
            stored = game.piles[pile] >> 4 * age & 15
            if stored:
                out[PILES + 52 * pile + 13 * age + stored - 1] = 1
    out[OWED + 2] = game.owed[2] * (1 / 3)
    put_set(out, SEEN, game.seen)
    out[TURN] = placed(game) * (1 / TURNS)
    out[ROUND] = game.round
    out[SCORE] = game.score * (1 / SCORE_SCALE)
    if not game.over:
        put_card(out, CARD, game.card)
        if kind != RAW:
            _put_features(game, out[GAINS:])


@kernel
def _put_features(game: Struct, out: Array) -> None:
    cards = unseen(game)
    for action in set_bits(legal(game)):
        gains = out[3 * action :]
        if action < FIRST_PILE:
            lines.put_gains(game, CELL_OF[action], SHORT_LINES, cards, gains)
            continue
        points, before, after = _pile_gains(game, action - FIRST_PILE, cards)
        gains[0] = lines.scaled(points)
        gains[1] = lines.scaled(points - before)
        gains[2] = lines.scaled(points - before + after)


@kernel
def _pile_gains(game: Struct, pile: int, cards: int) -> tuple[float, float, float]:
    """Return the points that the current card would score on a pile, and two expected scores.

    Both are for a random card from `cards`: laid instead of the current card, and laid after it.
    """
    points, ranks, count = pile_after(game, pile, game.card >> 2)
    before = reply_total(game.piles[pile], game.counts[pile], cards) / popcount(cards)
    after = reply_total(ranks, count, cards) / popcount(cards) if game.pile_sizes[pile] < 4 else 0.0
    return float(points), before, after


@outlined_kernel
def _observe_compactly(game: Struct, out: Array) -> None:
    allowed = 0 if game.over else legal(game)
    for action in set_bits(allowed):
        if action < FIRST_PILE:
            out[action] = lines.gain_when_filled(game, CELL_OF[action], SHORT_LINES)
        else:
            points, before, after = _pile_gains(game, action - FIRST_PILE, unseen(game))
            out[action] = points - before + after
    out[_BEST] = centred(compare_with_best(out, allowed), 16.0)
    out[_OWED], out[_OWED + 1], out[_OWED + 2] = game.owed[0], game.owed[1], game.owed[2] / 3
    out[_TURN], out[_ROUND] = placed(game) / TURNS, game.round
    if not game.over:
        lines.put_prospects(game, SHORT_LINES, out[_LINES:])


@kernel
def restore(game: Struct, seen: Array) -> bool:
    """Rebuild a state from a raw observation. Return False if the observation is impossible."""
    lines.restore_cells(game, seen, CELLS)
    game.card, game.seen = read_card(seen, CARD), read_flags(seen, SEEN, 52)
    game.over, game.round = game.card == NO_CARD, read_count(seen[ROUND], 1)
    game.turn = TURNS * game.round + read_count(seen[TURN], TURNS)
    game.score = read_count(seen[SCORE], SCORE_SCALE)
    game.adjacent, game.extent, game.within = 0, 0, (1 << 49) - 1
    extent = read_flags(seen, EXTENT, 14)
    for place in range(49):
        is_inside = extent >> place // 7 & extent >> 7 + place % 7 & 1
        if place == CENTRE or (is_inside and game.cells[CELL_OF[place]] != NO_CARD):
            _occupy(game, place)
    game.owed[2] = read_count(seen[OWED + 2], 3)
    for pile in range(2):
        game.owed[pile] = read_count(seen[OWED + pile], 1)
        game.counts[pile], game.piles[pile] = read_count(seen[COUNTS + pile], 31), 0
        game.pile_sizes[pile] = placed(game) // 5 + 1 - game.owed[pile]
        for age in range(4):
            stored = read_one_hot(seen, PILES + 52 * pile + 13 * age, 13) + 1
            game.piles[pile] |= stored << 4 * age
    # A legal place must have an empty cell. Otherwise its row could get a fifth card, and
    # scoring that would read past the end of a table.
    for place in set_bits(game.adjacent & game.within):
        if game.cells[CELL_OF[place]] != NO_CARD:
            return False
    return game.cells[15] == NO_CARD and (game.over or unseen(game) != 0)


@kernel
def _begin_round(game: Struct) -> None:
    lines.clear(game)
    game.adjacent = game.extent = 0
    game.within = (1 << 49) - 1
    _occupy(game, CENTRE)
    for pile in range(2):
        game.piles[pile] = game.counts[pile] = game.pile_sizes[pile] = 0
        game.pile_points[game.round, pile] = 0
    _begin_packet(game)
    game.card = turn_up(game, 26 * game.round + 1)


@kernel
def _begin_packet(game: Struct) -> None:
    game.owed[0], game.owed[1], game.owed[2] = 1, 1, 3


@kernel
def _occupy(game: Struct, place: int) -> None:
    game.adjacent |= NEIGHBOURS[place]
    game.within &= SAME_GRID[place]
    game.extent |= 1 << place // 7 | 1 << 7 + place % 7


@kernel
def _peg(game: Struct, pile: int) -> None:
    before = game.piles[pile]
    points, game.piles[pile], game.counts[pile] = pile_after(game, pile, game.card >> 2)
    game.pile_sizes[pile] += 1
    game.owed[pile] = 0
    game.pile_points[game.round, pile] += points
    # If this card made 31, the pile has been emptied, so use its previous size plus one.
    in_count = pile_size(game.piles[pile]) or pile_size(before) + 1
    award(game, LAID, points, 1 << game.card, 2 * in_count + pile)


choices, resample = legal, common.resample  # `core.batch` needs these names in every game.
