"""The learned value function of Cribbage Squares, with the interface that `planning` calls."""

from crib_agents.solitaires.weights import Weights, line_gains, lines_value
from crib_env.arrays import Array
from crib_env.core.kernel import Struct, kernel
from crib_env.core.solitaire import squares as core

__all__ = ["CONTENDERS", "MARGIN", "TURNS", "core", "rate_actions", "value"]

TURNS = 16
MARGIN, CONTENDERS = 2.5, 6
"""The search tries at most CONTENDERS actions, all valued within MARGIN points of the best one."""


@kernel
def value(weights: Weights, game: Struct, change: float) -> float:
    """Estimate the points still to come. For training, add `change` to each weight that is used."""
    weights.turns[game.turn, 0] += change
    lines = lines_value(weights, game, (game.turn - 1) // 2, 0, change)
    return lines + weights.turns[game.turn, 0]


@kernel
def rate_actions(weights: Weights, game: Struct, gains: Array, out: Array) -> None:
    """Write into `out`, for each cell, the value of the afterstate with the drawn card in it."""
    lines = line_gains(weights, game, game.turn // 2, 0, gains)
    next_turn = weights.turns[game.turn + 1, 0]
    for cell in range(16):
        out[cell] = lines + gains[cell >> 2] + gains[4 + (cell & 3)] + next_turn
