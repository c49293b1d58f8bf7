"""Learning curves: their points, their mean over seeds, and their CSV file and plot."""

import csv
import io
from collections.abc import Mapping, Sequence
from dataclasses import astuple, dataclass, replace
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from crib_agents.tournaments.statistics import half_width_over_runs
from crib_env.checks import CribError, brief
from crib_env.storage.files import atomic_write, read_text, write_file

CURVE, PICTURE = "curve.csv", "curve.png"
WIN_RATE, SCORE, MARGIN, EXPLOITABILITY = "win_rate", "score", "margin", "exploitability"
_COLUMNS = ("steps", "games", "mean", "low", "high", "measure")
_MAX_BYTES = 1 << 24


@dataclass(frozen=True)
class Point:
    """One point of a learning curve, with its 95% interval. If it is exact, `games` is 0."""

    steps: int
    games: int
    mean: float
    low: float
    high: float
    measure: str = WIN_RATE
    """What `mean` is: win rate, solitaire score, or the pegging game's margin or exploitability."""

    def __str__(self) -> str:
        interval = f" ({self.low:.3f} to {self.high:.3f})" if self.low < self.high else ""
        return f"{self.mean:.3f}{interval}"


Curve: TypeAlias = Sequence[Point]


def best_of(curve: Curve) -> Point:
    """Return the best evaluation on a learning curve. A tie goes to the latest."""
    pick = min if curve[0].measure == EXPLOITABILITY else max
    return pick(reversed(curve), key=lambda point: point.mean)


def read_curve(path: Path, measure: str) -> list[Point]:
    """Read a curve's CSV file, as we wrote it or as a spreadsheet saved it again."""
    text = read_text(path, _MAX_BYTES).strip()
    if mark := next((mark for mark in ";\t" if mark in text.partition("\n")[0]), None):
        text = text.replace(",", ".").replace(mark, ",")
    rows = csv.DictReader(io.StringIO(text), skipinitialspace=True)
    curve, foreign = [], list[str]()
    try:
        rows.fieldnames = [name.strip().lower() for name in rows.fieldnames or ()]
        for row in (row for row in rows if any(row.values())):
            foreign += [name or "" for name, cell in row.items() if cell and name not in _COLUMNS]
            steps, games, mean, low, high = (float(row[name]) for name in _COLUMNS[:5])
            is_sound = steps.is_integer() and games.is_integer() and low <= mean <= high
            if not is_sound or row.get("measure", measure) != measure:
                raise ValueError
            curve.append(Point(int(steps), int(games), mean, low, high, measure))
    except (KeyError, TypeError, ValueError, csv.Error):
        fix = "mend or delete that line"
        raise CribError(f"{path} is damaged at line {rows.line_num}; {fix}") from None
    if foreign:
        cause = f"{path} has a column {brief(foreign[0])} that training would drop"
        raise CribError(f"{cause}; move the file away to resume")
    return curve


def write_curve(folder: Path, runs: Sequence[Curve], title: str, **extras: Any) -> None:
    """Write the CSV file and plot of one run's curve, or of the mean of several seeds' curves."""
    curve, seeds = (mean_curve(runs), runs) if len(runs) > 1 else (runs[0], ())
    # Only the pegging game has two possible metrics, so other games omit the `measure` column.
    width = len(_COLUMNS) - (curve[0].measure in (WIN_RATE, SCORE))
    text, rows = io.StringIO(), (row[:width] for row in (_COLUMNS, *map(astuple, curve)))
    csv.writer(text, lineterminator="\n").writerows(rows)
    write_file(folder / CURVE, text.getvalue())
    draw_curve(folder / PICTURE, curve, seeds, title, **extras)


def draw_curve(
    path: Path,
    curve: Curve,
    seeds: Sequence[Curve],
    title: str,
    lines: Mapping[str, float] = {},
    rivals: Mapping[str, Curve] = {},
    name: str | None = None,
) -> None:
    """Plot a curve, each seed's own curve, other learners' curves, and baselines as flat lines."""
    from matplotlib.figure import Figure

    figure = Figure(figsize=(6.4, 4), layout="constrained")
    axes = figure.subplots()
    for number, run in enumerate(seeds):
        line = [point.steps for point in run], [point.mean for point in run]
        axes.plot(*line, color="grey", linewidth=0.6, label=None if number else " Each seed")
    for rival, points in rivals.items():
        plot_curve(axes, points, rival, linewidth=1.1)
    ends = [end for point in curve for end in (point.low, point.high)]
    label = f"{name or ('Mean' if seeds else 'Agent')}, with its 95% interval"
    plot_curve(axes, curve, label, **{"color": "black", "linewidth": 2.2} if rivals else {})
    if any(point.low < point.high for point in curve) or rivals:
        axes.legend(frameon=False, fontsize="small")
    gap, below = 0.045 * np.ptp([*ends, *lines.values()]), -np.inf
    for player, level in sorted(lines.items(), key=lambda line: line[1]):
        axes.axhline(level, color="dimgrey", linestyle="--", linewidth=0.8)
        below = max(level, below + gap)  # The labels of close lines must not overlap.
        axes.text(1.01, below, player, transform=axes.get_yaxis_transform(), va="center")
    if curve[0].measure == EXPLOITABILITY:
        axes.set_ylim(bottom=0)
    axes.set_xlabel("Training steps")
    axes.set_ylabel(title[0].upper() + title[1:], parse_math=False)
    axes.grid(alpha=0.3)
    with atomic_write(path) as file:
        figure.savefig(file, format="png", dpi=120)


def plot_curve(axes: Any, curve: Curve, label: str, **style: Any) -> None:
    """Plot a curve on Matplotlib axes, with its confidence intervals as a shaded band."""
    steps, _, means, lows, highs, _ = zip(*map(astuple, curve), strict=True)
    # Matplotlib hides a label that starts with an underscore, and reads $ as a formula's start.
    label = " " + label.replace("$", r"\$")
    (line,) = axes.plot(steps, means, marker="o", markersize=3, label=label, **style)
    axes.fill_between(steps, lows, highs, color=line.get_color(), alpha=0.2, linewidth=0)
    # A curve of one point has no band, so draw each interval as a line too.
    axes.vlines(steps, lows, highs, color=line.get_color(), alpha=0.2)


def log_point(logger: Any, point: Point) -> None:
    """Write a point to a Stable-Baselines3 logger."""
    logger.record(f"eval/{point.measure}", point.mean)
    if point.games:
        for name in ("mean", "low", "high"):
            logger.record(f"eval/{name}", getattr(point, name))
    logger.dump(point.steps)


def mean_of(points: Sequence[Point]) -> Point:
    """Return the mean of several runs' points, with a Student's t interval across the runs."""
    # Each run is evaluated on different deals, so the spread between runs includes card luck too.
    means, first = np.array([point.mean for point in points]), points[0]
    mean, half = float(means.mean()), half_width_over_runs(means)
    low = mean - half if first.measure == MARGIN else max(mean - half, 0.0)
    high = min(mean + half, 1.0) if first.measure == WIN_RATE else mean + half
    return replace(first, games=sum(point.games for point in points), mean=mean, low=low, high=high)


def mean_curve(curves: Sequence[Curve]) -> list[Point]:
    """Return the mean of several runs' curves. Its last point is the mean of their last points.

    The mean is taken at the first curve's training steps. Other curves are interpolated there.
    """
    steps = [[point.steps for point in curve] for curve in curves]
    first, last = max(own[0] for own in steps), min(own[-1] for own in steps)
    # The mean cannot start before `first`, the step by which every run has been evaluated.
    grid = sorted({max(at, first) for at in steps[0][:-1] if max(at, first) < last})

    def at_steps(curve: Curve, at: int) -> Point:
        mean = np.interp(at, [point.steps for point in curve], [point.mean for point in curve])
        return replace(curve[0], steps=at, mean=float(mean))

    finals = sorted((curve[-1] for curve in curves), key=lambda point: -point.steps)
    return [*(mean_of([at_steps(curve, at) for curve in curves]) for at in grid), mean_of(finals)]
