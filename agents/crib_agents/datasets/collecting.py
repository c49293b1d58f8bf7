"""Records an agent's play as a data set, in memory or in a folder that lets a run resume."""

import json
import os
from collections import Counter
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
_Batch = dict[str, list[tuple[Array, Array]]]
"""One batch's data: for each column's name, a list of (row indices, the values for those rows)."""


@dataclass
class _Progress:
    """The progress saved in a data set's folder, so that an interrupted `collect` can resume."""

    settings: dict[str, Any]
    lengths: dict[str, int]
    """For each array, the number of its rows that belong to finished batches."""
    dealt: list[int]
    """How many games each parallel environment has started, which determines its next cards."""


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
        env: The environment id. By default, the one saved in the agent's file, or "Cribbage-v0".
        games: The number of episodes.
        seed: The seed of their cards.
        observation: "raw", "features", "lookahead" or "compact". By default, the environment's.
        out: A new or empty folder to write as the games are played. The arrays returned are then
            memory-mapped, so they may be larger than memory. If the call is interrupted, repeat
            it to continue from the last finished batch.
        resume: If an identical call has already completed `out`, return that data set.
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
            return Dataset(**_play(episodes, player, games), metadata=metadata)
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
                for name, part in _play(episodes, player, min(games - done, episodes.n)).items():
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


def _play(episodes: Episodes, player: int, games: int) -> dict[str, Array]:
    """Play some episodes, a batch at a time, and return the data set's arrays by name."""
    columns, ends = dict[str, Array](), Counter[str]()
    for done in range(0, games, episodes.n):
        batch = _play_batch(episodes, player, games - done)
        columns = columns or _allocate(batch, games, max(games / episodes.n, 1))
        for name, column in columns.items():
            start, ends[name] = ends[name], ends[name] + sum(len(rows) for rows, _ in batch[name])
            if ends[name] > len(column):
                column.resize((ends[name], *column.shape[1:]), refcheck=False)
            for rows, values in batch.pop(name):
                column[start + rows] = values
    return {name: column[: ends[name]] for name, column in columns.items()}


def _play_batch(episodes: Episodes, player: int, most: int) -> _Batch:
    playing, steps, times = episodes.batch.rows[:most], [], []
    actions, lengths = np.zeros(episodes.n, np.int64), np.zeros_like(playing)
    observations = np.empty((episodes.n, episodes.observation_size), np.float32)
    for rows in episodes.batch.groups(playing):
        episodes.restart(rows, observations)
        while len(rows):
            actions[rows] = episodes.batch.actions_of(player, rows)
            before = observations[rows], episodes.masks[rows], actions[rows]
            _, rewards, _ = episodes.step(actions, rows, out=observations)
            steps.append((*before, rewards[rows].astype(np.float32), ended := episodes.ended[rows]))
            times.append((rows, lengths[rows]))
            lengths[rows] += 1
            rows = rows[~ended]
    # The games were played side by side. Reorder their steps so that each episode's are together.
    starts, batch = lengths.cumsum() - lengths, {}
    places = [starts[rows] + step for rows, step in times]
    for name, *parts in zip(STEP_COLUMNS, *steps, strict=True):
        batch[name] = list(zip(places, parts, strict=True))
    return batch | {FINAL: [(playing, observations[playing])]}


def _allocate(first: _Batch, games: int, batches: float) -> dict[str, Array]:
    """Make empty arrays for all the batches, with 2% to spare, since growing an array is slow."""
    size, columns = sum(values.nbytes for pieces in first.values() for _, values in pieces), {}
    if batches > 1:
        check_memory(f"a data set of {games:,} games", int(batches * size), "give a folder as out")
    for name, pieces in first.items():
        length, example = sum(len(rows) for rows, _ in pieces), pieces[0][1]
        columns[name] = np.empty((int(1.02 * batches * length), *example.shape[1:]), example.dtype)
    return columns


def _append(path: Path, part: Array, rows: int) -> None:
    """Write `part` after the first `rows` rows of a .npy file, in place of whatever follows."""
    with errors_in("write", path), path.open("r+b" if rows else "wb") as file:
        # NumPy pads the header, so it can be rewritten in place with a larger number of rows.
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
