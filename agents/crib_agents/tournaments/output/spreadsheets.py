"""A result as CSV files."""

import csv
import io
from typing import Any

from crib_agents.tournaments.figures import FORMAT_VERSION, Figures, Match, Standing
from crib_agents.tournaments.output.labels import remarks, visible
from crib_agents.tournaments.stats.intervals import Interval


def as_csv(result: Figures) -> dict[str, str]:
    """The text of each file, by its name."""
    sheets = {
        "standings.csv": [_standing(row) for row in result.standings],
        "matches.csv": [
            {
                **_both("agent", match.agents),
                "games": match.games,
                **_bounded("win_rate", match.win_rate, match.interval),
                **_bounded("margin", match.margin, match.margin_interval),
                "better": match.better,
                **({"ties": match.ties} if result.by_margin else _skunks(match)),
                **_both("forfeits", match.forfeits),
            }
            for match in result.matches
        ],
        "differences.csv": [
            {
                **_both("agent", row.agents),
                **_bounded("mean", row.mean, row.interval),
                "better": row.better,
            }
            for row in result.differences
        ],
    }
    if any((remark := remarks(result)).values()):
        for row in (row for rows in sheets.values() for row in rows):
            for side in ("", "opposing_") if "opposing_agent" in row else ("",):
                row[f"{side}remark"] = remark[row[f"{side}agent"]]
    return {name: _write(rows) for name, rows in sheets.items() if rows}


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


def _skunks(match: Match) -> dict[str, Any]:
    return _both("skunks", match.skunks) | _both("double_skunks", match.double_skunks)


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
