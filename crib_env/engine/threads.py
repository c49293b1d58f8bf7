"""Runs one function on several threads at once, to step a batch of games faster.

A step of a batch takes a fraction of a millisecond, and `ThreadPoolExecutor`'s futures would use up
a quarter of what a second thread gains. So the helper threads here take jobs from a `SimpleQueue`.
"""

import os
import weakref
from collections.abc import Callable, Sequence
from queue import Empty, SimpleQueue
from threading import Thread
from typing import Any

MAX_THREADS = 256
_LEFT_TO_THE_CALLER = 96
"""Helper threads stop when this many games remain, so that the calling thread finishes last.

Otherwise the caller would sleep, and waking it takes as long as stepping this many games.
"""


class Threads:
    """A batch's helper threads, which start at the first call that needs them."""

    def __init__(self, count: int) -> None:
        self._count = count
        self._process: int | None = None
        """The id of the process that started the helper threads, which a forked child lacks."""

    def call(self, function: Callable[..., int], parts: Sequence[tuple[Any, ...]]) -> int:
        """Run `function(leave, *part)` on each part of a batch, and return the sum of the results.

        This thread runs every part, and each part after the first also runs on a helper thread. So
        `function` must split a part's rows between concurrent calls, and stop when only `leave`
        rows remain. `leave` is 0 on this thread, which therefore finishes whatever is left.
        """
        if self._process != os.getpid():
            self._start()
        results: SimpleQueue[Any] = SimpleQueue()
        queues = self._queues[: len(parts) - 1]
        for jobs, part in zip(queues, parts[1:], strict=True):
            jobs.put((function, part, results))
        try:
            total = sum(function(0, *part) for part in parts)
        finally:
            shares = [results.get() for jobs in queues if not _take_back(jobs)]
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
        self._process = os.getpid()
        self._queues = [SimpleQueue[Any]() for _ in range(self._count - 1)]
        self._stop = weakref.finalize(self, _stop, self._queues)
        self._helpers = [
            Thread(target=_help, args=[jobs], name="crib-env", daemon=True) for jobs in self._queues
        ]
        for helper in self._helpers:
            helper.start()

    def __reduce__(self) -> tuple[Any, ...]:
        return Threads, (self._count,)


def _help(jobs: SimpleQueue[Any]) -> None:
    """Run a helper thread's loop: do each job from its queue, and stop on receiving None."""
    for function, arguments, results in iter(jobs.get, None):
        try:
            results.put(function(_LEFT_TO_THE_CALLER, *arguments))
        except Exception as error:
            results.put(error)
        del arguments  # Otherwise the last step's observations would stay in memory.


def _take_back(jobs: SimpleQueue[Any]) -> bool:
    """Remove a job that its helper has not begun, and return whether there was one."""
    try:
        return bool(jobs.get_nowait())
    except Empty:
        return False


def _stop(queues: list[SimpleQueue[Any]]) -> None:
    for jobs in queues:
        jobs.put(None)
