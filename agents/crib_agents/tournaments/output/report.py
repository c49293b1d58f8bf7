"""A tournament's results as one HTML page, with no script and nothing to fetch."""

from math import floor, log10
from typing import Any

import numpy as np

from crib_agents.tournaments.figures import FORMAT_VERSION, Difference, Figures, Match
from crib_agents.tournaments.output import text

_MOST_TICKS, _MOST_NAMED = 6, 3


class Axis:
    """An axis that spans some values. Calling it gives a value's place, as a CSS percentage."""

    def __init__(self, *values: float) -> None:
        margin = 0.08 * (max(values) - min(values)) or 1.0
        self.low, self.high = min(values) - margin, max(values) + margin
        least = (self.high - self.low) / _MOST_TICKS
        steps = 10.0 ** floor(log10(least)) * np.array([1, 2, 5, 10])
        step = steps[steps >= least][0]
        self.ticks = (step * np.arange(np.ceil(self.low / step), self.high / step)).tolist()

    def __call__(self, value: float) -> str:
        return f"{100 * (value - self.low) / (self.high - self.low):.2f}%"


def as_html(result: Figures, replays: dict[str, str] | None = None) -> str:
    """Return the HTML report. `replays` maps each replay's file name to its link's text."""
    from crib_env.rendering.html.table import render  # Jinja is slow to import.

    rows, even, scale = result.standings, 0.0, 1
    ranked = [(row.rating or 0, *(row.rating_interval or (0, 0))) for row in rows]
    if result.by_margin:
        words = "rating in points a deal, against the mean of all,", "margin", "margin over"
        leads, form = [(m.margin, *m.margin_interval) for m in result.matches], "+z.3f"
    elif result.matches:
        words = "Elo rating, against the mean of all,", "win rate", "win rate against"
        leads, form = [(m.win_rate, *m.interval) for m in result.matches], ".1%"
        even, scale = 1 / 3 if _is_one_against_two(result) else 1 / 2, 100
    else:
        words = "mean score", "lead", "lead over"
        leads, form = [(d.mean, *d.interval) for d in result.differences], "+z.2f"
        ranked = [(row.mean, *row.interval) for row in rows]
    page = render(
        __package__,
        "report.html.jinja",
        result=result,
        conclusion=conclusion(result),
        text=text,
        format=format,
        names=text.shown_names(result),
        replays=replays,
        format_version=FORMAT_VERSION,
        words=dict(zip(("standing", "comparison", "cross"), words, strict=True)),
        standings_plot=_plot(ranked),
        comparisons_plot=_plot((scale * np.array(leads)).tolist(), scale * even),
        cross=_cross_table(result, [lead for lead, _, _ in leads], even, form),
        most_points=max(sum(row.points.values()) for row in rows) or 1,
        histograms=None if result.matches else _histograms(result),
    )
    return str(page)  # Not `Markup`, which would go into a notebook's <iframe> unescaped.


def _plot(marks: list[tuple[float, ...]], even: float | None = None) -> dict[str, Any]:
    """Return the data to plot (value, low, high) error bars, and a line at `even` to mark a tie."""
    ends = [end for _, low, high in marks for end in (low, high)]
    return {"marks": marks, "even": even, "axis": Axis(*ends, ends[0] if even is None else even)}


def _cross_table(
    result: Figures, leads: list[float], even: float, form: str
) -> dict[tuple[str, str], tuple[str, str]]:
    """Map (agent, opponent) to the text and CSS class of its cell in the head-to-head table."""
    cells, pairs = {}, list[Match | Difference](result.matches or result.differences)
    for pair, lead in zip(pairs, leads, strict=True):
        first, second = pair.agents
        styles = {first: ("ahead", "behind"), second: ("behind", "ahead"), None: ("level", "level")}
        cells[first, second] = format(lead, form), styles[pair.better][0]
        if not _is_one_against_two(result):  # A v two Bs says nothing of B v two As.
            cells[second, first] = format(2 * even - lead, form), styles[pair.better][1]
    return cells


def _histograms(result: Figures) -> dict[str, Any]:
    """Return the template's data for each agent's histogram of solitaire scores, on shared axes."""
    shares = [np.array(row.histogram) / row.games for row in result.standings]
    goals = [goal.score for goal in result.standings[0].goals]
    peak = max(share.max() for share in shares)
    bars = [[(at, part, part / peak) for at, part in enumerate(share) if part] for share in shares]
    axis = Axis(*goals, *(score for own in bars for score, _, _ in own))
    return {"axis": axis, "width": axis(axis.low + 1), "goals": goals, "bars": bars}


def _is_one_against_two(result: Figures) -> bool:
    return result.settings["env_args"].get("players") == 3


def conclusion(result: Figures) -> str:
    """Return the report's summary: which agent is best, and its result against its main rival."""
    first, *others = (row.agent for row in result.standings)
    names = text.shown_names(result)
    leader = names[first]
    if not others:
        (row,) = result.standings
        low, high = row.interval
        return (
            f"{leader} scored {row.mean:.1f} a game over {row.games:,} games. With 95% "
            f"confidence, its true mean is between {low:.1f} and {high:.1f}."
        )
    if result.sprt:
        return _of_sequential_test(result, result.sprt.accepted)
    pairs = result.matches or result.differences
    # Two agents have two matches with three players (A v BB, B v AA), and maybe none in a gauntlet.
    met = {other: [pair for pair in pairs if {first, other} == {*pair.agents}] for other in others}
    winners = {other: {pair.better for pair in met[other]} for other in others}
    ranks_first = f"{leader} ranks first, but"
    if rivals := [other for other in others if other in winners[other]]:
        claim = f"No agent is clearly best: {ranks_first} lost to {_listed(names, rivals)}."
    elif rivals := [other for other in others if winners[other] == {None}]:
        claim = f"{ranks_first} cannot be told apart from {_listed(names, rivals)}."
    elif rivals := [other for other in others if not met[other]]:
        claim = f"{ranks_first} was not compared directly with {_listed(names, rivals)}."
    else:
        whom = _listed(names, others) if len(others) == 1 else "each of the others"
        claim = f"{leader} is best: it is better than {whom}, with 95% confidence."
    closest = next(met[other][0] for other in rivals + others if met[other])
    return f"{claim} {_outcome(closest, result)}"


def _of_sequential_test(result: Figures, accepted: str | None) -> str:
    """Describe an SPRT's decision. Give no confidence interval, as early stopping biases it."""
    test = result.settings["sprt"]
    first, second = map(text.shown_names(result).get, result.matches[0].agents)
    if accepted is None:
        return f"The test has not yet decided whether {first} is better than {second}."
    claim = f"leads {second} by more than {test['elo0']:g} Elo", test["alpha"]
    denial = f"does not lead {second} by as much as {test['elo1']:g} Elo", test["beta"]
    finding, risk = claim if accepted == "H1" else denial
    return f"{first} {finding}, with {100 * (1 - risk):g}% confidence, by a sequential test."


def _outcome(pair: Match | Difference, result: Figures) -> str:
    first, second = map(text.shown_names(result).get, pair.agents)
    if isinstance(pair, Difference):
        lead = text.spread(pair.mean, pair.interval, "+z.2f")
        return f"On the same decks, the lead of {first} over {second} was {lead} points a game."
    if result.by_margin:
        lead = text.spread(pair.margin, pair.margin_interval, "+z.3f")
        return f"The margin of {first} over {second} was {lead} points a deal."
    if _is_one_against_two(result):
        second = f"two copies of {second}, where an equal would win a third"
    return f"{first} won {pair.win_rate:.1%} of {pair.games:,} games against {second}."


def _listed(shown: dict[str, str], agents: list[str]) -> str:
    names = [shown[agent] for agent in agents[:_MOST_NAMED]]
    *most, last = names + ([f"{len(agents) - len(names)} more"] if len(agents) > len(names) else [])
    return f"{', '.join(most)} and {last}" if most else last
