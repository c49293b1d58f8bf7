"""Wraps sentences to a width, and splits them into pages that fit a height."""

from collections.abc import Iterable
from textwrap import TextWrapper

from rich.text import Text


def wrap(sentence: Text, width: int) -> list[Text]:
    """Wrap a sentence, indenting rows after the first. Names and paths are never broken."""
    wrapper = TextWrapper(width, "", "    ", break_long_words=False, break_on_hyphens=False)
    rows, end = [], 0
    for row in wrapper.wrap(sentence.plain):
        words = row.lstrip()
        end = sentence.plain.index(words, end) + len(words)
        rows.append(Text(row.removesuffix(words)) + sentence[end - len(words) : end])
    return rows or [Text()]


def pages(sentences: Iterable[Text], width: int, height: int) -> list[list[Text]]:
    """Split sentences into one or more pages, and keep each sentence whole."""
    filled: list[list[Text]] = [[]]
    for sentence in sentences:
        rows = wrap(sentence, width)
        if filled[-1] and len(filled[-1]) + len(rows) > height:
            filled.append([])
        filled[-1] += rows
    return filled
