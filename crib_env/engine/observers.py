"""Passing a batch's events on to the players that observe them."""

from collections.abc import Callable, Collection

from crib_env.arrays import Array
from crib_env.core.state import START
from crib_env.players.protocol import Chooser, Player
from crib_env.players.view_player import ViewChooser, ViewPlayer


class Observers:
    """Delivers events to the players that observe. Logging starts when the first such player joins.

    A state's log holds only one move. So from then on the compiled step stops after every move,
    even a baseline's.
    """

    def __init__(self) -> None:
        self.present = False
        """Whether any observer has joined. It is never reset, since games under way go on logging.
        """
        self._choosers: dict[int, ViewChooser] = {}

    def add(self, agent_id: int, player: Player, chooser: Chooser) -> None:
        if isinstance(player, ViewPlayer) and player.may_observe:
            assert isinstance(chooser, ViewChooser)
            self.present, self._choosers[agent_id] = True, chooser

    def keep_only(self, ids: Collection[int]) -> None:
        self._choosers = {key: chooser for key, chooser in self._choosers.items() if key in ids}

    def before_step(self, games: Array, rows: Array, moves: Array) -> None:
        games["logging"][rows], games["n_events"][rows] = 1, 0
        for row in rows[moves == START].tolist():
            for chooser in self._choosers.values():
                chooser.begin(games[row], row)

    def after_step(
        self, games: Array, rows: Array, fault: Callable[[Array, int, BaseException, int], object]
    ) -> None:
        """`fault` is given the games, the row, the error and the seat of a player that fails."""
        for chooser in self._choosers.values():
            for row in rows.tolist():
                chooser.follow(games[row], row)
        for row in rows[games["over"][rows] != 0].tolist():
            game = games[row]
            for seat, ids in enumerate(game["seated"].tolist()):
                # A player that has forfeited may be broken, so it is shown no more events.
                for agent_id in () if game["forfeited"] >> seat & 1 else dict.fromkeys(ids):
                    if agent_id in self._choosers:
                        try:
                            self._choosers[agent_id].finish(game, row, seat)
                        except (Exception, SystemExit) as error:
                            fault(games, row, error, seat)
