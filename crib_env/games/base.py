"""The interface between a game's compiled core and the rest of the library."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from types import ModuleType
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from crib_env.arrays import Array
from crib_env.checks import CribError, IllegalMove, brief, check_choice, check_options
from crib_env.core.batch import Loops, loops
from crib_env.core.kernel import Struct
from crib_env.core.restoring import expander
from crib_env.core.sampling import sampler
from crib_env.core.single import Mover, mover
from crib_env.core.state import START, Shapes, starts
from crib_env.events import Event, EventLog
from crib_env.views import Move, impossible

MAX_TARGET = 1000
OBSERVATIONS = ("raw", "features", "lookahead", "compact")
OBSERVATION_VERSION = 1
"""Stored in agent files. It changes if the meaning of any observation's entry does."""

_ONLY_FOR_TRAINING = ("episode", "reward", "start_scores")

Options = tuple[tuple[Move, ...], Sequence[int]]
"""Legal moves, and for each the code that the compiled step takes."""


@dataclass(frozen=True)
class Rules(ABC):
    """A game with its arguments, which are this dataclass's fields."""

    id: ClassVar[str]
    core: ClassVar[ModuleType]
    n_actions: ClassVar[int]
    baselines: ClassVar[tuple[str, ...]]
    phases: ClassVar[tuple[str, ...]]
    set_up_options: ClassVar[tuple[str, ...]]
    """The keys that `reset(options=...)` takes."""

    places: ClassVar[tuple[Move, ...]] = ()
    """By action, the moves of a game in which a move says where a card goes."""
    lookahead_shapes: ClassVar[Shapes] = {}
    """The parts that "lookahead" adds to "features", in a game of pegging."""
    plays_for_margin: ClassVar[bool] = False
    """Whether the result is the difference in points, and not who reaches the target."""

    if TYPE_CHECKING:  # A game in which this can vary has it as a dataclass field.
        target: int

    @property
    @abstractmethod
    def seats(self) -> int: ...

    @property
    def sides(self) -> int:
        """Partners are one side. Seat `s` plays for side `s % sides`."""
        return self.seats

    @property
    def goals(self) -> tuple[int, ...]:
        """The scores of which a solitaire's tournament reports how often they are reached."""
        return (self.target,)

    @property
    def arguments(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    @property
    def rule_arguments(self) -> dict[str, Any]:
        """The arguments that change the game itself, and not those that only shape training."""
        return {k: v for k, v in self.arguments.items() if k not in _ONLY_FOR_TRAINING}

    @property
    def loops(self) -> Loops:
        return loops(self.core)

    @property
    def mover(self) -> Mover:
        """The step of one game, which gives the `choices` that `options` reads."""
        return mover(self.core, self.core.legal)

    def check_agent(self, made_for: "Rules") -> None:
        """Refuse a policy whose observations and actions are another game's."""
        if made_for.id != self.id:
            raise CribError(f"this agent was made for {made_for.id}, not {self.id}")
        if made_for.seats != self.seats:
            raise CribError(f"this agent was made for {made_for.seats} players, not {self.seats}")

    # States

    def new_states(self, n: int) -> Array:
        """States that hold the arguments, and no game yet."""
        games = np.zeros(n, self.core.STATE)
        games["over"] = 1
        self._configure(games)
        return games

    @abstractmethod
    def _configure(self, games: Array) -> None: ...

    def prepare(self, games: Array, rows: Array) -> None:  # noqa: B027
        """Called for rows that have the key of their next game and are about to start it."""

    @abstractmethod
    def read_set_up(self, options: Mapping[str, Any]) -> "SetUp":
        """Check the options that fix a game's start."""

    @abstractmethod
    def view(self, game: Struct, seat: int = 0) -> Any: ...

    @abstractmethod
    def results(self, games: Array, rows: Array, seat: int = 0) -> dict[str, Array]:
        """A seat's last info, for finished rows."""

    @abstractmethod
    def scores(self, game: Struct) -> tuple[int, ...]:
        """By side."""

    def winner(self, game: Struct) -> int | None:
        """The side that has won, if any."""
        return None

    @abstractmethod
    def read_event(self, entry: list[int], earlier: list[Event]) -> Event:
        """An entry of the compiled log, with the reasons for its points."""

    def new_log(self) -> EventLog:
        return EventLog(self.read_event, self.core.STATE["events"].shape[1])

    @abstractmethod
    def reveal(self, game: Struct) -> Any:
        """Return all the cards of a game, hidden ones included, for `Game.state`."""

    @abstractmethod
    def hidden_states(self, games: Array) -> Array:
        """For each game, where every card is, as float32 in [0, 1]: for critics alone."""

    def read_options(self, options: Mapping[str, Any] | None) -> "SetUp | None":
        """The start that the options of `reset` ask for. An unknown option is refused."""
        for name in check_options(options):
            check_choice("reset option", name, self.set_up_options)
        return self.read_set_up(options) if options else None

    # From a view back to a state

    def replay(self, view: Any, with_moves: bool = True) -> tuple[Array, EventLog]:
        """Rebuild a game that gives this view, with arbitrary hidden cards.

        Return it and its event log.

        Compiled code checks nothing, and a user can build any view. So the game is replayed one
        legal move at a time, and the view is refused unless every field matches. `legal_moves` is
        compared only if `with_moves` is set.
        """
        set_up, codes = self._history(view)
        games, log, move = self.new_states(1), self.new_log(), self.mover
        game = games[0]
        self._before_replay(game)
        set_up.apply(game)
        game["logging"], written, choices = 1, memoryview(game["events"]).cast("B"), 0
        for code in (START, *codes):
            if code != START and code not in self.options(choices)[1]:
                raise impossible(view, self._out_of_order)
            _, choices, size = move(games, code)
            log.entries += written[:size]
        game["logging"] = 0
        self._after_replay(games, view, log)
        replayed = self.view(game, seat_of(view))
        for field in fields(view) if replayed != view else ():
            given, right = getattr(view, field.name), getattr(replayed, field.name)
            if given != right and (with_moves or field.name != "legal_moves"):
                raise impossible(view, f"by its other fields, {field.name} would be {brief(right)}")
        return games, log

    def state_of(self, view: Any, with_moves: bool = True) -> Array:
        """A batch of one, holding what the view shows and with every hidden field blank."""
        games, _ = self.replay(view, with_moves)
        self._blank(games[0], view)
        return games

    _out_of_order: ClassVar[str]
    """The error message for a view whose moves cannot all be made."""

    @abstractmethod
    def _history(self, view: Any) -> tuple["SetUp", Sequence[int]]:
        """A start and move codes that lead to the view, if any do."""

    def _before_replay(self, game: Struct) -> None:  # noqa: B027
        pass

    @abstractmethod
    def _after_replay(self, games: Array, view: Any, log: EventLog) -> None:
        """Write what the moves do not tell."""

    @abstractmethod
    def _blank(self, game: Struct, view: Any) -> None: ...

    @staticmethod
    @abstractmethod
    def resample(game: Struct, seat: int, key: int, /) -> None:
        """A kernel that draws afresh all that `seat` cannot see, uniformly among what agrees."""

    def draw(self, games: Array, seat: int, key: int, first: int = 0) -> None:
        """Redraw the cards that a seat cannot see.

        Game k gets draw number `first` + k from the key.
        """
        sampler(self.resample)(games, seat, key, first)

    def end_with_deal(self, games: Array) -> None:  # noqa: B027
        """Make the present deal the last. Only cribbage has another."""

    # Observations

    def _shapes(self) -> tuple[Shapes, Shapes, Shapes]:
        """Return the raw parts, those that "features" adds to them, and the compact parts."""
        return self.core.RAW_SHAPES, self.core.FEATURE_SHAPES, self.core.COMPACT_SHAPES

    def shapes(self, observation: str) -> Shapes:
        raw, features, compact = self._shapes()
        by_kind = {"raw": raw, "features": raw | features, "compact": compact}
        by_kind["lookahead"] = raw | features | self.lookahead_shapes
        return by_kind[check_choice("observation", observation, OBSERVATIONS)]

    def slices(self, observation: str) -> dict[str, slice]:
        shapes = self.shapes(observation)
        bounds = starts(shapes)
        return {name: slice(*bounds[part : part + 2]) for part, name in enumerate(shapes)}

    @cached_property
    def observation_sizes(self) -> dict[str, int]:
        return {kind: starts(self.shapes(kind))[-1] for kind in OBSERVATIONS}

    def observe(
        self, games: Array, rows: Array, observation: str | None, seats: Array | None = None
    ) -> tuple[Array, Array]:
        """Observations (none for None) and masks for `seats`, by default the seats to move."""
        if observation is None:
            observations = np.empty((0, 0), np.float32)
        else:
            size = self.observation_sizes[check_choice("observation", observation, OBSERVATIONS)]
            observations = np.empty((len(rows), size), np.float32)
        masks = np.empty((len(rows), self.n_actions), np.bool_)
        seats = games["to_move"][rows] if seats is None else seats
        self.loops.observe(games, rows, seats, observations, masks)
        return observations, masks

    def expand(self, observations: Array) -> tuple[Array, Array] | None:
        """Work out the "lookahead" and "compact" forms of a batch of any kind of observation.

        Compact observations stand for both forms. Returns None if the rows are not this game's
        observations, as when a wrapper has changed them.
        """
        given, sizes = np.ascontiguousarray(observations, np.float32), self.observation_sizes
        if given.ndim != 2 or given.shape[1] not in sizes.values():
            return None
        if given.shape[1] == sizes["compact"]:
            best = given[:, : self.n_actions].max(axis=1)
            is_sound = given.min() >= 0 and given.max() <= 1 and (best == best.round()).all()
            return (given, given) if is_sound else None
        features = np.zeros((len(given), sizes["lookahead"]), np.float32)
        compact = np.zeros((len(given), sizes["compact"]), np.float32)
        scratch = np.frombuffer(bytearray(self._blank_state), self.core.STATE)
        is_sound = expander(self.core)(scratch, given, sizes["raw"], features, compact)
        return (features, compact) if is_sound else None

    @cached_property
    def _blank_state(self) -> bytes:
        return self.new_states(1).tobytes()

    # Moves

    def options(self, choices: int) -> Options:
        """The legal moves for what `mover` returned: by default, a bit for each action."""
        actions = [action for action in range(self.n_actions) if choices >> action & 1]
        return tuple(map(self.move_of_key, actions)), actions

    @abstractmethod
    def read_move(self, move: Any) -> Move:
        """A move as users give it, in the form that `legal_moves` lists."""

    @abstractmethod
    def _action_of(self, view: Any, move: Move) -> int: ...

    @staticmethod
    def check_turn(view: Any) -> None:
        if not view.legal_moves:
            raise IllegalMove("there is no move to make: the game is over or it is another's turn")

    def legal_move(self, view: Any, move: Any) -> Move:
        """The entry of `view.legal_moves` that `move` means."""
        self.check_turn(view)
        for option in view.legal_moves:
            if option is move:  # The usual case, and comparing cards is slow.
                return option
        try:
            read = self.read_move(move)
        except CribError as error:
            raise IllegalMove(str(error)) from None
        if read not in view.legal_moves:
            legal = ", ".join(" ".join(map(str, option)) for option in view.legal_moves)
            raise IllegalMove(f"{brief(move)} is not a legal move", legal)
        return read

    def to_action(self, view: Any, move: Any) -> int:
        return self._action_of(view, self.legal_move(view, move))

    def to_code(self, view: Any, move: Any) -> int:
        """What the compiled step takes for exactly this move."""
        return self.to_action(view, move)

    def actions_of_codes(self, codes: Array) -> Array:
        return codes

    def move_keys(self, games: Array, rows: Array, codes: Array) -> Array:
        """Encode moves that are about to be made, so that `move_of_key` can decode them without the
        game.
        """
        return codes

    @abstractmethod
    def move_of_key(self, key: int) -> Move: ...

    def to_move(self, view: Any, action: int) -> Move:
        for move in view.legal_moves:
            if self._action_of(view, move) == action:
                return move
        legal = sorted({self._action_of(view, move) for move in view.legal_moves})
        raise IllegalMove(f"action {action} is not legal here; the legal actions are {legal}")

    # Pictures

    def text(self, view: Any) -> str:
        from crib_env.rendering.text import plain_text

        return plain_text(view)

    @abstractmethod
    def picture(self, view: Any) -> Array:
        """An RGB frame, of one size throughout a game."""


def seat_of(view: Any) -> int:
    """Return the seat that a view belongs to. A solitaire's view has no such field, and gives 0."""
    return getattr(view, "seat", 0)


class SetUp(ABC):
    """A validated start for a game, such as fixed scores.

    It is immutable, so many games can share it.
    """

    @abstractmethod
    def apply(self, game: Struct) -> None:
        """Write the start into a state that is about to begin a game."""

    def follow(self, game: Struct) -> bool:
        """Apply any part of the set-up that is due after a step. Return whether more remain."""
        return False
