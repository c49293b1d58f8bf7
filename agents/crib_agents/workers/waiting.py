"""Waits that Ctrl-C can break. On Windows it cannot break a wait for a lock or a queue."""

from concurrent.futures import Future
from contextlib import suppress
from queue import Empty, SimpleQueue
from typing import TypeVar

_Value = TypeVar("_Value")
_SECONDS = 0.1


def next_from(queue: SimpleQueue[_Value]) -> _Value:
    while True:
        with suppress(Empty):
            return queue.get(timeout=_SECONDS)


def result_of(future: Future[_Value]) -> _Value:
    while not future.done():
        with suppress(TimeoutError):
            return future.result(_SECONDS)
    return future.result()
