"""`crib train`"""

import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from crib_cli.options import EnvArgs, Players, read_env_args, read_pairs
from crib_cli.terminal import notice, printable, progress_bar

if TYPE_CHECKING:
    from crib_training.recipes.curve import Point


def train(
    env: Annotated[
        str | None, typer.Option(metavar="ID", help="The game; Cribbage-v0 unless the recipe says.")
    ] = None,
    recipe: Annotated[
        str | None,
        typer.Option(
            metavar="NAME|FILE", help="quick (the default), strong, raw, selfplay or TOML."
        ),
    ] = None,
    opponent: Annotated[
        list[str] | None, typer.Option(metavar="SPEC", help="Whom to play; repeat it for a mix.")
    ] = None,
    steps: Annotated[
        str | None, typer.Option(metavar="N", help="Steps to train for, as 2e6.")
    ] = None,
    seed: Annotated[int | None, typer.Option(help="One seed gives one result.")] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="The run folder; a new one under runs/.")
    ] = None,
    resume: Annotated[
        bool, typer.Option("--resume", help="Go on with the run in --out, or the latest.")
    ] = False,
    settings: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="KEY=VALUE", help="Override a setting of the recipe."),
    ] = None,
    env_arg: EnvArgs = None,
    players: Players = None,
    device: Annotated[
        str, typer.Option(help="Where torch trains: cpu, cuda, mps or auto.")
    ] = "cpu",
) -> None:
    """Train an agent with MaskablePPO. Ctrl-C saves and exits."""
    import crib_training
    from crib_training.recipes.evaluation import Evaluation
    from crib_training.recipes.recipe import overlay

    chosen = {"env": env, "opponent": opponent or None, "seed": seed}
    overrides = overlay({}, read_pairs("--set", settings))
    overrides |= {name: value for name, value in chosen.items() if value is not None}
    if steps is not None:
        overrides |= read_pairs("--steps", [f"steps={steps.replace('_', '').replace(',', '')}"])
    overrides["env_args"] |= read_env_args(env_arg, players)
    with progress_bar("Training") as move:
        run = crib_training.train(
            recipe, out, resume=resume, device=device, on_progress=move, on_point=_tell, **overrides
        )
    folder = printable(shlex.quote(str(run.path)))
    if not run.finished:
        notice(f"Stopped and saved. To go on: crib train --resume --out {folder}")
        raise typer.Exit(130)
    plan = run.recipe
    title = printable(Evaluation.of(plan).title)
    chose = " on the games that chose it" * bool(plan.keep == "best" and run.curve[0].games)
    agent = "Best agent" if plan.keep == "best" else "Final agent"
    print(f"{agent}: {folder}, whose {title} is {run.kept}{chose}.")
    game = [
        "--env",
        plan.env,
        *(f"--env-arg={key}={value}" for key, value in plan.env_args.items()),
    ]
    rivals = " ".join(reversed(plan.rules.baselines))
    print(
        f"Rank it on fresh games: crib tournament {folder} {rivals} {printable(shlex.join(game))}"
    )


def _tell(point: "Point") -> None:
    notice(f"{point.steps:>12,} steps: {point.measure.replace('_', ' ')} {point}")
