"""The command `crib tournament`."""

import re
from pathlib import Path
from typing import Annotated, Any

import typer

from crib_cli import options
from crib_cli.startup import preload
from crib_cli.terminal import notice, print_json, progress_bar

_LABELLED = re.compile(r"([^=?:/\\]+)=(.+)", re.DOTALL)


def _option(help: str, metavar: str | None = None) -> Any:
    return typer.Option(help=help, metavar=metavar, show_default=False)


def tournament(
    specs: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="SPEC",
            help="A name, agent file, run folder, folder of seeds, module:attribute, sb3:model.zip "
            "or 'cmd:PROGRAM ARGS'. LABEL=SPEC names it in the results.",
        ),
    ] = None,
    env: options.InferredEnv = None,
    env_arg: options.EnvArgs = None,
    players: options.Players = None,
    games: Annotated[
        int | None, _option("Games for each pairing (3,000); with --sprt, the most to play.", "N")
    ] = None,
    seed: Annotated[
        int | None, _option("Fixes the deals (0; with a cmd: program, a secret one).", "N")
    ] = None,
    group: Annotated[
        list[str] | None, _option("Runs of one method, ranked as one.", "NAME=SPEC,SPEC,...")
    ] = None,
    team: Annotated[
        list[str] | None, _option("Two agents as partners, with four players.", "NAME=SPEC,SPEC")
    ] = None,
    gauntlet: Annotated[
        bool, typer.Option("--gauntlet", help="Only the first agent meets the others.")
    ] = False,
    sprt: Annotated[
        bool, typer.Option("--sprt", help="End a match of two agents once it is decided.")
    ] = False,
    elo0: Annotated[float | None, _option("SPRT: the first agent's lead under H0 (0).")] = None,
    elo1: Annotated[float | None, _option("SPRT: its lead under H1 (10).")] = None,
    alpha: Annotated[float | None, _option("SPRT: the chance of a false H1 (0.05).")] = None,
    beta: Annotated[float | None, _option("SPRT: the chance of a false H0 (0.05).")] = None,
    on_error: Annotated[
        str,
        _option("At an agent's fault: stop (the default), or forfeit the game.", "stop|forfeit"),
    ] = "stop",
    move_timeout: Annotated[
        float | None, _option("The limit for a move (60 for cmd:, else none).", "SECONDS")
    ] = None,
    startup_timeout: Annotated[
        float | None, _option("The further time that a cmd: program has to start (30).", "SECONDS")
    ] = None,
    out: Annotated[Path | None, _option("A folder for the results and a report.", "DIR")] = None,
    record: Annotated[bool, typer.Option("--record", help="Keep every game in --out.")] = False,
    resume: options.Resume = False,
    same_agents: options.SameAgents = False,
    workers: Annotated[
        int | None, _option("Play in this many local processes (threads).", "N")
    ] = None,
    scheduler: options.Scheduler = None,
    as_json: options.Json = False,
) -> None:
    """Rank agents on the same deals, with ratings and 95% intervals."""
    preload("crib_agents.tournaments")
    from crib_agents import tournaments
    from crib_env import CribError

    if (bounds := options.given(elo0=elo0, elo1=elo1, alpha=alpha, beta=beta)) and not sprt:
        raise CribError(f"--{next(iter(bounds))} belongs to a sequential test: add --sprt")
    try:
        with progress_bar("games") as progress:
            result = tournaments.tournament(
                _read_entries(specs or [], group or [], team or []),
                env,
                games,
                seed,
                options.read_env_args(env_arg, players),
                gauntlet=gauntlet,
                sprt=sprt and tournaments.Sprt(**bounds),
                on_error=on_error,
                move_timeout=move_timeout,
                startup_timeout=startup_timeout,
                out=out,
                record=record,
                resume=resume,
                same_agents=same_agents,
                workers=workers,
                scheduler=scheduler,
                progress=progress,
            )
    except KeyboardInterrupt:
        if out is not None:
            notice(f"Stopped. Add --resume to go on from what {out} holds.")
        raise
    if as_json:
        print_json(result.to_dict())
    else:
        print(result)
    if out is not None:
        notice(f"The report is {out / 'report.html'}")


def _read_entries(specs: list[str], groups: list[str], teams: list[str]) -> dict[str, Any]:
    """Return the entrants by label. Groups and teams come first, so --gauntlet can test one."""
    from crib_agents.tournaments.entrants import by_label, team
    from crib_env.checks import CribError, brief
    from crib_env.players.specs import SpecKind, parse_spec

    entries: list[tuple[str, Any]] = []
    for group in groups:
        name, equals, runs = group.partition("=")
        if not equals:
            raise CribError(f"--group takes NAME=SPEC,SPEC,..., not {brief(group)}")
        entries.append((name, runs.split(",")))
    for text in teams:
        name, equals, partners = text.partition("=")
        if not equals or partners.count(",") != 1:
            raise CribError(f"--team takes NAME=SPEC,SPEC, not {brief(text)}")
        entries.append((name, team(*partners.split(","))))
    for spec in specs:
        labelled = _LABELLED.fullmatch(spec)
        is_path = parse_spec(spec).kind is SpecKind.PATH
        entries.append((labelled[1], labelled[2]) if labelled and not is_path else (spec, spec))
    return by_label(entries)
