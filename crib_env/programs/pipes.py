"""Lines to and from a child process, by calls that never block for longer than they are told."""

import threading
from contextlib import suppress
from queue import Empty, SimpleQueue
from typing import IO

from crib_env.programs.time_limits import start_thread

_MAX_LINE = 1 << 16


class Pipes:
    """Reads and writes on a thread, since Windows cannot wait on a pipe with a time limit.

    A write to a closed pipe is ignored, because the process's exit status says more. That means
    any `OSError`: Windows gives EINVAL where other systems give EPIPE.
    """

    def __init__(self, stdin: IO[bytes], stdout: IO[bytes]) -> None:
        self._unsent: SimpleQueue[tuple[bytes, bool] | None] = SimpleQueue()
        self._answers: SimpleQueue[bytes] = SimpleQueue()
        self._thread = start_thread(self._converse, stdin, stdout)

    def send(self, line: bytes, is_question: bool) -> None:
        self._unsent.put((line + b"\n", is_question))

    def receive(self, seconds: float) -> bytes | None:
        """Return the next answer: None if it is not there in time, or empty if none will come."""
        with suppress(Empty):
            return self._answers.get(timeout=seconds)
        return None

    def end_input(self) -> None:
        """Close the process's input, once everything before has been sent."""
        self._unsent.put(None)

    def wait_closed(self, seconds: float) -> None:
        """Wait for the thread, which closes the pipes when the process has ended."""
        if self._thread is not threading.current_thread():  # Garbage collection can run on it.
            self._thread.join(seconds)

    def _converse(self, stdin: IO[bytes], stdout: IO[bytes]) -> None:
        with stdout:
            with suppress(OSError), stdin:
                for line, is_question in iter(self._unsent.get, None):
                    with suppress(OSError):
                        stdin.write(line)
                        stdin.flush()
                    if is_question:
                        self._answers.put(stdout.readline(_MAX_LINE))
            while stdout.read(_MAX_LINE):  # A last print must not fail on a closed pipe.
                pass
