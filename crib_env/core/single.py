"""Steps and reads one game in as few calls as possible, since a call costs more than a move."""

import struct
from collections.abc import Callable
from functools import cache
from math import prod
from operator import itemgetter
from types import ModuleType
from typing import Any

import numpy as np

from crib_env.arrays import Array
from crib_env.core.kernel import Struct, direct, kernel
from crib_env.core.state import START

Mover = Callable[[Array, int], tuple[int, int, int]]
LOOK = -9
"""A move code that changes nothing, and only reads the position."""


@cache
def mover(rules: ModuleType, choices: Callable[[Struct], int]) -> Mover:
    """Compile a step for one game, which also returns all that Python needs for the next move."""
    event_bytes = rules.STATE["events"].itemsize // rules.STATE["events"].shape[0]

    def move(games: Array, code: int) -> tuple[int, int, int]:
        """Returns the seat to move, its `choices` (0 at the end), and the bytes of log written."""
        game = games[0]
        game.n_events = 0
        if code == START:
            game.over = game.forfeited = 0
            rules.init(game)
        elif code != LOOK:
            rules.step(game, code)
        return game.to_move, 0 if game.over else choices(game), game.n_events * event_bytes

    move.__qualname__ = f"{rules.__name__.rpartition('.')[2]}_move"
    return direct(kernel(move), np.zeros(1, rules.STATE), START)


def field_reader(
    state: np.dtype[np.void], *wanted: tuple[str, int | slice]
) -> Callable[[Struct], tuple[Any, ...]]:
    """Return a function that reads many fields of a game at once, far faster than NumPy does.

    Each field is given as its name and an index or slice of its flattened items, or 0 for a scalar.
    """
    assert state.fields is not None
    layout, end, n_items, items = "@", 0, 0, {}
    for name, (field, offset, *_) in state.fields.items():
        if name in dict(wanted):
            size = prod(field.shape)
            layout += f"{offset - end}x{size}{field.base.char}"
            items[name] = range(n_items, n_items + size)
            end, n_items = offset + field.itemsize, n_items + size
    picked = (items[name][index] for name, index in wanted)
    pick = itemgetter(
        *(slice(at.start, at.stop, at.step) if isinstance(at, range) else at for at in picked)
    )
    unpack = struct.Struct(layout).unpack_from
    return lambda game: pick(unpack(game))
