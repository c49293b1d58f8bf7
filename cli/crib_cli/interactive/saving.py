"""Saves a game in progress. A save replaces only the same game's last save, never another file."""

import os
from collections.abc import Iterator
from itertools import count, islice
from pathlib import Path

from crib_env.checks import Argument, CribError
from crib_env.game_records import GameRecord, read_records
from crib_env.storage.files import write_file

DEFAULT_PATH = Path("crib-game.jsonl")


def read_saved_game(path: Path) -> GameRecord:
    records = list(islice(read_records(path, replay=False), 2))
    if len(records) != 1:
        held = "several games" if records else "no game"
        raise CribError(f"{path} holds {held}; a game saved by crib play is one line")
    return records[0]


class SavedGame:
    """The file of one game. For a resumed game, `held` is the record already in `path`."""

    def __init__(self, path: Path | None = None, held: GameRecord | None = None) -> None:
        if path is not None and held is None and os.path.lexists(path):
            raise CribError(f"{path} exists; continue it with --resume, or save to another name")
        self.path, self._held = path or DEFAULT_PATH, held

    def write(self, record: GameRecord) -> None:
        """Save the game. If another file has taken the name meanwhile, use the next free name."""
        if not self._is_ours():
            self.path = next(filter(_claim, _numbered(self.path)))
        elif record == self._held:
            return
        write_file(self.path, record.to_line())
        self._held = record

    def _is_ours(self) -> bool:
        try:
            return self._held is not None and read_saved_game(self.path) == self._held
        except CribError:
            return False


def _numbered(path: Path) -> Iterator[Path]:
    yield path
    yield from (path.with_stem(f"{path.stem}-{number}") for number in count(2))


def _claim(path: Path) -> bool:
    """Create an empty file under a free name, so that two games cannot choose the same one."""
    try:
        path.touch(exist_ok=False)
    except FileExistsError:
        return False
    except OSError as error:
        raise CribError(
            f"cannot save the game in {path}: {error.strerror}; choose a place with ",
            Argument("save"),
        ) from error
    return True
