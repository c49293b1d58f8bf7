"""Making one call on several threads at once."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import Any

MAX_THREADS = 256


def call_together(threads: int, function: Callable[..., int], *arguments: Any) -> int:
    """The sum of the results. The calls must share out the work, so that one alone could do it."""
    others = [_pool(os.getpid(), threads).submit(function, *arguments) for _ in range(threads - 1)]
    try:
        total = function(*arguments)
    finally:
        # On a busy machine a thread may not have begun, and now it has nothing to do.
        results = [other.result() for other in others if not other.cancel()]
    return total + sum(results)


@cache
def _pool(process: int, threads: int) -> ThreadPoolExecutor:
    """A forked process has none of its parent's threads, so it gets a pool of its own."""
    return ThreadPoolExecutor(threads - 1, "crib-env")
