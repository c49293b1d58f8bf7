"""Fast construction of the frozen dataclasses that agents get at every move: views and events."""

from collections.abc import Callable
from dataclasses import fields
from functools import cache
from operator import attrgetter
from typing import Any, TypeVar

_Frozen = TypeVar("_Frozen", bound="Prebuilt")
_CONSTRUCTOR = """
def construct({parameters}, extra=None):
    made = Unfrozen()
    {attributes}, _ = made._given = {parameters}, extra
    made.__class__ = Frozen
    return made
"""


class Prebuilt:
    """A base for frozen dataclasses that the library builds by `fast_constructor`."""

    __slots__ = ("_given",)
    _given: tuple[Any, ...]
    """The arguments passed to the fast constructor. It is unset if `__init__` built the object."""


@cache
def fast_constructor(frozen: type[_Frozen], lazy: str | None = None) -> Callable[..., _Frozen]:
    """Generate a constructor that validates nothing. It takes the fields and one `extra` value.

    Setting a frozen dataclass's fields is slow. It is five times as fast to fill an unfrozen
    subclass and then change the object's class. The field named by `lazy` is left unset. `extra`
    is any data to keep for later, such as to compute the lazy field. It is stored in `_given[-1]`.
    """
    names = [field.name for field in fields(frozen) if field.name != lazy]  # type: ignore[arg-type]
    plain = {name: getattr(object, name) for name in ("__init__", "__setattr__", "__delattr__")}
    scope: dict[str, Any] = {"Frozen": frozen}
    scope["Unfrozen"] = type(frozen.__name__, (frozen,), {"__slots__": (), **plain})
    attributes = ", ".join(f"made.{name}" for name in names)
    exec(_CONSTRUCTOR.format(parameters=", ".join(names), attributes=attributes), scope)
    return scope["construct"]


def is_unchanged(made: Any) -> bool:
    """Return whether `fast_constructor` built an object, and no field has been changed since."""
    return hasattr(made, "_given") and _getter(made.__class__)(made) == made._given[:-1]


@cache
def _getter(frozen: Any) -> Callable[[Prebuilt], Any]:
    return attrgetter(*(field.name for field in fields(frozen)))
