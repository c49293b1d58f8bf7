"""Saves a game in progress, without ever overwriting a file that holds anything else."""

import os
from itertools import chain, count, islice
from pathlib import Path

from crib_env.checks import Argument, CribError
from crib_env.game_records import GameRecord, read_records
from crib_env.storage.files import write_file


def read_saved_game(path: Path) -> GameRecord:
    records = list(islice(read_records(path, replay=False), 2))
    if len(records) != 1:
        held = "several games" if records else "no game"
        raise CribError(f"{path} holds {held}; a game saved by crib play is one line")
    return records[0]


class SavedGame:
    """The file in which a game is saved. When resuming, `held` is the record already in it."""

    def __init__(self, path: Path | None = None, held: GameRecord | None = None) -> None:
        if path is not None and held is None and os.path.lexists(path):
            raise CribError(f"{path} exists; continue it with --resume, or save to another name")
        self.path, self._held = path or Path("crib-game.jsonl"), held

    def write(self, record: GameRecord) -> None:
        """Save the game. If the file now holds something else, save to the next free name."""
        if not self._is_ours():
            numbered = (self.path.with_stem(f"{self.path.stem}-{n}") for n in count(2))
            self.path = next(filter(_claim, chain([self.path], numbered)))
        elif record == self._held:
            return
        write_file(self.path, record.to_line())
        self._held = record

    def _is_ours(self) -> bool:
        try:
            return self._held is not None and read_saved_game(self.path) == self._held
        except CribError:
            return False


def _claim(path: Path) -> bool:
    """Create an empty file unless the name is taken, so that two games cannot both choose it."""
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
