"""The training loop of `nash` and `afterstate`: one thread plays games while another learns."""

from abc import ABC, abstractmethod
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import BinaryIO, Generic, TypeVar

import numpy as np
import torch
from stable_baselines3.common.logger import Logger
from threadpoolctl import threadpool_limits
from torch import nn
from torch.nn.utils import parameters_to_vector, vector_to_parameters

from crib_env.arrays import Array
from crib_env.checks import Argument, CribError
from crib_training.learners.interface import KeepGoing, seed_at
from crib_training.recipes.recipe import Recipe

Batch = TypeVar("Batch")
Actor = TypeVar("Actor")


class ActorLearner(nn.Module, ABC, Generic[Actor, Batch]):
    """A learner that updates its weights while a thread plays the next batch with the old ones."""

    def __init__(self, recipe: Recipe, device: str = "cpu") -> None:
        if device not in ("cpu", "auto"):
            raise CribError(
                f"the {recipe.learner} learner runs on the CPU; leave out ", Argument("device")
            )
        super().__init__()
        self.recipe = recipe
        self.steps = 0
        self.notes: dict[str, Array] = {}
        """Arrays that `play` keeps between batches, saved in checkpoints. Keys start "notes."."""
        self._decisions = 0
        """The number of moves played. Unlike `steps`, it includes any played past a checkpoint."""
        self._earlier_weights: Array | None = None
        """The weights before the latest update, with which the next batch is played."""

    @abstractmethod
    def actor(self) -> Actor:
        """Return a NumPy copy of the networks, for the playing thread."""

    @abstractmethod
    def play(self, actor: Actor, steps: int, seed: int) -> tuple[Batch, int]:
        """Play a batch of games at training step `steps`. Return the batch and its move count."""

    @abstractmethod
    def update(self, batch: Batch, rng: np.random.Generator) -> dict[str, float]:
        """Learn from a batch, and return figures to log."""

    def temperature(self, steps: int) -> float:
        """Return the entropy weight after `steps` steps of training."""
        progress = steps / self.recipe.checkpoints[-1]
        first, last = self.recipe.ent_coef, self.recipe.final_ent_coef
        if not first * last:  # A geometric schedule cannot start or end at 0, so use a linear one.
            return first + (last - first) * progress
        return first ** (1 - progress) * last**progress

    @property
    def rate(self) -> float:
        """The learning rate: a short warm-up, and then a linear decay to 0."""
        progress = self._decisions / self.recipe.checkpoints[-1]
        return self.recipe.learning_rate * min(0.05 + 100 * progress, 1 - progress)

    def warm_start(self, keep_going: KeepGoing) -> bool:
        return True

    def learn(self, end: int, snapshots: list[Path], logger: Logger, keep_going: KeepGoing) -> None:
        # Keep one thread free to play games. The trainer restores torch's thread count afterwards.
        torch.set_num_threads(max(self.recipe.threads - 1, 1))
        seed, logged, playing = self.recipe.seed, self.steps, None
        # Idle BLAS threads busy-wait, and would take the core that the playing thread needs.
        with threadpool_limits(1, "blas"), ThreadPoolExecutor(1) as pool:
            while (done := self._decisions) < end and keep_going(done):
                playing = playing or pool.submit(
                    self.play, self._earlier_actor(), done, seed_at(seed, done)
                )
                batch, decisions = playing.result()
                if (after := done + decisions) < end:
                    playing = pool.submit(self.play, self.actor(), after, seed_at(seed, after))
                if self.recipe.threads == 1:
                    playing.result()
                self._earlier_weights = parameters_to_vector(self.parameters()).detach().numpy()
                for name, figure in self.update(batch, np.random.default_rng([seed, done])).items():
                    logger.record_mean(f"train/{name}", figure)
                self._decisions, self.steps = after, min(after, end)
                if self.steps - logged >= self.recipe.steps / 200 or self.steps == end:
                    logger.dump(logged := self.steps)
        self.steps = min(self._decisions, end)

    def _earlier_actor(self) -> Actor:
        """Return a NumPy copy of the networks as they were before the latest update."""
        present = [parameter.data for parameter in self.parameters()]
        if self._earlier_weights is not None:
            vector_to_parameters(torch.from_numpy(self._earlier_weights), self.parameters())
        actor = self.actor()
        for parameter, data in zip(self.parameters(), present, strict=True):
            parameter.data = data
        return actor

    def save(self, file: BinaryIO) -> None:
        arrays = {name: tensor.numpy() for name, tensor in self.state_dict().items()}
        if self._earlier_weights is not None:
            arrays["earlier_weights"] = self._earlier_weights
        counts = {"steps": self.steps, "decisions": self._decisions}
        np.savez(file, allow_pickle=False, **counts, **arrays, **self.notes)

    def restore(self, checkpoint: Path) -> None:
        with np.load(checkpoint) as stored:
            arrays = dict(stored)
        self.steps = int(arrays.pop("steps"))
        self._decisions = int(arrays.pop("decisions", self.steps))
        self._earlier_weights = arrays.pop("earlier_weights", None)
        self.notes = {name: arrays.pop(name) for name in list(arrays) if name.startswith("notes.")}
        self.load_state_dict({name: torch.from_numpy(array) for name, array in arrays.items()})
