"""Lets agents that answer one view at a time, such as a user's class, play in a batch of games."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field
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


def adapt(agent: Agent | Player) -> Player:
    """Return any agent as a `Player`, by wrapping it if it is a user's object."""
    return agent if isinstance(agent, Player) else PythonPlayer(agent)


@dataclass(eq=False)
class PythonPlayer(Player):
    """The wrapper for a user's object that has `act` or `new_game`."""

    agent: Any
    seconds: float | None = None
    tables: list["_Table"] | None = None
    """In a tournament, the idle copies of the agent, which each batch hands on to the next."""
    pairings: dict[Hashable, list[Player]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.may_observe = hasattr(self.agent, "new_game") or hasattr(self.agent, "observe")

    def chooser(self, rules: Rules) -> Chooser:
        free = [] if self.tables is None else self.tables
        return ViewChooser(self.agent, rules, free, self.seconds)

    def for_seatings(self, pairing: Hashable, seatings: int) -> Sequence[Player]:
        new: list[Player] = [PythonPlayer(self.agent, self.seconds, []) for _ in range(seatings)]
        return self.pairings.setdefault(pairing, new)

    def limited(self, seconds: float | None, start_up: float | None = None) -> Player:
        return PythonPlayer(self.agent, seconds)


class _Table:
    """The copies of an agent that play in one row of a batch, and then in that row's next game."""

    def __init__(self) -> None:
        self.serial, self.seats, self.playing = -1, dict[int, Seat](), dict[int, Seat]()
        self.dealt: dict[int, int] = {}
        """For each seeded sequence of games, the index of the last game that the copies played."""


class ViewChooser:
    """Gets an agent's moves for one batch of games, by calling its `act` on each game's view."""

    events_of: Callable[[Array, int], list[Event]]
    """Returns the events so far of the game in a row. The engine sets it if they are needed."""

    def __init__(
        self, agent: Agent, rules: Rules, free: list[_Table], seconds: float | None = None
    ) -> None:
        self.waiting = 1
        """The number of games that wait for this agent now. Each may need its own copy of it."""
        self._new_seat = partial(Seat, agent, rules, seconds=seconds)
        self._rules, self._free = rules, free
        self._tables: dict[int, _Table] = {}

    def __call__(self, games: Array, rows: Array) -> Array:
        ask = self.row_chooser(games)
        return np.array([ask(row, *turn(games, row)[1:]) for row in rows.tolist()], np.int64)

    def row_chooser(self, games: Array) -> RowChooser:
        tables, view_of, to_code = self._tables, self._rules.viewer, self._rules.moves.to_code

        def ask(row: int, number: int, serial: int) -> int:
            table = tables.get(row)
            seat = table.playing.get(number) if table and table.serial == serial else None
            if seat is None:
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
        """Let another row use this row's copies of the agent. It must not repeat their deals."""
        if table := self._tables.pop(row, None):
            # Remember only the latest sequence of games, so that memory use does not grow.
            table.serial, table.dealt = -1, dict([table.dealt.popitem()])
            self._free.append(table)

    def seat(self, game: Struct, row: int, number: int) -> Seat:
        """Return the player in a seat, which is made or reset when a game first needs it."""
        table = self._table(game, row)
        if (seat := table.playing.get(number)) is None:
            rng = private_rng(int(game["rng_state"][number]))
            if seat := table.seats.get(number):
                seat.begin(rng)
            else:
                seat = table.seats[number] = self._new_seat(rng, self.waiting)
            table.playing[number] = seat
        return seat

    def _table(self, game: Struct, row: int) -> _Table:
        if (table := self._tables.get(row)) is None:
            table = self._tables[row] = self._free.pop() if self._free else _Table()
        if table.serial != (serial := int(game["serial"])):
            stream, number = int(game["stream"]), int(game["started"])
            # If a reset repeats a seed, the old copies may know the hidden cards, so drop them.
            if number <= table.dealt.get(stream, -1):
                table.seats, table.dealt = {}, {}
            table.serial, table.dealt[stream], table.playing = serial, number, {}
        return table
