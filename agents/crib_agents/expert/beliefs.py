"""The hands that the opponent may hold, each weighted by its probability given the play so far."""

import numpy as np

from crib_agents.expert.position import PEGS_OUT, SOLVED, fetch_weights, plain_chances
from crib_agents.pegging.hands import SIZES, playable, with_rank
from crib_agents.pegging.tree import PLAYS, actions_of
from crib_env.arrays import Array
from crib_env.core.cards import popcount
from crib_env.core.kernel import Struct, kernel
from crib_env.core.pegging import ranks_that_fit
from crib_env.core.scoring import GROWN, MULTISET_RANKS, MULTISET_STARTS, MULTISETS

BELIEF = np.dtype([("weight", "f8"), ("hand", "i8"), ("kept", "i8"), ("next", "i8")])
"""One hand that the opponent may hold, as an entry of a linked list.

`hand` is the cards still held, and `kept` the four that were kept at the discard.
"""
END = -1
_OVERSIGHT = 0.001
"""The probability that a player who could peg out overlooks it."""

# For each multiset of ranks, take away one card of its highest rank. `_SMALLER` is the index of
# what is left, `_HIGHEST` is that rank, and `_COPIES` is how many cards of that rank are left.
_SMALLER, _HIGHEST = np.zeros((2, MULTISETS), np.uint16)
for _rank in range(13):
    _SMALLER[GROWN[:, _rank]], _HIGHEST[GROWN[:, _rank]] = np.arange(len(GROWN)), _rank
_COPIES = (MULTISET_RANKS[_SMALLER] == _HIGHEST[:, None]).sum(axis=1, dtype=np.int8)


@kernel
def believe(
    nodes: Array, strategy: Array, priors: Array, game: Struct, search: Struct, unseen: int
) -> int:
    """List the opponent's possible hands in `search.beliefs`, and return their number.

    `priors` has each four-card hand's relative probability of being kept, divided by the number of
    ways to permute its cards of equal rank.
    """
    history, beliefs, ways, other = search.history, search.beliefs, search.ways, 1 - search.role
    cards, go_at = history[PLAYS].left[other], game.go_at[1 - game.to_move]
    ruled_out = ranks_that_fit(min(go_at, 31)) if go_at > 0 else 0
    ways[0] = 1.0
    for multiset in range(1, MULTISET_STARTS[cards + 1]):
        available = popcount(unseen >> 4 * int(_HIGHEST[multiset]) & 15)
        ways[multiset] = ways[_SMALLER[multiset]] * (available - int(_COPIES[multiset]))
    count = 0
    for hand in range(SIZES[cards]):
        belief, weight = beliefs[count], ways[MULTISET_STARTS[cards] + hand]
        belief.weight, belief.hand, belief.kept = weight, hand, hand
        count += (weight != 0) & (playable(cards, hand, ruled_out) == 0)
    # Apply Bayes' rule: weight each hand by the probability of the opponent's plays given the hand.
    for play in range(game.n_plays - 1, -1, -1):
        then, rank = history[play], int(game.plays[play, 1]) >> 2
        if then.to_move != other:
            continue
        fetch_weights(nodes, strategy, then)
        need = search.other_need - then.pegged[other]
        for k in range(count):
            held = beliefs[k].kept = with_rank(then.left[other] - 1, beliefs[k].kept, rank)
            source, chosen = plain_chances(nodes, strategy, then, held, need, search.odds)
            doubt = search.doubt if source == SOLVED else _OVERSIGHT if source == PEGS_OUT else 1.0
            chance = search.odds[rank] if chosen >> rank & 1 else 0.0
            beliefs[k].weight *= (1 - doubt) * chance + doubt / popcount(actions_of(then, held))
    for k in range(count):
        beliefs[k].weight *= priors[beliefs[k].kept]
    return count


@kernel
def thin(beliefs: Array, count: int, most: int) -> int:
    """Normalise the weights of the possible hands, link them into a list, and return its length.

    The linked list runs backwards, from index length - 1 of `beliefs` to index 0. If there are more
    than `most` hands, they are cut to at most that many by systematic resampling.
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
