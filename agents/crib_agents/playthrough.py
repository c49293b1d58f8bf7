"""One game of any kind, made move by move, with its moves written as people read them."""

import re
import unicodedata
from typing import Any

import numpy as np

from crib_env.checks import IllegalMove, check_choice, check_int
from crib_env.core import records
from crib_env.events import Event, EventLog
from crib_env.games import Rules
from crib_env.table import STREAMS, Table
from crib_env.views import Move

FORFEIT = "forfeit"
"""Stands in a record for the move of a player that gave the game up."""

_PLACE = re.compile(r"(?:(pile|p)|([0-9]))[\s,;:-]*([0-9])", re.IGNORECASE)


def spell_move(move: Move) -> str:
    """A move as text: "5H 6D", "5H", "3 4" or "pile 0"."""
    return " ".join(map(str, move))


def read_move(rules: Rules, view: Any, text: str) -> Move:
    """The legal move that a text means. Places may be as short as "34" and "p0"."""
    if place := _PLACE.fullmatch(unicodedata.normalize("NFKC", text).strip(" \t()[]")):
        pile, row, last = place.groups()
        return rules.legal_move(view, ("pile" if pile else int(row), int(last)))
    return rules.legal_move(view, text)


class Playthrough:
    """The first game that `Table.seed(seed, stream, indices=[row])` gives."""

    def __init__(self, rules: Rules, seed: int, stream: str = "play", row: int = 0) -> None:
        self.rules = rules
        self.seed = check_int("seed", seed, 0)
        self.stream = check_choice("stream", stream, STREAMS)
        self.row = check_int("row", row, 0, (1 << 63) - 1)
        self.moves: list[str] = []
        self._table = Table(rules, 1)
        self._game = self._table.games[0]
        self._table.seed(self.seed, self.stream, indices=np.array([self.row]))
        self._table.shuffle(self._table.rows)
        self._log = None
        if "logging" in rules.core.RECORD.names:
            self._game["logging"], self._log = 1, EventLog(len(self.scores))
        self._step(records.START)

    @property
    def over(self) -> bool:
        return bool(self._game["over"])

    @property
    def to_move(self) -> int | None:
        return None if self.over else int(self._game["to_move"])

    @property
    def scores(self) -> tuple[int, ...]:
        """One entry a side; a solitaire has one."""
        results = self.rules.results(self._table.games, self._table.rows)
        return tuple(results["scores" if "scores" in results else "score"].ravel().tolist())

    @property
    def events(self) -> tuple[Event, ...]:
        """Empty in a solitaire, whose view tells everything."""
        return () if self._log is None else self._log.events

    def view(self, seat: int | None = None) -> Any:
        """What a seat may know: by default the seat to move, or seat 0 once the game is over."""
        seat = (self.to_move or 0) if seat is None else seat
        return self.rules.view(self._game, check_int("seat", seat, 0, self.rules.seats - 1))

    def play(self, move: Any) -> None:
        """Make a move, given as an agent gives it or as text. An illegal one changes nothing."""
        view, rules = self.view(), self.rules
        legal = read_move(rules, view, move) if isinstance(move, str) else move
        self._step(rules.to_code(view, legal))
        self.moves.append(spell_move(rules.read_move(legal)))

    def play_code(self, code: int) -> None:
        """Make a move given as `Table.on_moves` sees it."""
        if code == records.FORFEIT:
            return self.forfeit()
        view, rules = self.view(), self.rules
        # A code past the actions names the very card.
        exact = () if code < rules.n_actions else view.legal_moves
        move = next((move for move in exact if rules.to_code(view, move) == code), None)
        self.moves.append(spell_move(move or rules.to_move(view, code)))
        return self._step(code)

    def repeat(self, move: str) -> None:
        """Make a move as a record gives it."""
        if move == FORFEIT:
            self.forfeit()
        else:
            self.play(move)

    def forfeit(self) -> None:
        """The seat to move gives the game up."""
        if self.over:
            raise IllegalMove("there is nothing to forfeit: the game is over")
        self._step(records.FORFEIT)
        self.moves.append(FORFEIT)

    def _step(self, code: int) -> None:
        self._table.step(self._table.rows, np.array([code]))
        if self._log is not None:
            self._log.take_from(self._game)
