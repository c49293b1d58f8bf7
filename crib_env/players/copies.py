"""Deep copies of a Python agent, which keep its notes in one seat away from all other seats."""

import copy
import sys
from typing import Any

from crib_env.checks import CribError, brief
from crib_env.memory import check_memory

_WAYS_OUT = (
    "give it a new_game() that returns a new player for each game, "
    "or a __deepcopy__ that shares what no game changes"
)


class CannotSeat(CribError):
    """An agent cannot have a player of its own in each seat. This never forfeits a game."""


def copy_agent(agent: Any, wanted: int) -> Any:
    """Return a deep copy of an agent, unless the `wanted` copies would not all fit in memory."""
    name, copied = brief(type(agent).__name__), dict[int, Any]()
    try:
        twin = copy.deepcopy(agent, copied)
    except Exception as error:
        raise CannotSeat(
            f"each seat needs a copy of {name}, but deepcopy raised {brief(error)}; {_WAYS_OUT}"
        ) from error
    # An entry that maps an object to itself is shared, and takes no more memory.
    made = [new for old, new in copied.items() if old != id(new)]
    # `getsizeof` misses the numbers in a torch parameter.
    tensors = sum(new.numel() * new.element_size() for new in made if hasattr(type(new), "numel"))
    size = max(sum(map(sys.getsizeof, made)), tensors)
    what = f"a copy of {name} for each of {wanted:,} seats"
    check_memory(what, size * (wanted - 1), _WAYS_OUT, CannotSeat)
    return twin
