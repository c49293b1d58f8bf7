"""The library's exceptions, and validators that raise them with a clear one-line message."""

import difflib
import operator
import reprlib
from collections.abc import Collection, Iterable, Iterator, Mapping, MappingView, Sequence, Set
from contextlib import contextmanager
from dataclasses import dataclass
from importlib.util import find_spec
from itertools import islice
from typing import Any

import numpy as np

MAX_ITEMS = 1_000_000

_BRIEF = reprlib.Repr()
_BRIEF.maxstring = _BRIEF.maxother = 100


@dataclass(frozen=True)
class Argument:
    """An argument's name, and perhaps value, in an error message. The CLI shows it as a flag."""

    name: str
    value: object = None

    def __str__(self) -> str:
        return self.name if self.value is None else f"{self.name}={self.value!r}"


class CribError(ValueError):
    """The error for bad input. Its message names the cause and the fix.

    Args:
        *parts: The message, as texts and the `Argument`s that it names. The command line shows
            each `Argument` as the matching flag.
    """

    def __init__(self, *parts: str | Argument) -> None:
        super().__init__("".join(map(str, parts)))
        self.parts = parts


class IllegalMove(CribError):
    """A move that the rules do not allow. The game is left as it was.

    Args:
        reason: Why the move is refused.
        legal: The legal moves, which are added to the message. They reveal the mover's cards, so
            tell the other players only the `reason`.
    """

    def __init__(self, reason: str, legal: str = "") -> None:
        super().__init__(f"{reason}; the legal moves are {legal}" if legal else reason)
        self.reason = reason


class MissingExtra(CribError, ImportError):
    """An optional dependency is not installed."""


@contextmanager
def errors_at(place: object) -> Iterator[None]:
    """Prefix `place`, such as a file name, to the message of any `CribError` raised inside."""
    try:
        yield
    except CribError as error:
        raise CribError(f"{place}: ", *error.parts) from error.__cause__


def brief(value: object) -> str:
    """Return a short, one-line `repr` of a value, for use in an error message."""
    return " ".join(_BRIEF.repr(value).splitlines())


def check_int(name: str, value: Any, low: int, high: int | None = None) -> int:
    """Check that `value` is a Python or NumPy integer from `low` to `high`, and return an int."""
    try:
        number = None if isinstance(value, bool | np.bool_) else operator.index(value)
    except TypeError:
        number = None
    if number is None or number < low or (high is not None and number > high):
        span = f"of at least {low:,}" if high is None else f"from {low:,} to {high:,}"
        raise CribError(f"{name} must be an integer {span}, not {brief(value)}")
    return number


def check_flag(name: str, value: object) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise CribError(f"{name} must be True or False, not {brief(value)}")
    return bool(value)


def read_key(rng: object) -> int:
    """Draw a seed from a NumPy generator, for the random generator that Numba code uses."""
    if not isinstance(rng, np.random.Generator):
        raise CribError(f"rng must come from numpy.random.default_rng(), not {brief(rng)}")
    return int(rng.integers(1 << 63))


def check_choice(name: str, value: object, choices: Collection[str]) -> str:
    if not isinstance(value, str) or value not in choices:
        raise unknown(name, value, choices)
    return value


def is_collection(value: object) -> bool:
    """Return whether `value` is iterable, and is neither text, bytes nor a 0-dimensional array."""
    return (
        isinstance(value, Iterable)
        and not isinstance(value, str | bytes | bytearray)
        and getattr(value, "ndim", None) != 0
    )


def check_list(name: str, value: Any, what: str, any_order: bool = False) -> list[Any]:
    """Convert an ordered collection to a list, or raise the error "`name` must be `what`".

    A mapping whose keys are 0, 1, ... gives its values in that order. With `any_order`, a set is
    accepted too.
    """
    if any_order and isinstance(value, Set):
        value = list(value)
    if isinstance(value, Mapping) and set(value) == set(range(len(value))):
        value = [value[place] for place in range(len(value))]
    # Any other mapping would be read as its keys, and a set has no reliable order.
    unordered = isinstance(value, Mapping | Set) and not isinstance(value, MappingView | Sequence)
    if unordered or not is_collection(value):
        advice = "; give a list" if unordered else ""
        raise CribError(f"{name} must be {what}, not {brief(value)}{advice}")
    items = list(islice(value, MAX_ITEMS + 1))  # An iterator may have no end.
    if len(items) > MAX_ITEMS:
        raise CribError(f"{name} may have at most {MAX_ITEMS:,} items")
    return items


def check_options(options: object) -> dict[str, Any]:
    """Validate the `options` given to `reset`, and return a copy."""
    if options is not None and not isinstance(options, Mapping):
        raise CribError(f"options must be a dict, not {brief(options)}")
    return dict(options or {})


def unknown(kind: str, value: object, choices: Collection[str]) -> CribError:
    """Return the error for a name that is not among `choices`. It suggests the nearest choice."""
    near = difflib.get_close_matches(str(value)[:100], choices, n=1)
    guess = f" (did you mean {near[0]!r}?)" if near else ""
    return CribError(f"unknown {kind} {brief(value)}{guess}; the choices are {', '.join(choices)}")


def require(module: str, extra: str) -> None:
    if find_spec(module) is None:
        raise MissingExtra(
            f'{module} is not installed; in the crib-env folder, run: pip install ".[{extra}]"'
        )
