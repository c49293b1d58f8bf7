"""The cards of the grid or of Squares as they lie, cut down to the part worth showing."""

from collections.abc import Mapping
from dataclasses import dataclass

from crib_env.cards import Card
from crib_env.views import GridView, Place, SquaresView

CUT = (3, 3)


@dataclass(frozen=True)
class Layout:
    """The part of a grid to draw. It has at most five rows and five columns."""

    cards: Mapping[Place, Card | None]
    """The cards by place. None is a card face down."""
    open: frozenset[Place]
    """Where the present card may go."""
    line_points: tuple[int, ...]
    """Once counted: the rows, then the columns."""
    cut: Place | None = None

    @classmethod
    def of_squares(cls, view: SquaresView) -> "Layout":
        cells = {divmod(at, 4): view.cells[at // 4][at % 4] for at in range(16)}
        cards = {place: card for place, card in cells.items() if card is not None}
        return cls(cards, frozenset(cells.keys() - cards.keys()), view.line_points)

    @classmethod
    def of_grid(cls, view: GridView, number: int) -> "Layout":
        tableau = view.tableaus[number]
        moves = view.legal_moves if tableau.cut is None else ()
        places = frozenset((row, column) for row, column in moves if row != "pile")
        return cls({CUT: tableau.cut, **dict(tableau.cells)}, places, tableau.line_points, CUT)

    @property
    def rows(self) -> range:
        return self._span(0)

    @property
    def columns(self) -> range:
        return self._span(1)

    def _span(self, axis: int) -> range:
        used = [place[axis] for place in (*self.cards, *self.open)]
        return range(min(used), max(used) + 1)
