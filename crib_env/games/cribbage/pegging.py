"""The `Rules` class of the pegging game."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, fields, replace
from functools import cached_property
from numbers import Integral
from operator import attrgetter
from types import ModuleType
from typing import Any, ClassVar

import numpy as np

from crib_env.arrays import Array
from crib_env.cards import DECK, RANKS, SUITLESS, Card, from_bits, parse_ranks, spell, to_bits
from crib_env.checks import CribError, check_int, check_list
from crib_env.core.cards import NO_CARD
from crib_env.core.cribbage import pegging_game
from crib_env.core.cribbage.observation import LOOKAHEAD_SHAPES
from crib_env.core.kernel import Struct
from crib_env.core.pegging import NOBODY
from crib_env.core.state import Shapes
from crib_env.events import Event
from crib_env.games.base import Rules
from crib_env.games.cribbage.rebuilder import CribbageRebuilder, check_sizes, hands_that_agree
from crib_env.games.cribbage.rules import Cribbage
from crib_env.games.cribbage.set_up import CribbageSetUp, Deal
from crib_env.games.moves import ListedMoves
from crib_env.views import Move, PeggingView, View, as_given, impossible

_STAKE = 61
_CRIBBAGE = Cribbage(target=_STAKE, episode="deal")
"""The pegging game uses cribbage's states, so cribbage's rules read and write them."""
_VIEW_FIELDS = [field.name for field in fields(View)]
_fields_of = attrgetter(*_VIEW_FIELDS)
_MOVES = tuple((rank,) for rank in SUITLESS[::4])
_new_view = as_given(PeggingView)
_SPAN = re.compile(r"(?<![\w–-])\w+[–-]\w+(?![\w–-])")
"""Matches text such as "2-9", which could mean two ranks or a range. "2-5-9" is clearly a list."""


def _read_rank(move: Any) -> Move:
    return parse_ranks([move] if isinstance(move, Integral | Card) else move)


class _PeggingRebuilder(CribbageRebuilder):
    _out_of_order: ClassVar = "its plays are out of turn for its dealer and gos, or pass 31"

    def _history(self, view: Any) -> tuple[CribbageSetUp, list[int]]:
        check_sizes(view, sides=2, thrown=0)
        laid = [card for _, card in view.plays]
        if (cards := self.rules.with_suits([*laid, *view.hand])) is None:
            raise impossible(view, f"four cards each of the ranks {view.ranks} cannot give it")
        hands, _ = hands_that_agree(
            view, cards[len(laid) :], cards[: len(laid)], self.rules.deck ^ to_bits(cards)
        )
        set_up = CribbageSetUp(view.dealer, None, (Deal(tuple(hands), NO_CARD, NO_CARD),))
        return set_up, [card.rank - 1 for card in laid]


@dataclass(frozen=True)
class Pegging(Rules):
    id: ClassVar = PeggingView.env
    core: ClassVar[ModuleType] = pegging_game
    n_actions: ClassVar = 13
    moves: ClassVar = ListedMoves(_MOVES, _read_rank, pegging_game.legal)
    rebuilder_class: ClassVar = _PeggingRebuilder
    baselines: ClassVar = _CRIBBAGE.baselines
    phases: ClassVar = ("peg",)
    set_up_options: ClassVar = ("dealer", "hands")
    plays_for_margin: ClassVar = True

    ranks: str = RANKS

    def __post_init__(self) -> None:
        given = parse_ranks(self.ranks)
        if isinstance(self.ranks, str) and (span := _SPAN.search(self.ranks)):
            raise CribError(f'ranks takes no range such as {span[0]}; name each, as in "A 5 10"')
        if repeated := [rank for rank, copies in Counter(given).items() if copies > 1]:
            raise CribError(f"ranks has {repeated[0]} twice; name each once, for all four cards")
        if len(given) < 2:
            raise CribError(
                f'ranks needs two or more, as in "456", to deal 8 cards, not {len(given)}'
            )
        object.__setattr__(self, "ranks", "".join(map(str, sorted(given))))

    @property  # type: ignore[misc]
    def target(self) -> int:
        """The points that a forfeit loses. Nobody can peg so many."""
        return _STAKE

    @property
    def seats(self) -> int:
        return 2

    @cached_property
    def deck(self) -> int:
        return to_bits(card for card in DECK if RANKS[card.rank - 1] in self.ranks)

    def check_agent(self, made_for: Rules) -> None:
        super().check_agent(made_for)
        if not set(self.ranks) <= set(known := made_for.arguments["ranks"]):
            raise CribError(f"this agent was made for ranks={known}, not {self.ranks}")

    def configure(self, games: Array) -> None:
        _CRIBBAGE.configure(games)
        games["deck"] = self.deck

    def read_set_up(self, options: Mapping[str, Any]) -> CribbageSetUp:
        dealer, hands = (options.get(name) for name in self.set_up_options)
        return CribbageSetUp(
            dealer=NOBODY if dealer is None else check_int("dealer", dealer, 0, 1),
            scores=None,
            deals=() if hands is None else (self._read_hands(hands),),
        )

    def _read_hands(self, hands: Any) -> Deal:
        form = 'two hands of four ranks, as in ["A 5 5 9", "5 6 K K"]'
        parsed = [parse_ranks(hand) for hand in check_list("hands", hands, form)]
        if list(map(len, parsed)) != [4, 4]:
            raise CribError(f"hands must be {form}")
        if (cards := self.with_suits(parsed[0] + parsed[1])) is None:
            both = " and ".join(map(spell, parsed))
            raise CribError(f"four cards each of the ranks {self.ranks} cannot give {both}")
        return Deal((to_bits(cards[:4]), to_bits(cards[4:])), NO_CARD, NO_CARD)

    def with_suits(self, ranks: Iterable[Card]) -> list[Card] | None:
        """A different card of the deck for each rank, if there are enough."""
        cards: list[Card] = []
        left = self.deck
        for rank in ranks:
            if not (free := left & 15 << 4 * (rank.rank - 1)):
                return None
            left ^= free & -free
            cards += from_bits(free & -free)
        return cards

    def view(self, game: Struct, seat: int = 0) -> PeggingView:
        view = _CRIBBAGE.view(game, seat)
        ranks = dict.fromkeys([card.index // 4 for (card,) in view.legal_moves])
        shown = dict(zip(_VIEW_FIELDS, _fields_of(view), strict=True))
        shown["hand"], shown["pile"] = _suitless(view.hand), _suitless(view.pile)
        shown["plays"] = tuple([(by, SUITLESS[card.index]) for by, card in view.plays])
        shown["starter"], shown["legal_moves"] = None, tuple([_MOVES[rank] for rank in ranks])
        return _new_view(*shown.values(), self.ranks)

    def results(self, games: Array, rows: Array, seat: int = 0) -> dict[str, Array]:
        return _CRIBBAGE.results(games, rows, seat)

    def scores(self, game: Struct) -> tuple[int, ...]:
        return _CRIBBAGE.scores(game)

    def winner(self, game: Struct) -> int | None:
        first, second = self.scores(game)
        decided = game["over"] and not game["forfeited"] and first != second
        return int(second > first) if decided else None

    def read_event(self, entry: list[int], earlier: list[Event]) -> Event:
        # Scoring needs distinct cards, so earlier cards of the same rank are given other suits.
        laid = [event for event in earlier if event.kind == "lay"]
        kind, seat, points, bits, *rest = entry
        cards = self.with_suits([*(event.cards[0] for event in laid), *from_bits(bits)]) or []
        suited = [replace(event, cards=(card,)) for event, card in zip(laid, cards, strict=False)]
        event = _CRIBBAGE.read_event(
            [kind, seat, points, to_bits(cards[len(laid) :]), *rest], suited
        )
        parts = tuple(replace(part, cards=_suitless(part.cards)) for part in event.parts)
        return replace(event, cards=_suitless(event.cards), parts=parts)

    def reveal(self, game: Struct) -> tuple[tuple[Card, ...], ...]:
        return tuple(_suitless(from_bits(hand)) for hand in game["hands"][:2])

    def hidden_states(self, games: Array) -> Array:
        """For each seat, how many of each rank it holds, over 4."""
        held = np.bitwise_count(games["hands"][:, :2, None] >> 4 * np.arange(13) & 15)
        return held.reshape(len(games), 26) * np.float32(0.25)

    def _observation_parts(self) -> list[Shapes]:
        raw, features, _, compact = super()._observation_parts()
        return [raw, features, LOOKAHEAD_SHAPES, compact]


def _suitless(cards: Iterable[Card]) -> tuple[Card, ...]:
    return tuple([SUITLESS[card.index] for card in cards])
