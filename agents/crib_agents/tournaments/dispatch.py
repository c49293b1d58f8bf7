"""Playing chunks here or handing them to workers, and taking their outcomes in order."""

import secrets
from collections import deque
from collections.abc import Generator, Iterable, Iterator
from concurrent.futures import BrokenExecutor, Executor, Future, ThreadPoolExecutor
from contextlib import closing, contextmanager
from functools import partial
from itertools import islice
from time import perf_counter

from crib_agents.tournaments.play import play_chunk
from crib_agents.tournaments.schedule import Chunk, Schedule
from crib_agents.tournaments.stats.counts import Outcome
from crib_agents.tournaments.transport import PackedPlayer, play_packed, release
from crib_agents.workers.pool import Workers, open_workers
from crib_agents.workers.waiting import result_of
from crib_env.checks import CribError, brief
from crib_env.players import BatchPlayer, Player

_AHEAD, _LEAST_AHEAD = 8, 64
"""How many chunks are submitted ahead: per worker, and at least in all. This bounds memory."""
_ALONE_SECONDS = 0.05
_MOST_THREADS = 4
"""About a fifth of a chunk's time is Python, which only one thread can run at a time."""


@contextmanager
def outcomes(
    schedule: Schedule,
    done: int,
    threads: int,
    workers: int,
    scheduler: str | None,
    executor: Executor | None,
) -> Iterator[Iterator[Outcome]]:
    """The outcomes of the chunks after the first `done` blocks, in the schedule's order."""
    if workers == 1 and scheduler is None and executor is None:
        players = {member.label: member.player for member in schedule.members}
        is_safe = all(isinstance(p, BatchPlayer) and p.suits_threads for p in players.values())
        with closing(_here(schedule.chunks(done), players, threads if is_safe else 1)) as played:
            yield played
        return
    tournament = secrets.token_hex(8)
    is_remote, on_threads = workers == 1, isinstance(executor, ThreadPoolExecutor)
    packed = {
        member.label: PackedPlayer.pack(member, tournament, schedule, is_remote, on_threads)
        for member in schedule.members
    }
    workers = len(list(islice(schedule.chunks(done), workers))) or 1
    built_in = not any(member.player.runs_user_code for member in schedule.members)
    clean_up = partial(release, tournament)
    with open_workers(workers, scheduler, executor, fork=built_in, clean_up=clean_up) as pool:
        yield _in_order(pool, schedule.chunks(done), packed)


def _here(
    chunks: Iterator[Chunk], players: dict[str, Player], threads: int
) -> Generator[Outcome, None, None]:
    """Play chunks on this thread, and switch to several threads if that takes long enough."""
    met, started = set[str](), perf_counter()
    for chunk in chunks:
        yield play_chunk(chunk, players)
        # Wait until each player has played once, so that two threads do not both load its tables.
        met.update(chunk.labels)
        if threads > 1 and len(met) == len(players) and perf_counter() - started > _ALONE_SECONDS:
            break
    else:
        return
    pending: deque[Future[Outcome]] = deque()
    pool = ThreadPoolExecutor(threads := min(threads, _MOST_THREADS), "crib-tournament")
    try:
        for chunk in chunks:
            pending.append(pool.submit(play_chunk, chunk, players))
            if len(pending) > 2 * threads:
                yield pending.popleft().result()
        yield from (future.result() for future in pending)
    finally:
        pool.shutdown(cancel_futures=True)


def _in_order(
    pool: Workers, chunks: Iterable[Chunk], packed: dict[str, PackedPlayer]
) -> Iterator[Outcome]:
    pending: deque[tuple[Chunk, Future[Outcome]]] = deque()
    ahead = max(_AHEAD * pool.count, _LEAST_AHEAD)
    try:
        for chunk in chunks:
            players = [packed[label] for label in chunk.labels]
            pending.append((chunk, pool.submit(play_packed, chunk, players)))
            if len(pending) == ahead:
                yield result_of(pending[0][1])
                pending.popleft()
        while pending:
            yield result_of(pending[0][1])
            pending.popleft()
    except BrokenExecutor as error:
        names = {brief(label): None for chunk, _ in pending for label in chunk.labels}
        raise CribError(
            f"a worker died in a tournament of {', '.join(names)}: an agent crashed it, memory ran "
            'out, or your script lacks `if __name__ == "__main__":` around its work'
        ) from error
