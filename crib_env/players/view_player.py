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
from crib_env.players.protocol import Agent, Chooser, Player
from crib_env.programs.time_limits import within
from crib_env.views import Move


def adapt(agent: Agent | Player) -> Player:
    """The one place that tells the kinds of agent apart."""
    return agent if isinstance(agent, Player) else PythonPlayer(agent)


def private_rng(*keys: int) -> np.random.Generator:
    """A player's generator, from which there is no way back to the keys that deal the cards."""
    digest = hashlib.sha256(" ".join(map(str, keys)).encode()).digest()
    return np.random.default_rng(int.from_bytes(digest))


class Seat:
    """One player in one seat of one game. Every agent that is asked view by view is asked here."""

    def __init__(self, player: Player, rules: Rules, rng: np.random.Generator) -> None:
        self._agent, self._rules, self._rng = player.new_game(), rules, rng
        self._observe = getattr(self._agent, "observe", None)
        self._shown = 0

    @property
    def player(self) -> object:
        """What `new_game` returned."""
        return self._agent.player if isinstance(self._agent, _Timed) else self._agent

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
        return self._rules.legal_move(view, self._agent.act(view, self._rng))


class ViewPlayer(Player):
    """Has an `Agent` of its own for each seat of each game, which may define `observe`."""

    batched = False
    runs_user_code = True

    @property
    def may_observe(self) -> bool:
        return True

    def chooser(self, rules: Rules) -> Chooser:
        return ViewChooser(self, rules)


@dataclass(frozen=True, eq=False)
class PythonPlayer(ViewPlayer):
    """A user's object with `act` or `new_game`."""

    agent: Any
    seconds: float | None = None

    @property
    def may_observe(self) -> bool:
        return hasattr(self.agent, "new_game")

    def new_game(self) -> Agent:
        if not self.may_observe:
            return _Timed(self.agent, self.seconds, None)
        fresh = within(self.seconds, self.agent.new_game)
        if not callable(getattr(fresh, "act", None)):
            raise CribError("new_game() must return a player, with a method act(view, rng)")
        observe = getattr(fresh, "observe", None)
        timed = partial(within, self.seconds, observe) if callable(observe) else None
        return _Timed(fresh, self.seconds, timed)

    def act(self, view: Any, rng: np.random.Generator) -> Any:
        return within(self.seconds, self.agent.act, view, rng)

    def limited(self, seconds: float | None) -> Player:
        return PythonPlayer(self.agent, seconds)


@dataclass(frozen=True)
class _Timed:
    player: Any
    seconds: float | None
    observe: Callable[[Event], None] | None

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
        self._observing: dict[int, tuple[int, int]] = {}
        """The row and seat that an observing player last took, by its identity."""

    def __call__(self, games: Array, rows: Array) -> Array:
        return np.array([self._ask(games[row], row) for row in rows.tolist()], np.int64)

    def begin(self, game: Struct, row: int) -> None:
        """A game is about to start."""
        self._rows[row] = _Row(int(game["serial"]), self._rules.new_log())

    def follow(self, game: Struct, row: int) -> None:
        """A move has been made."""
        known = self._rows.get(row)
        if known and known.log and known.serial == game["serial"]:
            known.log.take_from(game)

    def finish(self, game: Struct, row: int, seat: int) -> None:
        """Show a seat how its game ended. A state has four, whatever the number of players."""
        if seat < self._rules.seats:
            self._observing.pop(id(self._seat(game, row, seat).player), None)
            del self._rows[row].seats[seat]

    def _ask(self, game: Struct, row: int) -> int:
        seat = int(game["to_move"])
        view = self._rules.view(game, seat)
        return self._rules.to_code(view, self._seat(game, row, seat).ask(view))

    def _seat(self, game: Struct, row: int, number: int) -> Seat:
        """The player in a seat, which has been shown all that has happened."""
        known = self._rows.get(row)
        if known is None or known.serial != game["serial"]:
            known = self._rows[row] = _Row(int(game["serial"]), None)
        if (seat := known.seats.get(number)) is None:
            seat = Seat(self._player, self._rules, private_rng(int(game["rng_state"][number])))
            if seat.observes:
                self._claim(seat.player, row, number)
            known.seats[number] = seat
        if seat.observes:
            if known.log is None:  # The game was set out part-way, so the view must tell its deal.
                _, known.log = self._rules.replay(self._rules.view(game, number))
            seat.show(known.log.events)
        return seat

    def _claim(self, player: object, row: int, number: int) -> None:
        # Games of a tournament share their cards, so one's show would give away the other's hands.
        last_row, last_number = self._observing.get(id(player), (row, number))
        held = self._rows[last_row].seats.get(last_number)
        if held is not None and held.player is player:
            raise CribError(
                "new_game() returned a player that is still observing another seat or game; "
                "return a new object each time"
            )
        self._observing[id(player)] = row, number
