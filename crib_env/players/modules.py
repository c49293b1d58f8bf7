"""Imports a user's Python modules, hashes their files, and detects edits made since the import."""

import ast
import hashlib
import secrets
import sys
import sysconfig
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib import import_module, invalidate_caches
from importlib.machinery import PathFinder
from itertools import accumulate
from operator import attrgetter
from pathlib import Path
from typing import Any

from crib_env.players.names import users_code
from crib_env.storage.files import errors_in

STALE = "+"
"""If a module's file may have changed since it was imported, its hash has two parts, joined by this
sign: the file's hash now, and its hash at import (or a random token, if that is unknown)."""
_OUR_PACKAGES = "crib_env", "crib_agents", "crib_training", "crib_cli"
_AT_IMPORT = "_crib_env_digest"
"""The attribute of a module's `__spec__` that holds its hash at import. A reload clears it."""
_from_working_folder: set[str] = set()
"""Top-level modules imported from the working folder, to be unloaded after a change of folder."""
_added_to_path: set[str] = set()


def import_attribute(module: str, attribute: str) -> Any:
    """Import what a `module:attribute` spec names. Look in the working folder first."""
    top = module.partition(".")[0]
    with working_folder(first=top), users_code(f"cannot load {module}:{attribute}"):
        return attrgetter(attribute)(import_module(module))


@contextmanager
def working_folder(first: str = "__main__") -> Iterator[None]:
    """Put the working folder on `sys.path`, at the front if it holds the module named `first`."""
    here = str(Path.cwd())
    invalidate_caches()
    is_local = first not in ("__main__", *sys.stdlib_module_names) and bool(_source_in(here, first))
    # Unload modules imported from another folder, or they would hide the working folder's own.
    for top in _from_working_folder | ({first} if is_local else set()):
        if not _is_from(here, top):
            _from_working_folder.discard(top)
            for name in [name for name in sys.modules if name.partition(".")[0] == top]:
                del sys.modules[name]
    sys.path[:] = [entry for entry in sys.path if entry not in _added_to_path]
    _added_to_path.clear()
    # Unlike `python`, a console script does not put the working folder on sys.path.
    if here not in sys.path:
        _added_to_path.add(here)
        sys.path.append(here)
    before = set(sys.modules)
    sys.path[:0] = [here] * is_local
    try:
        yield
    finally:
        if is_local:
            sys.path.remove(here)
        for name in set(sys.modules) - before:
            if is_users(name) and (file := _file_of(name)):  # Hash it now, to detect later edits.
                vars(sys.modules[name].__spec__)[_AT_IMPORT] = file_digest(file)
            if "." not in name and _is_from(here, name):
                _from_working_folder.add(name)


def file_digest(path: Path) -> str:
    with errors_in("read", path), path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def is_users(module: str) -> bool:
    """Return whether a loaded module is user code: not stdlib, site-packages or crib-env."""
    file = _file_of(module)
    if file is None or module.partition(".")[0] in _OUR_PACKAGES:
        return False
    is_installed = not {"site-packages", "dist-packages"}.isdisjoint(file.parts)
    return not (is_installed or file.is_relative_to(sysconfig.get_path("stdlib")))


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
            # With no hash from import time, assume no edit only if the file predates this process.
            is_untouched = max(path.stat().st_mtime, path.stat().st_ctime) < _process_start()
            guess = digest if is_untouched else secrets.token_hex(8)
            loaded = vars(sys.modules[name].__spec__).setdefault(_AT_IMPORT, guess)
            digest += "" if loaded == digest else STALE + loaded
        digests[relative.as_posix()] = digest
    return digests


def as_loaded(digest: str) -> str:
    """Given a hash from `module_digests`, return the file's hash at import if known, else now."""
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
    """List the source files under `base` for a module such as `a.b.c` and its parent packages."""
    places = list(accumulate(dotted.split("."), Path.joinpath, initial=base))[1:]
    files = (file for at in places for file in (at.with_suffix(".py"), at / "__init__.py"))
    return [file for file in files if file.is_file()]


def _source_in(folder: str, name: str) -> Path | None:
    found = PathFinder.find_spec(name, [folder])
    return Path(found.origin).resolve() if found and found.origin else None


def _is_from(folder: str, name: str) -> bool:
    return (file := _file_of(name)) is not None and file.resolve() == _source_in(folder, name)


def _file_of(module: str) -> Path | None:
    origin = getattr(getattr(sys.modules.get(module), "__spec__", None), "origin", None)
    return Path(origin) if origin and Path(origin).is_file() else None


def _process_start() -> float:
    import psutil  # Imported only here, so that environments start faster.

    start = psutil.Process().create_time()
    if sys.platform == "linux":  # On Linux, correct for psutil rounding the boot time down.
        start += time.time() - time.clock_gettime(time.CLOCK_BOOTTIME) - psutil.boot_time()
    return start + 0.02  # Allow for the clock's 0.01 s ticks. No user code is imported so soon.
