"""Steps one game in as few calls as possible, since a call costs more than a move."""

from collections.abc import Callable
from functools import cache, partial
from types import ModuleType
from typing import TypeVar

import numpy as np

from crib_env.arrays import Array
from crib_env.core.kernel import Struct, direct, kernel
from crib_env.core.state import START

Mover = Callable[[Array, int], tuple[int, int, int]]
_Result = TypeVar("_Result")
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


def bound(function: Callable[..., _Result], *arguments: object) -> Callable[[], _Result]:
    """Return a call of a kernel with these arguments, whose types are then looked up only once."""
    return partial(direct(function, *arguments), *arguments)
