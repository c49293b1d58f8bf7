"""The description of the six-hand patience."""

from dataclasses import dataclass
from itertools import combinations
from types import ModuleType
from typing import Any, ClassVar

import numpy as np

from crib_env.arrays import Array
from crib_env.cards import from_bits, parse_cards
from crib_env.checks import check_flag
from crib_env.core.cribbage.moves import cards_moved
from crib_env.core.kernel import Struct, kernel
from crib_env.core.single import Mover, mover
from crib_env.core.solitaire import patience
from crib_env.games.base import Options
from crib_env.games.solitaire import Solitaire, card_or_none
from crib_env.views import Move, PatienceView, Show, as_given

_new_view = as_given(PatienceView)


@kernel
def _hand(game: Struct) -> int:
    return game.hand


@dataclass(frozen=True)
class Patience(Solitaire):
    id: ClassVar = PatienceView.env
    core: ClassVar[ModuleType] = patience
    n_actions: ClassVar = 15

    target: int = 80
    carry_starter: bool = True
    last_hand: bool = True

    def __post_init__(self) -> None:
        super().__post_init__()
        for name in ("carry_starter", "last_hand"):
            object.__setattr__(self, name, check_flag(name, getattr(self, name)))

    @property
    def mover(self) -> Mover:
        return mover(patience, _hand)

    def view(self, game: Struct, seat: int = 0) -> PatienceView:
        hand = from_bits(game["hand"])
        return _new_view(
            **self._shared_view(game),
            carry_starter=self.carry_starter,
            last_hand=self.last_hand,
            hand=hand,
            shows=tuple(
                Show(from_bits(kept), from_bits(crib), card_or_none(starter), *points)
                for kept, crib, starter, *points in game["shows"][: game["n_shows"]].tolist()
            ),
            legal_moves=() if game["over"] else tuple(combinations(hand, 2)),
        )

    def score_parts(self, games: Array, rows: Array) -> dict[str, Array]:
        shown = np.arange(7) < games["n_shows"][rows, None]
        hands, cribs = (games["shows"][rows, :, 3:] * shown[:, :, None]).sum(axis=1).T
        return {"hand_points": hands, "crib_points": cribs}

    def options(self, choices: int) -> Options:
        discards = tuple(combinations(from_bits(choices), 2))
        return discards, range(len(discards))

    def read_move(self, move: Any) -> Move:
        return tuple(sorted(parse_cards(move)))

    def _action_of(self, view: PatienceView, move: Move) -> int:
        return view.legal_moves.index(move)

    def move_keys(self, games: Array, rows: Array, codes: Array) -> Array:
        return cards_moved(games["hand"][rows], codes)

    def move_of_key(self, key: int) -> Move:
        return from_bits(key)

    def picture(self, view: PatienceView) -> Array:
        from crib_env.rendering.pictures import patience_picture

        return patience_picture(view)
