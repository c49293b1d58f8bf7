"""Cribbage Squares: sixteen cards, each to any free cell, then the starter."""

from crib_env.core import lines, solitaire
from crib_env.core.cards import CARD_WIDTH, JACK, NO_CARD, put_card, put_set
from crib_env.core.kernel import Array, Record, integer, kernel
from crib_env.core.records import Shapes, starts
from crib_env.core.solitaire import turn_up, unseen

earned = solitaire.earned

RECORD = solitaire.solitaire_record(
    [*lines.LINE_FIELDS, ("free", "i8"), ("line_points", "i8", (8,)), ("heels", "i8")]
)

RAW_SHAPES: Shapes = {"card": (CARD_WIDTH,), "cells": (16, CARD_WIDTH), "seen": (52,), "turn": (1,)}
FEATURE_SHAPES: Shapes = {"gains": (16, 3)}
CARD, CELLS, SEEN, TURN, GAINS, _ = starts(RAW_SHAPES | FEATURE_SHAPES)


@kernel
def init(game: Record) -> None:
    solitaire.begin(game)
    lines.clear(game)
    game.free = (1 << 16) - 1
    game.card = turn_up(game, game.turn)


@kernel
def legal(game: Record) -> int:
    return game.free


@kernel
def put(game: Record, cell: int) -> None:
    """The part of a step that turns no card."""
    lines.place(game, cell)
    game.free ^= 1 << cell
    solitaire.note_move(game, cell)


@kernel
def step(game: Record, cell: int) -> None:
    put(game, cell)
    game.card = turn_up(game, game.turn)
    if game.free:
        return
    starter, game.card = game.card, NO_CARD
    game.score = game.heels = 2 if starter >> 2 == JACK else 0
    for line in range(8):
        game.line_points[line] = lines.line_points(game.lines[line], starter)
        game.score += game.line_points[line]
    solitaire.finish(game)


@kernel
def baseline(game: Record, player: int) -> int:
    """`greedy`: the most points now, ties to the highest action."""
    best = best_points = 0
    for cell in range(16):
        if game.free >> cell & 1 and lines.points_now(game, cell) >= best_points:
            best, best_points = cell, lines.points_now(game, cell)
    return best


@kernel
def observe(game: Record, seat: int, out: Array) -> None:
    lines.put_cells(game, out, CELLS)
    put_set(out, SEEN, game.seen)
    out[TURN] = game.turn / 16
    if game.over:
        return
    put_card(out, CARD, game.card)
    if len(out) > GAINS:
        for cell in range(16):
            if game.free >> cell & 1:
                lines.put_gains(game, cell, integer(0), unseen(game), out[GAINS + 3 * cell :])
