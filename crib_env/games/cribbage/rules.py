"""The `Rules` class of cribbage, and the base class that it shares with the pegging game."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from types import ModuleType
from typing import Any, ClassVar

import numpy as np

from crib_env.arrays import Array
from crib_env.cards import DECK, SUITLESS, Card, from_bits
from crib_env.checks import CribError, check_choice, check_int, check_list
from crib_env.core import cribbage
from crib_env.core.batch import Loops, loops, pick_for_games
from crib_env.core.cards import FULL_DECK_BITS
from crib_env.core.cribbage import expected, observation
from crib_env.core.cribbage.rules import LAY_CARD, STATE, put_results
from crib_env.core.kernel import Struct
from crib_env.core.pegging import NOBODY
from crib_env.core.rng import START_SCORES
from crib_env.core.state import Shapes
from crib_env.games.base import MAX_TARGET, Rules, Viewer
from crib_env.games.cribbage.events import CribbageLog
from crib_env.games.cribbage.rebuilder import CribbageRebuilder
from crib_env.games.cribbage.set_up import read_deal, read_scores
from crib_env.games.cribbage.view import CribbageMoves, viewer
from crib_env.games.set_up import SetUp
from crib_env.views import View


@dataclass(frozen=True)
class State:
    """Every card of the present deal, hidden or not. It is for critics and debugging only."""

    hands: tuple[tuple[Card, ...], ...]
    """The cards that each seat still holds."""
    discarded: tuple[tuple[Card, ...], ...]
    crib: tuple[Card, ...]
    starter: Card
    """The starter, even if it has not been turned yet."""


class TableGame(Rules):
    """The base of cribbage and of the pegging game, whose states have the same fields."""

    baselines: ClassVar = ("random", "greedy", "heuristic")

    @cached_property
    def viewer(self) -> Viewer:
        return viewer(getattr(self, "ranks", None))

    def new_log(self) -> CribbageLog:
        return CribbageLog(self.sides, SUITLESS if hasattr(self, "ranks") else DECK)

    def view(self, game: Struct, seat: int = 0) -> View:
        return self.viewer(np.frombuffer(game, STATE), 0, seat)

    def results(self, games: Array, rows: Array, seat: int = 0) -> dict[str, Array]:
        success, scores = np.empty(len(rows), np.bool_), np.empty((len(rows), self.sides), np.int64)
        put_results(games, rows, seat, success, scores)
        return {"is_success": success, "scores": scores}

    def scores(self, game: Struct) -> tuple[int, ...]:
        return tuple(game["scores"].tolist()[: self.sides])

    def _read_dealer(self, options: Mapping[str, Any]) -> int:
        dealer = options.get("dealer")
        return NOBODY if dealer is None else check_int("dealer", dealer, 0, self.players - 1)


@dataclass(frozen=True)
class Cribbage(TableGame):
    id: ClassVar = View.env
    core: ClassVar[ModuleType] = cribbage
    n_actions: ClassVar = LAY_CARD
    moves: ClassVar = CribbageMoves()
    rebuilder_class: ClassVar = CribbageRebuilder
    phases: ClassVar = ("discard", "peg")
    set_up_options: ClassVar = ("dealer", "scores", "deals")

    target: int = 121
    players: int = 2
    episode: str = "game"
    reward: str = "points"
    start_scores: Sequence[Sequence[int]] | None = None
    """Possible starting scores. Each game's seed picks one of them."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "players", check_int("players", self.players, 2, 4))
        object.__setattr__(self, "target", check_int("target", self.target, 1, MAX_TARGET))
        check_choice("episode", self.episode, ("game", "deal"))
        check_choice("reward", self.reward, ("points", "win", "expected"))
        if self.reward == "win" and self.episode == "deal":
            raise CribError('reward="win" needs episode="game": one deal seldom has a winner')
        if self.start_scores is not None:
            form = "a list such as [(0, 0), (90, 85)]"
            listed = check_list("start_scores", self.start_scores, form, any_order=True)
            if not listed:
                raise CribError("start_scores is empty; give at least one start, such as [(0, 0)]")
            checked = tuple(read_scores(scores, self.sides, self.target) for scores in listed)
            object.__setattr__(self, "start_scores", checked)

    @property
    def loops(self) -> Loops:
        return loops(expected if self.reward == "expected" else cribbage)

    def configure(self, games: Array) -> None:
        games["players"], games["target"] = self.players, self.target
        games["one_deal"], games["pays_win"] = self.episode == "deal", self.reward == "win"
        games["next_dealer"], games["deck"] = NOBODY, FULL_DECK_BITS

    @cached_property
    def _start_scores(self) -> Array:
        return np.array(self.start_scores)

    def prepare(self, games: Array, rows: Array) -> None:
        if self.start_scores is not None:
            picks = pick_for_games(games, rows, START_SCORES, len(self.start_scores))
            games["next_scores"][rows, : self.sides] = self._start_scores[picks]

    def read_set_up(self, options: Mapping[str, Any]) -> SetUp:
        scores, deals = options.get("scores"), options.get("deals")
        listed = [] if deals is None else check_list("deals", deals, "a list of (hands, starter)")
        start: dict[str, Any] = {"next_dealer": self._read_dealer(options)}
        if scores is not None:
            start["next_scores"] = (*read_scores(scores, self.sides, self.target), 0)[:3]
        return SetUp(start, [read_deal(deal, self.players) for deal in listed])

    def winner(self, game: Struct) -> int | None:
        return None if game["winner"] == NOBODY else int(game["winner"])

    def reveal(self, game: Struct) -> State:
        return State(
            hands=tuple(map(from_bits, game["hands"][: self.players])),
            discarded=tuple(map(from_bits, game["thrown"][: self.players])),
            crib=from_bits(game["crib"]),
            starter=DECK[game["starter"]],
        )

    def hidden_states(self, games: Array) -> Array:
        """Return 52 flags for each seat's hand, then for the crib, then for the starter."""
        states = np.empty((len(games), 52 * (self.players + 2)), np.float32)
        observation.put_hidden(games, states)
        return states

    def _observation_parts(self) -> list[Shapes]:
        raw, compact = observation.raw_shapes(self.seats), observation.compact_shapes(self.seats)
        return [raw, observation.FEATURE_SHAPES, observation.CRIBBAGE_LOOKAHEAD_SHAPES, compact]
