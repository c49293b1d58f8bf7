"""Values the decisions made in saved games."""

import os
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from itertools import chain, islice
from pathlib import Path

from crib_agents.analysis.decisions import Decision, Judge
from crib_agents.analysis.summary import Summary, summarise
from crib_env.checks import Argument, CribError, check_int
from crib_env.game_records import read_record, read_records
from crib_env.storage.files import user_path

TOURNAMENT_GAMES = "games.jsonl"


@dataclass(frozen=True)
class PlayerAnalysis(Summary):
    """The analysis of one player's decisions in all the saved games under one set of rules."""

    agent: str
    """The player's name in the game records."""
    games: int
    """The number of games in which the player took part."""
    decisions: tuple[Decision, ...]
    """All of the player's decisions, in order."""


def analyse_records(
    path: str | os.PathLike[str],
    *,
    game: int | None = None,
    games: int | None = None,
    worst: int = 5,
    progress: Callable[[int, int], None] | None = None,
) -> list[PlayerAnalysis]:
    """Value every decision of saved games. Return an analysis for each player and set of rules.

    Args:
        path: A file of game records, or the folder of a tournament that kept them.
        game: The number of the only game to analyse, counted from 1.
        games: The most games to analyse, from the start of the file.
        worst: How many of each player's costliest decisions to pick out.
        progress: A function that is called with the games done and the total.
    """
    file, worst = records_file(user_path(path)), check_int("worst", worst, 0)
    limit = None if games is None else check_int("games", games, 1)
    if game is None:
        records = dict(enumerate(islice(read_records(file, replay=False), limit), 1))
    else:
        records = {game: read_record(file, game)}
    if not records:
        raise CribError(f"{file} holds no game")

    judge_of = cache(Judge)
    played: dict[tuple[Judge, str], dict[int, list[Decision]]] = defaultdict(dict)
    for done, (number, record) in enumerate(records.items(), 1):
        judge = judge_of(next(record.steps()).rules)
        for agent in record.agents:
            played[judge, agent][number] = []
        for decision in judge.decisions(record, game=number):
            played[judge, record.agents[decision.seat]][number].append(decision)
        if progress:
            progress(done, len(records))

    analyses = []
    for (judge, agent), by_game in played.items():
        made = tuple(chain(*by_game.values()))
        summary = vars(summarise(judge, made, worst))
        analyses.append(PlayerAnalysis(**summary, agent=agent, games=len(by_game), decisions=made))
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
