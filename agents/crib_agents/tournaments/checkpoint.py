"""A tournament's folder, from which it can resume however it was stopped.

`counts.json` is the one point of truth. It is replaced atomically and says how much of
`games.jsonl` it covers; whatever lies beyond that is cut off and played again.
"""

import hashlib
import json
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from crib_agents.tournaments.figures import FORMAT_VERSION
from crib_agents.tournaments.output.report import as_html
from crib_agents.tournaments.output.spreadsheets import as_csv
from crib_agents.tournaments.results import Result
from crib_agents.tournaments.schedule import Schedule
from crib_agents.tournaments.stats.counts import Counts
from crib_env.checks import Argument, CribError, brief, errors_at
from crib_env.files import read_text, write_file
from crib_env.formats import read_versioned
from crib_env.locks import locked

SETTINGS, COUNTS, GAMES = "settings.json", "counts.json", "games.jsonl"
RESULTS, REPORT = "results.json", "report.html"
_SHEETS = "standings.csv", "matches.csv", "differences.csv"
_OUR_FILES = SETTINGS, COUNTS, GAMES, RESULTS, REPORT, *_SHEETS
_MAY_CHANGE = ("on_error", "move_timeout")
"""On a resume, since these are how a user gets past the fault that stopped a tournament."""
_SECONDS_BETWEEN_SAVES = 1.0
_MAX_BYTES = 1 << 30


class Checkpoint:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._progress = Counts(), 0
        """The counts and the bytes of their records, as one value that Ctrl-C cannot split."""
        self._next_save = 0.0

    @property
    def counts(self) -> Counts:
        return self._progress[0]

    def add_round(self, counts: Counts, records: bytes) -> None:
        """Take the counts after a round, and that round's records."""
        if records:
            with _writing(self.path / GAMES), (self.path / GAMES).open("ab") as file:
                file.write(records)
                file.flush()
                os.fsync(file.fileno())
        self._progress = counts, self._progress[1] + len(records)
        if time.monotonic() >= self._next_save:
            self._save_counts()

    def finish(self, result: Result) -> None:
        self._trim_records()
        self._save_counts()
        write_file(self.path / RESULTS, _dump(result.to_dict()))
        for name, text in as_csv(result).items():
            write_file(self.path / name, text)
        write_file(self.path / REPORT, as_html(result))

    def start(self, settings: dict[str, Any], resume: bool) -> None:
        settings = json.loads(_dump({"format_version": FORMAT_VERSION, **settings}))
        taken = [name for name in _OUR_FILES if (self.path / name).exists()]
        if taken and not resume and not (taken == [SETTINGS] and self._holds_our_settings()):
            raise CribError(
                f"{self.path} already holds {taken[0]}; choose another folder, or add ",
                Argument("resume", True),
                " to go on with its tournament",
            )
        if taken and resume:
            self._check_settings(settings)
            if COUNTS in taken:
                self._load_counts()
            self._trim_records()
        write_file(self.path / SETTINGS, _dump(settings))

    def _holds_our_settings(self) -> bool:
        """Then the settings are those of a start that failed, and may be replaced."""
        try:
            return "gauntlet" in self._read(SETTINGS)
        except CribError:
            return False

    def _check_settings(self, settings: dict[str, Any]) -> None:
        stored = self._read(SETTINGS)
        for name, given in settings.items():
            if name not in _MAY_CHANGE and stored.get(name) != given:
                raise CribError(
                    f"cannot resume {self.path}: {_change(name, stored.get(name), given)}; "
                    "repeat the first command, or choose another folder"
                )

    def _save_counts(self) -> None:
        counts, recorded = self._progress
        content = {
            "format_version": FORMAT_VERSION,
            "blocks": counts.blocks,
            "totals": {name: values.tolist() for name, values in counts.totals.items()},
            "products": {name: values.tolist() for name, values in counts.products.items()},
            "first_fault": counts.first_fault,
            "recorded_bytes": recorded,
        }
        write_file(self.path / COUNTS, json.dumps(content | {"sha256": _digest(content)}))
        self._next_save = time.monotonic() + _SECONDS_BETWEEN_SAVES

    def _load_counts(self) -> None:
        content = self._read(COUNTS)
        if content.pop("sha256", None) != _digest(content):
            raise self._damaged(COUNTS)
        totals, products = (
            {name: np.array(values, np.int64) for name, values in content[part].items()}
            for part in ("totals", "products")
        )
        counts = Counts(content["blocks"], totals, products, content["first_fault"])
        self._progress = counts, content["recorded_bytes"]

    def _trim_records(self) -> None:
        path, recorded = self.path / GAMES, self._progress[1]
        size = path.stat().st_size if path.exists() else 0
        if size < recorded:
            raise self._damaged(GAMES)
        if size > recorded:
            with _writing(path):
                os.truncate(path, recorded)

    def _read(self, name: str) -> dict[str, Any]:
        text = read_text(self.path / name, _MAX_BYTES)
        with errors_at(self.path / name):
            return read_versioned(text, dict[str, Any], FORMAT_VERSION)

    def _damaged(self, name: str) -> CribError:
        return CribError(
            f"cannot resume: {self.path / name} is damaged, or is not this tournament's; "
            "restore it, or choose another folder"
        )


@contextmanager
def open_checkpoint(path: Path, schedule: Schedule, resume: bool) -> Iterator[Checkpoint]:
    with locked(path := path.expanduser(), "a tournament"):
        checkpoint = Checkpoint(path)
        checkpoint.start(schedule.settings(), resume)
        yield checkpoint


@contextmanager
def _writing(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise CribError(f"cannot write {path}: {error.strerror or error}") from error


def _change(name: str, stored: Any, given: Any) -> str:
    """Names the first setting that differs, however deep it lies."""
    if isinstance(stored, list) and isinstance(given, list) and len(stored) == len(given):
        stored, given = dict(enumerate(stored)), dict(enumerate(given))
    if isinstance(stored, dict) and isinstance(given, dict):
        for key in stored | given:
            if stored.get(key) != given.get(key):
                return _change(f"{name}[{key}]", stored.get(key), given.get(key))
    return f"{name} was {brief(stored)}, not {brief(given)}"


def _dump(content: dict[str, Any]) -> str:
    return json.dumps(content, indent=2, allow_nan=False) + "\n"


def _digest(content: dict[str, Any]) -> str:
    return hashlib.sha256(json.dumps(content).encode()).hexdigest()
