"""Derives the keys of the compiled random generator from a user's seed."""

import numpy as np

from crib_env.checks import check_int
from crib_env.core.rng import derive

STREAMS = ("play", "selection", "tournament", "tables", "analysis")
"""One seed deals independent games for each purpose named here. Reordering changes every game."""


def read_seed(seed: int | None) -> int:
    """Validate a seed. If it is None, draw one from the operating system."""
    return check_int("seed", np.random.SeedSequence().entropy if seed is None else seed, 0)


def stream_key(seed: int | None, stream: str) -> int:
    """Hash a seed of any size, 32 bits at a time, and a name from `STREAMS` into an RNG key."""
    seed, key = read_seed(seed), derive(0, STREAMS.index(stream))
    for shift in range(0, seed.bit_length() or 1, 32):
        key = derive(key, seed >> shift & 0xFFFF_FFFF)
    return key
