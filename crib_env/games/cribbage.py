"""The description of cribbage for two to four players."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from types import ModuleType
from typing import Any, ClassVar

import numpy as np

from crib_env.cards import DECK, Card, from_bits, parse_cards, to_bits
from crib_env.checks import CribError, check_choice, check_int, check_list
from crib_env.core import cribbage
from crib_env.core.batch import Loops, loops, pick_for_games
from crib_env.core.cards import NO_CARD
from crib_env.core.cribbage import expected
from crib_env.core.cribbage.moves import cards_moved
from crib_env.core.cribbage.observation import FEATURE_SHAPES, raw_shapes
from crib_env.core.cribbage.resampling import resample
from crib_env.core.cribbage.rules import DISCARD, LAY_CARD, LAY_RANK, PEG
from crib_env.core.kernel import Array, Struct
from crib_env.core.pegging import NOBODY, pile_size, ranks_that_fit
from crib_env.core.rng import START_SCORES
from crib_env.core.state import Shapes
from crib_env.events import Event
from crib_env.games.base import MAX_TARGET, Rules, impossible
from crib_env.games.cribbage_events import read_event
from crib_env.games.cribbage_set_up import CribbageSetUp, read_deal, read_scores
from crib_env.views import Move, Phase, View

LONGEST_PILE = 13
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
            listed = check_list(
                "start_scores", self.start_scores, "a list such as [(0, 0), (90, 85)]"
            )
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
        pegging = game["phase"] == PEG
        hand = from_bits(game["hands"][seat])
        count, to_move = int(game["count"]), int(game["to_move"])
        plays = tuple((by, DECK[card]) for by, card in game["plays"][: game["n_plays"]].tolist())
        in_pile = pile_size(game["pile"])
        if to_move != seat:
            moves: tuple[tuple[Card, ...], ...] = ()
        elif pegging:
            highest = ranks_that_fit(count)
            moves = tuple((card,) for card in hand if card.rank <= highest)
        else:
            moves = tuple(combinations(hand, len(hand) - 4))
        return View(
            phase=Phase.PEG if pegging else Phase.DISCARD,
            seat=seat,
            dealer=int(game["dealer"]),
            players=self.players,
            scores=self.scores(game),
            target=self.target,
            hand=hand,
            discarded=from_bits(game["thrown"][seat]),
            starter=DECK[game["starter"]] if pegging else None,
            plays=plays,
            pile=tuple(card for _, card in plays[len(plays) - in_pile :]),
            count=count,
            gos=tuple(game["go_at"].tolist()[: self.players]),
            to_move=None if to_move == NOBODY else to_move,
            legal_moves=moves,
        )

    def state_of(self, view: View) -> Array:
        if not self._is_possible(view):
            raise impossible(view)
        games = self.new_states(1)
        game, seat = games[0], view.seat
        game["over"] = view.to_move is None
        game["to_move"] = NOBODY if view.to_move is None else view.to_move
        game["phase"] = PEG if view.phase == Phase.PEG else DISCARD
        game["dealer"], game["count"], game["n_plays"] = view.dealer, view.count, len(view.plays)
        game["scores"][: self.sides] = view.scores
        game["go_at"][: self.players] = view.gos
        game["starter"] = NO_CARD if view.starter is None else view.starter.index
        game["hands"][seat], game["thrown"][seat] = to_bits(view.hand), to_bits(view.discarded)
        game["laid"] = to_bits(card for _, card in view.plays)
        game["pile"] = sum(card.rank << 4 * age for age, card in enumerate(reversed(view.pile)))
        game["left"][: self.players] = 4
        for play, (by, card) in enumerate(view.plays):
            game["plays"][play] = by, card.index
            game["left"][by] -= 1
        if view.discarded:
            own_plays = (card for by, card in view.plays if by == seat)
            game["kept"][seat] = to_bits((*view.hand, *own_plays))
        return games

    def _is_possible(self, view: View) -> bool:
        """Enough of the rules to keep compiled code in bounds, whoever made the view."""
        seats, layers = range(self.players), [by for by, _ in view.plays]
        dealt = 6 if self.players == 2 else 5
        sizes = (4, dealt) if view.phase == Phase.DISCARD else range(5)
        choosing = view.phase == Phase.DISCARD and view.to_move == view.seat
        return (
            all(seat in seats for seat in (view.seat, view.dealer, view.to_move or 0, *layers))
            and all(layers.count(seat) <= 4 for seat in seats)
            and len(set(view.hand)) == len(view.hand) in ((dealt,) if choosing else sizes)
            and len(view.discarded) <= dealt - 4
            and view.count == sum(card.value for card in view.pile) <= 31
            and len(view.pile) <= LONGEST_PILE
            and len(view.scores) == self.sides
            and all(0 <= score <= self.target for score in view.scores)
            and len(view.gos) == self.players
            and all(0 <= count < 31 for count in view.gos)
        )

    def results(self, games: Array, rows: Array, seat: int = 0) -> dict[str, Array]:
        side, scores = seat % self.sides, games["scores"][rows, : self.sides]
        if self.episode == "game":
            success = games["winner"][rows] == side
        else:
            gains = scores - games["start_scores"][rows, : self.sides]
            success = self.sides * gains[:, side] > gains.sum(axis=1)
        forfeited = games["forfeited"][rows]
        own_seats = sum(1 << own for own in range(side, self.players, self.sides))
        return {
            "is_success": np.where(forfeited, forfeited & own_seats == 0, success),
            "scores": scores,
        }

    def scores(self, game: Struct) -> tuple[int, ...]:
        return tuple(game["scores"].tolist()[: self.sides])

    def winner(self, game: Struct) -> int | None:
        return None if game["winner"] == NOBODY else int(game["winner"])

    def read_event(self, entry: list[int], earlier: list[Event]) -> Event:
        return read_event(entry, earlier, self.sides)

    def resample(self, game: Struct, seat: int, key: int) -> None:
        resample(game, seat, key)

    def reveal(self, game: Struct) -> State:
        return State(
            hands=tuple(map(from_bits, game["hands"][: self.players])),
            discarded=tuple(map(from_bits, game["thrown"][: self.players])),
            crib=from_bits(game["crib"]),
            starter=DECK[game["starter"]],
        )

    def hidden_states(self, games: Array) -> Array:
        """A flag for each card in each seat's hand, in the crib and as starter."""
        sets = np.column_stack(
            [games["hands"][:, : self.players], games["crib"], 1 << games["starter"]]
        )
        octets = sets.astype("<i8")[:, :, None].view(np.uint8)
        flags = np.unpackbits(octets, axis=2, count=52, bitorder="little")
        return flags.reshape(len(games), -1).astype(np.float32)

    def _shapes(self) -> tuple[Shapes, Shapes]:
        return raw_shapes(self.players), FEATURE_SHAPES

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
