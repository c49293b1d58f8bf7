"""The `crib` application, which registers the commands and reports their errors.

Commands import the library inside their functions, so that `crib --help` is quick.
"""

import os
import sys
import warnings
from importlib import import_module
from typing import Any

import typer

from crib_cli.terminal import allow_any_encoding, notice

_FOR_RESEARCH = ("train", "tournament", "analyse", "exploit", "benchmark", "export", "serve")
_FOR_PLAYERS = ("play", "web", "score", "advise", "replay", "agents")
COMMANDS = _FOR_RESEARCH + _FOR_PLAYERS

app = typer.Typer(
    help="Cribbage for reinforcement learning: train agents, rank them, and play them.",
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for _name in COMMANDS:
    app.command()(getattr(import_module(f"crib_cli.commands.{_name}"), _name))


def main() -> None:
    allow_any_encoding()
    try:
        status = _run(sys.argv[1:] or ["--help"])
    except KeyboardInterrupt:
        status = 130
    except BrokenPipeError:  # The reader has gone, as in `crib agents | head -1`.
        # Discard the remaining output, or Python's flush at exit would fail again.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        status = 141
    except Exception as error:
        from crib_env import CribError

        if hasattr(error, "format_message"):  # A usage error. Typer does not export its class.
            message = error.format_message()
        elif isinstance(error, CribError):
            message = "".join(map(_spell, error.parts))
        elif isinstance(error, OSError):
            message = str(error)
        else:
            raise
        notice(f"crib: {' '.join(message.splitlines())}")
        status = 2
    sys.exit(status)


def _run(arguments: list[str]) -> int | None:
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: notice(str(message))
            return app(args=arguments, prog_name="crib", standalone_mode=False)
    except typer.Abort as abort:
        # Typer turns every EOFError into Abort, even one from a truncated file, so undo that.
        error = abort.__cause__ or abort
    raise error


def _spell(part: Any) -> str:
    """Format one part of an error message. An argument such as `on_error` becomes `--on-error`."""
    if isinstance(part, str):
        return part
    flag = f"--{'no-' if part.value is False else ''}{part.name.replace('_', '-')}"
    return flag if isinstance(part.value, bool | None) else f"{flag} {part.value}"
