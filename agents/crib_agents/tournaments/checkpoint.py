"""A tournament's folder, from which it can resume however it was stopped.

`counts.json` is the one point of truth, and is replaced atomically. Games that it does not cover
are played again. A resume checks every file before it writes any.
"""

import hashlib
import json
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from crib_agents.identity import Identity, find_change, identify
from crib_agents.tournaments.figures import FORMAT_VERSION
from crib_agents.tournaments.games_file import GamesFile
from crib_agents.tournaments.output.report import as_html
from crib_agents.tournaments.output.spreadsheets import as_csv
from crib_agents.tournaments.results import Result
from crib_agents.tournaments.schedule import Schedule
from crib_agents.tournaments.stats.counts import Counts
from crib_env.checks import CribError, brief, errors_at
from crib_env.game_records import read_record
from crib_env.storage.files import user_path, write_file
from crib_env.storage.folder import ResumableFolder
from crib_env.storage.formats import check_fields

SETTINGS, COUNTS, GAMES = "settings.json", "counts.json", "games.jsonl"
RESULTS, REPORT = "results.json", "report.html"
_SHEETS = "standings.csv", "matches.csv", "differences.csv"
_OUR_FILES = SETTINGS, COUNTS, GAMES, RESULTS, REPORT, *_SHEETS
_MAY_CHANGE = (
    "on_error",
    "move_timeout",
    "startup_timeout",
    "version",
    "agent_versions",
    "sources",
)
"""Settings that may differ on a resume. The first three let a user get past an agent's fault."""
_REPLAYS = 3
_SECONDS_BETWEEN_SAVES = 1.0


class Checkpoint:
    def __init__(self, folder: ResumableFolder, schedule: Schedule) -> None:
        self.path, self._folder, self._schedule = folder.path, folder, schedule
        self._settings = json.loads(
            _dump({"format_version": FORMAT_VERSION, **schedule.settings()})
        )
        self._settings_digest = _digest(_fixed(self._settings))
        self._games = GamesFile(self.path / GAMES) if schedule.record else None
        self._progress = Counts(), 0
        """The counts, and the size in bytes of their game records.

        They are one value, so that Ctrl-C cannot leave one updated without the other.
        """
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
        write_file(self.path / REPORT, as_html(result, self._write_replays(result)))
        if self._games and result.complete:
            self._games.warn_of_surplus()

    def _write_replays(self, result: Result) -> dict[str, str]:
        """Write the first game of a few line-ups as pages, and return a link's text for each."""
        if not (self._games and result.complete):
            return {}
        from crib_agents.replays.page import replay_page

        links, sides = {}, self._schedule.sides
        games_a_chunk = sides * len(next(self._schedule.rounds()))
        for number in range(
            1, 1 + games_a_chunk * len(self._schedule.lineups[:_REPLAYS]), games_a_chunk
        ):
            record = read_record(self._games.path, number)
            write_file(self.path / (name := f"replay-{number}.html"), replay_page(record))
            links[name] = " v ".join(record.agents)
        return links

    def start(self, resume: bool) -> None:
        taken = [name for name in _OUR_FILES if (self.path / name).exists()]
        stored = (
            self._folder.read(dict[str, Any]) if SETTINGS in taken or (taken and resume) else {}
        )
        if stored and "gauntlet" not in stored:
            raise CribError(
                f"{self.path} already holds the {SETTINGS} of something other than a tournament; "
                "choose another folder, such as one inside it"
            )
        if taken and resume:
            self._folder.refuse_changes(_fixed(stored), _fixed(self._settings))
        if taken in ([], [SETTINGS]):  # No game was finished, so an agent may have been mended.
            entrants, rules = self._schedule.entrants, self._schedule.rules
            sources = {e.label: identify(e.spec, e.player, rules) for e in entrants}
        elif resume:
            sources = self._resume(stored, taken)
        else:
            raise self._folder.in_use()
        self._folder.write(self._settings | {"sources": sources})

    def _resume(self, stored: dict[str, Any], taken: list[str]) -> dict[str, Identity]:
        # Results without their counts cannot be added to, and must not be written over.
        if set(taken) - {SETTINGS, GAMES}:
            self._load_counts()
        with errors_at(self.path / SETTINGS):
            sources = check_fields(dict[str, Identity], stored.get("sources", {}))
            versions = check_fields(dict[str, int], stored.get("agent_versions", {}))
        for label, version in self._settings.get("agent_versions", {}).items():
            # Folders from before `agent_versions` was stored were played by version 1.
            if (played := versions.get(label, 1)) != version:
                cause = f"its games are of version {played} of {brief(label)}, not {version}"
                raise self._folder.cannot_resume(cause, "resume it with the crib-env that began it")
        schedule = self._schedule
        for entrant in schedule.entrants:
            label, player, known = entrant.label, entrant.player, sources.get(entrant.label, {})
            if change := find_change(known, label, entrant.spec, player, schedule.rules):
                advice = f"restore it, set its digest in {SETTINGS} to null if it plays the same"
                raise self._folder.cannot_resume(change, advice)
        if self._games:
            self._games.resume(self.counts.blocks * schedule.games_a_block, self._progress[1])
        return sources

    def _save_counts(self) -> None:
        counts, recorded = self._progress
        content = {
            "format_version": FORMAT_VERSION,
            "settings_sha256": self._settings_digest,
            "blocks": counts.blocks,
            "totals": {name: values.tolist() for name, values in counts.totals.items()},
            "products": {name: values.tolist() for name, values in counts.products.items()},
            "first_fault": counts.first_fault,
            "recorded_bytes": recorded,
        }
        write_file(self.path / COUNTS, json.dumps(content | {"sha256": _digest(content)}))
        self._next_save = time.monotonic() + _SECONDS_BETWEEN_SAVES

    def _load_counts(self) -> None:
        content = self._folder.read(dict[str, Any], COUNTS)
        is_whole = content.pop("sha256", None) == _digest(content)
        if (
            not is_whole
            or content.get("settings_sha256", self._settings_digest) != self._settings_digest
        ):
            fault = f"{COUNTS} is damaged, or is not this tournament's"
            raise self._folder.cannot_resume(fault, "restore it")
        totals, products = (
            {name: np.array(values, np.int64) for name, values in content[part].items()}
            for part in ("totals", "products")
        )
        counts = Counts(content["blocks"], totals, products, content["first_fault"])
        if self._schedule.is_solitaire:
            counts = counts.with_goals(self._schedule.rules.goals)
        self._progress = counts, content["recorded_bytes"]


@contextmanager
def open_checkpoint(path: Path, schedule: Schedule, resume: bool) -> Iterator[Checkpoint]:
    with (folder := _folder(path)).locked():
        checkpoint = Checkpoint(folder, schedule)
        checkpoint.start(resume)
        yield checkpoint


def stored_seed(path: Path) -> int | None:
    """Return the seed of the tournament that a folder holds, if it holds one."""
    folder = _folder(path)
    return folder.read(dict[str, Any]).get("seed") if (folder.path / SETTINGS).exists() else None


def _folder(path: Path) -> ResumableFolder:
    return ResumableFolder(user_path(path), "tournament", SETTINGS, FORMAT_VERSION)


def _fixed(settings: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in settings.items() if name not in _MAY_CHANGE}


def _dump(content: dict[str, Any]) -> str:
    return json.dumps(content, indent=2, allow_nan=False) + "\n"


def _digest(content: dict[str, Any]) -> str:
    return hashlib.sha256(json.dumps(content).encode()).hexdigest()
