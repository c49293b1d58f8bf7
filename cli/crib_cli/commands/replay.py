"""The command `crib replay`, which shows a recorded game."""

import os
from pathlib import Path
from typing import Annotated

import typer

from crib_cli.terminal import notice, printable


def replay(
    file: Annotated[
        Path,
        typer.Argument(help="From crib play; or from crib tournament --record, or its folder."),
    ],
    game: Annotated[int, typer.Option(help="Which game of the file, from 1.")] = 1,
    seat: Annotated[int, typer.Option(help="Whose cards to see.")] = 0,
    gif: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write an animation to a new file.")
    ] = None,
    html: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Write a page that replays it, to a new file."),
    ] = None,
    values: Annotated[
        bool, typer.Option("--values", help="Show what each choice was worth, and its cost.")
    ] = False,
    list_games: Annotated[
        bool, typer.Option("--list", help="Check every game, and print a line for each.")
    ] = False,
) -> None:
    """Step through a recorded game, or make a web page or a GIF of it."""
    from crib_agents.analysis.saved_games import records_file
    from crib_agents.replays.page import replay_page
    from crib_cli.interactive.replaying import show_replay, summary, write_gif
    from crib_env import CribError
    from crib_env.game_records import read_record, read_records
    from crib_env.storage.files import write_file

    if list_games:
        number = 0
        for number, listed in enumerate(read_records(records_file(file)), 1):
            print(f"{number:>4}  {printable(summary(listed))}")
        if not number:
            raise CribError(f"{file} holds no game")
        return
    for path in filter(os.path.lexists, filter(None, (html, gif))):
        raise CribError(f"{path} exists; remove it or choose another name")
    record = read_record(records_file(file), game)
    if html is not None:
        write_file(html, replay_page(record, seat, values))
        notice(f"Wrote {html}")
    if gif is not None:
        write_gif(gif, record, seat, values)
        notice(f"Wrote {gif}")
    if html is None and gif is None:
        show_replay(record, seat, values)
