"""Lets agents that answer one view at a time, such as a user's class, play in a batch of games."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np

from crib_env.arrays import Array
from crib_env.core.batch import turn
from crib_env.core.kernel import Struct
from crib_env.events import Event
from crib_env.games import Rules
from crib_env.players.interface import Agent, Chooser, Player, RowChooser
from crib_env.players.seat import Seat, private_rng

_Idle = defaultdict[int, list[Seat]]


def adapt(agent: Agent | Player) -> Player:
    """Return any agent as a `Player`, by wrapping it if it is a user's object."""
    return agent if isinstance(agent, Player) else PythonPlayer(agent)


@dataclass(eq=False)
class PythonPlayer(Player):
    """The wrapper for a user's object that has `act` or `new_game`."""

    agent: Any
    seconds: float | None = None
    idle: _Idle | None = None
    """In a tournament, the agent's unused copies by seat number. They pass from batch to batch."""
    pairings: dict[Hashable, list[Player]] = field(default_factory=dict, init=False)

    def __post_init__(self) -> None:
        self.may_observe = hasattr(self.agent, "new_game") or hasattr(self.agent, "observe")

    def chooser(self, rules: Rules) -> Chooser:
        return ViewChooser(self.agent, rules, self.seconds, self.idle)

    def for_seatings(self, pairing: Hashable, seatings: int) -> Sequence[Player]:
        new: list[Player] = [replace(self, idle=defaultdict(list)) for _ in range(seatings)]
        return self.pairings.setdefault(pairing, new)

    def limited(self, seconds: float | None, start_up: float | None = None) -> Player:
        return PythonPlayer(self.agent, seconds)


class ViewChooser:
    """Gets an agent's moves for one batch of games, by calling its `act` on each game's view."""

    events_of: Callable[[Array, int], list[Event]]
    """Returns the events so far of the game in a row. The engine sets it if they are needed."""

    def __init__(
        self, agent: Agent, rules: Rules, seconds: float | None = None, idle: _Idle | None = None
    ) -> None:
        self.waiting = 1
        """The number of games that wait for this agent now. Each may need its own copy of it."""
        self._new_seat = partial(Seat, agent, seconds=seconds)
        self._rules, self._idle = rules, _Idle(list) if idle is None else idle
        self._seats: dict[tuple[int, int], Seat] = {}

    def __call__(self, games: Array, rows: Array) -> Array:
        ask = self.row_chooser(games)
        return np.array([ask(row, *turn(games, row)[1:]) for row in rows.tolist()], np.int64)

    def row_chooser(self, games: Array) -> RowChooser:
        seats, view_of, to_code = self._seats, self._rules.viewer, self._rules.moves.to_code

        def ask(row: int, number: int, serial: int) -> int:
            seat = seats.get((row, number))
            if seat is None or seat.serial != serial:
                seat = self.seat(games[row], row, number)
            if seat.observes:
                seat.show(self.events_of(games, row))
            view = view_of(games, row, number)
            return to_code(view, seat.act(view, seat.rng))

        return ask

    def show_ending(self, games: Array, row: int, number: int) -> None:
        """Show the last events of a finished game to the player in a seat, if it observes."""
        if (seat := self.seat(games[row], row, number)).observes:
            seat.show(self.events_of(games, row))

    def release(self, row: int) -> None:
        """Free this row's copies of the agent, for use by a row that plays other deals."""
        for number in range(self._rules.seats):
            if seat := self._seats.pop((row, number), None):
                # Remember only the latest sequence of games, so that memory use does not grow.
                seat.serial, seat.dealt = -1, dict([seat.dealt.popitem()])
                self._idle[number].append(seat)

    def seat(self, game: Struct, row: int, number: int) -> Seat:
        """Return the player in a seat, which is made or reset when a game first needs it."""
        if (row, number) not in self._seats and self._idle[number]:
            self._seats[row, number] = self._idle[number].pop()
        seat, serial = self._seats.get((row, number)), int(game["serial"])
        if seat is None or seat.serial != serial:
            stream, index = int(game["stream"]), int(game["started"])
            rng = private_rng(int(game["rng_state"][number]))
            # If a reset repeats a seed, the old copy may know the hidden cards, so replace it.
            if seat is None or index <= seat.dealt.get(stream, -1):
                seat = self._seats[row, number] = self._new_seat(rng, self.waiting)
            else:
                seat.begin(rng)
            seat.serial, seat.dealt[stream] = serial, index
        return seat
