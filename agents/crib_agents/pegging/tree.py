"""The public tree of two-player pegging: every sequence of ranks laid and gos said.

The tree stops where neither player has two cards, since the rest is forced. A strategy is one flat
array of weights (unnormalised action probabilities). Each node owns a slice of that array, indexed
by [the rank laid, the hand left afterwards]. Ranks that would take the count past 31 are left out.
"""

from typing import NamedTuple

import numpy as np

from crib_agents.pegging.hands import DEALER, PONE, SIZES, playable, without_card, without_rank
from crib_env.arrays import Array
from crib_env.core import pegging
from crib_env.core.bits import set_bits
from crib_env.core.cards import lowest_bit, popcount, ranks_of
from crib_env.core.kernel import Struct, kernel, outlined_kernel
from crib_env.core.pegging import PLAY_FIELDS, points_by_rank, ranks_that_fit

GO = 13
"""The action of saying go. Actions 0 to 12 lay a card of that rank."""
OFF_TREE = NO_LINE = -1
PLAYS = 8
"""The number of cards laid in one deal."""
IMPOSSIBLE = "this position cannot come about: check the dealer, the cards laid and the gos"
_LONGEST_LINE = 15
"""The most actions (cards laid and gos said) that can come before a deal's last card.

At four bits an action, a sequence of this length still fits in a 64-bit integer.
"""
ALL_RANKS = (1 << 13) - 1
_MAX_NODES = 1 << 21
# A strategy array has three parts, in this order: nodes where both players hold cards, nodes where
# only one player does, and nodes where that player's order of play cannot change the score.
_CONTESTED, _ALONE, _IDLE = 0, 1, 2
_PART_SHIFT = 28

POSITION = np.dtype([*PLAY_FIELDS, ("pegged", "i8", (2,)), ("node", "i8")], align=True)
"""The public state of the pegging, in which seat 0 is the pone and seat 1 the dealer."""

NODE = np.dtype(
    [
        ("weights", "i4"),  # Where this node's action probabilities start in a strategy array.
        ("first_child", "i4"),
        ("parent", "i4"),
        ("actions", "i2"),  # A bit for each action that is legal here with some possible hand.
        ("children", "i2"),  # A bit for each action that leads to another node.
        ("arrival", "i1"),  # The action that leads here.
        ("absent", "i1", (2,)),  # For each player, saying go has ruled out all ranks below this.
    ],
    align=True,
)


class Tree(NamedTuple):
    nodes: Array
    strategy_size: int
    contested_size: int
    """The length of a strategy array's first part, for the nodes where both players hold cards.

    Only this part needs storing. Once the opponent has no cards, the best play is found by search.
    """
    decisive_size: int
    """The length of a strategy array without the last part, which cannot affect the score.

    In that part the count is 0 and one player holds the last two cards, so either order will do.
    """


def deck_of(ranks: int) -> int:
    """Convert a bit mask of ranks to a bit mask of cards, with all four suits of each rank."""
    return sum(15 << 4 * rank for rank in range(13) if ranks >> rank & 1)


def grow_tree(ranks: int = ALL_RANKS) -> Tree:
    """Build the tree for a deck, given a bit for each of its ranks."""
    nodes, sizes = np.zeros(_MAX_NODES, NODE), np.zeros(3, np.int64)
    count = _grow(nodes, np.zeros(16, POSITION), deck_of(ranks), sizes)
    contested, decisive, whole = sizes.cumsum().tolist()
    return Tree(nodes[:count], whole, contested, decisive)


@kernel
def start(position: Struct) -> None:
    pegging.begin(position, PONE)
    position.pegged[0] = position.pegged[1] = position.node = 0


@kernel
def take(position: Struct, action: int) -> None:
    """Play an action, which lays a rank or says go, and add the points that it scores."""
    if action == GO:
        pegging.say_go(position)
    else:
        mover = position.to_move
        position.pegged[mover] += pegging.lay(position, action)
    position.pegged[position.last] += pegging.pass_turn(position)


@kernel
def child(nodes: Array, node: int, action: int) -> int:
    if node == OFF_TREE or not nodes[node].children >> action & 1:
        return OFF_TREE
    return nodes[node].first_child + popcount(nodes[node].children & (1 << action) - 1)


@kernel
def follow(nodes: Array, position: Struct, action: int) -> None:
    """Play an action, and move `position.node` to the matching child in the tree."""
    position.node = child(nodes, position.node, action)
    take(position, action)


@kernel
def locate(nodes: Array, game: Struct, history: Array) -> int:
    """Replay a game's pegging so far. Return the actions, or NO_LINE if they break the rules.

    The result packs each action + 1 into four bits, with the first action in the lowest bits.
    `history[k]` is set to the position before card k, and `history[PLAYS]` to the current one.
    """
    here = history[PLAYS]
    start(here)
    line = play = 0
    for length in range(_LONGEST_LINE + 1 if 0 <= game.n_plays < PLAYS else 0):
        is_past = play < game.n_plays
        seat = int(game.plays[play, 0]) if is_past else game.to_move
        action = (int(game.plays[play, 1]) if is_past else lowest_bit(game.hands[seat])) >> 2
        role = DEALER if seat == game.dealer else PONE
        if here.to_move != role or action >= ranks_that_fit(here.count):
            action = GO
        elif not is_past:
            agrees = here.count == game.count and here.left[role] == popcount(game.hands[seat])
            return line if agrees else NO_LINE
        else:
            history[play] = here
            play += 1
        if here.node != OFF_TREE and not nodes[here.node].actions >> action & 1:
            break
        follow(nodes, here, action)
        line |= action + 1 << 4 * length
    return NO_LINE


@kernel
def entry(nodes: Array, node: int, cards: int, hand: int, rank: int) -> int:
    """Return the index in a strategy array of the probability of laying `rank` from `hand`."""
    return nodes[node].weights + rank * SIZES[cards - 1] + without_rank(cards, hand, rank)


@kernel
def chances(nodes: Array, strategy: Array, here: Struct, hand: int, out: Array) -> int:
    """Write into `out` the probability of laying each rank, for a hand that has a choice.

    Return a bit mask of the ranks with probability above 0, or 0 if `strategy` has no such rank.
    """
    total, weighted = 0.0, 0
    for rank in set_bits(actions_of(here, hand)):
        at = entry(nodes, here.node, here.left[here.to_move], hand, rank)
        out[rank] = weight = strategy[at] if at < len(strategy) else 0
        total, weighted = total + weight, weighted | (weight > 0) << rank
    for rank in set_bits(weighted):
        out[rank] /= total
    return weighted


@kernel
def most_points(here: Struct, ranks: int) -> tuple[int, int]:
    """Return the rank that scores most if laid now, and its points. Ties go to the higher rank."""
    points, best = points_by_rank(here.pile, here.count), 0
    for rank in set_bits(ranks):
        best = max(best, 16 * (points >> 4 * rank & 15) + rank)
    return best & 15, best >> 4


@kernel
def actions_of(position: Struct, hand: int) -> int:
    """Return a bit mask of the legal actions, if the player to move holds this hand."""
    ranks = playable(position.left[position.to_move], hand, ranks_that_fit(position.count))
    return ranks if ranks else 1 << GO


@kernel
def pick(actions: int, odds: Array, fraction: float) -> int:
    """Use the random number `fraction` to sample from the mask `actions`, weighted by `odds`."""
    chosen = lowest_bit(actions)
    for action in set_bits(actions):
        if odds[action] > 0 and fraction >= 0:
            chosen = action
            fraction -= odds[action]
    return chosen


@kernel
def _grow(nodes: Array, path: Array, deck: int, sizes: Array) -> int:
    """Build the tree, and return its number of nodes.

    A strategy on it is one flat array in three sections (see `Tree`). `sizes` gets their lengths.
    """
    start(path[0])
    count = _add_subtree(nodes, path, deck, sizes, 1)
    # Convert each node's `weights` from (part of the strategy array, offset in it) to one index.
    starts = 0, sizes[_CONTESTED], sizes[_CONTESTED] + sizes[_ALONE]
    for node in range(count):
        part = nodes[node].weights >> _PART_SHIFT
        nodes[node].weights += starts[part] - (part << _PART_SHIFT)
    return count


@outlined_kernel
def _add_subtree(nodes: Array, path: Array, unlaid: int, sizes: Array, count: int) -> int:
    """Fill in the node of position `path[0]` and all below it. Return the new number of nodes."""
    here, node = path[0], nodes[path[0].node]
    mover, fitting = here.to_move, ranks_that_fit(here.count)
    cards, other_cards = here.left[mover], here.left[1 - mover]
    go = 1 << GO if fitting < 13 else 0
    node.actions = ranks_of(unlaid) & (1 << fitting) - 1 & -1 << node.absent[mover] | go
    node.children = node.actions if cards > 2 or other_cards > 1 else go
    part = _CONTESTED if other_cards else _IDLE if cards == 2 and here.count == 0 else _ALONE
    node.first_child, node.weights = count, part << _PART_SHIFT | sizes[part]
    count += popcount(node.children)
    sizes[part] += fitting * SIZES[cards - 1] if cards > 1 else 0
    for action in set_bits(node.children):
        path[1] = here
        follow(nodes, path[1], action)
        new = nodes[path[1].node]
        new.parent, new.arrival = here.node, action
        new.absent[PONE], new.absent[DEALER] = node.absent[PONE], node.absent[DEALER]
        if action == GO:
            new.absent[mover] = max(node.absent[mover], fitting)
        count = _add_subtree(nodes, path[1:], without_card(unlaid, action), sizes, count)
    return count
