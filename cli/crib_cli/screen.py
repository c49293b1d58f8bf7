"""Prints cards and sentences in colour, wrapped to fit, and reads a person's answers."""

import io
import sys
from collections.abc import Iterable, Sequence
from textwrap import TextWrapper

from rich.console import Console
from rich.text import Span, Text

from crib_cli.terminal import console, printable
from crib_env import CribError
from crib_env.rendering.table import CardTable
from crib_env.rendering.text import table_text

_WIDTH = 80
_MAX_ANSWER = 10_000
_SUITS = str.maketrans("CDHS#", "♣♦♥♠░")
_HOLES = str.maketrans(".o@|", "·○●│")
_LOOKS = {
    "red card": ("red3 on grey100", _SUITS),
    "black card": ("grey0 on grey100", _SUITS),
    "card back": ("bright_white on blue", _SUITS),
    "red card name": ("bold red", _SUITS),
    "black card name": ("bold", _SUITS),
    "holes": ("", _HOLES),
    "side 0": ("bold red", {}),
    "side 1": ("bold dodger_blue1", {}),
    "side 2": ("bold magenta", {}),
    "aloud": ("", {}),
    "points": ("bold green", {}),
}
"""For each kind of tagged text, such as a red card, its Rich style and its Unicode symbols."""


def styled(screen: Console, text: Text) -> Text:
    """Add colours and suit symbols to text for a terminal. Files and pipes get plain text."""
    has_symbols = screen.is_terminal and screen.encoding.startswith("utf")
    coloured = screen.color_system is not None and not screen.no_color
    shown, spans = text.plain, []
    for start, end, mark in text.spans:
        style, symbols = _LOOKS[str(mark)]
        piece = shown[start:end].translate(symbols if has_symbols else {})
        if coloured:  # A card with a coloured background needs no brackets.
            piece = piece.replace("[", " ").replace("]", " ")
            spans.append(Span(start, end, style))
        shown = shown[:start] + piece + shown[end:]
    return Text(shown, spans=spans)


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


class Quit(Exception):
    """The person asked to stop, or the input ended."""


class Screen:
    """Prints a game's positions, and clears the screen before each unless the output is piped."""

    def __init__(self) -> None:
        self._console = console()
        self.interactive = sys.stdin is not None and sys.stdin.isatty() and sys.stdout.isatty()
        self._top, self._lines = Text(), list[Text]()
        if isinstance(sys.stdin, io.TextIOWrapper):
            # Bytes that cannot be decoded are treated as a typing mistake.
            sys.stdin.reconfigure(errors="replace")

    def show(self, table: CardTable, lines: Sequence[Text]) -> None:
        """Show the card table with lines of text under it, a page at a time if they do not fit."""
        self._top = table_text(table)
        rows = self._rows_for_text() if self.interactive else sys.maxsize
        for number, page in enumerate(pages(lines, min(_WIDTH, self._console.width), rows)):
            if number:
                self.pause("Enter for more")
            self._lines = page
            self._draw()

    def add(self, lines: Sequence[str | Text]) -> None:
        """Show a temporary message, such as a hint, below the card table and the text under it."""
        if self.interactive:
            self._draw(max(0, len(self._lines) + len(self._wrap(lines)) - self._rows_for_text()))
        self.tell(lines)

    def tell(self, lines: Sequence[str | Text]) -> None:
        """Print lines that must all be seen, even if the screen has to scroll."""
        for line in self._wrap(lines):
            self._print(line)

    def ask(self, prompt: str | Text) -> str:
        """Return the next line of input. Raise `Quit` if it is "q", or if the input has ended."""
        self._print(prompt, ": ", end="")
        try:
            line = sys.stdin.readline(_MAX_ANSWER + 1) if sys.stdin else ""
        except KeyboardInterrupt:
            self._print("")
            raise
        if len(line.removesuffix("\n")) > _MAX_ANSWER:
            raise CribError(f"a line of input may have at most {_MAX_ANSWER:,} characters")
        answer = line.replace("\ufeff", "").strip()
        if not (self.interactive and line):
            # Piped input is not echoed, so we have to end the prompt's line.
            self._print(printable(answer))
        if not line or answer.lower() in ("q", "quit", "exit"):
            raise Quit
        return answer

    def pause(self, prompt: str) -> None:
        """Wait for Enter. Skip this outside a terminal, so that a script sends only moves."""
        if self.interactive:
            self.ask(prompt)

    def _rows_for_text(self) -> int:
        """Return the screen rows left for text, after the card table, a blank line and a prompt."""
        return max(4, self._console.height - self._top.plain.count("\n") - 4)

    def _wrap(self, lines: Sequence[str | Text]) -> list[Text]:
        # A plain string may be a user's text, so escape its control characters.
        texts = (Text(printable(line)) if isinstance(line, str) else line for line in lines)
        return [row for text in texts for row in wrap(text, min(_WIDTH, self._console.width))]

    def _draw(self, skipped: int = 0) -> None:
        if self.interactive:
            self._console.clear()
        else:
            self._print("")
        self._print(Text("\n").join([self._top, Text(), *self._lines[skipped:]]))

    def _print(self, *pieces: str | Text, end: str = "\n") -> None:
        self._console.print(styled(self._console, Text.assemble(*pieces)), end=end, soft_wrap=True)
