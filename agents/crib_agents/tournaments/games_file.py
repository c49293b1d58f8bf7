"""A tournament's file of game records, which a resumed tournament adds to and never shortens.

If the process is killed, the file may hold games that the checkpoint lacks. A resume plays them
again, and keeps their lines if the records match. Otherwise the old lines move to a separate file.
"""

import json
import os
import shutil
import warnings
from contextlib import suppress
from itertools import count, islice
from pathlib import Path
from typing import BinaryIO

from crib_env.checks import CribError
from crib_env.game_records import LINE_START, GameRecord, read_lines
from crib_env.storage.files import atomic_write, errors_in


class GamesFile:
    def __init__(self, path: Path, games: int, size: int) -> None:
        """Find the end of the first `games` records, which took `size` bytes when written."""
        self.path, self._end = path, size
        """`_end` is the byte offset at which the lines of the games counted so far end."""
        if not self._is_as_written(games, size):
            self._rewrite(games, size)

    def add(self, records: bytes) -> None:
        with errors_in("write", self.path), self.path.open("a+b", buffering=0) as file:
            file.seek(self._end)
            if not records.startswith(present := file.read(len(records))):
                self._set_aside(file)
                present = b""
            try:
                missing = memoryview(records)[len(present) :]
                while missing:
                    missing = missing[file.write(missing) :]
                os.fsync(file.fileno())
            except BaseException:
                file.truncate(self._end + len(present))
                raise
        self._end += len(records)

    def warn_of_surplus(self) -> None:
        if self.path.stat().st_size > self._end:
            message = f"{self.path} ends in lines that are no part of this tournament's results"
            warnings.warn(message, stacklevel=1)

    def _is_as_written(self, games: int, size: int) -> bool:
        if not self.path.exists():
            return not games
        with errors_in("read", self.path), self.path.open("rb") as file:
            whole = sum(
                line.startswith(LINE_START) and line.endswith(b"}\n")
                for line in islice(file, games)
            )
            end, beyond = file.tell(), file.readline()
        # A killed process may have left the next line partly written.
        is_ours = LINE_START.startswith(beyond[: len(LINE_START)]) and b"\r" not in beyond
        return (whole, end) == (games, size) and is_ours

    def _rewrite(self, games: int, size: int) -> None:
        """Restore our encoding, line ends and spacing to a file that another tool has saved."""
        found = found_size = self._end = 0
        with atomic_write(self.path) as file:
            for _, line in read_lines(self.path) if self.path.exists() else ():
                ours, kept = _read(line)
                file.write(kept)
                if found < games:
                    found, found_size = found + bool(ours), found_size + len(ours)
                    self._end = file.tell()
            if (found, found_size) != (games, size):
                fault = f"holds {found:,} of the" if found < games else "no longer holds the"
                raise CribError(
                    f"cannot resume: {self.path} is damaged, and {fault} {games:,} games played; "
                    "restore it, or choose another folder"
                )

    def _set_aside(self, file: BinaryIO) -> None:
        names = (self.path.with_stem(f"{self.path.stem}-uncounted-{number}") for number in count(1))
        aside = next(path for path in names if not path.exists())
        file.seek(self._end)
        with atomic_write(aside) as copy:
            shutil.copyfileobj(file, copy)
        file.truncate(self._end)
        message = f"lines of {self.path} that this tournament did not count are now in {aside.name}"
        warnings.warn(message, stacklevel=1)


def _read(line: str) -> tuple[bytes, bytes]:
    """Return two versions of a line: as crib-env would write it, and as it should be saved now.

    The first is empty if the line is not a game record. The second is the original line in that
    case, or if the user has added keys to the JSON. Otherwise the two are the same.
    """
    ours = ""
    with suppress(CribError):
        ours = GameRecord.from_line(line).to_line()
    is_all = ours and json.loads(ours) == json.loads(line)
    return ours.encode(), (ours if is_all else line + "\n").encode()
