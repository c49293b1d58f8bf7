"""Reads files, including text in UTF-8, UTF-16 or UTF-32, and writes files atomically."""

import json
import os
import secrets
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from crib_env.checks import CribError

_REPLACE_SECONDS, _RETRY_SECONDS = 5.0, 0.05
_READ_BYTES = 1 << 20


def user_path(path: str | os.PathLike[str]) -> Path:
    return Path(expand_home(os.fspath(path)))


def expand_home(path: str) -> str:
    """Replace a leading `~/` by the home folder.

    `~name` stays as it is. `expanduser` would take it for another user's folder, and on Windows
    does so even if there is no such user.
    """
    is_home = path[:2] in ("~", "~/", "~" + os.sep)
    return os.path.expanduser(path) if is_home else path  # noqa: PTH111 (a Path drops "./")


@contextmanager
def errors_in(doing: str, path: Path) -> Iterator[None]:
    """Convert an `OSError` into a one-line error message. `doing` is "read" or "write"."""
    try:
        yield
    except OSError as error:
        raise CribError(f"cannot {doing} {path}: {error.strerror or error}") from error


@contextmanager
def atomic_write(path: Path) -> Iterator[BinaryIO]:
    """Yield a temporary binary file, which replaces `path` only once it is complete and on disk."""
    partial = path.parent / f".{path.name}.{secrets.token_hex(4)}.partial"
    try:
        with errors_in("write", path):
            if path.is_dir():
                raise CribError(f"cannot write {path}: it is a folder; name a file")
            with partial.open("wb") as file:
                yield file
                file.flush()
                os.fsync(file.fileno())
            _replace(partial, path)
    finally:
        if partial.exists():
            partial.unlink()


def _replace(new: Path, path: Path) -> None:
    """Move `new` to `path`. Retry, since this fails on Windows while a virus scanner reads it."""
    for _ in range(round(_REPLACE_SECONDS / _RETRY_SECONDS)):
        try:
            new.replace(path)
            return
        except PermissionError as error:
            if not hasattr(error, "winerror"):
                raise
            time.sleep(_RETRY_SECONDS)
    raise CribError(f"cannot write {path}: close the program that has it open")


def write_file(path: Path, content: str | bytes) -> None:
    with atomic_write(path) as file:
        file.write(content.encode() if isinstance(content, str) else content)


def read_bytes(path: Path, limit: int) -> bytes:
    """Return a file's content, or raise `CribError` if it has more than `limit` bytes."""
    with errors_in("read", path), path.open("rb") as file:
        size, content = path.stat().st_size, bytearray()
        # `read(limit)` would allocate the whole limit, which is slow on Windows.
        while part := file.read(_READ_BYTES):
            content += part
            if max(size, len(content)) > limit:  # Count the bytes too, as a pipe's size reads as 0.
                raise CribError(f"{path} is larger than the limit of {limit:,} bytes")
    return bytes(content)


def read_text(path: Path, limit: int) -> str:
    """Read a text file in UTF-8, UTF-16 or UTF-32, and convert its line endings to newlines."""
    content = read_bytes(path, limit)
    try:
        text = content.decode(json.detect_encoding(content))
    except UnicodeDecodeError as error:
        raise CribError(
            f"{path} is not Unicode text (byte {error.start}); save it as UTF-8"
        ) from None
    return text.replace("\r\n", "\n").replace("\r", "\n")
