"""Options that several commands share."""

from typing import Annotated, Any

import typer

InferredEnv = Annotated[
    str | None,
    typer.Option(
        metavar="ID", help="The game's environment id (an agent file's own, else Cribbage-v0)."
    ),
]
EnvArgs = Annotated[
    list[str] | None,
    typer.Option("--env-arg", metavar="KEY=VALUE", help="An argument of the game, as target=61."),
]
Players = Annotated[int | None, typer.Option(help="Short for --env-arg players=N.")]
Seed = Annotated[int, typer.Option(help="One seed gives one result.")]
SameAgents = Annotated[
    bool, typer.Option("--same-agents", help="Vouch that a resume has the agents it began with.")
]
Resume = Annotated[bool, typer.Option("--resume", help="Go on with the stopped work in --out.")]
Scheduler = Annotated[str | None, typer.Option(metavar="ADDRESS", help="Use a Dask cluster.")]
Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]


def read_pairs(option: str, pairs: list[str] | None) -> dict[str, Any]:
    """Parse an option's KEY=VALUE strings into a dict, decoding any numbers and JSON values."""
    from crib_env.checks import CribError, brief
    from crib_env.players.names import read_value

    read = {}
    for pair in pairs or ():
        key, equals, value = pair.partition("=")
        if not equals:
            raise CribError(f"{option} takes KEY=VALUE, not {brief(pair)}")
        read[key.strip()] = read_value(value)
    return read


def read_env_args(pairs: list[str] | None, players: int | None = None) -> dict[str, Any]:
    return read_pairs("--env-arg", pairs) | given(players=players)


def given(**options: Any) -> dict[str, Any]:
    """Return only the options that the user gave, so that the library's defaults fill the rest."""
    return {name: value for name, value in options.items() if value is not None}
