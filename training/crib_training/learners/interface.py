"""What the trainer needs of a learning algorithm."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import BinaryIO, Protocol

import numpy as np
from stable_baselines3.common.logger import Logger
from torch import Tensor

from crib_env.players.agent_file import NetworkAgent

KeepGoing = Callable[[int], bool]
"""A callback that is given the steps taken so far, and returns False to stop training at once."""


class Learner(Protocol):
    @property
    def steps(self) -> int:
        """The number of training steps so far, not counting those spent imitating a teacher."""

    def warm_start(self, keep_going: KeepGoing) -> bool:
        """Pretrain by imitating the recipe's teacher, if any. Return False if stopped early."""

    def learn(self, end: int, snapshots: list[Path], logger: Logger, keep_going: KeepGoing) -> None:
        """Train to step `end`. A run that is stopped and resumed must give the same result.

        `snapshots` are agent files of earlier policies, to add to the opponents.
        """

    def parameters(self) -> Iterable[Tensor]: ...

    def agent(self) -> NetworkAgent: ...

    def save(self, file: BinaryIO) -> None: ...

    def restore(self, checkpoint: Path) -> None:
        """Load what `save` wrote, without unpickling any of it."""


def has_diverged(learner: Learner) -> bool:
    """Return whether any of a learner's weights has become NaN or infinite."""
    return not all(weights.isfinite().all() for weights in learner.parameters())


def seed_at(seed: int, steps: int) -> int:
    """Return the seed for a run's random numbers after this many steps."""
    return int(np.random.SeedSequence([seed, steps]).generate_state(1)[0])
