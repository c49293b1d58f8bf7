"""The decorator that compiles a function."""

import sys
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core import event
from numpy.typing import NDArray

from crib_env.core.cache import KernelCache

Struct = Any
"""One game: an item of a structured array."""
Array = NDArray[Any]

# Numba compiles a callee anew for each literal that it is given. These hide a literal from it.
integer = cast(Callable[[int], int], np.int64)
flag = cast(Callable[[bool], bool], np.bool_)

_Function = TypeVar("_Function", bound=Callable[..., Any])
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
    options |= {"error_model": "numpy", "nogil": True, "no_cfunc_wrapper": True}
    dispatcher = numba.njit(function, **options)
    if not numba.config.DISABLE_JIT:
        with suppress(RuntimeError):  # No folder is writable.
            dispatcher._cache = KernelCache(dispatcher)
    _compiled.add(dispatcher)
    return cast(_Function, dispatcher)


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
