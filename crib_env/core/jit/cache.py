"""A disk cache of compiled code, which detects stale or damaged entries and recompiles them.

Numba's own cache misses changes to the constants and functions that come from other source files,
and it raises on a damaged entry. Here an entry is named by a hash of everything that was compiled
into it, and carries a checksum. Only a function's latest entries are kept.
"""

import hashlib
import os
import pickle
import sys
from collections.abc import Iterator
from contextlib import suppress
from enum import Enum, EnumType
from pathlib import Path
from types import BuiltinFunctionType, CodeType, FunctionType, ModuleType, NoneType
from typing import Any

import numba
import numpy as np
from numba.core import serialize
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys

_LIBRARIES = ("llvmlite", "math", "numba", "numpy")
"""The cache key does not hash these libraries' contents. It relies on version numbers instead."""
_CHECKSUM = hashlib.sha256().digest_size
_PLAIN = int, float, complex, str, bytes, slice, np.generic, np.dtype, Enum, NoneType
"""Values of these types are hashed by their `repr`, which describes them fully."""
ENTRIES_KEPT = 32
"""Cache files kept per function: enough for each game, bounds-check mode and 3 Python versions."""


class KernelCache(FunctionCache):  # type: ignore[misc]
    """A kernel's disk cache, in Numba's usual folder. Raises RuntimeError if none is writable."""

    def __init__(self, dispatcher: Any) -> None:
        super().__init__(dispatcher.py_func)
        self._dispatcher = dispatcher
        function = dispatcher.py_func
        self._stem = "-".join(
            name.rpartition(".")[2].strip("<>")
            for name in (function.__module__, function.__qualname__)
        )

    def load_overload(self, signature: Any, target: Any) -> Any:
        # Start only Numba's runtime. The base class also starts the whole compiler, which is slow.
        rtsys.initialize(target)
        try:
            content = self._path(signature, target.codegen()).read_bytes()
        except OSError:
            return None
        checksum, code = content[:_CHECKSUM], content[_CHECKSUM:]
        if hashlib.sha256(code).digest() != checksum:
            return None
        return self._impl.rebuild(target, pickle.loads(code))

    def save_overload(self, signature: Any, compiled: Any) -> None:
        if not self._impl.check_cachable(compiled):
            return
        code = serialize.dumps(self._impl.reduce(compiled))
        path = self._path(signature, compiled.codegen)
        partial = path.with_suffix(f".{os.getpid()}.partial")
        with suppress(OSError):  # Another process may be deleting the same old entries.
            entries = sorted(path.parent.glob(f"{self._stem}.*"), key=os.path.getmtime)
            for old in entries[: 1 - ENTRIES_KEPT]:
                old.unlink()
        # If the disk is full, the code is simply compiled again at the next start.
        with suppress(OSError):
            partial.write_bytes(hashlib.sha256(code).digest() + code)
            partial.replace(path)

    def _path(self, signature: Any, codegen: Any) -> Path:
        versions = numba.__version__, np.__version__, sys.version, numba.config.BOUNDSCHECK
        digest = hashlib.sha256(repr((versions, codegen.magic_tuple())).encode())
        for part in _contents((self._dispatcher, *signature), (), set()):
            digest.update(part if isinstance(part, bytes) else f"{part!r},".encode())
        return Path(self.cache_path, f"{self._stem}.{digest.hexdigest()[:24]}.nbc")


def _contents(value: Any, names: tuple[str, ...], seen: set[object]) -> Iterator[object]:
    """Yield everything in `value` that compiled code depends on.

    If `value` is a module, look only at the attributes listed in `names`.
    """
    parts: Any = ()
    if isinstance(value, tuple):
        yield len(value), getattr(value, "_fields", None)
        parts = value
    elif isinstance(value, frozenset):
        yield sorted(map(repr, value))
    elif isinstance(value, np.ndarray):
        yield from (value.dtype, value.shape, value.tobytes())
    elif isinstance(value, numba.types.Type):
        yield str(value)
        if isinstance(value, numba.types.BaseNamedTuple):
            parts = (value.fields, *value.types)
    elif isinstance(value, numba.core.dispatcher.Dispatcher):
        options = value.targetoptions.items()
        yield sorted((name, sorted(on) if isinstance(on, set) else on) for name, on in options)
        parts = (value.py_func,)
    elif isinstance(value, FunctionType):
        yield value.__module__, value.__qualname__
        if value not in seen:
            seen.add(value)
            names = _names(value.__code__)
            read = (value.__globals__[name] for name in names if name in value.__globals__)
            closed_over = (cell.cell_contents for cell in value.__closure__ or ())
            # A docstring is among the constants, but editing it changes no compiled code.
            code = value.__code__
            code = code.replace(co_consts=code.co_consts[1:]) if value.__doc__ else code
            parts = (code, value.__defaults__, *read, *closed_over)
    elif isinstance(value, CodeType):
        yield from (value.co_code, value.co_exceptiontable, value.co_names, value.co_varnames)
        parts = value.co_consts
    elif isinstance(value, ModuleType):
        yield value.__name__
        if value.__name__.partition(".")[0] not in _LIBRARIES and (value, names) not in seen:
            seen.add((value, names))
            parts = [vars(value)[name] for name in names if name in vars(value)]
    elif isinstance(value, type):
        yield value.__qualname__, getattr(value, "_fields", None)
        parts = (
            value if isinstance(value, EnumType) else getattr(value, "_field_defaults", {}).values()
        )
    elif isinstance(value, (*_PLAIN, BuiltinFunctionType, np.ufunc)):
        yield value
    else:  # Anything else in a kernel is a Numba intrinsic, so hash the function that it wraps.
        parts = (getattr(value, "__wrapped__", None),)
    for part in parts:
        yield from _contents(part, names, seen)


def _names(code: CodeType) -> tuple[str, ...]:
    """Return the global and attribute names that `code` uses, including in nested code."""
    inner = (_names(constant) for constant in code.co_consts if isinstance(constant, CodeType))
    return sum(inner, code.co_names)
