"""A result as tables of text, for the terminal and the report alike."""

import io
from dataclasses import dataclass

import rich.box
import rich.table
from rich.console import Console

from crib_agents.tournaments.figures import Figures, Match, Standing
from crib_agents.tournaments.stats.intervals import Interval

_WORDS = ("agent", "against", "verdict", "group", "run")
"""The columns that hold text and not numbers."""
_A_DEAL = "+z.3f"
"""The number format of a margin in one deal."""


@dataclass(frozen=True)
class Section:
    """A table under a title."""

    title: str
    rows: list[dict[str, str]]
    """Cells by their column's heading."""

    @property
    def columns(self) -> dict[str, str]:
        """The side to which each column is aligned."""
        return {name: "left" if name in _WORDS else "right" for name in self.rows[0]}


def visible(text: str) -> str:
    """Return a user's text, quoted if it holds an invisible or control character."""
    return text if text.isprintable() else repr(text)


def heading(result: Figures) -> str:
    settings = result.settings
    shown = {k: v for k, v in settings["env_args"].items() if k not in ("episode", "reward")}
    arguments = ", ".join(f"{name}={value}" for name, value in shown.items() if value is not None)
    return f"{result.env} ({arguments}), seed {result.seed}. Brackets hold 95% intervals."


def standings(result: Figures) -> Section:
    any_forfeit = any(row.forfeits for row in result.standings)
    rows = []
    for row in result.standings:
        cells = {"agent": visible(row.agent), "games": f"{row.games:,}"}
        if row.rating is None or row.rating_interval is None:
            cells["score"] = spread(row.mean, row.interval, ".2f")
        elif result.by_margin:
            cells["margin"] = spread(row.mean, row.interval, _A_DEAL)
            cells["rating"] = spread(row.rating, row.rating_interval, _A_DEAL)
        else:
            cells["win rate"] = _rate(row.mean, row.interval)
            cells["Elo"] = spread(row.rating, row.rating_interval, "+z.0f")
            cells["dealing first"] = _first_dealer_rate(row)
        rows.append(cells | ({"forfeits": f"{row.forfeits:,}"} if any_forfeit else {}))
    return Section("Standings", rows)


def goals(result: Figures) -> Section:
    """A row for each goal and agent keeps the table narrow, however many goals there are."""
    reached = [(goal, row.agent) for row in result.standings for goal in row.goals]
    rows = [
        {
            "score": f"{goal.score} or more",
            "agent": visible(agent),
            "share of games": _rate(goal.rate, goal.interval),
        }
        for goal, agent in sorted(reached, key=lambda pair: pair[0].score)
    ]
    return Section("Goals", rows)


def comparisons(result: Figures) -> Section:
    if not result.matches:
        rows = [
            _pair(row.agents)
            | {"lead": spread(row.mean, row.interval, "+z.2f"), "verdict": _verdict(row.better)}
            for row in result.differences
        ]
        return Section("Differences on the same decks", rows)
    rows = [
        _pair(match.agents) | _match(match) | {"verdict": _verdict(match.better)}
        for match in result.matches
    ]
    titles = {3: "Matches of one against two: equals win 33.3%", 4: "Matches of partnerships"}
    return Section(titles.get(result.settings["env_args"].get("players"), "Matches"), rows)


def _match(match: Match) -> dict[str, str]:
    """Return one match's cells, with the figure that decides the match first."""
    win_rate = _rate(match.win_rate, match.interval)
    if match.ties is not None:
        margin = spread(match.margin, match.margin_interval, _A_DEAL)
        return {"margin": margin, "win rate": win_rate, "ties": f"{match.ties:,}"}
    margin = spread(match.margin, match.margin_interval, "+z.1f")
    return {"win rate": win_rate, "margin": margin, "skunks": "{:,}-{:,}".format(*match.skunks)}


def runs(result: Figures) -> Section:
    column, form = ("win rate", ".1%") if result.matches else ("score", ".2f")
    if result.by_margin:
        column, form = "margin", _A_DEAL
    rows = [
        {"group": visible(row.agent), "run": visible(run), column: format(mean, form)}
        for row in result.standings
        for run, mean in row.runs.items()
    ]
    return Section("Runs: their spread is part of the intervals above", rows)


def points(result: Figures, conceded: bool = False) -> Section:
    rows = [
        {"agent": visible(row.agent)}
        | {source.replace("_", " "): f"{mean:.2f}" for source, mean in figures.items()}
        for row in result.standings
        if (figures := row.conceded if conceded else row.points)
    ]
    title = "Points conceded a deal" if conceded else "Points a deal"
    return Section(title if result.matches else "Points a game", rows)


def notes(result: Figures) -> list[str]:
    lines = []
    if result.by_margin:
        lines.append("The margin, in points a deal, decides. A win rate counts a tie as half.")
    if not result.complete:
        lines.append("Stopped early: these are the figures of the games that were finished.")
    if result.sprt:
        match, test = result.matches[0], result.settings["sprt"]
        first, second = map(visible, match.agents)
        findings = {
            "H1": f"accepts H1: {first} leads {second} by more than {test['elo0']:g} Elo",
            "H0": f"accepts H0: {first} does not lead {second} by {test['elo1']:g} Elo",
            None: "is undecided",
        }
        ratio = spread(result.sprt.llr, result.sprt.bounds, "+.2f")
        lines.append(
            f"After {match.games:,} games SPRT {findings[result.sprt.accepted]}. "
            f"Log-likelihood ratio and bounds: {ratio}."
        )
        lines.append("Trust that decision over the intervals, which ignore the early stop.")
    for label, version in result.settings.get("agent_versions", {}).items():
        lines.append(f"{visible(label)} is version {version} of the expert.")
    if result.first_fault:
        forfeits = sum(row.forfeits for row in result.standings)
        lines.append(f"Games forfeited: {forfeits:,}. The first: {visible(result.first_fault)}")
    return lines


def as_text(result: Figures) -> str:
    sections: tuple[Section, ...] = (
        standings(result),
        comparisons(result),
        goals(result),
        runs(result),
    )
    sections += points(result), points(result, conceded=True)
    parts = [heading(result), *(_draw(section) for section in sections if section.rows)]
    return "\n\n".join([*parts, "\n".join(notes(result))]).rstrip()


def _draw(section: Section) -> str:
    # ASCII, so that a program can print a result in any encoding.
    box = rich.box.Box(str(rich.box.SIMPLE_HEAD).replace("─", "-"), ascii=True)
    drawn = rich.table.Table(box=box, show_edge=False, padding=(0, 1, 0, 0))
    for name, side in section.columns.items():
        heading = name.replace("dealer ", "dealer\n").replace("pone ", "pone\n")
        drawn.add_column(heading, justify="left" if side == "left" else "right", overflow="fold")
    for row in section.rows:
        drawn.add_row(*row.values())
    text = io.StringIO()
    # Wide enough that no figure is ever cut short.
    Console(
        file=text, width=1000, markup=False, emoji=False, color_system=None, force_jupyter=False
    ).print(drawn)
    return "\n".join([section.title, *map(str.rstrip, text.getvalue().splitlines())])


def _pair(agents: tuple[str, str]) -> dict[str, str]:
    return {"agent": visible(agents[0]), "against": visible(agents[1])}


def _verdict(better: str | None) -> str:
    return "cannot be told apart" if better is None else f"{visible(better)} is better"


def _first_dealer_rate(row: Standing) -> str:
    if not row.first_dealer_games:
        return "-"
    return f"{(row.first_dealer_wins or 0) / row.first_dealer_games:.1%}"


def _rate(rate: float, interval: Interval) -> str:
    return f"{rate:.1%} [{100 * interval[0]:.1f}, {100 * interval[1]:.1f}]"


def spread(value: float, interval: Interval, form: str) -> str:
    return f"{value:{form}} [{interval[0]:{form}}, {interval[1]:{form}}]"
