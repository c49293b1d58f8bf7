"""Scores hands and pegging, with a reason for each point. Tests compare it with the Numba code."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from operator import attrgetter
from typing import Any

from crib_env.cards import DECK, JACK, Card, Cards, in_order, parse_cards, spell
from crib_env.checks import CribError, check_flag

_RUNS = {tuple(range(low, high + 1)) for low in range(1, 12) for high in range(low + 2, 14)}
# These numbers, summed over a hand's cards, make cache keys. `_RANK_KEYS` encodes the hand's ranks,
# and `_SUIT_KEYS` encodes how many cards it has of each suit, and which jacks it holds.
_RANK_KEYS = [6**card.rank for card in DECK]
_SUIT_KEYS = [(1 + 5 * (card.rank == JACK)) * 10 ** (card.index % 4) for card in DECK]
_rank_points: dict[int, int] = {}
_suit_points: dict[tuple[int, int | None, bool], int] = {}
"""Cached points from ranks (fifteens, pairs, runs) and suits (flush, nobs), for fast totals."""


@dataclass(frozen=True)
class Part:
    """One scoring combination, such as a fifteen or a pair."""

    kind: str
    """One of: fifteen, pair, run, flush, nobs, thirty-one, heels, go and last card."""
    cards: tuple[Card, ...]
    points: int


@dataclass(frozen=True)
class Score:
    """The points for a hand or for a card laid, with the combinations that score them."""

    parts: tuple[Part, ...]
    """The reasons for the points. Each has a `kind`, `cards` and `points`."""

    @cached_property
    def total(self) -> int:
        """The total of the points."""
        return sum(part.points for part in self.parts)

    def __getattr__(self, name: str) -> Any:
        # `score_hand` leaves `parts` to be worked out on first use: most callers want only `total`.
        if name != "parts" or "_hand" not in vars(self):
            raise AttributeError(f"a Score has no attribute {name!r}")
        held, turned, crib = self._hand
        vars(self)["parts"] = _rank_parts(held + turned) + _suit_parts(held, turned, crib)
        return self.parts


def score_hand(hand: Cards, starter: Cards | None = None, crib: bool = False) -> Score:
    """Score a hand or a crib of four cards. A flush in the crib must include the starter.

    Args:
        hand: Four cards, as in "5H 5D 5S JC".
        starter: The card turned up, or None to count without one.
        crib: Whether the cards are a crib.
    """
    held, crib = parse_cards(hand), crib is not False and check_flag("crib", crib)
    turned = () if starter is None else parse_cards(starter)
    if len(held) != 4 or len(turned) != (starter is not None):
        check_hand(held, None if starter is None else turned)
    a, b, c, d = indices = held[0].index, held[1].index, held[2].index, held[3].index
    ranks, suit = _RANK_KEYS[a] + _RANK_KEYS[b] + _RANK_KEYS[c] + _RANK_KEYS[d], None
    if turned:
        if (index := turned[0].index) in indices:
            check_hand(held, turned)
        ranks, suit = ranks + _RANK_KEYS[index], index % 4
    suits = _SUIT_KEYS[a] + _SUIT_KEYS[b] + _SUIT_KEYS[c] + _SUIT_KEYS[d], suit, crib
    if ranks not in _rank_points:
        _rank_points[ranks] = Score(_rank_parts(held + turned)).total
    if suits not in _suit_points:
        _suit_points[suits] = Score(_suit_parts(held, turned, crib)).total
    score = object.__new__(Score)
    vars(score).update(total=_rank_points[ranks] + _suit_points[suits], _hand=(held, turned, crib))
    return score


def _rank_parts(hand: tuple[Card, ...]) -> tuple[Part, ...]:
    cards = sorted(hand, key=attrgetter("index"))
    ranks, values = [card.rank for card in cards], [card.value for card in cards]

    def groups(length: int, numbers: list[int]) -> Iterator[tuple[tuple[Card, ...], Any]]:
        return zip(combinations(cards, length), combinations(numbers, length), strict=True)

    fifteens = [group for n in range(2, 6) for group, pips in groups(n, values) if sum(pips) == 15]
    parts = [Part("fifteen", group, 2) for group in fifteens]
    parts += [Part("pair", pair, 2) for pair, (low, high) in groups(2, ranks) if low == high]
    for n in (5, 4, 3):  # Only the longest runs count.
        if runs := [Part("run", run, n) for run, theirs in groups(n, ranks) if theirs in _RUNS]:
            break
    return (*parts, *runs)


def _suit_parts(held: tuple[Card, ...], turned: tuple[Card, ...], crib: bool) -> tuple[Part, ...]:
    parts = []
    if len(suits := {card.suit for card in held}) == 1:
        flush = sorted(card for card in held + turned if card.suit in suits)
        if len(flush) == 5 or not crib:
            parts.append(Part("flush", tuple(flush), len(flush)))
    nobs = (card for card in held if turned and card.rank == JACK and card.suit == turned[0].suit)
    return (*parts, *(Part("nobs", (card,), 1) for card in nobs))


def check_hand(held: tuple[Card, ...], turned: tuple[Card, ...] | None) -> None:
    """Raise an error unless there are four cards, and a different card or None as the starter."""
    if len(held) != 4:
        raise CribError(
            f"a hand has four cards besides the starter, not {len(held)}: {spell(held)}"
        )
    if turned is not None and len(turned) != 1:
        raise CribError(f"the starter is one card, not {len(turned)}: {spell(turned)}")
    parse_cards(held + (turned or ()), suitless=True)


def score_play(cards: Cards) -> Score:
    """Score the last card in a sequence of pegging, without any point for go.

    Args:
        cards: The cards laid since the count was last 0, in order. Their suits may be left out.
    """
    pile = parse_cards(in_order("cards", cards), suitless=True)
    count = sum(card.value for card in pile)
    if not pile:
        raise CribError("give the cards of one count in the order laid, as in '4C 6D 5S'")
    if count > 31:
        raise CribError(f"{spell(pile)} makes {count}, and a count may not pass 31")
    parts = []
    if count in (15, 31):
        parts.append(Part("fifteen" if count == 15 else "thirty-one", pile, 2))
    ranks = [card.rank for card in pile]
    for n in range(len(pile), 1, -1):  # Only the longest run, or set of equal ranks, scores.
        if len(set(ranks[-n:])) == 1:
            parts.append(Part("pair", pile[-n:], n * (n - 1)))
            break
        if tuple(sorted(ranks[-n:])) in _RUNS:
            parts.append(Part("run", pile[-n:], n))
            break
    return Score(tuple(parts))
