"""`cmd:PROGRAM ARGS`: a player in any language, which reads views and writes moves as JSON."""

import json
import os
import shlex
import shutil
import weakref
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import fields, is_dataclass
from typing import Any

import numpy as np

from crib_env.cards import Card
from crib_env.checks import CribError, brief
from crib_env.events import Event
from crib_env.games import rules_of
from crib_env.players.view_player import ViewPlayer
from crib_env.programs.subprocesses import PARTING, LineProcess
from crib_env.storage.files import expand_home
from crib_env.views import AnyView, Move, seat_of

PROTOCOL_VERSION = 1
DEFAULT_TIMEOUT = 60.0
_START_UP = 30.0
"""By default, the seconds that a process has for its first move beyond the timeout."""
_EXTRAS = {"events", "seats"}
"""What a process may ask for, in place of its first move."""
_NUMBERS = 1 << 31
"""The numbers in a request stay below this, so that they fit an `int` in Java or C."""
_PAIRINGS_KEPT = 4
"""The number of pairings whose processes stay alive between rounds. Later pairings share one slot.
"""


class Program(ViewPlayer):
    """Has a process for each seat, started at the seat's first move and again after any fault."""

    def __init__(
        self,
        command: Sequence[str],
        timeout: float = DEFAULT_TIMEOUT,
        start_up: float | None = None,
    ) -> None:
        self.command, self.timeout, self.start_up = tuple(command), timeout, start_up or _START_UP
        self._processes: dict[int, _Process] = {}
        self._pairings: dict[Hashable, list[Program]] = {}
        self._games: set[int] = set()
        self._may_want_events = True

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

    @property
    def may_observe(self) -> bool:
        """Whether events must be kept for it.

        That is so until a process moves without asking for them.
        """
        return self._may_want_events

    def new_game(self) -> "_Seat":
        return (_ObservingSeat if self.may_observe else _Seat)(self)

    def act(self, view: AnyView, rng: np.random.Generator, game: int = 0) -> Move:
        return _Seat(self, game).act(view, rng)

    def limited(self, seconds: float | None) -> "Program":
        return Program(self.command, seconds or self.timeout, self.start_up)

    def with_start_up(self, seconds: float | None) -> "Program":
        return Program(self.command, self.timeout, seconds or self.start_up)

    def for_seatings(self, pairing: Hashable, seatings: int) -> Sequence["Program"]:
        if pairing not in self._pairings:
            if len(self._pairings) > _PAIRINGS_KEPT:
                for program in self._pairings.popitem()[1]:
                    program.close()
            self._pairings[pairing] = [self.limited(None) for _ in range(seatings)]
        return self._pairings[pairing]

    def close(self, patience: float = PARTING) -> None:
        processes, self._processes, pairings, self._pairings = (
            self._processes,
            {},
            self._pairings,
            {},
        )
        for process in processes.values():
            process.close(patience)
        for programs in pairings.values():
            for program in programs:
                program.close(patience)

    def _new_number(self, rng: np.random.Generator) -> int:
        """Return a random id for one seat of one game.

        A counter would reveal which deals are repeated.
        """
        number = int(rng.integers(1, _NUMBERS))
        while number in self._games:
            number = (number + len(self._games)) % (_NUMBERS - 1) + 1
        self._games.add(number)
        return number

    def _move(self, seat: "_Seat", view: AnyView, request: dict[str, Any]) -> Move:
        place = seat_of(view)
        process = self._processes.get(place)
        # A forked process must start programs of its own.
        if process is None or process.owner != os.getpid():
            process = self._processes[place] = _Process(self.command)
        try:
            answer = self._answer(process, seat.prepare(process, request))
            is_wish = isinstance(answer, dict) and answer and answer.keys() <= _EXTRAS
            if is_wish and not process.has_moved:
                process.wants_events = answer.get("events") is True
                process.ended = [] if answer.get("seats") is True else None
                answer = self._answer(process, seat.prepare(process, request))
            process.has_moved, self._may_want_events = True, process.wants_events
            return rules_of(view).moves.legal(view, answer)
        except BaseException:
            self._processes.pop(place, None)
            # After a fault, a late answer could be taken for the next one, so the process is ended.
            process.close(patience=0)
            raise

    def _answer(self, process: "_Process", request: bytes) -> Any:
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


def close_player(player: object, patience: float = PARTING) -> None:
    """End the processes of a `Program`, each after `patience` seconds. Other players have none."""
    if isinstance(player, Program):
        player.close(patience)


def split_command(text: str, windows: bool) -> list[str]:
    """The words, as a POSIX shell reads them. On Windows a backslash is part of a path."""
    lexer = shlex.shlex(text, posix=True)
    lexer.whitespace_split, lexer.commenters, lexer.escape = True, "", "" if windows else "\\"
    return list(lexer)


def json_ready(value: Any) -> Any:
    """Convert a card, a view or a part of one to plainer values, for `json.dumps`."""
    if isinstance(value, Card) or not is_dataclass(value):
        return str(value)
    return {field.name: getattr(value, field.name) for field in fields(value)}


class _Process(LineProcess):
    has_moved = wants_events = False
    ended: list[int | None] | None = None
    """If it asked for "seats": its games that have ended since its last request."""


class _Seat:
    """One seat of one game."""

    def __init__(self, program: Program, game: int | None = None) -> None:
        self._program, self._game, self._env = program, game, ""
        self._generator: Mapping[str, Any] | None = None
        self._known_to: _Process | None = None

    def act(self, view: AnyView, rng: np.random.Generator) -> Move:
        if self._game is None:
            self._generator = rng.bit_generator.state
            self._game = self._program._new_number(rng)
        self._env = view.env
        request = {"seed": int(rng.integers(_NUMBERS))} | json_ready(view)
        return self._program._move(self, view, request)

    def prepare(self, process: _Process, request: dict[str, Any]) -> bytes:
        """Send a process the events that come before a request, and return the request's line."""
        self.send_events(process)
        if (ended := process.ended) is not None:
            request = request | {"ended": [ended.pop() for _ in range(len(ended))]}
            if self._generator is not None and process is not self._known_to:
                self._known_to, request["generator"] = process, self._generator
                # The engine lets go of a seat however its game ends: by a win, forfeit or reset.
                weakref.finalize(self, ended.append, self._game)
        return self._line(request)

    def send_events(self, process: _Process) -> None:
        """Tell the process that is to move what it has not heard of this game, if it asked."""

    def _line(self, content: dict[str, Any]) -> bytes:
        head = {"version": PROTOCOL_VERSION, "env": self._env, "game": self._game}
        return json.dumps(head | content, default=json_ready).encode()


class _ObservingSeat(_Seat):
    """A seat that keeps its game's events, to send them again to a restarted process."""

    def __init__(self, program: Program) -> None:
        super().__init__(program)
        self._events: list[Event] = []
        self._process: _Process | None = None
        self._sent = 0

    def observe(self, event: Event) -> None:
        self._events.append(event)
        if self._process is not None:
            self.send_events(self._process)

    def send_events(self, process: _Process) -> None:
        if process is not self._process:
            self._process, self._sent = process, 0
        if process.wants_events:
            for event in self._events[self._sent :]:
                process.tell(self._line({"event": event}))
            self._sent = len(self._events)
