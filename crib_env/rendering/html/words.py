"""Text for the HTML card table: card names with suit symbols, and explanations of points."""

import re
from collections.abc import Sequence

from markupsafe import Markup, escape
from rich.text import Text

from crib_env.cards import SUIT_SYMBOLS, SUITS, Card
from crib_env.rendering.html.cards import card_name
from crib_env.scoring import Part
from crib_env.views import Move

_DRAWN = str.maketrans(dict(zip(SUITS, SUIT_SYMBOLS, strict=True)) | {"T": "10"})
_CARD_IN_A_MESSAGE = re.compile(r"\b[A2-9TJQK][CDHS]\b|\bT\b(?! or 10)")
_HOW_MANY = {2: "two", 3: "three", 4: "four", 5: "five"}
_PAIRS = {2: "a pair", 3: "three pairs", 4: "six pairs"}
_REASONS = {
    "thirty-one": "the count is exactly 31",
    "nobs": "the jack of the starter's suit is his nobs",
    "heels": "the starter is a jack, so the dealer takes 2",
    "go": "this card would pass 31, so the count before it ends and scores 1",
    "last card": "the last card of a count scores 1",
}


def as_drawn(cards: object) -> str:
    """Write a card, or several, as its corner shows it: TH becomes 10♥."""
    return str(cards).translate(_DRAWN)


def with_cards_as_drawn(message: str) -> str:
    return _CARD_IN_A_MESSAGE.sub(lambda card: as_drawn(card[0]), message)


def marked_html(text: Text) -> Markup:
    """Convert `Text` from `rendering.marks` to HTML. Each span's style becomes a CSS class."""
    html, done, plain = "", 0, text.plain
    for start, end, mark in text.spans:
        classes = str(mark).replace("card name", "chip")
        piece = as_drawn(plain[start:end]) if classes.endswith("chip") else plain[start:end]
        html += f'{escape(plain[done:start])}<span class="{classes}">{escape(piece)}</span>'
        done = end
    return Markup(html) + plain[done:]


def place_name(move: Move) -> str:
    return f"pile {move[1]}" if move[0] == "pile" else "row {}, column {}".format(*move)


def reason(part: Part) -> str:
    """Say why points were scored, to someone who does not know the game."""
    cards = part.cards
    match part.kind:
        case "fifteen":
            return f"{list_ranks(cards)} make fifteen"
        case "run":
            return f"{list_ranks(sorted(cards))} make a run"
        case "pair":
            rank = card_name(cards[0]).split()[0]
            return f"{_HOW_MANY[len(cards)]} {rank}s make {_PAIRS[len(cards)]}"
        case "flush":
            return f"{_HOW_MANY[len(cards)]} {card_name(cards[0]).split()[-1]} make a flush"
    return _REASONS[part.kind]


def list_ranks(cards: Sequence[Card], last: str = "and") -> str:
    """List the cards' ranks, as in "2, 3 and 10"."""
    *others, final = (as_drawn(str(card)[0]) for card in cards)
    return f"{', '.join(others)} {last} {final}" if others else final
