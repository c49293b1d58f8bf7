"""Keeps the notes that a Python agent makes in one seat of one game away from all other seats.

The natural way to write an agent with memory is to assign to `self`. So the user's own object
sits in one seat at a time, and a seat that needs the agent meanwhile gets a copy.
"""

import copy
import sys
import sysconfig
import threading
from collections import deque
from dataclasses import dataclass
from typing import Any
from weakref import WeakValueDictionary

import numpy as np

LARGEST_NOTE = 4096
"""A container with more items is a table or a network's weights, which all copies share."""

_LIBRARY_FOLDERS = tuple({sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib")})


@dataclass(eq=False)
class Loan:
    """While this object exists, an agent is in a seat."""

    agent: Any
    template: Any
    """A copy of the agent from before it sat down, from which other seats' copies are made."""


_loans: WeakValueDictionary[int, Loan] = WeakValueDictionary()
_lock = threading.Lock()


def borrow(agent: Any) -> tuple[Any, Loan | None]:
    """Return the agent and a loan to hold while it plays; or a copy, if it is already seated."""
    with _lock:
        if loan := _loans.get(id(agent)):
            return copy_notes(loan.template), None
        loan = _loans[id(agent)] = Loan(agent, copy_notes(agent))
        return agent, loan


def copy_notes(agent: Any) -> Any:
    """Copy an agent with its small containers, and its objects of the user's own classes.

    Unlike `deepcopy`, this shares a library's objects, such as a model, a lock or an open file.
    """
    package, copies = type(agent).__module__.partition(".")[0], dict[int, Any]()

    def copied(value: Any) -> Any:
        if id(value) in copies:
            return copies[id(value)]
        if "__deepcopy__" in vars(type(value)) and _is_users(type(value), package):
            return copy.deepcopy(value)
        if type(value) is tuple and len(value) <= LARGEST_NOTE:
            return tuple(map(copied, value))
        if isinstance(value, np.ndarray | set | bytearray | list | deque | dict):
            if (value.size if isinstance(value, np.ndarray) else len(value)) > LARGEST_NOTE:
                return value
        elif value is not agent and not _is_users(type(value), package):
            return value
        try:
            twin = copies[id(value)] = copy.copy(value)
        except Exception:  # Its class forbids copies.
            return value
        if twin is not value:
            for key in value if isinstance(value, dict) else ():
                twin[key] = copied(value[key])
            for place in range(len(value)) if isinstance(value, list | deque) else ():
                twin[place] = copied(value[place])
            for name in _attribute_names(twin):
                object.__setattr__(twin, name, copied(getattr(twin, name)))
        return twin

    return copied(agent)


def _attribute_names(value: object) -> list[str]:
    slots = (name for kind in type(value).__mro__ for name in vars(kind).get("__slots__", ()))
    in_slots = (name for name in slots if not name.startswith("__") and hasattr(value, name))
    return [*getattr(value, "__dict__", ()), *in_slots]


def _is_users(kind: type, package: str) -> bool:
    """Return whether a class comes from the user's own code or from the agent's package."""
    top = kind.__module__.partition(".")[0]
    if kind.__name__ == "SimpleNamespace":
        return True
    if top in sys.stdlib_module_names or top.startswith("crib_"):
        return False
    file = getattr(sys.modules.get(top), "__file__", None) or ""
    return top == package or not file.startswith(_LIBRARY_FOLDERS)
