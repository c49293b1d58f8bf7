"""The command `crib benchmark`."""

import re
from pathlib import Path
from typing import Annotated

import typer

from crib_cli.options import Json, Resume, SameAgents, Scheduler
from crib_cli.terminal import notice, print_json, progress_bar


def benchmark(
    learner: Annotated[
        str,
        typer.Argument(
            metavar="MODULE:FUNCTION", help="learn(task, seed), which returns an agent."
        ),
    ],
    task: Annotated[str, typer.Option(help="456, A569K, pegging or cribbage.")] = "A569K",
    seeds: Annotated[int, typer.Option(help="How many runs.")] = 5,
    first_seed: Annotated[int, typer.Option(help="Tune on other seeds than 0 to 4.")] = 0,
    budget: Annotated[int, typer.Option(help="Steps for each seed.")] = 2**20,
    games: Annotated[int, typer.Option(help="For each final win rate.")] = 20_000,
    name: Annotated[str | None, typer.Option(help="For the row and the plot.")] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="By default, under runs/ by name and task.")
    ] = None,
    resume: Resume = False,
    same_agents: SameAgents = False,
    workers: Annotated[int, typer.Option(help="Run seeds in so many local processes.")] = 1,
    scheduler: Scheduler = None,
    as_json: Json = False,
) -> None:
    """Benchmark your own learning algorithm, and get a row of results and a plot."""
    import crib_agents

    out = out or Path("runs", re.sub(r"[^\w.=]+", "-", f"benchmark {learner} {task}"))
    with progress_bar("Seeds") as move:
        result = crib_agents.benchmark(
            learner,
            task,
            seeds,
            out,
            name=name,
            first_seed=first_seed,
            budget=budget,
            games=games,
            resume=resume,
            same_agents=same_agents,
            workers=workers,
            scheduler=scheduler,
            progress=move,
        )
    if as_json:
        print_json(result.to_dict())
    else:
        print(result)
    notice(f"The curve, its plot, and the row in Markdown and LaTeX are in {out}")
