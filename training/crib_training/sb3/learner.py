"""MaskablePPO as the trainer's learner."""

import json
import zipfile
from collections.abc import Iterable
from pathlib import Path
from typing import Any, BinaryIO

from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.utils import ConstantSchedule
from torch import Tensor

from crib_env.engine import NetworkAgent, resolve
from crib_training.recipes.learner import GoOn
from crib_training.recipes.recipe import Recipe
from crib_training.sb3.export import to_agent
from crib_training.sb3.model import make_episodes, make_model
from crib_training.shaping.imitation import imitate


class PpoLearner:
    def __init__(self, recipe: Recipe, device: str) -> None:
        self.recipe, self.model = recipe, make_model(recipe, device)
        self._teacher = resolve(recipe.teacher, recipe.rules) if recipe.teacher else None
        self._opponents = [resolve(spec, recipe.rules) for spec in recipe.opponent]

    @property
    def steps(self) -> int:
        return self.model.num_timesteps

    def warm_start(self, go_on: GoOn) -> bool:
        if self._teacher is None:
            return True
        return imitate(self.model, self._teacher, make_episodes(self.recipe), self.recipe, go_on)

    def learn(
        self, end: int, seed: int, snapshots: list[Path], logger: Logger, go_on: GoOn
    ) -> None:
        model = self.model
        env: Any = model.get_env()
        if snapshots:
            env.set_opponent([*self._opponents, *snapshots])
        model.set_logger(logger)
        model.set_random_seed(seed)
        model.set_env(env, force_reset=True)
        watch = _Watch(self.recipe, self.steps, go_on)
        model.learn(end - self.steps, watch, log_interval=10, reset_num_timesteps=False)
        model.num_timesteps = watch.updated_to  # A stop drops the rollout in hand.

    def parameters(self) -> Iterable[Tensor]:
        return self.model.policy.parameters()

    def agent(self) -> NetworkAgent:
        return to_agent(self.model, self.recipe.rules)

    def save(self, file: BinaryIO) -> None:
        self.model.save(file, exclude=["_last_obs"])  # type: ignore[arg-type]

    def restore(self, checkpoint: Path) -> None:
        with zipfile.ZipFile(checkpoint) as archive:
            data: dict[str, Any] = json.loads(archive.read("data"))
        self.model.set_parameters(str(checkpoint), device=self.model.device)
        self.model.num_timesteps = int(data["num_timesteps"])


class _Watch(BaseCallback):
    def __init__(self, recipe: Recipe, steps: int, go_on: GoOn) -> None:
        super().__init__()
        self.recipe, self.updated_to, self.go_on = recipe, steps, go_on

    def _on_step(self) -> bool:
        return self.go_on(self.num_timesteps)

    def _on_rollout_end(self) -> None:
        """Decay the learning rate over the whole run; SB3's own schedule restarts each call."""
        rate = self.recipe.learning_rate * (1 - self.updated_to / self.recipe.checkpoints[-1])
        self.model.lr_schedule = ConstantSchedule(rate)
        self.updated_to = self.num_timesteps
