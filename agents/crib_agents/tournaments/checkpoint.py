"""A tournament's folder, from which it can resume however it was stopped.

Only `counts.json` says how far the tournament has come, and it is replaced atomically. Games not
yet counted in that file are played again. Resuming checks every file before writing any.
"""

import hashlib
import json
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from os import PathLike
from typing import Any

import numpy as np

from crib_agents.identity.recognition import recognise
from crib_agents.tournaments.counts import Counts
from crib_agents.tournaments.figures import FORMAT_VERSION
from crib_agents.tournaments.games_file import GamesFile
from crib_agents.tournaments.output.report import as_html
from crib_agents.tournaments.output.spreadsheets import as_csv
from crib_agents.tournaments.schedule import Schedule
from crib_agents.tournaments.summary import Result, summarise
from crib_env.game_records import GameRecord, read_record
from crib_env.storage.files import user_path, write_file
from crib_env.storage.folder import ResumableFolder

COUNTS, GAMES, RESULTS, REPORT = "counts.json", "games.jsonl", "results.json", "report.html"
_MADE_FROM_COUNTS = RESULTS, REPORT, "standings.csv", "matches.csv", "differences.csv"
_MAY_CHANGE = "on_error", "move_timeout", "startup_timeout", "version"
"""Settings that may change on a resume. The first three help to get past an agent that fails."""
_OF_AGENTS = "agent_versions", "searches", "delegates", "sources", "same_agents"
"""Settings that identify the agents. A resume checks these separately, in `recognise`."""
_REPLAYS = 3
_SECONDS_BETWEEN_SAVES = 1.0


@dataclass(frozen=True)
class _StoredAgents:
    agents: list[dict[str, Any]]


def folder_at(path: str | PathLike[str]) -> ResumableFolder:
    work = COUNTS, GAMES, *_MADE_FROM_COUNTS
    return ResumableFolder(user_path(path), "tournament", "gauntlet", work, version=FORMAT_VERSION)


class Checkpoint:
    """Saves a tournament's progress in a folder. `stored` is the saved settings, if resuming."""

    def __init__(self, folder: ResumableFolder, stored: dict[str, Any], schedule: Schedule) -> None:
        self._folder, self._next_save = folder, 0.0
        settings = {"format_version": FORMAT_VERSION, **schedule.settings()}
        if stored:
            # Keep the original agent specs, since counts.json holds a hash of the settings.
            earlier = folder.read(_StoredAgents).agents
            for ours, first in zip(settings["agents"], earlier, strict=False):
                ours.update(spec=first.get("spec"), sha256=first.get("sha256"))
            folder.refuse_changes(_fixed(stored), _fixed(settings))
        self._settings_digest = _digest(_fixed(settings))
        identities = {member.label: member.identity for member in schedule.members}
        known = {
            a["agent"]: {"spec": a["spec"], "weights": a["sha256"]} for a in settings["agents"]
        }
        settings |= recognise(folder, stored, identities, schedule.same_agents, known)
        # The results must say if any resume used `same_agents` to skip checking the agents' hashes.
        self._schedule = replace(schedule, same_agents="same_agents" in settings)
        # If there are result files but no counts.json, fail to load rather than overwrite them.
        has_begun = any((folder.path / name).exists() for name in (COUNTS, *_MADE_FROM_COUNTS))
        self.counts = counts = self._load_counts() if has_begun else Counts()
        recorded = schedule.games_in(counts.blocks), counts.recorded_bytes
        self._games = GamesFile(folder.path / GAMES, *recorded) if schedule.record else None
        folder.write(settings)

    def add_round(self, counts: Counts, records: bytes) -> None:
        """Store the tournament's new total `counts`, and the records of the games just added."""
        if self._games:
            self._games.add(records)
        self.counts = counts
        if time.monotonic() >= self._next_save:
            self._save_counts()

    def finish(self, draw_replay: Callable[[GameRecord], str]) -> Result:
        """Write the results so far. `draw_replay` makes the pages of a few recorded games."""
        self._save_counts()
        schedule, path, links = self._schedule, self._folder.path, {}
        self._folder.write((result := summarise(schedule, self.counts)).to_dict(), RESULTS)
        for name, text in as_csv(result).items():
            write_file(path / name, text)
        if self._games and result.complete:
            games_a_chunk = schedule.rules.sides * len(next(schedule.rounds()))
            for pairing in range(min(len(schedule.pairings), _REPLAYS)):
                record = read_record(path / GAMES, number := 1 + pairing * games_a_chunk)
                write_file(path / (name := f"replay-{number}.html"), draw_replay(record))
                links[name] = " v ".join(record.agents)
        write_file(path / REPORT, as_html(result, links))
        if self._games and result.complete:
            self._games.warn_of_surplus()
        return result

    def _save_counts(self) -> None:
        content = {"format_version": FORMAT_VERSION, "settings_sha256": self._settings_digest}
        saved = content | vars(self.counts)
        write_file(self._folder.path / COUNTS, _dump(saved | {"sha256": _digest(saved)}))
        self._next_save = time.monotonic() + _SECONDS_BETWEEN_SAVES

    def _load_counts(self) -> Counts:
        saved, ours = self._folder.read(dict[str, Any], COUNTS), self._settings_digest
        is_whole = saved.pop("sha256", None) == _digest(saved)
        if not is_whole or saved.get("settings_sha256", ours) != ours:
            fault = f"{COUNTS} is damaged, or is not this tournament's"
            raise self._folder.cannot_resume(fault, "restore it")
        totals, products = (
            {name: np.array(values, np.int64) for name, values in saved[part].items()}
            for part in ("totals", "products")
        )
        rules, rest = self._schedule.rules, (saved["first_fault"], saved["recorded_bytes"])
        counts = Counts(saved["blocks"], totals, products, *rest)
        return counts.with_goals(rules.goals) if self._schedule.is_solitaire else counts


def _fixed(settings: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in settings.items() if name not in _MAY_CHANGE + _OF_AGENTS}


def _dump(content: dict[str, Any]) -> str:
    return json.dumps(content, default=np.ndarray.tolist)


def _digest(content: dict[str, Any]) -> str:
    return hashlib.sha256(_dump(content).encode()).hexdigest()
