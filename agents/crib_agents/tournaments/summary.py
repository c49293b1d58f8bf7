"""Turns counts into a result.

Every figure is a weighted sum of the line-ups' means. So one method gives the variance of any
figure, over blocks and over a group's runs.
"""

from collections.abc import Sequence
from dataclasses import replace
from math import hypot, sqrt
from typing import Any

import numpy as np

from crib_agents.tournaments.figures import Difference, Goal, Match, Standing
from crib_agents.tournaments.results import Result
from crib_agents.tournaments.schedule import Schedule
from crib_agents.tournaments.stats.counts import Counts
from crib_agents.tournaments.stats.intervals import (
    Interval,
    Sample,
    Z,
    half_width_over_runs,
    mean_interval,
    rate_interval,
)
from crib_agents.tournaments.stats.ratings import fit_ratings, margin_weights
from crib_agents.tournaments.stats.sprt import SprtResult
from crib_env.arrays import Array
from crib_env.games import SCORE_SCALE, SOURCES

_FIRST_DEALS = "first_deals", "first_deal_wins"


def summarise(schedule: Schedule, counts: Counts) -> Result:
    means = _Means(schedule, counts)
    sprt = judge(schedule, counts)
    found: dict[str, Any]
    if schedule.is_solitaire:
        standings = [_solitaire_standing(means, name) for name in schedule.runs]
        found = {"differences": [_difference(means, *pair) for pair in schedule.comparisons]}
    else:
        standings = (_margin_standings if schedule.rules.plays_for_margin else _standings)(means)
        found = {"matches": [_match(means, *pair) for pair in schedule.comparisons]}
    return Result(
        settings=schedule.settings(),
        complete=counts.blocks == schedule.blocks or bool(sprt and sprt.accepted),
        standings=sorted(standings, key=lambda row: (-(row.rating or 0), -row.mean)),
        sprt=sprt,
        first_fault=counts.first_fault,
        **found,
    )


def judge(schedule: Schedule, counts: Counts) -> SprtResult | None:
    if schedule.sprt is None or not counts.blocks:
        return None
    return schedule.sprt.judge(_Means(schedule, counts).sample("wins", np.ones(1)), schedule.sides)


class _Means:
    """Weighted means over the line-ups, with their spread."""

    def __init__(self, schedule: Schedule, counts: Counts) -> None:
        self.schedule, self.counts = schedule, counts
        self.names = np.array([[e.name for e in lineup] for lineup in schedule.lineups], object)
        self.groups = {
            name: np.array([[run in lineup for lineup in schedule.lineups] for run in runs])
            for name, runs in schedule.runs.items()
            if len(runs) > 1
        }
        """For each group, by run and line-up, whether the run plays there."""

    def weights(self, *names: str) -> Array:
        """Equal weights, with sum 1, for the line-ups of these agents in this order."""
        theirs = (self.names == np.array(names, object)).all(axis=1)
        return theirs / theirs.sum()

    def sample(self, measure: str, weights: Array, offset: float = 0.0) -> Sample:
        """Return the sample, by block, of `offset` plus a weighted sum of line-ups' means."""
        blocks, used = self.counts.blocks, np.flatnonzero(weights)
        a_game = weights[used] / self.schedule.sides
        total = a_game @ self.counts.totals[measure][used]
        squares = a_game @ self.counts.products[measure][np.ix_(used, used)] @ a_game
        spreads = [half_width_over_runs(self.by_run(g, measure, weights)) for g in self.groups]
        # Round away floating-point error, so that an even three-player result is exactly even.
        mean = round(float(offset + total / blocks), 14)
        return Sample(blocks, mean, max(float(squares - total**2 / blocks), 0), hypot(*spreads))

    def by_run(self, group: str, measure: str, weights: Array) -> Array:
        """Return a statistic for each run of a group, as if that run were the whole group."""
        means = self.counts.totals[measure] / (self.counts.blocks * self.schedule.sides)
        return len(self.groups[group]) * self.groups[group] @ (weights * means)

    def runs(self, name: str, measure: str, weights: Array, offset: float = 0) -> dict[str, float]:
        if name not in self.groups:
            return {}
        means = (offset + self.by_run(name, measure, weights)).tolist()
        return {run.label: mean for run, mean in zip(self.schedule.runs[name], means, strict=True)}

    def pairs(self) -> tuple[Array, Array]:
        """For each match, the numbers of its two agents, and its weights."""
        names, matches = list(self.schedule.runs), self.schedule.comparisons
        numbers = [[names.index(name) for name in pair] for pair in matches]
        return np.array(numbers), np.array([self.weights(*pair) for pair in matches])

    def margin_interval(self, sample: Sample) -> Interval:
        return mean_interval(sample, (-self.schedule.rules.target, self.schedule.rules.target))

    def games(self, lineups: Array) -> int:
        return int(np.count_nonzero(lineups)) * self.counts.blocks * self.schedule.sides


def _match(means: _Means, first: str, second: str) -> Match:
    weights, schedule, totals = means.weights(first, second), means.schedule, means.counts.totals
    margin = means.sample("margin", weights / (schedule.sides - 1))
    if schedule.rules.plays_for_margin:
        wins = means.sample("half_wins", weights / 2)
        ties = int((totals["half_wins"] - 2 * totals["wins"])[weights > 0].sum())
        better = _better(first, second, means.margin_interval(margin), even=0)
    else:
        wins, ties = means.sample("wins", weights), None
        better = _better(first, second, rate_interval(wins), even=1 / schedule.sides)
    pairs = {
        name: tuple(totals[name][weights > 0].sum(axis=0).tolist())
        for name in ("skunks", "double_skunks", "forfeits")
    }
    return Match(
        agents=(first, second),
        games=means.games(weights),
        win_rate=wins.mean,
        interval=rate_interval(wins),
        margin=margin.mean,
        margin_interval=means.margin_interval(margin),
        better=better,
        ties=ties,
        **pairs,
    )


def _standings(means: _Means) -> list[Standing]:
    schedule, (pairs, weights) = means.schedule, means.pairs()
    matches = [means.sample("wins", row) for row in weights]
    padding = np.array([match.padded().scatter - match.scatter for match in matches])
    rates = np.array([match.padded().mean for match in matches])
    ratings, slopes = fit_ratings(pairs, rates, schedule.sides)
    standings = []
    for name, rating, slope in zip(schedule.runs, ratings.round(6).tolist(), slopes, strict=True):
        # The delta method: near the fit, a rating is a weighted sum of the matches' win rates.
        sample = means.sample("wins", slope @ weights)
        error = sqrt(sample.scatter + slope**2 @ padding) / sample.padded().blocks
        half = round(hypot(Z * error, sample.over_runs), 6)
        standings.append(_standing(means, name, rating, (rating - half, rating + half)))
    return standings


def _standing(means: _Means, name: str, rating: float, rating_interval: Interval) -> Standing:
    """Build an agent's standing. Its win rate is per side played, averaged over its matches."""
    schedule, totals = means.schedule, means.counts.totals
    its_own = means.names == name
    matches = [pair for pair in schedule.comparisons if name in pair]
    # As second agent it wins what the first does not, shared among the sides that it plays.
    shares = np.array([1 if name == first else -1 / (schedule.sides - 1) for first, _ in matches])
    shares = shares / len(matches)
    weights = shares @ np.array([means.weights(*pair) for pair in matches])
    offset = -float(shares[shares < 0].sum())
    wins = replace(means.sample("wins", weights, offset), matches=1 / float(shares @ shares))
    first_deals, first_wins = (int(totals[key][its_own].sum()) for key in _FIRST_DEALS)
    # Counts from release 0.4.0 and before leave out the first deals of forfeited games.
    is_whole = totals["first_deals"].sum() == means.counts.blocks * schedule.games_a_block
    return Standing(
        agent=name,
        games=means.games(weights),
        mean=wins.mean,
        interval=rate_interval(wins),
        points=_points_a_deal(means, name, SOURCES),
        conceded=_points_a_deal(means, name, SOURCES, conceded=True),
        forfeits=int(totals["forfeits"][its_own].sum()),
        runs=means.runs(name, "wins", weights, offset),
        rating=rating,
        rating_interval=rating_interval,
        first_dealer_games=first_deals if is_whole else 0,
        first_dealer_wins=first_wins if is_whole else 0,
    )


def _margin_standings(means: _Means) -> list[Standing]:
    """Build the standings by margin. An agent's margin is the mean over its matches."""
    (pairs, by_match), standings = means.pairs(), []
    for number, (name, slope) in enumerate(
        zip(means.schedule.runs, margin_weights(pairs), strict=True)
    ):
        signs = (pairs == number) @ [1, -1]
        weights = signs @ by_match / np.count_nonzero(signs)
        margin, rating = (means.sample("margin", each) for each in (weights, slope @ by_match))
        standings.append(
            Standing(
                agent=name,
                games=means.games(weights),
                mean=margin.mean,
                interval=means.margin_interval(margin),
                points=_points_a_deal(means, name, ("pegging",)),
                conceded=_points_a_deal(means, name, ("pegging",), conceded=True),
                forfeits=int(means.counts.totals["forfeits"][means.names == name].sum()),
                runs=means.runs(name, "margin", weights),
                rating=rating.mean,
                rating_interval=means.margin_interval(rating),
            )
        )
    return standings


def _points_a_deal(
    means: _Means, name: str, sources: Sequence[str], conceded: bool = False
) -> dict[str, float]:
    scorers = (means.names[:, ::-1] if conceded else means.names) == name
    deals, points = (means.counts.totals[key][scorers].sum(axis=0) for key in ("deals", "points"))
    return {
        f"{role}_{source}": float(points[has_crib, SOURCES.index(source)] / max(deals[has_crib], 1))
        for role, has_crib in (("dealer", 1), ("pone", 0))
        for source in sources
        if has_crib or source not in ("heels", "crib")
    }


def _solitaire_standing(means: _Means, name: str) -> Standing:
    weights = means.weights(name)
    score, games = means.sample("score", weights), means.games(weights)
    totals = {key: values[weights > 0].sum(axis=0) for key, values in means.counts.totals.items()}
    reached = {int(goal): means.sample(key, weights) for goal, key in _under("goal/", totals)}
    return Standing(
        agent=name,
        games=games,
        mean=score.mean,
        interval=mean_interval(score, (0, SCORE_SCALE)),
        points={source: int(totals[key]) / games for source, key in _under("points/", totals)},
        forfeits=int(totals["forfeits"]),
        runs=means.runs(name, "score", weights),
        goals=[Goal(score=g, rate=s.mean, interval=rate_interval(s)) for g, s in reached.items()],
        histogram=np.trim_zeros(totals["histogram"], "b").tolist(),
    )


def _difference(means: _Means, first: str, second: str) -> Difference:
    lead = means.sample("score", means.weights(first) - means.weights(second))
    interval = mean_interval(lead, (-SCORE_SCALE, SCORE_SCALE))
    better = _better(first, second, interval, even=0)
    return Difference(agents=(first, second), mean=lead.mean, interval=interval, better=better)


def _better(first: str, second: str, interval: Interval, even: float) -> str | None:
    return first if interval[0] > even else second if interval[1] < even else None


def _under(prefix: str, totals: dict[str, Array]) -> list[tuple[str, str]]:
    return [(key.removeprefix(prefix), key) for key in totals if key.startswith(prefix)]
