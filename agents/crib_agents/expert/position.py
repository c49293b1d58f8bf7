"""A game's scores as the expert's tables index them, and the card to lay without a search."""

from crib_agents.expert.tables import LARGEST_NEED, RACE
from crib_agents.pegging.hands import PONE, SIZES
from crib_agents.pegging.tree import OFF_TREE, chances, most_points
from crib_env.arrays import Array
from crib_env.core.cards import lowest_bit
from crib_env.core.instructions import prefetch
from crib_env.core.kernel import Struct, integer, kernel
from crib_env.core.pegging import ranks_that_fit

ANY_NEED = 1000
"""A number of points to go that is never reached, for play that ignores the score."""
SOLVED, PEGS_OUT, UNSOLVED = range(3)
"""The sources from which `plain_chances` can take its answer."""
_MOST_FOR_A_CARD = 14
_FAR = 40
"""With more than this to go, a player is out of reach of the end in this deal."""


@kernel
def needs_of(game: Struct) -> tuple[int, int]:
    """The points that the seat to move and the other still need, within the tables.

    In a longer game only the lead matters until the end nears, so both needs move in together.
    """
    own = max(game.target - game.scores[game.to_move], 1)
    other = max(game.target - game.scores[1 - game.to_move], 1)
    shift = max(min(max(own, other) - LARGEST_NEED, min(own, other) - _FAR), 0)
    return min(own - shift, LARGEST_NEED), min(other - shift, LARGEST_NEED)


@kernel
def race_of(role: int, need: int, other_need: int) -> tuple[int, int]:
    """Return the index in a `RaceTable` of a deal that begins with these needs."""
    if need > RACE or other_need > RACE:
        return 0, 0
    return (need, other_need) if role == PONE else (other_need, need)


@kernel
def plain_chances(
    nodes: Array, strategy: Array, here: Struct, hand: int, options: int, need: int, odds: Array
) -> int:
    """Write each rank's probability without search: peg out if possible, or follow the strategy.

    Where the tree is not followed, the card with the most points now is laid.
    """
    if options & (options - 1) == 0:
        odds[lowest_bit(options)] = 1.0
        return SOLVED
    if need <= _MOST_FOR_A_CARD or here.node == OFF_TREE:
        best, points = most_points(here, options)
        if points >= need or here.node == OFF_TREE:
            while options:
                odds[lowest_bit(options)] = 0.0
                options &= options - 1
            odds[best] = 1.0
            return PEGS_OUT if points >= need else UNSOLVED
    return SOLVED if chances(nodes, strategy, here, hand, odds) else UNSOLVED


@kernel
def fetch_weights(nodes: Array, strategy: Array, here: Struct) -> None:
    """Start loading a position's part of the strategy, which is about to be read for many hands.

    The whole is far larger than the processor's cache, so each read would otherwise wait in turn.
    """
    if here.node != OFF_TREE:
        size = ranks_that_fit(here.count) * SIZES[here.left[here.to_move] - 1]
        prefetch(strategy, integer(nodes[here.node].weights), size)


@kernel
def kept_by_mover(game: Struct) -> int:
    """Return the mover's four cards for the show: those still held and those already laid."""
    kept = game.hands[game.to_move]
    for play in range(game.n_plays):
        if game.plays[play, 0] == game.to_move:
            kept |= 1 << game.plays[play, 1]
    return kept
