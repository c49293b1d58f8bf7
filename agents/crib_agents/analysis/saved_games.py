"""Values the decisions made in saved games."""

import os
from collections import defaultdict
from collections.abc import Callable
from dataclasses import asdict, dataclass
from itertools import islice
from pathlib import Path
from typing import Any

from crib_agents.analysis.decisions import Decision, Judge
from crib_agents.analysis.summary import Loss, summarise
from crib_env.checks import Argument, CribError, check_int
from crib_env.game_records import read_record, read_records
from crib_env.games import Rules

TOURNAMENT_GAMES = "games.jsonl"


@dataclass(frozen=True)
class PlayerAnalysis:
    """One player's decisions in the saved games that have the same rules."""

    agent: str
    """The player's name in the game records."""
    env: str
    """The game's environment id."""
    env_args: dict[str, Any]
    """The game's keyword arguments."""
    judge: str
    """The agent that gave the values."""
    games: int
    """The number of games in which it played."""
    losses: tuple[Loss, ...]
    """The mean loss for each phase and role."""
    worst: tuple[Decision, ...]
    """The costliest decisions, the worst first."""
    decisions: tuple[Decision, ...]
    """All of its decisions, in order."""

    def to_dict(self) -> dict[str, Any]:
        """Return the analysis as plain values, ready for JSON."""
        return vars(self) | {
            "losses": list(map(asdict, self.losses)),
            "worst": [decision.to_dict() for decision in self.worst],
            "decisions": [decision.to_dict() for decision in self.decisions],
        }


def analyse_records(
    path: str | os.PathLike[str],
    *,
    game: int | None = None,
    games: int | None = None,
    worst: int = 5,
    progress: Callable[[int, int], None] | None = None,
) -> list[PlayerAnalysis]:
    """Value every decision of saved games. There is an analysis for each player of each game.

    Args:
        path: A file of game records, or the folder of a tournament that kept them.
        game: Only this game of the file, from 1.
        games: At most so many, from the first.
        worst: How many of each player's costliest decisions to pick out.
        progress: Is told the games done and the total.
    """
    file, worst = records_file(Path(path)), check_int("worst", worst, 0)
    limit = None if games is None else check_int("games", games, 1)
    if game is None:
        records = dict(enumerate(islice(read_records(file, replay=False), limit), 1))
    else:
        records = {game: read_record(file, game)}
    if not records:
        raise CribError(f"{file} holds no game")

    judges: dict[Rules, Judge] = {}
    played: dict[tuple[Rules, str], dict[int, list[Decision]]] = defaultdict(dict)
    for done, (number, record) in enumerate(records.items(), 1):
        rules = next(record.steps()).rules
        for agent in record.agents:
            played[rules, agent][number] = []
        for decision in judges.setdefault(rules, Judge(rules)).decisions(record, game=number):
            played[rules, record.agents[decision.seat]][number].append(decision)
        if progress:
            progress(done, len(records))

    analyses = []
    for (rules, agent), by_game in played.items():
        decisions = tuple(decision for of_game in by_game.values() for decision in of_game)
        facts = agent, rules.id, rules.arguments, judges[rules].name, len(by_game)
        analyses.append(PlayerAnalysis(*facts, *summarise(decisions, worst), decisions))
    return analyses


def records_file(path: Path) -> Path:
    """Return the path of the game records: `path` itself, or the file in a tournament's folder."""
    if not path.is_dir():
        return path
    if not (path / TOURNAMENT_GAMES).exists():
        raise CribError(
            f"{path} has no {TOURNAMENT_GAMES}; a tournament keeps its games if it is run with ",
            Argument("record", True),
        )
    return path / TOURNAMENT_GAMES
