"""Turns a tournament's counts into its `Result`.

A pairing is two entrants that play each other (one, in a solitaire). Each statistic is a weighted
sum of the pairings' mean results, so `_Means.sample` can give the variance of any statistic, both
over deals and over an agent's training runs.
"""

import html
import json
from collections.abc import Iterator
from dataclasses import asdict, replace
from math import hypot, sqrt
from typing import Any

import numpy as np

from crib_agents.tournaments import figures, statistics
from crib_agents.tournaments.counts import Counts
from crib_agents.tournaments.figures import Difference, Figures, Goal, Match, Standing
from crib_agents.tournaments.output.report import as_html
from crib_agents.tournaments.output.text import as_text
from crib_agents.tournaments.schedule import Schedule
from crib_agents.tournaments.statistics import Interval, Sample, SprtResult, rate_interval
from crib_env.arrays import Array
from crib_env.games import SCORE_SCALE, SOURCES


class Result(Figures):
    """What a tournament found. It prints as tables, and every interval is 95%.

    Attributes:
        settings: All that is needed to play the tournament again.
        complete: False in the files of a tournament that was stopped.
        standings: A row for each agent or group, the best first.
        matches: The head-to-head result of each match. It is empty in a solitaire.
        differences: In a solitaire, the mean difference in score between each pair of agents.
        sprt: The state of the sequential test, if there was one.
        first_fault: What went wrong in the first game that was forfeited.
    """

    def to_dict(self) -> dict[str, Any]:
        """Return the results as `crib tournament --json` prints them."""
        content = asdict(self)
        del content["differences" if self.matches else "matches"]
        for match in content.get("matches", ()):
            if match["ties"] is None:
                del match["ties"]
        header = {"format_version": figures.FORMAT_VERSION, "env": self.env, "seed": self.seed}
        return json.loads(json.dumps(header | content))  # This turns tuples into lists.

    def _repr_html_(self) -> str:
        page, style = html.escape(as_html(self)), "width:100%;height:640px;border:0"
        return f'<iframe title="Tournament" sandbox srcdoc="{page}" style="{style}"></iframe>'

    def __repr__(self) -> str:
        return as_text(self)


def summarise(schedule: Schedule, counts: Counts) -> Result:
    means, sprt = _Means(schedule, counts), judge(schedule, counts)
    pairs, is_solitaire = schedule.comparisons, schedule.is_solitaire
    by_matches = _standings_by_margin if schedule.rules.plays_for_margin else _standings_by_wins
    standings = _standings_by_score(means) if is_solitaire else by_matches(means)
    return Result(
        settings=schedule.settings(),
        complete=counts.blocks == schedule.blocks or bool(sprt and sprt.accepted),
        standings=sorted(standings, key=lambda row: (-(row.rating or 0), -row.mean)),
        matches=[] if is_solitaire else [_match(means, *pair) for pair in pairs],
        differences=[_difference(means, *pair) for pair in pairs] if is_solitaire else [],
        sprt=sprt,
        first_fault=counts.first_fault,
    )


def judge(schedule: Schedule, counts: Counts) -> SprtResult | None:
    if schedule.sprt is None or not counts.blocks:
        return None
    wins = _Means(schedule, counts).sample("wins", np.ones(1))
    return schedule.sprt.judge(wins, schedule.rules.sides)


class _Means:
    """Computes statistics as weighted sums of the mean result of each pairing of entrants."""

    def __init__(self, schedule: Schedule, counts: Counts) -> None:
        self.schedule, self.counts, self.sides = schedule, counts, schedule.rules.sides
        row_of = {member.entrant: member.row for member in schedule.members}
        self.names = np.array([[row_of[e] for e in pair] for pair in schedule.pairings], object)
        self.groups = {
            name: np.array([[run in pairing for pairing in schedule.pairings] for run in runs])
            for name, runs in schedule.runs.items()
            if len(runs) > 1
        }
        """For each group of training runs, a boolean matrix: does run i play in pairing j?"""

    def weights(self, *names: str) -> Array:
        """Return weights that average all pairings of these agents, and give other pairings 0."""
        theirs = (self.names == np.array(names, object)).all(axis=1)
        return theirs / theirs.sum()

    def sample(self, measure: str, weights: Array, offset: float = 0.0) -> Sample:
        """Estimate `offset + weights @ means`, where `means` is each pairing's mean `measure`."""
        blocks, used = self.counts.blocks, np.flatnonzero(weights)
        a_game = weights[used] / self.sides
        total = a_game @ self.counts.totals[measure][used]
        squares = a_game @ self.counts.products[measure][np.ix_(used, used)] @ a_game
        by_run = (self._by_run(group, measure, weights) for group in self.groups)
        over_runs = hypot(*map(statistics.half_width_over_runs, by_run))
        # Round away floating-point error, so that a drawn three-player match shows no false lead.
        mean = round(float(offset + total / blocks), 14)
        return Sample(blocks, mean, max(float(squares - total**2 / blocks), 0), over_runs)

    def _by_run(self, group: str, measure: str, weights: Array) -> Array:
        """Recompute a statistic for each training run in `group`, using only that run's games."""
        means = self.counts.totals[measure] / (self.counts.blocks * self.sides)
        return len(self.groups[group]) * self.groups[group] @ (weights * means)

    def interval(self, measure: str, sample: Sample) -> Interval:
        if measure == "wins":
            return rate_interval(sample)
        most = self.schedule.rules.target if measure == "margin" else SCORE_SCALE
        return statistics.mean_interval(sample, (0 if measure == "score" else -most, most))

    def matches(self) -> tuple[Array, Array]:
        """Return two matrices with a row per match: +1 and -1 for its agents, and its `weights`."""
        names, matches = np.array(list(self.schedule.runs), object), self.schedule.comparisons
        design = [1.0 * (names == first) - (names == second) for first, second in matches]
        return np.array(design), np.array([self.weights(*pair) for pair in matches])

    def games(self, weights: Array) -> int:
        return int(np.count_nonzero(weights)) * self.counts.blocks * self.sides

    def total(self, name: str, key: str) -> int:
        """Return one agent's sum of a count, such as "forfeits", over all its pairings."""
        return int(self.counts.totals[key].reshape(self.names.shape)[self.names == name].sum())

    def standing(
        self, name: str, measure: str, weights: Array, offset: float = 0, matches: float = 1.0
    ) -> Standing:
        """Build an agent's row of the standings, with the fields that all kinds of game share."""
        sample, runs = replace(self.sample(measure, weights, offset), matches=matches), {}
        if name in self.groups:
            means = (offset + self._by_run(name, measure, weights)).tolist()
            runs = dict(zip(self.schedule.runs[name], means, strict=True))
        return Standing(
            agent=name,
            games=self.games(weights),
            mean=sample.mean,
            interval=self.interval(measure, sample),
            points=self._points(name, self.names),
            conceded={} if self.sides == 1 else self._points(name, self.names[:, ::-1]),
            forfeits=self.total(name, "forfeits"),
            runs=runs,
        )

    def _points(self, name: str, scorers: Array) -> dict[str, float]:
        """Return the mean points from hands, cribs and so on of the sides that `scorers` labels
        `name`. Pass `self.names` for an agent's own points, or swap its columns for opponents'."""
        totals = self.counts.totals
        if self.sides == 1:
            games, keys = self.games(self.weights(name)), [k for k in totals if "points/" in k]
            return {key.removeprefix("points/"): self.total(name, key) / games for key in keys}
        deals, points = (totals[key][scorers == name].sum(axis=0) for key in ("deals", "points"))
        sources = ("pegging",) if self.schedule.rules.plays_for_margin else SOURCES
        return {
            f"{role}_{source}": float(points[crib, SOURCES.index(source)] / max(deals[crib], 1))
            for role, crib in (("dealer", 1), ("pone", 0))
            for source in sources
            if crib or source not in ("heels", "crib")
        }


def _match(means: _Means, first: str, second: str) -> Match:
    weights, totals = means.weights(first, second), means.counts.totals
    margin = means.sample("margin", weights / (means.sides - 1))
    margin_interval = means.interval("margin", margin)
    if means.schedule.rules.plays_for_margin:
        wins = means.sample("half_wins", weights / 2)
        ties = int((totals["half_wins"] - 2 * totals["wins"])[weights > 0].sum())
        better = _better(first, second, margin_interval, even=0)
    else:
        wins, ties = means.sample("wins", weights), None
        better = _better(first, second, rate_interval(wins), even=1 / means.sides)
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
        margin_interval=margin_interval,
        better=better,
        ties=ties,
        **pairs,
    )


def _standings_by_wins(means: _Means) -> Iterator[Standing]:
    """Yield each agent's standing, with its Elo rating and its mean win rate over its matches."""
    (design, by_match), counts = means.matches(), means.counts
    matches = [means.sample("wins", weights) for weights in by_match]
    padding = np.array([match.padded().scatter - match.scatter for match in matches])
    rates = np.array([match.padded().mean for match in matches])
    ratings, slopes = statistics.fit_ratings(design, rates, means.sides)
    # Tournaments saved by release 0.4.0 or earlier do not say who dealt first in forfeited games.
    is_whole = counts.totals["first_deals"].sum() == means.schedule.games_in(counts.blocks)
    rows = zip(means.schedule.runs, design.T, ratings.round(6).tolist(), slopes, strict=True)
    for name, signs, rating, slope in rows:
        # The delta method: to get a rating's error, treat it as linear in the matches' win rates.
        sample = means.sample("wins", slope @ by_match)
        error = sqrt(sample.scatter + slope**2 @ padding) / sample.padded().blocks
        half = round(hypot(statistics.Z * error, sample.over_runs), 6)
        # A match stores only its first agent's win rate p. An opponent's is (1 - p) / (sides - 1).
        shares = np.where(signs > 0, 1, -1 / (means.sides - 1))[signs != 0] / abs(signs).sum()
        offset, weights = -float(shares[shares < 0].sum()), shares @ by_match[signs != 0]
        yield replace(
            means.standing(name, "wins", weights, offset, 1 / float(shares @ shares)),
            rating=rating,
            rating_interval=(rating - half, rating + half),
            first_dealer_games=means.total(name, "first_deals") if is_whole else 0,
            first_dealer_wins=means.total(name, "first_deal_wins") if is_whole else 0,
        )


def _standings_by_margin(means: _Means) -> Iterator[Standing]:
    """Fit ratings by least squares, so that a rating gap predicts a match's margin per deal."""
    design, by_match = means.matches()
    slopes = np.linalg.pinv(design)
    for name, signs, slope in zip(means.schedule.runs, design.T, slopes, strict=True):
        row = means.standing(name, "margin", signs @ by_match / np.count_nonzero(signs))
        rating = means.sample("margin", slope @ by_match)
        yield replace(row, rating=rating.mean, rating_interval=means.interval("margin", rating))


def _standings_by_score(means: _Means) -> Iterator[Standing]:
    for name in means.schedule.runs:
        weights, totals, goals = means.weights(name), means.counts.totals, []
        for score in means.schedule.rules.goals:
            reached = means.sample(f"goal/{score}", weights)
            goals.append(Goal(score=score, rate=reached.mean, interval=rate_interval(reached)))
        histogram = np.trim_zeros(totals["histogram"][weights > 0].sum(axis=0), "b").tolist()
        yield replace(means.standing(name, "score", weights), goals=goals, histogram=histogram)


def _difference(means: _Means, first: str, second: str) -> Difference:
    lead = means.sample("score", means.weights(first) - means.weights(second))
    better = _better(first, second, interval := means.interval("lead", lead), even=0)
    return Difference(agents=(first, second), mean=lead.mean, interval=interval, better=better)


def _better(first: str, second: str, interval: Interval, even: float) -> str | None:
    return first if interval[0] > even else second if interval[1] < even else None
