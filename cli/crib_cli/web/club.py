"""What the server keeps: the players on offer, and the games, which are saved after every move."""

import hashlib
import re
import secrets
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from crib_agents.analysis.decisions import Decision, Judge
from crib_cli.interactive.game_loop import HUMAN, InteractiveGame
from crib_cli.interactive.saving import SavedGame, read_saved_game
from crib_env.checks import CribError, brief
from crib_env.game_records import GameRecord
from crib_env.players import close_player
from crib_env.players.agent_file import BEST_AGENT
from crib_env.players.names import built_in_names
from crib_env.players.specs import load
from crib_env.storage.files import errors_in

RUNS = Path("runs")
_NAME = re.compile(r"[\w-]{1,80}", re.ASCII)
_GAMES_LISTED, _GAMES_KEPT_OPEN = 12, 16


@dataclass
class Table:
    """A person's game, and its file."""

    play: InteractiveGame
    saved: SavedGame
    judge: Judge
    decisions: list[Decision] | None = None
    """The person's, once the game is over and they have been valued."""

    def advance(self) -> None:
        """Let the agents move, and save the game even if one of them fails."""
        try:
            self.play.advance()
        finally:
            self.saved.write(self.play.record)
        if self.play.game.over:
            self.play.show_the_end()


class Club:
    def __init__(self, specs: Sequence[str], folder: Path) -> None:
        for spec in specs:  # A mistake is reported now, on the command line.
            close_player(load(spec))
        self._specs, self._folder = list(specs), folder
        self._tables: dict[str, Table] = {}

    @property
    def players(self) -> dict[str, str]:
        """The specs on offer, by keys that the page sends back. The page never sends a spec."""
        runs = sorted(str(file.parent) for file in RUNS.glob(f"**/{BEST_AGENT}"))
        specs = [*self._specs, *built_in_names(), *runs]
        return {hashlib.sha256(ascii(spec).encode()).hexdigest()[:12]: spec for spec in specs}

    def player(self, key: str) -> str:
        if (spec := self.players.get(key)) is None:
            raise CribError("that player is not on offer; reload the page and choose again")
        return spec

    def saved_games(self) -> dict[str, GameRecord]:
        """Return the latest games in the folder, by name. Damaged files are left out."""
        found = {}
        files = (file for file in self._folder.glob("*.jsonl") if _NAME.fullmatch(file.stem))
        for file in sorted(files, key=lambda file: -file.stat().st_mtime)[:_GAMES_LISTED]:
            with suppress(CribError):
                found[file.stem] = read_saved_game(file)
        return found

    def record(self, name: str) -> GameRecord:
        return read_saved_game(self._file(name))

    def add(self, play: InteractiveGame) -> str:
        """Save a new game, and return its name."""
        with errors_in("write", self._folder):
            self._folder.mkdir(parents=True, exist_ok=True)
        name = f"{datetime.now():%Y-%m-%d-%H%M%S}-{secrets.token_hex(2)}"
        table = self._keep(name, Table(play, SavedGame(self._file(name)), Judge(play.game.rules)))
        table.saved.write(play.record)
        return name

    def table(self, name: str) -> Table:
        """Return a game. It is read again if its file has changed, as by `crib play --resume`."""
        record, table = self.record(name), self._tables.get(name)
        if table is not None and table.play.record == record:
            return table
        for spec in set(record.agents) - {HUMAN, *self.players.values()}:
            raise CribError(f"this game is against {brief(spec)}; give that to `crib web`")
        play = InteractiveGame.resume(record, None, None, self._specs)
        saved = SavedGame(self._file(name), record)
        return self._keep(name, Table(play, saved, Judge(play.game.rules)))

    def _keep(self, name: str, table: Table) -> Table:
        self._tables = dict([*self._tables.items()][1 - _GAMES_KEPT_OPEN :]) | {name: table}
        return table

    def _file(self, name: str) -> Path:
        if not _NAME.fullmatch(name):
            raise CribError(f"there is no game {brief(name)}")
        return self._folder / f"{name}.jsonl"
