"""Views as plain ASCII, at most 80 columns wide. `[5H]` is a card and `[##]` its back."""

from collections.abc import Iterable, Sequence
from itertools import zip_longest

from crib_env.cards import Card
from crib_env.rendering.board import Board
from crib_env.rendering.layout import Layout
from crib_env.rendering.seats import Names, held_by, in_crib, laid_by, others, winner
from crib_env.views import GridView, PatienceView, SolitaireView, SquaresView, View

_HOLE, _BACK_PEG, _FRONT_PEG, _GAME_HOLE = ".", "o", "@", "*"


def cribbage_text(view: View, names: Names | None = None, back_pegs: Sequence[int] = ()) -> str:
    """`back_pegs` are the sides' scores before their last points, which a view does not keep."""
    names = names or Names.for_player(view)
    scores = [f"{name} {score}" for name, score in zip(names.sides, view.scores, strict=True)]
    if (side := winner(view)) is not None:
        scores[side] += " (won)"
    count = f"Count {view.count:<2} {_cards(view.pile)}" if view.starter else ""
    return _join(
        "    ".join([f"Cribbage to {view.target}", *scores]),
        *_board(view, names, back_pegs),
        "",
        f"Starter {_cards([view.starter])}   Crib {_cards(in_crib(view))}",
        count,
        *(_seat(view, seat, names) for seat in (*others(view), view.seat)),
    )


def patience_text(view: PatienceView) -> str:
    shows = [
        f"{number:>2}  {_cards(show.hand)} {show.hand_points:>3}    "
        + (f"{_cards(show.crib)} {show.crib_points:>3}    [{show.starter}]" if show.crib else "")
        for number, show in enumerate(view.shows, 1)
    ]
    return _join(
        _title("Cribbage solitaire", view),
        *(["", f"    {'Hand':<27}{'Crib':<27}Starter", *shows] if shows else []),
        *(["", f"Hand {len(shows) + 1}  {_cards(view.hand)}"] if view.hand else []),
    )


def squares_text(view: SquaresView) -> str:
    heels = f"  {view.heels} for his heels" if view.heels else ""
    return _join(
        _title("Cribbage Squares", view),
        "",
        *_layout(Layout.of_squares(view)),
        "",
        f"Starter {_cards([view.starter])}{heels}",
        *([f"Place   {_cards([view.card])}"] if view.legal_moves else []),
    )


def grid_text(view: GridView) -> str:
    rounds = [_round(view, number) for number in range(len(view.tableaus))]
    owed = [f"pile {pile}" for pile in (0, 1) if view.owed[pile]]
    owed += [f"the grid ({view.owed[2]})"] if view.owed[2] else []
    place = f"Place {_cards([view.card])}   This packet still goes to {', '.join(owed)}"
    return _join(
        _title("Grid solitaire", view),
        "",
        *("".join(f"{part:<40}" for part in line) for line in zip_longest(*rounds, fillvalue="")),
        *(["", place] if view.legal_moves else []),
    )


def _join(*lines: str) -> str:
    return "\n".join(line.rstrip() for line in lines)


def _cards(cards: Iterable[Card | None]) -> str:
    return " ".join(f"[{card or '##'}]" for card in cards)


def _title(name: str, view: SolitaireView) -> str:
    label = "Score" if view.legal_moves else "Final score"
    return f"{name}    {label} {view.score}    Goal {view.target}"


def _seat(view: View, seat: int, names: Names) -> str:
    turn, role = ">" if seat == view.to_move else " ", "dealer" if seat == view.dealer else ""
    laid = f"laid {_cards(cards)}" if (cards := laid_by(view, seat)) else ""
    return f"{turn} {names.seats[seat]:<9}{role:<8}{_cards(held_by(view, seat)):<22}{laid}"


def _board(view: View, names: Names, back_pegs: Sequence[int]) -> list[str]:
    board, lines = Board(view.target), []
    for street in board.streets:
        lines.append(" " * 7 + _ruler(board, street))
        for name, score, back in zip_longest(names.sides, view.scores, back_pegs, fillvalue=0):
            pegs = {board.hole(back): _BACK_PEG, board.hole(score): _FRONT_PEG}
            lines.append(f"{name:<7}{_lane(board, street, pegs)}")
    return lines


def _ruler(board: Board, street: range) -> str:
    """A number that ends above every tenth hole."""
    marks = ""
    for hole in street[9::10]:
        mark = f"skunk {hole}" if hole == board.skunk_line else str(board.points(hole))
        marks += f"{mark:>11} "
    return marks


def _lane(board: Board, street: range, pegs: dict[int, str]) -> str:
    lane = ""
    for hole in street:
        lane += pegs.get(hole, _HOLE)
        if hole % 5 == 0 or hole == board.holes:
            lane += "|" if hole == board.skunk_line else " "
    return lane + (pegs.get(street.stop, _GAME_HOLE) if street.stop > board.holes else "")


def _layout(layout: Layout) -> list[str]:
    lines = ["   " + "".join(f"{column:^5}" for column in layout.columns)]
    for at, row in enumerate(layout.rows):
        points = layout.line_points[at] if layout.line_points else ""
        cells = "".join(f"{_cell(layout, row, column):<5}" for column in layout.columns)
        lines.append(f"{row}  {cells}{points:>3}")
    if layout.line_points:
        lines.append("   " + "".join(f"{points:>3}  " for points in layout.line_points[4:]))
    return lines


def _cell(layout: Layout, row: int, column: int) -> str:
    if (row, column) in layout.cards:
        return _cards([layout.cards[row, column]])
    return "  ." if (row, column) in layout.open else ""


def _round(view: GridView, number: int) -> list[str]:
    tableau = view.tableaus[number]
    title = f"Round {number + 1} of {view.rounds}"
    if tableau.cut is not None:
        total = sum(tableau.line_points + tableau.pile_points)
        title += f": cut {_cards([tableau.cut])}, {total} points"
    grid = _layout(Layout.of_grid(view, number))
    lines = [title, *grid, *[""] * (6 - len(grid))]
    for pile, cards in enumerate(tableau.piles):
        count = f"count {view.counts[pile]}, " if tableau.cut is None else ""
        lines += [f"Pile {pile}  {count}pegged {tableau.pile_points[pile]}", f"   {_cards(cards)}"]
    return lines
