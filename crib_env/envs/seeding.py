"""Makes Gymnasium's `np_random` determine the cards that are dealt."""

from typing import Any

import numpy as np
from gymnasium.utils.seeding import np_random

from crib_env.checks import CribError, brief, check_int


class Seeding:
    """Connects Gymnasium's `np_random` to the cards, which come from our own generator.

    After `reset(seed=...)`, each unseeded reset deals the next game in that seed's sequence. But if
    the user assigns another generator to `np_random`, each reset draws a new seed from it.
    """

    _np_random: np.random.Generator | None
    _np_random_seed: int | None
    _seeds_generator: np.random.Generator | None = None

    def _seed_for_reset(self: Any, seed: int | None, name: str = "seed") -> int | None:
        """Return a seed for a new sequence of games, or None to continue the current sequence."""
        if seed is not None:
            seed = check_int(name, seed, 0)
            self._np_random, self._np_random_seed = np_random(seed)
            self._seeds_generator = self._np_random
            return seed
        generator = self.np_random
        if generator is self._seeds_generator:
            return None
        if not isinstance(generator, np.random.Generator):
            raise CribError(
                f"np_random must be as numpy.random.default_rng gives it, not {brief(generator)}"
            )
        return int(generator.integers(1 << 63))
