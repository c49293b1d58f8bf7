"""Scaling for the compact observations, which begin with a score for each action."""

import math

import numpy as np

from crib_env.arrays import Array
from crib_env.core.bits import set_bits
from crib_env.core.kernel import kernel


@kernel
def compare_with_best(out: Array, legal: int) -> float:
    """Replace each legal action's points in `out` by exp(points - best), and return the best.

    The best action becomes 1, and an action one point worse 0.37. An illegal action stays 0.
    """
    best = -1e9 if legal else 0.0
    for action in set_bits(legal):
        best = max(best, out[action])
    for action in set_bits(legal):
        out[action] = math.exp(np.float32(out[action] - best))
    return best


@kernel
def centred(points: float, span: float) -> float:
    """Map points from -span to span onto the range from 0 to 1."""
    return min(max(0.5 + 0.5 * points / span, 0.0), 1.0)
