"""Collects a batch's events for the agents that have an `observe` method."""

from collections.abc import Callable

from crib_env.arrays import Array
from crib_env.core.batch import Turn
from crib_env.core.kernel import Struct
from crib_env.events import Event, EventLog
from crib_env.games import Rules


class EventLogs:
    """Keeps a log of the events of each game in play.

    The compiled code writes events to a small buffer in each game's state. That buffer is
    emptied into the log after each step.
    """

    def __init__(self, rules: Rules) -> None:
        self._rules, self._logs = rules, dict[int, EventLog]()
        self._wrapped: dict[object, Callable[[int], Turn]] = {}
        """The last result of `wrap`, cached as a non-vector environment calls it every step."""

    def begin(self, game: Struct, row: int, log: EventLog | None = None) -> None:
        """Start logging the events of the game at index `row`, in `log` or else in a new log."""
        self._logs[row] = log or self._rules.new_log()
        # The compiled loop returns to Python once the buffer holds `game["logging"]` events, so set
        # that limit to leave room for one more move: at most `seats + 4` events. In a solitaire, or
        # when forced moves are played automatically, one move may need the whole buffer.
        seats, size = self._rules.seats, len(game["events"])
        game["logging"] = 1 if seats == 1 or game["skip_forced"] & 1 else size - seats - 3
        game["n_events"] = 0

    def end(self, row: int) -> None:
        self._logs.pop(row, None)

    def events_of(self, games: Array, row: int) -> list[Event]:
        """Return all the events so far in the game at index `row` of the batch."""
        if row not in self._logs:  # The game began midway, as in a search: rebuild its past events.
            _, log = self._rules.rebuilder.rebuild(self._rules.view(games[row]))
            self.begin(games[row], row, log)
        return self._logs[row].read()

    def collect(self, games: Array, rows: Array) -> None:
        """For the games at indices `rows`, move the latest step's events from buffer to log."""
        for row, size in zip(rows.tolist(), games["n_events"][rows].tolist(), strict=True):
            if row in self._logs:
                self._logs[row].entries += games["events"][row, :size].tobytes()
        games["n_events"][rows] = 0

    def wrap(self, games: Array, row: int, step: Callable[[int], Turn]) -> Callable[[int], Turn]:
        """Wrap the function `step`, which makes a move in game `row`, to log each move's events."""
        if step in self._wrapped:
            return self._wrapped[step]
        logs, sizes, buffer = self._logs, games["n_events"].data, games["events"][row]
        written, width = buffer.data.cast("B"), buffer.strides[0]

        def logged_step(move: int) -> Turn:
            turn = step(move)
            if row in logs:
                logs[row].entries += written[: sizes[row] * width]
            sizes[row] = 0
            return turn

        self._wrapped = {step: logged_step}
        return logged_step

    def __getstate__(self) -> dict[str, object]:
        return vars(self) | {"_wrapped": {}}
