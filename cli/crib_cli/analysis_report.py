"""Prints the results of `crib analyse` as text."""

from collections.abc import Iterator, Sequence

from rich.table import Table

from crib_agents.analysis import Analysis, Decision, PlayerAnalysis
from crib_agents.analysis.summary import Summary
from crib_cli.screen import Screen, styled
from crib_cli.terminal import console
from crib_cli.verdicts import by_unit, describe, judge_name
from crib_env.games import make_rules
from crib_env.rendering.marks import phrase
from crib_env.rendering.table import CardTable
from crib_env.rendering.text import table_text
from crib_env.views import GridView, SquaresView


def show_agent(spec: str, analysis: Analysis) -> None:
    screen, episode = Screen(), "game" if make_rules(analysis.env).seats == 1 else "deal"
    _show_losses(screen, spec, analysis, analysis.deals, episode, f", seed {analysis.seed}")
    for decision in _costliest(screen, analysis):
        screen.tell([phrase(f"{episode.capitalize()} {decision.game}, ", describe(decision))])
        # Print the grid too, since a row and column alone do not show why the move was bad.
        if isinstance(decision.view, GridView | SquaresView):
            console().print(styled(console(), table_text(CardTable(decision.view))), end="\n\n")
    if analysis.unmeasured:
        screen.tell(["", f"No exploitability: {analysis.unmeasured}."])
    if found := analysis.exploitability:
        said = (
            f"Pegging exploitability: {found.points:z.3f} points a deal. Against a best response "
            f"its margin is {found.as_pone:+z.3f} as pone and {found.as_dealer:+z.3f} as dealer."
        )
        if "episode" in analysis.env_args:
            said += " Suits, the starter, the discards and the score are left out."
        screen.tell(["", said])


def show_players(players: Sequence[PlayerAnalysis], every: bool) -> None:
    screen = Screen()
    several = len({decision.game for player in players for decision in player.decisions}) > 1
    for at, player in enumerate(players):
        screen.tell([""] if at else [])
        _show_losses(screen, player.agent, player, player.games, "game")
        if len({(one.game, one.seat) for one in player.decisions}) > player.games:
            screen.tell(["It had more than one seat in a game, and that sum is over them all."])
        if every and player.decisions:
            heading = "Every decision, with its cost in points or in chance of winning (%):"
            screen.tell(["", heading])
        for decision in player.decisions if every else _costliest(screen, player):
            where = f"Game {decision.game}, move" if several else "Move"
            screen.tell([phrase(f"{where} {decision.move}, ", describe(decision))])


def _show_losses(
    screen: Screen, agent: str, summary: Summary, episodes: int, episode: str, detail: str = ""
) -> None:
    """Print a table of the points that an agent's choices lost. `episode` is "deal" or "game"."""
    usual = make_rules(summary.env).arguments | {"episode": summary.env_args.get("episode")}
    changed = [f"{key}={value}" for key, value in summary.env_args.items() if value != usual[key]]
    game, judge = " ".join([summary.env, *changed]), judge_name(summary.judge)
    played = f"{episodes:,} {episode}{'s' * (episodes > 1)}{detail}"
    screen.tell([f"{agent} at {game}: {played}, valued by {judge}"])
    if not (losses := summary.losses):
        screen.tell(["It never had a choice."])
        return
    intervals = [loss.interval for loss in losses]
    columns: dict[str, list[str | None]] = {
        "phase": [loss.phase for loss in losses],
        "role": [loss.role for loss in losses],
        "decisions": [f"{loss.decisions:,}" for loss in losses],
        "mean points lost": [f"{loss.mean:.3f}" for loss in losses],
        "95% interval": [ends and "{:.3f} to {:.3f}".format(*ends) for ends in intervals],
    }
    columns = {heading: cells for heading, cells in columns.items() if any(cells)}
    table = Table(*columns, box=None)
    for row in zip(*columns.values(), strict=True):
        table.add_row(*row)
    console().print(table)
    sampled = summary.judge != "expert"
    lost = f"{sum(loss.total for loss in losses) / episodes:.2f} points"
    if losses[0].win_total is not None:
        chance = sum(loss.win_total or 0 for loss in losses) / episodes
        lost += f", and {chance:.1%} in chance of winning" + " near the finish" * sampled
    screen.tell([f"Lost {f'per {episode}' if episodes > 1 else 'in all'}: {lost}."])
    if sampled:
        screen.tell(["These values are sampled, and their noise adds to every loss."])


def _costliest(screen: Screen, summary: Summary) -> Iterator[Decision]:
    """Yield the worst decisions, grouped under printed headings by unit (points or win chance)."""
    for unit, decisions in by_unit(summary.worst):
        screen.tell(["", f"The costliest choices, in {unit}:"])
        yield from decisions
