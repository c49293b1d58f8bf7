"""`tournament`, which checks the user's arguments and runs a tournament from start to finish."""

import os
import secrets
import warnings
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import Executor
from contextlib import ExitStack, suppress
from numbers import Real
from typing import Any

from crib_agents.tournaments.checkpoint import REPORT, Checkpoint, folder_at
from crib_agents.tournaments.counts import Counts, Outcome
from crib_agents.tournaments.dispatch import outcomes
from crib_agents.tournaments.entrants import Entries, find_game, list_entries, load
from crib_agents.tournaments.schedule import Schedule
from crib_agents.tournaments.statistics import Sprt
from crib_agents.tournaments.summary import Result, judge, summarise
from crib_agents.workers.pool import Workers
from crib_agents.workers.threads import blas, usable_threads
from crib_env.checks import Argument, CribError, brief, check_choice, check_flag, check_int
from crib_env.engine import STREAMS
from crib_env.game_records import GameRecord
from crib_env.players import Program

DEFAULT_GAMES, DEFAULT_SPRT_LIMIT = 3000, 1_200_000
"""The default games per match, without and with SPRT. Both split evenly among 2 or 3 seats."""
MAX_GAMES, MAX_SECONDS = 10**10, 86_400
_SECRET_BITS = 96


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
    progress: Callable[[int, int], None] | None = None,
    startup_timeout: float | None = None,
    same_agents: bool = False,
) -> Result:
    """Play agents against each other on the same deals, or on the same decks of a solitaire.

    Args:
        agents: A list of specs or agents, or a dict of them by label. To rank several training
            runs as one group, with one row and one interval, give a list as a dict value, a
            folder of seeds, or the result of `train_seeds`. `team` makes two agents partners.
        env: The id of the game. The default is the game in the agent files, or "Cribbage-v0".
        games: The number of games for each pairing, or with `sprt` the most to play.
        seed: Fixes the deals, and the agents' random choices. The default is 0, or a long secret
            number if a `cmd:` program plays, since the program could know seed 0's deals.
        env_args: The game's arguments, such as `{"players": 3}`.
        stream: Which of the seed's two unrelated sets of deals to play: "tournament", or
            "selection" for choosing among checkpoints.
        gauntlet: Play the first agent against each of the others, instead of a round robin.
        sprt: End a match of two agents once it is decided. True stands for `Sprt()`.
        on_error: "stop" raises at an agent's first fault; "forfeit" counts that game as lost.
        move_timeout: The seconds that a user's code or program may take over a move.
        out: A folder for the settings, results and report.
        record: Keep every game in `out`.
        resume: Go on with the tournament that `out` holds.
        workers: The number of local processes; 1 plays on the calling thread alone. By default,
            a long tournament runs on several threads if it has only built-in players and agent
            files. The result is the same wherever it is played.
        scheduler: The address of a Dask scheduler, to play on its cluster instead.
        executor: Any `concurrent.futures.Executor`, to play on that instead.
        progress: A function that is called with the games played and the total.
        startup_timeout: The extra seconds that a program has for its first move, by default 30.
        same_agents: Do not check, on a resume or on a worker, that the agents are unchanged. Use
            this after fixing a bug in one, say. The results record that the check was skipped.
    """
    entries = list_entries(agents)
    rules = find_game(entries, env, env_args)
    if (record or resume) and out is None:
        given = Argument("record" if record else "resume", True)
        raise CribError(given, " needs a folder: add ", Argument("out"))
    folder = None if out is None else folder_at(out)
    threads = usable_threads() if workers is None else 1
    pool = Workers(1 if workers is None else workers, scheduler, executor)
    move_timeout = _check_seconds("move_timeout", move_timeout)
    limits = move_timeout, _check_seconds("startup_timeout", startup_timeout)
    test = sprt if isinstance(sprt, Sprt) else Sprt() if check_flag("sprt", sprt) else None
    games = (DEFAULT_SPRT_LIMIT if test else DEFAULT_GAMES) if games is None else games
    members = load(entries, rules, limits)
    if seed is None and any(isinstance(member.player, Program) for member in members):
        if folder and resume and (folder.path / folder.settings_file).exists():
            seed = folder.read(dict[str, Any]).get("seed")
        seed = secrets.randbits(_SECRET_BITS) | 1 << _SECRET_BITS if seed is None else seed
    schedule = Schedule(
        rules=rules,
        members=members,
        blocks=-(-check_int("games", games, 1, MAX_GAMES) // rules.sides),
        seed=check_int("seed", 0 if seed is None else seed, 0),
        stream=check_choice("stream", stream, STREAMS),
        gauntlet=check_flag("gauntlet", gauntlet),
        sprt=test,
        record=check_flag("record", record),
        on_error=check_choice("on_error", on_error, ("stop", "forfeit")),
        limits=limits,
        same_agents=check_flag("same_agents", same_agents),
    )
    with blas().limit(limits=1), ExitStack() as stack:
        for member in members:
            stack.callback(member.player.close)
        checkpoint, counts = None, Counts()
        if folder:
            stored = stack.enter_context(folder.opened(resume, among_others=True))
            counts = (checkpoint := Checkpoint(folder, stored, schedule)).counts
        played = stack.enter_context(outcomes(schedule, counts.blocks, pool, threads))
        if (rounded := schedule.blocks * rules.sides) != games:
            message = f"playing {rounded:,} games, not {games:,}, so that every seat gets each deal"
            warnings.warn(message, stacklevel=2)
        try:
            counts = _play(schedule, counts, played, checkpoint, progress or (lambda *_: None))
        except BaseException:
            if checkpoint and checkpoint.counts.blocks:
                with suppress(CribError):  # The first error is the one to report.
                    checkpoint.finish(_draw_replay)
            raise
        return checkpoint.finish(_draw_replay) if checkpoint else summarise(schedule, counts)


def _play(
    schedule: Schedule,
    counts: Counts,
    played: Iterator[Outcome],
    checkpoint: Checkpoint | None,
    progress: Callable[[int, int], None],
) -> Counts:
    done, total = schedule.games_in(counts.blocks), schedule.games_in(schedule.blocks)
    progress(done, total)
    for blocks in schedule.rounds(counts.blocks):
        if (test := judge(schedule, counts)) and test.accepted:
            break
        in_round = []
        for _ in schedule.pairings:
            in_round.append(next(played))
            done += len(blocks) * schedule.rules.sides
            progress(done, total)
        counts = counts.with_round(in_round)
        if checkpoint:
            checkpoint.add_round(counts, b"".join(outcome.records for outcome in in_round))
    return counts


def _draw_replay(record: GameRecord) -> str:
    from crib_agents.replays.page import replay_page  # Slow to import, and seldom needed.

    return replay_page(record, home=REPORT)


def _check_seconds(name: str, seconds: float | None) -> float | None:
    if seconds is None:
        return None
    if not (isinstance(seconds, Real) and 0 < seconds <= MAX_SECONDS):
        limits = f" must be above 0 and at most {MAX_SECONDS:,} s, not {brief(seconds)}"
        raise CribError(Argument(name), limits)
    return float(seconds)
