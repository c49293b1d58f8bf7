"""Agents that are asked one view at a time, as players of whole batches."""

import hashlib
from collections.abc import Hashable, Sequence
from functools import partial
from typing import Any
from weakref import WeakValueDictionary

import numpy as np

from crib_env.arrays import Array
from crib_env.checks import CribError, brief
from crib_env.core.batch import turn
from crib_env.core.kernel import Struct
from crib_env.events import Event, EventLog
from crib_env.games import Rules
from crib_env.players.copies import CannotSeat, copy_agent
from crib_env.players.protocol import Agent, BatchPlayer, Chooser, Player, RowChooser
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
    """One player in one seat. Every agent that is asked view by view is asked here.

    `copies` is the number of seats about to be filled, for which memory must suffice.
    """

    def __init__(
        self, player: Player, rules: Rules, rng: np.random.Generator, copies: int = 1
    ) -> None:
        self._rules = rules
        self._player = player.for_seat(copies) if isinstance(player, PythonPlayer) else player
        self.begin(rng)

    def begin(self, rng: np.random.Generator) -> None:
        """Begin another game in this seat."""
        self.agent: Any = self._player.new_game()
        """The object that answers in this game."""
        self.rng, self._shown = rng, 0
        self.act, observe = self.agent.act, getattr(self.agent, "observe", None)
        self.observe = observe if callable(observe) else None
        if isinstance(self._player, PythonPlayer) and (seconds := self._player.seconds):
            self.act = partial(within, seconds, self.act)
            self.observe = self.observe and partial(within, seconds, self.observe)

    def show(self, events: Sequence[Event]) -> None:
        """Given all the game's events so far, shows an observing player the new ones."""
        if self.observe is not None:
            new = events[self._shown :]
            self._shown += len(new)
            for event in new:
                self.observe(event)

    def ask(self, view: Any, events: Sequence[Event] = ()) -> Move:
        """Show the player any new events, ask it to move, and refuse a move that is not legal."""
        self.show(events)
        return self._rules.moves.legal(view, self.act(view, self.rng))


class ViewPlayer(Player):
    """A player that is asked one view at a time. It makes an `Agent` for each seat of each game."""

    batched = False
    runs_user_code = True

    @property
    def may_observe(self) -> bool:
        return True

    def chooser(self, rules: Rules) -> Chooser:
        return ViewChooser(self, rules)


_seated: WeakValueDictionary[int, "PythonPlayer"] = WeakValueDictionary()
"""By the id of each object that a `new_game` has returned, the seat in which it plays."""


class PythonPlayer(ViewPlayer):
    """A user's object with `act` or `new_game`. It never plays itself, so it may take any seats.

    If its `new_game` returns another object, that plays. Otherwise a seat has one deep copy of it,
    which plays all that seat's games.
    """

    def __init__(self, agent: Any, seconds: float | None = None) -> None:
        self.agent, self.seconds = agent, seconds
        self._own, self._playing, self._copies = agent, None, 1
        self._pairings: dict[Hashable, list[PythonPlayer]] = {}
        self._tables: list[_Table] | None = None
        """In one seating of a tournament, the seats that each batch hands on to the next."""

    @property
    def may_observe(self) -> bool:
        return hasattr(self.agent, "new_game") or hasattr(self.agent, "observe")

    def for_seat(self, copies: int) -> Player:
        """Return this agent for one seat, where it keeps its copy from game to game."""
        player = PythonPlayer(self.agent, self.seconds)
        player._copies = copies
        return player

    def new_game(self) -> Agent:
        own = self._own
        made = within(self.seconds, own.new_game) if hasattr(own, "new_game") else None
        if made is None or made is own:
            made = self._own = copy_agent(own, self._copies) if own is self.agent else own
        elif not isinstance(made, BatchPlayer):
            _seated.pop(id(self._playing), None)
            if _seated.setdefault(id(made), self) is not self:
                raise CannotSeat(
                    f"new_game() returned the same {brief(type(made).__name__)} for two seats, "
                    "which would share its notes; return a new object each time, or self"
                )
            self._playing = made
        if not callable(getattr(made, "act", None)):
            raise CribError("new_game() must return a player, with a method act(view, rng)")
        return made

    def chooser(self, rules: Rules) -> Chooser:
        chooser = ViewChooser(self.limited(self.seconds), rules)
        chooser.free = [] if self._tables is None else self._tables
        return chooser

    def for_seatings(self, pairing: Hashable, seatings: int) -> Sequence[Player]:
        if pairing not in self._pairings:
            self._pairings[pairing] = [self.limited(self.seconds) for _ in range(seatings)]
            for player in self._pairings[pairing]:
                player._tables = []
        return self._pairings[pairing]

    def spare(self) -> Player:
        try:
            return PythonPlayer(copy_agent(self.agent, 1), self.seconds)
        except CannotSeat:
            return self

    def limited(self, seconds: float | None) -> "PythonPlayer":
        return PythonPlayer(self.agent, seconds)


class _Table:
    """A player's seats at one row of a batch, which it keeps from one game to the next."""

    def __init__(self) -> None:
        self.serial, self.seats, self.playing = -1, dict[int, Seat](), dict[int, Seat]()
        self.log: EventLog | None = None
        self.dealt: dict[int, int] = {}
        """For each stream of deals, the number of the last game that these seats played."""


class ViewChooser:
    """Asks a `ViewPlayer` for the moves of one batch. Before each, it shows the events since."""

    def __init__(self, player: ViewPlayer, rules: Rules) -> None:
        self.waiting = 1
        """The number of games that still wait for this player, each of which may need a copy."""
        self.free: list[_Table] = []
        self._player, self._rules = player, rules
        self._tables: dict[int, _Table] = {}

    def __call__(self, games: Array, rows: Array) -> Array:
        ask = self.row_chooser(games)
        return np.array([ask(row, *turn(games, row)[1:]) for row in rows.tolist()], np.int64)

    def row_chooser(self, games: Array) -> RowChooser:
        tables, view_of, to_code = self._tables, self._rules.viewer, self._rules.moves.to_code

        def ask(row: int, number: int, serial: int) -> int:
            table = tables.get(row)
            seat = table.playing.get(number) if table and table.serial == serial else None
            if seat is None or seat.observe:
                seat = self._seat(games[row], row, number)
            view = view_of(games, row, number)
            return to_code(view, seat.act(view, seat.rng))

        return ask

    def begin(self, game: Struct, row: int) -> None:
        """Prepare a row for a game that is about to start."""
        self._table(game, row).log = self._rules.new_log()

    def follow(self, game: Struct, row: int) -> None:
        """Collect the events of the move that was just made in a row."""
        table = self._tables.get(row)
        if table and table.log and table.serial == game["serial"]:
            table.log.take_from(game)

    def finish(self, game: Struct, row: int, seat: int) -> None:
        """Show a seat how its game ended. A seat that this game does not use is ignored."""
        if seat < self._rules.seats:
            self._seat(game, row, seat)

    def release(self, row: int) -> None:
        """Free a row's seats for another row, which must deal none of the same games."""
        if table := self._tables.pop(row, None):
            # Only the last stream is remembered, so that memory stays flat.
            table.serial, table.dealt = -1, dict([table.dealt.popitem()])
            self.free.append(table)

    def _table(self, game: Struct, row: int) -> _Table:
        if (table := self._tables.get(row)) is None:
            table = self._tables[row] = self.free.pop() if self.free else _Table()
        if table.serial != game["serial"]:
            stream, number = int(game["stream"]), int(game["started"])
            # After a reset with an earlier seed, the old players would know the hidden cards.
            if number <= table.dealt.get(stream, -1):
                table.seats, table.dealt = {}, {}
            table.serial, table.dealt[stream] = int(game["serial"]), number
            table.playing, table.log = {}, None
        return table

    def _seat(self, game: Struct, row: int, number: int) -> Seat:
        """Return the player in a seat, after showing it all that has happened."""
        table = self._table(game, row)
        if (seat := table.playing.get(number)) is None:
            rng = private_rng(int(game["rng_state"][number]))
            if seat := table.seats.get(number):
                seat.begin(rng)
            else:
                seat = table.seats[number] = Seat(self._player, self._rules, rng, self.waiting)
            table.playing[number] = seat
        if seat.observe:
            # The game did not start from a deal, so its earlier events are rebuilt from the view.
            if table.log is None:
                _, table.log = self._rules.replayer.replay(self._rules.view(game, number))
            seat.show(table.log.events)
        return seat
