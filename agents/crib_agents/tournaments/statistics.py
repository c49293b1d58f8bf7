"""A tournament's statistics: 95% intervals, ratings, and the sequential test (SPRT).

The unit of sampling is a block: the games that are played on the same cards, one in each seating.

Elo ratings are a Bradley-Terry fit. A side wins in proportion to its strength, which is
10 ** (rating / 400). So an agent of strength a beats one of strength b with probability
a / (a + b), and beats two of them with probability a / (a + 2b).
"""

from dataclasses import dataclass, fields, replace
from math import hypot, log, sqrt
from numbers import Real
from typing import TypeAlias

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, ndtri, stdtrit

from crib_env.arrays import Array
from crib_env.checks import CribError, brief

Interval: TypeAlias = tuple[float, float]
_QUANTILE, _MAX_ELO = 0.975, 1000
Z = float(ndtri(_QUANTILE))
ELO = 400 / log(10)
"""The number of Elo points in one unit of log-odds."""


@dataclass(frozen=True)
class Sample:
    """The size, mean and spread of a sample. Games on the same cards count as one data point."""

    blocks: int
    mean: float
    scatter: float
    """The sum of squared deviations from the mean."""
    over_runs: float = 0.0
    """The part of the interval's half-width that is due to variation between training runs."""
    matches: float = 1.0
    """The effective number of matches, 1 / sum(weights ** 2), if this is their weighted mean."""

    def padded(self) -> "Sample":
        """Return this sample of win rates with two made-up observations added: a 0 and a 1.

        This is Bonett and Price's adjustment for paired proportions. It keeps short matches and
        clean sweeps from seeming certain.
        """
        mean = (self.blocks * self.mean + 1) / (self.blocks + 2)
        added = self.blocks * (self.mean - mean) ** 2 + mean**2 + (1 - mean) ** 2
        scatter = self.scatter + added / self.matches
        return replace(self, blocks=self.blocks + 2, mean=mean, scatter=scatter)


def rate_interval(sample: Sample) -> Interval:
    padded = sample.padded()
    half = hypot(Z * sqrt(padded.scatter) / padded.blocks, padded.over_runs)
    low, high = min(padded.mean - half, sample.mean), max(padded.mean + half, sample.mean)
    return max(low, 0.0), min(high, 1.0)


def mean_interval(sample: Sample, possible: Interval) -> Interval:
    """Return Student's 95% interval. For a sample of one, return the whole possible range."""
    if sample.blocks < 2:
        return possible
    half = hypot(_student(sample.blocks, sample.scatter), sample.over_runs)
    return max(sample.mean - half, possible[0]), min(sample.mean + half, possible[1])


def half_width_over_runs(means: Array) -> float:
    return _student(len(means), float(np.var(means)) * len(means))


def _student(n: int, scatter: float) -> float:
    return float(stdtrit(n - 1, _QUANTILE)) * sqrt(scatter / (n - 1) / n)


def expected_win_rate(lead: float, sides: int) -> float:
    """Return the win rate of an agent that is rated `lead` points above its opponent."""
    return float(expit(lead / ELO - log(sides - 1)))


def fit_ratings(design: Array, win_rates: Array, sides: int) -> tuple[Array, Array]:
    """Return Elo ratings with mean 0, and their derivatives with respect to the win rates.

    `design[match, agent]` is 1 for a match's first agent, -1 for its second, and otherwise 0. The
    first agents' `win_rates` lie strictly between 0 and 1.
    """

    def log_odds(strengths: Array) -> Array:
        return design @ strengths - log(sides - 1)

    def loss(strengths: Array) -> tuple[float, Array]:
        # Results fix only the differences in strength. The last term makes their mean 0.
        odds, drift = log_odds(strengths), strengths.sum()
        value = np.logaddexp(0, odds).sum() - win_rates @ odds + drift**2 / 2
        return value, design.T @ (expit(odds) - win_rates) + drift

    def curvature(strengths: Array) -> Array:
        chances = expit(log_odds(strengths))
        return (design.T * chances * (1 - chances)) @ design + 1

    start, options = np.zeros(design.shape[1]), {"gtol": 1e-12}
    best = minimize(loss, start, jac=True, hess=curvature, method="trust-exact", options=options).x
    return ELO * best, ELO * np.linalg.solve(curvature(best), design.T)


@dataclass(frozen=True)
class SprtResult:
    accepted: str | None
    """The accepted hypothesis, "H0" or "H1", or None while `llr` is between its bounds."""
    llr: float
    """The log of the likelihood ratio, H1 over H0."""
    bounds: tuple[float, float]


@dataclass(frozen=True)
class Sprt:
    """A sequential probability ratio test, which ends a match as soon as it is decided.

    Args:
        elo0: The first agent's lead in Elo under the null hypothesis, H0.
        elo1: Its lead under the alternative hypothesis, H1.
        alpha: The largest allowed chance of accepting H1 when H0 holds.
        beta: The largest allowed chance of accepting H0 when H1 holds.
    """

    elo0: float = 0.0
    elo1: float = 10.0
    alpha: float = 0.05
    beta: float = 0.05

    def __post_init__(self) -> None:
        for field in fields(self):
            if not isinstance(value := getattr(self, field.name), Real):
                raise CribError(f"{field.name} must be a number, not {brief(value)}")
            object.__setattr__(self, field.name, float(value))
        if not -_MAX_ELO <= self.elo0 < self.elo1 <= _MAX_ELO:
            raise CribError(
                f"elo0 must be below elo1, both within ±{_MAX_ELO}, "
                f"not {self.elo0:g} and {self.elo1:g}"
            )
        if not (0 < self.alpha < 0.5 and 0 < self.beta < 0.5):
            raise CribError(
                f"alpha and beta must lie between 0 and 0.5, not {self.alpha:g} and {self.beta:g}"
            )

    def judge(self, wins: Sample, sides: int) -> SprtResult:
        """Apply the generalised SPRT, which models win rates as normal with unknown variance.

        Args:
            wins: The first agent's win rate in each set of duplicate games so far.
            sides: The number of sides in a game.
        """
        # By Ville's inequality, the error rates stay within alpha and beta however often we test.
        low, high = log(self.beta), -log(self.alpha)
        llr = float(log_likelihood_ratio(self, wins, sides))
        return SprtResult("H0" if llr <= low else "H1" if llr >= high else None, llr, (low, high))


def log_likelihood_ratio(test: Sprt, wins: Sample, sides: int) -> float:
    rate0, rate1 = (expected_win_rate(elo, sides) for elo in (test.elo0, test.elo1))
    # Nearly equal agents split most duplicate deals evenly, so a small sample understates the
    # variance. To make up for that, add imaginary wins and losses, more if alpha or beta is small.
    padding = -log(min(test.alpha, test.beta)) * (wins.mean**2 + (1 - wins.mean) ** 2)
    variance = (wins.scatter + padding) / wins.blocks
    misfit0, misfit1 = (variance + (wins.mean - rate) ** 2 for rate in (rate0, rate1))
    return wins.blocks / 2 * np.log(misfit0 / misfit1)
