"""Draws the card table as HTML, and renders the Jinja templates of the pages that show it."""

from collections.abc import Sequence
from functools import cache, lru_cache
from typing import Any

import jinja2
from markupsafe import Markup

from crib_env.rendering.html.cards import SUIT_SHAPES, card_name, card_svg
from crib_env.rendering.html.words import as_drawn, place_name, reason
from crib_env.rendering.layout import STREET, Board, Grid
from crib_env.rendering.table import CardTable, Names
from crib_env.views import AnyView

_HOLE, _GAP_OF_FIVE = 9, 6
"""The distance between two holes of the board, and the extra gap after every fifth hole."""


def table_html(table: CardTable, caption: str = "") -> Markup:
    """Draw the card table as HTML. `caption` says what just happened, as HTML `<li>` elements."""
    return render(__package__, "table.html.jinja", table=table, view=table.view, caption=caption)


def for_notebook(view: AnyView, caption: str = "", agents: Sequence[str] = ()) -> str:
    """Return a view as HTML with its CSS, for a notebook. `agents` holds the players' names."""
    css, table = render(__package__, "table.css"), CardTable(view, Names.of_players(agents))
    figure = Markup("<style>{}</style>{}<p>{}</p>{}")
    return str(figure.format(css, SUIT_SHAPES, caption, table_html(table)))


def render(package: str, template: str, /, **values: Any) -> Markup:
    """Render a package's Jinja template with autoescaping. Templates can include our CSS files."""
    return Markup(_environment(package).get_template(template).render(values))


@cache
def _environment(package: str) -> jinja2.Environment:
    made = jinja2.Environment(
        loader=jinja2.ChoiceLoader([jinja2.PackageLoader(p, ".") for p in (package, __package__)]),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    made.filters |= {"card": card_svg, "named": card_name, "drawn": as_drawn}
    made.filters |= {"reason": reason, "place": place_name}
    made.globals |= {"Board": Board, "Grid": Grid, "hole_at": _hole_at}
    made.globals |= {"suit_shapes": SUIT_SHAPES, "part": _part}
    return made


@lru_cache(maxsize=256)
def _part(macro: str, *arguments: Any) -> Markup:
    """Render a macro of parts.html.jinja. It is cached, as replays redraw the same things often."""
    macros = _environment(__package__).get_template("parts.html.jinja").module
    return getattr(macros, macro)(*arguments)


def _hole_at(board: Board, hole: int) -> tuple[int, int]:
    """Return a hole's x coordinate, and the number of the row of the board that it is in."""
    street = min(max(hole - 1, 0) // STREET, len(board.streets) - 1)
    place = hole - 1 - STREET * street
    return 30 + _HOLE * place + _GAP_OF_FIVE * (place // 5), street
