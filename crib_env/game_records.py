"""Game records: JSON Lines, one self-contained game a line. docs/playing.md gives the format."""

import io
import json
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache, lru_cache
from itertools import pairwise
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
"""The bytes with which every line that this library writes begins."""
MAX_LINE = 1 << 20
"""The longest line allowed, in characters. A game to 121 points takes about 1,000 characters."""
MAX_FILE = 1 << 34
"""The largest file allowed, in bytes."""
_KEYS = ("env", "env_args", "agents", "seed", "stream", "row", "finished", "scores", "moves")
"""The JSON keys of a record that follow "version", in the order written."""


@dataclass(frozen=True)
class GameRecord:
    """The record of one game, finished or not. The seed, stream and row determine its cards."""

    env: str
    """The game's environment id."""
    env_args: dict[str, Any]
    """The game's keyword arguments."""
    agents: tuple[str, ...]
    """The players' names, by seat."""
    seed: Whole
    """The seed of the batch that dealt the game."""
    stream: str
    """A name mixed into the seed, such as "tournament". Different names give different deals."""
    row: Whole
    """The game's index in the batch that dealt it."""
    moves: tuple[str, ...]
    """All seats' moves in order, as in "5H KD", "3 4", "pile 0" or "forfeit"."""
    scores: tuple[Whole, ...]
    """Each side's score after the last move."""
    finished: StrictBool = True
    """Whether the game is over. An unfinished game can be continued."""
    source: str = field(default="the record", compare=False, repr=False)
    """The file and line that the record was read from, for error messages."""

    @classmethod
    def of(cls, game: Game, agents: Sequence[str]) -> "GameRecord":
        """Return the record of a game so far.

        Args:
            game: A game whose cards come from its seed alone.
            agents: A name for each seat.
        """
        if not game.dealt_by_seed:
            raise CribError("a game that was set up or resampled has no record: no seed gives it")
        return cls(
            env=game.rules.id,
            env_args=_env_args(game.rules),
            agents=tuple(check_list("agents", agents, "a list with a name for each seat")),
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
            source: The file and line that it was read from, for error messages.
        """
        with errors_at(source):
            # The field `finished` has a default, but a line that leaves it out must be refused.
            keys = {"finished": None} | _read_object(line) | {"source": source}
            return read_versioned(keys, cls, VERSION, "version")

    def to_line(self) -> str:
        """Return the record as one line of ASCII, with its newline."""
        keys = {"version": VERSION} | {key: getattr(self, key) for key in _KEYS}
        return json.dumps(keys, separators=(",", ":")) + "\n"

    def steps(self) -> Iterator[Game]:
        """Replay the record, and yield the same `Game` object before each move and at the end."""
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
        """Return the game after its last move. Raise an error if the record breaks the rules."""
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
    """Collects a batch's moves as they are made, to write game records without replaying them."""

    def __init__(self, rules: Rules, games: Array) -> None:
        self._rules, self._games = rules, games
        self._rows, self._keys = [np.empty(0, np.int64)], [np.empty(0, np.int64)]

    def add_moves(self, rows: Array, codes: Array) -> None:
        """Store one move for each game in `rows`. `Seating.on_moves` calls this before the step."""
        keys, made = np.full(len(rows), orders.FORFEIT), codes != orders.FORFEIT
        keys[made] = self._rules.moves.keys(self._games, rows[made], codes[made])
        self._rows.append(rows.copy())
        self._keys.append(keys)

    def lines(
        self, agents: Iterable[Sequence[str]], seed: int, stream: str, rows: Iterable[int]
    ) -> str:
        """Return the finished games as JSON Lines. `agents` and `rows` have an entry per game."""
        rules, played_in = self._rules, np.concatenate(self._rows)
        # Sort the moves by game. A small dtype lets NumPy use radix sort, which is much faster.
        order = played_in.astype(np.min_scalar_type(len(self._games))).argsort(kind="stable")
        keys = np.concatenate(self._keys)[order] - orders.FORFEIT  # `bincount` needs keys >= 0.
        spell, used = _speller(rules), enumerate(np.bincount(keys).tolist(), orders.FORFEIT)
        spelt = np.array([spell(key) if times else None for key, times in used], object)
        moves = spelt[keys].tolist()
        spans = pairwise([0, *np.bincount(played_in, minlength=len(self._games)).cumsum().tolist()])

        # A GameRecord is slow to make, so games with the same players share a cached JSON prefix.
        @cache
        def start_of(*names: str) -> str:
            record = GameRecord(rules.id, _env_args(rules), names, seed, stream, 0, (), ())
            return record.to_line().rpartition('"row"')[0]

        lines = []
        for game, (first, end), names, row in zip(self._games, spans, agents, rows, strict=True):
            scores, made = ",".join(map(str, rules.scores(game))), ",".join(moves[first:end])
            rest = f'"row":{row},"finished":true,"scores":[{scores}],"moves":[{made}]}}\n'
            lines.append(start_of(*names) + rest)
        return "".join(lines)


@lru_cache(maxsize=8)
def _speller(rules: Rules) -> Callable[[int], str]:
    """Return a function that turns a move's integer from `Moves.keys` into quoted JSON text."""
    of_key = rules.moves.of_key
    return cache(lambda key: f'"{FORFEIT if key == orders.FORFEIT else spell_move(of_key(key))}"')


def _env_args(rules: Rules) -> dict[str, Any]:
    given = {name: value for name, value in rules.arguments.items() if value is not None}
    return json.loads(json.dumps(given))  # Turn tuples into lists, as reading a line does.


def read_records(path: str | os.PathLike[str], replay: bool = True) -> Iterator[GameRecord]:
    """Yield a file's games one at a time. A damaged line raises only once it is reached.

    Args:
        path: A file of game records.
        replay: Whether to check each game's moves by replaying it. False is quicker.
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
        number: The game's position in the file.
    """
    wanted, games = check_int("the game's number", number, 1), 0
    for games, (line_number, line) in enumerate(read_lines(Path(path)), 1):
        if games == wanted:
            return GameRecord.from_line(line, f"{path}, line {line_number}")
    raise CribError(f"{path} has no game {wanted}: it holds {games or 'none'}")


def read_lines(path: Path) -> Iterator[tuple[int, str]]:
    """Yield the line number and the text of each non-blank line in a file."""
    with errors_in("read", path), path.open("rb") as file:
        if path.stat().st_size > MAX_FILE:
            raise CribError(f"{path} is larger than the limit of {MAX_FILE:,} bytes; split it")
        # Replace undecodable bytes with U+FFFD, so that a damaged line does not spoil the others.
        text = io.TextIOWrapper(file, json.detect_encoding(file.peek(4)), errors="replace")
        for number, line in enumerate(iter(lambda: text.readline(MAX_LINE + 1), ""), 1):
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
