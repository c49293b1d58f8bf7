"""Keeps two processes from working in one folder."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from crib_env.checks import CribError
from crib_env.storage.files import errors_in


@contextmanager
def locked(folder: Path, what: str) -> Iterator[None]:
    """Make a folder and hold it for `what`, such as "a tournament".

    The system frees the lock however this process ends, and a forked child does not keep it.
    """
    with ExitStack() as stack:
        with errors_in("write", folder):
            try:
                stack.enter_context(FileLock(folder / ".lock", blocking=False))
            except Timeout:
                raise CribError(f"{what} is running in {folder}; let it end first") from None
        yield
