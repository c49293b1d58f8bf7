"""Text whose pieces are marked with what they are, for a terminal to colour.

The marks are rich's style names: "red card", "black card" and "card back" for cards on the table,
"red card name" and "black card name" in a sentence, "holes", "side 0" to "side 2", and "points".
"""

from collections.abc import Iterable
from typing import Any

from rich.text import Text

from crib_env.cards import Card


def phrase(*pieces: Any, width: int = 0) -> Text:
    """Join pieces into marked text, padded to `width`. A tuple is spelled as cards or as a move."""
    text = Text()
    for piece in pieces:
        if isinstance(piece, tuple):
            text.append(Text(" ").join(map(phrase, piece)))
        elif isinstance(piece, Card):
            text.append(str(piece), f"{_colour(piece)} card name")
        else:
            text.append(piece if isinstance(piece, Text) else str(piece))
    return text.append(" " * (width - len(text)))


def faces(cards: Iterable[Card | None]) -> Text:
    """Draw cards as they lie on the table. None is a card face down."""
    return Text(" ").join(
        Text(f"[{card!s:>2}]", f"{_colour(card)} card") if card else Text("[##]", "card back")
        for card in cards
    )


def _colour(card: Card) -> str:
    return "red" if card.suit in ("D", "H") else "black"
