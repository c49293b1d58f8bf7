"""`crib analyse`"""

from typing import TYPE_CHECKING, Annotated

import typer

from crib_cli.options import Json, Seed
from crib_cli.terminal import console, print_json, printable, progress_bar

if TYPE_CHECKING:
    from crib_agents.analysis import Analysis


def analyse(
    spec: Annotated[str, typer.Argument(metavar="SPEC", help="The agent to judge.")],
    deals: Annotated[int, typer.Option(help="Deals whose choices are valued.")] = 1000,
    seed: Seed = 0,
    worst: Annotated[int, typer.Option(help="Costly positions to show.")] = 5,
    exploit: Annotated[
        bool,
        typer.Option(
            "--exploitability/--no-exploitability",
            help="Ask the agent some millions of positions and find a best response.",
        ),
    ] = True,
    as_json: Json = False,
) -> None:
    """Measure what a two-player agent loses a decision, and how exploitable its pegging is."""
    import crib_agents

    with progress_bar("Analysing") as move:
        analysis = crib_agents.analyse(
            spec, deals, seed, worst=worst, exploit=exploit, progress=move
        )
    if as_json:
        print_json({"agent": spec, **analysis.to_dict()})
    else:
        _show(printable(spec), analysis)


def _show(name: str, analysis: "Analysis") -> None:
    from rich.table import Table

    out = console()
    out.print(f"{name}: points lost a decision, {analysis.deals:,} deals, seed {analysis.seed}")
    losses = Table("phase", "role", "decisions", "mean loss", "95% interval", box=None)
    for loss in analysis.losses:
        interval = "{:.3f} to {:.3f}".format(*loss.interval)
        losses.add_row(loss.phase, loss.role, f"{loss.decisions:,}", f"{loss.mean:.3f}", interval)
    out.print(losses)
    if analysis.worst:
        columns = ("role", "hand", "starter", "laid", "played", "best")
        worst = Table(*columns, "loss", box=None)
        for mistake in analysis.worst:
            told = mistake.to_dict()
            worst.add_row(*(told[column] or "" for column in columns), f"{mistake.loss:.2f}")
        out.print("\nWorst choices", worst)
    if found := analysis.exploitability:
        out.print(
            f"\nPegging exploitability: {found.points:.3f} points a deal. Against a best response "
            f"its margin is {found.as_pone:+.3f} as pone and {found.as_dealer:+.3f} as dealer. "
            "Suits, the starter, the discards and the score are left out."
        )
