"""The decorator that compiles a function, and keeps Numba's disk cache truthful."""

import hashlib
import sys
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core import event
from numpy.typing import NDArray

Struct = Any
"""One game: an item of a structured array."""
Array = NDArray[Any]

# Numba compiles a callee anew for each literal that it is given. These hide a literal from it.
integer = cast(Callable[[int], int], np.int64)
flag = cast(Callable[[bool], bool], np.bool_)

_Function = TypeVar("_Function", bound=Callable[..., Any])
_CORE = Path(__file__).parent
_compiled: set[object] = set()


def kernel(function: _Function) -> _Function:
    """Compile `function` at its first call and cache the machine code on disk.

    It is inlined and counts no references, which doubles the engine's speed. So it can neither
    make an array nor be handed a new one by a callee: that takes `array_kernel`.
    """
    return _compile(function, forceinline=True, _nrt=False, fastmath=False)


def array_kernel(function: _Function) -> _Function:
    """A kernel that may make arrays, and whose sums of floats may be reordered for SIMD."""
    return _compile(function, forceinline=False, _nrt=True, fastmath={"reassoc", "contract"})


def _compile(function: _Function, **options: object) -> _Function:
    # Numba checks only the file of the cached function, so it would serve stale code after a
    # callee in another file changes. The cache's file name comes from the qualified name.
    folder = Path(function.__code__.co_filename).parent
    sources = _digest(_CORE) + ("" if folder.is_relative_to(_CORE) else _digest(folder, b"kernel"))
    function.__qualname__ += f"_{sources}"
    options |= {"error_model": "numpy", "nogil": True, "no_cfunc_wrapper": True}
    try:
        dispatcher = numba.njit(function, cache=True, **options)
    except RuntimeError:  # No folder is writable.
        dispatcher = numba.njit(function, **options)
    _compiled.add(dispatcher)
    return cast(_Function, dispatcher)


@cache
def _digest(folder: Path, word: bytes = b"") -> str:
    """A digest of the source files under `folder` that hold `word`, by default all."""
    texts = [path.read_bytes() for path in sorted(folder.rglob("*.py"))]
    return hashlib.sha256(b"".join(text for text in texts if word in text)).hexdigest()[:8]


class _CompileNotice(event.Listener):  # type: ignore[misc]
    """Explains the wait, once, when a kernel is not in the cache."""

    told = False

    def on_start(self, started: Any) -> None:
        if not self.told and started.data["dispatcher"] in _compiled:
            self.told = True
            print("crib-env: compiling for this machine; later starts are quick.", file=sys.stderr)

    def on_end(self, ended: Any) -> None:
        pass


event.register("numba:compile", _CompileNotice())
