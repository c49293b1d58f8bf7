"""Shows a game and reads answers. A terminal is redrawn each time, and a pipe is appended to."""

import io
import sys
from collections.abc import Sequence

from rich.text import Text

from crib_cli.colours import styled
from crib_cli.interactive.paging import pages, wrap
from crib_cli.terminal import console, printable
from crib_env import CribError
from crib_env.rendering.table import CardTable
from crib_env.rendering.text import table_text

_WIDTH = 80
_MAX_ANSWER = 10_000
_QUIT = ("q", "quit", "exit")


class Quit(Exception):
    """The person asked to stop, or the input ended."""


class Screen:
    def __init__(self) -> None:
        self._console = console()
        self.interactive = sys.stdin is not None and sys.stdin.isatty() and sys.stdout.isatty()
        self._top, self._lines = Text(), list[Text]()
        if isinstance(sys.stdin, io.TextIOWrapper):
            # Bytes that cannot be decoded are treated as a typing mistake.
            sys.stdin.reconfigure(errors="replace")

    def show(self, table: CardTable, lines: Sequence[Text]) -> None:
        """Show the table with some lines under it, a page at a time if they do not fit."""
        self._top = table_text(table)
        rows = self._rows_for_text() if self.interactive else sys.maxsize
        for number, page in enumerate(pages(lines, self._width(), rows)):
            if number:
                self.pause("Enter for more")
            self._lines = page
            self._draw()

    def add(self, lines: Sequence[str | Text]) -> None:
        """Show more lines under the present ones, until the next call of `show`."""
        note = self._wrap(lines)
        if self.interactive:
            self._draw(max(0, len(self._lines) + len(note) - self._rows_for_text()))
        for line in note:
            self._print(line)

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
        if not line or answer.lower() in _QUIT:
            raise Quit
        return answer

    def pause(self, prompt: str) -> None:
        """Wait for Enter, but only in a terminal, so that piped input needs nothing but moves."""
        if self.interactive:
            self.ask(prompt)

    def _rows_for_text(self) -> int:
        """Return the screen rows left for text, after the table, a blank line and the prompt."""
        return max(4, self._console.height - self._top.plain.count("\n") - 4)

    def _width(self) -> int:
        return min(_WIDTH, self._console.width)

    def _wrap(self, lines: Sequence[str | Text]) -> list[Text]:
        # A plain string may be a user's text, so escape its control characters.
        texts = (Text(printable(line)) if isinstance(line, str) else line for line in lines)
        return [row for text in texts for row in wrap(text, self._width())]

    def _draw(self, skipped: int = 0) -> None:
        if self.interactive:
            self._console.clear()
        else:
            self._print("")
        self._print(Text("\n").join([self._top, Text(), *self._lines[skipped:]]))

    def _print(self, *pieces: str | Text, end: str = "\n") -> None:
        self._console.print(styled(self._console, Text.assemble(*pieces)), end=end, soft_wrap=True)
