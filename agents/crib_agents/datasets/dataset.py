"""Offline data: an agent's observations, actions and rewards, from `crib_agents.collect`."""

import json
import os
import shutil
import warnings
import zipfile
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any, Self

import gymnasium as gym
import numpy as np

from crib_agents.data import read_tables, write_tables
from crib_env.arrays import Array
from crib_env.checks import CribError, brief, errors_at, require
from crib_env.games import rules_class
from crib_env.players.specs import SpecKind, parse_spec
from crib_env.storage.files import errors_in, read_text, user_path
from crib_env.storage.formats import read_versioned

FORMAT_VERSION = 1
_MAX_METADATA = 1 << 24
STEP_COLUMNS = ("observations", "masks", "actions", "rewards", "episode_ends")
FINAL, METADATA = "final_observations", "metadata.json"
PLAYERS = "opponent", "partner", "delegate"


@dataclass(frozen=True, eq=False)
class Dataset:
    """A data set with one row for each step. Episodes are whole and follow one another."""

    observations: Array
    """The observation before each action."""
    masks: Array
    """For each step, which actions were legal."""
    actions: Array
    """The action taken at each step."""
    rewards: Array
    """The reward for each step."""
    episode_ends: Array
    """True at the last step of each episode."""
    metadata: dict[str, Any]
    """The agent, the game and the seed."""
    final_observations: Array | None = None
    """The observation after each episode's last step. It is None for files in the oldest format."""

    def __len__(self) -> int:
        return len(self.actions)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the data set as a compressed .npz file, which `numpy.load` opens without pickle.

        Args:
            path: The file to write.
        """
        columns = {name: getattr(self, name) for name in (*STEP_COLUMNS, FINAL)}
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
        if (path / f"{FINAL}.npy").exists() and not (path / METADATA).exists():
            raise CribError(f"{path} is not finished; repeat its call of collect to finish it")
        with errors_in("read", path):
            try:
                stored = _map_folder(path) if path.is_dir() else read_tables(path)
                columns = {name: stored[name] for name in STEP_COLUMNS}
                text, final = str(stored["metadata"]), stored.get(FINAL)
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
            dataset_id: The data set's name in Minari, such as "cribbage/heuristic-v0".
            **details: Arguments for `minari.create_dataset_from_buffers`, such as `author`.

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
            usual = '"cribbage/heuristic-v0"'
            raise CribError(f"a Minari id is like {usual}, not {brief(dataset_id)}") from None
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
        # A partly written Minari data set would look like a whole one, so it is removed.
        except BaseException:
            shutil.rmtree(folder, ignore_errors=True)
            raise

    def _environment(self) -> Any:
        """Make the env for Minari to record. Opponents are not loaded, as that could run code."""
        rules = rules_class(self.metadata["env"])
        arguments = self.metadata["env_args"] | {"observation": self.metadata["observation"]}
        own = {"observation", *(field.name for field in fields(rules))}
        env = gym.make(rules.id, **{name: arguments[name] for name in own & set(arguments)})
        spec = gym.spec(rules.id)
        entry_point = f"{__name__}:{recover_environment.__name__}"
        env.unwrapped.spec = replace(spec, entry_point=entry_point, kwargs=spec.kwargs | arguments)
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


def recover_environment(env_id: str, **arguments: Any) -> Any:
    """Rebuild a Minari data set's env. Default players replace any that were Python objects."""
    for name in PLAYERS:
        players = arguments.get(name)
        specs = players if isinstance(players, list) else [players]
        if any(isinstance(s, str) and parse_spec(s).kind is SpecKind.UNKNOWN for s in specs):
            warnings.warn(
                f"the {name} of this data set was {brief(arguments.pop(name))}, and the default "
                f"one takes its place; give yours as recover_environment({name}=...)",
                stacklevel=1,
            )
    return gym.make(env_id, **arguments).unwrapped


def _map_folder(folder: Path) -> dict[str, Any]:
    arrays = {}
    for name in (*STEP_COLUMNS, FINAL):
        with errors_in("read", path := folder / f"{name}.npy"):
            try:
                arrays[name] = np.lib.format.open_memmap(path, "r")
            except OSError as error:
                # Windows says "not enough memory" if the file is shorter than its header claims.
                if getattr(error, "winerror", None) == 8:
                    raise ValueError(f"{path.name} is cut short") from error
                raise
    return arrays | {"metadata": read_text(folder / METADATA, _MAX_METADATA)}
