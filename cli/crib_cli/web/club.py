"""The server's state: the agents that the page offers, and the games in play."""

import hashlib
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path

from crib_cli.interactive.game_loop import HUMAN, InteractiveGame
from crib_cli.interactive.saving import SavedGame, read_saved_game
from crib_cli.roster import BY_STRENGTH, plays
from crib_cli.web.shelf import Shelf
from crib_env.checks import CribError, brief
from crib_env.game_records import GameRecord
from crib_env.players import close_player
from crib_env.players.agent_file import BEST_AGENT
from crib_env.players.specs import load
from crib_env.views import Move

RUNS = Path("runs")
_GAMES_KEPT_OPEN = 16


class Club:
    def __init__(self, specs: Sequence[str], folder: Path) -> None:
        for spec in specs:  # Load each now, so that a bad spec is reported on the command line.
            close_player(load(spec))
        self.shelf, self._specs, self._plays = Shelf(folder), list(specs), cache(plays)
        self._open: dict[str, InteractiveGame] = {}
        self.probabilities: dict[str, Mapping[int, Mapping[Move, float]]] = {}
        """The agents' move probabilities in each watched game, which its file does not hold."""

    @property
    def players(self) -> dict[str, str]:
        """The agents' specs, by opaque keys. The page sends only keys, as a spec can run code."""
        runs = sorted(str(file.parent) for file in RUNS.glob(f"**/{BEST_AGENT}"))
        specs = [*BY_STRENGTH, *self._specs, *runs]
        return {hashlib.sha256(ascii(spec).encode()).hexdigest()[:12]: spec for spec in specs}

    def players_of(self, game: str) -> list[tuple[str, str, str]]:
        """Return the key, spec and description of each agent that can play a game."""
        lines = dict.fromkeys(self._specs, "Given to crib web.") | BY_STRENGTH
        return [
            (key, spec, lines.get(spec, "The best agent of this training run."))
            for key, spec in self.players.items()
            if self._plays(spec, game)
        ]

    def player(self, key: str) -> str:
        if (spec := self.players.get(key)) is None:
            raise CribError("that player is not on offer; reload the page and choose again")
        return spec

    def add(self, record: GameRecord) -> str:
        """Start a person's game in a new file, and return the game's name."""
        return self._keep(InteractiveGame(record, SavedGame(self.shelf.new_file()))).saved.path.stem

    def game(self, name: str) -> InteractiveGame:
        """Return a game. It is read again if its file has changed, as by `crib play --resume`."""
        record, current = read_saved_game(file := self.shelf.file(name)), self._open.get(name)
        if current is not None and current.record == record:
            return current
        for spec in set(record.agents) - {HUMAN, *self.players.values()}:
            raise CribError(
                f"this game is against {brief(spec)}, who is not on offer; stop the server, and "
                "start it again with that name after crib web"
            )
        return self._keep(InteractiveGame(record, SavedGame(file, record)))

    def _keep(self, current: InteractiveGame) -> InteractiveGame:
        latest = list(self._open.items())[1 - _GAMES_KEPT_OPEN :]
        self._open = dict(latest) | {current.saved.path.stem: current}
        return current
