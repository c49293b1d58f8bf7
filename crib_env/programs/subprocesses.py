"""A child process that answers line by line, and never outlives the process that started it."""

import os
import shutil
import signal
import subprocess
import sys
import threading
import weakref
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache
from queue import Empty, SimpleQueue
from subprocess import DEVNULL, PIPE, Popen
from typing import Any

from crib_env.checks import CribError
from crib_env.programs.time_limits import short_waits, start_thread

GRACE_PERIOD = 0.5
"""The seconds that a child process has to exit by itself, once its input is closed."""
_MAX_LINE = 1 << 16
_OWN_GROUP: dict[str, Any] = {
    "start_new_session": True,
    "creationflags": getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
}
"""Popen options for a new process group, so that Ctrl-C does not make the child seem to crash."""
_Outbox = SimpleQueue[tuple[bytes, bool] | None]
"""Lines to write, each with whether it needs an answer. None closes the child's input."""


class LineProcess:
    """A child process. A thread does its I/O, as Windows cannot read a pipe with a timeout."""

    def __init__(self, command: Sequence[str]) -> None:
        self.owner = owner = os.getpid()
        self._outbox = outbox = _Outbox()
        self._answers = SimpleQueue[bytes]()
        # Resolve the program on PATH first, or Windows would run the base Python, not the venv's.
        command = [shutil.which(command[0]) or command[0], *command[1:]]
        self._popen = popen = Popen(command, stdin=PIPE, stdout=PIPE, **_OWN_GROUP)
        kill = popen.kill
        try:
            kill = _guard(popen)
            thread = start_thread(_serve_pipes, popen, outbox, self._answers)
        except OSError:
            with popen:
                kill()
            raise

        def end(patience: float) -> None:
            if owner != os.getpid():  # A forked process must not end its parent's children.
                return
            try:
                outbox.put(None)
                with suppress(subprocess.TimeoutExpired):
                    popen.wait(patience)
            finally:
                kill()
                popen.wait()
                if thread is not threading.current_thread():  # A finalizer may run on `thread`.
                    thread.join(GRACE_PERIOD)

        self._end, self._finalizer = end, weakref.finalize(self, end, GRACE_PERIOD)

    def tell(self, line: bytes) -> None:
        """Send a line that needs no answer."""
        if self.owner == os.getpid():
            self._outbox.put((line, False))

    def ask(self, line: bytes, seconds: float) -> bytes | None:
        """Send a line and return the answer, or None if no answer comes in time."""
        self._outbox.put((line, True))
        answer = status = None  # `answer` becomes b"" if the process closes its stdout.
        for wait in short_waits(seconds):
            with suppress(Empty):
                if answer is None and (answer := self._answers.get(timeout=wait)):
                    return answer
            # Stop waiting if the process failed, even if its children keep the pipe open. After an
            # exit status of 0, wait on: the process may be a launcher whose child will answer.
            if status:
                break
            with suppress(subprocess.TimeoutExpired):
                status = self._popen.wait(0 if answer is None else wait)
                if answer is not None:
                    break
        if status is not None:
            raise CribError(f"its program ended, with status {status}")
        return None

    def close(self, patience: float) -> None:
        """Close the process's input, and kill it if it has not exited after `patience` seconds."""
        if self._finalizer.detach():
            self._end(patience)


def _serve_pipes(popen: Any, outbox: _Outbox, answers: SimpleQueue[bytes]) -> None:
    """Write each line of `outbox` to a process, and read the answer to each line that needs one.

    A failed write is ignored, because the process's exit status explains the failure better. Any
    `OSError` is caught, since for a closed pipe Windows gives EINVAL and other systems give EPIPE.
    """
    with popen.stdout:
        with suppress(OSError), popen.stdin:
            for line, needs_answer in iter(outbox.get, None):
                with suppress(OSError):
                    popen.stdin.write(line + b"\n")
                    if needs_answer or outbox.empty():
                        popen.stdin.flush()
                if needs_answer:
                    answers.put(popen.stdout.readline(_MAX_LINE))
        while popen.stdout.read(_MAX_LINE):  # Drain stdout, so late prints get no broken pipe.
            pass


# `_guard` arranges that a child and its descendants die with this process, even if this process is
# killed. It returns a function that kills them at once.
if sys.platform == "win32":

    def _guard(popen: Popen[bytes]) -> Callable[[], None]:
        import win32api
        import win32con
        import win32job

        job, kind = win32job.CreateJobObject(None, ""), win32job.JobObjectExtendedLimitInformation
        limits = win32job.QueryInformationJobObject(job, kind)
        limits["BasicLimitInformation"]["LimitFlags"] |= win32job.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE
        win32job.SetInformationJobObject(job, kind, limits)
        with suppress(win32api.error):  # The child may have exited already.
            rights = win32con.PROCESS_SET_QUOTA | win32con.PROCESS_TERMINATE
            win32job.AssignProcessToJobObject(job, win32api.OpenProcess(rights, False, popen.pid))

        def kill() -> None:
            job.Close()
            popen.kill()

        return kill

else:

    def _guard(popen: Popen[bytes]) -> Callable[[], None]:
        # A shell waits on a pipe that closes when this process ends, and then kills the child's
        # group. Unlike a signal handler, this works even after SIGKILL.
        script = f"read _; sleep {GRACE_PERIOD}; kill -s KILL -- -{popen.pid}"
        command, pipe = ["/bin/sh", "-c", script], _pipe_that_ends_with_us()[0]
        shell = Popen(command, stdin=pipe, stdout=DEVNULL, stderr=DEVNULL, **_OWN_GROUP)

        def kill() -> None:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(popen.pid, signal.SIGKILL)
            shell.kill()
            shell.wait()

        return kill

    _pipe_that_ends_with_us = cache(os.pipe)

    def _close_parents_pipe() -> None:
        if _pipe_that_ends_with_us.cache_info().currsize:
            for end in _pipe_that_ends_with_us():
                os.close(end)
            _pipe_that_ends_with_us.cache_clear()

    os.register_at_fork(after_in_child=_close_parents_pipe)
