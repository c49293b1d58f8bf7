"""A child process that answers line by line, and never outlives us."""

import os
import shutil
import signal
import subprocess
import sys
import weakref
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache, partial
from typing import TypeAlias

from crib_env.checks import CribError
from crib_env.programs.pipes import Pipes
from crib_env.programs.time_limits import short_waits

PARTING = 0.5
"""Seconds that a process has to end by itself once its input is closed."""
_Popen: TypeAlias = "subprocess.Popen[bytes]"


class LineProcess:
    def __init__(self, command: Sequence[str]) -> None:
        self.owner = os.getpid()
        # Windows looks beside the running program before PATH, so "python" would leave a venv.
        self._popen, kill = _start([shutil.which(command[0]) or command[0], *command[1:]])
        assert self._popen.stdin and self._popen.stdout
        try:
            self._pipes = Pipes(self._popen.stdin, self._popen.stdout)
        except OSError:
            with self._popen:
                kill()
            raise
        self._end = partial(_end, self._popen, self._pipes, kill, self.owner)
        self._finalizer = weakref.finalize(self, self._end, PARTING)

    def tell(self, line: bytes) -> None:
        if self.owner == os.getpid():
            self._pipes.send(line, is_question=False)

    def ask(self, line: bytes, seconds: float) -> bytes | None:
        """The answer, or None if there is none in time."""
        self._pipes.send(line, is_question=True)
        answer = status = None
        for wait in short_waits(seconds):
            if answer is None and (answer := self._pipes.receive(wait)):
                return answer
            # Stop waiting if the process failed, though its children may hold the pipe open. If it
            # exited with 0, it may be a launcher whose child will answer.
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
        if self._finalizer.detach():
            self._end(patience)


def _end(
    popen: _Popen, pipes: Pipes, kill: Callable[[], None], owner: int, patience: float
) -> None:
    if owner != os.getpid():
        return
    try:
        pipes.end_input()
        with suppress(subprocess.TimeoutExpired):
            popen.wait(patience)
    finally:
        kill()
        popen.wait()
        pipes.wait_closed(PARTING)


# `_start` returns a process, and a function that kills it and its children. The process has its own
# group, so our Ctrl-C does not reach it and get blamed on it. It also ends if we are killed.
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
        # A shell waits for our end, and then kills the group. Unlike a signal handler, this works
        # even after SIGKILL.
        try:
            guard = subprocess.Popen(
                ["/bin/sh", "-c", f"read _; sleep {PARTING}; kill -s KILL -- -{popen.pid}"],
                stdin=_pipe_that_ends_with_us()[0],
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                start_new_session=True,
            )
        except OSError:
            with popen:
                os.killpg(popen.pid, signal.SIGKILL)
            raise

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
