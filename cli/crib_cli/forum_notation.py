"""Reads scores and sequences of play as cribbage players write them on forums."""

import re

from crib_env import score_play
from crib_env.cards import Card, parse_cards
from crib_env.checks import CribError, brief

_DEALS = r"(\*|\(?d(?:ealer)?\)?)?"
_SCORE = rf"{_DEALS}\s*(\d{{1,9}})\s*{_DEALS}"
_SCORES = re.compile(rf"[(\[]?\s*{_SCORE}\s*(?:[-–—,:/ ]|to|vs?\.?)\s*{_SCORE}\s*[)\]]?", re.I)
_ITEM = re.compile(r"(?P<joined>[-–(=]?)\s?(?P<text>[^-–()=\s,;:/>.\[\]]+)")
_FILLERS = "go", "for", "and", "last"


def read_scores(text: str, dealer: bool | None) -> tuple[tuple[int, int], bool]:
    """Return one's own score and the other's, and whether one deals. A star marks the dealer."""
    if not (match := _SCORES.fullmatch(text.strip())):
        raise CribError(
            "--scores takes yours and then theirs, as in 90-85, with * after the dealer's if you "
            f"like, not {brief(text)}"
        )
    own, theirs = bool(match[1] or match[3]), bool(match[4] or match[6])
    if (own and theirs) or (own and dealer is False) or (theirs and dealer):
        raise CribError(f"{brief(text)} and your role name two dealers; * marks the dealer's score")
    return (int(match[2]), int(match[5])), own or bool(dealer)


def read_plays(texts: list[str]) -> list[Card]:
    """Return the cards laid, from text such as `8 (7-15-2) 9-24-3 go` or `K 5(15 for 2)`.

    Brackets round the other player's cards are ignored, since the rules tell whose a card is. A
    number is a count or its points only if it is the true one, so no card is silently dropped.
    """
    text = " ".join(texts)
    # Without a count above 10 or one in brackets after a card, "4-4" is two cards.
    has_counts = re.search(r"(?<!\d)(1[1-9]|[23]\d)(?!\d)|\w\(\d", text) is not None
    cards: list[Card] = []
    pile: list[Card] = []
    expected: list[int] = []  # The count, and then the points, that may follow the latest card.
    for item in _ITEM.finditer(text):
        word, is_joined = item["text"], item.start() > 0 and text[item.start() - 1] not in " ,"
        if word.lower() in _FILLERS:
            continue
        follows = (item["joined"] and is_joined) or text[: item.start("text")].endswith("for ")
        if has_counts and word.isdecimal() and len(word) < 3 and (follows or int(word) > 10):
            if expected[:1] == [int(word)] or expected == [int(word) - 1]:  # A go adds a point.
                expected.pop(0)
                continue
            if int(word) > 10:
                raise CribError(f"the count in --played is not {word} there; check the cards")
        for card in parse_cards(word, suitless=True):
            pile = [*pile, card] if _count(pile) + card.value <= 31 else [card]
            cards.append(card)
        expected = [_count(pile), score_play(pile).total]
    return cards


def _count(pile: list[Card]) -> int:
    return sum(card.value for card in pile)
