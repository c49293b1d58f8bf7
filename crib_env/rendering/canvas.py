"""A green card table to draw on. Coordinates are in pixels from the top left."""

from collections.abc import Sequence

from PIL import Image, ImageDraw

from crib_env.cards import Card
from crib_env.rendering.sprites import SHADOW, Size, card_sprite, font, rounded

FELT, LIGHT, FAINT, GOLD, SHADE = "#1c6644", "#f4f1e4", "#a9cdb6", "#ffd35c", "#00000038"


class Canvas:
    def __init__(self, size: Size) -> None:
        self.image = Image.new("RGB", size, FELT)
        self._draw = ImageDraw.Draw(self.image)

    def text(
        self, x: float, y: float, text: str, size: int, colour: str = LIGHT, anchor: str = "lm"
    ) -> None:
        """Draw text. By default (x, y) is the middle of its left edge; see Pillow's anchors."""
        self._draw.text((round(x), round(y)), text, colour, font(size), anchor)

    def box(
        self,
        x: float,
        y: float,
        size: Size,
        fill: str | None = SHADE,
        outline: str | None = None,
        radius: int = 10,
    ) -> None:
        self._paste(rounded(size, radius, fill, outline), x, y)

    def dot(self, x: float, y: float, radius: int, fill: str, outline: str | None = None) -> None:
        """Draw a dot with its centre at (x, y)."""
        self.box(x - radius, y - radius, (2 * radius, 2 * radius), fill, outline, radius)

    def card(self, x: float, y: float, card: Card | None, size: Size) -> None:
        """Draw a card, or a card's back if `card` is None."""
        self._paste(card_sprite(card, size), x - SHADOW, y - SHADOW)

    def slot(self, x: float, y: float, size: Size) -> None:
        """Draw the outline of a place where a card will go."""
        self.box(x, y, size, "#ffffff10", "#ffffff38", size[0] // 10)

    def cards(
        self, x: float, y: float, cards: Sequence[Card | None], size: Size, width: int
    ) -> None:
        """Draw a row of cards centred in `width` pixels from x, overlapping them if needed."""
        gaps = max(len(cards) - 1, 0)
        step = min(size[0] + 6, (width - size[0]) // max(gaps, 1))
        left = x + (width - size[0] - step * gaps) / 2
        for at, card in enumerate(cards):
            self.card(left + at * step, y, card, size)

    def _paste(self, sprite: Image.Image, x: float, y: float) -> None:
        self.image.paste(sprite, (round(x), round(y)), sprite)
