"""A result as one HTML page, with no script and nothing to fetch."""

from dataclasses import dataclass
from functools import cache
from math import floor, log10
from typing import TYPE_CHECKING, Any

import numpy as np

from crib_agents.tournaments.figures import FORMAT_VERSION, Figures
from crib_agents.tournaments.output import text
from crib_agents.tournaments.output.conclusion import conclusion
from crib_agents.tournaments.output.labels import shown_names, visible
from crib_agents.tournaments.stats.intervals import Interval

if TYPE_CHECKING:
    from jinja2 import Template

_MOST_TICKS = 6


@dataclass(frozen=True)
class Axis:
    """Turns values into percentages of a plot's width."""

    low: float
    high: float

    @classmethod
    def around(cls, *values: float) -> "Axis":
        margin = 0.08 * (max(values) - min(values)) or 1.0
        return cls(min(values) - margin, max(values) + margin)

    def __call__(self, value: float) -> str:
        return f"{100 * (value - self.low) / (self.high - self.low):.2f}%"

    @property
    def ticks(self) -> list[float]:
        least = (self.high - self.low) / _MOST_TICKS
        steps = 10.0 ** floor(log10(least)) * np.array([1, 2, 5, 10])
        step = steps[steps >= least][0]
        return (step * np.arange(np.ceil(self.low / step), self.high / step)).tolist()


@dataclass(frozen=True)
class IntervalPlot:
    """A column of a table, with a point and its interval for each row."""

    marks: list[tuple[float, Interval]]
    even: float | None = None
    """The value at which two agents are level."""

    @property
    def axis(self) -> Axis:
        ends = [end for _, interval in self.marks for end in interval]
        return Axis.around(*ends, *([] if self.even is None else [self.even]))


def as_html(result: Figures, replays: dict[str, str] | None = None) -> str:
    """Return the page. `replays` maps each replay's file name to its link's text."""
    even = 1 / 3 if result.settings["env_args"].get("players") == 3 else 1 / 2
    rows = result.standings
    rated = [(row.rating or 0, row.rating_interval or (0, 0)) for row in rows]
    if result.by_margin:
        words = "rating in points a deal, against the mean of all,", "margin", "margin over"
        standings = IntervalPlot(rated)
        comparisons = IntervalPlot([(m.margin, m.margin_interval) for m in result.matches], 0)
    elif result.matches:
        words = "Elo rating, against the mean of all,", "win rate", "win rate against"
        standings = IntervalPlot(rated)
        rates = [
            (100 * m.win_rate, (100 * m.interval[0], 100 * m.interval[1])) for m in result.matches
        ]
        comparisons = IntervalPlot(rates, 100 * even)
    else:
        words = "mean score", "lead", "lead over"
        standings = IntervalPlot([(row.mean, row.interval) for row in rows])
        comparisons = IntervalPlot([(row.mean, row.interval) for row in result.differences], 0)
    return _template().render(
        result=result,
        conclusion=conclusion(result),
        text=text,
        names=shown_names(result),
        replays=replays,
        format_version=FORMAT_VERSION,
        words=dict(zip(("standing", "comparison", "cross"), words, strict=True)),
        standings_plot=standings,
        comparisons_plot=comparisons,
        cross=_cross_table(result),
        most_points=max(sum(row.points.values()) for row in rows) or 1,
        histograms=None if result.matches else _histograms(result),
    )


def _cross_table(result: Figures) -> dict[tuple[str, str], tuple[str, str]]:
    """Return each cell's text and style, from the point of view of the agent in its row."""
    entries = [
        (d.agents, d.better, f"{d.mean:+z.2f}", f"{-d.mean:+z.2f}") for d in result.differences
    ]
    entries += [
        (m.agents, m.better, f"{m.margin:+z.3f}", f"{-m.margin:+z.3f}")
        if result.by_margin
        else (m.agents, m.better, f"{m.win_rate:.1%}", f"{1 - m.win_rate:.1%}")
        for m in result.matches
    ]
    cells = {}
    for (first, second), better, shown, mirrored in entries:
        styles = {first: ("ahead", "behind"), second: ("behind", "ahead"), None: ("level", "level")}
        cells[first, second] = shown, styles[better][0]
        # Two against one is not the mirror of one against two.
        if result.settings["env_args"].get("players") != 3:
            cells[second, first] = mirrored, styles[better][1]
    return cells


def _histograms(result: Figures) -> dict[str, Any]:
    """Build the histograms, all on one scale so that they can be compared."""
    shares = [np.array(row.histogram) / row.games for row in result.standings]
    goals = [goal.score for goal in result.standings[0].goals]
    scores = [score for share in shares for score in np.flatnonzero(share).tolist()]
    axis, peak = Axis.around(*scores, *goals), max(share.max() for share in shares)
    return {
        "axis": axis,
        "width": axis(axis.low + 1),
        "goals": goals,
        "bars": [
            [(score, share[score], share[score] / peak) for score in np.flatnonzero(share).tolist()]
            for share in shares
        ],
    }


@cache
def _template() -> "Template":
    import jinja2

    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"visible": visible, "shown": format}
    return environment.get_template("report.html.jinja")
