"""Views as ASCII, at most 80 columns wide. `[5H]` is a card and `[##]` its back."""

from collections.abc import Callable, Sequence
from itertools import zip_longest
from typing import Any

from rich.text import Text

from crib_env.rendering.board import Board
from crib_env.rendering.layout import Layout
from crib_env.rendering.marks import faces, phrase
from crib_env.rendering.seats import Names, held_by, in_crib, laid_by, others, winner
from crib_env.views import (
    AnyView,
    GridView,
    PatienceView,
    PeggingView,
    SolitaireView,
    SquaresView,
    View,
)

_HOLE, _BACK_PEG, _FRONT_PEG, _GAME_HOLE = ".", "o", "@", "*"
_NAME_WIDTH = 7


def plain_text(view: AnyView) -> str:
    return marked_text(view).plain


def marked_text(view: AnyView) -> Text:
    return _TEXTS[view.env](view)


def marked_cribbage(view: View, names: Names | None = None, back_pegs: Sequence[int] = ()) -> Text:
    """Draw a view as marked text. `back_pegs` holds each side's score before it last scored."""
    names = names or Names.for_player(view)
    return _join(
        _scoreline(f"Cribbage to {view.target}", view, names),
        *_board(view, names, back_pegs),
        "",
        phrase("Starter ", faces([view.starter]), "   Crib ", faces(in_crib(view))),
        phrase(f"Count {view.count:<2} ", faces(view.pile)) if view.starter else "",
        *(_seat(view, seat, names) for seat in (*others(view), view.seat)),
    )


def marked_pegging(view: PeggingView, names: Names | None = None) -> Text:
    names = names or Names.for_player(view)
    return _join(
        _scoreline(f"Pegging with {view.ranks}", view, names),
        "",
        phrase(f"Count {view.count:<2} ", faces(view.pile)),
        *(_seat(view, seat, names) for seat in (*others(view), view.seat)),
    )


def _patience(view: PatienceView) -> Text:
    lines: list[str | Text] = ["", f"    {'Hand':<27}{'Crib':<27}Starter"] if view.shows else []
    for number, show in enumerate(view.shows, 1):
        crib = phrase(faces(show.crib), f" {show.crib_points:>3}    ", faces([show.starter]))
        hand = phrase(f"{number:>2}  ", faces(show.hand), f" {show.hand_points:>3}    ")
        lines.append(hand + crib if show.crib else hand)
    if view.hand:
        lines += ["", phrase(f"Hand {len(view.shows) + 1}  ", faces(view.hand))]
    return _join(_title("Cribbage solitaire", view), *lines)


def _squares(view: SquaresView) -> Text:
    heels = f"  {view.heels} for his heels" if view.heels else ""
    return _join(
        _title("Cribbage Squares", view),
        "",
        *_layout(Layout.of_squares(view)),
        "",
        phrase("Starter ", faces([view.starter]), heels),
        *([phrase("Place   ", faces([view.card]))] if view.legal_moves else []),
    )


def _grid(view: GridView) -> Text:
    rounds = zip_longest(*(_round(view, at) for at in range(len(view.tableaus))), fillvalue="")
    owed = [f"pile {pile}" for pile in (0, 1) if view.owed[pile]]
    owed += [f"the grid ({view.owed[2]})"] if view.owed[2] else []
    place = phrase("Place ", faces([view.card]), f"   This packet still goes to {', '.join(owed)}")
    return _join(
        _title("Grid solitaire", view),
        "",
        *(phrase(*(phrase(part, width=40) for part in line)) for line in rounds),
        *([Text(), place] if view.legal_moves else []),
    )


def _join(*lines: str | Text) -> Text:
    texts = list(map(phrase, lines))
    for text in texts:
        text.rstrip()
    return Text("\n").join(texts)


def _scoreline(game: str, view: View, names: Names) -> Text:
    line = Text(game)
    for side, name in enumerate(names.sides):
        line.append(f"    {name} {view.scores[side]}")
        if side == winner(view):
            line.append(" ").append("(won)", "points")
    return line


def _title(name: str, view: SolitaireView) -> str:
    label = "Score" if view.legal_moves else "Final score"
    return f"{name}    {label} {view.score}    Goal {view.target}"


def _seat(view: View, seat: int, names: Names) -> Text:
    turn, role = ">" if seat == view.to_move else " ", "dealer" if seat == view.dealer else ""
    held = phrase(faces(held_by(view, seat)), width=22)
    laid = phrase("laid ", faces(cards)) if (cards := laid_by(view, seat)) else ""
    return phrase(f"{turn} {names.seats[seat]:<9}{role:<8}", held, laid)


def _board(view: View, names: Names, back_pegs: Sequence[int]) -> list[str | Text]:
    board, lines = Board(view.target), list[str | Text]()
    for street in board.streets:
        lines.append(_ruler(board, street))
        for side, (score, back) in enumerate(zip_longest(view.scores, back_pegs, fillvalue=0)):
            pegs = {board.hole(back): _BACK_PEG, board.hole(score): _FRONT_PEG}
            name = Text(names.sides[side].ljust(_NAME_WIDTH), f"side {side}")
            lines.append(phrase(name, _lane(board, street, pegs, side)))
    return lines


def _ruler(board: Board, street: range) -> str:
    """Draw the numbers above a row of holes. Each number's last digit is above its hole."""
    ruler = " " * _NAME_WIDTH
    for hole in street:
        ruler += " "
        if board.is_numbered(hole):
            mark = f"skunk {hole}" if hole == board.skunk_line else str(board.points(hole))
            ruler = ruler[: -len(mark)] + mark
        ruler += " " * len(_gap(board, hole))
    return ruler


def _lane(board: Board, street: range, pegs: dict[int, str], side: int) -> Text:
    lane = Text(style="holes")
    for hole in (*street, street.stop) if street.stop > board.holes else street:
        empty, gap = (_HOLE, _gap(board, hole)) if hole in street else (_GAME_HOLE, "")
        lane.append(pegs.get(hole, empty), f"side {side}" if hole in pegs else None).append(gap)
    return lane


def _gap(board: Board, hole: int) -> str:
    return "|" if hole == board.skunk_line else " " if hole % 5 == 0 or hole == board.holes else ""


def _layout(layout: Layout) -> list[str | Text]:
    lines: list[str | Text] = ["   " + "".join(f"{column:^5}" for column in layout.columns)]
    for at, row in enumerate(layout.rows):
        points = layout.line_points[at] if layout.line_points else ""
        cells = (phrase(_cell(layout, row, column), width=5) for column in layout.columns)
        lines.append(phrase(f"{row}  ", *cells, f"{points:>3}"))
    if layout.line_points:
        lines.append("   " + "".join(f"{points:>3}  " for points in layout.line_points[4:]))
    return lines


def _cell(layout: Layout, row: int, column: int) -> str | Text:
    if (row, column) in layout.cards:
        return faces([layout.cards[row, column]])
    return "  ." if (row, column) in layout.open else ""


def _round(view: GridView, number: int) -> list[str | Text]:
    tableau = view.tableaus[number]
    title = Text(f"Round {number + 1} of {view.rounds}")
    if tableau.cut is not None:
        total = sum(tableau.line_points + tableau.pile_points)
        title += phrase(": cut ", faces([tableau.cut]), f", {total} points")
    grid = _layout(Layout.of_grid(view, number))
    lines = [title, *grid, *[""] * (6 - len(grid))]
    for pile, cards in enumerate(tableau.piles):
        count = f"count {view.counts[pile]}, " if tableau.cut is None else ""
        lines.append(f"Pile {pile}  {count}pegged {tableau.pile_points[pile]}")
        lines.append(phrase("   ", faces(cards)))
    return lines


_TEXTS: dict[str, Callable[[Any], Text]] = {
    View.env: marked_cribbage,
    PeggingView.env: marked_pegging,
    GridView.env: _grid,
    PatienceView.env: _patience,
    SquaresView.env: _squares,
}
