"""Itemised scores, for people to read. Tests check them against the compiled totals."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations

from crib_env.cards import JACK, Card, Cards, parse_cards, spell
from crib_env.checks import CribError, check_flag, in_order


@dataclass(frozen=True)
class Part:
    """One reason for points."""

    kind: str
    """fifteen, pair, run, flush, nobs or thirty-one; in events also heels, go or last card."""
    cards: tuple[Card, ...]
    points: int


@dataclass(frozen=True)
class Score:
    """A count, with its reasons."""

    parts: tuple[Part, ...]
    """Each has a `kind`, `cards` and `points`."""

    @property
    def total(self) -> int:
        """The points in all."""
        return sum(part.points for part in self.parts)


def score_hand(hand: Cards, starter: Cards | None = None, crib: bool = False) -> Score:
    """Count four cards with a starter, or with None. A crib's flush needs all five.

    Args:
        hand: Four cards, as in "5H 5D 5S JC".
        starter: The card turned up, or None to count without one.
        crib: Whether the cards are a crib.
    """
    held, crib = parse_cards(hand), check_flag("crib", crib)
    turned = () if starter is None else parse_cards(starter)
    check_hand(held, None if starter is None else turned)
    cards = tuple(sorted(held + turned))
    parts = [
        Part("fifteen", group, 2)
        for length in range(2, 6)
        for group in combinations(cards, length)
        if sum(card.value for card in group) == 15
    ]
    parts += [Part("pair", pair, 2) for pair in combinations(cards, 2) if _alike(pair)]
    parts += _longest_runs(cards)
    if len(cards) == 5 and _suited(cards):
        parts.append(Part("flush", cards, 5))
    elif _suited(held) and not crib:
        parts.append(Part("flush", tuple(sorted(held)), 4))
    parts += [
        Part("nobs", (card,), 1)
        for card in held
        if turned and card.rank == JACK and card.suit == turned[0].suit
    ]
    return Score(tuple(parts))


def check_hand(held: tuple[Card, ...], turned: tuple[Card, ...] | None) -> None:
    """Refuse all but four cards, with one other as the starter or with None."""
    if len(held) != 4:
        raise CribError(
            f"a hand has four cards besides the starter, not {len(held)}: {spell(held)}"
        )
    if turned is not None and len(turned) != 1:
        raise CribError(f"the starter is one card, not {len(turned)}: {spell(turned)}")
    parse_cards(held + (turned or ()), suitless=True)


def score_play(cards: Cards) -> Score:
    """What the last card of one count scores, go aside.

    Args:
        cards: The cards of the count, in the order laid. Their suits may be left out.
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
    for tail in _tails(pile):
        if _alike(tail):
            parts.append(Part("pair", tail, len(tail) * (len(tail) - 1)))
            break
        if _is_run(tail):
            parts.append(Part("run", tail, len(tail)))
            break
    return Score(tuple(parts))


def _tails(pile: tuple[Card, ...]) -> Iterator[tuple[Card, ...]]:
    """Yield each run of two or more cards at the end of a pile, the longest first."""
    return (pile[start:] for start in range(len(pile) - 1))


def _alike(cards: tuple[Card, ...]) -> bool:
    return len({card.rank for card in cards}) == 1


def _suited(cards: tuple[Card, ...]) -> bool:
    return len({card.suit for card in cards}) == 1


def _is_run(cards: tuple[Card, ...]) -> bool:
    ranks = sorted(card.rank for card in cards)
    return len(ranks) >= 3 and ranks == list(range(ranks[0], ranks[0] + len(ranks)))


def _longest_runs(cards: tuple[Card, ...]) -> list[Part]:
    for length in (5, 4, 3):
        runs = [Part("run", run, length) for run in combinations(cards, length) if _is_run(run)]
        if runs:
            return runs
    return []
