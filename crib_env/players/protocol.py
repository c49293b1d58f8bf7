"""What an agent is, and the base of the players that answer for many games at once."""

from abc import ABC, abstractmethod
from typing import Any, Protocol

import numpy as np

from crib_env.checks import IllegalMove
from crib_env.core.kernel import Array
from crib_env.games import Rules, rules_of
from crib_env.views import AnyView, Move


class Agent(Protocol):
    """Any object with `act`. One with memory adds `new_game()`, which returns a fresh player."""

    def act(self, view: Any, rng: np.random.Generator) -> Any: ...


def is_agent(candidate: object) -> bool:
    methods = (getattr(candidate, name, None) for name in ("act", "new_game"))
    return not isinstance(candidate, type) and any(map(callable, methods))


class BatchPlayer(ABC):
    """A built-in player, written once, for batches."""

    @abstractmethod
    def check(self, rules: Rules) -> None:
        """Refuse, by name, a game that this player cannot play."""

    @abstractmethod
    def choose(self, rules: Rules, games: Array, rows: Array) -> Array:
        """A legal action for the seat to move in each row, from what that seat can see."""

    def act(self, view: AnyView, rng: np.random.Generator | None = None) -> Move:
        """Runs `choose` on a record made from the view, in which the hidden fields are blank."""
        rules, games = self._position(view)
        if rng is not None:
            games["luck"] = rng.integers(1 << 63)
        return rules.to_move(view, int(self.choose(rules, games, np.array([0]))[0]))

    def _position(self, view: AnyView) -> tuple[Rules, Array]:
        rules = rules_of(view)
        self.check(rules)
        if not view.legal_moves:
            raise IllegalMove("there is no move to make: the game is over or it is another's turn")
        return rules, rules.record_of(view)
