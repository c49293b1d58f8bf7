"""Builds Rich `Text` with its cards and points tagged, for a terminal or a web page to colour.

The spans' styles are "red card", "black card" and "card back" for cards on the table, "red card
name" and "black card name" for cards in a sentence, "holes", "side 0" to "side 2", and "points".
"""

from collections.abc import Iterable
from typing import Any

from rich.text import Text

from crib_env.cards import Card
from crib_env.rendering.layout import colour_of


def phrase(*pieces: Any, width: int = 0) -> Text:
    """Join strings, cards and tuples of cards into one `Text`, padded with spaces to `width`."""
    text = Text()
    for piece in pieces:
        if isinstance(piece, tuple):
            text.append(Text(" ").join(map(phrase, piece)))
        elif isinstance(piece, Card):
            text.append(str(piece), f"{colour_of(piece)} card name")
        else:
            text.append(piece if isinstance(piece, Text) else str(piece))
    return text.append(" " * (width - len(text)))


def faces(cards: Iterable[Card | None]) -> Text:
    """Draw cards as they lie on the table. None is a card face down."""
    return Text(" ").join(
        Text(f"[{card!s:>2}]", f"{colour_of(card)} card") if card else Text("[##]", "card back")
        for card in cards
    )
