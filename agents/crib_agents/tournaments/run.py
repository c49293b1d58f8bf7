"""Running a tournament from start to finish."""

import os
import warnings
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import Executor
from contextlib import ExitStack, suppress
from numbers import Real
from pathlib import Path
from typing import Any

from crib_agents.tournaments.backends.dispatch import outcomes
from crib_agents.tournaments.checkpoint import Folder, open_folder
from crib_agents.tournaments.entrants import Entries, enter
from crib_agents.tournaments.play import blas
from crib_agents.tournaments.results import Result
from crib_agents.tournaments.schedule import Plan
from crib_agents.tournaments.stats.counts import Counts, Outcome, sides_of
from crib_agents.tournaments.stats.sprt import Sprt
from crib_agents.tournaments.stats.summary import judge, summarise
from crib_env.checks import CribError, brief, check_choice, check_flag, check_int
from crib_env.engine import STREAMS, Rules, make_rules

DEFAULT_GAMES, DEFAULT_SPRT_LIMIT = 3000, 1_200_000
"""Multiples of both two and three."""
MAX_GAMES, MAX_WORKERS, MAX_SECONDS = 10**10, 1024, 86_400

Progress = Callable[[int, int], None]


def tournament(
    agents: Entries,
    env: str = "Cribbage-v0",
    games: int | None = None,
    seed: int = 0,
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
    workers: int = 1,
    scheduler: str | None = None,
    executor: Executor | None = None,
    progress: Progress | None = None,
) -> Result:
    """Play agents against each other on the same deals, or on the same decks of a solitaire.

    Args:
        agents: A list of specs or agents, or a dict of them by label. A list as a value is a
            group: several runs of one method, which share a row and an interval.
        games: For each pairing; with `sprt`, the most to play.
        stream: One seed gives unrelated deals to "tournament" and to "selection", which is for
            choosing among checkpoints.
        gauntlet: Only the first agent meets the others.
        sprt: End a match of two agents once it is decided. True stands for `Sprt()`.
        on_error: "stop" raises at an agent's first fault; "forfeit" counts that game as lost.
        move_timeout: The seconds that a user's code or program may take over a move.
        out: A folder for the settings, results and report, and with `record` the games.
            `resume` goes on with the tournament that it holds.
        workers: Local processes. Or give the address of a Dask `scheduler`, or any `executor`.
            The result is the same on all of them.
        progress: Is told the games played and the total.
    """
    if not isinstance(env_args, Mapping | None):
        raise CribError(f"env_args must be a dict such as {{'target': 61}}, not {brief(env_args)}")
    rules = make_rules(env, **(env_args or {}))
    if (record or resume) and out is None:
        raise CribError(f"{'--record' if record else '--resume'} needs a folder: add --out DIR")
    workers = check_int("workers", workers, 1, MAX_WORKERS)
    if (workers > 1) + (scheduler is not None) + (executor is not None) > 1:
        raise CribError("give only one of workers, a scheduler and an executor")
    move_timeout = _check_seconds(move_timeout)
    test = sprt if isinstance(sprt, Sprt) else Sprt() if check_flag("sprt", sprt) else None
    games = (DEFAULT_SPRT_LIMIT if test else DEFAULT_GAMES) if games is None else games
    plan = Plan(
        rules=rules,
        entrants=enter(agents, rules, move_timeout),
        blocks=_blocks(games, rules),
        seed=check_int("seed", seed, 0),
        stream=check_choice("stream", stream, STREAMS),
        gauntlet=check_flag("gauntlet", gauntlet),
        sprt=test,
        record=check_flag("record", record),
        on_error=check_choice("on_error", on_error, ("stop", "forfeit")),
        move_timeout=move_timeout,
    )
    with ExitStack() as stack:
        stack.enter_context(blas().limit(limits=1))
        for entrant in plan.entrants:
            stack.callback(entrant.player.close)
        folder = None
        if out is not None:
            folder = stack.enter_context(open_folder(Path(out).expanduser(), plan, resume))
        counts = folder.counts if folder else Counts()
        played = stack.enter_context(outcomes(plan, counts.blocks, workers, scheduler, executor))
        if (rounded := plan.blocks * plan.sides) != games:
            message = f"playing {rounded:,} games, not {games:,}, so that every seat gets each deal"
            warnings.warn(message, stacklevel=2)
        try:
            result = summarise(plan, _play(plan, counts, played, folder, progress))
        except BaseException:
            if folder and folder.counts.blocks:
                with suppress(CribError):  # The first error is the one to report.
                    folder.finish(summarise(plan, folder.counts))
            raise
        if folder:
            folder.finish(result)
        return result


def _play(
    plan: Plan,
    counts: Counts,
    played: Iterator[Outcome],
    folder: Folder | None,
    progress: Progress | None,
) -> Counts:
    a_block = plan.sides * len(plan.lineups)
    done, total = counts.blocks * a_block, plan.blocks * a_block
    report = progress or (lambda done, total: None)
    report(done, total)
    for blocks in plan.rounds(counts.blocks):
        if (test := judge(plan, counts)) and test.accepted:
            break
        in_round = []
        for _ in plan.lineups:
            in_round.append(next(played))
            done += len(blocks) * plan.sides
            report(done, total)
        counts += Counts.of_round(in_round)
        if folder:
            folder.keep(counts, b"".join(outcome.records for outcome in in_round))
    return counts


def _blocks(games: int, rules: Rules) -> int:
    return -(-check_int("games", games, 1, MAX_GAMES) // sides_of(rules))


def _check_seconds(seconds: float | None) -> float | None:
    if seconds is None:
        return None
    if not (isinstance(seconds, Real) and 0 < seconds <= MAX_SECONDS):
        raise CribError(
            f"move_timeout must be above 0 and at most {MAX_SECONDS:,} s, not {brief(seconds)}"
        )
    return float(seconds)
