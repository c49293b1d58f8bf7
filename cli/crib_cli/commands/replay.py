"""crib replay"""

import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from crib_cli.terminal import notice, printable

if TYPE_CHECKING:
    from crib_agents.replays.scenes import Scene
    from crib_cli.interactive.screen import Screen
    from crib_env.game_records import GameRecord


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
    from crib_agents.replays.scenes import by_move, scenes_of
    from crib_cli.interactive.screen import Quit, Screen
    from crib_env import CribError
    from crib_env.game_records import read_record, read_records

    screen, file = Screen(), records_file(file)
    if list_games:
        number = 0
        for number, listed in enumerate(read_records(file), 1):
            print(f"{number:>4}  {printable(_summary(listed))}")
        if not number:
            raise CribError(f"{file} holds no game")
        return
    record = read_record(file, game)
    if html is not None:
        _write_page(record, seat, values, html)
        if gif is None:
            return
    scenes = by_move(list(scenes_of(record, seat, by_name=gif is not None)))
    if values:
        from crib_cli.interactive.coach import with_values

        scenes = with_values(scenes, record, seat)
    if gif is not None:
        from crib_cli.interactive.animation import write_gif

        write_gif(scenes, gif)
        notice(f"Wrote {gif}")
        return
    with suppress(Quit):
        (_step_through if screen.interactive else _print_all)(screen, _summary(record), scenes)


def _write_page(record: "GameRecord", seat: int, values: bool, path: Path) -> None:
    from crib_agents.replays.page import replay_page
    from crib_env import CribError
    from crib_env.storage.files import write_file

    if os.path.lexists(path):
        raise CribError(f"{path} exists; remove it or choose another name")
    write_file(path, replay_page(record, seat, values))
    notice(f"Wrote {path}")


def _summary(record: "GameRecord") -> str:
    scores = "-".join(map(str, record.scores)) + ("" if record.finished else " (unfinished)")
    return f"{record.env}  {' v '.join(record.agents)}  {scores}  {len(record.moves)} moves"


def _print_all(screen: "Screen", summary: str, scenes: "Sequence[Scene]") -> None:
    screen.tell([summary, ""])
    for scene in scenes:
        screen.tell(scene.lines)
        if scene.closing or scene is scenes[-1]:
            screen.show(scene.text(), [])


def _step_through(screen: "Screen", summary: str, scenes: "Sequence[Scene]") -> None:
    at = 0
    while at < len(scenes):
        screen.show(scenes[at].text(), scenes[at].lines)
        if at == 0:
            screen.add([summary])
        place = f"Move {scenes[at].moves} of {scenes[-1].moves}"
        answer = screen.ask(f"{place} (Enter next, b back, a move's number, q quit)").lower()
        if answer.isdecimal() and len(answer) < 10:
            later = (to for to, scene in enumerate(scenes) if scene.moves >= int(answer))
            at = next(later, len(scenes) - 1)
        elif answer in ("b", "back"):
            at = max(at - 1, 0)
        elif answer in ("", "n", "next"):
            at += 1
