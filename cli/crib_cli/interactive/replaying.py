"""Showing a recorded game in the terminal, or writing it as an animated GIF."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

from crib_agents.replays.scenes import Scene, merged, scenes_of
from crib_cli.interactive.coach import add_values
from crib_cli.screen import Quit, Screen, pages
from crib_env.game_records import GameRecord
from crib_env.rendering.canvas import INK, LIGHT, font
from crib_env.rendering.pictures import table_picture
from crib_env.rendering.table import Names
from crib_env.storage.files import atomic_write

_LINES, _LINE_HEIGHT, _TYPE_SIZE, _CHARACTER_WIDTH, _MARGIN = 4, 21, 16, 8, 12
_MS_A_FRAME, _MS_A_LINE, _MS_AT_THE_END = 300, 700, 3000


def summary(record: GameRecord) -> str:
    scores = "-".join(map(str, record.scores)) + ("" if record.finished else " (unfinished)")
    return f"{record.env}  {' v '.join(record.agents)}  {scores}  {len(record.moves)} moves"


def show_replay(record: GameRecord, seat: int, values: bool) -> None:
    """Step through a game in a terminal, or print all of it into a pipe."""
    screen, scenes = Screen(), _scenes(record, seat, values)
    if screen.interactive:
        with suppress(Quit):
            _step_through(screen, summary(record), scenes)
    else:
        screen.tell([summary(record), ""])
        for scene in merged(scenes):
            screen.tell(scene.lines)
            screen.show(scene, [])


def _step_through(screen: Screen, title: str, scenes: list[Scene]) -> None:
    at = 0
    while at < len(scenes):
        screen.show(scenes[at], scenes[at].lines)
        if at == 0:
            screen.add([title])
        place = f"Move {scenes[at].moves} of {scenes[-1].moves}"
        answer = screen.ask(f"{place} (Enter next, b back, a move's number, q quit)").lower()
        if answer.isdecimal() and len(answer) < 10:
            later = (to for to, scene in enumerate(scenes) if scene.moves >= int(answer))
            at = next(later, len(scenes) - 1)
        elif answer in ("b", "back"):
            at = max(at - 1, 0)
        elif answer in ("", "n", "next"):
            at += 1


def write_gif(path: Path, record: GameRecord, seat: int, values: bool) -> None:
    scenes = _scenes(record, seat, values, Names.of_players(record.agents))
    # A shared palette stops the background flickering, and lets a frame store only its changes.
    samples = [np.array(next(_frames(one))[0]) for one in scenes[:: -max(1, len(scenes) // 6)]]
    palette = Image.fromarray(np.vstack(samples)).quantize(255, Image.Quantize.MAXCOVERAGE)
    frames, durations = [], []
    for scene in scenes:
        for frame, duration in _frames(scene):
            frames.append(frame.quantize(palette=palette, dither=Image.Dither.NONE))
            durations.append(duration)
    durations[-1] += _MS_AT_THE_END
    with atomic_write(path) as file:
        frames[0].save(
            file, "GIF", save_all=True, append_images=frames[1:], duration=durations, loop=0
        )


def _frames(scene: Scene) -> Iterator[tuple[Image.Image, int]]:
    """Yield GIF frames of the table with its narration, each with its duration in milliseconds."""
    picture = table_picture(scene)
    width = (picture.width - 2 * _MARGIN) // _CHARACTER_WIDTH
    height = picture.height + _LINES * _LINE_HEIGHT + _MARGIN
    for page in pages(scene.lines, width, _LINES):
        frame = Image.new("RGB", (picture.width, height), INK)
        frame.paste(picture)
        for at, line in enumerate(page):
            corner = (_MARGIN, picture.height + _MARGIN // 2 + at * _LINE_HEIGHT)
            ImageDraw.Draw(frame).text(corner, line.plain, LIGHT, font(_TYPE_SIZE))
        yield frame, _MS_A_FRAME + _MS_A_LINE * len(page)


def _scenes(record: GameRecord, seat: int, values: bool, names: Names | None = None) -> list[Scene]:
    scenes = merged(scenes_of(record, seat, names), by_move=True)
    if values:
        add_values(scenes, record, seat)
    return scenes
