"""The grid solitaire's learned value function, with the interface that `planning` calls."""

from crib_agents.solitaires.weights import SLOPE_RATE, Weights, line_gains, lines_value
from crib_env.arrays import Array
from crib_env.core.bits import set_bits
from crib_env.core.cards import NO_CARD, popcount
from crib_env.core.kernel import Struct, kernel
from crib_env.core.pegging import reply_total
from crib_env.core.solitaire import grid as core
from crib_env.core.solitaire.common import unseen
from crib_env.core.solitaire.grid import CELL_OF, FIRST_PILE, SHORT_LINES, TURNS

__all__ = ["CONTENDERS", "MARGIN", "TURNS", "core", "rate_actions", "value"]

MARGIN, CONTENDERS = 1.0, 3
"""The search tries at most CONTENDERS actions, all valued within MARGIN points of the best one."""

Pile = tuple[int, int, int]
"""A pegging pile's number of cards, its ranks packed in four bits each, and its count."""


@kernel
def value(weights: Weights, game: Struct, change: float) -> float:
    """Add `change` to the weights that this afterstate uses, and estimate the points to come."""
    turn, outline, owed = core.placed(game), _outline(game), game.owed[0] | game.owed[1] << 1
    weights.turns[_turn(game, turn), owed] += change
    weights.outlines[outline] += change
    total = weights.turns[_turn(game, turn), owed] + weights.outlines[outline]
    total += lines_value(weights, game, _stage(turn), SHORT_LINES, change)
    for pile in range(2):
        total += _pile_value(weights, game, _pile(game, pile), turn, game.owed[pile], change)
    return total


@kernel
def rate_actions(weights: Weights, game: Struct, gains: Array, out: Array) -> None:
    """Write each legal action's value into `out`: its points plus its afterstate's value."""
    turn, outline = core.placed(game) + 1, _outline(game)
    lines = line_gains(weights, game, _stage(turn), SHORT_LINES, gains)
    # Of every five cards drawn, one must go to each of the two pegging piles. `owed` has a bit for
    # each pile that has not yet had its card.
    renewed = 3 if turn % 5 == 0 and turn < TURNS else 0
    owed = game.owed[0] | game.owed[1] << 1 | renewed
    first = _pile_value(weights, game, _pile(game, 0), turn, owed & 1, 0.0)
    second = _pile_value(weights, game, _pile(game, 1), turn, owed >> 1, 0.0)
    by_owed = weights.turns[_turn(game, turn)]
    for action in set_bits(core.legal(game)):
        if action < FIRST_PILE:
            cell = CELL_OF[action]
            rest = first + second + by_owed[owed] + weights.outlines[outline | 1 << cell]
            out[action] = lines + gains[cell >> 2] + gains[4 + (cell & 3)] + rest
            continue
        pile = action - FIRST_PILE
        points, ranks, count = core.pile_after(game, pile, game.card >> 2)
        after, other = (game.pile_sizes[pile] + 1, ranks, count), first if pile else second
        grown = _pile_value(weights, game, after, turn, renewed & 1, 0.0)
        rest = other + by_owed[owed ^ 1 << pile | renewed] + weights.outlines[outline]
        out[action] = lines + points + grown + rest


@kernel
def _stage(turn: int) -> int:
    return (turn - 1) // 3 if turn < TURNS else 7


@kernel
def _turn(game: Struct, turn: int) -> int:
    """Return a turn's index in `Weights.turns`. The last round's turns have separate weights."""
    return turn + (TURNS if game.round + 1 == game.rounds else 0)


@kernel
def _outline(game: Struct) -> int:
    """Return a bit for each cell of the grid that holds a face-up card."""
    outline = 0
    for cell in range(15):
        outline |= (game.cells[cell] != NO_CARD) << cell
    return outline


@kernel
def _pile(game: Struct, pile: int) -> Pile:
    return game.pile_sizes[pile], game.piles[pile], game.counts[pile]


@kernel
def _pile_value(
    weights: Weights, game: Struct, pile: Pile, turn: int, owed: int, change: float
) -> float:
    """Add `change` to the learned weights that a pegging pile uses; estimate its points to come."""
    cards, ranks, count = pile
    if cards == 5:
        return 0.0
    next_mean = reply_total(ranks, count, unseen(game)) / popcount(unseen(game))
    tails, waits = weights.piles[cards, count, ranks & 15], weights.waits[turn, owed]
    if change:
        tails[ranks >> 4 & 15] += change
        waits[count] += change
        weights.pile_slopes[turn, owed] += 10 * SLOPE_RATE * change * next_mean
    return tails[ranks >> 4 & 15] + waits[count] + (1 + weights.pile_slopes[turn, owed]) * next_mean
