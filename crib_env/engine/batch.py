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
    """Holds `n` games and steps them. Compiled code plays baselines; `seating` asks other agents.

    `games["seated"]` says who plays each seat in each phase. It holds an id from
    `seating.register`, or CALLER if the code that steps the batch supplies the moves.
    """

    def __init__(self, rules: Rules, n: int) -> None:
        self.rules = rules
        self.games = rules.new_states(n)
        self.games["seated"] = CALLER
        self.rows = np.arange(n)
        self.seating = Seating(rules)
        self.lineups = np.empty((0, 4, 2), np.int64)
        """Tables of player ids by [seat, phase]. Each new game picks one table at random."""
        self.set_ups: dict[int, SetUp] = {}
        """Maps a row to the cards that the user chose for its game, until all have been dealt."""

    def seed(
        self,
        seed: int | None,
        stream: str = "play",
        indices: Array | None = None,
        rows: Array | None = None,
    ) -> None:
        """Seed `rows`, by default all. Each row then plays its own random sequence of games.

        A seed defines many numbered sequences. Row n plays sequence n, unless `indices` is given.
        """
        rows = self.rows if rows is None else rows
        indices = rows if indices is None else np.ascontiguousarray(indices, np.int64)
        seed_rows(self.games, rows, stream_key(seed, stream), indices)

    def seat(self, ids: int | Array) -> None:
        """Seat the players whose ids `seating.register` gave. `ids` broadcasts to [game, seat]."""
        self.games["seated"][:, : self.rules.seats] = np.asarray(ids)[..., None]

    def shuffle(self, rows: Array, set_up: SetUp | None = None) -> None:
        """Prepare the next game of each row. It begins when the row is stepped with START."""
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
        # A user's Python agent is copied for each game in progress, so play one game at a time.
        step = direct(self.rules.loops.step_one, self.games, 0, START)
        for row in rows.tolist():
            self.step_alone(row, START, partial(step, self.games, row))
            if self.games[row]["over"]:
                self.seating.release(self.rows[row : row + 1])

    def groups(self, rows: Array) -> Iterator[Array]:
        """Split rows into groups. The caller must finish a group's games before taking the next.

        Groups are small if a user's Python agent plays, as it is copied for each game in progress.
        """
        size = _FEW_GAMES if self.seating.has_python_agents else len(self.rows)
        for first in range(0, len(rows), size):
            yield rows[first : first + size]
            self.seating.release(rows[first : first + size])

    def step(
        self, rows: Array, moves: Array, loop: Callable[[Array, Array, Array], int] | None = None
    ) -> None:
        """Make legal moves, and play on until each game ends or the caller is to move.

        `loop`, if given, replaces `rules.loops.step`. It must return whether an agent is to move.
        """
        seating, games, loop = self.seating, self.games, loop or self.rules.loops.step
        while True:
            waiting = loop(games, rows, moves)
            if seating.logs:
                seating.logs.collect(games, rows)
                seating.show_endings(games, rows)
            for row in rows.tolist() if self.set_ups else ():
                if row in self.set_ups and not self.set_ups[row].queue_deal(games[row]):
                    del self.set_ups[row]
            if not waiting:
                return
            rows, moves = seating.answer(games, rows)

    def step_alone(self, row: int, move: int, step: Callable[[int], Turn]) -> None:
        """Make a move in one game, and play on until it ends or the caller is to move.

        The function `step` must make a single move in that game, and return whose turn it is.
        """
        seating, games, rows = self.seating, self.games, self.rows[row : row + 1]
        if self.set_ups:  # The user has chosen some cards, and only `self.step` deals those.
            self.step(rows, np.array([move]), lambda _, __, moves: step(moves.item())[0] != CALLER)
            return
        if seating.logs:
            step = seating.logs.wrap(games, row, step)
        seating.play_alone(games, row, step(move), step)
        if seating.logs and games["over"][row]:
            seating.show_endings(games, rows)

    def actions_of(self, agent_id: int, rows: Array) -> Array:
        """Return the actions that an agent would take in some games, even if it is not playing."""
        return self.rules.moves.actions_of_codes(self.seating.ask(agent_id, self.games, rows))

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        # Numba is slow to recognise an unpickled copy of the dtype, so use the original again.
        self.games = self.games.copy().view(self.rules.core.STATE)
        self.rows = np.arange(len(self.games))
