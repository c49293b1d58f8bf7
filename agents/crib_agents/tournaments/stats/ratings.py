"""Ratings: on the Elo scale by a Bradley-Terry fit of wins, or in points from margins.

A side wins in proportion to its strength, 10 ** (rating / 400). So an agent of strength a beats
one of strength b with chance a / (a + b), and two of them with chance a / (a + 2b).
"""

from math import log

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from crib_env.arrays import Array

ELO = 400 / log(10)
"""Rating points for a unit of log-odds."""


def expected_win_rate(lead: float, sides: int) -> float:
    """Return the win rate of an agent that is rated `lead` points above its opponent."""
    return float(expit(lead / ELO - log(sides - 1)))


def fit_ratings(pairs: Array, win_rates: Array, sides: int) -> tuple[Array, Array]:
    """Ratings with mean 0, and how fast each moves with each win rate.

    Row k of `pairs` holds the numbers of the two agents whose match gave `win_rates[k]`, which
    lies strictly between 0 and 1.
    """
    design = _design(pairs)

    def log_odds(strengths: Array) -> Array:
        return design @ strengths - log(sides - 1)

    def loss(strengths: Array) -> tuple[float, Array]:
        # Only differences show in results; the last term picks the solution with mean 0.
        odds, drift = log_odds(strengths), strengths.sum()
        value = np.logaddexp(0, odds).sum() - win_rates @ odds + drift**2 / 2
        return value, design.T @ (expit(odds) - win_rates) + drift

    def curvature(strengths: Array) -> Array:
        chances = expit(log_odds(strengths))
        return (design.T * chances * (1 - chances)) @ design + 1

    start, options = np.zeros(design.shape[1]), {"gtol": 1e-12}
    best = minimize(loss, start, jac=True, hess=curvature, method="trust-exact", options=options).x
    return ELO * best, ELO * np.linalg.solve(curvature(best), design.T)


def margin_weights(pairs: Array) -> Array:
    """For each agent, the weights of the matches' margins that sum to its rating in points.

    These ratings have mean 0, and their differences fit the margins by least squares.
    """
    return np.linalg.pinv(_design(pairs))


def _design(pairs: Array) -> Array:
    agents = np.eye(pairs.max() + 1)
    return agents[pairs[:, 0]] - agents[pairs[:, 1]]
