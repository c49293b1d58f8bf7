"""Playing cards as SVG. Suits differ in shape, so they can be told apart without colour."""

from functools import cache

from markupsafe import Markup

from crib_env.cards import Card
from crib_env.rendering.layout import PIPS, colour_of

_RANKS = "ace", *map(str, range(2, 11)), "jack", "queen", "king"
_SUITS = {"C": "clubs", "D": "diamonds", "H": "hearts", "S": "spades"}
_STEM = "M0 2Q0 8-3.5 10H3.5Q0 8 0 2Z"
_SHAPES = {
    "C": "M0-10a4.7 4.7 0 1 0 .01 0M-5.2-2.4a4.7 4.7 0 1 0 .01 0"
    "M5.2-2.4a4.7 4.7 0 1 0 .01 0M0-3a3 3 0 1 0 .01 0" + _STEM,
    "D": "M0-10Q3-4.5 8 0Q3 4.5 0 10Q-3 4.5-8 0Q-3-4.5 0-10Z",
    "H": "M0 10C-3 5-9.5 1-9.5-4.5A4.8 4.8 0 0 1 0-5A4.8 4.8 0 0 1 9.5-4.5C9.5 1 3 5 0 10Z",
    "S": "M0-10C-3-5.5-9-2-9 2.5A4.4 4.4 0 0 0 0 3A4.4 4.4 0 0 0 9 2.5C9-2 3-5.5 0-10Z" + _STEM,
}
_CROWNS = {
    11: "M19 41q11-15 22 0z",
    12: "M19 41l-2-10 8 5 5-8 5 8 8-5-2 10z",
    13: "M18 41v-13l6 6 6-8 6 8 6-6v13z",
}
_BACK = Markup(
    '<svg class="card back" viewBox="0 0 60 84" role="img" aria-label="face-down card">'
    '<rect class="face" x=".5" y=".5" width="59" height="83" rx="5"/>'
    '<rect class="cloth" x="4" y="4" width="52" height="76" rx="3"/>'
    '<path class="motif" d="M30 14L48 42 30 70 12 42zM30 27L40 42 30 57 20 42z"/></svg>'
)
SUIT_SHAPES = Markup(
    '<svg width="0" height="0" style="position:absolute" aria-hidden="true"><defs>{}</defs></svg>'
).format(Markup("".join(f'<path id="suit-{_SUITS[s]}" d="{d}"/>' for s, d in _SHAPES.items())))
"""The SVG definitions of the four suit symbols. A page with cards must include them once."""


def card_name(card: Card) -> str:
    rank = _RANKS[card.rank - 1]
    return f"{rank} of {_SUITS[card.suit]}" if card.suit else rank


@cache
def card_svg(card: Card | None) -> Markup:
    """Draw a card, or a rank with no suit. If `card` is None, draw a card's back."""
    if card is None:
        return _BACK
    rank, suit = card.rank, card.suit

    def pip(x: float, y: float, scale: float) -> str:
        place = f"translate({x:.0f} {y:.0f})scale({scale})"
        return f'<use href="#suit-{_SUITS[suit]}" transform="{place}"/>'

    index = _RANKS[rank - 1] if 1 < rank <= 10 else _RANKS[rank - 1][0].upper()
    if not suit:
        middle = f'<text class="large" x="30" y="62">{index}</text>'
    elif rank in PIPS:
        spread = 21 if rank >= 9 else 20
        middle = "".join(pip(30 + 13 * x, 52 + spread * y, 0.6) for x, y in PIPS[rank])
    elif rank in _CROWNS:
        frame = '<rect class="court" x="10" y="23" width="40" height="55" rx="3"/>'
        middle = f'{frame}<path class="crown" d="{_CROWNS[rank]}"/>{pip(30, 59, 1.3)}'
    else:
        middle = pip(30, 50, 1.9)
    corner = f'<text x="5" y="19">{index}</text>{pip(49, 12, 0.7) if suit else ""}'
    return Markup(
        f'<svg class="card {colour_of(card)}" viewBox="0 0 60 84" '
        f'role="img" aria-label="{card_name(card)}">'
        f'<rect class="face" x=".5" y=".5" width="59" height="83" rx="5"/>{corner}{middle}</svg>'
    )
