"""Hashes a Python object, in a way that gives the same result in every process that builds it."""

import dis
import hashlib
import sys
from collections.abc import Iterator
from dataclasses import fields, is_dataclass
from types import CodeType, FunctionType, ModuleType, SimpleNamespace
from typing import Any

import cloudpickle  # type: ignore[import-untyped]

from crib_env.players.modules import is_users

UNKNOWN = "unknown"


class Fingerprint(cloudpickle.Pickler):  # type: ignore[misc]
    """Pickles an object into a hash. Nothing is ever unpickled.

    A plain pickle would not do: its bytes depend on memory addresses, file names and the order of
    sets, and it stores only the name of a function, not the code.
    """

    def __init__(self, value: object) -> None:
        everything, self._tensors = hashlib.sha256(), bytearray()
        super().__init__(SimpleNamespace(write=everything.update))
        self.modules: set[str] = set()
        """The user's modules whose classes and functions were pickled by name."""
        try:
            self.dump(value)
            self.digest = everything.hexdigest()
        except Exception:  # The object cannot be pickled: it may hold a lock or a connection.
            self.digest = UNKNOWN
        self.weights = hashlib.sha256(self._tensors).hexdigest() if self._tensors else None
        """A hash of only the object's torch tensors, or None if it has none."""

    def persistent_id(self, value: object) -> object:
        return sorted(value, key=repr) if type(value) in (set, frozenset) else None  # type: ignore[call-overload]

    def reducer_override(self, value: Any) -> Any:
        if (parts := self._parts(value)) is None:
            return super().reducer_override(value)
        return list, (), parts  # Pickle allows cycles in state (the third item), not in arguments.

    def _parts(self, value: Any) -> object:
        """Return what to pickle in place of a value, or None to pickle it as usual."""
        kind = type(value)
        if isinstance(value, CodeType):
            return value.co_code, value.co_consts, value.co_names
        if isinstance(value, ModuleType | FunctionType | type):
            return self._definition(value)
        bases = {f"{base.__module__.partition('.')[0]}.{base.__name__}" for base in kind.__mro__}
        if bases & {"functools._lru_cache_wrapper", "numba.Dispatcher"}:
            return self._definition(value.__wrapped__)
        if "torch.Tensor" in bases:
            numbers = value.detach().cpu().double().numpy()
            self._tensors += (digest := hashlib.sha256(numbers.tobytes()).digest())
            return numbers.shape, digest
        if "stable_baselines3.BaseAlgorithm" in bases:
            return value.policy
        if "stable_baselines3.BasePolicy" in bases:  # Hash only its code and weights.
            code = [part for part in vars(value).values() if isinstance(part, FunctionType)]
            return code, [type(layer) for layer in value.modules()], dict(value.state_dict())
        if kind.__module__.startswith("crib_") and is_dataclass(value):  # Hash fields, not caches.
            return kind.__name__, [getattr(value, field.name) for field in fields(value)]
        return None

    def _definition(self, value: Any) -> object:
        """Return what to hash for a module, function or class, or None to pickle it by name."""
        is_module = isinstance(value, ModuleType)
        module = value.__name__ if is_module else value.__module__
        if is_module or (
            module != "__main__" and module in sys.modules and "<" not in value.__qualname__
        ):
            if is_users(module):
                self.modules.add(module)
            return module if is_module else None
        if isinstance(value, type):
            # Skip Python's own underscored attributes, since some are caches that change.
            own = vars(value).items()
            members = [(k, v) for k, v in own if callable(v) or not k.startswith(("__", "_abc"))]
            return value.__name__, value.__bases__, members
        used = [value.__globals__.get(name) for name in _globals_of(value.__code__)]
        defaults = value.__defaults__, value.__kwdefaults__
        return value.__code__, defaults, value.__closure__, vars(value), used


def _globals_of(code: CodeType) -> Iterator[str]:
    for instruction in dis.get_instructions(code):
        if instruction.opname == "LOAD_GLOBAL":
            yield instruction.argval
        elif isinstance(instruction.argval, CodeType):
            yield from _globals_of(instruction.argval)
