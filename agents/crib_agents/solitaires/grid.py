"""The grid solitaire's learned value function, with the interface that `planning` calls."""

from crib_agents.solitaires.weights import Weights, line_gains, lines_value, pile_value
from crib_env.arrays import Array
from crib_env.core.cards import NO_CARD, lowest_bit
from crib_env.core.kernel import Struct, integer, kernel
from crib_env.core.solitaire import grid as core
from crib_env.core.solitaire.common import unseen
from crib_env.core.solitaire.grid import (
    CELL_OF,
    FIRST_PILE,
    SHORT_LINES,
    TURNS,
    legal,
    pile_after,
    placed,
)

__all__ = ["core", "is_last", "rate_actions", "value"]


@kernel
def value(weights: Weights, game: Struct, change: float) -> float:
    """Estimate the remaining points after a card is placed, and add `change` to the weights."""
    turn, outline, cards = placed(game), _outline(game), unseen(game)
    owed = game.owed[0] | game.owed[1] << 1
    weights.turns[_turn(game, turn), owed] += change
    weights.outlines[outline] += change
    total = weights.turns[_turn(game, turn), owed] + weights.outlines[outline]
    total += lines_value(weights, _stage(turn), game.lines, integer(SHORT_LINES), cards, change)
    for pile in range(2):
        total += _pile(weights, game, pile, turn, game.owed[pile], change)
    return total


@kernel
def rate_actions(weights: Weights, game: Struct, gains: Array, out: Array) -> None:
    """Write each legal action's points, plus the learned value of the position that it leaves."""
    turn, outline, cards = placed(game) + 1, _outline(game), unseen(game)
    lines = line_gains(
        weights, _stage(turn), game.lines, integer(SHORT_LINES), game.card, cards, gains
    )
    renewed = 3 if turn % 5 == 0 and turn < TURNS else 0
    owed = game.owed[0] | game.owed[1] << 1 | renewed
    piles = (
        _pile(weights, game, integer(0), turn, owed & 1, 0.0),
        _pile(weights, game, integer(1), turn, owed >> 1, 0.0),
    )
    by_owed = weights.turns[_turn(game, turn)]
    actions = legal(game)
    while actions:
        action = lowest_bit(actions)
        actions &= actions - 1
        if action < FIRST_PILE:
            cell = CELL_OF[action]
            rest = piles[0] + piles[1] + by_owed[owed] + weights.outlines[outline | 1 << cell]
            out[action] = lines + gains[cell >> 2] + gains[4 + (cell & 3)] + rest
            continue
        pile = action - FIRST_PILE
        points, ranks, count = pile_after(game, pile, game.card >> 2)
        grown = pile_value(
            weights, turn, renewed & 1, game.pile_sizes[pile] + 1, ranks, count, cards, 0.0
        )
        rest = piles[1 - pile] + by_owed[owed ^ 1 << pile | renewed] + weights.outlines[outline]
        out[action] = lines + points + grown + rest


@kernel
def is_last(game: Struct) -> bool:
    """Return whether the card to place is the last before the lines are scored."""
    return placed(game) == TURNS - 1


@kernel
def _stage(turn: int) -> int:
    return (turn - 1) // 3 if turn < TURNS else 7


@kernel
def _turn(game: Struct, turn: int) -> int:
    """Return the turn's index in the tables. A game's only round counts as a last round."""
    return turn + (TURNS if game.round + 1 == game.rounds else 0)


@kernel
def _outline(game: Struct) -> int:
    outline = 0
    for cell in range(15):
        outline |= (game.cells[cell] != NO_CARD) << cell
    return outline


@kernel
def _pile(weights: Weights, game: Struct, pile: int, turn: int, owed: int, change: float) -> float:
    cards, ranks, count = game.pile_sizes[pile], game.piles[pile], game.counts[pile]
    return pile_value(weights, turn, owed, cards, ranks, count, unseen(game), change)
