"""From counts to a result.

Every figure is a weighted sum of the line-ups' means, so one method gives its spread over blocks
and over a group's runs.
"""

from dataclasses import replace
from math import hypot, sqrt
from typing import Any

import numpy as np

from crib_agents.tournaments.results import Difference, Goal, Match, Result, Standing
from crib_agents.tournaments.schedule import Plan
from crib_agents.tournaments.stats.counts import Counts
from crib_agents.tournaments.stats.intervals import (
    Interval,
    Sample,
    Z,
    half_width_over_runs,
    mean_interval,
    rate_interval,
)
from crib_agents.tournaments.stats.ratings import fit_ratings
from crib_agents.tournaments.stats.sprt import SprtResult
from crib_env.engine import SCORE_SCALE, SOURCES, Array


def summarise(plan: Plan, counts: Counts) -> Result:
    figures = _Figures(plan, counts)
    sprt = judge(plan, counts)
    found: dict[str, Any]
    if plan.is_solitaire:
        standings = [_solitaire_standing(figures, name) for name in plan.runs]
        found = {"differences": [_difference(figures, *pair) for pair in plan.comparisons]}
    else:
        standings = [_standing(figures, name, *rated) for name, rated in _ratings(figures).items()]
        found = {"matches": [_match(figures, *pair) for pair in plan.comparisons]}
    return Result(
        settings=plan.settings(),
        complete=counts.blocks == plan.blocks or bool(sprt and sprt.accepted),
        standings=sorted(standings, key=lambda row: (-(row.rating or 0), -row.mean)),
        sprt=sprt,
        first_fault=counts.first_fault,
        **found,
    )


def judge(plan: Plan, counts: Counts) -> SprtResult | None:
    if plan.sprt is None or not counts.blocks:
        return None
    return plan.sprt.judge(_Figures(plan, counts).sample("wins", np.ones(1)), plan.sides)


class _Figures:
    def __init__(self, plan: Plan, counts: Counts) -> None:
        self.plan, self.counts = plan, counts
        self.names = np.array([[e.name for e in lineup] for lineup in plan.lineups], object)
        self.groups = {
            name: np.array([[run in lineup for lineup in plan.lineups] for run in runs])
            for name, runs in plan.runs.items()
            if len(runs) > 1
        }
        """For each group, by run and line-up, whether the run plays there."""

    def weights(self, *names: str) -> Array:
        """Equal weights, with sum 1, for the line-ups of these agents in this order."""
        theirs = (self.names == np.array(names, object)).all(axis=1)
        return theirs / theirs.sum()

    def sample(self, measure: str, weights: Array, offset: float = 0.0) -> Sample:
        """Of `offset` plus the weighted sum of the line-ups' means a game."""
        blocks, used = self.counts.blocks, np.flatnonzero(weights)
        a_game = weights[used] / self.plan.sides
        total = a_game @ self.counts.totals[measure][used]
        squares = a_game @ self.counts.products[measure][np.ix_(used, used)] @ a_game
        spreads = [half_width_over_runs(self.by_run(g, measure, weights)) for g in self.groups]
        # Rounded, so that thirds leave an even result exactly even.
        mean = round(float(offset + total / blocks), 14)
        return Sample(blocks, mean, max(float(squares - total**2 / blocks), 0), hypot(*spreads))

    def by_run(self, group: str, measure: str, weights: Array) -> Array:
        """The group's part of a figure, were each of its runs to stand for all."""
        means = self.counts.totals[measure] / (self.counts.blocks * self.plan.sides)
        return len(self.groups[group]) * self.groups[group] @ (weights * means)

    def runs(self, name: str, measure: str, weights: Array, offset: float = 0) -> dict[str, float]:
        if name not in self.groups:
            return {}
        means = (offset + self.by_run(name, measure, weights)).tolist()
        return {run.label: mean for run, mean in zip(self.plan.runs[name], means, strict=True)}

    def games(self, lineups: Array) -> int:
        return int(np.count_nonzero(lineups)) * self.counts.blocks * self.plan.sides


def _match(figures: _Figures, first: str, second: str) -> Match:
    weights, plan = figures.weights(first, second), figures.plan
    wins = figures.sample("wins", weights)
    margin = figures.sample("margin", weights / (plan.sides - 1))
    pairs = {
        name: tuple(figures.counts.totals[name][weights > 0].sum(axis=0).tolist())
        for name in ("skunks", "double_skunks", "forfeits")
    }
    return Match(
        agents=(first, second),
        games=figures.games(weights),
        win_rate=wins.mean,
        interval=rate_interval(wins),
        margin=margin.mean,
        margin_interval=mean_interval(margin, (-plan.rules.target, plan.rules.target)),
        better=_better(first, second, rate_interval(wins), even=1 / plan.sides),
        **pairs,
    )


def _ratings(figures: _Figures) -> dict[str, tuple[float, Interval]]:
    plan, names = figures.plan, list(figures.plan.runs)
    weights = np.array([figures.weights(*pair) for pair in plan.comparisons])
    matches = [figures.sample("wins", row) for row in weights]
    padding = np.array([match.padded().scatter - match.scatter for match in matches])
    ratings, slopes = fit_ratings(
        np.array([[names.index(name) for name in pair] for pair in plan.comparisons]),
        np.array([match.padded().mean for match in matches]),
        plan.sides,
    )
    rated = {}
    for name, rating, slope in zip(names, ratings.round(6).tolist(), slopes, strict=True):
        # Near the fit, a rating is a weighted sum of win rates like any other figure.
        sample = figures.sample("wins", slope @ weights)
        error = sqrt(sample.scatter + slope**2 @ padding) / sample.padded().blocks
        half = round(hypot(Z * error, sample.over_runs), 6)
        rated[name] = rating, (rating - half, rating + half)
    return rated


def _standing(figures: _Figures, name: str, rating: float, rating_interval: Interval) -> Standing:
    """The win rate is the mean over the agent's matches, for each side that it plays."""
    plan, totals = figures.plan, figures.counts.totals
    its_own = figures.names == name
    matches = [pair for pair in plan.comparisons if name in pair]
    # As second agent it wins what the first does not, shared among the sides that it plays.
    shares = np.array([1 if name == first else -1 / (plan.sides - 1) for first, _ in matches])
    shares = shares / len(matches)
    weights = shares @ np.array([figures.weights(*pair) for pair in matches])
    offset = -float(shares[shares < 0].sum())
    wins = replace(figures.sample("wins", weights, offset), matches=1 / float(shares @ shares))
    deals = totals["deals"][its_own].sum(axis=0)
    a_deal = totals["points"][its_own].sum(axis=0) / np.maximum(deals, 1)[:, None]
    return Standing(
        agent=name,
        games=figures.games(weights),
        mean=wins.mean,
        interval=rate_interval(wins),
        points={
            f"{role}_{source}": float(a_deal[has_crib, column])
            for role, has_crib in (("dealer", 1), ("pone", 0))
            for column, source in enumerate(SOURCES)
            if has_crib or source not in ("heels", "crib")
        },
        forfeits=int(totals["forfeits"][its_own].sum()),
        runs=figures.runs(name, "wins", weights, offset),
        rating=rating,
        rating_interval=rating_interval,
        first_dealer_games=int(totals["first_deals"][its_own].sum()),
        first_dealer_wins=int(totals["first_deal_wins"][its_own].sum()),
    )


def _solitaire_standing(figures: _Figures, name: str) -> Standing:
    weights = figures.weights(name)
    score, games = figures.sample("score", weights), figures.games(weights)
    totals = {key: values[weights > 0].sum(axis=0) for key, values in figures.counts.totals.items()}
    reached = {int(goal): figures.sample(key, weights) for goal, key in _under("goal/", totals)}
    return Standing(
        agent=name,
        games=games,
        mean=score.mean,
        interval=mean_interval(score, (0, SCORE_SCALE)),
        points={source: int(totals[key]) / games for source, key in _under("points/", totals)},
        forfeits=int(totals["forfeits"]),
        runs=figures.runs(name, "score", weights),
        goals=[Goal(score=g, rate=s.mean, interval=rate_interval(s)) for g, s in reached.items()],
        histogram=np.trim_zeros(totals["histogram"], "b").tolist(),
    )


def _difference(figures: _Figures, first: str, second: str) -> Difference:
    lead = figures.sample("score", figures.weights(first) - figures.weights(second))
    interval = mean_interval(lead, (-SCORE_SCALE, SCORE_SCALE))
    better = _better(first, second, interval, even=0)
    return Difference(agents=(first, second), mean=lead.mean, interval=interval, better=better)


def _better(first: str, second: str, interval: Interval, even: float) -> str | None:
    return first if interval[0] > even else second if interval[1] < even else None


def _under(prefix: str, totals: dict[str, Array]) -> list[tuple[str, str]]:
    return [(key.removeprefix(prefix), key) for key in totals if key.startswith(prefix)]
