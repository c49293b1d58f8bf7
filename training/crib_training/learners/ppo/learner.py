"""MaskablePPO as the trainer's learner."""

import json
import time
import zipfile
from collections.abc import Iterable
from pathlib import Path
from typing import Any, BinaryIO

from stable_baselines3.common.logger import Logger
from stable_baselines3.common.utils import ConstantSchedule
from torch import Tensor

from crib_env.players.agent_file import NetworkAgent
from crib_env.players.specs import resolve
from crib_training.learners.ppo.imitation import imitate
from crib_training.learners.ppo.model import make_episodes, make_model
from crib_training.learners.ppo.rollouts import Rollouts
from crib_training.learners.protocol import KeepGoing
from crib_training.recipes.recipe import PpoRecipe
from crib_training.sb3.export import to_agent

_ROLLOUTS_PER_LOG = 10


class PpoLearner:
    def __init__(self, recipe: PpoRecipe, device: str) -> None:
        self.recipe, self.model = recipe, make_model(recipe, device)
        env: Any = self.model.get_env()
        self._episodes = env.episodes
        self.model.rollout_buffer = self.rollouts = Rollouts(self.model, env.episodes)  # type: ignore[assignment]
        self._teacher = resolve(recipe.teacher, recipe.rules) if recipe.teacher else None
        self._opponents = [resolve(spec, recipe.rules) for spec in recipe.opponent]

    @property
    def steps(self) -> int:
        return self.model.num_timesteps

    def warm_start(self, keep_going: KeepGoing) -> bool:
        if self._teacher is None:
            return True
        return imitate(
            self.model, self._teacher, make_episodes(self.recipe), self.recipe, keep_going
        )

    def learn(
        self, end: int, seed: int, snapshots: list[Path], logger: Logger, keep_going: KeepGoing
    ) -> None:
        model, recipe = self.model, self.recipe
        if snapshots:
            self._episodes.set_opponent([*self._opponents, *snapshots])
        model.set_logger(logger)
        self.rollouts.start(seed)
        started_at, first = time.perf_counter(), self.steps
        while self.steps < end and self.rollouts.collect(keep_going):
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
        return to_agent(self.model, self.recipe.rules)

    def save(self, file: BinaryIO) -> None:
        self.model.save(file)  # type: ignore[arg-type]

    def restore(self, checkpoint: Path) -> None:
        with zipfile.ZipFile(checkpoint) as archive:
            data: dict[str, Any] = json.loads(archive.read("data"))
        self.model.set_parameters(str(checkpoint), device=self.model.device)
        self.model.num_timesteps = int(data["num_timesteps"])
