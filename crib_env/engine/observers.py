"""Passing a batch's events on to the players that observe them."""

from collections.abc import Callable, Collection, Iterator

from crib_env.arrays import Array
from crib_env.core.kernel import Struct
from crib_env.core.state import START
from crib_env.players.interface import Chooser, Player
from crib_env.players.view_player import ViewChooser, ViewPlayer


class Observers:
    """Delivers events to the players that observe. Logging starts when the first such player joins.

    A state's log holds only one move. So from then on the compiled step stops after every move,
    even a baseline's.
    """

    def __init__(self, seats: int) -> None:
        self.present = False
        """Whether any observer has joined. It is never reset, since games under way go on logging.
        """
        self._seats, self._choosers = seats, dict[int, ViewChooser]()

    def add(self, agent_id: int, player: Player, chooser: Chooser) -> None:
        if isinstance(player, ViewPlayer) and player.may_observe:
            assert isinstance(chooser, ViewChooser)
            self.present, self._choosers[agent_id] = True, chooser

    def keep_only(self, ids: Collection[int]) -> None:
        self._choosers = {key: chooser for key, chooser in self._choosers.items() if key in ids}

    def before_step(self, games: Array, rows: Array, moves: Array) -> None:
        for row, move in zip(rows.tolist(), moves.tolist(), strict=True):
            games[row]["logging"], games[row]["n_events"] = 1, 0
            for chooser in self._choosers.values() if move == START else ():
                chooser.begin(games[row], row)

    def after_step(
        self, games: Array, rows: Array, fault: Callable[[Array, int, BaseException, int], object]
    ) -> None:
        """`fault` is given the games, the row, the error and the seat of a player that fails."""
        for row in rows.tolist():
            game = games[row]
            for chooser in self._choosers.values():
                chooser.follow(game, row)
            for chooser, seat in self._seated(game) if game["over"] else ():
                # A player that has forfeited may be broken, so it is shown no more events.
                if not game["forfeited"] >> seat & 1:
                    try:
                        chooser.seat(game, row, seat)
                    except (Exception, SystemExit) as error:
                        fault(games, row, error, seat)

    def follows(self, game: Struct, row: int) -> bool:
        """Turn a game's event logging off if no player observes it, and return whether it is on.

        An agent with `new_game` may return an observer, so this is known only once it has moved.
        """
        if game["logging"] and not any(c.may_observe(game, row, n) for c, n in self._seated(game)):
            game["logging"] = 0
        return bool(game["logging"])

    def _seated(self, game: Struct) -> Iterator[tuple[ViewChooser, int]]:
        for seat, ids in enumerate(game["seated"].tolist()[: self._seats]):
            for agent_id in filter(self._choosers.__contains__, dict.fromkeys(ids)):
                yield self._choosers[agent_id], seat
