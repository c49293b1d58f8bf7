"""A limit on the time that a user's code may take over a move."""

import ctypes
import errno
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from itertools import repeat
from math import ceil
from typing import Any

from crib_env.checks import CribError

_LONGEST_WAIT, _FEWEST_WAITS = 0.1, 10


def short_waits(seconds: float) -> Iterator[float]:
    """Split a timeout into short waits, so that time suspended by Ctrl-Z uses up only one wait."""
    waits = max(ceil(seconds / _LONGEST_WAIT), _FEWEST_WAITS)
    return repeat(seconds / waits, waits)


def start_thread(function: Callable[..., Any], *args: Any) -> threading.Thread:
    """Start a thread. A failure raises `OSError`, so that it is not blamed on the agent."""
    thread = threading.Thread(target=function, args=args, daemon=True)
    try:
        thread.start()
    except RuntimeError as error:
        raise OSError(errno.EAGAIN, "no thread could be started") from error
    return thread


def within(seconds: float | None, function: Callable[..., Any], *args: Any) -> Any:
    """Call a function in a new thread, with a timeout. SIGALRM would fail off the main thread."""
    if seconds is None:
        return function(*args)
    answer: Future[Any] = Future()

    def call() -> None:
        try:
            answer.set_result(function(*args))
        except BaseException as error:
            answer.set_exception(error)

    thread = start_thread(call)
    for wait in short_waits(seconds):
        thread.join(wait)
        if answer.done():
            return answer.result()
    # Stop the timed-out thread with SystemExit, or an endless loop in it would slow later moves.
    ctypes.pythonapi.PyThreadState_SetAsyncExc(
        ctypes.c_ulong(thread.ident or 0), ctypes.py_object(SystemExit)
    )
    raise CribError(f"it gave no move within {seconds:g} s")
