"""The library's plain text, dressed for a terminal: suit symbols, white cards and coloured pegs."""

import re
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rich.console import Console
    from rich.text import Text

_CARD = re.compile(r"\[(?:[A2-9TJQK][CDHS]|##)\]|\b[A2-9TJQK][CDHS]\b")
_LANE = re.compile(r"(?P<name>.{7})(?P<holes>(?:[.o@]{1,5}[ |]?)*[*@]?)")
_SUITS = str.maketrans("CDHS#", "♣♦♥♠░")
_PEGS = str.maketrans(".o@|", "·○●│")
_LANE_COLOURS = ("red", "dodger_blue1", "magenta")


def dress(screen: "Console", plain: str) -> "Text":
    """Every line keeps its width. Files and pipes get the text as it is.

    This is for our own text only: it would take a user's name "AS" for the ace of spades.
    """
    from rich.text import Text

    symbols = screen.is_terminal and screen.encoding.startswith("utf")
    coloured = screen.color_system is not None and not screen.no_color
    lanes: dict[str, int] = {}
    dressed = []
    for line in plain.split("\n"):
        if (lane := _LANE.fullmatch(line)) and lane["holes"] and lane["name"].endswith(" "):
            colour = _LANE_COLOURS[lanes.setdefault(lane["name"], len(lanes)) % 3]
            text = Text(line[:7] + (lane["holes"].translate(_PEGS) if symbols else lane["holes"]))
            text.highlight_regex(r"^.{7}|[o@○●]", f"bold {colour}")
        else:
            text = Text()
            for between, card in zip(_CARD.split(line), [*_CARD.findall(line), ""], strict=True):
                shown = card.translate(_SUITS) if symbols else card
                text.append(between)
                text.append(re.sub(r"[\[\]]", " ", shown) if coloured else shown, _style(card))
            text.highlight_regex(r"\+\d+$|\(won\)", "bold green")
        dressed.append(text if coloured else Text(text.plain))
    return Text("\n").join(dressed)


def _style(card: str) -> str:
    red = bool({"D", "H"} & set(card))
    if card == "[##]":
        return "bright_white on blue"
    if card.startswith("["):
        return f"{'red3' if red else 'grey0'} on grey100"
    return "bold red" if red else "bold"
