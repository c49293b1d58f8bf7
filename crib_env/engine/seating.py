"""Keeps the agents that play in a batch of games, and asks them for their moves."""

import errno
from collections.abc import Callable, Collection
from typing import Any

import numpy as np

from crib_env.arrays import Array
from crib_env.checks import CribError
from crib_env.core.batch import Turn, players_to_move
from crib_env.core.state import CALLER, FIRST_AGENT, FORFEIT
from crib_env.engine.event_logs import EventLogs
from crib_env.games import Rules
from crib_env.players import Agent, Baseline, BatchPlayer, Player
from crib_env.players.choosers import FAULTS, ChooseOne, Chooser
from crib_env.players.seat import CannotSeat
from crib_env.players.view_player import PythonPlayer, adapt

_SHORTAGES = errno.EMFILE, errno.ENFILE, errno.ENOMEM, errno.EAGAIN, errno.ENOSPC


class PlayerFault(CribError):
    """A player raised an error or made an illegal move. The original error is `__cause__`."""

    def __init__(self, message: str, row: int = 0, view: Any = None, reason: str = "") -> None:
        super().__init__(message)
        self.row, self.view, self.reason = row, view, reason


class Seating:
    """Gives each agent in a batch of games an id, and asks the agent to move on its turns."""

    def __init__(self, rules: Rules) -> None:
        self.on_fault: Callable[[PlayerFault], None] | None = None
        """If this is set, an agent's error is passed to it, not raised, and the agent forfeits."""
        self.on_moves: Callable[[Array, Array], None] | None = None
        """Called with the games' indices and the agents' moves. Set it before any `register`."""
        self.logs: EventLogs | None = None
        """The games' event logs. None unless an agent may want events, via an `observe` method."""
        self._rules = rules
        self._agents: dict[int, tuple[Player, Chooser]] = {}
        self._bound: dict[int, ChooseOne] = {}
        self._next_id = FIRST_AGENT

    def register(self, agent: Agent | Player) -> int:
        """Add an agent, and return its id. Put the id in `games["seated"]` to let it play."""
        player = adapt(agent)
        if isinstance(player, Baseline) and self.on_moves is None:
            agent_id = player.compiled_id
        else:
            agent_id, self._next_id = self._next_id, self._next_id + 1
        self._agents[agent_id] = player, (chooser := player.chooser(self._rules))
        if player.may_observe:
            self.logs = self.logs or EventLogs(self._rules)
            chooser.events_of = self.logs.events_of
        return agent_id

    @property
    def has_python_agents(self) -> bool:
        return any(isinstance(player, PythonPlayer) for player, _ in self._agents.values())

    @property
    def forced_move_bits(self) -> int:
        """A bit mask of the agents that need not be asked when they have only one legal move."""
        return sum(2 << n for n, (each, _) in self._agents.items() if each.skips_forced and n < 62)

    def release(self, rows: Array) -> None:
        """Let other games reuse the Python agent instances that played the games in `rows`."""
        for _, chooser in self._agents.values():
            chooser.release(rows)

    @property
    def has_memory(self) -> bool:
        """Whether any agent may keep state between moves. Saving a batch would lose that state."""
        return not all(isinstance(player, BatchPlayer) for player, _ in self._agents.values())

    def close(self) -> None:
        for player, _ in self._agents.values():
            player.close()

    def keep_only(self, ids: Collection[int]) -> None:
        self._agents = {key: agent for key, agent in self._agents.items() if key in ids}
        self._bound.clear()

    def answer(self, games: Array, rows: Array) -> tuple[Array, Array]:
        """Find the games in which an agent is to move. Return their rows, and the moves chosen."""
        ids = players_to_move(games, rows)
        (waiting,) = (ids != CALLER).nonzero()  # NumPy selects faster by indices than by a mask.
        rows, ids = rows[waiting], ids[waiting]
        moves = np.empty(len(rows), np.int64)
        for agent_id in np.bincount(ids).nonzero()[0].tolist():
            (theirs,) = (ids == agent_id).nonzero()
            moves[theirs] = self.ask(agent_id, games, rows[theirs])
        if self.on_moves is not None:
            self.on_moves(rows, moves)
        return rows, moves

    def show_endings(self, games: Array, rows: Array) -> None:
        """Show the last events of any finished games to the agents that observe them."""
        assert self.logs
        for row in rows[games["over"][rows] != 0].tolist():
            game = games[row]
            for seat, ids in enumerate(game["seated"].tolist()[: self._rules.seats]):
                # A player that has forfeited may be broken, so it is shown no more events.
                for agent_id in () if game["forfeited"] >> seat & 1 else self._agents.keys() & ids:
                    try:
                        self._agents[agent_id][1].show_ending(games, row, seat)
                    except FAULTS as error:
                        self._fault(games, row, error, seat)
            self.logs.end(row)

    def play_alone(self, games: Array, row: int, first: Turn, step: Callable[[int], Turn]) -> None:
        """Play the agents' moves in one game with `step`, until it ends or the user is to move.

        `first` identifies the agent that is to move now. Always pass the same `games` array.
        """
        bound, (agent_id, seat, serial) = self._bound, first
        while agent_id != CALLER:
            if (choose := bound.get(agent_id)) is None:
                choose = bound[agent_id] = self._agents[agent_id][1].bind(games)
            try:
                move = choose(row, seat, serial)
            except FAULTS as error:
                move = self._fault(games, row, error)
            if self.on_moves is not None:
                self.on_moves(np.array([row]), np.array([move]))
            agent_id, seat, serial = step(move)

    def ask(self, agent_id: int, games: Array, rows: Array) -> Array:
        """Return an agent's move in each of some games, as an integer, without making it."""
        return self._agents[agent_id][1].ask(games, rows, self._fault)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_bound": {}}  # `_bound` caches closures, which cannot be pickled.

    def _fault(self, games: Array, row: int, error: BaseException, seat: int | None = None) -> int:
        """Raise a player's error. If `on_fault` is set, call that instead and return FORFEIT."""
        if isinstance(error, CannotSeat):
            raise error
        if isinstance(error, MemoryError) or getattr(error, "errno", None) in _SHORTAGES:
            raise CribError(
                f"this machine ran short ({error or 'of memory'}), which is no player's fault; "
                "raise its limits, as with `ulimit -n`, or use fewer programs or workers"
            ) from error
        reason = str(error) if isinstance(error, CribError) else f"{type(error).__name__}: {error}"
        seat = int(games["to_move"][row]) if seat is None else seat
        view = self._rules.view(games[row], seat)
        fault = PlayerFault(f"the player in seat {seat} failed: {reason}", row, view, reason)
        fault.__cause__ = error
        if self.on_fault is None:
            raise fault
        self.on_fault(fault)
        return FORFEIT
