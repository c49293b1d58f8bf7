"""Moves as text, as people type them and game records hold them."""

import re
import unicodedata
from typing import Any

from crib_env.games import Rules
from crib_env.views import Move

FORFEIT = "forfeit"
"""Stands in a record for the move of a player that gave the game up."""

_PLACE = re.compile(r"(?:(pile|p)|([0-9]))[\s,;:-]*([0-9])", re.IGNORECASE)


def spell_move(move: Move) -> str:
    """A move as text: "5H 6D", "5H", "3 4" or "pile 0"."""
    return " ".join(map(str, move))


def read_move(rules: Rules, view: Any, text: str) -> Move:
    """The legal move that a text means. Places may be as short as "34" and "p0"."""
    place = _PLACE.fullmatch(unicodedata.normalize("NFKC", text).strip(" \t()[]"))
    # Only in a game of places are two digits a row and column. In the others, "10" is a ten.
    if place and rules.places:
        pile, row, last = place.groups()
        return rules.moves.legal(view, ("pile" if pile else int(row), int(last)))
    return rules.moves.legal(view, text)
