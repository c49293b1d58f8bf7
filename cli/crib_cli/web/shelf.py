"""The files of games that the page can list and open: the folder's, and those that were sent."""

import os
import secrets
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import datetime
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory

from werkzeug.datastructures import FileStorage
from werkzeug.security import safe_join

from crib_cli.interactive.saving import read_saved_game
from crib_env.checks import CribError, brief
from crib_env.game_records import GameRecord, read_lines, read_record
from crib_env.storage.files import errors_in

LISTED = 12
"""The games on one page of a list."""


@dataclass(frozen=True)
class Entry:
    """A line of a list of games."""

    name: str
    """The name of the game's file."""
    label: str
    """When it was saved, or its number in the file."""
    record: GameRecord | None = None
    problem: str = ""
    """Why there is no record."""


class Shelf:
    def __init__(self, folder: Path) -> None:
        self._folder, self._sent = folder, TemporaryDirectory(prefix="crib-web-")
        self._names_sent: dict[str, str] = {}

    def file(self, name: str) -> Path:
        folder = Path(self._sent.name) if name in self._names_sent else self._folder
        if (path := safe_join(str(folder), f"{name}.jsonl")) is None or not _is_file(path):
            raise CribError(f"there is no game {brief(name)}")
        return Path(path)

    def new_file(self) -> Path:
        with errors_in("write", self._folder):
            self._folder.mkdir(parents=True, exist_ok=True)
        return self._folder / f"{datetime.now():%Y-%m-%d-%H%M%S}-{secrets.token_hex(2)}.jsonl"

    def receive(self, upload: FileStorage) -> str:
        """Keep a file from the browser on disk until the server stops, and return its name here."""
        name = secrets.token_hex(8)
        with errors_in("write", path := Path(self._sent.name, f"{name}.jsonl")):
            upload.save(path)
        self._names_sent[name] = upload.filename or ""
        return name

    def shown_name(self, name: str) -> str:
        """Return a file's name as the person knows it."""
        return self._names_sent.get(name, f"{name}.jsonl")

    def in_plain_words(self, message: str) -> str:
        """Replace the paths at which sent files are kept by the names that they came with."""
        for name, shown in self._names_sent.items():
            message = message.replace(str(Path(self._sent.name, f"{name}.jsonl")), shown)
        return message

    def replayable(self, name: str, number: int = 1) -> GameRecord:
        """Read a game for replay. Refuse one still in play, whose hidden cards would be shown."""
        record = read_record(self.file(name), number)
        if not (record.finished or name in self._names_sent):
            raise CribError("that game is still on, and its record would show the hidden cards")
        return record

    def saved_games(self, first: int) -> tuple[list[Entry], int]:
        """Return a page of the folder's files, the latest first, and how many there are."""
        files = filter(_is_file, self._folder.glob("*.jsonl"))
        dated = sorted(((file.stat().st_mtime, file) for file in files), reverse=True)
        return [_saved(*each) for each in dated[first - 1 :][:LISTED]], len(dated)

    def games_in(self, name: str, first: int) -> tuple[list[Entry], int]:
        """Return a page of a file's games, and how many it has. One line is in memory at a time."""
        total = sum(1 for _ in read_lines(self.file(name)))
        return list(islice(self._entries(name, first), LISTED)), total

    def _entries(self, name: str, first: int) -> Iterator[Entry]:
        for number, (_, line) in enumerate(read_lines(self.file(name)), 1):
            if number >= first:
                entry = Entry(name, f"Game {number:,}")
                try:
                    yield replace(entry, record=GameRecord.from_line(line, "Cannot be opened"))
                except CribError as error:
                    yield replace(entry, problem=str(error))


def _saved(when: float, file: Path) -> Entry:
    entry = Entry(file.stem, f"{datetime.fromtimestamp(when):%d %b %Y, %H:%M}".lstrip("0"))
    try:
        return replace(entry, record=read_saved_game(file))
    except CribError:  # It has several games, or is damaged. The list of its lines will show which.
        return entry


def _is_file(path: str | Path) -> bool:
    """Return whether a path is a file with a printable name, which a URL can hold."""
    return os.path.isfile(path) and Path(path).name.isprintable()  # noqa: PTH113 (it never raises)
