"""Making one call on several threads at once.

A step of a batch takes a fraction of a millisecond, and `ThreadPoolExecutor`'s futures would use up
a quarter of what a second thread gains. So the helpers here wait on a bare queue.
"""

import os
import weakref
from collections.abc import Callable
from contextlib import suppress
from queue import Empty, SimpleQueue
from threading import Thread
from typing import Any

MAX_THREADS = 256
_LEFT_TO_THE_CALLER = 96
"""Helper threads leave this many games to the calling thread, so that they finish before it does.

Otherwise the caller would sleep until they are done, and waking it takes as long as these games.
"""


class Threads:
    """A batch's helper threads, which start at the first call that needs them."""

    def __init__(self, count: int) -> None:
        self._count = count
        self._process: int | None = None
        """The process that the helpers run in. A forked process has none of them."""

    def call(self, threads: int, function: Callable[..., int], *arguments: Any) -> int:
        """Sum the results of a function that shares its rows out among any number of callers.

        Its first argument is the number of rows that a caller must leave to the others.
        """
        if self._process != os.getpid():
            self._start()
        results: SimpleQueue[Any] = SimpleQueue()
        for _ in range(helpers := threads - 1):
            self._jobs.put((function, arguments, results))
        try:
            total = function(0, *arguments)
        finally:
            # A job that no helper has begun is taken back, since all the work is already done.
            with suppress(Empty):
                while not self._jobs.empty() and self._jobs.get_nowait():
                    helpers -= 1
            shares = [results.get() for _ in range(helpers)]
        for share in shares:
            if isinstance(share, Exception):
                raise share
            total += share
        return total

    def close(self) -> None:
        if self._process == os.getpid():
            self._process = None
            self._stop()
            for helper in self._helpers:
                helper.join()

    def _start(self) -> None:
        self._process, self._jobs = os.getpid(), SimpleQueue[Any]()
        self._stop = weakref.finalize(self, self._jobs.put, None)
        self._helpers = [
            Thread(target=_help, args=[self._jobs], name="crib-env", daemon=True)
            for _ in range(self._count - 1)
        ]
        for helper in self._helpers:
            helper.start()

    def __reduce__(self) -> tuple[Any, ...]:
        return Threads, (self._count,)


def _help(jobs: SimpleQueue[Any]) -> None:
    """Do jobs until None comes, and then pass that on to the next helper."""
    for function, arguments, results in iter(jobs.get, None):
        try:
            results.put(function(_LEFT_TO_THE_CALLER, *arguments))
        except Exception as error:
            results.put(error)
        del arguments  # Otherwise the last step's observations would stay in memory.
    jobs.put(None)
