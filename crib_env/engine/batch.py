"""A batch of games, which environments, tournaments and `Game` are all built on."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

from crib_env.arrays import Array
from crib_env.core.batch import Turn, seed_rows, take_next_keys
from crib_env.core.kernel import direct
from crib_env.core.state import CALLER, START
from crib_env.engine.seating import Seating
from crib_env.engine.seeds import stream_key
from crib_env.games import Rules
from crib_env.games.set_up import SetUp

_FEW_GAMES = 8


class GameBatch:
    """Holds `n` games and steps them. Baselines move in compiled code, and `seating` asks the rest.

    `games["seated"]` holds an id from `seating.register` for each seat and phase, or CALLER.
    """

    def __init__(self, rules: Rules, n: int) -> None:
        self.rules = rules
        self.games = rules.new_states(n)
        self.games["seated"] = CALLER
        self.rows = np.arange(n)
        self.seating = Seating(rules)
        self.lineups = np.empty((0, 4, 2), np.int64)
        """The possible player ids by seat and phase. If there are any, each new game draws one."""
        self.set_ups: dict[int, SetUp] = {}
        """For each row that has fixed deals still to come, the `SetUp` that holds them."""

    def seed(
        self,
        seed: int | None,
        stream: str = "play",
        indices: Array | None = None,
        rows: Array | None = None,
    ) -> None:
        """Seed `rows`, by default all. Each row then plays its own random sequence of games.

        `rows[k]` gets the sequence numbered `indices[k]`, by default the row's own number.
        """
        rows = self.rows if rows is None else rows
        indices = rows if indices is None else np.ascontiguousarray(indices, np.int64)
        seed_rows(self.games, rows, stream_key(seed, stream), indices)

    def seat(self, ids: int | Array) -> None:
        """Choose the players, by ids from `seating.register` that broadcast to [game, seat]."""
        self.games["seated"][:, : self.rules.seats] = np.asarray(ids)[..., None]

    def shuffle(self, rows: Array, set_up: SetUp | None = None) -> None:
        """Seed the next game of each row. Stepping a row with the move START then begins it."""
        take_next_keys(self.games, rows, self.lineups)
        self.rules.prepare(self.games, rows)
        if logs := self.seating.logs:
            for row in rows.tolist():
                logs.begin(self.games[row], row)
        if self.set_ups or set_up is not None:
            for row in rows.tolist():
                self.set_ups.pop(row, None)
                self.games["preset"][row] = 0
                if set_up is not None:
                    set_up.apply(self.games[row])
                    self.set_ups[row] = set_up

    def start(self, rows: Array, set_up: SetUp | None = None) -> None:
        """Begin the rows' next games, and play them until they end or the caller is to move."""
        self.shuffle(rows, set_up)
        if not self.seating.has_python_agents:
            self.step(rows, np.full(len(rows), START))
            return
        # A Python agent needs a copy for each game in play, so its games are played one by one.
        step = direct(self.rules.loops.step_one, self.games, 0, START)
        for row in rows.tolist():
            self.step_alone(row, START, partial(step, self.games, row))
            if self.games[row]["over"]:
                self.seating.release(self.rows[row : row + 1])

    def groups(self, rows: Array) -> Iterator[Array]:
        """Split rows into the groups to play at once. Finish with each before taking the next.

        A Python agent needs a copy for each game in play, so it is given few at a time.
        """
        size = _FEW_GAMES if self.seating.has_python_agents else len(self.rows)
        for first in range(0, len(rows), size):
            yield rows[first : first + size]
            self.seating.release(rows[first : first + size])

    def step(
        self, rows: Array, moves: Array, loop: Callable[[Array, Array, Array], int] | None = None
    ) -> None:
        """Make legal moves, and play on until each game ends or the caller is to move.

        If `loop` is given, it is called in place of the compiled `step`.
        """
        seating, games, loop = self.seating, self.games, loop or self.rules.loops.step
        while True:
            waiting = loop(games, rows, moves)
            if seating.logs:
                seating.logs.collect(games, rows)
                seating.show_endings(games, rows)
            if self.set_ups:
                self._queue_deals(rows)
            if not waiting:
                return
            rows, moves = seating.answer(games, rows)

    def step_alone(self, row: int, move: int, step: Callable[[int], Turn]) -> None:
        """Do what `step` does for one row, given the compiled step as a function of one move."""
        seating, games, rows = self.seating, self.games, self.rows[row : row + 1]
        if seating.logs:
            step = seating.logs.wrap(games, row, step)
        if self.set_ups:
            step = partial(self._step_and_queue, rows, step)
        seating.play_alone(games, row, step(move), step)
        if seating.logs and games["over"][row]:
            seating.show_endings(games, rows)

    def _step_and_queue(self, rows: Array, step: Callable[[int], Turn], move: int) -> Turn:
        turn = step(move)
        self._queue_deals(rows)
        return turn

    def _queue_deals(self, rows: Array) -> None:
        for row in rows.tolist():
            if row in self.set_ups and not self.set_ups[row].queue_deal(self.games[row]):
                del self.set_ups[row]

    def actions_of(self, agent_id: int, rows: Array) -> Array:
        """Return the actions that a registered agent would take in some rows, seated or not."""
        return self.rules.moves.actions_of_codes(self.seating.ask(agent_id, self.games, rows))

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        # An unpickled dtype is a new object, which Numba looks up slowly, so ours is put back.
        self.games = self.games.copy().view(self.rules.core.STATE)
        self.rows = np.arange(len(self.games))
