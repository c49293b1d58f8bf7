"""The `Rules` class of the six-hand patience."""

from dataclasses import dataclass
from functools import lru_cache
from itertools import combinations, starmap
from types import ModuleType
from typing import Any, ClassVar

import numpy as np

from crib_env.arrays import Array
from crib_env.cards import from_bits
from crib_env.core.kernel import Struct
from crib_env.core.solitaire import patience
from crib_env.games.moves import Discards
from crib_env.games.solitaire.rules import CARDS, Solitaire
from crib_env.views import PatienceView, Show


@dataclass(frozen=True)
class Patience(Solitaire):
    id: ClassVar = PatienceView.env
    view_class: ClassVar = PatienceView
    core: ClassVar[ModuleType] = patience
    n_actions: ClassVar = 15
    moves: ClassVar = Discards()

    target: int = 80
    carry_starter: bool = True
    last_hand: bool = True

    def _own_view(self, game: Struct, deck: tuple[Any, ...]) -> dict[str, Any]:
        shows = tuple(starmap(_show, game["shows"][: game["n_shows"]].tolist()))
        hand = from_bits(game["hand"])
        discards = () if game["over"] else tuple(combinations(hand, 2))
        return {"hand": hand, "shows": shows, "legal_moves": discards}

    def score_parts(self, games: Array, rows: Array) -> dict[str, Array]:
        shown = np.arange(7) < games["n_shows"][rows, None]
        hands, cribs = (games["shows"][rows, :, 3:] * shown[:, :, None]).sum(axis=1).T
        return {"hand_points": hands, "crib_points": cribs}


@lru_cache(maxsize=256)  # Cached, since every view lists all the hands scored so far.
def _show(kept: int, crib: int, starter: int, *points: int) -> Show:
    return Show(from_bits(kept), from_bits(crib), CARDS[starter], *points)
