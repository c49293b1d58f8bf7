"""The one driver: many games, any players. Environments and tournaments both sit on it."""

import copy
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from crib_env.checks import CribError, check_int
from crib_env.core import batch
from crib_env.core.batch import NO_OUTPUT, Outputs
from crib_env.core.chance import derive
from crib_env.core.kernel import Array
from crib_env.core.records import CALLER, FIRST_GUEST, FORFEIT, START
from crib_env.games import Rules
from crib_env.games.base import SetUp
from crib_env.players.baselines import Baseline
from crib_env.players.protocol import Agent, BatchPlayer

STREAMS = ("play", "selection", "tournament", "tables", "analysis")
"""One seed gives unrelated games to each purpose. The order is part of every seed's meaning."""
_FAULTS = Exception, SystemExit  # A player that calls sys.exit must not end its host in silence.


class PlayerFault(CribError):
    """A player raised an error or made an illegal move. The original error is `__cause__`."""

    def __init__(
        self, message: str, code: int = CALLER, row: int = 0, view: Any = None, reason: str = ""
    ) -> None:
        super().__init__(message)
        self.code, self.row, self.view, self.reason = code, row, view, reason


def stream_key(seed: int | None, stream: str) -> int:
    """The key from which a purpose's games derive. A seed of None comes from the system."""
    rest = check_int("seed", np.random.SeedSequence().entropy if seed is None else seed, 0)
    key = derive(0, STREAMS.index(stream))
    while True:
        rest, word = divmod(rest, 1 << 32)
        key = derive(key, word)
        if not rest:
            return key


class Table:
    """A batch of games. Baselines answer in compiled code, and each other player, a guest, is
    asked once for all the games that wait for it.

    `games["seated"]` holds the code of the player for each seat and phase; see `admit`.
    """

    def __init__(self, rules: Rules, n: int) -> None:
        self.rules = rules
        self.games = rules.new_records(n)
        self.games["seated"] = CALLER
        self.rows = np.arange(n)
        self.on_fault: Callable[[PlayerFault], None] | None = None
        """If set, a guest's fault is reported here and forfeits the game; else it is raised."""
        self.on_moves: Callable[[Array, Array], None] | None = None
        """If set, is shown the rows and moves of the guests before they are made."""
        self._step = rules.loops.step
        self._guests: dict[int, Agent] = {}
        self._next_code = FIRST_GUEST
        self._set_ups: dict[int, SetUp] = {}
        self._sittings: dict[tuple[int, int, int], tuple[int, Agent, np.random.Generator]] = {}

    def seed(
        self,
        seed: int | None,
        stream: str = "play",
        indices: Array | None = None,
        rows: Array | None = None,
    ) -> None:
        """Start the streams of `rows`, by default all, again.

        `rows[k]` gets the stream numbered `indices[k]`, by default the row's own number.
        """
        rows = self.rows if rows is None else rows
        indices = rows if indices is None else np.ascontiguousarray(indices, np.int64)
        batch.seed_rows(self.games, rows, stream_key(seed, stream), indices)
        seeded = set(rows.tolist()) if self._sittings else set()
        self._sittings = {key: kept for key, kept in self._sittings.items() if key[0] not in seeded}

    def admit(self, player: Agent) -> int:
        """The code by which a player is seated."""
        if type(player) is Baseline and self.on_moves is None:
            return player.code
        self._guests[self._next_code] = player
        self._next_code += 1
        return self._next_code - 1

    def dismiss_all_but(self, codes: Iterable[int]) -> None:
        """Forget the guests that are neither among `codes` nor seated."""
        wanted = {*codes, *np.unique(self.games["seated"]).tolist()}
        self._guests = {code: guest for code, guest in self._guests.items() if code in wanted}
        self._sittings = {key: kept for key, kept in self._sittings.items() if key[2] in wanted}

    def shuffle(self, rows: Array, set_up: SetUp | None = None) -> None:
        """Move the rows on to the next games of their streams. The move START begins those."""
        batch.take_next_keys(self.games, rows)
        self.rules.prepare(self.games, rows)
        if self._set_ups or set_up is not None:
            for row in rows.tolist():
                self.drop_set_up(row)
                if set_up is not None:
                    set_up.apply(self.games[row])
                    self._set_ups[row] = set_up

    def drop_set_up(self, row: int) -> None:
        """Leave the rest of a row's deals to the shuffle."""
        self._set_ups.pop(row, None)
        self.games["preset"][row] = 0

    def start(self, rows: Array, set_up: SetUp | None = None) -> None:
        """Begin the rows' next games, and play them until they end or the caller is to move."""
        self.shuffle(rows, set_up)
        self.step(rows, np.full(len(rows), START))

    def step(self, rows: Array, moves: Array, outputs: Outputs = NO_OUTPUT) -> None:
        """Make legal moves, and play on until each game ends or the caller is to move."""
        while True:
            waiting = self._step(self.games, rows, moves, *outputs)
            if self._set_ups:
                self._set_ups = {r: s for r, s in self._set_ups.items() if s.follow(self.games[r])}
            if not waiting:
                return
            rows, moves = self._ask_guests(rows)

    def _ask_guests(self, rows: Array) -> tuple[Array, Array]:
        codes = batch.players_to_move(self.games, rows)
        rows, codes = rows[codes != CALLER], codes[codes != CALLER]
        moves = np.empty(len(rows), np.int64)
        for code in np.flatnonzero(np.bincount(codes)).tolist():
            theirs = codes == code
            moves[theirs] = self.ask(code, rows[theirs])
        if self.on_moves is not None:
            self.on_moves(rows, moves)
        return rows, moves

    def ask(self, code: int, rows: Array) -> Array | list[int]:
        """A guest's moves for the seats to move in some rows, without making them."""
        guest = self._guests[code]
        try:
            if isinstance(guest, BatchPlayer):
                return guest.choose(self.rules, self.games, rows)
        except _FAULTS as error:
            if len(rows) == 1:
                return [self._fault(code, int(rows[0]), error)]
            return np.concatenate([self.ask(code, row) for row in rows[:, None]])  # Find the row.
        return [self._ask_by_view(code, row) for row in rows.tolist()]

    def _ask_by_view(self, code: int, row: int) -> int:
        game = self.games[row]
        seat, started = int(game["to_move"]), int(game["started"])
        view = self.rules.view(game, seat)
        try:
            sitting = self._sittings.get((row, seat, code))
            if sitting is None or sitting[0] != started:
                guest: Any = self._guests[code]
                player = guest.new_game() if hasattr(guest, "new_game") else guest
                rng = np.random.default_rng(int(game["luck"][seat]) % (1 << 64))
                sitting = self._sittings[row, seat, code] = started, player, rng
            return self.rules.to_code(view, sitting[1].act(view, sitting[2]))
        except _FAULTS as error:
            return self._fault(code, row, error)

    def _fault(self, code: int, row: int, error: BaseException) -> int:
        game = self.games[row]
        view = self.rules.view(game, int(game["to_move"]))
        reason = str(error) if isinstance(error, CribError) else f"{type(error).__name__}: {error}"
        fault = PlayerFault(
            f"the player in seat {game['to_move']} failed: {reason}", code, row, view, reason
        )
        fault.__cause__ = error
        if self.on_fault is None:
            raise fault
        self.on_fault(fault)
        return FORFEIT

    def clone(self) -> "Table":
        """A copy of the games. Guests are shared."""
        twin = copy.copy(self)
        twin._set_ups = self._set_ups.copy()
        return twin

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_step"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        # An unpickled dtype is equal to ours but not the same, and Numba would look it up slowly.
        self.games = self.games.copy().view(self.rules.core.RECORD)
        self.rows = np.arange(len(self.games))
        self._step = self.rules.loops.step
