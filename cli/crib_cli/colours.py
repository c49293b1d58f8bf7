"""Styles cards and boards for a terminal: suit symbols, white cards and coloured pegs."""

from rich.console import Console
from rich.text import Span, Text

_SUITS = str.maketrans("CDHS#", "♣♦♥♠░")
_HOLES = str.maketrans(".o@|", "·○●│")
_LOOKS = {
    "red card": ("red3 on grey100", _SUITS),
    "black card": ("grey0 on grey100", _SUITS),
    "card back": ("bright_white on blue", _SUITS),
    "red card name": ("bold red", _SUITS),
    "black card name": ("bold", _SUITS),
    "holes": ("", _HOLES),
    "side 0": ("bold red", {}),
    "side 1": ("bold dodger_blue1", {}),
    "side 2": ("bold magenta", {}),
    "aloud": ("", {}),
    "points": ("bold green", {}),
}
"""For each kind of span in `crib_env.rendering.marks`, its Rich style and Unicode symbols."""


def styled(screen: Console, text: Text) -> Text:
    """Return text styled for a terminal, at the same width. Files and pipes get it unchanged."""
    has_symbols = screen.is_terminal and screen.encoding.startswith("utf")
    coloured = screen.color_system is not None and not screen.no_color
    shown, spans = text.plain, []
    for start, end, mark in text.spans:
        style, symbols = _LOOKS[str(mark)]
        piece = shown[start:end].translate(symbols if has_symbols else {})
        if coloured:  # A card's background takes the place of its brackets.
            piece = piece.replace("[", " ").replace("]", " ")
            spans.append(Span(start, end, style))
        shown = shown[:start] + piece + shown[end:]
    return Text(shown, spans=spans)
