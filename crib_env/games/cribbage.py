"""The description of cribbage for two to four players."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from types import ModuleType
from typing import Any, ClassVar

import numpy as np

from crib_env.arrays import Array
from crib_env.cards import DECK, Card, from_bits, parse_cards, to_bits
from crib_env.checks import CribError, check_choice, check_int, check_list
from crib_env.core import cribbage
from crib_env.core.batch import Loops, loops, pick_for_games
from crib_env.core.cards import NO_CARD
from crib_env.core.cribbage import expected
from crib_env.core.cribbage.moves import cards_moved
from crib_env.core.cribbage.observation import (
    CRIBBAGE_LOOKAHEAD_SHAPES,
    FEATURE_SHAPES,
    compact_shapes,
    put_hidden,
    raw_shapes,
)
from crib_env.core.cribbage.resampling import resample
from crib_env.core.cribbage.rules import LAY_CARD, LAY_RANK, put_results
from crib_env.core.kernel import Struct
from crib_env.core.pegging import NOBODY
from crib_env.core.rng import START_SCORES
from crib_env.core.single import Mover, mover
from crib_env.core.state import Shapes
from crib_env.events import Event, EventLog
from crib_env.games.base import MAX_TARGET, Rules
from crib_env.games.cribbage_events import read_event
from crib_env.games.cribbage_replay import check_sizes, history, settle
from crib_env.games.cribbage_set_up import CribbageSetUp, read_deal, read_scores
from crib_env.games.cribbage_view import card_options, cards_to_choose_from, read_view
from crib_env.views import Move, Phase, View

_WHOLE_DECK = to_bits(DECK)


@dataclass(frozen=True)
class State:
    """Every card of the present deal, hidden or not: for critics and debugging, not players."""

    hands: tuple[tuple[Card, ...], ...]
    """The cards still held, by seat."""
    discarded: tuple[tuple[Card, ...], ...]
    crib: tuple[Card, ...]
    starter: Card
    """Known here before it is turned."""


@dataclass(frozen=True)
class Cribbage(Rules):
    id: ClassVar = View.env
    core: ClassVar[ModuleType] = cribbage
    n_actions: ClassVar = LAY_CARD
    baselines: ClassVar = ("random", "greedy", "heuristic")
    phases: ClassVar = ("discard", "peg")
    set_up_options: ClassVar = ("dealer", "scores", "deals")
    lookahead_shapes: ClassVar = CRIBBAGE_LOOKAHEAD_SHAPES
    resample = staticmethod(resample)
    _out_of_order: ClassVar = "its plays are out of turn for its dealer, phase and gos, or pass 31"

    target: int = 121
    players: int = 2
    episode: str = "game"
    reward: str = "points"
    start_scores: Sequence[Sequence[int]] | None = None
    """Each game starts from one of these, drawn by its seed."""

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
    def seats(self) -> int:
        return self.players

    @property
    def sides(self) -> int:
        return 3 if self.players == 3 else 2

    @property
    def loops(self) -> Loops:
        return loops(expected if self.reward == "expected" else cribbage)

    @property
    def mover(self) -> Mover:
        return mover(cribbage, cards_to_choose_from)

    def _configure(self, games: Array) -> None:
        games["players"], games["target"] = self.players, self.target
        games["one_deal"], games["pays_win"] = self.episode == "deal", self.reward == "win"
        games["next_dealer"], games["deck"] = NOBODY, _WHOLE_DECK

    @cached_property
    def _start_scores(self) -> Array:
        return np.array(self.start_scores)

    def prepare(self, games: Array, rows: Array) -> None:
        if self.start_scores is not None:
            picks = pick_for_games(games, rows, START_SCORES, len(self.start_scores))
            games["next_scores"][rows, : self.sides] = self._start_scores[picks]

    def read_set_up(self, options: Mapping[str, Any]) -> CribbageSetUp:
        dealer, scores, deals = (options.get(name) for name in self.set_up_options)
        listed = [] if deals is None else check_list("deals", deals, "a list of (hands, starter)")
        return CribbageSetUp(
            dealer=NOBODY if dealer is None else check_int("dealer", dealer, 0, self.players - 1),
            scores=None if scores is None else read_scores(scores, self.sides, self.target),
            deals=tuple(read_deal(deal, self.players) for deal in listed),
        )

    def view(self, game: Struct, seat: int = 0) -> View:
        return read_view(game, seat, self.players, self.sides)

    def _history(self, view: View) -> tuple[CribbageSetUp, list[int]]:
        check_sizes(view, self.sides, 2 if self.players == 2 else 1)
        return history(view)

    def _before_replay(self, game: Struct) -> None:
        game["target"], game["one_deal"] = MAX_TARGET, 1

    def _after_replay(self, games: Array, view: View, log: EventLog) -> None:
        games["target"], games["one_deal"] = self.target, self.episode == "deal"
        settle(games[0], view, log)

    def _blank(self, game: Struct, view: View) -> None:
        for name in ("hands", "kept", "thrown"):
            by_seat = game[name]
            by_seat[: view.seat] = by_seat[view.seat + 1 :] = 0
        game["crib"] = game["preset_hands"] = game["preset_starter"] = 0
        game["starter"] = NO_CARD if view.starter is None else view.starter.index

    def end_with_deal(self, games: Array) -> None:
        games["one_deal"] = 1

    def results(self, games: Array, rows: Array, seat: int = 0) -> dict[str, Array]:
        success, scores = np.empty(len(rows), np.bool_), np.empty((len(rows), self.sides), np.int64)
        put_results(games, rows, seat, success, scores)
        return {"is_success": success, "scores": scores}

    def scores(self, game: Struct) -> tuple[int, ...]:
        return tuple(game["scores"].tolist()[: self.sides])

    def winner(self, game: Struct) -> int | None:
        return None if game["winner"] == NOBODY else int(game["winner"])

    def read_event(self, entry: list[int], earlier: list[Event]) -> Event:
        return read_event(entry, earlier, self.sides)

    def reveal(self, game: Struct) -> State:
        return State(
            hands=tuple(map(from_bits, game["hands"][: self.players])),
            discarded=tuple(map(from_bits, game["thrown"][: self.players])),
            crib=from_bits(game["crib"]),
            starter=DECK[game["starter"]],
        )

    def hidden_states(self, games: Array) -> Array:
        """A flag for each card in each seat's hand, in the crib and as starter."""
        states = np.empty((len(games), 52 * (self.players + 2)), np.float32)
        put_hidden(games, states)
        return states

    def _shapes(self) -> tuple[Shapes, Shapes, Shapes]:
        return raw_shapes(self.players), FEATURE_SHAPES, compact_shapes(self.players)

    options = staticmethod(card_options)

    def read_move(self, move: Any) -> Move:
        return tuple(sorted(parse_cards(move)))

    def _action_of(self, view: View, move: Move) -> int:
        if view.phase == Phase.DISCARD:
            return view.legal_moves.index(move)
        return LAY_RANK + move[0].rank - 1

    def to_code(self, view: View, move: Any) -> int:
        cards = self.legal_move(view, move)
        return (
            LAY_CARD + cards[0].index if view.phase == Phase.PEG else self._action_of(view, cards)
        )

    def actions_of_codes(self, codes: Array) -> Array:
        return np.where(codes < LAY_CARD, codes, LAY_RANK + (codes - LAY_CARD) // 4)

    def move_keys(self, games: Array, rows: Array, codes: Array) -> Array:
        return cards_moved(games["hands"][rows, games["to_move"][rows]], codes)

    def move_of_key(self, key: int) -> Move:
        return from_bits(key)

    def picture(self, view: View) -> Array:
        from crib_env.rendering.pictures import cribbage_picture

        return cribbage_picture(view)
