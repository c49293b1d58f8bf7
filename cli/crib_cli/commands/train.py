"""The command `crib train`, which trains an agent by a recipe, with one seed or several."""

import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from crib_cli.options import EnvArgs, Json, Players, SameAgents, given, read_env_args, read_pairs
from crib_cli.startup import preload
from crib_cli.terminal import notice, print_json, printable, progress_bar

if TYPE_CHECKING:
    from crib_agents.curves.curve import Point
    from crib_training.runs.seeds import Experiment
    from crib_training.runs.trainer import Run


def train(
    env: Annotated[
        str | None, typer.Option(metavar="ID", help="The game; Cribbage-v0 unless the recipe says.")
    ] = None,
    recipe: Annotated[
        str | None,
        typer.Option(
            metavar="NAME|FILE", help="quick (the default), strong, raw, selfplay, nash or TOML."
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
    same_agents: SameAgents = False,
    settings: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="KEY=VALUE", help="Override a setting of the recipe."),
    ] = None,
    env_arg: EnvArgs = None,
    players: Players = None,
    device: Annotated[
        str, typer.Option(help="Where torch trains: cpu, cuda, mps or auto.")
    ] = "cpu",
    seeds: Annotated[
        int | None,
        typer.Option(metavar="N", help="Train N runs from --seed up, and report their mean."),
    ] = None,
    games: Annotated[
        int | None, typer.Option(metavar="N", help="With --seeds: games for each final policy.")
    ] = None,
    workers: Annotated[
        int | None, typer.Option(metavar="N", help="With --seeds: train in N local processes.")
    ] = None,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="With --seeds: train on a Dask cluster.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Train an agent by a recipe. Ctrl-C saves and exits."""
    preload("crib_training")
    import crib_training
    from crib_env.checks import CribError
    from crib_env.storage.files import user_path
    from crib_training.recipes.recipe import overlay
    from crib_training.runs.run_folder import SETTINGS, latest_path
    from crib_training.runs.seeds import SEEDS

    overrides = overlay({}, read_pairs("--set", settings))
    overrides |= given(env=env, opponent=opponent or None, seed=seed)
    if steps is not None:
        overrides |= read_pairs("--steps", [f"steps={steps.replace('_', '').replace(',', '')}"])
    env_args = read_env_args(env_arg, players)
    # These three may be given with --env-arg, but in a recipe they are top-level settings.
    overrides |= {k: env_args.pop(k) for k in ("phase", "delegate", "partner") if k in env_args}
    overrides["env_args"] |= env_args
    overrides |= {"resume": resume, "same_agents": same_agents, "device": device}
    over_seeds = given(games=games, workers=workers, scheduler=scheduler)
    if resume and out is None and seeds is None:
        out = latest_path(SETTINGS, SEEDS)

    has_seeds = seeds is not None or (resume and out and (user_path(out) / SEEDS).exists())
    if over_seeds and not has_seeds:
        raise CribError(f"--{next(iter(over_seeds))} is for several runs; add --seeds N")
    result: Run | Experiment
    with progress_bar("Training") as move:
        if has_seeds:
            overrides |= over_seeds | {"seeds": seeds}
            overrides["on_point"] = lambda seed, point: _tell(point, f"Seed {seed}:")
            result = crib_training.train_seeds(recipe, out, on_progress=move, **overrides)
        else:
            result = crib_training.train(recipe, out, on_progress=move, on_point=_tell, **overrides)
    if not result.finished:
        notice(f"Stopped and saved. To go on: crib train --resume --out {_quoted(result.path)}")
        raise typer.Exit(130)
    if as_json:
        print_json(result.to_dict())
    elif isinstance(result, crib_training.Experiment):
        _print_experiment(result)
    else:
        _print_run(result)


def _quoted(path: Path) -> str:
    return printable(shlex.quote(str(path)))


def _tell(point: "Point", before: str = "") -> None:
    notice(f"{before}{point.steps:>12,} steps: {point.measure.replace('_', ' ')} {point}")


def _print_run(run: "Run") -> None:
    plan, folder = run.recipe, _quoted(run.path)
    is_chosen, is_sampled = plan.keep == "best", run.curve[-1].games > 0
    print(
        f"{'Best' if is_chosen else 'Final'} agent: {folder}, "
        f"whose {printable(plan.evaluation().title)} is {run.kept}"
        f"{' on the games that chose it' if is_chosen and is_sampled else ''}."
    )
    env_args = (f"--env-arg={key}={value}" for key, value in plan.env_args.items())
    game = printable(shlex.join(["--env", plan.env, *env_args]))
    strongest = ["expert"] if plan.rules.seats <= 2 else []
    rivals = " ".join([*strongest, *reversed(plan.rules.baselines)])
    print(f"Rank it on fresh games: crib tournament {folder} {rivals} {game}")


def _print_experiment(experiment: "Experiment") -> None:
    first = experiment.finals[0]
    how = f"over {first.games:,} fresh games each" if first.games else "exact"
    print(f"Final policies after {first.steps:,} steps: {printable(experiment.title)}, {how}")
    for run, final in zip(experiment.runs, experiment.finals, strict=True):
        print(f"  seed {run.recipe.seed}: {final}")
    print(f"Mean of {len(experiment.runs)} seeds, with its 95% interval: {experiment.mean}")
    print(f"The runs, results.json and curve.png are in {_quoted(experiment.path)}")
