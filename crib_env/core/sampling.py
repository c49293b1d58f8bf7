"""Many draws of the cards that one seat cannot see."""

from collections.abc import Callable
from functools import cache

from crib_env.arrays import Array
from crib_env.core.kernel import Struct, kernel
from crib_env.core.rng import derive


@cache
def sampler(
    resample: Callable[[Struct, int, int], None],
) -> Callable[[Array, int, int, int], None]:
    """Compile a loop that redraws the hidden cards of many games, by one game's own `resample`."""

    def resample_all(games: Array, seat: int, key: int, first: int) -> None:
        """Fill game k with sample number `first + k` of `key`, and reseed its players."""
        for row in range(len(games)):
            game, draw = games[row], derive(key, first + row)
            resample(game, seat, derive(draw, 4))
            game.serial = first + row
            for player in range(4):
                game.rng_state[player] = derive(draw, player)

    resample_all.__qualname__ = f"{resample.__module__.rpartition('.')[2]}_resample_all"
    return kernel(resample_all)
