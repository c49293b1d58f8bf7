"""Lines to and from a child process, by calls that never block for longer than they are told."""

import os
import select
import sys
import threading
import time
from contextlib import suppress
from queue import Empty, SimpleQueue
from typing import IO, Protocol

_MAX_LINE = 1 << 16


class Pipes(Protocol):
    """A write to a closed pipe is ignored, as the exit status says more.

    That is any `OSError`: Windows gives EINVAL where others give EPIPE.
    """

    def send(self, line: bytes, is_question: bool) -> None: ...

    def receive(self, seconds: float) -> bytes | None:
        """The answer to the last question: None if it is not there yet, empty if none will come."""

    def end_input(self, seconds: float) -> None:
        """After what has been sent."""

    def close(self) -> None:
        """Once the process has ended."""


class PolledPipes:
    """A round trip costs a tenth of one through a thread, but Windows cannot poll a pipe."""

    def __init__(self, stdin: IO[bytes], stdout: IO[bytes]) -> None:
        self._stdin, self._stdout = stdin, stdout
        self._unsent, self._unread = bytearray(), b""
        os.set_blocking(stdin.fileno(), False)

    def send(self, line: bytes, is_question: bool) -> None:
        if not self._stdin.closed:
            self._unsent += line + b"\n"
            self._write()

    def receive(self, seconds: float) -> bytes | None:
        deadline = time.monotonic() + seconds
        while b"\n" not in self._unread and len(self._unread) < _MAX_LINE:
            if not (ready := self._wait(max(deadline - time.monotonic(), 0), to_read=True)):
                return None
            if self._stdout.fileno() not in ready:
                self._write()
            elif more := os.read(self._stdout.fileno(), _MAX_LINE):
                self._unread += more
            else:
                break
        line, end, self._unread = self._unread.partition(b"\n")
        return line + end

    def end_input(self, seconds: float) -> None:
        while self._unsent and self._wait(seconds, to_read=False):
            self._write()
        self._stdin.close()

    def close(self) -> None:
        self._stdout.close()

    def _write(self) -> None:
        try:
            del self._unsent[: os.write(self._stdin.fileno(), self._unsent)]
        except BlockingIOError:
            pass
        except OSError:
            self._unsent.clear()

    def _wait(self, seconds: float, to_read: bool) -> list[int]:
        poll = select.poll()
        if to_read:
            poll.register(self._stdout, select.POLLIN)
        if self._unsent:
            poll.register(self._stdin, select.POLLOUT)
        return [ready for ready, _ in poll.poll(1000 * seconds)]


class ThreadedPipes:
    """A thread does the reading and writing, and closes the pipes when it is done."""

    def __init__(self, stdin: IO[bytes], stdout: IO[bytes]) -> None:
        self._unsent: SimpleQueue[tuple[bytes, bool] | None] = SimpleQueue()
        self._answers: SimpleQueue[bytes] = SimpleQueue()
        threading.Thread(target=self._converse, args=(stdin, stdout), daemon=True).start()

    def send(self, line: bytes, is_question: bool) -> None:
        self._unsent.put((line + b"\n", is_question))

    def receive(self, seconds: float) -> bytes | None:
        with suppress(Empty):
            return self._answers.get(timeout=seconds)
        return None

    def end_input(self, seconds: float) -> None:
        self._unsent.put(None)

    def close(self) -> None:
        pass

    def _converse(self, stdin: IO[bytes], stdout: IO[bytes]) -> None:
        with stdout:
            with suppress(OSError), stdin:
                for line, is_question in iter(self._unsent.get, None):
                    with suppress(OSError):
                        stdin.write(line)
                        stdin.flush()
                    if is_question:
                        self._answers.put(stdout.readline(_MAX_LINE))
            while stdout.read(_MAX_LINE):  # Its last words must not meet a closed pipe.
                pass


def open_pipes(stdin: IO[bytes], stdout: IO[bytes]) -> Pipes:
    return (ThreadedPipes if sys.platform == "win32" else PolledPipes)(stdin, stdout)
