"""Draws any game's view as a card table."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

import jinja2
from markupsafe import Markup

from crib_env.cards import Card
from crib_env.events import Event
from crib_env.rendering import seats
from crib_env.rendering.board import STREET, Board
from crib_env.rendering.html.cards import SUIT_SHAPES, card_name, card_svg
from crib_env.rendering.html.words import as_drawn, place_name, reason
from crib_env.rendering.layout import Layout
from crib_env.views import AnyView, Move, View

_HOLE, _GAP_OF_FIVE = 9, 6
"""The distance between two holes of the board, and the extra after every fifth."""


@dataclass(frozen=True)
class Extras:
    """What a table shows beyond its view. By default nothing, so no hidden card."""

    names: seats.Names | None = None
    back_pegs: Sequence[int] = ()
    events: Sequence[Event] = ()
    """Those of the latest move that lead up to this table. Hands and lines among them are drawn
    with their points."""
    gos: Collection[int] = ()
    """The seats that have said go in the present count."""
    caption: str = ""
    """What has just happened, as items of an HTML list."""
    cut: Sequence[Card] = ()
    """By seat, the ranks cut for the first deal."""
    hands: Mapping[int, Sequence[Card]] = field(default_factory=dict)
    """Other seats' cards to turn face up."""
    crib: Sequence[Card] = ()
    as_given: Mapping[Card, Card] = field(default_factory=dict)
    """What to draw in place of a card whose suit is not known."""
    best: Move = ()
    """A move to mark as the best."""
    chosen: Move = ()
    """A move to mark as the one that the player chose."""
    playable: bool = False
    """Whether the legal moves are controls, for a form round the table."""


def table_html(view: AnyView, extras: Extras | None = None) -> Markup:
    extras = extras or Extras()
    names = extras.names or (seats.Names.for_player(view) if isinstance(view, View) else None)
    template = environment(__package__).get_template("table.html.jinja")
    return Markup(template.render(view=view, extras=extras, names=names))


def for_notebook(view: AnyView, caption: str = "", extras: Extras | None = None) -> str:
    """Return a table with its styles, which a notebook can show by itself."""
    figure = Markup("<style>{}</style>{}<p>{}</p>{}")
    return str(figure.format(table_css(), SUIT_SHAPES, caption, table_html(view, extras)))


@cache
def table_css() -> Markup:
    return Markup(Path(__file__).with_name("table.css").read_text(encoding="utf-8"))


@cache
def environment(package: str) -> jinja2.Environment:
    """Return the Jinja environment of a package's templates, which escapes all text."""
    loader = jinja2.PackageLoader(package, ".")
    options: dict[str, Any] = {"trim_blocks": True, "lstrip_blocks": True}
    made = jinja2.Environment(
        loader=loader, autoescape=True, undefined=jinja2.StrictUndefined, **options
    )
    made.filters |= {"card": card_svg, "named": card_name, "drawn": as_drawn}
    made.filters |= {"reason": reason, "place": place_name}
    made.globals |= {"seats": seats, "Board": Board, "Layout": Layout, "hole_at": _hole_at}
    made.globals |= {
        "suit_shapes": SUIT_SHAPES,
        "table_css": table_css,
        "empty_board": _empty_board,
    }
    return made


@lru_cache(maxsize=8)
def _empty_board(board: Board, sides: int, height: int) -> Markup:
    """Draw a board with streets of this height. Uncached, it takes half a table's time."""
    template = environment(__package__).get_template("board.html.jinja")
    return Markup(template.render(board=board, sides=sides, height=height))


def _hole_at(board: Board, hole: int) -> tuple[int, int]:
    """Return a hole's x and its street (row). Hole 0 is the start; the game hole is the last."""
    street = min(max(hole - 1, 0) // STREET, len(board.streets) - 1)
    place = hole - 1 - STREET * street
    return 30 + _HOLE * place + _GAP_OF_FIVE * (place // 5), street
