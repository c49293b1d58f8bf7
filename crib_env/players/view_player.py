"""Agents that are asked one view at a time, as players of whole batches."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field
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
    """Return any agent as a `Player`. This is the one place that tells the kinds of agent apart."""
    return agent if isinstance(agent, Player) else PythonPlayer(agent)


class ViewPlayer(Player):
    """A player that is asked one view at a time, in a `Seat` for each seat of each game."""

    batched = False
    runs_user_code = True

    @property
    def may_observe(self) -> bool:
        return hasattr(self.original, "new_game") or hasattr(self.original, "observe")

    def chooser(self, rules: Rules) -> Chooser:
        return ViewChooser(self, rules, [])


@dataclass(eq=False)
class PythonPlayer(ViewPlayer):
    """A user's object with `act` or `new_game`."""

    agent: Any
    seconds: float | None = None
    tables: list["_Table"] | None = None
    """In one seating of a tournament, the seats that each batch hands on to the next."""
    pairings: dict[Hashable, list[Player]] = field(default_factory=dict)

    @property
    def original(self) -> Any:
        return self.agent

    def chooser(self, rules: Rules) -> Chooser:
        return ViewChooser(self, rules, [] if self.tables is None else self.tables)

    def for_seatings(self, pairing: Hashable, seatings: int) -> Sequence[Player]:
        new: list[Player] = [PythonPlayer(self.agent, self.seconds, []) for _ in range(seatings)]
        return self.pairings.setdefault(pairing, new)

    def limited(self, seconds: float | None) -> Player:
        return PythonPlayer(self.agent, seconds)


class _Table:
    """A player's seats at one row of a batch, which it keeps from one game to the next."""

    def __init__(self) -> None:
        self.serial, self.seats, self.playing = -1, dict[int, Seat](), dict[int, Seat]()
        self.dealt: dict[int, int] = {}
        """For each stream of deals, the number of the last game that these seats played."""


class ViewChooser:
    """Asks a `ViewPlayer` for the moves of one batch. Before each, it shows the events since."""

    events_of: Callable[[Array, int], list[Event]]
    """Returns a row's events so far. The engine sets it if the player may observe."""

    def __init__(self, player: ViewPlayer, rules: Rules, free: list[_Table]) -> None:
        self.waiting = 1
        """The number of games that still wait for this player, each of which may need a copy."""
        self._player, self._rules, self._free = player, rules, free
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
        """Free a row's seats for another row, which must deal none of the same games."""
        if table := self._tables.pop(row, None):
            # Only the last stream is remembered, so that memory stays flat.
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
                seat = table.seats[number] = Seat(self._player, self._rules, rng, self.waiting)
            table.playing[number] = seat
        return seat

    def _table(self, game: Struct, row: int) -> _Table:
        if (table := self._tables.get(row)) is None:
            table = self._tables[row] = self._free.pop() if self._free else _Table()
        if table.serial != (serial := int(game["serial"])):
            stream, number = int(game["stream"]), int(game["started"])
            # After a reset with an earlier seed, the old players would know the hidden cards.
            if number <= table.dealt.get(stream, -1):
                table.seats, table.dealt = {}, {}
            table.serial, table.dealt[stream], table.playing = serial, number, {}
        return table
