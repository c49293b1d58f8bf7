"""95% intervals over blocks. The games of one block share their cards, so are not independent."""

from dataclasses import dataclass, replace
from math import hypot, sqrt
from typing import TypeAlias

import numpy as np
from scipy.special import ndtri, stdtrit

from crib_env.arrays import Array

Interval: TypeAlias = tuple[float, float]
_QUANTILE = 0.975
Z = float(ndtri(_QUANTILE))


@dataclass(frozen=True)
class Sample:
    """The summary of a sample that has one number for each block."""

    blocks: int
    mean: float
    scatter: float
    """The sum of squared deviations from the mean."""
    over_runs: float = 0.0
    """The interval's half-width that comes from the differences between a group's runs alone."""
    matches: float = 1.0
    """The number of matches that a rate averages. Each match gets its own padding."""

    def padded(self) -> "Sample":
        """Return this sample of win rates with two blocks added: one all lost and one all won.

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
    """Return Student's 95% interval. With only one block, return the whole possible range."""
    if sample.blocks < 2:
        return possible
    half = hypot(_student(sample.blocks, sample.scatter), sample.over_runs)
    return max(sample.mean - half, possible[0]), min(sample.mean + half, possible[1])


def half_width_over_runs(means: Array) -> float:
    return _student(len(means), float(np.var(means)) * len(means))


def _student(n: int, scatter: float) -> float:
    return float(stdtrit(n - 1, _QUANTILE)) * sqrt(scatter / (n - 1) / n)
