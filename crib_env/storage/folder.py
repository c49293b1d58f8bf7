"""A folder of work that can be stopped and resumed, such as a tournament or a training run."""

import errno
import json
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from filelock import FileLock, Timeout

from crib_env.checks import Argument, CribError, brief, errors_at
from crib_env.storage.files import errors_in, read_text, write_file
from crib_env.storage.formats import read_versioned

_MAX_BYTES = 1 << 30
_NO_LOCKS = errno.ENOLCK, errno.EOPNOTSUPP
_Schema = TypeVar("_Schema")


@dataclass(frozen=True)
class ResumableFolder:
    """A folder with a lock, and a versioned JSON file of the settings that its work began with."""

    path: Path
    job: str
    """The name of the kind of work, such as "tournament", for error messages."""
    marker: str
    """A JSON key that only this kind of job has in its settings, used to recognise its folders."""
    work: tuple[str, ...]
    """Glob patterns for the job's results. If no file matches, a new job may reuse the folder."""
    settings_file: str = "settings.json"
    version: int = 1

    def locked(self) -> AbstractContextManager[object]:
        """Make the folder, and lock other processes out until the returned context is left.

        The system frees the lock even if this process crashes, and a forked child does not keep it.
        On a file system that has no locks, such as some network drives, the folder stays unlocked.
        """
        with errors_in("write", self.path):
            try:
                return FileLock(self.path / ".lock", blocking=False).acquire()
            except Timeout:
                refusal = f"a {self.job} is running in {self.path}; let it end first"
                raise CribError(refusal) from None
            except OSError as error:
                if error.errno not in _NO_LOCKS:
                    raise
        return nullcontext()

    @contextmanager
    def opened(self, resume: bool, among_others: bool = False) -> Iterator[dict[str, Any]]:
        """Lock the folder. Yield its stored settings, or an empty dict for a new job.

        With `among_others`, new work may start in a folder that already holds unrelated files.
        """

        def stored() -> dict[str, Any]:
            has_work = any(any(self.path.glob(pattern)) for pattern in self.work)
            if (self.path / self.settings_file).exists() or (has_work and resume):
                if self.marker not in (settings := self.read(dict[str, Any])):
                    raise CribError(
                        f"{self.path} already holds the {self.settings_file} of something other "
                        f"than a {self.job}; choose another folder, such as one inside it"
                    )
                if resume or not has_work:
                    return settings if has_work else {}
            elif _is_unused(self.path) or (among_others and not has_work):
                return {}
            advice = f", or go on with its {self.job} by ", Argument("resume", True)
            raise CribError(f"{self.path} is in use; choose another ", Argument("out"), *advice)

        if not (self.path / ".lock").exists():
            stored()  # Check before locking, so that a refused folder gets no lock file.
        with self.locked():
            yield stored()

    def write(self, content: Mapping[str, Any], name: str | None = None) -> None:
        """Write a JSON file with a format version. Without a `name`, write the settings file."""
        text = json.dumps({"format_version": self.version, **content}, indent=2)
        write_file(self.path / (name or self.settings_file), text + "\n")

    def read(self, schema: type[_Schema], name: str | None = None) -> _Schema:
        """Read and validate one of the folder's JSON files. Without a `name`, read the settings."""
        file = self.path / (name or self.settings_file)
        if not file.exists():
            raise CribError(
                f"{self.path} holds no {self.job} to resume, for it has no {file.name}; "
                f"restore that, or give the {self.job}'s folder as ",
                Argument("out"),
            )
        text = read_text(file, _MAX_BYTES)
        with errors_at(file):
            return read_versioned(text, schema, self.version)

    def refuse_changes(self, stored: Mapping[str, Any], given: Mapping[str, Any]) -> None:
        """Refuse to resume with settings that differ from those that the work began with."""
        if difference := first_difference(stored, given):
            raise self.cannot_resume(difference, "repeat the first command")

    def cannot_resume(self, cause: str, *advice: str | Argument) -> CribError:
        return CribError(
            f"cannot resume {self.path}: {cause}; ", *advice, ", or choose another folder"
        )


def _is_unused(path: Path) -> bool:
    """Return whether a folder is missing, or holds only a lock and half-written temporary files."""
    if not path.is_dir():
        return not path.exists()
    return all(file.match(".lock") or file.match(".*.partial") for file in path.iterdir())


def first_difference(stored: Any, given: Any, name: str = "") -> str | None:
    """Describe the first setting that differs, however deep, as in `seed was 0, not 1`."""
    stored, given = json.loads(json.dumps([stored, given]))  # Tuples are stored as lists.
    if stored == given:
        return None
    if isinstance(stored, list) and isinstance(given, list) and len(stored) == len(given):
        stored, given = dict(enumerate(stored)), dict(enumerate(given))
    if not (isinstance(stored, dict) and isinstance(given, dict)):
        return f"{name} was {brief(stored)}, not {brief(given)}"
    differences = (
        first_difference(stored.get(key), given.get(key), f"{name}[{key}]" if name else key)
        for key in stored | given
    )
    return next(filter(None, differences), None)
