"""MaskablePPO as the trainer's learner."""

import io
import json
import time
import zipfile
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.utils import ConstantSchedule
from torch import Tensor

from crib_env.arrays import Array
from crib_env.engine import Episodes
from crib_env.players.agent_file import NetworkAgent
from crib_env.players.specs import resolve
from crib_training.learners.ppo.imitation import imitate
from crib_training.learners.ppo.model import make_episodes, make_model
from crib_training.learners.ppo.rollouts import Rollouts
from crib_training.learners.protocol import KeepGoing, seed_at
from crib_training.recipes.recipe import PpoRecipe
from crib_training.sb3.export import to_agent

_ROLLOUTS_PER_LOG = 10
_GAMES = "games.npz"


class PpoLearner:
    def __init__(self, recipe: PpoRecipe, device: str) -> None:
        self.recipe, self.model = recipe, make_model(recipe, device)
        env: Any = self.model.get_env()
        self.model.rollout_buffer = self.rollouts = Rollouts(self.model, env.episodes)  # type: ignore[assignment]
        self._teacher = resolve(recipe.teacher, recipe.rules) if recipe.teacher else None
        self._episodes: Episodes | None = None
        self._snapshots: list[str] = []
        self._games: dict[str, Array] | None = None
        """Those in progress after the latest rollout, against `_snapshots`."""

    @property
    def steps(self) -> int:
        return self.model.num_timesteps

    def warm_start(self, keep_going: KeepGoing) -> bool:
        if self._teacher is None:
            return True
        return imitate(
            self.model, self._teacher, make_episodes(self.recipe), self.recipe, keep_going
        )

    def learn(self, end: int, snapshots: list[Path], logger: Logger, keep_going: KeepGoing) -> None:
        model, recipe = self.model, self.recipe
        if (names := [path.name for path in snapshots]) != self._snapshots:
            self._episodes, self._games, self._snapshots = None, None, names
        if self._episodes is None:
            self._episodes = make_episodes(recipe, snapshots)
            self.rollouts.deal(self._episodes, seed_at(recipe.seed, self.steps), self._games)
        # An opponent's state is not saved, so if it has any, start new games at each checkpoint.
        has_memory = self._episodes.batch.seating.has_memory
        model.set_logger(logger)
        started_at, first = time.perf_counter(), self.steps
        while self.steps < end:
            seed = seed_at(recipe.seed, self.steps)
            if has_memory and recipe.one_deal:
                self.rollouts.deal(self._episodes, seed)
            if not self.rollouts.collect(seed, keep_going):
                self._episodes = None
                return
            self._games = None if has_memory else self.rollouts.games()
            rate = recipe.learning_rate * (1 - self.steps / recipe.checkpoints[-1])
            model.lr_schedule = ConstantSchedule(rate)
            model.train()
            model.num_timesteps += recipe.n_envs * recipe.n_steps
            if (
                self.steps == end
                or self.steps % (_ROLLOUTS_PER_LOG * recipe.n_envs * recipe.n_steps) == 0
            ):
                logger.record("time/fps", (self.steps - first) / (time.perf_counter() - started_at))
                self.rollouts.log(logger)
                logger.dump(self.steps)

    def parameters(self) -> Iterable[Tensor]:
        return self.model.policy.parameters()

    def agent(self) -> NetworkAgent:
        agent = to_agent(self.model)
        return replace(agent, rules=self.recipe.rules)

    def save(self, file: BinaryIO) -> None:
        self.model.save(content := io.BytesIO())
        if self._games is not None:
            with zipfile.ZipFile(content, "a") as archive, archive.open(_GAMES, "w") as member:
                snapshots = np.array(self._snapshots, str)
                np.savez_compressed(member, allow_pickle=False, snapshots=snapshots, **self._games)
        file.write(content.getvalue())

    def restore(self, checkpoint: Path) -> None:
        with zipfile.ZipFile(checkpoint) as archive:
            data: dict[str, Any] = json.loads(archive.read("data"))
            if _GAMES in archive.namelist():
                self._games = dict(np.load(io.BytesIO(archive.read(_GAMES))))
                self._snapshots = self._games.pop("snapshots").tolist()
        self.model.set_parameters(str(checkpoint), device=self.model.device)
        self.model.num_timesteps = int(data["num_timesteps"])
