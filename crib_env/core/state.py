"""What every game's state and observation have in common."""

from itertools import accumulate
from math import prod
from typing import Any

import numpy as np

# The ids of players. A baseline chooses its move inside the compiled step. For any other id the
# step stops: CALLER is an environment's learner, and ids from FIRST_AGENT up are agents that
# Python asks (see `engine/seating.py`).
CALLER, RANDOM, GREEDY, HEURISTIC, FIRST_AGENT = -1, 0, 1, 2, 3

# Codes that can replace a move: begin a game, give it up, play a random legal move, or do nothing.
START, FORFEIT, SUBSTITUTE, LOOK = -1, -2, -3, -4

# The kinds of observation, in the order of `OBSERVATIONS`. Features are appended to the raw one.
RAW, WITH_FEATURES, WITH_LOOKAHEAD, COMPACT = range(4)

Shapes = dict[str, tuple[int, ...]]
"""The name and the array shape of each part of an observation, in order."""


def state_type(fields: list[Any]) -> np.dtype[np.void]:
    """Return a state dtype: the fields common to all games, then `fields`, which need `to_move`."""
    common = [
        ("stream", "i8"),  # The random key from which each game in this row derives its own.
        ("started", "i8"),  # Games started since seeding.
        ("serial", "i8"),  # Games ever started in this row. Agents tell games apart by it.
        ("key", "i8"),  # The random key of the present game.
        ("rng_state", "i8", (4,)),  # Each seat's own random generator.
        ("seated", "i8", (4, 2)),  # The player id for each seat and phase.
        ("observer", "i8"),  # The seat that the learner plays now, or played last.
        ("skip_forced", "i8"),  # Bit (id + 1) is set to auto-play player id's forced moves.
        ("expected", "i8"),  # Whether rewards are averaged over all the possible starters.
        ("phase", "i8"),
        ("over", "i8"),
        ("forfeited", "i8"),  # A bit for the seat that gave the game up.
        ("target", "i8"),
    ]
    return np.dtype(common + fields, align=True)


def starts(shapes: Shapes) -> list[int]:
    """Return the offset of each part of an observation, followed by the total size."""
    return [0, *accumulate(prod(shape) for shape in shapes.values())]
