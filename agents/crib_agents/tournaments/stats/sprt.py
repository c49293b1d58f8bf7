"""The sequential probability ratio test, which ends a match as soon as it is decided."""

from dataclasses import dataclass, fields
from math import log
from numbers import Real

import numpy as np

from crib_agents.tournaments.stats.intervals import Sample
from crib_agents.tournaments.stats.ratings import expected_win_rate
from crib_env.checks import CribError, brief

_MAX_ELO = 1000


@dataclass(frozen=True)
class SprtResult:
    accepted: str | None
    """ "H0", "H1", or None while the ratio is between its bounds."""
    llr: float
    """The log of the likelihood ratio, H1 over H0."""
    bounds: tuple[float, float]


@dataclass(frozen=True)
class Sprt:
    """Tests H0, the first agent leads by `elo0` rating points, against H1, it leads by `elo1`.

    Args:
        elo0: The first agent's lead under H0.
        elo1: Its lead under H1.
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
        """Apply the generalised test, which takes blocks' win rates as normal, of unknown variance.

        Args:
            wins: The first agent's win rates over the blocks so far.
            sides: The number of sides in a game.
        """
        llr, (low, high) = float(log_likelihood_ratio(self, wins, sides)), bounds(self)
        return SprtResult("H0" if llr <= low else "H1" if llr >= high else None, llr, (low, high))


def log_likelihood_ratio(test: Sprt, wins: Sample, sides: int) -> float:
    rate0, rate1 = (expected_win_rate(elo, sides) for elo in (test.elo0, test.elo1))
    # Between nearly equal agents few blocks differ, so early samples understate the variance. Pad
    # it with some all-won and all-lost blocks, and with more for a lower error rate.
    padding = -log(min(test.alpha, test.beta)) * (wins.mean**2 + (1 - wins.mean) ** 2)
    variance = (wins.scatter + padding) / wins.blocks
    misfit0, misfit1 = (variance + (wins.mean - rate) ** 2 for rate in (rate0, rate1))
    return wins.blocks / 2 * np.log(misfit0 / misfit1)


def bounds(test: Sprt) -> tuple[float, float]:
    """Return the bounds of Ville's inequality, which hold however often the test is looked at."""
    return log(test.beta), -log(test.alpha)
