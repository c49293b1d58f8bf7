"""The learned value function of Cribbage Squares, with the interface that `planning` calls."""

from crib_agents.solitaires.weights import Weights, line_gains, lines_value
from crib_env.arrays import Array
from crib_env.core.kernel import Struct, integer, kernel
from crib_env.core.solitaire import squares as core
from crib_env.core.solitaire.common import unseen

__all__ = ["core", "is_last", "rate_actions", "value"]


@kernel
def value(weights: Weights, game: Struct, change: float) -> float:
    """Estimate the remaining points after a card is placed, and add `change` to the weights."""
    weights.turns[game.turn, 0] += change
    lines = lines_value(weights, (game.turn - 1) // 2, game.lines, integer(0), unseen(game), change)
    return lines + weights.turns[game.turn, 0]


@kernel
def rate_actions(weights: Weights, game: Struct, gains: Array, out: Array) -> None:
    """Write each legal action's points, plus the learned value of the position that it leaves."""
    base = line_gains(
        weights, game.turn // 2, game.lines, integer(0), game.card, unseen(game), gains
    )
    for cell in range(16):
        out[cell] = (
            base + gains[cell >> 2] + gains[4 + (cell & 3)] + weights.turns[game.turn + 1, 0]
        )


@kernel
def is_last(game: Struct) -> bool:
    """Return whether the card to place is the last before the lines are scored."""
    return game.turn == 15
