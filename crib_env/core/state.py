"""What every game's state and observation have in common."""

from itertools import accumulate
from math import prod
from typing import Any

import numpy as np

# The ids of players. RANDOM, GREEDY and HEURISTIC move inside the compiled game loop. For any other
# id, the loop returns to Python for the move: CALLER is an environment's learner, and ids from
# FIRST_AGENT up are the agents registered in `engine/seating.py`.
CALLER, RANDOM, GREEDY, HEURISTIC, FIRST_AGENT = -1, 0, 1, 2, 3

# Codes that can replace a move: begin a game, give it up, play a random legal move, or do nothing.
START, FORFEIT, SUBSTITUTE, LOOK = -1, -2, -3, -4

# The kinds of observation, in the order of `OBSERVATIONS`. The WITH_ kinds append inputs to RAW.
RAW, WITH_FEATURES, WITH_LOOKAHEAD, COMPACT = range(4)

Shapes = dict[str, tuple[int, ...]]
"""The name and the array shape of each part of an observation, in order."""


def state_type(fields: list[Any]) -> np.dtype[np.void]:
    """Return a game's state dtype: the common fields, then `fields`, which must have `to_move`."""
    common = [
        ("stream", "i8"),  # The seed from which the `key` of each successive game is derived.
        ("started", "i8"),  # Games started since seeding.
        ("serial", "i8"),  # Like `started`, but never reset, so agents can tell games apart.
        ("key", "i8"),  # The seed of the present game.
        ("rng_state", "i8", (4,)),  # Each seat's own random generator.
        ("seated", "i8", (4, 2)),  # The player id for each seat and phase.
        ("observer", "i8"),  # The seat that the learner plays now, or played last.
        ("skip_forced", "i8"),  # Bit n + 1 means: play forced moves for the player with id n.
        ("expected", "i8"),  # Whether rewards are averaged over all the possible starters.
        ("phase", "i8"),
        ("over", "i8"),
        ("forfeited", "i8"),  # Bit n is set if seat n gave the game up.
        ("target", "i8"),
    ]
    return np.dtype(common + fields, align=True)


def starts(shapes: Shapes) -> list[int]:
    """Return the offset of each part of an observation, followed by the total size."""
    return [0, *accumulate(prod(shape) for shape in shapes.values())]
