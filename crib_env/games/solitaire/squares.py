"""The `Rules` class of Cribbage Squares."""

from dataclasses import dataclass
from functools import partial
from types import ModuleType
from typing import ClassVar

from crib_env.arrays import Array
from crib_env.core.kernel import Struct
from crib_env.core.solitaire import squares
from crib_env.games.moves import ListedMoves
from crib_env.games.solitaire.rules import Solitaire, card_or_none, read_place
from crib_env.views import SquaresView, as_given

_new_view = as_given(SquaresView)


@dataclass(frozen=True)
class Squares(Solitaire):
    id: ClassVar = SquaresView.env
    core: ClassVar[ModuleType] = squares
    n_actions: ClassVar = 16
    places: ClassVar = tuple(divmod(cell, 4) for cell in range(16))
    moves: ClassVar = ListedMoves(places, partial(read_place, form="(row, column)"), squares.legal)

    target: int = 61

    def view(self, game: Struct, seat: int = 0) -> SquaresView:
        shared = self._shared_view(game)
        cells = [card_or_none(card) for card in game["cells"].tolist()]
        counted = game["turn"] == 16
        return _new_view(
            **shared,
            card=card_or_none(game["card"]),
            cells=tuple(tuple(cells[4 * row : 4 * row + 4]) for row in range(4)),
            starter=shared["deck"][16],
            line_points=tuple(game["line_points"].tolist()) if counted else (),
            heels=int(game["heels"]) if counted else 0,
            legal_moves=self.moves.options(0 if game["over"] else int(game["free"]))[0],
        )

    def score_parts(self, games: Array, rows: Array) -> dict[str, Array]:
        across, down = games["line_points"][rows].reshape(-1, 2, 4).sum(axis=2).T
        return {"row_points": across, "column_points": down, "heels_points": games["heels"][rows]}
