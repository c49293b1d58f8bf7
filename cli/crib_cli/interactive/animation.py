"""A game as an animated GIF, with its words under each frame."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from PIL import Image, ImageDraw

from crib_agents.replays.scenes import Scene
from crib_cli.interactive.paging import pages
from crib_env.checks import CribError
from crib_env.rendering.canvas import LIGHT
from crib_env.rendering.sprites import INK, font
from crib_env.storage.files import atomic_write

_LINES, _LINE_HEIGHT, _TYPE_SIZE, _MARGIN = 4, 21, 16, 12
_CHARACTER_WIDTH = 8
_MS_A_FRAME, _MS_A_LINE, _MS_AT_THE_END = 300, 700, 3000


def write_gif(scenes: Sequence[Scene], path: Path) -> None:
    if os.path.lexists(path):
        raise CribError(f"{path} exists; remove it or choose another name")
    # A shared palette stops the background flickering, and lets a frame store only its changes.
    samples = [next(_frames(scene))[0] for scene in scenes[:: -max(1, len(scenes) // 6)]]
    sheet = Image.new("RGB", (samples[0].width, samples[0].height * len(samples)))
    for at, sample in enumerate(samples):
        sheet.paste(sample, (0, at * sample.height))
    palette = sheet.quantize(255, Image.Quantize.MAXCOVERAGE)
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
    """Yield a frame for each page of a scene's text, with its reading time in milliseconds."""
    picture = Image.fromarray(scene.picture())
    width = (picture.width - 2 * _MARGIN) // _CHARACTER_WIDTH
    height = picture.height + _LINES * _LINE_HEIGHT + _MARGIN
    for page in pages(scene.lines, width, _LINES):
        frame = Image.new("RGB", (picture.width, height), INK)
        frame.paste(picture)
        for at, line in enumerate(page):
            corner = (_MARGIN, picture.height + _MARGIN // 2 + at * _LINE_HEIGHT)
            ImageDraw.Draw(frame).text(corner, line.plain, LIGHT, font(_TYPE_SIZE))
        yield frame, _MS_A_FRAME + _MS_A_LINE * len(page)
