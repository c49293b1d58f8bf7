"""Plays an agent to make a data set, in memory or in a folder that can be resumed."""

import json
import os
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from crib_agents.datasets import dataset
from crib_agents.datasets.dataset import FINAL, METADATA, PLAYERS, STEP_COLUMNS, Dataset
from crib_agents.identity.recognition import Identity, identify, recognise
from crib_env import __version__
from crib_env.arrays import Array
from crib_env.checks import CribError, check_int
from crib_env.engine import Episodes
from crib_env.games import OBSERVATION_VERSION
from crib_env.ids import split_id
from crib_env.memory import check_memory
from crib_env.players import Baseline
from crib_env.players.specs import Spec, infer_game, resolve
from crib_env.storage.files import errors_in, user_path
from crib_env.storage.folder import ResumableFolder

MAX_EPISODES = 1_000_000_000
_BATCH = 1024


@dataclass
class _Progress:
    """What a data set's folder stores for a resume, besides the hashes of its agents."""

    settings: dict[str, Any]
    lengths: dict[str, int]
    """For each array, the number of its rows that belong to finished batches."""
    dealt: list[int]
    """For each parallel environment, the games that it has started. This fixes its next cards."""


def collect(
    spec: Spec,
    env: str | None = None,
    games: int = 1000,
    seed: int = 0,
    observation: str | None = None,
    *,
    out: str | os.PathLike[str] | None = None,
    resume: bool = False,
    same_agents: bool = False,
    **arguments: Any,
) -> Dataset:
    """Play an agent through `games` episodes, in batches.

    Args:
        spec: The agent.
        env: The game's environment id. By default an agent file's own, and else "Cribbage-v0".
        games: The number of episodes.
        seed: The seed of their cards.
        observation: "raw", "features", "lookahead" or "compact". By default, the id's own.
        out: A new or empty folder to write as the games are played. The arrays returned are then
            mapped from its files, so they may be larger than memory. If the call is stopped,
            the same call goes on from the last finished batch.
        resume: Also accept a folder that the same call has finished, and return its data.
        same_agents: Skip the check that the agents are those that the folder began with, as after
            fixing a bug in one. The metadata records that it was skipped.
        **arguments: Arguments for `gym.make`, such as `opponent`.
    """
    games = check_int("games", games, 1, MAX_EPISODES)
    game, defaults = split_id(env)
    env, brought = infer_game([spec], game)
    usual = defaults.pop("observation", "raw")
    arguments, observation = defaults | brought | arguments, observation or usual
    seed = check_int("seed", seed, 0)
    options: dict[str, Any] = arguments | {"illegal_action": "raise"}
    episodes = Episodes(env, min(games, _BATCH), observation, **options)
    if episodes.every_seat:
        raise CribError('a data set follows one seat; in place of "self", name the agent again')
    player = episodes.batch.seating.register(agent := resolve(spec, episodes.rules))
    episodes.batch.seed(seed, "play")
    metadata: dict[str, Any] = {
        "format_version": dataset.FORMAT_VERSION,
        "crib_env": __version__,
        "agent": _named(spec),
        "env": episodes.rules.id,
        "env_args": json.loads(json.dumps(episodes.rules.arguments | arguments, default=_named)),
        "observation": observation,
        "observation_version": OBSERVATION_VERSION,
        "seed": seed,
    }
    with closing(episodes):
        if out is None:
            return Dataset(**_in_memory(episodes, player, games), metadata=metadata)
        folder = ResumableFolder(user_path(out), "data set", "lengths", ("*.npy", METADATA))
        if folder.path.suffix == ".npz":
            raise CribError(f"out is a folder; for one file, call save({str(out)!r}) on the result")
        agents = {
            label: identify(each, agent if each is spec else resolve(each, episodes.rules))
            for label, each in _players(spec, arguments).items()
        }
        rules = {k: v for k, v in metadata["env_args"].items() if k not in PLAYERS}
        settings = {"env": metadata["env"], "env_args": rules, "observation": observation}
        settings |= {"seed": seed, "games": games, "players": list(agents)}
        with folder.opened(resume or not (folder.path / METADATA).exists()) as stored:
            progress = folder.read(_Progress) if stored else _Progress(settings, {}, [])
            folder.refuse_changes(progress.settings, settings)
            record = recognise(folder, stored, agents, same_agents, _specs_if_finished(folder))
            folder.write(vars(progress) | record)
            episodes.batch.games["started"] = progress.dealt or 0
            for done in range(progress.lengths.get(FINAL, 0), games, episodes.n):
                for name, part in _play(episodes, player, games - done):
                    rows = progress.lengths.get(name, 0)
                    _append(folder.path / f"{name}.npy", part, rows)
                    progress.lengths[name] = rows + len(part)
                progress.dealt = episodes.batch.games["started"].tolist()
                folder.write(vars(progress) | record)
            folder.write(metadata | {k: v for k, v in record.items() if k != "sources"}, METADATA)
    return Dataset.load(out)


def _players(spec: Any, arguments: dict[str, Any]) -> dict[str, Any]:
    """Return the agent and all the other players, each under a label such as "opponent 1"."""
    players = {"agent": spec}
    for name in filter(arguments.get, PLAYERS):
        listed = arguments[name] if isinstance(arguments[name], list | tuple) else [arguments[name]]
        players |= {f"{name} {number}": each for number, each in enumerate(listed, 1)}
    return players


def _specs_if_finished(folder: ResumableFolder) -> dict[str, Identity]:
    made = folder.read(dict[str, Any], METADATA) if (folder.path / METADATA).exists() else None
    players = _players(made.get("agent"), made.get("env_args", {})) if made else {}
    return {label: {"spec": spec} for label, spec in players.items()}


def _play(episodes: Episodes, player: int, most: int) -> Iterator[tuple[str, Array]]:
    """Play a batch of at most `most` episodes, and yield the name and values of each array."""
    playing, steps = episodes.batch.rows[:most], list[tuple[Array, Array, tuple[Array, ...]]]()
    actions, lengths = np.zeros(episodes.n, np.int64), np.zeros_like(playing)
    observations = np.empty((episodes.n, episodes.observation_size), np.float32)
    for rows in episodes.batch.groups(playing):
        episodes.restart(rows, observations)
        while len(rows):
            actions[rows] = episodes.batch.actions_of(player, rows)
            before = observations[rows], episodes.masks[rows], actions[rows]
            _, rewards, _ = episodes.step(actions, rows, out=observations)
            ended = episodes.ended[rows]
            steps.append((rows, lengths[rows], (*before, rewards[rows].astype(np.float32), ended)))
            lengths[rows] += 1
            rows = rows[~ended]
    # The games were played side by side. Reorder their steps so that each episode's are together.
    starts = lengths.cumsum() - lengths
    for index, (name, first) in enumerate(zip(STEP_COLUMNS, steps[0][2], strict=True)):
        column = np.empty((lengths.sum(), *first.shape[1:]), first.dtype)
        for rows, step, parts in steps:
            column[starts[rows] + step] = parts[index]
        yield name, column
    yield FINAL, observations[playing]


def _in_memory(episodes: Episodes, player: int, games: int) -> dict[str, Array]:
    columns, ends, batches = dict(_play(episodes, player, games)), {}, games / episodes.n
    if batches == 1:
        return columns
    size = round(batches * sum(column.nbytes for column in columns.values()))
    check_memory(f"a data set of {games:,} games", size, "give a folder as out")
    # Reserve a little more than the expected size, since growing a large array is slow.
    for name, first in columns.items():
        shape = round(1.02 * batches * len(first)), *first.shape[1:]
        columns[name] = np.empty(shape, first.dtype)
        columns[name][: len(first)], ends[name] = first, len(first)
    for done in range(episodes.n, games, episodes.n):
        for name, part in _play(episodes, player, games - done):
            column, ends[name] = columns[name], ends[name] + len(part)
            if ends[name] > len(column):
                column.resize((ends[name], *part.shape[1:]), refcheck=False)
            column[ends[name] - len(part) : ends[name]] = part
    return {name: column[: ends[name]] for name, column in columns.items()}


def _append(path: Path, part: Array, rows: int) -> None:
    """Write `part` after the first `rows` rows of a .npy file, in place of whatever follows."""
    with errors_in("write", path), path.open("r+b" if rows else "wb") as file:
        # NumPy leaves room in a header for the first dimension to grow.
        header = np.lib.format.header_data_from_array_1_0(part)
        header["shape"] = rows + len(part), *part.shape[1:]
        np.lib.format.write_array_header_1_0(file, header)
        end = file.tell() + rows * part[0].nbytes
        if file.seek(0, os.SEEK_END) < end:
            raise CribError(f"{path} has lost rows; restore it, or choose another folder")
        file.truncate(file.seek(end))
        file.write(part.data)
        file.flush()
        os.fsync(file.fileno())


def _named(value: Any) -> str:
    return value.name if isinstance(value, Baseline) else str(value)
