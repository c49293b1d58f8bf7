"""Imports what a `module:attribute` spec names, and looks in the working folder first."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module, invalidate_caches
from importlib.machinery import PathFinder
from operator import attrgetter
from pathlib import Path
from typing import Any

from crib_env.players.names import users_code
from crib_env.players.sources import note_import

_from_working_folder: set[str] = set()
"""The top-level modules that specs have imported from the working folder, now or earlier."""
_added_to_path: set[str] = set()


def import_attribute(module: str, attribute: str) -> Any:
    top = module.partition(".")[0]
    with working_folder(first=top), users_code(f"cannot load {module}:{attribute}"):
        return attrgetter(attribute)(import_module(module))


@contextmanager
def working_folder(first: str = "__main__") -> Iterator[None]:
    """Let imports find the working folder's modules, and prefer its copy of the module `first`."""
    here = str(Path.cwd())
    invalidate_caches()
    is_local = first not in ("__main__", *sys.stdlib_module_names) and bool(_source_in(here, first))
    # Unload modules that came from another folder, or Python would use them in place of this one's.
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
            note_import(name)
            if "." not in name and _is_from(here, name):
                _from_working_folder.add(name)


def _source_in(folder: str, name: str) -> Path | None:
    found = PathFinder.find_spec(name, [folder])
    return Path(found.origin).resolve() if found and found.origin else None


def _is_from(folder: str, name: str) -> bool:
    file = getattr(sys.modules.get(name), "__file__", None)
    return file is not None and Path(file).resolve() == _source_in(folder, name)
