"""What the server keeps: the players on offer, and the games, which are saved after every move."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path

from crib_agents.analysis.decisions import Decision, Judge
from crib_agents.replays.page import mistakes
from crib_agents.replays.watching import Replay
from crib_cli.interactive.game_loop import HUMAN, InteractiveGame
from crib_cli.interactive.saving import SavedGame, read_saved_game
from crib_cli.roster import BY_STRENGTH, plays
from crib_cli.web.shelf import Shelf
from crib_env.checks import CribError, brief
from crib_env.players import close_player
from crib_env.players.agent_file import BEST_AGENT
from crib_env.players.specs import load
from crib_env.views import Move

RUNS = Path("runs")
_GAMES_KEPT_OPEN, _MISTAKES_SHOWN = 16, 5


@dataclass
class Table:
    """A person's game, and its file."""

    play: InteractiveGame
    saved: SavedGame

    @cached_property
    def judge(self) -> Judge:
        return Judge(self.play.game.rules)

    @cached_property
    def decisions(self) -> list[Decision]:
        """The person's decisions, with their values. Read this only once the game is over."""
        return list(self.judge.decisions(self.play.record, [self.play.seat]))

    @property
    def worst(self) -> list[Decision]:
        return mistakes(self.decisions, _MISTAKES_SHOWN)

    @cached_property
    def chances(self) -> list[float]:
        """The person's chance of winning after each of their decisions, if the game has one."""
        chances = map(self.judge.chance_of_winning, self.decisions)
        return [chance for chance in chances if chance is not None]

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
        self.shelf, self._specs, self._plays = Shelf(folder), list(specs), cache(plays)
        self._tables: dict[str, Table] = {}
        self.probabilities: dict[str, Mapping[int, Mapping[Move, float]]] = {}
        """By name, the agents' own in each game watched since the start. A record has none."""

    @property
    def players(self) -> dict[str, str]:
        """The specs on offer, by keys that the page sends back. The page never sends a spec."""
        runs = sorted(str(file.parent) for file in RUNS.glob(f"**/{BEST_AGENT}"))
        specs = [*BY_STRENGTH, *self._specs, *runs]
        return {hashlib.sha256(ascii(spec).encode()).hexdigest()[:12]: spec for spec in specs}

    def players_of(self, game: str) -> list[tuple[str, str, str]]:
        """Return the key, spec and description of each that plays a game, the strongest first."""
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

    def add(self, play: InteractiveGame) -> str:
        """Save a new game, and return its name."""
        (saved := SavedGame(self.shelf.new_file())).write(play.record)
        self._keep(saved.path.stem, Table(play, saved))
        return saved.path.stem

    def add_watched(self, replay: Replay) -> str:
        """Save a game between agents, and return its name."""
        (saved := SavedGame(self.shelf.new_file())).write(replay.record)
        self.probabilities[saved.path.stem] = replay.probabilities
        return saved.path.stem

    def table(self, name: str) -> Table:
        """Return a game. It is read again if its file has changed, as by `crib play --resume`."""
        record, table = read_saved_game(file := self.shelf.file(name)), self._tables.get(name)
        if table is not None and table.play.record == record:
            return table
        for spec in set(record.agents) - {HUMAN, *self.players.values()}:
            raise CribError(
                f"this game is against {brief(spec)}, who is not on offer; stop the server, and "
                "start it again with that name after crib web"
            )
        play = InteractiveGame.resume(record, None, None, self._specs)
        return self._keep(name, Table(play, SavedGame(file, record)))

    def _keep(self, name: str, table: Table) -> Table:
        self._tables = dict([*self._tables.items()][1 - _GAMES_KEPT_OPEN :]) | {name: table}
        return table
