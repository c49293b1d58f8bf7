"""Decorators that compile functions with Numba. A function so compiled is called a kernel."""

import sys
from collections.abc import Callable, Hashable
from contextlib import suppress
from functools import partial
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core import event

from crib_env.core.jit.cache import KernelCache
from crib_env.core.jit.compiling import Kernel, KernelCompiler

Struct = Any
"""The type of one item of a NumPy structured array, such as one game's state."""

# Kernels call `integer(x)` in place of `int(x)`, which Numba would spend time compiling.
integer = cast(Callable[[Any], int], np.int64)

_Result = TypeVar("_Result")
_Function = TypeVar("_Function", bound=Callable[..., Any])
_direct: dict[Hashable, Callable[..., Any]] = {}


def kernel(function: _Function) -> _Function:
    """Compile `function` at its first call and cache the machine code on disk.

    The function is inlined and does no reference counting, which doubles the engine's speed.
    Without reference counts it cannot allocate an array or receive a new one: use `array_kernel`
    for that. A negative array index works only if it is a constant.
    """
    return _compile(function, forceinline=True, _nrt=False, fastmath=False)


def outlined_kernel(function: _Function) -> _Function:
    """Like `kernel`, but not inlined.

    A recursive function needs this. It also saves compile time on large code with several callers.
    """
    return _compile(function, forceinline=False, _nrt=False, fastmath=False)


def array_kernel(function: _Function) -> _Function:
    """Compile a kernel that may allocate arrays, and whose float sums may be reordered for SIMD."""
    return _compile(function, forceinline=False, _nrt=True, fastmath={"reassoc", "contract"})


def direct(function: Callable[..., _Result], *examples: object) -> Callable[..., _Result]:
    """Compile a kernel for the types of `examples`. Calls to the result skip Numba's dispatch.

    No types are checked afterwards: each array must have its example's dtype, dimensions and order.
    """
    # Cache the result, since `numba.typeof` takes over a millisecond on an array of game states.
    if (key := (function, _kind_of(examples))) not in _direct:
        _direct[key] = cast(Any, function).compile(tuple(map(numba.typeof, examples)))
    return _direct[key]


def bound(function: Callable[..., _Result], *arguments: object) -> Callable[[], _Result]:
    """Like `functools.partial` for a kernel, but Numba infers the arguments' types only once."""
    return partial(direct(function, *arguments), *arguments)


def _kind_of(value: object) -> object:
    if isinstance(value, np.ndarray):
        return value.dtype, value.ndim, value.flags.num
    return (type(value), *map(_kind_of, value)) if isinstance(value, tuple) else type(value)


def _compile(function: _Function, **options: object) -> _Function:
    if numba.config.DISABLE_JIT:  # The kernels use instructions that plain Python does not have.
        raise RuntimeError("crib-env runs only as compiled code; unset NUMBA_DISABLE_JIT")
    options |= {"nopython": True, "error_model": "numpy", "nogil": True, "no_cfunc_wrapper": True}
    dispatcher = Kernel(function, {}, options, pipeline_class=KernelCompiler)
    with suppress(RuntimeError):  # If no folder is writable, run without a disk cache.
        dispatcher._cache = KernelCache(dispatcher)
    return cast(_Function, dispatcher)


class _CompileNotice(event.Listener):  # type: ignore[misc]
    """Tells the user, once, why there is a delay when a kernel has to be compiled."""

    told = False

    def on_start(self, started: Any) -> None:
        if not self.told and isinstance(started.data["dispatcher"], Kernel):
            self.told = True
            print("crib-env: compiling for this machine; later starts are quick.", file=sys.stderr)

    def on_end(self, ended: Any) -> None:
        pass


event.register("numba:compile", _CompileNotice())
