"""`cmd:PROGRAM ARGS`: a player in any language, which reads views and writes moves as JSON."""

import json
import math
import os
import shlex
import shutil
import signal
import subprocess
import sys
import threading
import time
import weakref
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, fields, is_dataclass
from itertools import count
from typing import Any

import numpy as np

from crib_env.cards import Card
from crib_env.checks import CribError, brief
from crib_env.games import rules_of
from crib_env.players.view_player import ViewPlayer
from crib_env.views import AnyView, Move

PREFIX = "cmd:"
PROTOCOL_VERSION = 1
DEFAULT_TIMEOUT = 60.0
_START_UP = 2.0
"""Seconds that a process has for its first move, beyond the timeout."""
PARTING = 0.5
"""Seconds that a process has to end by itself once its input is closed."""
_POLL = 0.02
_MAX_LINE = 1 << 16


class Program(ViewPlayer):
    """Starts its process at the first move, and a new one after any fault."""

    def __init__(self, command: Sequence[str], timeout: float = DEFAULT_TIMEOUT) -> None:
        self.command, self.timeout = tuple(command), timeout
        self._process: _Process | None = None
        self._games = count(1)

    @classmethod
    def from_spec(cls, spec: str) -> "Program":
        try:
            words = shlex.split(spec.removeprefix(PREFIX), posix=os.name == "posix")
        except ValueError as error:
            raise CribError(f"cannot read the command {brief(spec)}: {error}") from None
        if not words:
            raise CribError("cmd: needs a program after it, as in 'cmd:python my_agent.py'")
        program = os.path.expanduser(words[0])  # noqa: PTH111 (a Path would drop a leading ./)
        if shutil.which(program) is None:
            raise CribError(f"cannot run {brief(words[0])}: it is not found, or is not executable")
        return cls([program, *words[1:]])

    def new_game(self) -> "_Seat":
        return _Seat(self, next(self._games))

    def act(self, view: AnyView, rng: np.random.Generator, game: int = 0) -> Move:
        seed = int(rng.integers(1 << 31))
        request = {"version": PROTOCOL_VERSION, "env": view.env, "game": game, "seed": seed}
        line = json.dumps(request | plain(view), default=plain).encode()
        try:
            return rules_of(view).legal_move(view, _read_move(self._exchange(line)))
        except BaseException:
            self.close(patience=0)  # Its answers may be out of step with our questions now.
            raise

    def limited(self, seconds: float | None) -> "Program":
        return Program(self.command, seconds or self.timeout)

    def close(self, patience: float = PARTING) -> None:
        process, self._process = self._process, None
        if process is not None:
            _end(process.popen, process.owner, patience)

    def _exchange(self, line: bytes) -> bytes:
        if self._process is None or self._process.owner != os.getpid():  # A fork needs its own.
            self._process = _Process(self.command)
        return self._process.exchange(line, self.timeout)

    def __reduce__(self) -> tuple[Any, ...]:
        return Program, (self.command, self.timeout)

    def __repr__(self) -> str:
        return PREFIX + shlex.join(self.command)


def plain(value: Any) -> Any:
    """A card, a view or a part of one, a step nearer to JSON."""
    if isinstance(value, Card) or not is_dataclass(value):
        return str(value)
    return {field.name: getattr(value, field.name) for field in fields(value)}


@dataclass(frozen=True)
class _Seat:
    program: Program
    game: int

    def act(self, view: AnyView, rng: np.random.Generator) -> Move:
        return self.program.act(view, rng, self.game)


class _Process:
    def __init__(self, command: Sequence[str]) -> None:
        # In a session of its own it misses our Ctrl-C, which would otherwise look like its fault.
        self.popen = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, start_new_session=True
        )
        self.owner, self._grace = os.getpid(), _START_UP
        self._watchdog = _Watchdog(self.popen)
        self._watchdog.start()
        weakref.finalize(self, _end, self.popen, self.owner, PARTING)

    def exchange(self, line: bytes, timeout: float) -> bytes:
        popen, watchdog = self.popen, self._watchdog
        assert popen.stdin and popen.stdout
        watchdog.deadline, self._grace = time.monotonic() + timeout + self._grace, 0
        with suppress(BrokenPipeError):
            popen.stdin.write(line + b"\n")
            popen.stdin.flush()
        answer = popen.stdout.readline(_MAX_LINE)
        status = None if answer else popen.wait()
        watchdog.deadline = math.inf
        if watchdog.fired:
            raise CribError(f"it gave no move within {timeout:g} s; does it flush each line?")
        if status is not None:
            raise CribError(f"its program ended, with status {status}")
        return answer


class _Watchdog(threading.Thread):
    """Kills a process that is late, which frees us from a blocked write or read.

    It polls, since waking a thread for each move would cost more than most moves do.
    """

    def __init__(self, popen: subprocess.Popen[bytes]) -> None:
        super().__init__(daemon=True)
        self.popen, self.deadline, self.fired = popen, math.inf, False

    def run(self) -> None:
        while self.popen.returncode is None and not self.fired:
            time.sleep(_POLL)
            if time.monotonic() > self.deadline:
                self.fired = True
                _kill(self.popen)


def _read_move(answer: bytes) -> Any:
    try:
        return json.loads(answer)
    except (RecursionError, ValueError):
        text = brief(answer.decode(errors="replace").strip())
        raise CribError(f"it wrote {text}, which is not JSON; log to standard error") from None


def _end(popen: subprocess.Popen[bytes], owner: int, patience: float) -> None:
    assert popen.stdin and popen.stdout
    if owner != os.getpid():
        return
    if patience:
        with suppress(OSError, subprocess.TimeoutExpired):
            popen.stdin.close()
            popen.wait(patience)
    _kill(popen)
    popen.wait()
    for pipe in (popen.stdin, popen.stdout):
        with suppress(OSError):
            pipe.close()


def _kill(popen: subprocess.Popen[bytes]) -> None:
    """With its children, which may hold its output open."""
    if popen.returncode is not None:  # Its number may be another's by now.
        return
    if sys.platform == "win32":
        popen.kill()
    else:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(popen.pid, signal.SIGKILL)
