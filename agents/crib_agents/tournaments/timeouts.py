"""A limit on the time that a user's code may take over a move."""

import ctypes
import threading
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from crib_env.checks import CribError
from crib_env.players.agent_file import NetworkAgent
from crib_env.players.policy import PolicyAgent
from crib_env.players.program import Program
from crib_env.players.protocol import Agent, BatchPlayer


def runs_users_code(agent: Agent) -> bool:
    if isinstance(agent, PolicyAgent):
        return not isinstance(agent, NetworkAgent)
    return not isinstance(agent, BatchPlayer)


def with_timeout(agent: Agent, seconds: float | None) -> Agent:
    """Built-in players are exempt: they never hang, and their first move may have to compile."""
    if isinstance(agent, Program):
        return Program(agent.command, seconds or agent.timeout)
    if seconds is None or not runs_users_code(agent):
        return agent
    if isinstance(agent, PolicyAgent):
        return replace(agent, policy=partial(_within, seconds, agent.policy))
    return _Timed(agent, seconds)


@dataclass(frozen=True)
class _Timed:
    agent: Any
    seconds: float

    def new_game(self) -> "_Timed":
        if not hasattr(self.agent, "new_game"):
            return self
        return _Timed(_within(self.seconds, self.agent.new_game), self.seconds)

    def act(self, view: Any, rng: np.random.Generator) -> Any:
        return _within(self.seconds, self.agent.act, view, rng)


def _within(seconds: float, function: Callable[..., Any], *args: Any) -> Any:
    """Calls the function in a thread of its own: an alarm signal cannot reach a Dask task."""
    answer: Future[Any] = Future()

    def call() -> None:
        try:
            answer.set_result(function(*args))
        except BaseException as error:
            answer.set_exception(error)

    thread = threading.Thread(target=call, daemon=True)
    thread.start()
    thread.join(seconds)
    if answer.done():
        return answer.result()
    # Left alone, a thread in an endless loop would slow every later move.
    ctypes.pythonapi.PyThreadState_SetAsyncExc(
        ctypes.c_ulong(thread.ident or 0), ctypes.py_object(SystemExit)
    )
    raise CribError(f"it gave no move within {seconds:g} s")
