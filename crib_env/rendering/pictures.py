"""Views as RGB frames. A game's frames have one size, in multiples of 16 as video codecs like."""

from collections.abc import Callable, Sequence
from itertools import zip_longest
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from crib_env.cards import Card
from crib_env.rendering.board import STREET, Board
from crib_env.rendering.canvas import FAINT, GOLD, LIGHT, SHADE, Canvas
from crib_env.rendering.layout import Layout
from crib_env.rendering.seats import Names, held_by, in_crib, laid_by, others, winner
from crib_env.rendering.sprites import INK, Size
from crib_env.views import (
    AnyView,
    GridView,
    PatienceView,
    PeggingView,
    SolitaireView,
    SquaresView,
    View,
)

Frame: TypeAlias = NDArray[np.uint8]

_SMALL, _MEDIUM, _LARGE = (44, 60), (56, 76), (76, 106)
_SIDE_COLOURS = ("#d62839", "#1f6fe0", "#7b35b5")
_WOOD, _PALE_WOOD, _DARK_WOOD = "#c8965a", "#e3bd86", "#5b3a1a"


def picture(view: AnyView) -> Frame:
    return _PICTURES[view.env](view)


def cribbage_picture(
    view: View, names: Names | None = None, back_pegs: Sequence[int] = (), crib: Sequence[Card] = ()
) -> Frame:
    """Draw a view, with what it does not keep: the back pegs, and at the show the crib's cards."""
    canvas, names = Canvas((800, 576)), names or Names.for_player(view)
    _board(canvas, view, back_pegs)
    room = 776 // (view.players - 1)
    for at, seat in enumerate(others(view)):
        _name_plate(canvas, 12 + room * (at + 0.5), 172, view, seat, names)
        canvas.cards(
            24 + room * at, 194, [*laid_by(view, seat), *held_by(view, seat)], _SMALL, room - 24
        )

    canvas.box(16, 270, (768, 136))
    canvas.text(70, 288, "Starter", 15, FAINT, "mm")
    canvas.card(42, 308, view.starter, _MEDIUM)
    if view.starter is not None:
        canvas.text(164, 288, "Count", 15, FAINT, "mm")
        canvas.text(164, 344, str(view.count), 46, GOLD, "mm")
        canvas.cards(216, 285, view.pile, _LARGE, 368)
    canvas.text(688, 288, f"Crib ({names.seats[view.dealer]})", 15, FAINT, "mm")
    canvas.slot(660, 308, _MEDIUM)
    canvas.cards(612, 308, crib or in_crib(view), _MEDIUM, 152)

    _own_seat(canvas, 400, 418, view, names)
    return canvas.frame()


def pegging_picture(view: PeggingView, names: Names | None = None) -> Frame:
    canvas, names = Canvas((640, 464)), names or Names.for_player(view)
    canvas.text(20, 26, f"Ranks {view.ranks}", 15, FAINT)
    (other,) = others(view)
    _name_plate(canvas, 320, 56, view, other, names)
    canvas.cards(70, 80, [*laid_by(view, other), *held_by(view, other)], _SMALL, 500)

    canvas.box(16, 156, (608, 136))
    canvas.text(70, 174, "Count", 15, FAINT, "mm")
    canvas.text(70, 230, str(view.count), 46, GOLD, "mm")
    canvas.cards(124, 171, view.pile, _LARGE, 488)

    _own_seat(canvas, 320, 304, view, names)
    return canvas.frame()


def _patience(view: PatienceView) -> Frame:
    canvas = _solitaire_canvas((640, 688), "Cribbage solitaire", view)
    for x, heading in ((153, "Hand"), (403, "Crib"), (586, "Starter")):
        canvas.text(x, 72, heading, 15, FAINT, "mm")
    for at in range(6 if view.carry_starter else 5):
        canvas.box(16, 86 + 76 * at, (608, 70))
        canvas.text(36, 121 + 76 * at, str(at + 1), 18, FAINT, "mm")
    for at, show in enumerate(view.shows):
        if not show.crib:
            canvas.cards(76, 556, show.hand, _LARGE, 488)
            canvas.text(96, 609, "Last four", 15, FAINT, "mm")
            _points(canvas, 520, 609, show.hand_points)
            continue
        y = 91 + 76 * at
        for x, cards, points in (
            (56, show.hand, show.hand_points),
            (306, show.crib, show.crib_points),
        ):
            canvas.cards(x, y, cards, _SMALL, 194)
            _points(canvas, x + 220, y + 30, points)
        canvas.card(564, y, show.starter, _SMALL)
    if view.hand:
        canvas.cards(356, 91 + 76 * len(view.shows), [None, None], _SMALL, 94)
        canvas.cards(76, 556, view.hand, _LARGE, 488)
    return canvas.frame()


def _squares(view: SquaresView) -> Frame:
    canvas = _solitaire_canvas((576, 592), "Cribbage Squares", view)
    canvas.box(16, 64, (416, 512))
    _layout(canvas, 210, 308, Layout.of_squares(view), _LARGE)
    _labelled_card(canvas, 504, 92, "Starter", view.starter)
    if view.heels:
        canvas.text(504, 216, f"{view.heels} for his heels", 15, GOLD, "mm")
    if view.legal_moves:
        _labelled_card(canvas, 504, 316, "To place", view.card)
    return canvas.frame()


def _grid(view: GridView) -> Frame:
    """Draw the grid solitaire, with rounds side by side so that finished ones stay visible."""
    width = 144 + 368 * view.rounds
    canvas = _solitaire_canvas((width, 688), "Grid solitaire", view)
    for number in range(view.rounds):
        x = 16 + 368 * number
        canvas.box(x, 64, (356, 608))
        canvas.text(x + 16, 84, f"Round {number + 1}", 17)
        if number < len(view.tableaus):
            _round(canvas, x, view, number)
    if view.legal_moves:
        _labelled_card(canvas, width - 70, 244, "To place", view.card)
        canvas.text(width - 70, 384, "Still owed", 15, FAINT, "mm")
        for at, (name, owed) in enumerate(
            zip(("Pile 0", "Pile 1", "Grid"), view.owed, strict=True)
        ):
            canvas.text(width - 116, 410 + 24 * at, name, 16, LIGHT if owed else FAINT)
            for dot in range(owed):
                canvas.dot(width - 60 + 15 * dot, 410 + 24 * at, 5, GOLD)
    return canvas.frame()


def _board(canvas: Canvas, view: View, back_pegs: Sequence[int]) -> None:
    board, sides = Board(view.target), len(view.scores)
    canvas.box(16, 14, (768, 130), _WOOD, _DARK_WOOD, 18)
    lane_height = 36 // sides

    def middle(hole: int, side: int) -> tuple[float, float]:
        """Return the centre of a hole.

        The start and the game hole lie just beyond the ends of the rows.
        """
        street, along = divmod(min(max(hole, 1), max(board.holes, 1)) - 1, STREET)
        beyond = -2 if hole == 0 else 2 if hole > board.holes else 0
        top = (36 if len(board.streets) == 2 else 64) + 58 * street
        return 62 + 10 * (along + beyond) + 8 * (along // 5), top + lane_height * (side + 0.5)

    for first in range(1, board.holes + 1, 5):
        x, y = middle(first, 0)
        top, last = y - lane_height / 2, min(first + 4, board.holes)
        canvas.box(x - 7, top - 1, (14 + 10 * (last - first), 38), _PALE_WOOD, radius=5)
    for hole in filter(board.is_numbered, range(1, board.holes + 1)):
        x, y = middle(hole, 0)
        top, after = y - lane_height / 2, x + (4 if hole % 5 else 8)
        canvas.text(after - 2, top - 9, str(board.points(hole)), 12, _DARK_WOOD, "rm")
        if hole == board.skunk_line:
            canvas.box(after, top - 15, (2, 54), "#a3121f", radius=0)
            canvas.text(after + 6, top - 9, "skunk", 12, "#a3121f")
    for side, (score, back) in enumerate(zip_longest(view.scores, back_pegs, fillvalue=0)):
        for hole in range(board.holes + 2):
            canvas.dot(*middle(hole, side), 2, _DARK_WOOD)
        if back_pegs:
            canvas.dot(*middle(board.hole(back), side), 5, _SIDE_COLOURS[side])
        canvas.dot(*middle(board.hole(score), side), 7, _SIDE_COLOURS[side], LIGHT)


def _own_seat(canvas: Canvas, x: int, y: int, view: View, names: Names) -> None:
    """Draw the viewer's own hand, with the middle of its top edge at (x, y)."""
    canvas.cards(x - 250, y, view.hand, _LARGE, 500)
    if laid := laid_by(view, view.seat):
        canvas.cards(30, y + 22, laid, _SMALL, 50 * len(laid))
        canvas.text(30 + 25 * len(laid), y + 98, "Laid", 15, FAINT, "mm")
    _name_plate(canvas, x, y + 132, view, view.seat, names)


def _name_plate(canvas: Canvas, x: float, y: float, view: View, seat: int, names: Names) -> None:
    side = seat % len(view.scores)
    won = winner(view) == side
    canvas.box(x - 110, y - 15, (220, 30), SHADE, GOLD if won or seat == view.to_move else None, 15)
    canvas.dot(x - 93, y, 7, _SIDE_COLOURS[side], LIGHT)
    canvas.text(x - 78, y, names.seats[seat], 17)
    role = "winner" if won else "dealer" if seat == view.dealer else ""
    canvas.text(x + 54, y + 1, role, 13, GOLD if won else FAINT, "rm")
    canvas.text(x + 97, y, str(view.scores[side]), 19, GOLD, "rm")


def _solitaire_canvas(size: Size, name: str, view: SolitaireView) -> Canvas:
    canvas = Canvas(size)
    canvas.text(20, 32, name, 24)
    label = "Score" if view.legal_moves else "Final score"
    canvas.text(size[0] - 84, 34, f"Goal {view.target}      {label}", 15, FAINT, "rm")
    canvas.text(size[0] - 20, 32, str(view.score), 30, GOLD, "rm")
    return canvas


def _points(canvas: Canvas, x: float, y: float, points: int) -> None:
    canvas.dot(x, y, 15, GOLD if points else SHADE)
    canvas.text(x, y, str(points), 17, INK if points else FAINT, "mm")


def _labelled_card(canvas: Canvas, x: float, y: float, label: str, card: Card | None) -> None:
    canvas.text(x, y - 16, label, 15, FAINT, "mm")
    canvas.card(x - _LARGE[0] / 2, y, card, _LARGE)


def _layout(canvas: Canvas, x: float, y: float, layout: Layout, size: Size) -> None:
    """Draw a grid of cards with its centre at (x, y)."""
    across, down = size[0] + 6, size[1] + 6
    left, top = x - across * len(layout.columns) / 2, y - down * len(layout.rows) / 2
    for place in (*layout.open, *layout.cards):
        card_x = left + across * (place[1] - layout.columns.start) + 3
        card_y = top + down * (place[0] - layout.rows.start) + 3
        if place in layout.open:
            canvas.slot(card_x, card_y, size)
            label = f"{place[0]} {place[1]}"
            canvas.text(card_x + size[0] / 2, card_y + size[1] / 2, label, 15, FAINT, "mm")
            continue
        if place == layout.cut:
            canvas.box(card_x - 4, card_y - 4, (size[0] + 8, size[1] + 8), GOLD, radius=8)
        canvas.card(card_x, card_y, layout.cards[place], size)
    for at, points in enumerate(layout.line_points[:4]):
        _points(canvas, left + 4 * across + 20, top + down * (at + 0.5), points)
    for at, points in enumerate(layout.line_points[4:]):
        _points(canvas, left + across * (at + 0.5), top + 4 * down + 19, points)


def _round(canvas: Canvas, x: int, view: GridView, number: int) -> None:
    tableau = view.tableaus[number]
    total = sum(tableau.line_points + tableau.pile_points)
    canvas.text(x + 340, 84, f"{total} point{'s' * (total != 1)}", 17, GOLD, "rm")
    shift = 16 if tableau.line_points else 0
    _layout(canvas, x + 178 - shift, 308 - shift, Layout.of_grid(view, number), _MEDIUM)
    for pile, cards in enumerate(tableau.piles):
        y = 530 + 70 * pile
        canvas.text(x + 16, y + 20, f"Pile {pile}", 16)
        if tableau.cut is None:
            canvas.text(x + 16, y + 42, f"count {view.counts[pile]}", 14, FAINT)
        for at in range(5):
            if at < len(cards):
                canvas.card(x + 84 + 45 * at, y, cards[at], _SMALL)
            else:
                canvas.slot(x + 84 + 45 * at, y, _SMALL)
        _points(canvas, x + 332, y + 30, tableau.pile_points[pile])


_PICTURES: dict[str, Callable[[Any], Frame]] = {
    View.env: cribbage_picture,
    PeggingView.env: pegging_picture,
    GridView.env: _grid,
    PatienceView.env: _patience,
    SquaresView.env: _squares,
}
