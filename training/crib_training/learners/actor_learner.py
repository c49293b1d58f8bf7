"""What our own learners share: one thread plays a batch while another learns from the last."""

from abc import ABC, abstractmethod
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import BinaryIO, Generic, TypeVar

import numpy as np
import torch
from stable_baselines3.common.logger import Logger
from threadpoolctl import threadpool_limits
from torch import nn

from crib_env.checks import Argument, CribError
from crib_env.players.agent_file import NetworkAgent
from crib_env.players.networks import Scorer
from crib_training.learners.protocol import GoOn
from crib_training.recipes.recipe import Recipe

Batch = TypeVar("Batch")
Actor = TypeVar("Actor")


class ActorLearner(nn.Module, ABC, Generic[Actor, Batch]):
    """A batch is always played by the weights of one update ago, so threads change no result."""

    def __init__(self, recipe: Recipe, device: str = "cpu") -> None:
        if device not in ("cpu", "auto"):
            raise CribError(
                f"the {recipe.learner} learner runs on the CPU; leave out ", Argument("device")
            )
        super().__init__()
        self.recipe, self.steps = recipe, 0
        torch.manual_seed(recipe.seed)

    @abstractmethod
    def begin(self, seed: int) -> None:
        """Make fresh games."""

    @abstractmethod
    def actor(self) -> Actor:
        """A copy of the networks, in NumPy."""

    @abstractmethod
    def play(self, actor: Actor, temperature: float) -> tuple[Batch, int]:
        """A batch, and the number of decisions in it."""

    @abstractmethod
    def update(self, batch: Batch, rng: np.random.Generator) -> dict[str, float]:
        """Learn from a batch, and return figures to log."""

    @abstractmethod
    def policy(self) -> Scorer: ...

    @property
    def progress(self) -> float:
        return self.steps / self.recipe.checkpoints[-1]

    @property
    def temperature(self) -> float:
        first, last = self.recipe.ent_coef, self.recipe.final_ent_coef
        if not first * last:  # No geometric path has an end at 0.
            return first + (last - first) * self.progress
        return first ** (1 - self.progress) * last**self.progress

    @property
    def rate(self) -> float:
        return self.recipe.learning_rate * min(0.05 + 100 * self.progress, 1 - self.progress)

    def warm_start(self, go_on: GoOn) -> bool:
        return True

    def learn(
        self, end: int, seed: int, snapshots: list[Path], logger: Logger, go_on: GoOn
    ) -> None:
        torch.set_num_threads(max(self.recipe.threads - 1, 1))  # The trainer sets it back.
        self.begin(seed)
        rng, logged = np.random.default_rng([seed, 1]), self.steps
        # Idle threads of BLAS spin, and would take the core that the games need.
        with threadpool_limits(1, "blas"), ThreadPoolExecutor(1) as pool:
            playing = pool.submit(self.play, self.actor(), self.temperature)
            while self.steps < end and go_on(self.steps):
                batch, decisions = playing.result()
                if self.steps + decisions < end:
                    playing = pool.submit(self.play, self.actor(), self.temperature)
                if self.recipe.threads == 1:
                    playing.result()
                for name, figure in self.update(batch, rng).items():
                    logger.record_mean(f"train/{name}", figure)
                self.steps = min(self.steps + decisions, end)
                if self.steps - logged >= self.recipe.steps / 200 or self.steps == end:
                    logger.dump(logged := self.steps)

    def agent(self) -> NetworkAgent:
        return NetworkAgent(self.policy(), self.recipe.rules, self.recipe.observation)

    def save(self, file: BinaryIO) -> None:
        arrays = {name: tensor.numpy() for name, tensor in self.state_dict().items()}
        np.savez(file, allow_pickle=False, steps=self.steps, **arrays)

    def restore(self, checkpoint: Path) -> None:
        with np.load(checkpoint) as arrays:
            tensors = {name: torch.from_numpy(arrays[name]) for name in arrays}
        self.steps = int(tensors.pop("steps"))
        self.load_state_dict(tensors)
