"""What `crib analyse` prints."""

from collections.abc import Iterable, Iterator, Sequence

from rich.console import Console
from rich.table import Table
from rich.text import Text

from crib_agents.analysis import Analysis, Decision, Loss, PlayerAnalysis
from crib_cli.screen import styled, wrap
from crib_cli.terminal import console, printable
from crib_cli.verdicts import by_unit, describe, judge_name
from crib_env.games import make_rules
from crib_env.rendering.marks import phrase
from crib_env.rendering.table import CardTable
from crib_env.rendering.text import table_text
from crib_env.views import GridView, SquaresView

_WIDTH = 80


def show_agent(spec: str, analysis: Analysis) -> None:
    out, episode = console(), "game" if make_rules(analysis.env).seats == 1 else "deal"
    played = f"{_count(analysis.deals, episode)}, seed {analysis.seed}"
    _heading(out, spec, analysis, played)
    _losses(out, analysis.losses, analysis.deals, episode, analysis.judge)
    for decision in _costliest(out, analysis.worst):
        _say(out, phrase(f"{episode.capitalize()} {decision.game}, ", describe(decision)))
        # These games are not recorded, so row and column numbers would mean nothing to the reader.
        if isinstance(decision.view, GridView | SquaresView):
            out.print(styled(out, table_text(CardTable(decision.view))), end="\n\n")
    if analysis.unmeasured:
        out.print()
        _say(out, printable(f"No exploitability: {analysis.unmeasured}."))
    if found := analysis.exploitability:
        left_out = " Suits, the starter, the discards and the score are left out."
        out.print()
        _say(
            out,
            f"Pegging exploitability: {found.points:z.3f} points a deal. Against a best response "
            f"its margin is {found.as_pone:+z.3f} as pone and {found.as_dealer:+z.3f} as dealer."
            + left_out
            * ("episode" in analysis.env_args),
        )


def show_players(players: Sequence[PlayerAnalysis], every: bool) -> None:
    out = console()
    several = len({decision.game for player in players for decision in player.decisions}) > 1
    for at, player in enumerate(players):
        out.print(end="\n" * (at > 0))
        _heading(out, player.agent, player, _count(player.games, "game"))
        _losses(out, player.losses, player.games, "game", player.judge)
        if len({(one.game, one.seat) for one in player.decisions}) > player.games:
            _say(out, "It had more than one seat in a game, and that sum is over them all.")
        if every and player.decisions:
            out.print("\nEvery decision, with its cost in points or in chance of winning (%):")
        for decision in player.decisions if every else _costliest(out, player.worst):
            where = f"Game {decision.game}, move" if several else "Move"
            _say(out, phrase(f"{where} {decision.move}, ", describe(decision)))


def _heading(out: Console, agent: str, analysis: Analysis | PlayerAnalysis, played: str) -> None:
    usual = make_rules(analysis.env).arguments | {"episode": analysis.env_args.get("episode")}
    changed = [f"{key}={value}" for key, value in analysis.env_args.items() if value != usual[key]]
    game = " ".join([analysis.env, *changed])
    _say(out, printable(f"{agent} at {game}: {played}, valued by {judge_name(analysis.judge)}"))


def _losses(out: Console, losses: Sequence[Loss], episodes: int, episode: str, judge: str) -> None:
    if not losses:
        out.print("It never had a choice.")
        return
    rows = [
        {
            "phase": loss.phase,
            "role": loss.role,
            "decisions": f"{loss.decisions:,}",
            "mean points lost": f"{loss.mean:.3f}",
            "95% interval": loss.interval and "{:.3f} to {:.3f}".format(*loss.interval),
        }
        for loss in losses
    ]
    columns = [column for column in rows[0] if any(row[column] for row in rows)]
    table = Table(*columns, box=None)
    for row in rows:
        table.add_row(*(row[column] for column in columns))
    out.print(table)
    sampled = judge != "expert"
    lost = f"{sum(loss.total for loss in losses) / episodes:.2f} points"
    if losses[0].win_total is not None:
        chance = sum(loss.win_total or 0 for loss in losses) / episodes
        lost += f", and {chance:.1%} in chance of winning" + " near the finish" * sampled
    _say(out, f"Lost {f'per {episode}' if episodes > 1 else 'in all'}: {lost}.")
    if sampled:
        _say(out, "These values are sampled, and their noise adds to every loss.")


def _costliest(out: Console, worst: Iterable[Decision]) -> Iterator[Decision]:
    """Yield the decisions to list, printing a heading before each group."""
    for unit, decisions in by_unit(worst):
        out.print(f"\nThe costliest choices, in {unit}:")
        yield from decisions


def _say(out: Console, sentence: str | Text) -> None:
    for row in wrap(phrase(sentence), min(_WIDTH, out.width)):
        out.print(styled(out, row), soft_wrap=True)


def _count(number: int, thing: str) -> str:
    return f"{number:,} {thing}{'s' * (number != 1)}"
