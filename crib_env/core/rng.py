"""Random numbers by SplitMix64, so that no library upgrade can change a game.

A key is a 64-bit integer. `derive` splits a key into independent keys, which form this tree:
seed -> purpose -> row of the batch -> game -> cut, each deal, each seat's random choices.
"""

import numpy as np

from crib_env.core.cards import lowest_bit, popcount
from crib_env.core.kernel import Struct, integer, kernel

# Each use of randomness in a game has its own key, `derive(game.key, index)`, with these indices.
# Deal n uses FIRST_DEAL + n, and seat s uses FIRST_SEAT + s.
CUT, LINEUP, START_SCORES, FIRST_SEAT, FIRST_DEAL = 0, 1, 2, 8, 16

_GOLDEN_GAMMA = np.uint64(0x9E3779B97F4A7C15)


@kernel
def derive(key: int, index: int) -> int:
    """Return output number `index` of the SplitMix64 sequence that starts at `key`."""
    z = np.uint64(key) + (np.uint64(index) + np.uint64(1)) * _GOLDEN_GAMMA
    z = (z ^ (z >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return integer(z ^ (z >> np.uint64(31)))


@kernel
def below(key: int, limit: int) -> int:
    """Map a random key to an integer in [0, limit)."""
    return ((key & 0xFFFFFFFFFF) * limit) >> 40


@kernel
def fraction(key: int) -> float:
    """Map a random key to a float in [0, 1)."""
    return (key & ((1 << 53) - 1)) / (1 << 53)


@kernel
def draw_card(key: int, taken: int) -> tuple[int, int]:
    """Draw a card uniformly from outside the set `taken`. Return it and the next random key."""
    cards, key = draw_cards(key, taken, 1)
    return lowest_bit(cards), key


@kernel
def draw_cards(key: int, taken: int, count: int) -> tuple[int, int]:
    """Draw `count` cards uniformly from outside `taken`. Return them and the next random key."""
    cards = draws = 0
    # `draws < count` is redundant but fast: the CPU can test it without waiting for `cards`.
    while draws < count or popcount(cards) < count:
        key, draws = derive(key, 0), draws + 1
        cards |= 1 << below(key, 52) & ~taken
    return cards, key


@kernel
def next_random(game: Struct) -> int:
    """Return the next random key from the generator of the seat to move."""
    # Return the key that the previous call computed, so that the caller need not wait for `derive`.
    seat = game.to_move
    key = game.rng_state[seat]
    game.rng_state[seat] = derive(key, 0)
    return key
