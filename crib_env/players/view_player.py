"""Agents that are asked one view at a time, as players of whole batches."""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from crib_env.arrays import Array
from crib_env.checks import CribError
from crib_env.core.kernel import Struct
from crib_env.events import Event, EventLog
from crib_env.games import Rules
from crib_env.players.memory import Loan, borrow, copy_notes
from crib_env.players.protocol import Agent, Chooser, Player
from crib_env.programs.time_limits import within
from crib_env.views import Move


def adapt(agent: Agent | Player) -> Player:
    """The one place that tells the kinds of agent apart."""
    return agent if isinstance(agent, Player) else PythonPlayer(agent)


def private_rng(*keys: int) -> np.random.Generator:
    """Return a generator for a player, seeded by a one-way hash, so that it reveals no cards."""
    digest = hashlib.sha256(" ".join(map(str, keys)).encode()).digest()
    return np.random.default_rng(int.from_bytes(digest))


class Seat:
    """One player in one seat of one game. Every agent that is asked view by view is asked here."""

    def __init__(self, player: Player, rules: Rules, rng: np.random.Generator) -> None:
        self._agent, self._rules, self._rng = player.new_game(), rules, rng
        self._observe = getattr(self._agent, "observe", None)
        self._shown = 0

    @property
    def agent(self) -> Any:
        """The object that answers in this seat."""
        return self._agent.player if isinstance(self._agent, _Seated) else self._agent

    @property
    def observes(self) -> bool:
        return self._observe is not None

    def show(self, events: Sequence[Event]) -> None:
        """Given all the game's events so far, shows an observing player the new ones."""
        if self._observe is not None:
            new = events[self._shown :]
            self._shown += len(new)
            for event in new:
                self._observe(event)

    def ask(self, view: Any, events: Sequence[Event] = ()) -> Move:
        """Show the player any new events, ask it to move, and refuse a move that is not legal."""
        self.show(events)
        return self._rules.moves.legal(view, self._agent.act(view, self._rng))


class ViewPlayer(Player):
    """A player that is asked one view at a time. It makes an `Agent` for each seat of each game."""

    batched = False
    runs_user_code = True

    @property
    def may_observe(self) -> bool:
        return True

    def chooser(self, rules: Rules) -> Chooser:
        return ViewChooser(self, rules)


@dataclass(frozen=True, eq=False)
class PythonPlayer(ViewPlayer):
    """A user's object with `act` or `new_game`, which may keep notes on `self` during a game."""

    agent: Any
    seconds: float | None = None

    @property
    def may_observe(self) -> bool:
        return hasattr(self.agent, "new_game") or hasattr(self.agent, "observe")

    def new_game(self) -> Agent:
        agent, loan = borrow(self.agent)
        fresh = within(self.seconds, agent.new_game) if hasattr(agent, "new_game") else None
        # A `new_game` that resets the agent returns it, or nothing.
        if fresh is not None and fresh is not agent:
            is_part = any(fresh is part for part in getattr(agent, "__dict__", {}).values())
            agent, loan = (fresh, loan) if is_part else borrow(fresh)
        if not callable(getattr(agent, "act", None)):
            raise CribError("new_game() must return a player, with a method act(view, rng)")
        observe = getattr(agent, "observe", None)
        timed = partial(within, self.seconds, observe) if callable(observe) else None
        return _Seated(agent, self.seconds, timed, loan)

    def act(self, view: Any, rng: np.random.Generator) -> Any:
        return within(self.seconds, self.agent.act, view, rng)

    def spare(self) -> Player:
        return PythonPlayer(copy_notes(self.agent), self.seconds)

    def limited(self, seconds: float | None) -> Player:
        return PythonPlayer(self.agent, seconds)


@dataclass(frozen=True)
class _Seated:
    """A user's object in one seat of one game, with a time limit on its calls."""

    player: Any
    seconds: float | None
    observe: Callable[[Event], None] | None
    loan: Loan | None

    def act(self, view: Any, rng: np.random.Generator) -> Any:
        return within(self.seconds, self.player.act, view, rng)


class _Row:
    """A player's part in the game that a row of the batch holds."""

    def __init__(self, serial: int, log: EventLog | None) -> None:
        self.serial, self.log = serial, log
        self.seats: dict[int, Seat] = {}


class ViewChooser:
    """Asks a `ViewPlayer` for the moves of one batch. Before each, it shows the events since."""

    def __init__(self, player: ViewPlayer, rules: Rules) -> None:
        self._player, self._rules = player, rules
        self._rows: dict[int, _Row] = {}

    def __call__(self, games: Array, rows: Array) -> Array:
        return np.array([self._ask(games[row], row) for row in rows.tolist()], np.int64)

    def begin(self, game: Struct, row: int) -> None:
        """Prepare a row for a game that is about to start."""
        self._rows[row] = _Row(int(game["serial"]), self._rules.new_log())

    def follow(self, game: Struct, row: int) -> None:
        """Collect the events of the move that was just made in a row."""
        known = self._rows.get(row)
        if known and known.log and known.serial == game["serial"]:
            known.log.take_from(game)

    def finish(self, game: Struct, row: int, seat: int) -> None:
        """Show a seat how its game ended. A seat that this game does not use is ignored."""
        if seat < self._rules.seats:
            self._seat(game, row, seat)

    def release(self, row: int) -> None:
        """Forget a row's game, which frees the user's object for another."""
        self._rows.pop(row, None)

    def _ask(self, game: Struct, row: int) -> int:
        seat = int(game["to_move"])
        view = self._rules.view(game, seat)
        return self._rules.moves.to_code(view, self._seat(game, row, seat).ask(view))

    def _seat(self, game: Struct, row: int, number: int) -> Seat:
        """The player in a seat, which has been shown all that has happened."""
        known = self._rows.get(row)
        if known is None or known.serial != game["serial"]:
            known = self._rows[row] = _Row(int(game["serial"]), None)
        if (seat := known.seats.get(number)) is None:
            seat = Seat(self._player, self._rules, private_rng(int(game["rng_state"][number])))
            known.seats[number] = seat
        if seat.observes:
            # The game did not start from a deal, so its earlier events are rebuilt from the view.
            if known.log is None:
                _, known.log = self._rules.replayer.replay(self._rules.view(game, number))
            seat.show(known.log.events)
        return seat
