"""Reads cards, scores and sequences of play as cribbage players write them on forums."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from crib_env import score_play
from crib_env.cards import MAX_TEXT, Card, parse_cards, spell
from crib_env.checks import CribError, brief

_MARK = r"(?:\*|\(?d(?:ealer)?\)?)"
_SCORE = rf"({_MARK})? ?(\d{{1,9}}) ?({_MARK})?"
_SCORES = re.compile(rf"[(\[]? ?{_SCORE} ?(?:[-,:/ ]|to|vs?\.?) ?{_SCORE} ?[)\]]?", re.I)
_LOOSE_MARK = re.compile(rf"\d {_MARK} \d|\d \(?d[^\d]*$", re.I)
"""Matches scores in which the dealer's mark could belong to either player, as in "58 * 55"."""
_GAP = re.compile(r"((?:[-\s()=+,;:/|>→.'\"、]|\b(?:go 1|go|for|and|last)\b)+)", re.I)
_COUNT = re.compile(r"1[1-9]|[23]\d")
"""Matches a number from 11 to 39, which is always read as a count and never as cards."""


def read_scores(text: str, dealer: bool | None) -> tuple[tuple[int, int], bool]:
    """Return the person's score and the opponent's, and whether the person deals (shown by *)."""
    if not (match := _SCORES.fullmatch(tidied := tidy(text))):
        raise CribError(
            "give your score and then theirs, as in 90-85, with * after the dealer's if you like, "
            f"not {brief(text)}"
        )
    scores = int(match[2]), int(match[5])
    own, theirs = bool(match[1] or match[3]), bool(match[4] or match[6])
    if own != theirs and _LOOSE_MARK.search(tidied):
        if dealer is None:
            either = "{0}*-{1} if you deal, or {0}-{1}* if they do".format(*scores)
            raise CribError(f"{brief(text)} does not show who deals; write {either}")
        return scores, dealer
    if (own and theirs) or (own and dealer is False) or (theirs and dealer):
        raise CribError(f"{brief(text)} and your role name two dealers; * marks the dealer's score")
    return scores, own or bool(dealer)


def read_plays(text: str) -> list[Card]:
    """Return the cards laid, from text such as `8 (7-15-2) 9-24-3 go` or `K 5(15 for 2) ?`.

    A number may be a card, the running count, or the points that the previous card scored. Every
    interpretation is tried, and ambiguous text is refused. Brackets round the other player's cards
    are ignored, since the order of turns shows who laid each card.
    """
    text = tidy(text)
    words = list(_words(text))
    # `noting` holds the separators after which a number may be a running count or a score, as in
    # "7-15-2", and not a card. In a plain list of cards, such as 4-4-8, every number is a card.
    noting = {joint for joint, word in words if _COUNT.fullmatch(word)} | {"for"}
    has_notes = len(noting) > 1 or re.search(r"\(|\b[01]\b", text)
    if has_notes or len({joint for joint, _ in words[1:]}) > 1:
        noting |= {"(", "-"}
    readings = {_Reading()}
    for joint, word in words:
        readings = {after for before in readings for after in before.then(joint, word, noting)}
        if not readings and word.isdecimal():
            raise CribError(
                f"the count or the score is not {word} there in {brief(text)}; check the cards"
            )
        if not readings:
            parse_cards(word, suitless=True)  # Raises the error for an unknown card.
            raise CribError(f"{brief(word)} does not fit in {brief(text)}; give the cards alone")
        if not (readings := {each for each in readings if len(each.cards) <= 8}):
            raise CribError(f"{brief(text)} has more than the eight cards of a deal")
    found = sorted({reading.cards for reading in readings}, key=lambda cards: (len(cards), cards))
    if len(found) > 1:
        raise CribError(
            f"the cards played in {brief(text)} may be {' or '.join(map(spell, found))}, since a "
            "number can be a card, a count or points; give the cards alone, with spaces between"
        )
    return list(found[0])


class _Reading(NamedTuple):
    """One possible interpretation of the words parsed so far in a typed sequence of pegging."""

    cards: tuple[Card, ...] = ()
    joint: str = " "
    """The separator that came before the latest card."""
    latest: str = "points"
    """What the last word was read as: "card", "count" or "points". People write in that order."""

    def then(self, joint: str, word: str, noting: set[str]) -> Iterator["_Reading"]:
        """Yield each interpretation of the next word, which follows the separator `joint`."""
        if self.latest != "points" and joint in noting:
            pile = _latest_pile(self.cards)
            count, points = sum(card.value for card in pile), score_play(pile).total
            if self.latest == "card" and word == str(count):
                yield self._replace(latest="count")
            if word == str(points) or (21 < count < 31 and word == str(points + 1)):  # A go adds 1.
                yield self._replace(latest="points")
        # In "9-24-3" (card, count, points), 3 may be a card only if a dash also came before the 9.
        hangs_on_count = self.latest == "count" and joint == "-" != self.joint
        if not (joint == "for" or hangs_on_count or _COUNT.fullmatch(word)):
            with suppress(CribError):
                yield _Reading(self.cards + parse_cards(word, suitless=True), joint, "card")


def _words(text: str) -> Iterator[tuple[str, str]]:
    """Yield (separator, word) for each word. A separator is "for", "(", "-", "," or a space."""
    parts, in_brackets = ["", *_GAP.split(text)], False
    for gap, word in zip(parts[::2], parts[1::2], strict=True):
        gap = gap.lower().replace("->", ",")
        if "for" in gap or "+" in gap:
            joint = "for"
        elif "(" in gap:
            joint = "("
        elif set(gap) & set("-=:/") or (in_brackets and ")" not in gap):
            joint = "-"
        else:
            joint = "," if set(gap) & set(",;") else " "
        if "(" in gap or ")" in gap:
            in_brackets = gap.rfind("(") > gap.rfind(")")
        if word:
            yield joint, word


def tidy(text: str) -> str:
    """Normalise spaces, dashes and brackets, and drop a final question mark, as in `4-7-J-K?`."""
    if len(text) > MAX_TEXT:
        raise CribError(f"a list of cards may have at most {MAX_TEXT:,} characters")
    text = unicodedata.normalize("NFKC", text).translate(str.maketrans("‐–—−[]", "----()"))
    return " ".join(text.split()).removesuffix("(?)").rstrip("?. ")


def _latest_pile(cards: Sequence[Card]) -> list[Card]:
    """Return the cards laid since the count last went back to 0."""
    pile: list[Card] = []
    for card in cards:
        pile = [*pile, card] if sum(each.value for each in pile) + card.value <= 31 else [card]
    return pile
