"""A tournament's folder, from which it can resume however it was stopped.

`counts.json` is the one point of truth, and is replaced atomically. Games that it does not cover
are played again. A resume checks every file before it writes any.
"""

import hashlib
import json
import time
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from crib_agents.sources import Sources, source_files
from crib_agents.tournaments.figures import FORMAT_VERSION
from crib_agents.tournaments.games_file import GamesFile
from crib_agents.tournaments.output.report import as_html
from crib_agents.tournaments.output.spreadsheets import as_csv
from crib_agents.tournaments.results import Result
from crib_agents.tournaments.schedule import Schedule
from crib_agents.tournaments.stats.counts import Counts
from crib_env.checks import Argument, CribError, brief, errors_at
from crib_env.storage.file_kinds import Kind, kind_of
from crib_env.storage.files import read_text, user_path, write_file
from crib_env.storage.formats import check_fields, read_versioned
from crib_env.storage.locks import locked

SETTINGS, COUNTS, GAMES = "settings.json", "counts.json", "games.jsonl"
RESULTS, REPORT = "results.json", "report.html"
_SHEETS = "standings.csv", "matches.csv", "differences.csv"
_OUR_FILES = SETTINGS, COUNTS, GAMES, RESULTS, REPORT, *_SHEETS
_MAY_CHANGE = ("on_error", "move_timeout", "startup_timeout", "version")
"""On a resume. The first three are how a user gets past the fault that stopped a tournament."""
_SECONDS_BETWEEN_SAVES = 1.0
_MAX_BYTES = 1 << 30


class Checkpoint:
    def __init__(self, path: Path, schedule: Schedule) -> None:
        self.path, self._schedule = path, schedule
        self._settings = json.loads(
            _dump({"format_version": FORMAT_VERSION, **schedule.settings()})
        )
        self._identity = _digest({k: v for k, v in self._settings.items() if k not in _MAY_CHANGE})
        self._sources = Sources({e.label: source_files(e.spec, e.agent) for e in schedule.entrants})
        self._games = GamesFile(path / GAMES) if schedule.record else None
        self._progress = Counts(), 0
        """The counts and the bytes of their records, as one value that Ctrl-C cannot split."""
        self._next_save = 0.0

    @property
    def counts(self) -> Counts:
        return self._progress[0]

    def add_round(self, counts: Counts, records: bytes) -> None:
        """Take the counts after a round, and that round's records."""
        if self._games:
            self._games.add(records)
        self._progress = counts, self._progress[1] + len(records)
        if time.monotonic() >= self._next_save:
            self._save_counts()

    def finish(self, result: Result) -> None:
        self._save_counts()
        write_file(self.path / RESULTS, _dump(result.to_dict()))
        for name, text in as_csv(result).items():
            write_file(self.path / name, text)
        write_file(self.path / REPORT, as_html(result))
        if self._games and result.complete:
            self._games.warn_of_surplus()

    def start(self, resume: bool) -> None:
        taken = [name for name in _OUR_FILES if (self.path / name).exists()]
        if kind_of(self.path / SETTINGS) is Kind.RUN_SETTINGS:
            raise CribError(
                f"{self.path} is a run folder, not a tournament folder; choose another folder, "
                "such as one inside it"
            )
        if taken and resume:
            self._resume(taken)
        elif taken and not (taken == [SETTINGS] and self._holds_our_settings()):
            raise CribError(
                f"{self.path} already holds {taken[0]}; choose another folder, or add ",
                Argument("resume", True),
                " to go on with its tournament",
            )
        self._save_settings()

    def _holds_our_settings(self) -> bool:
        """Then the settings are those of a start that failed, and may be replaced."""
        try:
            return "gauntlet" in self._read(SETTINGS)
        except CribError:
            return False

    def _resume(self, taken: list[str]) -> None:
        # Results without their counts cannot be added to, and must not be written over.
        for name in (SETTINGS, COUNTS) if set(taken) - {SETTINGS, GAMES} else (SETTINGS,):
            if name not in taken:
                raise self._cannot_resume(f"{name} is missing", "restore it")
        stored = self._read(SETTINGS)
        for name, given in self._settings.items():
            if name not in _MAY_CHANGE and stored.get(name) != given:
                difference = _change(name, stored.get(name), given)
                raise self._cannot_resume(difference, "repeat the first command")
        if taken == [SETTINGS]:  # No game was finished, so an agent may have been mended.
            return
        if COUNTS in taken:
            self._load_counts()
        with errors_at(self.path / SETTINGS):
            sources = check_fields(_StoredSources, stored).sources
        if sources is not None and (change := self._sources.continue_from(sources)):
            advice = f"restore it, set its digest in {SETTINGS} to null if it plays the same"
            raise self._cannot_resume(change, advice)
        if self._games:
            self._games.resume(self.counts.blocks * self._schedule.games_a_block, self._progress[1])
        if sources is None or stored.get("version") != self._settings["version"]:
            self._warn_of_upgrade()

    def _warn_of_upgrade(self) -> None:
        for entrant in self._schedule.entrants:
            player = entrant.player
            is_fixed = player.compiled_id is not None or player.digest or player.runs_user_code
            if not is_fixed and 0 < self.counts.blocks < self._schedule.blocks:
                message = f"another crib-env began this, and its {brief(entrant.label)} may differ"
                warnings.warn(message, stacklevel=1)

    def _save_settings(self) -> None:
        write_file(self.path / SETTINGS, _dump(self._settings | {"sources": self._sources.digests}))

    def _save_counts(self) -> None:
        if self._sources.drop_outputs():
            self._save_settings()
        counts, recorded = self._progress
        content = {
            "format_version": FORMAT_VERSION,
            "settings_sha256": self._identity,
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
        is_whole = content.pop("sha256", None) == _digest(content)
        if not is_whole or content.get("settings_sha256", self._identity) != self._identity:
            fault = f"{COUNTS} is damaged, or is not this tournament's"
            raise self._cannot_resume(fault, "restore it")
        totals, products = (
            {name: np.array(values, np.int64) for name, values in content[part].items()}
            for part in ("totals", "products")
        )
        counts = Counts(content["blocks"], totals, products, content["first_fault"])
        if self._schedule.is_solitaire:
            counts = counts.with_goals(self._schedule.rules.goals)
        self._progress = counts, content["recorded_bytes"]

    def _read(self, name: str) -> dict[str, Any]:
        text = read_text(self.path / name, _MAX_BYTES)
        with errors_at(self.path / name):
            return read_versioned(text, dict[str, Any], FORMAT_VERSION)

    def _cannot_resume(self, cause: str, advice: str) -> CribError:
        return CribError(f"cannot resume {self.path}: {cause}; {advice}, or choose another folder")


@dataclass(frozen=True)
class _StoredSources:
    sources: dict[str, dict[str, str | None]] | None = None
    """The first release stored none."""


@contextmanager
def open_checkpoint(path: Path, schedule: Schedule, resume: bool) -> Iterator[Checkpoint]:
    with locked(path := user_path(path), "a tournament"):
        checkpoint = Checkpoint(path, schedule)
        checkpoint.start(resume)
        yield checkpoint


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
