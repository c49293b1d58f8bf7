"""The `crib analyse` command, which values the decisions of an agent or of saved games."""

from pathlib import Path
from typing import Annotated

import typer

from crib_cli.options import EnvArgs, InferredEnv, Json, Players, given, read_env_args
from crib_cli.terminal import print_json, progress_bar


def analyse(
    spec: Annotated[
        str,
        typer.Argument(
            metavar="SPEC|FILE",
            help="The agent to judge; or saved games: a file, or a tournament's folder.",
        ),
    ],
    env: InferredEnv = None,
    env_arg: EnvArgs = None,
    players: Players = None,
    deals: Annotated[
        int | None,
        typer.Option(
            "--deals",
            "--games",
            help="Deals or solitaires for an agent to play (1000), or saved games to read (all).",
        ),
    ] = None,
    seed: Annotated[int | None, typer.Option(help="The seed of an agent's deals (0).")] = None,
    worst: Annotated[int, typer.Option(help="Costly choices to show.")] = 5,
    exploit: Annotated[
        bool,
        typer.Option(
            "--exploitability/--no-exploitability",
            help="With two players, also find a best response to an agent's pegging.",
        ),
    ] = True,
    game: Annotated[int | None, typer.Option(help="Only this saved game, from 1.")] = None,
    every: Annotated[
        bool, typer.Option("--all", help="List every decision of the saved games.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Compare an agent's moves, or those in saved games, with the best known."""
    from crib_agents import analysis
    from crib_cli.analysis_report import show_agent, show_players
    from crib_env import CribError

    env_args = read_env_args(env_arg, players)
    if _is_saved_games(Path(spec)):
        if env or env_args or seed is not None:
            raise CribError(
                "saved games have their own rules and cards; "
                "leave out --env, --env-arg, --players and --seed"
            )
        with progress_bar("Analysing") as move:
            found = analysis.analyse_records(
                spec, game=game, games=deals, worst=worst, progress=move
            )
        if as_json:
            print_json({"file": spec, "players": [player.to_dict() for player in found]})
        else:
            show_players(found, every)
        return
    if game is not None or every:
        raise CribError(f"--game and --all are for saved games, and {spec} is no file of them")
    with progress_bar("Analysing") as move:
        settings = given(deals=deals, seed=seed, env=env, env_args=env_args)
        result = analysis.analyse(spec, worst=worst, exploit=exploit, progress=move, **settings)
    if as_json:
        print_json({"agent": spec, **result.to_dict()})
    else:
        show_agent(spec, result)


def _is_saved_games(path: Path) -> bool:
    """Return whether the argument of `crib analyse` names saved games, and not an agent."""
    from crib_agents.analysis.saved_games import TOURNAMENT_GAMES
    from crib_agents.tournaments.checkpoint import COUNTS
    from crib_env.players.agent_file import is_safetensors
    from crib_env.players.specs import SpecKind, parse_spec

    spec = parse_spec(path)
    if spec.kind is SpecKind.UNKNOWN:  # No such file: guess by suffix, to give the right error.
        return path.suffix == ".jsonl"
    if spec.kind is not SpecKind.PATH or spec.query is not None:
        return False
    if not path.is_file():  # Never peek into a pipe, since that would consume its first games.
        return path.is_fifo() or (path / TOURNAMENT_GAMES).exists() or (path / COUNTS).exists()
    return path.suffix not in (".safetensors", ".onnx", ".zip", ".py") and not is_safetensors(path)
