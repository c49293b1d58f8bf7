"""Writing to the terminal. Results go to standard output, and all else to standard error."""

import codecs
import io
import json
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stdout
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rich.console import Console

_WIDTH_OF_A_FILE = 200
_SPELL_OUT = "crib_cli.spell_out"
_IN_ASCII = str.maketrans(dict(zip("─–—−×♣♦♥♠", "----xCDHS", strict=True)) | {"±": "+/-"})


def allow_any_encoding() -> None:
    """Replace characters that the output cannot encode, as in a redirected file on Windows."""
    codecs.register_error(_SPELL_OUT, _spell_out)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors=_SPELL_OUT)


def _spell_out(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeEncodeError)
    text = error.object[error.start : error.end].translate(_IN_ASCII)
    return text.encode("ascii", "backslashreplace").decode(), error.end


def printable(text: str) -> str:
    """Escape the control characters in a user's text, so that it cannot control the terminal."""
    return "".join(char if char.isprintable() else repr(char)[1:-1] for char in text)


def console(stderr: bool = False) -> "Console":
    """Return a Rich console that prints text literally, with no markup, emoji or highlighting."""
    from rich.console import Console

    width = None if (sys.stderr if stderr else sys.stdout).isatty() else _WIDTH_OF_A_FILE
    return Console(stderr=stderr, markup=False, emoji=False, highlight=False, width=width)


def notice(message: str) -> None:
    print(printable(message), file=sys.stderr)


def print_json(value: object, default: Callable[[object], str] | None = None) -> None:
    print(json.dumps(value, indent=2, allow_nan=False, default=default))


@contextmanager
def progress_bar(title: str) -> Iterator[Callable[[int, int], None]]:
    """Yield a function of (done, total) that updates a progress bar on standard error."""
    from rich import progress

    columns = (
        progress.TextColumn(title, markup=False),
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        progress.TimeElapsedColumn(),
        progress.TimeRemainingColumn(),
    )
    bar = progress.Progress(
        *columns, console=console(stderr=True), refresh_per_second=4, redirect_stdout=False
    )
    task = bar.add_task(title, total=None)

    def move(done: int, total: int) -> None:
        bar.update(task, completed=done, total=total)
        # Show the bar only at the first update, so that an earlier error is printed with no bar.
        bar.start()

    try:
        with redirect_stdout(sys.stderr):  # Keep what an agent prints out of the results.
            yield move
    finally:
        if bar.live.is_started:
            bar.stop()
