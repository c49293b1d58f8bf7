"""Works out an observation's features from its raw entries alone, for a policy that has no more.

Each game's `restore` fills a state with what a raw observation shows. Observing that state again
gives the features, and proves that the entries were a real observation.
"""

from collections.abc import Callable
from functools import cache
from types import ModuleType

from crib_env.arrays import Array
from crib_env.core.kernel import kernel
from crib_env.core.state import COMPACT, WITH_LOOKAHEAD

_TOLERANCE = 1e-4


@cache
def expander(rules: ModuleType) -> Callable[[Array, Array, int, Array, Array], bool]:
    """Return one game's kernel. Closing over a module, unlike a function, keeps the disk cache."""

    def expand(games: Array, given: Array, raw_size: int, features: Array, compact: Array) -> bool:
        """Fill the zeroed outputs. Return False if some row of `given` is no observation."""
        game = games[0]
        for row in range(len(given)):
            for value in given[row]:
                if not 0 <= value <= 1:
                    return False
            if not rules.restore(game, given[row]):
                return False
            rules.observe(game, 0, WITH_LOOKAHEAD, features[row])
            for at in range(given.shape[1]):
                # A game's last observation has no features, though its raw entries may imply some.
                is_shown = at < raw_size or given[row, at] != 0
                if is_shown and abs(given[row, at] - features[row, at]) > _TOLERANCE:
                    return False
            rules.observe(game, 0, COMPACT, compact[row])
        return True

    expand.__qualname__ = f"{rules.__name__.rpartition('.')[2]}_expand"
    return kernel(expand)
