"""What the trainer needs of a learning algorithm."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import BinaryIO, Protocol

from stable_baselines3.common.logger import Logger
from torch import Tensor

from crib_env.players.agent_file import NetworkAgent

GoOn = Callable[[int], bool]
"""Is told the steps taken so far, and answers False to stop at once."""


class Learner(Protocol):
    @property
    def steps(self) -> int:
        """Those that it has learned from, a warm start's aside."""

    def warm_start(self, go_on: GoOn) -> bool:
        """Whatever comes before the first checkpoint. Returns whether it ran to its end."""

    def learn(
        self, end: int, seed: int, snapshots: list[Path], logger: Logger, go_on: GoOn
    ) -> None:
        """Go on to `end` steps, in fresh games, with all randomness from `seed`."""

    def parameters(self) -> Iterable[Tensor]:
        """All that it trains. The run stops if one is not finite, or at a `FloatingPointError`."""

    def agent(self) -> NetworkAgent: ...

    def save(self, file: BinaryIO) -> None: ...

    def restore(self, checkpoint: Path) -> None:
        """Take up what `save` wrote, without unpickling any of it."""
