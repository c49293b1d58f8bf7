"""What an agent is, and the interface through which the engine asks one for moves."""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Sequence
from functools import partial
from typing import Any, Protocol

import numpy as np

from crib_env.arrays import Array
from crib_env.checks import read_key
from crib_env.games import Rules, rules_of
from crib_env.players.choosers import BatchChooser, Chooser
from crib_env.programs.subprocesses import GRACE_PERIOD
from crib_env.views import AnyView, Move


class Agent(Protocol):
    """Any object with an `act` method. If stateful, it may add `new_game()` to return a new agent.

    An agent that samples its moves may add `probabilities(view)`, a mapping from legal moves to
    their probabilities, so that it can be evaluated exactly.
    """

    def act(self, view: Any, rng: np.random.Generator) -> Any: ...


class Player(ABC):
    """The engine's interface to an agent. Subclass it and define `chooser`, or call `adapt`."""

    batched = False
    """Whether the player computes its moves for many games in one call."""
    runs_user_code = True
    may_observe = False
    """Whether the player may ask to see game events. If so, the engine must log them."""

    @property
    def skips_forced(self) -> bool:
        """Whether the engine can skip asking the player when it has only one legal move."""
        return False

    @property
    def is_slow(self) -> bool:
        """Whether a batched player takes milliseconds for each move, and so seconds for a batch."""
        return False

    @property
    def suits_threads(self) -> bool:
        """Whether the player may run on a background thread, where Ctrl-C cannot interrupt it."""
        return not (self.runs_user_code or self.is_slow)

    @property
    def digest(self) -> str | None:
        """The SHA-256 of the player's agent file or ONNX file, or None if it has no such file."""
        return None

    @abstractmethod
    def chooser(self, rules: Rules) -> Chooser:
        """Return a new object through which one batch of games asks this player for moves."""

    def check(self, rules: Rules) -> None:  # noqa: B027
        """Raise a `CribError` if this player cannot play by these rules."""

    def for_seatings(self, pairing: Hashable, seatings: int) -> Sequence["Player"]:
        """Return an instance of this player for each way of seating the agents of one match.

        A tournament deals the same cards in every match and seating, so the instances must share no
        state. A later call for the same match, `pairing`, returns the same instances.
        """
        return [self] * seatings

    def limited(self, seconds: float | None, start_up: float | None = None) -> "Player":
        """Return this player with a timeout for each move, and for a `cmd:` program's start-up."""
        return self

    def close(self, patience: float = GRACE_PERIOD) -> None:  # noqa: B027
        """End any child processes of the player, giving each `patience` seconds to exit."""

    def _position(self, view: AnyView, rng: object = None) -> tuple[Rules, Array]:
        """Validate a view. Return its rules, and a batch of one game with hidden cards unset."""
        self.check(rules := rules_of(view))
        rules.moves.check_turn(view)
        games = rules.rebuilder.state_of(view)
        if rng is not None:
            games["rng_state"] = read_key(rng)
        return rules, games


class BatchPlayer(Player):
    """A stateless player that chooses moves for many games at once, straight from their states."""

    batched, runs_user_code = True, False

    def new_game(self) -> Agent:
        return self

    def chooser(self, rules: Rules) -> Chooser:
        return BatchChooser(partial(self.choose, rules))

    @abstractmethod
    def choose(self, rules: Rules, games: Array, rows: Array) -> Array:
        """Return a legal action for the seat to move in each row, from what that seat can see."""

    def chances(self, rules: Rules, games: Array, rows: Array) -> Array:
        """Return action probabilities, indexed [row, action]. Stochastic players override this."""
        return np.eye(rules.n_actions)[self.choose(rules, games, rows)]

    def probabilities(self, view: AnyView) -> dict[Move, float]:
        """Return the probability that `act` makes each of the view's legal moves.

        Args:
            view: The view of the seat to move.
        """
        rules, games = self._position(view)
        chances = self.chances(rules, games, np.array([0]))[0].tolist()
        made = {rules.moves.of_action(view, action): p for action, p in enumerate(chances) if p}
        return {move: made.get(move, 0.0) for move in view.legal_moves}

    def act(self, view: AnyView, rng: np.random.Generator | None = None) -> Move:
        """Return the player's move. This runs `choose` on a game that is rebuilt from the view."""
        rules, games = self._position(view, rng)
        return rules.moves.of_action(view, int(self.choose(rules, games, np.array([0]))[0]))

    def __deepcopy__(self, memo: object) -> "BatchPlayer":
        return self  # The player has no memory to copy, and its tables or weights may be large.


def is_agent(candidate: object) -> bool:
    has_method = any(callable(getattr(candidate, name, None)) for name in ("act", "new_game"))
    return isinstance(candidate, Player) or (has_method and not isinstance(candidate, type))
