"""The opponent's possible hands, weighted by how likely each is to be kept and played so."""

from typing import NamedTuple

import numpy as np

from crib_agents.expert.position import ANY_NEED, PEGS_OUT, SOLVED, fetch_weights, plain_chances
from crib_agents.pegging.hands import SIZES, playable, with_rank
from crib_agents.pegging.tree import PLAYS, actions_of, most_points
from crib_env.arrays import Array
from crib_env.core.cards import popcount
from crib_env.core.kernel import Struct, kernel
from crib_env.core.pegging import ranks_that_fit
from crib_env.core.scoring import GROWN, SHAPE_RANKS, SHAPE_STARTS, SHAPES

BELIEF = np.dtype([("weight", "f8"), ("hand", "i8"), ("earlier", "i8"), ("next", "i8")])
"""One possible hand of the opponent's: its cards now, its first four, and the next in a linked
list.
"""
END = -1
_OVERSIGHT = 0.001
"""The probability that a player who could peg out overlooks it."""

# For each shape: the shape without its highest rank, that rank, and the copies of it in the smaller
# shape.
_SMALLER, _HIGHEST = np.zeros((2, SHAPES), np.uint16)
for _rank in range(13):
    _SMALLER[GROWN[:, _rank]], _HIGHEST[GROWN[:, _rank]] = np.arange(len(GROWN)), _rank
_COPIES = (SHAPE_RANKS[_SMALLER] == _HIGHEST[:, None]).sum(axis=1, dtype=np.int8)


class Evidence(NamedTuple):
    priors: Array
    """For each hand of four, the prior weight of drawing its ranks in one given order."""
    unseen: int
    need: int
    """The points that the opponent needed when the pegging began."""
    doubt: float
    """The probability that the opponent's choice does not follow our strategy."""


@kernel
def believe(
    nodes: Array,
    strategy: Array,
    game: Struct,
    history: Array,
    evidence: Evidence,
    scratch: Array,
    beliefs: Array,
) -> int:
    """List the opponent's possible hands in `beliefs`, and return their number.

    Call `locate` first.
    """
    other = 1 - history[PLAYS].to_move
    cards, go_at = history[PLAYS].left[other], game.go_at[1 - game.to_move]
    ruled_out = ranks_that_fit(min(go_at, 31)) if go_at > 0 else 0
    ways, odds = scratch[0], scratch[1]
    ways[0] = 1.0
    for shape in range(1, SHAPE_STARTS[cards + 1]):
        available = popcount(evidence.unseen >> 4 * int(_HIGHEST[shape]) & 15)
        ways[shape] = ways[_SMALLER[shape]] * (available - int(_COPIES[shape]))
    count = 0
    for hand in range(SIZES[cards]):
        belief, weight = beliefs[count], ways[SHAPE_STARTS[cards] + hand]
        belief.weight, belief.hand, belief.earlier = weight, hand, hand
        count += (weight != 0) & (playable(cards, hand, ruled_out) == 0)
    for play in range(game.n_plays - 1, -1, -1):
        then, rank = history[play], int(game.plays[play, 1]) >> 2
        if then.to_move != other:
            continue
        fetch_weights(nodes, strategy, then)
        need = evidence.need - then.pegged[other]
        if most_points(then, (1 << ranks_that_fit(then.count)) - 1)[1] < need:
            need = ANY_NEED  # No card can peg out here, so skip the check of each hand.
        for k in range(count):
            earlier = beliefs[k].earlier = with_rank(then.left[other] - 1, beliefs[k].earlier, rank)
            options = actions_of(then, earlier)
            source = plain_chances(nodes, strategy, then, earlier, options, need, odds)
            doubt = evidence.doubt if source == SOLVED else 1.0
            doubt = _OVERSIGHT if source == PEGS_OUT else doubt
            beliefs[k].weight *= (1 - doubt) * odds[rank] + doubt / popcount(options)
    for k in range(count):
        beliefs[k].weight *= evidence.priors[beliefs[k].earlier]
    return count


@kernel
def thin(beliefs: Array, count: int, most: int) -> int:
    """Normalise the weights of some beliefs, link them into a list, and return its length.

    The list starts at the last entry. If there are more than `most` hands, only those at evenly
    spaced quantiles of weight are kept.
    """
    total = 0.0
    for k in range(count):
        total += beliefs[k].weight
    kept, cumulative, scale = 0, 0.5, 1 / total
    for k in range(count):
        weight = beliefs[k].weight * scale
        if count > most:
            passed = int(cumulative)
            cumulative += weight * most
            weight = float(int(cumulative) - passed)
        if weight:
            beliefs[kept] = beliefs[k]
            beliefs[kept].weight = weight / most if count > most else weight
            beliefs[kept].next = kept - 1 if kept else END
            kept += 1
    return kept
