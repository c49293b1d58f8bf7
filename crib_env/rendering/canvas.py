"""A green card table to draw text, boxes and cards on. Coordinates are pixels from the top left.

Pillow draws shapes with jagged edges, so each is drawn large, scaled down and cached.
"""

from collections.abc import Sequence
from functools import lru_cache
from itertools import product
from typing import TypeAlias

import numpy as np
from PIL import Image, ImageDraw, ImageFilter, ImageFont

from crib_env.arrays import Array
from crib_env.cards import JACK, RANKS, Card
from crib_env.rendering.layout import PIPS, colour_of

Size: TypeAlias = tuple[int, int]

FELT, LIGHT, FAINT, GOLD, SHADE = "#1c6644", "#f4f1e4", "#a9cdb6", "#ffd35c", "#00000038"
INK, PAPER, BACK = "#1d2129", "#fffdf6", "#27457e"
_INKS = {"black": INK, "red": "#c8202f"}
_SHADOW = 4
"""The margin, in pixels, that a card's image leaves for its shadow."""
_ZOOM = 4
_WIDTH_FOR_PIPS = 70
"""A card narrower than this many pixels shows one large suit symbol in place of its pips."""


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
        fill: str = SHADE,
        outline: str | None = None,
        radius: int = 10,
    ) -> None:
        self._paste(_rounded(size, radius, fill, outline), x, y)

    def dot(self, x: float, y: float, radius: int, fill: str, outline: str | None = None) -> None:
        """Draw a dot with its centre at (x, y)."""
        self.box(x - radius, y - radius, (2 * radius, 2 * radius), fill, outline, radius)

    def card(self, x: float, y: float, card: Card | None, size: Size) -> None:
        """Draw a card, or a card's back if `card` is None."""
        self._paste(card_sprite(card, size), x - _SHADOW, y - _SHADOW)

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


@lru_cache(maxsize=64)
def font(size: int) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    """Return Pillow's built-in font, which is the same on every machine."""
    return ImageFont.load_default(size)


@lru_cache(maxsize=256)
def _rounded(size: Size, radius: int, fill: str, outline: str | None) -> Image.Image:
    image = Image.new("RGBA", (size[0] * _ZOOM, size[1] * _ZOOM))
    box = (0, 0, image.width - 1, image.height - 1)
    ImageDraw.Draw(image).rounded_rectangle(box, radius * _ZOOM, fill, outline, 3 * _ZOOM // 2)
    return image.reduce(_ZOOM)


@lru_cache(maxsize=512)
def card_sprite(card: Card | None, size: Size) -> Image.Image:
    """Draw a card's face with a shadow under it. If `card` is None, draw a card's back."""
    width, height = size[0] * _ZOOM, size[1] * _ZOOM
    face = Image.new("RGBA", (width, height))
    box = (0, 0, width - 1, height - 1)
    ImageDraw.Draw(face).rounded_rectangle(box, width // 10, PAPER, "#b9b4a4", _ZOOM // 2)
    if card is None:
        _draw_back(face)
    else:
        _draw_face(face, card)
    face = face.reduce(_ZOOM)
    sprite = Image.new("RGBA", (size[0] + 2 * _SHADOW, size[1] + 2 * _SHADOW))
    sprite.paste("#00000070", (_SHADOW, _SHADOW + 1), face)
    sprite = sprite.filter(ImageFilter.GaussianBlur(1.5))
    sprite.alpha_composite(face, (_SHADOW, _SHADOW))
    return sprite


def _draw_back(image: Image.Image) -> None:
    width, height = image.size
    pattern = Image.new("RGBA", image.size, BACK)
    draw = ImageDraw.Draw(pattern)
    for x in range(-height, width, width // 6):
        draw.line((x, 0, x + height, height), "#5f7fbd", _ZOOM)
        draw.line((x, height, x + height, 0), "#5f7fbd", _ZOOM)
    mask, edge = Image.new("L", image.size), width // 14
    inside = (edge, edge, width - edge, height - edge)
    ImageDraw.Draw(mask).rounded_rectangle(inside, edge, fill=255)
    image.paste(pattern, mask=mask)


def _draw_face(image: Image.Image, card: Card) -> None:
    width, height = image.size
    draw, colour = ImageDraw.Draw(image), _INKS[colour_of(card)]
    rank = RANKS[card.rank - 1].replace("T", "10")
    large = width >= _WIDTH_FOR_PIPS * _ZOOM
    # The rank and a small suit go at the left edge, which stays visible when cards overlap.
    x, type_size = (0.19 * width, width * 3 // 11) if large else (0.27 * width, width * 2 // 5)
    draw.text(
        (x, 0.68 * type_size), rank, colour, font(type_size), "mm", stroke_width=type_size // 32
    )
    if not card.suit:
        draw.text((0.5 * width, 0.62 * height), rank, colour, font(width // 2), "mm")
        return
    symbols = [((x, 1.55 * type_size), 0.3 * type_size)]  # Each suit symbol's centre and radius.
    if not large:
        symbols += [((0.67 * width, height - 0.33 * width), 0.23 * width)]
    elif card.rank in PIPS:
        for across, down in PIPS[card.rank]:
            centre = (0.64 + 0.165 * across) * width, (0.54 + 0.31 * down) * height
            symbols += [(centre, 0.095 * width)]
    else:
        symbols += [((0.62 * width, 0.66 * height), 0.23 * width)]
    if large and card.rank >= JACK:
        crown = _crown(card.rank - 8) * (0.23 * width) + (0.62 * width, 0.42 * height)
        draw.polygon(crown.ravel().tolist(), "#d9a520")
    for (centre, radius), outline in product(symbols, _outlines(card.suit)):
        draw.polygon((outline * radius + centre).ravel().tolist(), colour)


def _crown(points: int) -> Array:
    """Return the outline of a crown that has `points` spikes, standing on (0, 0)."""
    heights = np.resize([-1.1, -0.5], 2 * points - 1)
    return np.array([(-0.8, 0), *np.c_[np.linspace(-1, 1, len(heights)), heights], (0.8, 0)])


def _outlines(suit: str) -> list[Array]:
    """Return the polygons that make up a suit's symbol, with x and y from about -1 to 1."""
    turn = np.linspace(0, 2 * np.pi, 80)
    sin, cos = np.sin(turn), np.cos(turn)
    lobes = 13 * cos - 5 * np.cos(2 * turn) - 2 * np.cos(3 * turn) - np.cos(4 * turn)
    heart = np.column_stack([0.95 * sin**3, -(lobes + 2.5) / 14.5])
    leaf = 0.45 * np.column_stack([sin, cos])
    leaves = [leaf + centre for centre in np.array([(0, -0.55), (-0.5, 0.2), (0.5, 0.2)])]
    stem = np.array([(0.08, -0.1), (0.1, 0.6), (0.36, 1), (-0.36, 1), (-0.1, 0.6), (-0.08, -0.1)])
    return {
        "C": [stem, 0.5 * leaf, *leaves],
        "D": [np.array([(0, -1.05), (0.8, 0), (0, 1.05), (-0.8, 0)])],
        "H": [heart],
        "S": [stem, heart * np.array([0.95, -0.85]) - np.array([0, 0.22])],
    }[suit]
