"""Where things lie: the holes of a pegging board, the cards of a grid, and the pips on a card."""

from collections.abc import Sequence
from math import ceil

from crib_env.cards import Card
from crib_env.skunks import skunk_lines
from crib_env.views import GridView, Place, SquaresView

STREET = 60
"""The number of holes in a row of the board, which players call a street."""

_SIDES = {n: [(x, 2 * y / (n - 1) - 1) for x in (-1, 1) for y in range(n)] for n in (2, 3, 4)}
PIPS: dict[int, Sequence[tuple[float, float]]] = {
    2: [(0, -1), (0, 1)],
    3: [(0, -1), (0, 0), (0, 1)],
    4: _SIDES[2],
    5: [*_SIDES[2], (0, 0)],
    6: _SIDES[3],
    7: [*_SIDES[3], (0, -0.5)],
    8: [*_SIDES[3], (0, -0.5), (0, 0.5)],
    9: [*_SIDES[4], (0, 0)],
    10: [*_SIDES[4], (0, -2 / 3), (0, 2 / 3)],
}
"""For each rank from 2 to 10, the centres of the card's suit symbols, as (x, y) from -1 to 1."""


def colour_of(card: Card) -> str:
    return "red" if card.suit in ("D", "H") else "black"


class Board:
    """A pegging board for any target. Pegs start in hole 0, and win in hole `holes + 1`."""

    def __init__(self, target: int) -> None:
        self.target = target
        self.scale = max(1, ceil((target - 1) / (2 * STREET)))
        """The points per hole. It is above 1 only if the target is too high for two rows of 60."""
        self.holes = ceil((target - 1) / self.scale)
        starts = range(1, max(self.holes, 1) + 1, STREET)
        self.streets = [range(start, min(start + STREET, self.holes + 1)) for start in starts]
        self.skunk_line = next(iter(skunk_lines(target)), None) if self.scale == 1 else None
        """The highest losing score that is a skunk. None if a hole stands for several points."""

    def is_numbered(self, hole: int) -> bool:
        """Return whether to label a hole: the skunk line, or a multiple of 10 not close to it."""
        if self.skunk_line and abs(hole - self.skunk_line) < 10:
            return hole == self.skunk_line
        return hole % 10 == 0

    def hole(self, score: int) -> int:
        return self.holes + 1 if score >= self.target else ceil(score / self.scale)

    def points(self, hole: int) -> int:
        """Return the highest score whose peg goes in this hole."""
        return min(hole * self.scale, self.target - 1)


class Grid:
    """The part of a solitaire's grid to draw, which has at most five rows and five columns."""

    def __init__(self, view: GridView | SquaresView, round_number: int = -1) -> None:
        self.cards: dict[Place, Card | None]
        """The cards by (row, column). None is a card face down."""
        self.open: set[Place]
        """The places where the next card may go."""
        if isinstance(view, SquaresView):
            cells = {divmod(at, 4): view.cells[at // 4][at % 4] for at in range(16)}
            self.cards = {place: card for place, card in cells.items() if card is not None}
            self.open = cells.keys() - self.cards.keys()
            self.cut, self.line_points = None, view.line_points
        else:
            tableau = view.tableaus[round_number]
            self.cut, self.line_points = (3, 3), tableau.line_points
            self.cards = {self.cut: tableau.cut, **dict(tableau.cells)}
            moves = view.legal_moves if tableau.cut is None else ()
            self.open = {(row, column) for row, column in moves if row != "pile"}
        rows, columns = zip(*self.cards, *self.open, strict=True)
        self.rows, self.columns = (range(min(used), max(used) + 1) for used in (rows, columns))
