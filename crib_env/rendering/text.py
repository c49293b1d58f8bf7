"""Draws the card table in ASCII, within 80 columns. `[5H]` is a face-up card, `[##]` face down."""

from collections.abc import Iterator
from itertools import compress, zip_longest
from typing import TypeAlias

from rich.text import Text

from crib_env.rendering.layout import Board, Grid
from crib_env.rendering.marks import faces, phrase
from crib_env.rendering.table import SOLITAIRE_TITLES, CardTable
from crib_env.views import AnyView, GridView, PatienceView, PeggingView, Place, SquaresView

_Lines: TypeAlias = Iterator[str | Text]
_HOLE, _BACK_PEG, _FRONT_PEG, _GAME_HOLE = ".", "o", "@", "*"
_NAME_WIDTH = 7


def plain_text(view: AnyView) -> str:
    return table_text(CardTable(view)).plain


def table_text(table: CardTable) -> Text:
    lines = list(map(phrase, _solitaire(table) if table.is_solitaire else _cribbage(table)))
    for line in lines:
        line.rstrip()
    return Text("\n").join(lines)


def _cribbage(table: CardTable) -> _Lines:
    view, names, is_pegging = table.view, table.names, isinstance(table.view, PeggingView)
    title = Text(f"Pegging with {view.ranks}" if is_pegging else f"Cribbage to {view.target}")
    for side, name in enumerate(names.sides):
        title.append(f"    {name} {view.scores[side]}")
        if side == table.winner():
            title.append(" ").append("(won)", "points")
    yield title
    if not is_pegging:
        yield from _board(table)
    yield ""
    if not is_pegging:
        yield phrase("Starter ", faces([view.starter]), "   Crib ", faces(table.in_crib()))
    count = phrase(f"Count {view.count:<2} ", faces(view.pile))
    yield count if is_pegging or view.starter else ""
    for seat in (*table.others(), view.seat):
        turn, role = ">" if seat == view.to_move else " ", "dealer" if seat == view.dealer else ""
        held = phrase(faces(table.held_by(seat)), width=22)
        laid = phrase("laid ", faces(cards)) if (cards := table.laid_by(seat)) else ""
        yield phrase(f"{turn} {names.seats[seat]:<9}{role:<8}", held, laid)


def _board(table: CardTable) -> _Lines:
    board, scores = Board(table.view.target), table.view.scores
    for street in board.streets:
        yield _ruler(board, street)
        for side, (score, back) in enumerate(zip_longest(scores, table.back_pegs, fillvalue=0)):
            pegs = {board.hole(back): _BACK_PEG, board.hole(score): _FRONT_PEG}
            name = Text(table.names.sides[side].ljust(_NAME_WIDTH), f"side {side}")
            yield phrase(name, _lane(board, street, pegs, side))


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


def _solitaire(table: CardTable) -> _Lines:
    view, label = table.view, "Score" if table.view.legal_moves else "Final score"
    yield f"{SOLITAIRE_TITLES[view.env]}    {label} {view.score}    Goal {view.target}"
    if isinstance(view, PatienceView):
        yield from _patience(view)
    else:
        yield from _squares(view) if isinstance(view, SquaresView) else _rounds(view)


def _patience(view: PatienceView) -> _Lines:
    if view.shows:
        yield from ("", f"    {'Hand':<27}{'Crib':<27}Starter")
    for number, show in enumerate(view.shows, 1):
        crib = phrase(faces(show.crib), f" {show.crib_points:>3}    ", faces([show.starter]))
        hand = phrase(f"{number:>2}  ", faces(show.hand), f" {show.hand_points:>3}    ")
        yield hand + crib if show.crib else hand
    if view.hand:
        yield from ("", phrase(f"Hand {len(view.shows) + 1}  ", faces(view.hand)))


def _squares(view: SquaresView) -> _Lines:
    heels = f"  {view.heels} for his heels" if view.heels else ""
    yield from ("", *_grid(Grid(view)), "", phrase("Starter ", faces([view.starter]), heels))
    if view.legal_moves:
        yield phrase("Place   ", faces([view.card]))


def _rounds(view: GridView) -> _Lines:
    """Draw the rounds of the grid solitaire side by side."""
    yield ""
    for parts in zip(*(_round(view, at) for at in range(len(view.tableaus))), strict=True):
        yield phrase(*(phrase(part, width=40) for part in parts))
    if view.legal_moves:
        places = ("pile 0", "pile 1", f"the grid ({view.owed[2]})")
        owed = f"This packet still goes to {', '.join(compress(places, view.owed))}"
        yield from ("", phrase("Place ", faces([view.card]), "   ", owed))


def _round(view: GridView, number: int) -> _Lines:
    tableau, grid = view.tableaus[number], list(_grid(Grid(view, number)))
    total = sum(tableau.line_points + tableau.pile_points)
    result = phrase(": cut ", faces([tableau.cut]), f", {total} points") if tableau.cut else ""
    yield phrase(f"Round {number + 1} of {view.rounds}", result)
    yield from grid + [""] * (6 - len(grid))
    for pile, cards in enumerate(tableau.piles):
        count = f"count {view.counts[pile]}, " if tableau.cut is None else ""
        yield f"Pile {pile}  {count}pegged {tableau.pile_points[pile]}"
        yield phrase("   ", faces(cards))


def _grid(grid: Grid) -> _Lines:
    cells: dict[Place, str | Text] = dict.fromkeys(grid.open, "  .")
    cells |= {place: faces([card]) for place, card in grid.cards.items()}
    yield "   " + "".join(f"{column:^5}" for column in grid.columns)
    for at, row in enumerate(grid.rows):
        points = grid.line_points[at] if at < len(grid.line_points) else ""
        cards = (phrase(cells.get((row, column), ""), width=5) for column in grid.columns)
        yield phrase(f"{row}  ", *cards, f"{points:>3}")
    if grid.line_points:
        yield "   " + "".join(f"{points:>3}  " for points in grid.line_points[4:])
