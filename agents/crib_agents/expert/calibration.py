"""Calibrates the expert's chances of winning against the results of its games with itself.

The raw estimates assume that the opponent pegs for points. Near the end the opponent pegs to win,
so the estimates are too optimistic there. A fitted `Calibration` removes that bias. It never
changes which move ranks above another, so the expert plays the same.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit

from crib_agents.expert.player import Expert
from crib_agents.expert.tables import RACE, Calibration, Tables
from crib_agents.expert.values import chances_of_winning, confidence, situations
from crib_agents.pegging.hands import DEALER, PONE
from crib_env.arrays import Array
from crib_env.engine import GameBatch
from crib_env.games import Rules, make_rules
from crib_env.views import View

STAGES = ("discard", "first card", "second card", "third card")
REACH = 48
"""When both players need at least this many points, the estimates need no correction."""
UNCALIBRATED = Calibration(*np.zeros((2, len(STAGES), 2, REACH + 1, REACH + 1)))
_BATCH = 2000
_ROUNDS = 8
"""The number of iterations of Newton's method."""


class Outcomes(NamedTuple):
    """The estimates and results of many games. The last axis of each array is the game."""

    told: Array
    """The win probability estimated in the first deal, by [stage, role]. NaN if not recorded."""
    needs: Array
    """Both players' points to go at each estimate, by [stage, estimator's role, player's role]."""
    won: Array
    """Whether each role won the game, by [role]."""

    @classmethod
    def join(cls, parts: Sequence["Outcomes"]) -> "Outcomes":
        return cls(*(np.concatenate(arrays, axis=-1) for arrays in zip(*parts, strict=True)))


def play_from(
    tables: Tables, needs: tuple[int, int], games: Sequence[int], seed: int, stream: str
) -> Outcomes:
    """Play the expert against itself. `needs` is the pone's and the dealer's points to go.

    `games` says, for each of STAGES, in how many games to record the estimated win probability.
    """
    parts = []
    for done in range(0, max(games), _BATCH):
        batch = GameBatch(make_rules(View.env), min(max(games) - done, _BATCH))
        expert = _AskedExpert(tables, np.subtract(games, done), len(batch.rows))
        batch.seed(seed, stream, (needs[PONE] << 48 | needs[DEALER] << 32) + done + batch.rows)
        batch.games["seated"], batch.games["next_dealer"] = batch.seating.register(expert), DEALER
        batch.games["next_scores"][:, :2] = batch.games["target"][:, None] - needs
        batch.start(batch.rows)
        won = batch.games["winner"] == np.array([[PONE], [DEALER]])
        parts.append(Outcomes(expert.told, expert.needs, won))
    return Outcomes.join(parts)


class _AskedExpert(Expert):
    """An expert that records its chance of winning at each move of the first deal."""

    def __init__(self, tables: Tables, asked: Array, games: int) -> None:
        self._tables, self._asked = tables, asked
        self.told = np.full((len(STAGES), 2, games), np.nan, np.float32)
        self.needs = np.zeros((len(STAGES), 2, 2, games), np.int8)

    @property
    def tables(self) -> Tables:
        return self._tables

    def choose(self, rules: Rules, games: Array, rows: Array) -> Array:
        stages, roles, needs = situations(games, rows)
        for stage, asked in enumerate(self._asked):
            at = (games["deal"][rows] == 0) & (stages == stage) & (rows < asked)
            if at.any():
                chances = chances_of_winning(self.tables, games, rows[at], stage == 0)
                self.told[stage, roles[at], rows[at]] = chances.max(axis=1)
                self.needs[stage, roles[at], :, rows[at]] = needs[at]
        return super().choose(rules, games, rows)


def fit(outcomes: Outcomes) -> Calibration:
    """Fit a calibration to the uncalibrated win probabilities and the results of some games.

    Later stages of the deal are fitted first. Their fitted probabilities replace the game results
    as targets for earlier cards, since they have the same mean and less variance.
    """
    calibration = Calibration(*np.zeros_like(UNCALIBRATED))
    results = outcomes.won.astype(float)
    for stage in reversed(range(len(STAGES))):
        for role in (PONE, DEALER):
            told = outcomes.told[stage, role].astype(float)
            at = np.flatnonzero((told > 1e-6) & (told < 1 - 1e-6))
            needs = np.minimum(outcomes.needs[stage, role][:, at].T, REACH)
            targets = (results if stage else outcomes.won)[role, at]
            lines, results[role, at] = _fit_lines(logit(told[at]), targets, needs, stage == 0)
            calibration.shifts[stage, role], calibration.stretches[stage, role] = lines
    return calibration


def _fit_lines(odds: Array, targets: Array, needs: Array, discards: bool) -> tuple[Array, Array]:
    """Fit a logistic regression whose intercept and slope vary smoothly with the game's score.

    Each has a Gaussian process prior. Return both at every score, and the fitted probabilities.
    """
    grid = np.indices((REACH + 1, REACH + 1)).reshape(2, -1).T
    seen, cells = np.unique(needs @ np.array([REACH + 1, 1]), return_inverse=True)
    broad, fine = (_rbf_kernel(grid, grid[seen], reach) for reach in (0.7, 0.22))
    # Do not smooth across the boundary at RACE points to go, where discards get another estimator.
    if discards:
        fine *= (grid.max(axis=1) > RACE)[:, None] == (grid[seen].max(axis=1) > RACE)
    priors = 0.5**2 * broad + 0.15**2 * fine, 0.2**2 * broad
    inputs, lines = (np.ones_like(odds), confidence(odds)), np.zeros((2, len(grid)))
    for part in [0, 1] * _ROUNDS:
        chances = expit(odds + (lines[:, seen[cells]] * inputs).sum(axis=0))
        errors, variances = targets - chances, chances * (1 - chances)
        precision = variances.sum() / (errors @ errors)
        slopes = precision * np.bincount(cells, inputs[part] * errors)
        curves = precision * np.bincount(cells, inputs[part] ** 2 * variances)
        system = np.eye(len(seen)) + curves[:, None] * priors[part][seen]
        lines[part] = priors[part] @ np.linalg.solve(system, slopes + curves * lines[part, seen])
    return lines.reshape(2, REACH + 1, REACH + 1), chances


def _rbf_kernel(some: Array, others: Array, reach: float) -> Array:
    """Return the prior covariance between scores, from the logs of each player's points to go."""
    gaps = np.log(np.maximum(some, 1))[:, None] - np.log(np.maximum(others, 1))
    rows, columns = (
        np.minimum((REACH - n.min(axis=1)) / (REACH - RACE), 1) for n in (some, others)
    )
    return rows[:, None] * np.exp(-((gaps / reach) ** 2).sum(axis=2) / 2) * columns
