"""Cribbage Squares: place sixteen cards one by one in a 4×4 grid, then turn up the starter."""

from crib_env.arrays import Array
from crib_env.core.bits import set_bits
from crib_env.core.cards import (
    CARD_WIDTH,
    JACK_RANK_INDEX,
    NO_CARD,
    put_card,
    put_set,
    read_card,
    read_count,
    read_flags,
)
from crib_env.core.compact import centred, compare_with_best
from crib_env.core.kernel import Struct, integer, kernel
from crib_env.core.solitaire import common, lines
from crib_env.core.solitaire.common import (
    COLUMN,
    HEELS,
    NONE,
    PLACED,
    ROW,
    STARTER,
    award,
    turn_up,
    unseen,
)
from crib_env.core.state import COMPACT, RAW, Shapes, starts

STATE = common.solitaire_state(
    [*lines.LINE_FIELDS, ("free", "i8"), ("line_points", "i8", (8,)), ("heels", "i8")]
)

RAW_SHAPES: Shapes = {"card": (CARD_WIDTH,), "cells": (16, CARD_WIDTH), "seen": (52,), "turn": (1,)}
FEATURE_SHAPES: Shapes = {"gains": (16, 3)}
COMPACT_SHAPES: Shapes = {"worth": (16,), "turn": (1,), "best": (1,), "lines": (2,)}
_, _TURN, _BEST, _LINES, _ = starts(COMPACT_SHAPES)
CARD, CELLS, SEEN, TURN, GAINS, _ = starts(RAW_SHAPES | FEATURE_SHAPES)


@kernel
def init(game: Struct) -> None:
    common.begin(game)
    lines.clear(game)
    game.free = (1 << 16) - 1
    game.card = turn_up(game, game.turn)


@kernel
def legal(game: Struct) -> int:
    return game.free


@kernel
def put(game: Struct, cell: int) -> None:
    """Place the present card, without turning up the next one."""
    lines.place(game, cell)
    game.free ^= 1 << cell
    award(game, PLACED, NONE, 1 << game.card, cell)
    common.note_move(game, cell)


@kernel
def step(game: Struct, cell: int) -> None:
    put(game, cell)
    game.card = turn_up(game, game.turn)
    if game.free:
        return
    starter, game.card = game.card, NO_CARD
    award(game, STARTER, NONE, 1 << starter, NONE)
    game.heels = 2 if starter >> 2 == JACK_RANK_INDEX else 0
    if game.heels:
        award(game, HEELS, game.heels, 1 << starter, NONE)
    for line in range(8):
        game.line_points[line] = lines.line_points(game.lines[line], starter)
        award(game, ROW if line < 4 else COLUMN, game.line_points[line], game.lines[line], line & 3)
    common.finish(game)


@kernel
def returns(game: Struct, seat: int) -> float:
    return common.returns(game, seat) + lines.mean_to_come(game, 0)


@kernel
def baseline(game: Struct, player: int) -> int:
    """Return the cell that scores most at once, for the greedy agent. Ties go to the last cell."""
    best = best_points = 0
    for cell in set_bits(game.free):
        if lines.points_now(game, cell) >= best_points:
            best, best_points = cell, lines.points_now(game, cell)
    return best


@kernel
def observe(game: Struct, seat: int, kind: int, out: Array) -> None:
    if kind == COMPACT:
        _observe_compactly(game, out)
        return
    lines.put_cells(game, out, CELLS)
    put_set(out, SEEN, game.seen)
    out[TURN] = game.turn / 16
    if game.over:
        return
    put_card(out, CARD, game.card)
    if kind != RAW:
        for cell in set_bits(game.free):
            lines.put_gains(game, cell, 0, unseen(game), out[GAINS + 3 * cell :])


@kernel
def _observe_compactly(game: Struct, out: Array) -> None:
    free = 0 if game.over else game.free
    for cell in set_bits(free):
        out[cell] = lines.gain_when_filled(game, cell, 0)
    out[_TURN], out[_BEST] = game.turn / 16, centred(compare_with_best(out, free), 16.0)
    lines.put_prospects(game, 0, out[_LINES:])


@kernel
def restore(game: Struct, seen: Array) -> bool:
    """Rebuild a state from a raw observation. Return False if the observation is impossible."""
    lines.restore_cells(game, seen, CELLS)
    game.card, game.free = read_card(seen, CARD), 0
    game.seen, game.turn = read_flags(seen, SEEN, 52), read_count(seen[TURN], 16)
    game.over = game.card == NO_CARD
    for cell in range(16):
        game.free |= integer(game.cells[cell] == NO_CARD) << cell
    return game.seen != 0 and unseen(game) != 0


choices, resample = legal, common.resample  # Every game's module must define these two names.
