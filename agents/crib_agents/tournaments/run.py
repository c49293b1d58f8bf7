"""Running a tournament from start to finish."""

import os
import secrets
import warnings
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import Executor
from contextlib import ExitStack, suppress
from dataclasses import replace
from numbers import Real
from pathlib import Path
from typing import Any

from crib_agents.tournaments.checkpoint import Checkpoint, open_checkpoint, stored_seed
from crib_agents.tournaments.dispatch import outcomes
from crib_agents.tournaments.entrants import Entries, TimeLimits, enter, find_game, list_runs
from crib_agents.tournaments.results import Result
from crib_agents.tournaments.schedule import Schedule
from crib_agents.tournaments.stats.counts import Counts, Outcome
from crib_agents.tournaments.stats.sprt import Sprt
from crib_agents.tournaments.summary import judge, summarise
from crib_agents.workers.pool import check_workers
from crib_agents.workers.threads import blas, usable_threads
from crib_env.checks import Argument, CribError, brief, check_choice, check_flag, check_int
from crib_env.engine import STREAMS
from crib_env.games import Rules
from crib_env.players import Program, close_player

DEFAULT_GAMES, DEFAULT_SPRT_LIMIT = 3000, 1_200_000
"""The default numbers of games. Both divide evenly among two or three seatings."""
MAX_GAMES, MAX_SECONDS = 10**10, 86_400

_SECRET_BITS = 96

Progress = Callable[[int, int], None]


def tournament(
    agents: Entries,
    env: str | None = None,
    games: int | None = None,
    seed: int | None = None,
    env_args: Mapping[str, Any] | None = None,
    *,
    stream: str = "tournament",
    gauntlet: bool = False,
    sprt: Sprt | bool = False,
    on_error: str = "stop",
    move_timeout: float | None = None,
    out: str | os.PathLike[str] | None = None,
    record: bool = False,
    resume: bool = False,
    workers: int | None = None,
    scheduler: str | None = None,
    executor: Executor | None = None,
    progress: Progress | None = None,
    startup_timeout: float | None = None,
    same_agents: bool = False,
) -> Result:
    """Play agents against each other on the same deals, or on the same decks of a solitaire.

    Args:
        agents: A list of specs or agents, or a dict of them by label. A list as a value is a
            group: several runs of one method, which share a row and an interval. So is a folder
            of seeds, or what `train_seeds` returned. `team` makes two agents partners.
        env: The id of the game. By default that of the agent files, and else "Cribbage-v0".
        games: For each pairing; with `sprt`, the most to play.
        seed: Fixes the deals, and the agents' random choices. By default 0; but with a `cmd:`
            program, which could carry a table of those deals, a long secret one.
        env_args: The game's arguments, such as `{"players": 3}`.
        stream: One seed gives unrelated deals to "tournament" and to "selection", which is for
            choosing among checkpoints.
        gauntlet: Only the first agent meets the others.
        sprt: End a match of two agents once it is decided. True stands for `Sprt()`.
        on_error: "stop" raises at an agent's first fault; "forfeit" counts that game as lost.
        move_timeout: The seconds that a user's code or program may take over a move.
        out: A folder for the settings, results and report.
        record: Keep every game in `out`.
        resume: Go on with the tournament that `out` holds.
        workers: The number of local processes; 1 plays on the calling thread alone. By default,
            built-in players and agent files share a long tournament among threads. The result is
            the same wherever it is played.
        scheduler: The address of a Dask scheduler, to play on its cluster instead.
        executor: Any `concurrent.futures.Executor`, to play on that instead.
        progress: Is told the games played and the total.
        startup_timeout: The seconds that a program has to start, on top of its first move's (30).
        same_agents: Your word that a resume, or a worker, has the agents that the tournament
            began with, where they have been mended or cannot be recognised. The results say so.
    """
    runs = list_runs(agents)
    rules = find_game(runs, env, env_args)
    if (record or resume) and out is None:
        given = Argument("record" if record else "resume", True)
        raise CribError(given, " needs a folder: add ", Argument("out"))
    threads = usable_threads() if workers is None else 1
    workers = check_workers(1 if workers is None else workers, scheduler, executor)
    limits = TimeLimits(
        _check_seconds("move_timeout", move_timeout),
        _check_seconds("startup_timeout", startup_timeout),
    )
    test = sprt if isinstance(sprt, Sprt) else Sprt() if check_flag("sprt", sprt) else None
    games = (DEFAULT_SPRT_LIMIT if test else DEFAULT_GAMES) if games is None else games
    entrants = enter(runs, rules, limits)
    if seed is None and any(isinstance(m.player, Program) for e in entrants for m in e.members):
        seed = stored_seed(Path(out)) if resume and out is not None else None
        seed = secrets.randbits(_SECRET_BITS) | 1 << _SECRET_BITS if seed is None else seed
    schedule = Schedule(
        rules=rules,
        entrants=entrants,
        blocks=_blocks(games, rules),
        seed=check_int("seed", 0 if seed is None else seed, 0),
        stream=check_choice("stream", stream, STREAMS),
        gauntlet=check_flag("gauntlet", gauntlet),
        sprt=test,
        record=check_flag("record", record),
        on_error=check_choice("on_error", on_error, ("stop", "forfeit")),
        limits=limits,
        same_agents=check_flag("same_agents", same_agents),
    )
    with ExitStack() as stack:
        stack.enter_context(blas().limit(limits=1))
        for member in schedule.members:
            stack.callback(close_player, member.player)
        checkpoint = None
        if out is not None:
            checkpoint = stack.enter_context(open_checkpoint(Path(out), schedule, resume))
        counts = checkpoint.counts if checkpoint else Counts()
        playing = outcomes(schedule, counts.blocks, threads, workers, scheduler, executor)
        played = stack.enter_context(playing)
        if checkpoint and checkpoint.same_agents:
            schedule = replace(schedule, same_agents=True)
        if (rounded := schedule.blocks * schedule.sides) != games:
            message = f"playing {rounded:,} games, not {games:,}, so that every seat gets each deal"
            warnings.warn(message, stacklevel=2)
        try:
            result = summarise(schedule, _play(schedule, counts, played, checkpoint, progress))
        except BaseException:
            if checkpoint and checkpoint.counts.blocks:
                with suppress(CribError):  # The first error is the one to report.
                    checkpoint.finish(summarise(schedule, checkpoint.counts))
            raise
        if checkpoint:
            checkpoint.finish(result)
        return result


def _play(
    schedule: Schedule,
    counts: Counts,
    played: Iterator[Outcome],
    checkpoint: Checkpoint | None,
    progress: Progress | None,
) -> Counts:
    done, total = counts.blocks * schedule.games_a_block, schedule.blocks * schedule.games_a_block
    report = progress or (lambda done, total: None)
    report(done, total)
    for blocks in schedule.rounds(counts.blocks):
        if (test := judge(schedule, counts)) and test.accepted:
            break
        in_round = []
        for _ in schedule.lineups:
            in_round.append(next(played))
            done += len(blocks) * schedule.sides
            report(done, total)
        counts += Counts.of_round(in_round)
        if checkpoint:
            checkpoint.add_round(counts, b"".join(outcome.records for outcome in in_round))
    return counts


def _blocks(games: int, rules: Rules) -> int:
    return -(-check_int("games", games, 1, MAX_GAMES) // rules.sides)


def _check_seconds(name: str, seconds: float | None) -> float | None:
    if seconds is None:
        return None
    if not (isinstance(seconds, Real) and 0 < seconds <= MAX_SECONDS):
        limits = f" must be above 0 and at most {MAX_SECONDS:,} s, not {brief(seconds)}"
        raise CribError(Argument(name), limits)
    return float(seconds)
