"""What every game's record and observation have in common."""

from itertools import accumulate
from math import prod
from typing import Any

import numpy as np

# Who answers for a seat. A baseline answers inside the compiled step. For any other code the
# step stops: CALLER is an environment's learner, and codes from FIRST_GUEST are the driver's.
CALLER, RANDOM, GREEDY, HEURISTIC, FIRST_GUEST = -1, 0, 1, 2, 3

# Orders that may stand in place of a move.
START, FORFEIT, SUBSTITUTE = -1, -2, -3

Shapes = dict[str, tuple[int, ...]]
"""The parts of an observation, in order."""


def record_type(fields: list[Any]) -> np.dtype[np.void]:
    """A game's own fields, which include `to_move`, after those that the driver uses."""
    common = [
        ("stream", "i8"),  # The key of this row of the batch.
        ("started", "i8"),  # Games started since seeding.
        ("key", "i8"),  # The key of the present game.
        ("luck", "i8", (4,)),  # Each seat's private random stream.
        ("seated", "i8", (4, 2)),  # Who answers, by seat and phase.
        ("phase", "i8"),
        ("over", "i8"),
        ("forfeited", "i8"),  # A bit for the seat that gave the game up.
        ("target", "i8"),
    ]
    return np.dtype(common + fields, align=True)


def starts(shapes: Shapes) -> list[int]:
    """Where each part begins, and last the total size."""
    return [0, *accumulate(prod(shape) for shape in shapes.values())]
