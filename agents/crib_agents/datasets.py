"""Offline data: what an agent saw, did and was paid."""

import json
import os
import zipfile
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np

from crib_agents.io import read_tables, write_tables
from crib_env import __version__
from crib_env.checks import CribError, check_int, errors_at
from crib_env.engine import OBSERVATION_VERSION, Array, Episodes, Spec, resolve
from crib_env.formats import read_versioned

FORMAT_VERSION = 1
MAX_EPISODES = 1_000_000
_BATCH = 1024
_COLUMNS = ("observations", "masks", "actions", "rewards", "episode_ends")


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

    def __len__(self) -> int:
        return len(self.actions)

    def save(self, path: str | os.PathLike[str]) -> None:
        """As a compressed .npz, which `numpy.load` also opens without pickle.

        Args:
            path: The file to write.
        """
        columns = {name: getattr(self, name) for name in _COLUMNS}
        write_tables(Path(path), columns | {"metadata": np.array(json.dumps(self.metadata))})

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """Open a data set.

        Args:
            path: A file that `save` wrote.
        """
        try:
            stored = read_tables(Path(path))
            columns, text = {name: stored[name] for name in _COLUMNS}, str(stored["metadata"])
        except OSError as error:
            raise CribError(f"cannot read {path}: {error.strerror or error}") from None
        except (EOFError, KeyError, TypeError, ValueError, zipfile.BadZipFile, zlib.error):
            raise CribError(f"{path} is damaged, or is not a data set from collect()") from None
        with errors_at(path):
            return cls(**columns, metadata=read_versioned(text, dict[str, Any], FORMAT_VERSION))


def collect(
    spec: Spec,
    env: str = "Cribbage-v0",
    games: int = 1000,
    seed: int = 0,
    observation: str = "raw",
    **arguments: Any,
) -> Dataset:
    """Play an agent through `games` episodes, in batches.

    Args:
        spec: The agent.
        env: The game's environment id.
        games: The number of episodes.
        seed: Of their cards.
        observation: "raw" or "features".
        **arguments: Those of `gym.make`, such as `opponent`.
    """
    games = check_int("games", games, 1, MAX_EPISODES)
    episodes = Episodes(env, min(games, _BATCH), observation, "raise", **arguments)
    player = episodes.batch.seating.register(resolve(spec, episodes.rules))
    observations, actions = episodes.reset(seed), np.zeros(episodes.n, np.int64)
    numbers, rows, steps = np.arange(episodes.n), episodes.batch.rows, []
    while len(rows):
        actions[rows] = episodes.batch.actions_of(player, rows)
        before = numbers[rows], observations[rows], episodes.masks[rows], actions[rows]
        observations, rewards, _ = episodes.step(actions, rows)
        steps.append((*before, rewards[rows].astype(np.float32), episodes.ended[rows]))
        numbers[rows] += episodes.n * episodes.ended[rows]
        rows = rows[numbers[rows] < games]
        episodes.restart(rows[episodes.ended[rows]], observations)
    episode_numbers, *columns = map(np.concatenate, zip(*steps, strict=True))
    order = np.argsort(episode_numbers, kind="stable")
    metadata = {
        "format_version": FORMAT_VERSION,
        "crib_env": __version__,
        "agent": str(spec),
        "env": episodes.rules.id,
        "env_args": json.loads(json.dumps(episodes.rules.arguments | arguments, default=str)),
        "observation": observation,
        "observation_version": OBSERVATION_VERSION,
        "seed": int(seed),
    }
    ordered = {name: column[order] for name, column in zip(_COLUMNS, columns, strict=True)}
    return Dataset(**ordered, metadata=metadata)
