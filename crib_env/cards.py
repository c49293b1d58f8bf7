"""Playing cards, and the parsing of cards as people type them."""

import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice
from numbers import Integral
from typing import Any, TypeAlias

from crib_env.checks import CribError, brief, check_int, check_list, is_collection

RANKS = "A23456789TJQK"
SUITS = "CDHS"
SUIT_SYMBOLS = "♣♦♥♠"
JACK = 11
"""A jack's number in `Card.rank`, which counts from 1."""
MAX_TEXT = 10_000

# This table turns suit symbols into letters, and deletes invisible characters in pasted text.
_PLAIN = str.maketrans(SUIT_SYMBOLS + "♧♢♡♤❤", SUITS * 2 + "H", "\ufe0e\ufe0f\ufeff\u200b")
_CARD = re.compile(f"[{RANKS}][{SUITS}]?")
_NAMES = [rank + suit for rank in RANKS for suit in SUITS]
_SEPARATORS = r"\s,;，、\[\]()'\"/|‐‑–—−-"


@dataclass(frozen=True, order=True, init=False, repr=False, slots=True)
class Card:
    """A playing card, such as `Card("10h")`. Cards sort by rank, ace low, then by suit.

    Args:
        card: Its rank and suit as text, or a card.
    """

    index: int
    """The card's position in the sorted deck, from 0 to 51."""

    def __init__(self, card: "str | Card") -> None:
        if isinstance(card, Card) and card.suit:
            index = card.index
        elif isinstance(card, str) and (name := _normalise(card).strip()) in _NAMES:
            index = _NAMES.index(name)
        else:
            raise CribError(
                f"unknown card {brief(card)}; write a rank (A, 2-9, T or 10, J, Q, K) "
                "and then a suit (C, D, H, S), as in 5H"
            )
        object.__setattr__(self, "index", index)

    @property
    def rank(self) -> int:
        """The rank, from 1 for an ace to 13 for a king."""
        return self.index // 4 + 1

    @property
    def suit(self) -> str:
        """The suit, as one of the letters C, D, H and S."""
        return SUITS[self.index % 4]

    @property
    def value(self) -> int:
        """The card's value in fifteens and in pegging: 1 for an ace, and 10 for a court card."""
        return min(self.rank, 10)

    def __repr__(self) -> str:
        return _NAMES[self.index]

    def __deepcopy__(self, memo: object) -> "Card":
        return self


class Rank(Card):
    """A card with no suit, such as `Rank("10")`: the pegging game has only these.

    Args:
        card: A, 2-9, T or 10, J, Q or K; a number from 1 to 13; or a card, which loses its suit.
    """

    __slots__ = ()

    def __init__(self, card: "str | int | Card") -> None:
        if isinstance(card, Card):
            rank = card.rank
        elif not isinstance(card, str):
            rank = check_int("a rank", card, 1, 13)
        elif (name := _normalise(card).strip()) in tuple(RANKS):
            rank = RANKS.index(name) + 1
        else:
            raise CribError(
                f"unknown rank {brief(card)}; the ranks are A, 2-9, T or 10, J, Q and K"
            )
        object.__setattr__(self, "index", 4 * (rank - 1))

    @property
    def suit(self) -> str:
        """The empty string, since a `Rank` has no suit."""
        return ""

    def __repr__(self) -> str:
        return RANKS[self.rank - 1]


Cards: TypeAlias = str | Card | Iterable[str | Card]


def _normalise(text: str) -> str:
    if len(text) > MAX_TEXT:
        raise CribError(f"a list of cards may have at most {MAX_TEXT:,} characters")
    return unicodedata.normalize("NFKC", text).translate(_PLAIN).upper().replace("10", "T")


DECK = tuple(map(Card, _NAMES))
SUITLESS = tuple(map(Rank, DECK))
"""The `Rank` of each card of `DECK`."""
_BY_NAME = dict(zip(_NAMES, DECK, strict=True))


def parse_cards(cards: Cards, suitless: bool = False) -> tuple[Card, ...]:
    """Parse cards, keeping their order. An unknown or repeated card raises an error that names it.

    With `suitless`, a card may be given with no suit, and then becomes a `Rank`.
    """
    items: Any = cards
    # Skip parsing if these are already distinct `Card`s. Search agents call this millions of times.
    if type(items) is Card:
        return (items,)
    is_listed = type(items) is tuple or type(items) is list
    if is_listed and len({card.index for card in items if type(card) is Card}) == len(items):
        return tuple(items)
    items = cards if is_collection(cards) else [cards]
    parsed: list[Card] = []
    for item in islice(items, MAX_TEXT):
        for card in _split(item, suitless):
            if card.suit and card in parsed:
                raise CribError(f"the card {card} is given twice")
            if suitless and sum(other.rank == card.rank for other in parsed) == len(SUITS):
                raise CribError(f"five cards of the rank {Rank(card)} are given; a deck has four")
            parsed.append(card)
    return tuple(parsed)


def _split(item: str | Card, suitless: bool) -> list[Card]:
    if isinstance(item, Rank) and not suitless:
        raise CribError(f"the card {item} needs a suit, as in {item}H")
    if not isinstance(item, str):
        return [item if isinstance(item, Card) else Card(item)]
    if item in _BY_NAME:  # A fast path: searches and replays parse cards at every move.
        return [_BY_NAME[item]]
    _normalise(item)  # This refuses a text that is too long, before any work is done on it.
    cards = []
    for word in re.findall(f"[^{_SEPARATORS}]+", item):
        names = _CARD.findall(plain := _normalise(word))
        if "".join(names) == plain and (suitless or len(plain) == 2 * len(names)):
            cards += [Card(name) if name[-1] in SUITS else Rank(name) for name in names]
        else:
            cards.append(Card(word))  # This raises an error that quotes the word.
    return cards


def parse_ranks(ranks: Any) -> tuple[Rank, ...]:
    """Parse ranks in order, from "a 5 10", "A,5,T", "A5T", a list, or a number such as 456."""
    is_number = isinstance(ranks, Integral) and not isinstance(ranks, bool)
    items: Any = ranks if is_collection(ranks) else [str(ranks) if is_number else ranks]
    parsed: list[Rank] = []
    for item in islice(items, MAX_TEXT):
        is_text = isinstance(item, str)
        names = re.findall(f"[^{_SEPARATORS}]", _normalise(item)) if is_text else [item]
        parsed += map(Rank, names)
    return tuple(parsed)


def in_order(name: str, cards: Any) -> Any:
    """Check that cards come in a definite order, as in text or a list, and not as a set."""
    return check_list(name, cards, "cards in order") if is_collection(cards) else cards


def spell(cards: Iterable[object]) -> str:
    return " ".join(map(str, cards))


def to_bits(cards: Iterable[Card]) -> int:
    """Convert cards to the compiled core's form of a set: an integer with a bit for each card."""
    return sum(1 << card.index for card in cards)


def from_bits(bits: int) -> tuple[Card, ...]:
    """Convert an integer with a bit for each card to those cards, sorted."""
    bits = int(bits)
    cards = []
    while bits:
        cards.append(DECK[(bits & -bits).bit_length() - 1])
        bits &= bits - 1
    return tuple(cards)
