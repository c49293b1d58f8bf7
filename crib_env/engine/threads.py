"""Making one call on several threads at once."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

MAX_THREADS = 256


class Threads:
    """A batch's helper threads, which start at the first call that needs them."""

    def __init__(self, count: int) -> None:
        self._count = count
        self._pools: dict[int, ThreadPoolExecutor] = {}
        """A thread pool for each process id, since a forked process has none of its parent's
        threads.
        """

    def call(self, threads: int, function: Callable[..., int], *arguments: Any) -> int:
        """Sum the results of a function that shares its work out among any number of callers."""
        if (pool := self._pools.get(os.getpid())) is None:
            pool = self._pools[os.getpid()] = ThreadPoolExecutor(self._count - 1, "crib-env")
        others = [pool.submit(function, *arguments) for _ in range(threads - 1)]
        try:
            total = function(*arguments)
        finally:
            # A helper that has not started yet is cancelled, since all the work is already done.
            results = [other.result() for other in others if not other.cancel()]
        return total + sum(results)

    def close(self) -> None:
        if pool := self._pools.pop(os.getpid(), None):
            pool.shutdown()

    def __reduce__(self) -> tuple[Any, ...]:
        return Threads, (self._count,)
