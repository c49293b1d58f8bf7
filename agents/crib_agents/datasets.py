"""Offline data: what an agent saw, did and was paid."""

import json
import os
import shutil
import tempfile
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any, Self

import numpy as np

from crib_agents.io import read_tables, write_tables
from crib_env import __version__
from crib_env.arrays import Array
from crib_env.checks import CribError, brief, check_int, errors_at, require
from crib_env.engine import Episodes
from crib_env.games import OBSERVATION_VERSION, rules_class
from crib_env.players.specs import Spec, infer_game, resolve
from crib_env.storage.files import errors_in, read_text, user_path, write_file
from crib_env.storage.formats import read_versioned

FORMAT_VERSION = 1
MAX_EPISODES = 1_000_000_000
_MAX_IN_MEMORY = 1_000_000
_MAX_METADATA = 1 << 24
_BATCH = 1024
_STEP_COLUMNS = ("observations", "masks", "actions", "rewards", "episode_ends")
_FINAL = "final_observations"
_METADATA = "metadata.json"

_Columns = dict[str, Array]


@dataclass(frozen=True, eq=False)
class Dataset:
    """One row a step. Episodes are whole and follow one another."""

    observations: Array
    """Before the action."""
    masks: Array
    """The actions that were legal."""
    actions: Array
    """The one taken."""
    rewards: Array
    """What the step paid."""
    episode_ends: Array
    """True at the last step of each episode."""
    metadata: dict[str, Any]
    """The agent, the game and the seed."""
    final_observations: Array | None = None
    """One row an episode: what its last step showed. The oldest files have none."""

    def __len__(self) -> int:
        return len(self.actions)

    def save(self, path: str | os.PathLike[str]) -> None:
        """As a compressed .npz, which `numpy.load` also opens without pickle.

        Args:
            path: The file to write.
        """
        columns = {name: getattr(self, name) for name in (*_STEP_COLUMNS, _FINAL)}
        columns["metadata"] = np.array(json.dumps(self.metadata))
        write_tables(user_path(path), {name: a for name, a in columns.items() if a is not None})

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """Open a data set.

        Args:
            path: A file that `save` wrote, which is read whole; or the folder `out` of `collect`,
                whose arrays stay on disk until they are used.
        """
        path = user_path(path)
        with errors_in("read", path):
            try:
                stored = _map_folder(path) if path.is_dir() else read_tables(path)
                columns = {name: stored[name] for name in _STEP_COLUMNS}
                text, final = str(stored["metadata"]), stored.get(_FINAL)
                is_whole = len({len(column) for column in columns.values()}) == 1 and (
                    final is None or len(final) == np.count_nonzero(columns["episode_ends"])
                )
            except CribError:
                raise
            except (EOFError, KeyError, TypeError, ValueError, zipfile.BadZipFile, zlib.error):
                is_whole = False
            if not is_whole:
                raise CribError(
                    f"{path} is damaged, or is not a data set; give the .npz file that "
                    "Dataset.save wrote, or the folder that collect wrote"
                )
        with errors_at(path):
            metadata = read_versioned(text, dict[str, Any], FORMAT_VERSION)
        return cls(**columns, metadata=metadata, final_observations=final)

    def to_minari(self, dataset_id: str, **details: Any) -> Any:
        """Write a Minari data set, an episode at a time, with masks in `infos["action_mask"]`.

        Args:
            dataset_id: Such as "cribbage/heuristic-v0". Minari keeps it in its own folder.
            **details: For `minari.create_dataset_from_buffers`, such as `author`.

        Returns:
            The `minari.MinariDataset`.
        """
        require("minari", "minari")
        import minari
        from minari.dataset.minari_dataset import parse_dataset_id
        from minari.storage import get_dataset_path

        if self.final_observations is None:
            raise CribError("Minari needs final observations, which this lacks; collect it again")
        try:
            parse_dataset_id(dataset_id)
        except (TypeError, ValueError):
            raise CribError(
                f'a Minari id is like "cribbage/heuristic-v0", not {brief(dataset_id)}'
            ) from None
        if (folder := get_dataset_path(dataset_id)).exists():
            raise CribError(f"Minari already has {dataset_id}; choose another id or version")
        env, agent = self._environment(), self.metadata["agent"]
        about = {
            "eval_env": env,
            "algorithm_name": agent,
            "description": f"{agent}, from crib-env with seed {self.metadata['seed']}",
        }
        episodes = self._minari_episodes(self.final_observations)
        try:
            return minari.create_dataset_from_buffers(dataset_id, episodes, env, **about | details)
        except BaseException:  # Half a data set would pass for a whole one.
            shutil.rmtree(folder, ignore_errors=True)
            raise

    def _environment(self) -> Any:
        """Its spec names the other players, but they are not loaded: a spec can run code."""
        import gymnasium as gym

        rules = rules_class(self.metadata["env"])
        arguments = self.metadata["env_args"] | {"observation": self.metadata["observation"]}
        own = {"observation", *(field.name for field in fields(rules))}
        env = gym.make(rules.id, **{name: arguments[name] for name in own & set(arguments)})
        spec = gym.spec(rules.id)
        env.unwrapped.spec = replace(spec, kwargs=spec.kwargs | arguments)
        return env.unwrapped

    def _minari_episodes(self, final_observations: Array) -> Iterator[Any]:
        from minari.data_collector import EpisodeBuffer

        start = 0
        for last, final in zip(np.flatnonzero(self.episode_ends), final_observations, strict=True):
            steps, start = slice(start, last + 1), int(last) + 1
            masks = np.pad(self.masks[steps], [(0, 1), (0, 0)]).astype(np.int8)
            yield EpisodeBuffer(
                observations=np.vstack([self.observations[steps], final]),
                actions=np.array(self.actions[steps]),
                rewards=self.rewards[steps].tolist(),
                terminations=self.episode_ends[steps].tolist(),
                truncations=[False] * (len(masks) - 1),
                infos={"action_mask": masks},
            )


def collect(
    spec: Spec,
    env: str | None = None,
    games: int = 1000,
    seed: int = 0,
    observation: str = "raw",
    *,
    out: str | os.PathLike[str] | None = None,
    **arguments: Any,
) -> Dataset:
    """Play an agent through `games` episodes, in batches.

    Args:
        spec: The agent.
        env: The game's environment id. By default an agent file's own, and else "Cribbage-v0".
        games: The number of episodes.
        seed: Of their cards.
        observation: "raw", "features" or "compact".
        out: A new or empty folder to write as the games are played. The arrays returned are then
            mapped from its files, so they may be larger than memory.
        **arguments: Those of `gym.make`, such as `opponent`.
    """
    games = check_int("games", games, 1, MAX_EPISODES)
    if out is None and games > _MAX_IN_MEMORY:
        raise CribError(f"more than {_MAX_IN_MEMORY:,} games need a folder: give out")
    env, needed = infer_game([spec], env)
    arguments = needed | arguments
    seed = check_int("seed", seed, 0)
    options: dict[str, Any] = arguments | {"illegal_action": "raise"}
    episodes = Episodes(env, min(games, _BATCH), observation, **options)
    if episodes.every_seat:
        raise CribError('a data set follows one seat; in place of "self", name the agent again')
    player = episodes.batch.seating.register(resolve(spec, episodes.rules))
    episodes.batch.seed(seed, "play")
    metadata = {
        "format_version": FORMAT_VERSION,
        "crib_env": __version__,
        "agent": str(spec),
        "env": episodes.rules.id,
        "env_args": json.loads(json.dumps(episodes.rules.arguments | arguments, default=str)),
        "observation": observation,
        "observation_version": OBSERVATION_VERSION,
        "seed": seed,
    }
    batches = (_play(episodes, player, games - done) for done in range(0, games, episodes.n))
    if out is None:
        return Dataset(**_join(batches), metadata=metadata)
    _write_folder(user_path(out), batches, metadata)
    return Dataset.load(out)


def _play(episodes: Episodes, player: int, most: int) -> _Columns:
    """The next episode of each row, one after another."""
    rows, actions = episodes.batch.rows[:most], np.zeros(episodes.n, np.int64)
    observations = np.empty((episodes.n, episodes.observation_size), np.float32)
    episodes.restart(rows, observations)
    final, lengths, steps = np.empty_like(observations[:most]), np.zeros_like(rows), []
    while len(rows):
        actions[rows] = episodes.batch.actions_of(player, rows)
        before = observations[rows], episodes.masks[rows], actions[rows]
        observations, rewards, _ = episodes.step(actions, rows)
        ended = episodes.ended[rows]
        steps.append((rows, (*before, rewards[rows].astype(np.float32), ended)))
        lengths[rows] += 1
        final[rows[ended]] = observations[rows[ended]]
        rows = rows[~ended]
    columns = [np.empty((lengths.sum(), *part.shape[1:]), part.dtype) for part in steps[0][1]]
    starts = lengths.cumsum() - lengths
    for step, (rows, parts) in enumerate(steps):
        for column, part in zip(columns, parts, strict=True):
            column[starts[rows] + step] = part
    return dict(zip(_STEP_COLUMNS, columns, strict=True)) | {_FINAL: final}


def _join(batches: Iterator[_Columns]) -> _Columns:
    joined = next(batches)
    for batch in batches:
        for name, column in joined.items():
            part = batch.pop(name)
            # Growing in place, unlike concatenating, never holds the whole twice.
            column.resize((len(column) + len(part), *part.shape[1:]), refcheck=False)
            column[-len(part) :] = part
    return joined


def _write_folder(out: Path, batches: Iterable[_Columns], metadata: dict[str, Any]) -> None:
    if out.suffix == ".npz":
        raise CribError(f"out is a folder; for one file, call save({str(out)!r}) on the result")
    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise CribError(f"{out} already exists; choose another out")
    with errors_in("write", out):
        is_new = not out.exists()
        out.parent.mkdir(parents=True, exist_ok=True)
        # A folder that is there stays: it may be the working one, or another disk's mount point.
        home = out.parent if is_new else out
        with tempfile.TemporaryDirectory(".partial", f".{out.name}.", home) as scratch:
            (partial := Path(scratch, "data")).mkdir()
            _write_arrays(partial, batches)
            write_file(partial / _METADATA, json.dumps(metadata))
            if is_new:
                partial.rename(out)
            else:
                for file in list(partial.iterdir()):
                    file.rename(out / file.name)


def _write_arrays(folder: Path, batches: Iterable[_Columns]) -> None:
    names = *_STEP_COLUMNS, _FINAL
    with ExitStack() as stack:
        files = {name: stack.enter_context((folder / f"{name}.npy").open("wb")) for name in names}
        lengths = dict.fromkeys(names, 0)
        for batch in batches:
            for name, file in files.items():
                part = batch.pop(name)
                lengths[name] += len(part)
                # NumPy leaves room in a header for the first dimension to grow.
                header = np.lib.format.header_data_from_array_1_0(part)
                header["shape"] = lengths[name], *part.shape[1:]
                file.seek(0)
                np.lib.format.write_array_header_1_0(file, header)
                file.seek(0, os.SEEK_END)
                file.write(part.data)
        for file in files.values():
            file.flush()
            os.fsync(file.fileno())


def _map_folder(folder: Path) -> dict[str, Any]:
    arrays = {}
    for name in (*_STEP_COLUMNS, _FINAL):
        with errors_in("read", path := folder / f"{name}.npy"):
            arrays[name] = np.lib.format.open_memmap(path, "r")
    return arrays | {"metadata": read_text(folder / _METADATA, _MAX_METADATA)}
