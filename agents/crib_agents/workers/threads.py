"""Runs compiled code, which releases the GIL, on several threads."""

import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from typing import Any

from threadpoolctl import ThreadpoolController

Map = Callable[[Callable[[Any], Any], Iterable[Any]], Iterable[Any]]
"""A function with the signature of the built-in `map`."""


@cache
def blas() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")


def usable_threads() -> int:
    """Return the number of threads that NumPy may use now."""
    if pools := blas().info():
        return min(pool["num_threads"] for pool in pools)
    # threadpoolctl cannot see Apple's BLAS, so read the environment. Of a list ("4,2"), use the 4.
    names = "OMP_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"
    texts = [os.getenv(name, "").partition(",")[0].strip() for name in names]
    limits = [int(text) for text in texts if text.isdecimal() and int(text)]
    return min([os.cpu_count() or 1, *limits])


@contextmanager
def threaded_map() -> Iterator[Map]:
    """Yield a parallel `map` with as many threads as NumPy may use, and limit BLAS to one thread.

    So OMP_NUM_THREADS and `threadpoolctl.threadpool_limits` set the map's thread count. After an
    error or Ctrl-C, the context waits only for the items that have already started.
    """
    if (threads := usable_threads()) == 1:
        yield map
        return
    pool = ThreadPoolExecutor(threads)
    with blas().limit(limits=1):
        try:
            yield pool.map
        finally:
            pool.shutdown(cancel_futures=True)
