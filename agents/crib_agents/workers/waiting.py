"""Waits that Ctrl-C can interrupt. On Windows it cannot interrupt a lock's or a queue's wait."""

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
