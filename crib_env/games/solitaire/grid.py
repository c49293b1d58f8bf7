"""The `Rules` class of the grid solitaire."""

from dataclasses import dataclass
from functools import lru_cache, partial
from types import ModuleType
from typing import Any, ClassVar

from crib_env.arrays import Array
from crib_env.cards import DECK, Card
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
    moves: ClassVar = ListedMoves(places, partial(read_place, form=_FORM))

    rounds: int = 2
    go_points: bool = True

    @property
    def goals(self) -> tuple[int, ...]:
        # Nearly every agent reaches the usual target of 61, so report higher thresholds too.
        return tuple(sorted({self.target, 45 * self.rounds + 1, 121, 75 * self.rounds + 1}))

    def _own_view(self, game: Struct, deck: tuple[Any, ...]) -> dict[str, Any]:
        return {
            "card": CARDS[game["card"]],
            "counts": tuple(game["counts"].tolist()),
            "owed": tuple(game["owed"].tolist()),
            "tableaus": tuple([_tableau(game, n, deck[26 * n]) for n in range(game["round"] + 1)]),
            "legal_moves": self.moves.options(0 if game["over"] else grid.legal(game))[0],
        }

    def score_parts(self, games: Array, rows: Array) -> dict[str, Array]:
        lines = games["line_points"][rows, : self.rounds].reshape(-1, self.rounds, 2, 4)
        across, down = lines.sum(axis=(1, 3)).T
        piles = games["pile_points"][rows, : self.rounds].sum(axis=(1, 2))
        return {"row_points": across, "column_points": down, "pile_points": piles}


def _tableau(game: Struct, number: int, cut: Card | None) -> GridRound:
    actions = game["actions"].tobytes()[: game["turn"]][TURNS * number :][:TURNS]
    cards = game["deck"].tobytes()[26 * number + 1 :][: len(actions)]
    cells, piles, (top, left) = _layout(actions, cards)
    line_points: tuple[int, ...] = ()
    if cut is not None:
        # The state numbers rows and columns modulo 4, but a view lists them from the top left.
        points = game["line_points"][number].tolist()
        line_points = (*points[top:4], *points[:top], *points[4 + left :], *points[4 : 4 + left])
    return GridRound(cells, piles, tuple(game["pile_points"][number].tolist()), cut, line_points)


@lru_cache(maxsize=1024)  # With the cache, the recursion need not replay the earlier moves.
def _layout(actions: bytes, cards: bytes) -> tuple[Any, Any, tuple[int, int]]:
    """Replay a round. Return (filled cells, two pegging piles, (top row, leftmost column))."""
    if not actions:
        return (), ((), ()), (3, 3)
    cells, piles, (top, left) = _layout(actions[:-1], cards[:-1])
    action, card = actions[-1], DECK[cards[-1]]
    if action >= FIRST_PILE:
        first, second = piles
        piles = ((*first, card), second) if action == FIRST_PILE else (first, (*second, card))
        return cells, piles, (top, left)
    place = row, column = divmod(action, 7)
    return (*cells, (place, card)), piles, (min(top, row), min(left, column))
