"""Showing a game and reading answers: one screenful at a time in a terminal, a stream in a pipe."""

import io
import sys
from collections.abc import Sequence

from crib_cli.colours import dress
from crib_cli.interactive.paging import pages, wrap
from crib_cli.terminal import console, printable

_WIDTH = 80
_MAX_ANSWER = 10_000
_QUIT = ("q", "quit", "exit")


class Quit(Exception):
    """The person asked to stop, or the input ended."""


class Screen:
    def __init__(self) -> None:
        self._console = console()
        self.interactive = sys.stdin is not None and sys.stdin.isatty() and sys.stdout.isatty()
        self._top, self._lines = "", list[str]()
        if isinstance(sys.stdin, io.TextIOWrapper):
            sys.stdin.reconfigure(errors="replace")  # A stray byte is one more typo.
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(errors="backslashreplace")

    def show(self, position: str, lines: Sequence[str]) -> None:
        """A position and the words under it, a page at a time if they do not fit."""
        self._top = position
        room = self._room() if self.interactive else sys.maxsize
        for number, page in enumerate(pages(lines, self._width(), room)):
            if number:
                self.pause("Enter for more")
            self._lines = page
            self._draw()

    def add(self, lines: Sequence[str], ours: bool = True) -> None:
        """Words under those shown, until the next ones. Text not `ours` is left undressed."""
        note = self._wrap(lines)
        if self.interactive:
            self._draw(max(0, len(self._lines) + len(note) - self._room()))
        for line in note:
            self._print(line, ours)

    def tell(self, lines: Sequence[str], ours: bool = True) -> None:
        """Words that stay, even if the screen must scroll."""
        for line in self._wrap(lines):
            self._print(line, ours)

    def ask(self, prompt: str) -> str:
        """The next line of input. Raises Quit if there is none."""
        self._console.print(dress(self._console, prompt + ": "), end="", soft_wrap=True)
        try:
            line = sys.stdin.readline(_MAX_ANSWER + 1) if sys.stdin else ""
        except KeyboardInterrupt:
            self._print("")
            raise
        if len(line.removesuffix("\n")) > _MAX_ANSWER:
            from crib_env import CribError

            raise CribError(f"a line of input may have at most {_MAX_ANSWER:,} characters")
        answer = line.replace("\ufeff", "").strip()
        if not (self.interactive and line):
            self._print(printable(answer), ours=False)  # Nothing else ends the prompt's line.
        if not line or answer.lower() in _QUIT:
            raise Quit
        return answer

    def pause(self, prompt: str) -> None:
        """Only in a terminal, so that piped input is moves alone."""
        if self.interactive:
            self.ask(prompt)

    def _room(self) -> int:
        """The rows left by the position, a blank line, the prompt and the row that Enter takes."""
        return max(4, self._console.height - self._top.count("\n") - 4)

    def _width(self) -> int:
        return min(_WIDTH, self._console.width)

    def _wrap(self, lines: Sequence[str]) -> list[str]:
        return [row for line in lines for row in wrap(printable(line), self._width())]

    def _draw(self, skipped: int = 0) -> None:
        if self.interactive:
            self._console.clear()
        else:
            self._print("")
        self._print("\n".join([self._top, "", *self._lines[skipped:]]))

    def _print(self, text: str, ours: bool = True) -> None:
        self._console.print(dress(self._console, text) if ours else text, soft_wrap=True)
