"""The learning curve: evaluations on games that training never sees."""

import csv
import io
from dataclasses import astuple, dataclass, fields
from pathlib import Path
from typing import Any

from stable_baselines3.common.logger import Logger

from crib_agents import tournament
from crib_env.checks import CribError
from crib_env.engine import BEST_AGENT, NetworkAgent, Spec
from crib_env.files import atomic_write, read_text, write_file

CURVE = "curve.csv"
_MAX_BYTES = 1 << 24


@dataclass(frozen=True)
class Point:
    """A win rate, or in a solitaire a mean score, with its 95% interval."""

    steps: int
    games: int
    mean: float
    low: float
    high: float


def evaluate(
    agent: NetworkAgent, opponent: Spec | None, games: int, seed: int, steps: int
) -> Point:
    """Whole games from the seed's stream for choosing checkpoints: the same deals every time."""
    rules = agent.rules
    agents: dict[str, Any] = {"learner": agent} | (
        {"opponent": opponent} if rules.seats > 1 else {}
    )
    env_args = {
        k: v for k, v in rules.arguments.items() if k not in ("episode", "reward", "start_scores")
    }
    games += -games % rules.seats
    result = tournament(
        agents, rules.id, games, seed, env_args, stream="selection", gauntlet=rules.seats > 1
    )
    if rules.seats > 1:
        match = result.matches[0]
        return Point(steps, match.games, match.win_rate, *match.interval)
    standing = result.standings[0]
    return Point(steps, standing.games, standing.mean, *standing.interval)


def write_curve(path: Path, curve: list[Point]) -> None:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(
        [[f.name for f in fields(Point)], *map(astuple, curve)]
    )
    write_file(path, text.getvalue())


def read_curve(path: Path) -> list[Point]:
    rows = csv.DictReader(io.StringIO(read_text(path, _MAX_BYTES)))
    try:
        return [
            Point(
                int(r["steps"]),
                int(r["games"]),
                float(r["mean"]),
                float(r["low"]),
                float(r["high"]),
            )
            for r in rows
        ]
    except (KeyError, TypeError, ValueError, csv.Error):
        raise CribError(
            f"{path} is damaged at line {rows.line_num}; mend or delete that line"
        ) from None


def draw_curve(path: Path, curve: list[Point], measure: str) -> None:
    from matplotlib.figure import Figure

    steps, _, means, lows, highs = zip(*map(astuple, curve), strict=True)
    figure = Figure(figsize=(6.4, 4), layout="constrained")
    axes = figure.subplots()
    axes.fill_between(steps, lows, highs, alpha=0.25, linewidth=0, label="95% interval")
    axes.plot(steps, means, marker="o", markersize=3)
    axes.set_xlabel("Training steps")
    axes.set_ylabel(measure, parse_math=False)
    axes.grid(alpha=0.3)
    axes.legend(loc="lower right", frameon=False)
    with atomic_write(path) as file:
        figure.savefig(file, format="png", dpi=120)


def save_progress(
    folder: Path, curve: list[Point], agent: NetworkAgent, opponent: Spec | None
) -> None:
    """Write the curve, and the agent of its last point if that is the best so far."""
    if curve[-1].mean >= max(point.mean for point in curve):
        agent.save(folder / BEST_AGENT)
    write_curve(folder / CURVE, curve)
    against = f" against {opponent}" if isinstance(opponent, str) else ""
    draw_curve(
        folder / "curve.png", curve, f"Win rate{against}" if agent.rules.seats > 1 else "Mean score"
    )


def log_point(logger: Logger, point: Point) -> None:
    for name in ("mean", "low", "high"):
        logger.record(f"eval/{name}", getattr(point, name))
    logger.dump(point.steps)
