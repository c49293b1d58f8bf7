"""The `Rules` class of the pegging game."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from numbers import Integral
from types import ModuleType
from typing import Any, ClassVar

import numpy as np

from crib_env.arrays import Array
from crib_env.cards import DECK, RANKS, SUITLESS, Card, from_bits, parse_ranks, spell, to_bits
from crib_env.checks import CribError, check_list
from crib_env.core.cribbage import pegging_game
from crib_env.core.kernel import Struct
from crib_env.core.pegging import NOBODY
from crib_env.games.base import Rules
from crib_env.games.cribbage.rebuilder import CribbageRebuilder, check_sizes, hands_that_agree
from crib_env.games.cribbage.rules import TableGame
from crib_env.games.cribbage.set_up import fixed_deal
from crib_env.games.moves import ListedMoves
from crib_env.games.set_up import Fields, SetUp
from crib_env.views import Move, PeggingView, impossible

_SPAN = re.compile(r"(?<![\w–-])\w+[–-]\w+(?![\w–-])")
"""Matches text such as "2-9", which could mean two ranks or a range. "2-5-9" is clearly a list."""


def _read_rank(move: Any) -> Move:
    return parse_ranks([move] if isinstance(move, Integral | Card) else move)


class _PeggingRebuilder(CribbageRebuilder):
    _out_of_order: ClassVar = "its plays are out of turn for its dealer and gos, or pass 31"

    def _history(self, view: Any) -> tuple[SetUp, list[int]]:
        check_sizes(view, sides=2, thrown=0)
        laid = [card for _, card in view.plays]
        if (cards := self.rules.with_suits([*laid, *view.hand])) is None:
            raise impossible(view, f"four cards each of the ranks {view.ranks} cannot give it")
        hands, _ = hands_that_agree(
            view, cards[len(laid) :], cards[: len(laid)], self.rules.deck ^ to_bits(cards)
        )
        codes = [card.rank - 1 for card in laid]
        return SetUp({"next_dealer": view.dealer}, [fixed_deal(hands)]), codes


@dataclass(frozen=True)
class Pegging(TableGame):
    id: ClassVar = PeggingView.env
    core: ClassVar[ModuleType] = pegging_game
    n_actions: ClassVar = 13
    moves: ClassVar = ListedMoves([*zip(SUITLESS[::4])], _read_rank)
    rebuilder_class: ClassVar = _PeggingRebuilder
    phases: ClassVar = ("peg",)
    set_up_options: ClassVar = ("dealer", "hands")
    plays_for_margin: ClassVar = True
    players = 2
    target = 61
    """Nobody can peg this many in one deal, so the target serves only as a forfeit's penalty."""

    ranks: str = RANKS

    def __post_init__(self) -> None:
        given = parse_ranks(self.ranks)
        if isinstance(self.ranks, str) and (span := _SPAN.search(self.ranks)):
            raise CribError(f'ranks takes no range such as {span[0]}; name each, as in "A 5 10"')
        if repeated := [rank for rank in SUITLESS[::4] if given.count(rank) > 1]:
            raise CribError(f"ranks has {repeated[0]} twice; name each once, for all four cards")
        if len(given) < 2:
            raise CribError(
                f'ranks needs two or more, as in "456", to deal 8 cards, not {len(given)}'
            )
        object.__setattr__(self, "ranks", "".join(map(str, sorted(given))))

    @cached_property
    def deck(self) -> int:
        return to_bits(card for card in DECK if RANKS[card.rank - 1] in self.ranks)

    def check_agent(self, made_for: Rules) -> None:
        super().check_agent(made_for)
        if not set(self.ranks) <= set(known := made_for.arguments["ranks"]):
            raise CribError(f"this agent was made for ranks={known}, not {self.ranks}")

    def configure(self, games: Array) -> None:
        games["players"], games["target"], games["one_deal"] = self.players, self.target, 1
        games["next_dealer"], games["deck"] = NOBODY, self.deck

    def read_set_up(self, options: Mapping[str, Any]) -> SetUp:
        dealer, hands = self._read_dealer(options), options.get("hands")
        return SetUp({"next_dealer": dealer}, [] if hands is None else [self._read_hands(hands)])

    def _read_hands(self, hands: Any) -> Fields:
        form = 'two hands of four ranks, as in ["A 5 5 9", "5 6 K K"]'
        parsed = [parse_ranks(hand) for hand in check_list("hands", hands, form)]
        if list(map(len, parsed)) != [4, 4]:
            raise CribError(f"hands must be {form}")
        if (cards := self.with_suits(parsed[0] + parsed[1])) is None:
            both = " and ".join(map(spell, parsed))
            raise CribError(f"four cards each of the ranks {self.ranks} cannot give {both}")
        return fixed_deal([to_bits(cards[:4]), to_bits(cards[4:])])

    def with_suits(self, cards: Iterable[Card]) -> list[Card] | None:
        """Assign suits so that all the cards differ. Return None if the deck lacks the cards."""
        ranks = [card.rank - 1 for card in cards]
        if any(RANKS[rank] not in self.ranks or ranks.count(rank) > 4 for rank in ranks):
            return None
        return [DECK[4 * rank + ranks[:at].count(rank)] for at, rank in enumerate(ranks)]

    def winner(self, game: Struct) -> int | None:
        first, second = self.scores(game)
        decided = game["over"] and not game["forfeited"] and first != second
        return int(second > first) if decided else None

    def reveal(self, game: Struct) -> tuple[tuple[Card, ...], ...]:
        return tuple(parse_ranks(from_bits(hand)) for hand in game["hands"][:2])

    def hidden_states(self, games: Array) -> Array:
        """Return how many cards of each rank each seat holds, divided by 4."""
        held = np.bitwise_count(games["hands"][:, :2, None] >> 4 * np.arange(13) & 15)
        return held.reshape(len(games), 26) * np.float32(0.25)
