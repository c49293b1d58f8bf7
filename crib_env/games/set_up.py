"""A fixed start for a game, as the options of `reset` ask for one."""

from abc import ABC, abstractmethod

from crib_env.core.kernel import Struct


class SetUp(ABC):
    """A validated start, such as fixed scores. It is immutable, so many games can share it."""

    @abstractmethod
    def apply(self, game: Struct) -> None:
        """Write the start into a state that is about to begin a game."""

    def follow(self, game: Struct) -> bool:
        """Apply any part of the set-up that is due after a step. Return whether more remain."""
        return False
