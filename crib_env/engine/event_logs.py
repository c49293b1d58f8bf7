"""Collects a batch's events for the agents that have an `observe` method."""

from collections.abc import Callable

from crib_env.arrays import Array
from crib_env.core.batch import Turn
from crib_env.core.state import START
from crib_env.events import Event, EventLog
from crib_env.games import Rules


class EventLogs:
    """Keeps a log for each game in play. A state buffers only a few events, so Python moves them
    to the log after each compiled step.
    """

    def __init__(self, rules: Rules) -> None:
        self._rules, self._logs = rules, dict[int, EventLog]()

    def events_of(self, games: Array, row: int) -> list[Event]:
        """Return the events so far of the game in a row."""
        if row not in self._logs:  # The game began unlogged, as in a search, so a view is replayed.
            _, self._logs[row] = self._rules.rebuilder.rebuild(self._rules.view(games[row]))
        return self._logs[row].read()

    def drop(self, row: int) -> None:
        self._logs.pop(row, None)

    def before_step(self, games: Array, rows: Array, moves: Array) -> None:
        """Switch logging on in some rows, and begin a log for each game that is about to start."""
        # The compiled step stops at `logging` events, to leave room for those of one more move:
        # up to `seats + 4`. A solitaire's move, or a series of skipped moves, may fill the buffer.
        seats, room = self._rules.seats, games["events"].shape[1]
        is_tight = seats == 1 or games["skip_forced"][0] & 1
        games["logging"][rows], games["n_events"][rows] = 1 if is_tight else room - seats - 3, 0
        for row in rows[moves == START].tolist():
            self._logs[row] = self._rules.new_log()

    def after_step(self, games: Array, rows: Array) -> None:
        for row, size in zip(rows.tolist(), games["n_events"][rows].tolist(), strict=True):
            if row in self._logs:
                self._logs[row].entries += games["events"][row, :size].tobytes()

    def wrap(self, games: Array, row: int, step: Callable[[int], Turn]) -> Callable[[int], Turn]:
        """Add the work of `after_step` to a function that makes a move in one row."""
        logs, sizes, buffer = self._logs, games["n_events"].data, games["events"][row]
        written, width = buffer.data.cast("B"), buffer.strides[0]

        def logged_step(move: int) -> Turn:
            sizes[row] = 0
            turn = step(move)
            if row in logs:
                logs[row].entries += written[: sizes[row] * width]
            return turn

        return logged_step
