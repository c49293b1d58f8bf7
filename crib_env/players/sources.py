"""Hashes the Python files of a user's agent, and detects edits made since they were imported."""

import ast
import hashlib
import secrets
import sys
import sysconfig
import time
from contextlib import suppress
from itertools import accumulate
from pathlib import Path

from crib_env.storage.files import errors_in

STALE = "+"
"""A module whose file may have changed since its import has a two-part hash, joined by this sign:
the hash of the file now, and the hash at import, or a short random token if that is unknown."""
_OUR_PACKAGES = "crib_env", "crib_agents", "crib_training", "crib_cli"
_AT_IMPORT = "_crib_env_digest"
"""The attribute of a module's `__spec__` that holds its hash at import. A reload clears it."""


def file_digest(path: Path) -> str:
    with errors_in("read", path), path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def is_users(module: str) -> bool:
    """Return whether a loaded module is the user's: not Python's, installed, or crib-env's."""
    file = _file_of(module)
    if file is None or module.partition(".")[0] in _OUR_PACKAGES:
        return False
    is_installed = not {"site-packages", "dist-packages"}.isdisjoint(file.parts)
    return not (is_installed or file.is_relative_to(sysconfig.get_path("stdlib")))


def note_import(module: str) -> None:
    """Store the hash of a module that has just been imported, to detect later edits to its file."""
    if is_users(module) and (file := _file_of(module)):
        vars(sys.modules[module].__spec__)[_AT_IMPORT] = file_digest(file)


def module_digests(module: str) -> dict[str, str]:
    """Return the hashes, by name, of a loaded module's file and of the user's files it imports."""
    if (file := _file_of(module)) is None:
        return {}
    root = file.parents[min(module.count(".") + (file.stem == "__init__"), len(file.parents) - 1)]
    digests = {}
    for path in with_imports(file, root) if is_users(module) else [file]:
        relative, digest = path.relative_to(root), file_digest(path)
        name = ".".join(relative.with_suffix("").parts).removesuffix(".__init__")
        if _file_of(name) == path:
            # If no hash was stored at import, trust the file only if it is older than this process.
            is_untouched = max(path.stat().st_mtime, path.stat().st_ctime) < _process_start()
            guess = digest if is_untouched else secrets.token_hex(8)
            loaded = vars(sys.modules[name].__spec__).setdefault(_AT_IMPORT, guess)
            digest += "" if loaded == digest else STALE + loaded
        digests[relative.as_posix()] = digest
    return digests


def as_loaded(digest: str) -> str:
    """Return the hash of the code as it was imported if that is known, or else of the file now."""
    on_disk, _, loaded = digest.partition(STALE)
    return loaded if len(loaded) == len(on_disk) else on_disk


def with_imports(file: Path, root: Path) -> list[Path]:
    """Return a file, and the modules under `root` that its import statements lead to."""
    found = [file]
    for importer in found if file.suffix == ".py" else ():
        with suppress(SyntaxError, ValueError, IndexError):  # Skip a file that will not parse.
            for node in ast.walk(ast.parse(importer.read_bytes())):
                for alias in node.names if isinstance(node, ast.Import | ast.ImportFrom) else ():
                    dotted = f"{getattr(node, 'module', None) or ''}.{alias.name}".strip(".")
                    level = getattr(node, "level", 0)
                    base = importer.parents[level - 1] if level else root
                    if not dotted.startswith(_OUR_PACKAGES) and base.is_relative_to(root):
                        found += [path for path in _files_on(dotted, base) if path not in found]
    return found


def _files_on(dotted: str, base: Path) -> list[Path]:
    """List the files under `base` of a dotted name's module, and of the packages that hold it."""
    places = list(accumulate(dotted.split("."), Path.joinpath, initial=base))[1:]
    files = (file for at in places for file in (at.with_suffix(".py"), at / "__init__.py"))
    return [file for file in files if file.is_file()]


def _file_of(module: str) -> Path | None:
    origin = getattr(getattr(sys.modules.get(module), "__spec__", None), "origin", None)
    return Path(origin) if origin and Path(origin).is_file() else None


def _process_start() -> float:
    import psutil  # Imported only here, so that environments start faster.

    start = psutil.Process().create_time()
    if sys.platform == "linux":  # On Linux, correct for psutil rounding the boot time down.
        start += time.time() - time.clock_gettime(time.CLOCK_BOOTTIME) - psutil.boot_time()
    return start + 0.02  # The clock ticks in 0.01 s, and no import happens that soon.
