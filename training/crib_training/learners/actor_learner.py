"""The loop of `nash` and `afterstate`: one thread plays a batch while another learns."""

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
from crib_training.learners.protocol import KeepGoing
from crib_training.recipes.recipe import AfterstateRecipe, NashRecipe

Settings = TypeVar("Settings", NashRecipe, AfterstateRecipe)
Batch = TypeVar("Batch")
Actor = TypeVar("Actor")


class ActorLearner(nn.Module, ABC, Generic[Settings, Actor, Batch]):
    """Plays each batch with weights one update old, so one thread and two give one result."""

    def __init__(self, recipe: Settings, device: str = "cpu") -> None:
        if device not in ("cpu", "auto"):
            raise CribError(
                f"the {recipe.learner} learner runs on the CPU; leave out ", Argument("device")
            )
        super().__init__()
        self.recipe: Settings = recipe
        self.steps = 0
        torch.manual_seed(recipe.seed)

    @abstractmethod
    def begin(self, seed: int) -> None:
        """Create the environments, seeded with `seed`."""

    @abstractmethod
    def actor(self) -> Actor:
        """Return a NumPy copy of the networks, for the playing thread."""

    @abstractmethod
    def play(self, actor: Actor, temperature: float) -> tuple[Batch, int]:
        """Play one batch, and return it with the number of decisions made in it."""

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
        if not first * last:  # A geometric schedule cannot start or end at 0, so use a linear one.
            return first + (last - first) * self.progress
        return first ** (1 - self.progress) * last**self.progress

    @property
    def rate(self) -> float:
        """The learning rate: a short warm-up, and then a linear decay to 0."""
        return self.recipe.learning_rate * min(0.05 + 100 * self.progress, 1 - self.progress)

    def warm_start(self, keep_going: KeepGoing) -> bool:
        return True

    def learn(
        self, end: int, seed: int, snapshots: list[Path], logger: Logger, keep_going: KeepGoing
    ) -> None:
        # The trainer restores the thread count.
        torch.set_num_threads(max(self.recipe.threads - 1, 1))
        self.begin(seed)
        rng, logged = np.random.default_rng([seed, 1]), self.steps
        # Idle BLAS threads busy-wait, and would take the core that the playing thread needs.
        with threadpool_limits(1, "blas"), ThreadPoolExecutor(1) as pool:
            playing = pool.submit(self.play, self.actor(), self.temperature)
            while self.steps < end and keep_going(self.steps):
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
