"""Game records: JSON Lines, one self-contained game a line. docs/playing.md gives the format."""

import io
import json
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, fields
from functools import cache, lru_cache
from itertools import count, pairwise
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import StrictBool

from crib_env.arrays import Array
from crib_env.checks import CribError, brief, check_int, check_list, errors_at
from crib_env.core import state as orders
from crib_env.game import Game
from crib_env.games import Rules, make_rules
from crib_env.notation import FORFEIT, spell_move
from crib_env.storage.files import errors_in
from crib_env.storage.formats import Whole, as_whole, read_versioned

__all__ = ["GameRecord", "read_record", "read_records"]

VERSION = 1
LINE_START = b'{"version":%d,' % VERSION
"""How each line that we write begins."""
MAX_LINE = 1 << 20
"""The longest line allowed, in characters. A game to 121 takes about a thousand."""
MAX_FILE = 1 << 34
"""The largest file allowed, in bytes."""


@dataclass(frozen=True)
class _Line:
    """The keys of a line, in the order written."""

    env: str
    env_args: dict[str, Any]
    agents: tuple[str, ...]
    seed: Whole
    stream: str
    row: Whole
    finished: StrictBool
    scores: tuple[Whole, ...]
    moves: tuple[str, ...]


_KEYS = [key.name for key in fields(_Line)]


@dataclass(frozen=True)
class GameRecord:
    """One game, finished or not. The seed, stream and row give its cards."""

    env: str
    """The game's environment id."""
    env_args: dict[str, Any]
    """The game's keyword arguments."""
    agents: tuple[str, ...]
    """The players' names, by seat."""
    seed: int
    """The seed of the batch that dealt the game."""
    stream: str
    """The name of the seed's random stream that dealt the game, such as "tournament"."""
    row: int
    """The game's row in that batch."""
    moves: tuple[str, ...]
    """All seats' moves in order, as in "5H KD", "3 4", "pile 0" or "forfeit"."""
    scores: tuple[int, ...]
    """Each side's score after the last move."""
    finished: bool = True
    """False for a game that can go on."""
    source: str = field(default="the record", compare=False, repr=False)
    """Where it was read, for messages."""

    @classmethod
    def of(cls, game: Game, agents: Sequence[str]) -> "GameRecord":
        """The record of a game so far.

        Args:
            game: One whose cards come from its seed alone.
            agents: A name for each seat.
        """
        if not game.dealt_by_seed:
            raise CribError("a game that was set up or resampled has no record: no seed gives it")
        names = check_list("agents", agents, "a list with a name for each seat")
        return cls(
            env=game.rules.id,
            env_args=_env_args(game.rules),
            agents=tuple(names),
            seed=game.seed,
            stream=game.stream,
            row=game.row,
            moves=tuple(game.moves),
            scores=game.scores,
            finished=game.over,
        )

    @classmethod
    def from_line(cls, line: str, source: str = "the record") -> "GameRecord":
        """Parse a line and validate its format. Its moves are not checked until `replay`.

        Args:
            line: One JSON object.
            source: Where it was read, for messages.
        """
        with errors_at(source):
            return cls(
                **vars(read_versioned(_read_object(line), _Line, VERSION, "version")), source=source
            )

    def to_line(self) -> str:
        """Return the record as one line of ASCII, with its newline."""
        keys = {"version": VERSION} | {key: getattr(self, key) for key in _KEYS}
        return json.dumps(keys, separators=(",", ":")) + "\n"

    def steps(self) -> Iterator[Game]:
        """Replay the record, yielding one `Game` before each move and after checking its end."""
        with errors_at(self.source):
            rules = make_rules(self.env, **self.env_args)
            if len(self.agents) != rules.seats:
                raise CribError(f"agents must name {rules.seats}, one a seat: {brief(self.agents)}")
            game = Game(
                env=rules.id, seed=self.seed, stream=self.stream, row=self.row, **rules.arguments
            )
        for number, move in enumerate(self.moves, 1):
            yield game
            with errors_at(f"{self.source}, move {number}"):
                game.repeat(move)
        with errors_at(f"{self.source}, after move {len(self.moves)}"):
            self._check_end(game)
        yield game

    def replay(self) -> Game:
        """The game after its last move. A record that the rules contradict is refused."""
        *_, game = self.steps()
        return game

    def _repr_html_(self) -> str:
        from crib_env.rendering.html.table import for_notebook

        ending = "at the end" if self.finished else "unfinished"
        caption = f"{self.env}: {' v '.join(self.agents)}, {ending}, after {len(self.moves)} moves"
        return for_notebook(self.replay().view(0), caption, self.agents)

    def _check_end(self, game: Game) -> None:
        if game.over != self.finished:
            truth = "is over" if game.over else "goes on, so moves are missing"
            raise CribError(f"finished is {json.dumps(self.finished)}, but the game {truth}")
        if game.scores != tuple(self.scores):
            raise CribError(
                f"the moves give the scores {list(game.scores)}, not {brief(list(self.scores))}; "
                "the record has been changed"
            )


class Recorder:
    """Names a batch's moves as they are made, so that its records need no replay."""

    def __init__(self, rules: Rules, games: Array) -> None:
        self._rules, self._games = rules, games
        self._rows, self._keys = [np.empty(0, np.int64)], [np.empty(0, np.int64)]

    def add_moves(self, rows: Array, codes: Array) -> None:
        """Record some moves. Assign this method to `Seating.on_moves`."""
        keys, made = np.full(len(rows), orders.FORFEIT), codes != orders.FORFEIT
        keys[made] = self._rules.moves.keys(self._games, rows[made], codes[made])
        self._rows.append(rows.copy())
        self._keys.append(keys)

    def records(
        self, agents: Iterable[Sequence[str]], seed: int, stream: str, rows: Iterable[int]
    ) -> Iterator[GameRecord]:
        """Yield a record of each finished game. `agents` and `rows` have an entry for each."""
        rules, played_in = self._rules, np.concatenate(self._rows)
        keys, which = np.unique(np.concatenate(self._keys), return_inverse=True)
        spelt = np.array([*map(_speller(rules), keys.tolist())], object)
        moves = spelt[which[played_in.argsort(kind="stable")]].tolist()
        spans = pairwise([0, *np.bincount(played_in, minlength=len(self._games)).cumsum().tolist()])
        env_args = _env_args(rules)
        for game, (start, end), names, row in zip(self._games, spans, agents, rows, strict=True):
            yield GameRecord(
                env=rules.id,
                env_args=env_args,
                agents=tuple(names),
                seed=seed,
                stream=stream,
                row=row,
                moves=tuple(moves[start:end]),
                scores=rules.scores(game),
            )


@lru_cache(maxsize=8)
def _speller(rules: Rules) -> Callable[[int], str]:
    """Return a function that converts a move's key to its text."""
    return cache(
        lambda key: FORFEIT if key == orders.FORFEIT else spell_move(rules.moves.of_key(key))
    )


def _env_args(rules: Rules) -> dict[str, Any]:
    given = {name: value for name, value in rules.arguments.items() if value is not None}
    return json.loads(json.dumps(given))  # Tuples become lists, as when read.


def read_records(path: str | os.PathLike[str], replay: bool = True) -> Iterator[GameRecord]:
    """The games of a file, one at a time, so that those before a damaged line still arrive.

    Args:
        path: A file of game records.
        replay: False is quicker, and leaves the check of a game's moves to its `replay`.
    """
    for number, line in read_lines(Path(path)):
        record = GameRecord.from_line(line, f"{path}, line {number}")
        if replay:
            record.replay()
        yield record


def read_record(path: str | os.PathLike[str], number: int = 1) -> GameRecord:
    """Read one game of a file, counted from 1, even if other lines are damaged.

    Args:
        path: A file of game records.
        number: Which game.
    """
    wanted, games = check_int("the game's number", number, 1), 0
    for games, (line_number, line) in enumerate(read_lines(Path(path)), 1):
        if games == wanted:
            return GameRecord.from_line(line, f"{path}, line {line_number}")
    raise CribError(f"{path} has no game {wanted}: it holds {games or 'none'}")


def read_lines(path: Path) -> Iterator[tuple[int, str]]:
    """The lines that are not blank, with their numbers."""
    with errors_in("read", path), path.open("rb") as file:
        if path.stat().st_size > MAX_FILE:
            raise CribError(f"{path} is larger than the limit of {MAX_FILE:,} bytes; split it")
        # A bad byte is replaced here and refused with its line, so earlier lines survive it.
        text = io.TextIOWrapper(file, json.detect_encoding(file.peek(4)), errors="replace")
        for number in count(1):
            if not (line := text.readline(MAX_LINE + 1)):
                return
            if len(line.removesuffix("\n")) > MAX_LINE:
                raise CribError(
                    f"{path}, line {number}: longer than the limit of {MAX_LINE:,} characters; "
                    "a record has one game a line"
                )
            # Concatenated files may each start with a byte-order mark or, from DOS, end in Ctrl-Z.
            if content := line.strip().strip("\ufeff\x1a").strip():
                yield number, content


def _read_object(line: str) -> dict[str, Any]:
    if "\ufffd" in line:
        raise CribError("not Unicode text; give a file of game records, saved as UTF-8")
    try:
        value = json.loads(line, parse_float=lambda text: as_whole(float(text)))
    except (RecursionError, ValueError) as error:
        raise CribError(
            f"not a game record ({error}); a file of records has one JSON object a line, as "
            "`jq -c` writes it. Delete the line or restore the file"
        ) from None
    if not isinstance(value, dict):
        raise CribError(f"a line must be one game, a JSON object, not {brief(value)}")
    return value
