"""A tournament's results as tables of text, which the terminal and the HTML report both show."""

import io
from collections import defaultdict
from dataclasses import dataclass
from itertools import groupby
from typing import Literal

import rich.box
import rich.table
from rich.console import Console

from crib_agents.tournaments.figures import Figures, Match, Standing
from crib_agents.tournaments.statistics import Interval

_LEVEL = "cannot be told apart from"
_WORDS = ("agent", "against", "verdict", "group", "run", _LEVEL)
"""The columns that hold text and not numbers."""
_A_DEAL = "+z.3f"
"""The format specification for a point margin per deal."""
_HANDFUL = 6
"""A tournament with more agents than this prints only its ranking, and not every match."""


@dataclass(frozen=True)
class Section:
    """A table under a title."""

    title: str
    rows: list[dict[str, str]]
    """Each row maps a column's heading to the text of its cell."""

    @property
    def columns(self) -> dict[str, Literal["left", "right"]]:
        """The side to which each column is aligned."""
        return {name: "left" if name in _WORDS else "right" for name in self.rows[0]}


def visible(text: str) -> str:
    """Return a user's text, quoted if it holds an invisible or control character."""
    return text if text.isprintable() else repr(text)


def remarks(result: Figures) -> dict[str, str]:
    """Return the note to print after each agent's name, such as "group of 3 runs"."""
    found = {r.agent: [f"group of {len(r.runs)} runs"] if r.runs else [] for r in result.standings}
    for agent in result.settings["agents"]:
        if delegate := result.settings.get("delegates", {}).get(agent["agent"]):
            row = agent["group"] or agent.get("team") or agent["agent"]
            found[row].append(f"delegate {delegate['name']} {delegate['phase']}s")
    return {row: ", ".join(dict.fromkeys(each)) for row, each in found.items()}


def shown_names(result: Figures) -> dict[str, str]:
    """Map each agent's label to its display name, such as "ppo (group of 3 runs)"."""
    return {
        row: visible(row) + (f" ({visible(remark)})" if remark else "")
        for row, remark in remarks(result).items()
    }


def heading(result: Figures) -> str:
    settings = result.settings
    shown = {k: v for k, v in settings["env_args"].items() if k not in ("episode", "reward")}
    arguments = ", ".join(f"{name}={value}" for name, value in shown.items() if value is not None)
    return f"{result.env} ({arguments}), seed {result.seed}. Brackets hold 95% intervals."


def standings(result: Figures) -> Section:
    any_forfeit = any(row.forfeits for row in result.standings)
    rows, names = [], shown_names(result)
    for row in result.standings:
        cells = {"agent": names[row.agent], "games": f"{row.games:,}"}
        if row.rating is None or row.rating_interval is None:
            cells["score"] = spread(row.mean, row.interval, ".2f")
        elif result.by_margin:
            cells["margin"] = spread(row.mean, row.interval, _A_DEAL)
            cells["rating"] = spread(row.rating, row.rating_interval, _A_DEAL)
        else:
            cells["win rate"] = _rate(row.mean, row.interval)
            cells["Elo"] = spread(row.rating, row.rating_interval, "+z.0f")
            games, wins = row.first_dealer_games, row.first_dealer_wins or 0
            cells["dealing first"] = f"{wins / games:.1%}" if games else "-"
        rows.append(cells | ({"forfeits": f"{row.forfeits:,}"} if any_forfeit else {}))
    return Section("Standings", rows)


def ranks(result: Figures) -> Section:
    """Tabulate the standings. Each row also lists, by rank, the agents statistically tied to it."""
    winners = defaultdict[frozenset[str], set[str | None]](set)
    for pair in result.matches or result.differences:
        winners[frozenset(pair.agents)].add(pair.better)

    def are_level(first: Standing, second: Standing) -> bool:
        if verdicts := winners.get(frozenset((first.agent, second.agent))):
            return verdicts == {None}
        # These two agents did not play each other, so they are tied if their intervals overlap.
        lows, highs = zip(*(r.rating_interval or r.interval for r in (first, second)), strict=True)
        return max(lows) <= min(highs)

    rows, ranked = [], list(enumerate(result.standings, 1))
    for (rank, row), cells in zip(ranked, standings(result).rows, strict=True):
        level = [other for other, rival in ranked if other != rank and are_level(row, rival)]
        rows.append({"rank": str(rank)} | cells | {_LEVEL: _as_ranges(level)})
    return Section("Standings", rows)


def _as_ranges(numbers: list[int]) -> str:
    """Write ascending numbers briefly, as in "1-3, 5"."""
    stretches = groupby(enumerate(numbers), key=lambda item: item[1] - item[0])
    runs = [[number for _, number in stretch] for _, stretch in stretches]
    return ", ".join(f"{run[0]}-{run[-1]}" if run[1:] else str(run[0]) for run in runs)


def goals(result: Figures) -> Section:
    """Tabulate how often each agent reached each score threshold of a solitaire."""
    names = shown_names(result)
    reached = [(goal, row.agent) for row in result.standings for goal in row.goals]
    rows = [
        {
            "score": f"{goal.score} or more",
            "agent": names[agent],
            "share of games": _rate(goal.rate, goal.interval),
        }
        for goal, agent in sorted(reached, key=lambda pair: pair[0].score)
    ]
    return Section("Goals", rows)


def comparisons(result: Figures) -> Section:
    names, rows = shown_names(result), []
    for pair in result.matches or result.differences:
        cells = {"agent": names[pair.agents[0]], "against": names[pair.agents[1]]}
        if isinstance(pair, Match):
            cells |= _match(pair)
        else:
            cells["lead"] = spread(pair.mean, pair.interval, "+z.2f")
        verdict = f"{visible(pair.better)} is better" if pair.better else "cannot be told apart"
        rows.append(cells | {"verdict": verdict})
    titles = {3: "Matches of one against two: equals win 33.3%", 4: "Matches of partnerships"}
    title = titles.get(result.settings["env_args"].get("players"), "Matches")
    return Section(title if result.matches else "Differences on the same decks", rows)


def _match(match: Match) -> dict[str, str]:
    """Return a match's table cells. The statistic that decides the winner comes first."""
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
    names = shown_names(result)
    rows = [
        {"agent": names[row.agent]}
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
    if result.settings.get("same_agents"):
        lines.append("The agents were vouched for with same_agents, and not recognised.")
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
        kind = "montecarlo" if label in result.settings.get("searches", ()) else "the expert"
        lines.append(f"{visible(label)} is version {version} of {kind}.")
    teams = defaultdict[str, list[str]](list)
    for agent in (agent for agent in result.settings["agents"] if "team" in agent):
        teams[agent["team"]].append(visible(agent["spec"] or "a Python object"))
    lines += [f"{visible(team)} is a team of {' and '.join(two)}." for team, two in teams.items()]
    if result.first_fault:
        forfeits = sum(row.forfeits for row in result.standings)
        lines.append(f"Games forfeited: {forfeits:,}. The first: {visible(result.first_fault)}")
    return lines


def as_text(result: Figures) -> str:
    lines = notes(result)
    if len(result.standings) > _HANDFUL:
        sections = [ranks(result)]
        lines.append("The matches and the points by source are in the JSON and the output folder.")
    else:
        sections = [table(result) for table in (standings, comparisons, goals, runs, points)]
        sections.append(points(result, conceded=True))
    parts = [heading(result), *(_draw(section) for section in sections if section.rows)]
    return "\n\n".join([*parts, "\n".join(lines)]).rstrip()


def _draw(section: Section) -> str:
    # Use only ASCII, so that a program can print the table in any encoding.
    box = rich.box.Box(str(rich.box.SIMPLE_HEAD).replace("─", "-"), ascii=True)
    drawn = rich.table.Table(box=box, show_edge=False, padding=(0, 1, 0, 0))
    for name, side in section.columns.items():
        heading = name.replace("dealer ", "dealer\n").replace("pone ", "pone\n")
        drawn.add_column(heading, justify=side, overflow="fold")
    for row in section.rows:
        drawn.add_row(*row.values())
    text = io.StringIO()
    # The console is made wide enough that no figure is ever cut short.
    Console(
        file=text, width=1000, markup=False, emoji=False, color_system=None, force_jupyter=False
    ).print(drawn)
    return "\n".join([section.title, *map(str.rstrip, text.getvalue().splitlines())])


def _rate(rate: float, interval: Interval) -> str:
    return f"{rate:.1%} [{100 * interval[0]:.1f}, {100 * interval[1]:.1f}]"


def spread(value: float, interval: Interval, form: str) -> str:
    return f"{value:{form}} [{interval[0]:{form}}, {interval[1]:{form}}]"
