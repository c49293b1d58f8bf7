"""One game of cribbage, played move by move."""

import copy
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from crib_env.cards import DECK, Card, Cards, from_bits
from crib_env.checks import CribError, brief, check_int
from crib_env.core.cribbage.resampling import resample
from crib_env.core.pegging import NOBODY
from crib_env.events import Event, EventLog
from crib_env.games.cribbage import Cribbage
from crib_env.table import Table
from crib_env.views import View


@dataclass(frozen=True)
class State:
    """Every card of the present deal, hidden or not: for critics and debugging, not players."""

    hands: tuple[tuple[Card, ...], ...]
    """The cards still held, by seat."""
    discarded: tuple[tuple[Card, ...], ...]
    crib: tuple[Card, ...]
    starter: Card
    """Known here before it is turned."""


class Game:
    """Cribbage for two to four players.

    Go, the cut, the show and the next deal happen by themselves. `dealer`, `scores` and `deals`
    set up a position; each deal is `(hands by seat, starter)`, with three players optionally
    followed by the crib's card from the deck. After them the seeded shuffle goes on.
    """

    def __init__(
        self,
        players: int = 2,
        target: int = 121,
        seed: int | None = None,
        *,
        dealer: int | None = None,
        scores: Sequence[int] | None = None,
        deals: Iterable[Sequence[Any]] | None = None,
    ) -> None:
        self._rules = Cribbage(target=target, players=players)
        set_up = self._rules.read_set_up({"dealer": dealer, "scores": scores, "deals": deals})
        self._table = Table(self._rules, 1)
        self._table.games["logging"] = 1
        self._table.seed(seed)
        self._table.start(self._table.rows, set_up)
        self._log = EventLog(self._rules.sides)
        self._log.take_from(self._record)

    @property
    def _record(self) -> Any:
        return self._table.games[0]

    @property
    def players(self) -> int:
        return self._rules.players

    @property
    def target(self) -> int:
        return self._rules.target

    @property
    def over(self) -> bool:
        return bool(self._record["over"])

    @property
    def to_move(self) -> int | None:
        return _seat(self._record["to_move"])

    @property
    def dealer(self) -> int:
        return int(self._record["dealer"])

    @property
    def scores(self) -> tuple[int, ...]:
        """One entry a side. A side is a seat, or with four players `seat % 2`."""
        return tuple(self._record["scores"].tolist()[: self._rules.sides])

    @property
    def winner(self) -> int | None:
        return _seat(self._record["winner"])

    @property
    def events(self) -> tuple[Event, ...]:
        """All that has happened, and why each point was scored."""
        return self._log.events

    def view(self, seat: int | None = None) -> View:
        """What a seat may know: by default the seat to move, or seat 0 once the game is over."""
        seat = (self.to_move or 0) if seat is None else self._check_seat(seat)
        return self._rules.view(self._record, seat)

    def play(self, move: Cards) -> None:
        """Throw these cards or lay this card. An illegal move changes nothing."""
        code = self._rules.to_code(self.view(), move)
        self._table.step(self._table.rows, np.array([code]))
        self._log.take_from(self._record)

    def clone(self) -> "Game":
        twin = copy.copy(self)
        twin._table, twin._log = self._table.clone(), self._log.copy()
        return twin

    def resample(self, seat: int, rng: np.random.Generator) -> "Game":
        """A copy in which the cards hidden from `seat`, and the later deals, are drawn afresh.

        The draw is uniform over the deals that agree with all that the seat saw, gos included.
        """
        seat = self._check_seat(seat)
        if not isinstance(rng, np.random.Generator):
            raise CribError(f"rng must come from numpy.random.default_rng(), not {brief(rng)}")
        twin = self.clone()
        twin._table.drop_set_up(0)
        # Pegging shows every hand, so only a counted crib leaves nothing hidden.
        if not (self.over and self.events[-2].kind == "crib"):
            resample(twin._record, seat, int(rng.integers(1 << 63)))
        return twin

    def state(self) -> State:
        record = self._record
        return State(
            hands=tuple(map(from_bits, record["hands"][: self.players])),
            discarded=tuple(map(from_bits, record["thrown"][: self.players])),
            crib=from_bits(record["crib"]),
            starter=DECK[record["starter"]],
        )

    def __repr__(self) -> str:
        status = f"won by {self.winner}" if self.over else f"seat {self.to_move} to move"
        return f"<Game {'-'.join(map(str, self.scores))} of {self.target}, {status}>"

    def _check_seat(self, seat: int) -> int:
        return check_int("seat", seat, 0, self.players - 1)


def _seat(stored: int) -> int | None:
    return None if stored == NOBODY else int(stored)
