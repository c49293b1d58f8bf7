"""`cmd:PROGRAM ARGS`: a player in any language, which reads views and writes moves as JSON."""

import json
import os
import shlex
import shutil
import weakref
from collections.abc import Hashable, Sequence
from dataclasses import fields
from typing import Any

import numpy as np

from crib_env.cards import Card
from crib_env.checks import CribError, brief
from crib_env.events import Event
from crib_env.games import Rules, rules_of
from crib_env.players.choosers import Chooser
from crib_env.players.interface import Player
from crib_env.players.view_player import ViewChooser
from crib_env.programs.subprocesses import GRACE_PERIOD, LineProcess
from crib_env.storage.files import expand_home
from crib_env.views import AnyView, Move, seat_of

PROTOCOL_VERSION = 1
_EXTRAS = {"events", "seats"}
"""The JSON protocol's optional features. A program can ask for them in its first reply."""
_NUMBERS = 1 << 31
"""Game ids and seeds sent to a program stay below this, so that they fit an `int` in Java or C."""
_PAIRINGS_KEPT = 4
"""A tournament keeps a program's processes alive for this many matches, plus the latest match."""


class Program(Player):
    """An external program as a player. It runs one process per seat, restarted after any error."""

    def __init__(self, command: Sequence[str], timeout: float = 60, start_up: float = 30) -> None:
        """A process has `timeout` seconds for each move, and `start_up` more for its first."""
        self.command, self.timeout, self.start_up = tuple(command), timeout, start_up
        self.may_observe = True  # Becomes False if the program moves without asking for events.
        self._processes: dict[int, _Process] = {}
        self._pairings: dict[Hashable, list[Program]] = {}
        self._game_ids: set[int] = set()

    @classmethod
    def from_command(cls, text: str) -> "Program":
        try:
            words = split_command(text, windows=os.name == "nt")
        except ValueError as error:
            raise CribError(f"cannot read the command {brief(text)}: {error}") from None
        if not words:
            raise CribError("cmd: needs a program after it, as in 'cmd:python my_agent.py'")
        program = expand_home(words[0])
        if shutil.which(program) is None:
            raise CribError(f"cannot run {brief(words[0])}: it is not found, or is not executable")
        return cls([program, *words[1:]])

    def chooser(self, rules: Rules) -> Chooser:
        return ViewChooser(self, rules)

    def new_game(self) -> "_Seat":
        return (_ObservingSeat if self.may_observe else _Seat)(self)

    def act(self, view: AnyView, rng: np.random.Generator) -> Move:
        return _Seat(self, game=0).act(view, rng)

    def limited(self, seconds: float | None, start_up: float | None = None) -> "Program":
        return Program(self.command, seconds or self.timeout, start_up or self.start_up)

    def for_seatings(self, pairing: Hashable, seatings: int) -> Sequence["Program"]:
        if pairing not in self._pairings:
            if len(self._pairings) > _PAIRINGS_KEPT:
                for program in self._pairings.popitem()[1]:
                    program.close()
            self._pairings[pairing] = [self.limited(None) for _ in range(seatings)]
        return self._pairings[pairing]

    def close(self, patience: float = GRACE_PERIOD) -> None:
        while self._processes:
            self._processes.popitem()[1].close(patience)
        while self._pairings:
            for program in self._pairings.popitem()[1]:
                program.close(patience)

    def _new_game_id(self, rng: np.random.Generator) -> int:
        """Return a random game id. Consecutive ids would reveal which games have the same cards."""
        number = int(rng.integers(1, _NUMBERS))
        while number in self._game_ids:
            number = (number + len(self._game_ids)) % (_NUMBERS - 1) + 1
        self._game_ids.add(number)
        return number

    def _move(self, seat: "_Seat", view: AnyView, request: dict[str, Any]) -> Move:
        process = self._processes.get(place := seat_of(view))
        if process is None or process.owner != os.getpid():  # After a fork, start a new process.
            process = self._processes[place] = _Process(self.command)
        try:
            answer = self._ask(process, seat.prepare(process, request))
            wants_extras = isinstance(answer, dict) and answer and answer.keys() <= _EXTRAS
            if wants_extras and not process.has_moved:
                process.wants_events = answer.get("events") is True
                process.ended = [] if answer.get("seats") is True else None
                answer = self._ask(process, seat.prepare(process, request))
            process.has_moved, self.may_observe = True, process.wants_events
            return rules_of(view).moves.legal(view, answer)
        except BaseException:
            # End the process, since a late answer could be taken for the answer to a later request.
            self._processes.pop(place, None)
            process.close(patience=0)
            raise

    def _ask(self, process: "_Process", request: bytes) -> Any:
        start_up = 0 if process.has_moved else self.start_up
        if (answer := process.ask(request, self.timeout + start_up)) is None:
            more = f" and the {start_up:g} s for its start-up" if start_up else ""
            raise CribError(
                f"it gave no move within {self.timeout:g} s{more}; does it flush each line?"
            )
        try:
            return json.loads(answer)
        except (RecursionError, ValueError):
            text = brief(answer.decode(errors="replace").strip())
            raise CribError(f"it wrote {text}, which is not JSON; log to standard error") from None

    def __reduce__(self) -> tuple[Any, ...]:
        return Program, (self.command, self.timeout, self.start_up)

    def __repr__(self) -> str:
        return f"cmd:{shlex.join(self.command)}"


def split_command(text: str, windows: bool) -> list[str]:
    """Split a command as a POSIX shell does, but on Windows keep backslashes as parts of paths."""
    lexer = shlex.shlex(text, posix=True)
    lexer.whitespace_split, lexer.commenters, lexer.escape = True, "", "" if windows else "\\"
    return list(lexer)


def json_ready(value: Any) -> Any:
    """Convert a card, a view or a part of one to plainer values, for `json.dumps`."""
    if isinstance(value, Card):
        return repr(value)
    return {field.name: getattr(value, field.name) for field in fields(value)}


_to_json = json.JSONEncoder(default=json_ready, check_circular=False).encode


class _Process(LineProcess):
    has_moved = wants_events = False
    ended: list[int | None] | None = None
    """Ids of the games that ended since the last request. None if the "seats" feature is off."""


class _Seat:
    """A program's player in one seat of one game. It writes the messages for that seat."""

    def __init__(self, program: Program, game: int | None = None) -> None:
        self._program, self._game, self._env = program, game, ""
        self._generator: object = None
        self._process: _Process | None = None
        self._events: list[Event] = []
        self._sent = 0

    def act(self, view: AnyView, rng: np.random.Generator) -> Move:
        if self._game is None:
            self._generator = rng.bit_generator.state
            self._game = self._program._new_game_id(rng)
        self._env = view.env
        request = {"seed": int(rng.integers(_NUMBERS))} | json_ready(view)
        return self._program._move(self, view, request)

    def prepare(self, process: _Process, request: dict[str, Any]) -> bytes:
        """Send a process any game events it has missed, and return `request` encoded as JSON."""
        # A process that has not moved yet, or was restarted, must be sent all this game's events.
        if is_new := process is not self._process or not process.has_moved:
            self._process, self._sent = process, 0
        self._send_events()
        if (ended := process.ended) is not None:
            request = request | {"ended": [ended.pop() for _ in range(len(ended))]}
            if is_new and self._generator is not None:
                request["generator"] = self._generator
                # This `_Seat` is freed however its game ends, so use that to detect the end.
                weakref.finalize(self, ended.append, self._game)
        return self._line(request)

    def _send_events(self) -> None:
        if self._process is not None and self._process.wants_events:
            for event in self._events[self._sent :]:
                self._process.tell(self._line({"event": event}))
            self._sent = len(self._events)

    def _line(self, content: dict[str, Any]) -> bytes:
        head = {"version": PROTOCOL_VERSION, "env": self._env, "game": self._game}
        return _to_json(head | content).encode()


class _ObservingSeat(_Seat):
    def observe(self, event: Event) -> None:
        self._events.append(event)  # Keep the events, to resend them if the process restarts.
        self._send_events()
