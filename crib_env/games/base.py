"""The interface between a game's compiled core and the rest of the library."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass, fields
from functools import cache, cached_property
from types import ModuleType
from typing import Any, ClassVar

import numpy as np

from crib_env.arrays import Array
from crib_env.checks import CribError, check_choice, check_options
from crib_env.core.batch import Loops, loops
from crib_env.core.kernel import Struct, direct
from crib_env.core.state import START, Shapes
from crib_env.events import EventLog
from crib_env.games.moves import Moves
from crib_env.games.observations import Observations
from crib_env.games.rebuilder import Rebuilder
from crib_env.games.set_up import SetUp
from crib_env.views import Move

MAX_TARGET = 1000

Viewer = Callable[[Array, int, int], Any]
"""Given a batch's games, a row and a seat, returns that seat's view."""

_ONLY_FOR_TRAINING = ("episode", "reward", "start_scores")


@dataclass(frozen=True)
class Rules(ABC):
    """One of the games, with its arguments (such as `players`) as the fields of this dataclass.

    It creates and reads game states. Its `moves` converts between moves and actions, its
    `observations` encodes states, and its `rebuilder` turns a player's view back into a state.
    """

    id: ClassVar[str]
    core: ClassVar[ModuleType]
    n_actions: ClassVar[int]
    moves: ClassVar[Moves]
    rebuilder_class: ClassVar[type[Rebuilder]]
    baselines: ClassVar[tuple[str, ...]]
    phases: ClassVar[tuple[str, ...]]
    set_up_options: ClassVar[tuple[str, ...]]
    """The keys that `reset(options=...)` takes."""

    places: ClassVar[tuple[Move, ...]] = ()
    """In the grid solitaire and Cribbage Squares, the position where each action puts the card."""
    plays_for_margin: ClassVar[bool] = False
    """Whether a game's result is the difference in points, and not who first reaches a target."""

    # Subclasses override `target` and `players`, as dataclass fields if a user may choose them.
    target = 0
    players = 1

    @property
    def seats(self) -> int:
        return self.players

    @property
    def sides(self) -> int:
        """The number of sides. Partners are one side, and seat `s` plays for side `s % sides`."""
        return 2 if self.players == 4 else self.players

    @property
    def goals(self) -> tuple[int, ...]:
        """Score thresholds. A solitaire tournament reports how often an agent reaches each one."""
        return (self.target,)

    @property
    def arguments(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    @property
    def rule_arguments(self) -> dict[str, Any]:
        """The arguments that change the rules, without those that matter only to training."""
        return {k: v for k, v in self.arguments.items() if k not in _ONLY_FOR_TRAINING}

    @property
    def loops(self) -> Loops:
        return loops(self.core)

    @cached_property
    def mover(self) -> Callable[[Array, int], tuple[int, int, int]]:
        """The compiled function that makes one move in a single game."""
        return _mover(self.core)

    @cached_property
    def observations(self) -> Observations:
        return Observations(self, self._observation_parts())

    @cached_property
    def rebuilder(self) -> Rebuilder:
        return self.rebuilder_class(self)

    def _observation_parts(self) -> list[Shapes]:
        core, lookahead = self.core, getattr(self.core, "LOOKAHEAD_SHAPES", {})
        return [core.RAW_SHAPES, core.FEATURE_SHAPES, lookahead, core.COMPACT_SHAPES]

    def check_agent(self, made_for: "Rules") -> None:
        """Raise an error if an agent was made for another game, or another number of players."""
        if made_for.id != self.id:
            raise CribError(f"this agent was made for {made_for.id}, not {self.id}")
        if made_for.seats != self.seats:
            raise CribError(f"this agent was made for {made_for.seats} players, not {self.seats}")

    def new_states(self, n: int) -> Array:
        """Return `n` game states with the settings filled in, but with no cards dealt yet."""
        return np.frombuffer(self._blank_state.repeat(n, axis=0), self.core.STATE)

    @cached_property
    def _blank_state(self) -> Array:
        """An unstarted state as raw bytes, which NumPy copies far faster than a structured item."""
        games = np.zeros(1, self.core.STATE)
        games["over"] = 1
        self.configure(games)
        return games.view(np.uint8)[None]

    @abstractmethod
    def configure(self, games: Array) -> None:
        """Write this game's settings, such as the target score, into each state in `games`."""

    def prepare(self, games: Array, rows: Array) -> None:  # noqa: B027
        """Sample any random starting conditions, such as scores, for the new games in `rows`."""

    @abstractmethod
    def read_set_up(self, options: Mapping[str, Any]) -> SetUp:
        """Validate the options that set a game's starting position, and return that set-up."""

    @abstractmethod
    def view(self, game: Struct, seat: int = 0) -> Any: ...

    @cached_property
    def viewer(self) -> Viewer:
        """A fast form of `view` that takes an array of games, a row and a seat."""
        return lambda games, row, seat: self.view(games[row], seat)

    @abstractmethod
    def results(self, games: Array, rows: Array, seat: int = 0) -> dict[str, Array]:
        """Return a seat's end-of-episode `info` for the finished games in `rows`, as arrays."""

    @abstractmethod
    def scores(self, game: Struct) -> tuple[int, ...]:
        """Return a game's scores, one for each side."""

    def winner(self, game: Struct) -> int | None:
        """Return the side that has won, if any."""
        return None

    @abstractmethod
    def new_log(self) -> EventLog: ...

    @abstractmethod
    def reveal(self, game: Struct) -> Any:
        """Return all the cards of a game, hidden ones included, for `Game.state`."""

    @abstractmethod
    def hidden_states(self, games: Array) -> Array:
        """Encode where every card is in each game, as float32 in [0, 1], for critics only."""

    def read_options(self, options: Mapping[str, Any] | None) -> SetUp | None:
        """Return the starting position that `reset`'s options ask for. Refuse unknown options."""
        for name in check_options(options):
            check_choice("reset option", name, self.set_up_options)
        return self.read_set_up(options) if options else None

    def __getstate__(self) -> dict[str, Any]:
        return self.arguments  # Cached properties hold compiled code, so leave them out.


@cache
def _mover(core: ModuleType) -> Callable[[Array, int], tuple[int, int, int]]:
    return direct(loops(core).move, np.zeros(1, core.STATE), START)
