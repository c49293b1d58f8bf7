"""A benchmark's result, and the files that show it beside the reference learners."""

import json
import re
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np

from crib_agents.curves.curve import CURVE, PICTURE, WIN_RATE, Point, mean_of, write_curve
from crib_agents.tournaments.output.text import visible
from crib_env.storage.files import atomic_write, write_file
from crib_env.storage.folder import ResumableFolder

REFERENCES = Path(__file__).with_name("references.json")
_LATEX = {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
_LATEX |= {
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
}
_LATEX |= {sign: f"{{{sign}}}" for sign in "[*"}  # The line end before a row would read these.
_LATEX |= {sign: f"\\{sign}" for sign in "&%$#_{}"}


@dataclass(frozen=True)
class SeedResult:
    """What one seed's file holds."""

    seed: int
    final: Point
    curve: tuple[Point, ...]
    given: tuple[str, ...]


@dataclass(frozen=True, repr=False)
class BenchmarkResult:
    """A learner's figures in one task. It prints as its row in Markdown."""

    name: str
    """The learner's name."""
    settings: dict[str, Any]
    """The protocol's version, the task, its budget, and how the agents were measured."""
    seeds: tuple[SeedResult, ...]
    """Each seed's final figure, curve, and what it was given."""

    @property
    def finals(self) -> list[float]:
        """The final policy's figure for each seed: exploitability, or a win rate."""
        return [seed.final.mean for seed in self.seeds]

    @property
    def mean(self) -> float:
        """The mean of `finals`."""
        return self._overall.mean

    @property
    def low(self) -> float:
        """The low end of Student's 95% interval over seeds."""
        return self._overall.low

    @property
    def high(self) -> float:
        """Its high end."""
        return self._overall.high

    @property
    def given(self) -> list[str]:
        """What any seed used beyond raw observations and the game's own reward."""
        return sorted({each for seed in self.seeds for each in seed.given})

    @property
    def curve(self) -> list[Point]:
        """The mean curve. Seeds report at slightly different steps, so each is interpolated."""
        curves = [[*(p for p in s.curve if p.steps < s.final.steps), s.final] for s in self.seeds]
        steps = [[point.steps for point in curve] for curve in curves]
        first, last = max(own[0] for own in steps), min(own[-1] for own in steps)
        # A point from before every seed had reported moves up to `first`, so that it is not lost.
        grid = sorted({max(at, first) for at in steps[0][:-1] if max(at, first) < last})

        def at_steps(curve: list[Point], at: int) -> Point:
            mean = np.interp(at, [p.steps for p in curve], [p.mean for p in curve])
            return Point(at, curve[0].games, float(mean), 0, 0, curve[0].measure)

        return [*(mean_of([at_steps(curve, at) for curve in curves]) for at in grid), self._overall]

    @property
    def _overall(self) -> Point:
        finals = sorted((seed.final for seed in self.seeds), key=lambda point: -point.steps)
        return mean_of(finals)

    def _cells(self) -> list[str]:
        is_rate, half = self._overall.measure == WIN_RATE, self.high - self.mean
        figure = f"{self.mean:.1%} ±{100 * half:.1f}" if is_rate else f"{self.mean:.3f} ±{half:.3f}"
        facts = self.settings["task"], f"{self.settings['budget']:,}", str(len(self.seeds))
        return [visible(self.name), *facts, figure, visible(", ".join(self.given)) or "nothing"]

    def to_markdown(self) -> str:
        """Return its row, under a header, as a Markdown table."""
        measure = self._overall.measure.replace("_", " ").capitalize()
        cells = [re.sub(r"([\\|`*_<>\[\]&$~])", r"\\\1", cell) for cell in self._cells()]
        rows = ["Learner", "Task", "Budget", "Seeds", measure, "Also given"], ["---"] * 6, cells
        return "".join(f"| {' | '.join(row)} |\n" for row in rows)

    def to_latex(self) -> str:
        """Return its row for a LaTeX table."""
        cells = ("".join(_LATEX.get(sign, sign) for sign in cell) for cell in self._cells())
        return " & ".join(cells).replace("±", r"$\pm$") + " \\\\\n"

    def to_dict(self) -> dict[str, Any]:
        """Return what `results.json` holds."""
        figures = {name: getattr(self, name) for name in ("finals", "mean", "low", "high", "given")}
        curve = list(map(asdict, self.curve))
        return {"format_version": 1, "name": self.name, **self.settings, **figures, "curve": curve}

    def __repr__(self) -> str:
        return self.to_markdown().rstrip()


def write_results(held: ResumableFolder, result: BenchmarkResult) -> None:
    from matplotlib.figure import Figure

    held.write(result.to_dict(), "results.json")
    folder = held.path
    write_file(folder / "row.md", result.to_markdown())
    write_file(folder / "row.tex", result.to_latex())
    write_curve(folder / CURVE, result.curve)
    figure = Figure(figsize=(7, 4.4), layout="constrained")
    axes, task = figure.subplots(), result.settings["task"]
    references = json.loads(REFERENCES.read_text())["tasks"].get(task, {})
    draw_curves(axes, task, references, result.to_dict())
    axes.legend(frameon=False, fontsize="small")
    with atomic_write(folder / PICTURE) as file:
        figure.savefig(file, format="png", dpi=120)


def draw_curves(axes: Any, task: str, references: dict[str, Any], own: Any = None) -> None:
    """Plot the reference learners' mean curves, and over them the learner's `own`."""
    named = [*references.items(), *([(own["name"], own)] if own else [])]
    for name, results in named:
        steps, means, lows, highs = (
            [point[key] for point in results["curve"]] for key in ("steps", "mean", "low", "high")
        )
        style = {"color": "black", "linewidth": 2.2} if results is own else {"linewidth": 1.1}
        # Matplotlib hides a label that starts with an underscore.
        label = " " + visible(name).replace("$", r"\$")
        (line,) = axes.plot(steps, means, "o-", markersize=3, label=label, **style)
        axes.fill_between(steps, lows, highs, color=line.get_color(), alpha=0.15, linewidth=0)
    is_rate = named[0][1]["curve"][0]["measure"] == WIN_RATE
    measure = "Win rate against expert" if is_rate else "Exploitability, points a deal"
    axes.set(title=f"Task {task}", xlabel="Steps", ylabel=measure, ylim=(0, None))
    axes.grid(alpha=0.3)
