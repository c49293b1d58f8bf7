"""Lets agents that answer one view at a time, such as a user's class, play in a batch of games."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import product
from typing import Any

import numpy as np

from crib_env.arrays import Array
from crib_env.core.batch import turn
from crib_env.core.kernel import Struct
from crib_env.games import Rules
from crib_env.players.choosers import FAULTS, ChooseOne, Chooser, OnError
from crib_env.players.interface import Agent, Player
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
    """In a tournament, the unused copies of the agent, by seat number, for later games to reuse."""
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


class ViewChooser(Chooser):
    """Gets an agent's moves for one batch of games, by calling its `act` on each game's view."""

    def __init__(
        self, agent: Agent, rules: Rules, seconds: float | None = None, idle: _Idle | None = None
    ) -> None:
        self._waiting = 1
        """The number of games awaiting this agent's move. Each may need a copy of the agent."""
        self._new_seat = partial(Seat, agent, seconds=seconds)
        self._rules, self._idle = rules, _Idle(list) if idle is None else idle
        self._seats: dict[tuple[int, int], Seat] = {}

    def ask(self, games: Array, rows: Array, on_error: OnError) -> Array:
        choose, moves = self.bind(games), np.empty(len(rows), np.int64)
        for k, row in enumerate(rows.tolist()):
            self._waiting, (_, number, serial) = len(rows) - k, turn(games, row)
            try:
                moves[k] = choose(row, number, serial)
            except FAULTS as error:
                moves[k] = on_error(games, row, error)
        return moves

    def bind(self, games: Array) -> ChooseOne:
        seats, view_of, to_code = self._seats, self._rules.viewer, self._rules.moves.to_code

        def choose(row: int, number: int, serial: int) -> int:
            seat = seats.get((row, number))
            if seat is None or seat.serial != serial:
                seat = self._seat(games[row], row, number)
            if seat.observes and self.events_of:
                seat.show(self.events_of(games, row))
            view = view_of(games, row, number)
            return to_code(view, seat.act(view, seat.rng))

        return choose

    def show_ending(self, games: Array, row: int, seat: int) -> None:
        if self.events_of and (player := self._seat(games[row], row, seat)).observes:
            player.show(self.events_of(games, row))

    def release(self, rows: Array) -> None:
        for row, number in product(rows.tolist(), range(self._rules.seats)):
            if seat := self._seats.pop((row, number), None):
                # `dealt` has an entry per RNG stream played. Keep only the newest, to bound memory.
                seat.serial, seat.dealt = -1, dict([seat.dealt.popitem()])
                self._idle[number].append(seat)

    def _seat(self, game: Struct, row: int, number: int) -> Seat:
        """Return the `Seat` for seat `number` of game `row`. A new game creates or resets it."""
        if (row, number) not in self._seats and self._idle[number]:
            self._seats[row, number] = self._idle[number].pop()
        seat, serial = self._seats.get((row, number)), int(game["serial"])
        if seat is None or seat.serial != serial:
            stream, index = int(game["stream"]), int(game["started"])
            rng = private_rng(int(game["rng_state"][number]))
            # A reset with the same seed repeats deals, so copy the agent anew: it may recall them.
            if seat is None or index <= seat.dealt.get(stream, -1):
                seat = self._seats[row, number] = self._new_seat(rng, self._waiting)
            else:
                seat.begin(rng)
            seat.serial, seat.dealt[stream] = serial, index
        return seat
