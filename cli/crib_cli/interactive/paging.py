"""Fitting sentences into a few short rows."""

import textwrap
from collections.abc import Iterable


def wrap(sentence: str, width: int) -> list[str]:
    """Rows after the first are indented. Names and paths are never broken."""
    rows = textwrap.wrap(
        sentence, width, subsequent_indent="    ", break_long_words=False, break_on_hyphens=False
    )
    return rows or [""]


def pages(sentences: Iterable[str], width: int, height: int) -> list[list[str]]:
    """At least one page, each of whole sentences."""
    filled: list[list[str]] = [[]]
    for sentence in sentences:
        rows = wrap(sentence, width)
        if filled[-1] and len(filled[-1]) + len(rows) > height:
            filled.append([])
        filled[-1] += rows
    return filled
