"""Worker processes on this machine, which never outlive their parent.

Other process pools (loky, pebble) leave a busy worker running if its parent is killed. Here a
thread in each worker watches for that.
"""

import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ProcessPoolExecutor
from contextlib import contextmanager
from multiprocessing.connection import Connection, wait
from typing import Any, TypeAlias

Submit: TypeAlias = Callable[..., Future[Any]]
_MOST_ON_WINDOWS = 61
"""The most workers that `ProcessPoolExecutor` allows on Windows."""
_between_tasks = threading.Lock()
"""A worker holds this lock between tasks, so that it is not stopped while sending a result. The
pool would otherwise wait for ever for the rest of that result."""


@contextmanager
def local_processes(
    workers: int, fork: bool, clean_up: Callable[..., None]
) -> Iterator[tuple[Submit, int]]:
    """Start a process pool. Yield a pair: a function to submit tasks, and the number of workers."""
    workers = min(workers, _MOST_ON_WINDOWS) if sys.platform == "win32" else workers
    # Forking starts a second or two sooner than spawning, but is unsafe if other threads run.
    fork = fork and sys.platform == "linux" and threading.active_count() == 1
    context = multiprocessing.get_context("fork" if fork else "spawn")
    stopped, stop = context.Pipe(duplex=False)
    pool = ProcessPoolExecutor(workers, context, _start, (stopped, clean_up))
    with stopped, stop, pool:
        try:
            pool.submit(int)  # A dummy task forces the fork before a progress bar starts a thread.
            yield lambda *task: pool.submit(_run, *task), workers
        finally:
            stop.send_bytes(b"")  # Stops the running tasks, since one may have hung.


def _start(stopped: Connection, clean_up: Callable[..., None]) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    sys.stdout = sys.stderr  # Keep what an agent prints out of the results.
    _between_tasks.acquire()
    threading.Thread(target=_watch, args=(stopped, clean_up), daemon=True).start()


def _run(function: Callable[..., Any], *args: Any) -> Any:
    _between_tasks.release()
    try:
        return function(*args)
    finally:
        _between_tasks.acquire()


def _watch(stopped: Connection, clean_up: Callable[..., None]) -> None:
    parent = multiprocessing.parent_process()
    assert parent is not None
    wait([stopped, parent.sentinel])
    while parent.is_alive() and not _between_tasks.acquire(timeout=0.01):
        pass
    clean_up(patience=0)
    os._exit(0)
