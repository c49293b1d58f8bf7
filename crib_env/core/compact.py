"""The part that every game's compact observation starts with: how good each action looks."""

import math

import numpy as np

from crib_env.arrays import Array
from crib_env.core.cards import lowest_bit
from crib_env.core.kernel import kernel


@kernel
def compare_with_best(out: Array, legal: int) -> float:
    """Replace each legal action's worth in `out` by exp(worth - best), and return the best.

    The best action then shows 1, and one that is a point worse 0.37. An illegal action stays 0.
    """
    best, actions = -1e9 if legal else 0.0, legal
    while actions:
        best = max(best, out[lowest_bit(actions)])
        actions &= actions - 1
    while legal:
        action = lowest_bit(legal)
        out[action] = math.exp(np.float32(out[action] - best))
        legal &= legal - 1
    return best


@kernel
def centred(points: float, span: float) -> float:
    """Map points from -span to span onto the range from 0 to 1."""
    return min(max(0.5 + 0.5 * points / span, 0.0), 1.0)
