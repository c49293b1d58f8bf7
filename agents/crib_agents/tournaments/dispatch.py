"""Plays a tournament's batches of games on threads or workers, and yields results in order."""

import pickle
import secrets
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing, contextmanager
from functools import partial
from itertools import islice
from time import perf_counter
from typing import Any, TypeAlias

import cloudpickle  # type: ignore[import-untyped]

from crib_agents.identity.recognition import Identity, check_copy, for_workers, identify
from crib_agents.tournaments.counts import Outcome
from crib_agents.tournaments.entrants import Member, TimeLimits
from crib_agents.tournaments.play import play_chunk
from crib_agents.tournaments.schedule import Chunk, Schedule
from crib_agents.workers.pool import Workers, result_of
from crib_env.checks import CribError, brief
from crib_env.games import Rules
from crib_env.players import Player, adapt
from crib_env.players.specs import resolve

_AHEAD, _LEAST_AHEAD = 8, 64
"""To bound memory, only this many tasks are queued: 8 for each worker, but at least 64."""
_ALONE_SECONDS = 0.05
_MOST_THREADS = 4
"""The thread limit. Further threads barely help, as about a fifth of the work holds the GIL."""
_Loader: TypeAlias = Callable[[Rules], Any]
"""A function that a worker calls to get its own copy of an agent."""
_loaded: dict[tuple[str, str, int], Player] = {}
"""The players that this worker has already loaded, by tournament, label and thread."""


@contextmanager
def outcomes(
    schedule: Schedule, done: int, workers: Workers, threads: int
) -> Iterator[Iterator[Outcome]]:
    """Start any workers, and yield an iterator of results. Skip the first `done` deals."""
    chunks, members = schedule.chunks(done), schedule.members
    if not workers:
        with closing(_play_here(chunks, {m.label: m.player for m in members}, threads)) as played:
            yield played
        return
    loaders = {member.label: _pack(member, workers, schedule.same_agents) for member in members}
    job = f"a tournament of {brief(list(loaders))[1:-1]}"
    tasks = len(list(islice(schedule.chunks(done), workers.processes)))
    built_in = not any(member.player.runs_user_code for member in members)
    tournament = secrets.token_hex(8)
    play = partial(_play_on_worker, tournament, schedule.limits)
    with workers.open(job, tasks, built_in, partial(_release, tournament)) as (submit, count):
        futures = (submit(play, c, {name: loaders[name] for name in c.labels}) for c in chunks)
        yield _in_order(futures, max(_AHEAD * count, _LEAST_AHEAD))


def _play_here(
    chunks: Iterator[Chunk], players: dict[str, Player], threads: int
) -> Generator[Outcome, None, None]:
    """Play batches of games on this thread, and move to a thread pool if they take a while."""
    threads = min(threads, _MOST_THREADS) if all(p.suits_threads for p in players.values()) else 1
    unmet, started = set(players), perf_counter()
    for chunk in chunks:
        yield play_chunk(chunk, players)
        # Let every agent play once first, so that two threads never load the same lookup tables.
        unmet -= set(chunk.labels)
        if threads > 1 and not unmet and perf_counter() - started > _ALONE_SECONDS:
            break
    pool = ThreadPoolExecutor(threads, "crib-tournament")
    try:
        yield from _in_order((pool.submit(play_chunk, c, players) for c in chunks), 2 * threads)
    finally:
        pool.shutdown(cancel_futures=True)


def _in_order(futures: Iterator[Future[Outcome]], ahead: int) -> Iterator[Outcome]:
    """Yield results in order, with `ahead` more tasks queued. Advancing `futures` submits one."""
    pending = deque(islice(futures, ahead))
    while pending:
        pending.extend(islice(futures, 1))
        yield result_of(pending.popleft())


def _pack(member: Member, workers: Workers, same_agents: bool) -> _Loader:
    """Return a function that a worker calls to load the agent. The function holds the string that
    names the agent or, for a network or an agent with no such string, the pickled agent."""
    on_threads = isinstance(workers.executor, ThreadPoolExecutor)
    # Threads can share a user's object with an `act` method, since each seat plays a copy of it. A
    # `Player` is not copied for seats and may not be thread-safe, so pickle one for each thread.
    if on_threads and not isinstance(member.agent, Player):
        return lambda rules: member.agent
    by_spec = member.spec is not None and member.player.digest is None
    try:
        content = cloudpickle.dumps(member.spec if by_spec else member.agent)
    except Exception as error:
        if on_threads:
            return lambda rules: member.agent
        raise CribError(
            f"cannot send {brief(member.label)} to a worker ({error}); name it as "
            "module:attribute, or use one worker or a ThreadPoolExecutor"
        ) from error
    # Even for a pickled agent, a worker imports the code from its own disk. Send hashes of our
    # files, so that the worker can check that it has the same code.
    known = member.identity if by_spec or member.spec is None else {}
    known = for_workers(known, workers.are_remote, same_agents)
    return partial(_unpack, member.label, content, known)


def _unpack(label: str, content: bytes, known: Identity, rules: Rules) -> Any:
    try:
        agent = resolve(sent := pickle.loads(content), rules)  # Trusted: `_pack` pickled it.
    except Exception as error:
        cause = f"a worker cannot load {brief(label)}: {error}"
        raise CribError(f"{cause}; install it there") from error
    check_copy(known, identify(sent, agent), label)
    return agent


def _play_on_worker(
    tournament: str, limits: TimeLimits, chunk: Chunk, loaders: dict[str, _Loader]
) -> Outcome:
    players = {}
    for label, load in loaders.items():
        if (key := (tournament, label, threading.get_ident())) not in _loaded:
            _loaded[key] = adapt(load(chunk.rules)).limited(*limits)
        players[label] = _loaded[key]
    return play_chunk(chunk, players)


def _release(tournament: str, **options: float) -> None:
    """Drop a tournament's agents from this process's cache, and end their child processes."""
    for player in [_loaded.pop(key) for key in list(_loaded) if key[0] == tournament]:
        player.close(**options)
