"""Compresses a strategy to a list of rounded weights, for only the decisions that it reaches."""

import numpy as np

from crib_agents.pegging.solver import PeggingGame
from crib_agents.pegging.strategies import Decisions
from crib_env.arrays import Array
from crib_env.checks import CribError

STEPS = np.array([0, 0, 16, 128, 255])
"""The integer weight that stands for probability 1, by cards held.

Decisions about the third card take most of the list, so they get the fewest levels.
"""


def pack(game: PeggingGame, strategy: Array) -> Array:
    decisions, parts = Decisions(game, game.tree.contested_size), []

    def rounded(at: Array, hands: Array) -> Array:
        weights = decisions.rounded(strategy, STEPS, at, hands)
        parts.append(weights[decisions.places(at, hands) >= 0])
        return weights

    list(decisions.fill(np.zeros(len(strategy), np.uint8), rounded))
    return np.concatenate(parts)


def unpack(game: PeggingGame, packed: Array) -> Array:
    decisions, taken = Decisions(game, game.tree.contested_size), 0

    def read(at: Array, hands: Array) -> Array:
        nonlocal taken
        options = np.flatnonzero(decisions.places(at, hands) >= 0)
        weights, part = np.zeros((len(at), 13), np.uint8), packed[taken : taken + len(options)]
        weights.reshape(-1)[options[: len(part)]] = part
        taken += len(options)
        return weights

    strategy = np.zeros(game.tree.contested_size, np.uint8)
    list(decisions.fill(strategy, read))
    if taken != len(packed):
        raise CribError("its weights are not those of this game's decisions")
    return strategy
