"""Worker processes on this machine, which never outlive their tournament.

loky and pebble do not end a busy worker whose parent was killed, so a thread in each watches.
"""

import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from multiprocessing.connection import Connection, wait

from crib_agents.tournaments.backends.transport import PackedPlayer, Submit, play_packed, release
from crib_agents.tournaments.schedule import Chunk
from crib_agents.tournaments.stats.counts import Outcome

_between_chunks = threading.Lock()
"""A worker that dies while it sends an outcome leaves the pool waiting for the rest for ever."""


@contextmanager
def local_processes(workers: int, tournament: str, built_in: bool) -> Iterator[Submit]:
    # A fork saves a second or two, but is safe only if no library has threads that it needs.
    fork = built_in and sys.platform == "linux" and threading.active_count() == 1
    context = multiprocessing.get_context("fork" if fork else "spawn")
    stopped, stop = context.Pipe(duplex=False)
    pool = ProcessPoolExecutor(workers, context, _start, (stopped, tournament))
    with stopped, stop, pool:
        try:
            pool.submit(int)  # Forks now, before a progress bar has its thread.
            yield lambda chunk, players: pool.submit(_play, chunk, players)
        finally:
            stop.send_bytes(b"")  # Chunks in hand are no longer wanted, and one may have hung.


def _start(stopped: Connection, tournament: str) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    sys.stdout = sys.stderr  # What an agent prints is no part of the results.
    _between_chunks.acquire()
    threading.Thread(target=_watch, args=(stopped, tournament), daemon=True).start()


def _play(chunk: Chunk, players: list[PackedPlayer]) -> Outcome:
    _between_chunks.release()
    try:
        return play_packed(chunk, players)
    finally:
        _between_chunks.acquire()


def _watch(stopped: Connection, tournament: str) -> None:
    parent = multiprocessing.parent_process()
    assert parent is not None
    wait([stopped, parent.sentinel])
    while parent.is_alive() and not _between_chunks.acquire(timeout=0.01):
        pass
    release(tournament, at_once=True)
    os._exit(0)
