"""Draws the card table as an RGB image. Width and height are multiples of 16, for video codecs."""

from itertools import zip_longest

from PIL.Image import Image

from crib_env.cards import Card
from crib_env.rendering.canvas import FAINT, GOLD, INK, LIGHT, SHADE, Canvas, Size
from crib_env.rendering.layout import STREET, Board, Grid
from crib_env.rendering.table import SOLITAIRE_TITLES, CardTable
from crib_env.views import GridView, PatienceView, PeggingView, SolitaireView, SquaresView, View

_SMALL, _MEDIUM, _LARGE = (44, 60), (56, 76), (76, 106)
_SIDE_COLOURS = ("#d62839", "#1f6fe0", "#7b35b5")
_WOOD, _PALE_WOOD, _DARK_WOOD = "#c8965a", "#e3bd86", "#5b3a1a"


def table_picture(table: CardTable) -> Image:
    """Draw the card table as an image. All the images of one game have the same size."""
    view = table.view
    if isinstance(view, View):
        return (_pegging(table) if isinstance(view, PeggingView) else _cribbage(table)).image
    if isinstance(view, PatienceView):
        return _patience(view).image
    return (_squares(view) if isinstance(view, SquaresView) else _rounds(view)).image


def _cribbage(table: CardTable) -> Canvas:
    canvas, view = Canvas((800, 576)), table.view
    _board(canvas, table)
    _seats(canvas, table, 172, 270)
    canvas.text(70, 288, "Starter", 15, FAINT, "mm")
    canvas.card(42, 308, view.starter, _MEDIUM)
    if view.starter is not None:
        canvas.text(164, 288, "Count", 15, FAINT, "mm")
        canvas.text(164, 344, str(view.count), 46, GOLD, "mm")
        canvas.cards(216, 285, view.pile, _LARGE, 368)
    canvas.text(688, 288, f"Crib ({table.names.seats[view.dealer]})", 15, FAINT, "mm")
    canvas.slot(660, 308, _MEDIUM)
    canvas.cards(612, 308, table.in_crib(), _MEDIUM, 152)
    return canvas


def _pegging(table: CardTable) -> Canvas:
    canvas, view = Canvas((640, 464)), table.view
    canvas.text(20, 26, f"Ranks {view.ranks}", 15, FAINT)
    _seats(canvas, table, 56, 156)
    canvas.text(70, 174, "Count", 15, FAINT, "mm")
    canvas.text(70, 230, str(view.count), 46, GOLD, "mm")
    canvas.cards(124, 171, view.pile, _LARGE, 488)
    return canvas


def _patience(view: PatienceView) -> Canvas:
    canvas = _solitaire_canvas((640, 688), view)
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
        canvas.cards(56, y, show.hand, _SMALL, 194)
        _points(canvas, 276, y + 30, show.hand_points)
        canvas.cards(306, y, show.crib, _SMALL, 194)
        _points(canvas, 526, y + 30, show.crib_points)
        canvas.card(564, y, show.starter, _SMALL)
    if view.hand:
        canvas.cards(356, 91 + 76 * len(view.shows), [None, None], _SMALL, 94)
        canvas.cards(76, 556, view.hand, _LARGE, 488)
    return canvas


def _squares(view: SquaresView) -> Canvas:
    canvas = _solitaire_canvas((576, 592), view)
    canvas.box(16, 64, (416, 512))
    _grid(canvas, 210, 308, Grid(view), _LARGE)
    _labelled_card(canvas, 504, 92, "Starter", view.starter)
    if view.heels:
        canvas.text(504, 216, f"{view.heels} for his heels", 15, GOLD, "mm")
    if view.legal_moves:
        _labelled_card(canvas, 504, 316, "To place", view.card)
    return canvas


def _rounds(view: GridView) -> Canvas:
    """Draw the grid solitaire, with rounds side by side so that finished ones stay visible."""
    width = 144 + 368 * view.rounds
    canvas = _solitaire_canvas((width, 688), view)
    for number in range(view.rounds):
        x = 16 + 368 * number
        canvas.box(x, 64, (356, 608))
        canvas.text(x + 16, 84, f"Round {number + 1}", 17)
        if number < len(view.tableaus):
            _round(canvas, x, view, number)
    if view.legal_moves:
        _labelled_card(canvas, width - 70, 244, "To place", view.card)
        canvas.text(width - 70, 384, "Still owed", 15, FAINT, "mm")
        for at, name in enumerate(("Pile 0", "Pile 1", "Grid")):
            canvas.text(width - 116, 410 + 24 * at, name, 16, LIGHT if view.owed[at] else FAINT)
            for dot in range(view.owed[at]):
                canvas.dot(width - 60 + 15 * dot, 410 + 24 * at, 5, GOLD)
    return canvas


def _board(canvas: Canvas, table: CardTable) -> None:
    board, scores, back_pegs = Board(table.view.target), table.view.scores, table.back_pegs
    canvas.box(16, 14, (768, 130), _WOOD, _DARK_WOOD, 18)
    lane_height = 36 // len(scores)

    def middle(hole: int, side: int) -> tuple[float, float]:
        """Return a hole's centre. The starting and winning holes lie just past the rows' ends."""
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
    for side, (score, back) in enumerate(zip_longest(scores, back_pegs, fillvalue=0)):
        for hole in range(board.holes + 2):
            canvas.dot(*middle(hole, side), 2, _DARK_WOOD)
        if back_pegs:
            canvas.dot(*middle(board.hole(back), side), 5, _SIDE_COLOURS[side])
        canvas.dot(*middle(board.hole(score), side), 7, _SIDE_COLOURS[side], LIGHT)


def _seats(canvas: Canvas, table: CardTable, top: int, middle: int) -> None:
    """Draw the other players at y = `top`, a panel at y = `middle`, and the viewer's hand below."""
    view, width = table.view, canvas.image.width
    room = (width - 24) // (view.players - 1)
    for at, seat in enumerate(table.others()):
        _name_plate(canvas, 12 + room * (at + 0.5), top, table, seat)
        cards = [*table.laid_by(seat), *table.held_by(seat)]
        canvas.cards(24 + room * at, middle - 76, cards, _SMALL, room - 24)
    canvas.box(16, middle, (width - 32, 136))
    canvas.cards(0, middle + 148, view.hand, _LARGE, width)
    if laid := table.laid_by(view.seat):
        canvas.cards(30, middle + 170, laid, _SMALL, 50 * len(laid))
        canvas.text(30 + 25 * len(laid), middle + 246, "Laid", 15, FAINT, "mm")
    _name_plate(canvas, width / 2, middle + 280, table, view.seat)


def _name_plate(canvas: Canvas, x: float, y: float, table: CardTable, seat: int) -> None:
    view, side = table.view, seat % len(table.view.scores)
    won = table.winner() == side
    canvas.box(x - 110, y - 15, (220, 30), SHADE, GOLD if won or seat == view.to_move else None, 15)
    canvas.dot(x - 93, y, 7, _SIDE_COLOURS[side], LIGHT)
    canvas.text(x - 78, y, table.names.seats[seat], 17)
    role = "winner" if won else "dealer" if seat == view.dealer else ""
    canvas.text(x + 54, y + 1, role, 13, GOLD if won else FAINT, "rm")
    canvas.text(x + 97, y, str(view.scores[side]), 19, GOLD, "rm")


def _solitaire_canvas(size: Size, view: SolitaireView) -> Canvas:
    canvas = Canvas(size)
    canvas.text(20, 32, SOLITAIRE_TITLES[view.env], 24)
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


def _grid(canvas: Canvas, x: float, y: float, grid: Grid, size: Size) -> None:
    """Draw a grid of cards with its centre at (x, y)."""
    across, down = size[0] + 6, size[1] + 6
    left, top = x - across * len(grid.columns) / 2, y - down * len(grid.rows) / 2
    for place in (*grid.open, *grid.cards):
        card_x = left + across * (place[1] - grid.columns.start) + 3
        card_y = top + down * (place[0] - grid.rows.start) + 3
        if place in grid.open:
            canvas.slot(card_x, card_y, size)
            label = f"{place[0]} {place[1]}"
            canvas.text(card_x + size[0] / 2, card_y + size[1] / 2, label, 15, FAINT, "mm")
            continue
        if place == grid.cut:
            canvas.box(card_x - 4, card_y - 4, (size[0] + 8, size[1] + 8), GOLD, radius=8)
        canvas.card(card_x, card_y, grid.cards[place], size)
    for at, points in enumerate(grid.line_points[:4]):
        _points(canvas, left + 4 * across + 20, top + down * (at + 0.5), points)
    for at, points in enumerate(grid.line_points[4:]):
        _points(canvas, left + across * (at + 0.5), top + 4 * down + 19, points)


def _round(canvas: Canvas, x: int, view: GridView, number: int) -> None:
    tableau = view.tableaus[number]
    total = sum(tableau.line_points + tableau.pile_points)
    canvas.text(x + 340, 84, f"{total} point{'s' * (total != 1)}", 17, GOLD, "rm")
    shift = 16 if tableau.line_points else 0
    _grid(canvas, x + 178 - shift, 308 - shift, Grid(view, number), _MEDIUM)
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
