"""Moves as text, as people type them and game records hold them."""

import re
import unicodedata
from typing import Any

from crib_env.cards import spell
from crib_env.games import Rules
from crib_env.views import Move

FORFEIT = "forfeit"
"""The text that a game record has in place of a move when a player forfeits."""

_PLACE = re.compile(r"(?:(pile|p)|([0-9]))[\s,;:-]*([0-9])", re.IGNORECASE)

spell_move = spell
"""Writes a move as text: "5H 6D", "5H", "3 4" or "pile 0"."""


def read_move(rules: Rules, view: Any, text: str) -> Move:
    """Return the legal move that a text means. "34" is short for "3 4", and "p0" for "pile 0"."""
    place = _PLACE.fullmatch(unicodedata.normalize("NFKC", text).strip(" \t()[]"))
    # Two digits mean a row and a column only in games played on a grid. Elsewhere "10" is a card.
    if place and rules.places:
        pile, row, last = place.groups()
        return rules.moves.legal(view, ("pile" if pile else int(row), int(last)))
    return rules.moves.legal(view, text)
