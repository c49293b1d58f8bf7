"""The `Rules` class of the six-hand patience."""

from dataclasses import dataclass
from itertools import combinations
from types import ModuleType
from typing import ClassVar

import numpy as np

from crib_env.arrays import Array
from crib_env.cards import from_bits
from crib_env.checks import check_flag
from crib_env.core.kernel import Struct
from crib_env.core.solitaire import patience
from crib_env.games.moves import Discards
from crib_env.games.solitaire.rules import Solitaire, card_or_none
from crib_env.views import PatienceView, Show, as_given

_new_view = as_given(PatienceView)


@dataclass(frozen=True)
class Patience(Solitaire):
    id: ClassVar = PatienceView.env
    core: ClassVar[ModuleType] = patience
    n_actions: ClassVar = 15
    moves: ClassVar = Discards()

    target: int = 80
    carry_starter: bool = True
    last_hand: bool = True

    def __post_init__(self) -> None:
        super().__post_init__()
        for name in ("carry_starter", "last_hand"):
            object.__setattr__(self, name, check_flag(name, getattr(self, name)))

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
