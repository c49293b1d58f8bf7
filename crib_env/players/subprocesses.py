"""A child process that answers line by line, and never outlives us."""

import os
import signal
import subprocess
import sys
import threading
import weakref
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache
from queue import Empty, SimpleQueue
from typing import TypeAlias

from crib_env.checks import CribError
from crib_env.players.timeouts import short_waits

PARTING = 0.5
"""Seconds that a process has to end by itself once its input is closed."""
_MAX_LINE = 1 << 16

_Popen: TypeAlias = "subprocess.Popen[bytes]"
_Outbox: TypeAlias = SimpleQueue[tuple[bytes, bool] | None]
"""Each line to write and whether it is to be answered, then None."""


class LineProcess:
    """A thread does the reading and writing, since either can block for ever."""

    def __init__(self, command: Sequence[str]) -> None:
        self.owner = os.getpid()
        self._popen, self._kill = _start(command)
        self._outbox: _Outbox = SimpleQueue()
        self._answers: SimpleQueue[bytes] = SimpleQueue()
        parts = self._popen, self._outbox
        threading.Thread(target=_converse, args=(*parts, self._answers), daemon=True).start()
        self._finalizer = weakref.finalize(self, _end, *parts, self._kill, self.owner, PARTING)

    def tell(self, line: bytes) -> None:
        self._outbox.put((line, False))

    def ask(self, line: bytes, seconds: float) -> bytes | None:
        """The answer, or None if there is none in time."""
        self._outbox.put((line, True))
        answer = None
        for wait in short_waits(seconds):
            status = self._popen.poll()  # Before the wait, so that a last answer is still read.
            with suppress(Empty, subprocess.TimeoutExpired):
                if answer is None and (answer := self._answers.get(timeout=wait)):
                    return answer
                self._popen.wait(wait)
                break
            # Its children may hold the output open. After a launcher's success, they may answer.
            if status:
                break
        if (status := self._popen.poll()) is not None:
            raise CribError(f"its program ended, with status {status}")
        return None

    def close(self, patience: float) -> None:
        if self._finalizer.detach():
            _end(self._popen, self._outbox, self._kill, self.owner, patience)


def _converse(popen: _Popen, outbox: _Outbox, answers: SimpleQueue[bytes]) -> None:
    assert popen.stdin and popen.stdout
    # A closed pipe is EPIPE, or EINVAL on Windows. The exit status says more than either.
    with popen.stdout:
        with suppress(OSError), popen.stdin:
            while item := outbox.get():
                line, is_question = item
                with suppress(OSError):
                    popen.stdin.write(line + b"\n")
                    popen.stdin.flush()
                if is_question:
                    answers.put(popen.stdout.readline(_MAX_LINE))
        while popen.stdout.read(_MAX_LINE):  # Its last words must not meet a closed pipe.
            pass


def _end(
    popen: _Popen, outbox: _Outbox, kill: Callable[[], None], owner: int, patience: float
) -> None:
    if owner == os.getpid():
        outbox.put(None)
        with suppress(subprocess.TimeoutExpired):
            popen.wait(patience)
        kill()
        popen.wait()


# `_start` gives a process and what kills it with its children. It is in a group of its own, so it
# misses our Ctrl-C, which would look like its fault. The system ends it if we cannot.
if sys.platform == "win32":

    def _start(command: Sequence[str]) -> tuple[_Popen, Callable[[], None]]:
        import win32api
        import win32con
        import win32job

        job, kind = win32job.CreateJobObject(None, ""), win32job.JobObjectExtendedLimitInformation
        limits = win32job.QueryInformationJobObject(job, kind)
        limits["BasicLimitInformation"]["LimitFlags"] |= win32job.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE
        win32job.SetInformationJobObject(job, kind, limits)
        popen = subprocess.Popen(
            command,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            creationflags=subprocess.CREATE_NEW_PROCESS_GROUP,
        )
        with suppress(win32api.error):  # It has ended already.
            rights = win32con.PROCESS_SET_QUOTA | win32con.PROCESS_TERMINATE
            win32job.AssignProcessToJobObject(job, win32api.OpenProcess(rights, False, popen.pid))

        def kill() -> None:
            job.Close()
            popen.kill()

        return popen, kill

else:

    def _start(command: Sequence[str]) -> tuple[_Popen, Callable[[], None]]:
        popen = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, start_new_session=True
        )
        # Unlike a signal handler this also works after SIGKILL, and unlike prctl on all children.
        guard = subprocess.Popen(
            ["/bin/sh", "-c", f"read _; sleep {PARTING}; kill -s KILL -- -{popen.pid}"],
            stdin=_pipe_that_ends_with_us()[0],
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )

        def kill() -> None:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(popen.pid, signal.SIGKILL)
            guard.kill()
            guard.wait()

        return popen, kill

    _pipe_that_ends_with_us = cache(os.pipe)

    def _close_parents_pipe() -> None:
        if _pipe_that_ends_with_us.cache_info().currsize:
            for end in _pipe_that_ends_with_us():
                os.close(end)
            _pipe_that_ends_with_us.cache_clear()

    os.register_at_fork(after_in_child=_close_parents_pipe)
