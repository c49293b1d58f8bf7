"""A learner's benchmark result, and the report files that compare it with reference learners."""

import json
import re
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from crib_agents.curves.curve import WIN_RATE, Point, mean_curve, write_curve
from crib_agents.tournaments.output.text import visible
from crib_env.storage.files import write_file
from crib_env.storage.folder import ResumableFolder

REFERENCES = Path(__file__).with_name("references.json")
_LATEX = {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
_LATEX |= {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "±": r"$\pm$"}
_LATEX |= {sign: f"\\{sign}" for sign in "&%$#_{}"}
_LATEX |= {"[": "{[}", "*": "{*}"}  # After \\, LaTeX would read a bare [ or * as an option.


@dataclass(frozen=True)
class SeedResult:
    """One seed's final evaluation, its learning curve, and any extra inputs that it used."""

    seed: int
    final: Point
    curve: tuple[Point, ...]
    given: tuple[str, ...]

    @property
    def whole_curve(self) -> list[Point]:
        return [*(point for point in self.curve if point.steps < self.final.steps), self.final]


@dataclass(repr=False)
class BenchmarkResult:
    """A learner's results in one benchmark task. Printing them gives a Markdown table row."""

    name: str
    """The learner's name."""
    settings: dict[str, Any]
    """The benchmark's version, the task, its step budget, and how the agents were evaluated."""
    seeds: tuple[SeedResult, ...]
    """Each seed's final result, learning curve, and any extra inputs, such as features."""
    finals: list[float] = field(init=False)
    """Each seed's final result: its exploitability, or its win rate."""
    mean: float = field(init=False)
    """The mean of `finals`."""
    low: float = field(init=False)
    """The low end of the mean's 95% confidence interval (Student's t, across seeds)."""
    high: float = field(init=False)
    """The high end of the mean's 95% confidence interval (Student's t, across seeds)."""
    given: list[str] = field(init=False)
    """What the learner used beyond raw observations and the usual reward, such as features."""
    curve: list[Point] = field(init=False)
    """The mean learning curve. It is interpolated, as seeds are evaluated at different steps."""

    def __post_init__(self) -> None:
        self.finals = [seed.final.mean for seed in self.seeds]
        self.given = sorted({each for seed in self.seeds for each in seed.given})
        self.curve = mean_curve([seed.whole_curve for seed in self.seeds])
        last = self.curve[-1]
        self.mean, self.low, self.high = last.mean, last.low, last.high

    def _cells(self) -> list[str]:
        is_rate, half = self.curve[-1].measure == WIN_RATE, self.high - self.mean
        figure = f"{self.mean:.1%} ±{100 * half:.1f}" if is_rate else f"{self.mean:.3f} ±{half:.3f}"
        facts = self.settings["task"], f"{self.settings['budget']:,}", str(len(self.seeds))
        return [visible(self.name), *facts, figure, visible(", ".join(self.given)) or "nothing"]

    def to_markdown(self) -> str:
        """Return the result as a Markdown table, with a header and one row."""
        measure = self.curve[-1].measure.replace("_", " ").capitalize()
        cells = [re.sub(r"([\\|`*_<>\[\]&$~])", r"\\\1", cell) for cell in self._cells()]
        rows = ["Learner", "Task", "Budget", "Seeds", measure, "Also given"], ["---"] * 6, cells
        return "".join(f"| {' | '.join(row)} |\n" for row in rows)

    def to_latex(self) -> str:
        """Return the result as one row of a LaTeX table."""
        cells = (cell.translate(str.maketrans(_LATEX)) for cell in self._cells())
        return " & ".join(cells) + " \\\\\n"

    def to_dict(self) -> dict[str, Any]:
        """Return what `results.json` holds."""
        figures = {name: getattr(self, name) for name in ("finals", "mean", "low", "high", "given")}
        curve = list(map(asdict, self.curve))
        return {"format_version": 1, "name": self.name, **self.settings, **figures, "curve": curve}

    def __repr__(self) -> str:
        return self.to_markdown().rstrip()


def write_results(folder: ResumableFolder, result: BenchmarkResult) -> None:
    folder.write(result.to_dict(), "results.json")
    write_file(folder.path / "row.md", result.to_markdown())
    write_file(folder.path / "row.tex", result.to_latex())
    task, runs = result.settings["task"], [seed.whole_curve for seed in result.seeds]
    title, rivals = title_of(task, runs[0]), reference_curves(task)
    write_curve(folder.path, runs, title, rivals=rivals, name=visible(result.name))


def title_of(task: str, curve: list[Point]) -> str:
    is_rate = curve[0].measure == WIN_RATE
    return "Win rate against expert" if is_rate else f"Exploitability in {task}, points a deal"


def reference_curves(task: str) -> dict[str, list[Point]]:
    """Return the mean curves of the reference learners in a task, by name."""
    learners = json.loads(REFERENCES.read_text())["tasks"].get(task, {})
    return {name: [Point(**point) for point in each["curve"]] for name, each in learners.items()}
