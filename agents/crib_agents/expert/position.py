"""Converts scores to indices of the expert's tables, and chooses a card without a search."""

from crib_agents.expert.tables import LARGEST_NEED, RACE
from crib_agents.pegging.hands import PONE, SIZES
from crib_agents.pegging.tree import OFF_TREE, actions_of, chances, most_points
from crib_env.arrays import Array
from crib_env.core.cards import lowest_bit
from crib_env.core.instructions import prefetch
from crib_env.core.kernel import Struct, integer, kernel
from crib_env.core.pegging import ranks_that_fit
from crib_env.core.scoring import score_hand

ANY_NEED = 1000
"""Pass this as the points needed to win to ignore the score: no one can peg so many."""
SOLVED, PEGS_OUT, UNSOLVED = range(3)
"""How a card was chosen: by the solved strategy, to win at once, or greedily as a fallback."""
_FAR = 40
"""A player who needs more points than this is taken to be unable to win in the present deal."""


@kernel
def needs_of(game: Struct) -> tuple[int, int]:
    """Return the points that the seat to move and its opponent need to win, up to LARGEST_NEED.

    If either needs more, both are reduced equally, since far from the end only the lead matters.
    """
    own = max(game.target - game.scores[game.to_move], 1)
    other = max(game.target - game.scores[1 - game.to_move], 1)
    shift = max(min(max(own, other) - LARGEST_NEED, min(own, other) - _FAR), 0)
    return min(own - shift, LARGEST_NEED), min(other - shift, LARGEST_NEED)


@kernel
def race_of(role: int, need: int, other_need: int) -> tuple[int, int]:
    """Return the pone's and dealer's points to go, or (0, 0) if either needs more than RACE."""
    if need > RACE or other_need > RACE:
        return 0, 0
    return (need, other_need) if role == PONE else (other_need, need)


@kernel
def plain_chances(
    nodes: Array, strategy: Array, here: Struct, hand: int, need: int, odds: Array
) -> tuple[int, int]:
    """Write to `odds` each action's probability when the expert pegs without a search.

    It pegs out if it can, or else follows the solved strategy, or, where that is undefined, lays
    the card that scores most. Return PEGS_OUT, SOLVED or UNSOLVED to say which, and a bitmask of
    the actions that it may take. Only those entries of `odds` are valid.
    """
    options = actions_of(here, hand)
    source, best = SOLVED, lowest_bit(options)
    if options != 1 << best:
        best, points = most_points(here, options)
        source = PEGS_OUT if points >= need else UNSOLVED
    if source == UNSOLVED and here.node != OFF_TREE:
        weighted = chances(nodes, strategy, here, hand, odds)
        if weighted:
            return SOLVED, weighted
    odds[best] = 1.0
    return source, 1 << best


@kernel
def fetch_weights(nodes: Array, strategy: Array, here: Struct) -> None:
    """Prefetch the action probabilities at position `here`, before they are read for many hands.

    The strategy is far larger than the processor's cache, so each read would otherwise stall.
    """
    if here.node != OFF_TREE:
        size = ranks_that_fit(here.count) * SIZES[here.left[here.to_move] - 1]
        prefetch(strategy, integer(nodes[here.node].weights), size)


@kernel
def movers_show(game: Struct) -> int:
    """Return what the player to move will score in the show, for all four cards that they kept."""
    kept = game.hands[game.to_move]
    for play in range(game.n_plays):
        if game.plays[play, 0] == game.to_move:
            kept |= 1 << game.plays[play, 1]
    return score_hand(kept, game.starter, False)
