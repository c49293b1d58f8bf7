"""The games that the web app can list, play and replay: those in the games folder, and uploads."""

import os
import secrets
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from tempfile import TemporaryDirectory

from werkzeug.datastructures import FileStorage
from werkzeug.security import safe_join

from crib_cli.interactive.game_loop import HUMAN, InteractiveGame
from crib_cli.interactive.saving import SavedGame, read_saved_game
from crib_cli.roster import Offer
from crib_env.checks import CribError, brief
from crib_env.game_records import GameRecord, read_lines, read_record
from crib_env.storage.files import errors_in
from crib_env.views import Move

_GAMES_KEPT_OPEN = 16
LISTED = 12
"""The number of games on one page of a list."""


@dataclass(frozen=True)
class Entry:
    """One row of the home page's list of games."""

    name: str
    """The name of the game's file."""
    label: str
    """The time at which the game was saved, or the game's number in its file."""
    record: GameRecord | None = None
    problem: str = ""
    """The error message, if the record could not be read."""


class Shelf:
    def __init__(self, folder: Path, offer: Offer) -> None:
        self.offer, self._folder = offer, folder
        self._temporary = TemporaryDirectory(prefix="crib-web-")
        self.uploads: dict[str, str] = {}
        """Maps each upload's random name on disk to its original file name, for display."""
        self._open: dict[str, InteractiveGame] = {}
        self.probabilities: dict[str, Mapping[int, Mapping[Move, float]]] = {}
        """The move probabilities in each game between agents, kept here as the file omits them."""

    def open(self, record: GameRecord, saved: SavedGame) -> InteractiveGame:
        """Start or continue a person's game, and keep it in memory for the next request."""
        current, latest = InteractiveGame(record, saved), list(self._open.items())
        self._open = dict(latest[1 - _GAMES_KEPT_OPEN :]) | {saved.path.stem: current}
        return current

    def game(self, name: str) -> InteractiveGame:
        """Return a game from memory, or from its file if that changed (`crib play --resume`)."""
        record, current = read_saved_game(file := self._file(name)), self._open.get(name)
        if current is not None and current.record == record:
            return current
        for spec in set(record.agents) - {HUMAN, *self.offer.by_key().values()}:
            raise CribError(
                f"this game is against {brief(spec)}, who is not on offer; stop the server, and "
                "start it again with that name after crib web"
            )
        return self.open(record, SavedGame(file, record))

    def _file(self, name: str) -> Path:
        folder = Path(self._temporary.name) if name in self.uploads else self._folder
        if (path := safe_join(str(folder), f"{name}.jsonl")) is None or not _is_file(path):
            raise CribError(f"there is no game {brief(name)}")
        return Path(path)

    def new_file(self) -> SavedGame:
        with errors_in("write", self._folder):
            self._folder.mkdir(parents=True, exist_ok=True)
        name = f"{datetime.now():%Y-%m-%d-%H%M%S}-{secrets.token_hex(2)}"
        return SavedGame(self._folder / f"{name}.jsonl")

    def receive(self, upload: FileStorage) -> str:
        """Store an upload in a temporary folder, and return the random name that it has there."""
        name = secrets.token_hex(8)
        with errors_in("write", path := Path(self._temporary.name, f"{name}.jsonl")):
            upload.save(path)
        self.uploads[name] = upload.filename or ""
        return name

    def in_plain_words(self, message: str) -> str:
        """Replace each upload's temporary path in a message with its original file name."""
        for name, shown in self.uploads.items():
            message = message.replace(str(Path(self._temporary.name, f"{name}.jsonl")), shown)
        return message

    def replayable(self, name: str, number: int = 1) -> GameRecord:
        """Read a game for replay. Refuse one still in play, whose hidden cards would be shown."""
        record = read_record(self._file(name), number)
        if not (record.finished or name in self.uploads):
            raise CribError("that game is still on, and its record would show the hidden cards")
        return record

    def saved_games(self, first: int) -> tuple[list[Entry], int]:
        """Return one page of the list of saved games, newest first, and how many there are."""
        files = filter(_is_file, self._folder.glob("*.jsonl"))
        dated = sorted(((file.stat().st_mtime, file) for file in files), reverse=True)
        entries = []
        for when, file in dated[first - 1 :][:LISTED]:
            label = f"{datetime.fromtimestamp(when):%d %b %Y, %H:%M}".lstrip("0")
            entries.append(_entry(file.stem, label, read_saved_game, file))
        return entries, len(dated)

    def games_in(self, name: str, first: int) -> tuple[list[Entry], int]:
        """Return one page of the list of a file's games, and how many games the file has."""
        entries, number, read = [], 0, GameRecord.from_line
        for number, (_, line) in enumerate(read_lines(self._file(name)), 1):
            if first <= number < first + LISTED:
                entries.append(_entry(name, f"Game {number:,}", read, line, "Cannot be opened"))
        return entries, number


def _entry(name: str, label: str, read: Callable[..., GameRecord], *source: object) -> Entry:
    try:
        return Entry(name, label, read(*source))
    except CribError as error:
        return Entry(name, label, problem=str(error))


def _is_file(path: str | Path) -> bool:
    """Return whether a path is a file with a printable name, which a URL can hold."""
    return os.path.isfile(path) and Path(path).name.isprintable()  # noqa: PTH113 (it never raises)
