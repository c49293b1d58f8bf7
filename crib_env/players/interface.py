"""What an agent is, and the form in which the engine asks one for moves."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Sequence
from functools import partial
from typing import Any, ClassVar, Protocol

import numpy as np

from crib_env.arrays import Array
from crib_env.checks import read_key
from crib_env.games import Rules, rules_of
from crib_env.views import AnyView, Move


class Agent(Protocol):
    """Any object with `act`. One with memory adds `new_game()`, which returns a fresh player.

    One that draws its moves may add `probabilities(view)`, a mapping from legal moves to chances,
    so that it can be measured exactly.
    """

    def act(self, view: Any, rng: np.random.Generator) -> Any: ...


def is_agent(candidate: object) -> bool:
    methods = (getattr(candidate, name, None) for name in ("act", "new_game"))
    return not isinstance(candidate, type) and (
        isinstance(candidate, Player) or any(map(callable, methods))
    )


Chooser = Callable[[Array, Array], Array]
"""Given a batch's games and some rows, returns a move code for the seat to move in each."""
RowChooser = Callable[[int, int, int], int]
"""Given a row, its seat to move and its game's serial number, returns that seat's move code."""


class Player(ABC):
    """An agent as the engine seats it. `adapt` makes one of any agent."""

    batched: ClassVar[bool]
    """Whether it answers for many games at once, and remembers nothing between moves."""
    runs_user_code: ClassVar[bool] = False

    @property
    def compiled_id(self) -> int | None:
        """A baseline's id, by which it plays inside the compiled step. Others have None."""
        return None

    @property
    def digest(self) -> str | None:
        """The SHA-256 of the player's agent file, if any.

        Such a player is sent whole to workers.
        """
        return None

    @property
    def may_observe(self) -> bool:
        """Whether it may have an `observe` method, so that its games' events must be logged."""
        return False

    @property
    def skips_forced(self) -> bool:
        """Whether asking it for a move with no choice changes nothing, not even a random stream."""
        return False

    @property
    def original(self) -> Any:
        """The object with `act` or `new_game`, from which each `Seat` makes its own player."""
        return self

    def check(self, rules: Rules) -> None:  # noqa: B027
        """Refuse, by name, a game that this player cannot play."""

    @abstractmethod
    def chooser(self, rules: Rules) -> Chooser:
        """Return the function through which one batch asks this player for moves."""

    def row_chooser(self, rules: Rules, games: Array) -> RowChooser | None:
        """Return a quicker way than `chooser` to ask about one of these games, if there is one."""
        return None

    def for_seatings(self, pairing: Hashable, seatings: int) -> Sequence["Player"]:
        """Return the player for each seating of a pairing, the same ones in every round.

        All pairings and seatings get the same cards, so they must share nothing that remembers.
        """
        return [self] * seatings

    def limited(self, seconds: float | None) -> "Player":
        """Return this player with a time limit for each move. Built-in players ignore the limit."""
        return self


class BatchPlayer(Player):
    """A player written for a batch of games. To answer one view, it plays a batch of one."""

    batched = True

    @property
    def is_slow(self) -> bool:
        """Whether it takes milliseconds for each position, and so seconds for a batch."""
        return False

    @property
    def suits_threads(self) -> bool:
        """Whether other threads may ask it. Ctrl-C has to wait for their answers."""
        return not (self.runs_user_code or self.is_slow)

    def new_game(self) -> Agent:
        return self

    def chooser(self, rules: Rules) -> Chooser:
        return partial(self.choose, rules)

    @abstractmethod
    def choose(self, rules: Rules, games: Array, rows: Array) -> Array:
        """A legal action for the seat to move in each row, from what that seat can see."""

    def chances(self, rules: Rules, games: Array, rows: Array) -> Array:
        """[row, action]: how likely `choose` is to take it. A player that draws overrides this."""
        chances = np.zeros((len(rows), rules.n_actions))
        chances[np.arange(len(rows)), self.choose(rules, games, rows)] = 1
        return chances

    def probabilities(self, view: AnyView) -> dict[Move, float]:
        """The chance that `act` makes each of the view's legal moves.

        Args:
            view: That of the seat to move.
        """
        rules, games = self._position(view)
        chances = self.chances(rules, games, np.array([0]))[0]
        made = {
            rules.moves.of_action(view, int(at)): float(chances[at])
            for at in np.flatnonzero(chances)
        }
        return {move: made.get(move, 0.0) for move in view.legal_moves}

    def act(self, view: AnyView, rng: np.random.Generator | None = None) -> Move:
        """Runs `choose` on a state made from the view, in which the hidden fields are blank."""
        rules, games = self._position(view)
        if rng is not None:
            games["rng_state"] = read_key(rng)
        return rules.moves.of_action(view, int(self.choose(rules, games, np.array([0]))[0]))

    def __deepcopy__(self, memo: object) -> "BatchPlayer":
        return self  # It remembers nothing, and its tables or weights may be large.

    def _position(self, view: AnyView) -> tuple[Rules, Array]:
        rules = rules_of(view)
        self.check(rules)
        rules.moves.check_turn(view)
        return rules, rules.rebuilder.state_of(view)
