"""Derives the keys of the compiled random generator from a user's seed."""

import numpy as np

from crib_env.checks import check_int
from crib_env.core.rng import derive

STREAMS = ("play", "selection", "tournament", "tables", "analysis")
"""A seed gives independent deals for each of these uses. Reordering them would change the deals."""


def read_seed(seed: int | None) -> int:
    """Validate a seed. If it is None, draw one from the operating system."""
    return check_int("seed", np.random.SeedSequence().entropy if seed is None else seed, 0)


def stream_key(seed: int | None, stream: str) -> int:
    """Return an RNG key by hashing a name from `STREAMS` with the seed, which may be any size."""
    seed, key = read_seed(seed), derive(0, STREAMS.index(stream))
    for shift in range(0, seed.bit_length() or 1, 32):
        key = derive(key, seed >> shift & 0xFFFF_FFFF)
    return key
