"""A tournament's results as CSV files."""

import csv
import io
from typing import Any

from crib_agents.tournaments.figures import FORMAT_VERSION, Difference, Figures, Match, Standing
from crib_agents.tournaments.output.text import remarks, visible
from crib_agents.tournaments.statistics import Interval


def as_csv(result: Figures) -> dict[str, str]:
    """Return the text of each CSV file, by the file's name."""
    standings = [_standing(row) for row in result.standings]
    compared = result.matches or result.differences
    pairs = [_both("agent", pair.agents) | _figures(pair) for pair in compared]
    if any((remark := remarks(result)).values()):
        for row in standings + pairs:
            row["remark"] = remark[row["agent"]]
        for row in pairs:
            row["opposing_remark"] = remark[row["opposing_agent"]]
    name = "matches.csv" if result.matches else "differences.csv"
    return {"standings.csv": _write(standings)} | ({name: _write(pairs)} if pairs else {})


def _standing(row: Standing) -> dict[str, Any]:
    cells = {"agent": row.agent, "games": row.games, **_bounded("mean", row.mean, row.interval)}
    if row.rating is not None and row.rating_interval is not None:
        cells |= _bounded("rating", row.rating, row.rating_interval)
    if row.first_dealer_games is not None:
        cells["first_dealer_games"] = row.first_dealer_games
        cells["first_dealer_wins"] = row.first_dealer_wins
    for goal in row.goals:
        cells |= _bounded(f"reached_{goal.score}", goal.rate, goal.interval)
    return {**cells, **row.points, "forfeits": row.forfeits}


def _figures(pair: Match | Difference) -> dict[str, Any]:
    if isinstance(pair, Difference):
        return _bounded("mean", pair.mean, pair.interval) | {"better": pair.better}
    cells = {"games": pair.games} | _bounded("win_rate", pair.win_rate, pair.interval)
    cells |= _bounded("margin", pair.margin, pair.margin_interval) | {"better": pair.better}
    skunks = _both("skunks", pair.skunks) | _both("double_skunks", pair.double_skunks)
    cells |= skunks if pair.ties is None else {"ties": pair.ties}
    return cells | _both("forfeits", pair.forfeits)


def _bounded(name: str, value: float, interval: Interval) -> dict[str, Any]:
    return {name: value, f"{name}_low": interval[0], f"{name}_high": interval[1]}


def _both(name: str, pair: tuple[Any, Any]) -> dict[str, Any]:
    return {name: pair[0], f"opposing_{name}": pair[1]}


def _write(rows: list[dict[str, Any]]) -> str:
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow([*rows[0], "format_version"])
    writer.writerows([*map(_defuse, row.values()), FORMAT_VERSION] for row in rows)
    return text.getvalue()


def _defuse(cell: object) -> object:
    """Prevent CSV injection: put an apostrophe before text that a spreadsheet would run."""
    if not isinstance(cell, str):
        return cell
    text = visible(cell)
    return f"'{text}" if text.lstrip().startswith(tuple("=+-@＝＋－＠")) else text
