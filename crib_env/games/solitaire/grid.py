"""The `Rules` class of the grid solitaire."""

from dataclasses import dataclass
from functools import partial
from types import ModuleType
from typing import Any, ClassVar

from crib_env.arrays import Array
from crib_env.core.kernel import Struct
from crib_env.core.solitaire import grid
from crib_env.core.solitaire.grid import ACTIONS, FIRST_PILE, TURNS
from crib_env.games.moves import ListedMoves
from crib_env.games.solitaire.rules import CARDS, Solitaire, read_place
from crib_env.views import GridRound, GridView

_FORM = '(row, column) or ("pile", 0 or 1)'


@dataclass(frozen=True)
class Grid(Solitaire):
    id: ClassVar = GridView.env
    view_class: ClassVar = GridView
    core: ClassVar[ModuleType] = grid
    n_actions: ClassVar = ACTIONS
    places: ClassVar = (*(divmod(place, 7) for place in range(49)), ("pile", 0), ("pile", 1))
    moves: ClassVar = ListedMoves(places, partial(read_place, form=_FORM), grid.legal)

    rounds: int = 2
    go_points: bool = True

    @property
    def goals(self) -> tuple[int, ...]:
        # Nearly every player reaches the customary 61, so higher scores are needed to rank them.
        return tuple(sorted({self.target, 45 * self.rounds + 1, 121, 75 * self.rounds + 1}))

    def _own_view(self, game: Struct, deck: tuple[Any, ...]) -> dict[str, Any]:
        return {
            "card": CARDS[game["card"]],
            "counts": tuple(game["counts"].tolist()),
            "owed": tuple(game["owed"].tolist()),
            "tableaus": tuple(_tableau(game, number, deck) for number in range(game["round"] + 1)),
            "legal_moves": self.moves.options(0 if game["over"] else grid.legal(game))[0],
        }

    def score_parts(self, games: Array, rows: Array) -> dict[str, Array]:
        lines = games["line_points"][rows, : self.rounds].reshape(-1, self.rounds, 2, 4)
        across, down = lines.sum(axis=(1, 3)).T
        piles = games["pile_points"][rows, : self.rounds].sum(axis=(1, 2))
        return {"row_points": across, "column_points": down, "pile_points": piles}


def _tableau(game: Struct, number: int, deck: tuple[Any, ...]) -> GridRound:
    cut, *cards = deck[26 * number : 26 * (number + 1)]
    placed = list(zip(game["actions"][TURNS * number : game["turn"]].tolist(), cards, strict=False))
    cells = tuple((divmod(action, 7), card) for action, card in placed if action < FIRST_PILE)
    line_points: tuple[int, ...] = ()
    if cut is not None:
        # The state numbers rows and columns modulo 4, but a view lists them from the top left.
        top, left = (min(3, *(place[axis] for place, _ in cells)) for axis in (0, 1))
        order = [(top + row) % 4 for row in range(4)] + [4 + (left + k) % 4 for k in range(4)]
        line_points = tuple(game["line_points"][number, order].tolist())
    return GridRound(
        cells=cells,
        piles=tuple(
            tuple(card for action, card in placed if action == FIRST_PILE + pile) for pile in (0, 1)
        ),
        pile_points=tuple(game["pile_points"][number].tolist()),
        cut=cut,
        line_points=line_points,
    )
