"""A tournament's folder, from which it can resume however it was stopped.

`counts.json` is the one point of truth, and is replaced atomically. Games that it does not cover
are played again. A resume checks every file before it writes any.
"""

import hashlib
import json
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from crib_agents.identity.recognition import recognise
from crib_agents.tournaments.figures import FORMAT_VERSION
from crib_agents.tournaments.games_file import GamesFile
from crib_agents.tournaments.output.report import as_html
from crib_agents.tournaments.output.spreadsheets import as_csv
from crib_agents.tournaments.results import Result
from crib_agents.tournaments.schedule import Schedule
from crib_agents.tournaments.stats.counts import Counts
from crib_env.game_records import read_record
from crib_env.storage.files import user_path, write_file
from crib_env.storage.folder import ResumableFolder

SETTINGS, COUNTS, GAMES = "settings.json", "counts.json", "games.jsonl"
RESULTS, REPORT = "results.json", "report.html"
_SHEETS = "standings.csv", "matches.csv", "differences.csv"
_MADE_FROM_COUNTS = RESULTS, REPORT, *_SHEETS
_MAY_CHANGE = "on_error", "move_timeout", "startup_timeout", "version"
"""Settings that may differ on a resume. The first three let a user get past an agent's fault."""
_OF_AGENTS = "agent_versions", "searches", "delegates", "sources", "same_agents"
"""Settings that describe the agents. On a resume, `recognise` checks these separately."""
_REPLAYS = 3
_SECONDS_BETWEEN_SAVES = 1.0


@dataclass(frozen=True)
class _Begun:
    agents: list[dict[str, Any]]


class Checkpoint:
    def __init__(self, folder: ResumableFolder, schedule: Schedule) -> None:
        self.path, self._folder, self._schedule = folder.path, folder, schedule
        self._settings_digest = ""
        self._games = GamesFile(self.path / GAMES) if schedule.record else None
        self._progress = Counts(), 0
        """The counts, and the size in bytes of their game records.

        They are one value, so that Ctrl-C cannot leave one updated without the other.
        """
        self._next_save = 0.0
        self.same_agents = False
        """Whether the user has vouched for the agents, now or at an earlier resume."""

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
        from crib_agents.replays.page import replay_page  # Slow to import, and seldom needed.

        links, sides = {}, self._schedule.sides
        games_a_chunk = sides * len(next(self._schedule.rounds()))
        for number in range(
            1, 1 + games_a_chunk * len(self._schedule.lineups[:_REPLAYS]), games_a_chunk
        ):
            record = read_record(self._games.path, number)
            write_file(
                self.path / (name := f"replay-{number}.html"), replay_page(record, home=REPORT)
            )
            links[name] = " v ".join(record.agents)
        return links

    def start(self, stored: dict[str, Any]) -> None:
        """Begin, or resume from the `stored` settings."""
        schedule, folder = self._schedule, self._folder
        settings = json.loads(_dump({"format_version": FORMAT_VERSION, **schedule.settings()}))
        if stored:
            # The counts file holds a hash of the original settings, so keep their agent entries.
            for ours, first in zip(settings["agents"], folder.read(_Begun).agents, strict=False):
                ours.update(spec=first.get("spec"), sha256=first.get("sha256"))
            folder.refuse_changes(_fixed(stored), _fixed(settings))
        self._settings_digest = _digest(_fixed(settings))
        identities = {member.label: member.identity for member in schedule.members}
        at_first = {
            a["agent"]: {"spec": a["spec"], "weights": a["sha256"]} for a in settings["agents"]
        }
        settings |= recognise(folder, stored, identities, schedule.same_agents, at_first)
        self.same_agents = "same_agents" in settings
        # Results without their counts cannot be added to, and must not be written over.
        if any((self.path / name).exists() for name in (COUNTS, *_MADE_FROM_COUNTS)):
            self._load_counts()
        if stored and self._games:
            self._games.resume(self.counts.blocks * schedule.games_a_block, self._progress[1])
        folder.write(settings)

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
    with (folder := _folder(path)).opened(resume, among_others=True) as stored:
        checkpoint = Checkpoint(folder, schedule)
        checkpoint.start(stored)
        yield checkpoint


def stored_seed(path: Path) -> int | None:
    """Return the seed of the tournament that a folder holds, if it holds one."""
    folder = _folder(path)
    return folder.read(dict[str, Any]).get("seed") if (folder.path / SETTINGS).exists() else None


def _folder(path: Path) -> ResumableFolder:
    work = COUNTS, GAMES, *_MADE_FROM_COUNTS
    return ResumableFolder(user_path(path), "tournament", "gauntlet", work, version=FORMAT_VERSION)


def _fixed(settings: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in settings.items() if name not in _MAY_CHANGE + _OF_AGENTS}


def _dump(content: dict[str, Any]) -> str:
    return json.dumps(content, indent=2, allow_nan=False) + "\n"


def _digest(content: dict[str, Any]) -> str:
    return hashlib.sha256(json.dumps(content).encode()).hexdigest()
