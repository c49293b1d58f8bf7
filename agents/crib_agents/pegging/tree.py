"""The public tree of two-player pegging: every sequence of ranks laid and gos said.

The tree stops where neither player has two cards, since the rest is forced. A strategy is one
flat array of weights. A node's block has a row for each rank that fits and, in the row, an entry
for each hand that laying it can leave.
"""

from typing import NamedTuple

import numpy as np

from crib_agents.pegging.hands import DEALER, PONE, SIZES, playable, without_rank
from crib_env.arrays import Array
from crib_env.core import pegging
from crib_env.core.cards import lowest_bit, popcount
from crib_env.core.kernel import Struct, array_kernel, integer, kernel
from crib_env.core.pegging import PLAY_FIELDS, peg_points, ranks_that_fit

GO = 13
"""The action after the thirteen ranks."""
OFF_TREE = NO_LINE = -1
PLAYS = 8
"""The number of cards laid in one deal."""
IMPOSSIBLE = "this position cannot come about: check the dealer, the cards laid and the gos"
_LONGEST_LINE = 15
"""A bound on the actions before a deal's last card, which are seven cards and the gos among them.

At four bits an action, a line of this length still fits in a 64-bit integer.
"""
ALL_RANKS = (1 << 13) - 1
_MAX_NODES = 1 << 21
# The parts of a strategy array, in order: both players hold cards; only one does; and only one
# does, and the order cannot matter.
_CONTESTED, _ALONE, _IDLE = 0, 1, 2
_PART_SHIFT = 28

POSITION = np.dtype([*PLAY_FIELDS, ("pegged", "i8", (2,)), ("node", "i8")], align=True)
"""The public state of the pegging, in which seat 0 is the pone and seat 1 the dealer."""

NODE = np.dtype(
    [
        ("weights", "i4"),  # Where the node's block starts in a strategy.
        ("first_child", "i4"),
        ("parent", "i4"),
        ("actions", "i2"),  # A bit for each action that some deal allows.
        ("children", "i2"),  # A bit for each action that leads to another node.
        ("arrival", "i1"),  # The action that leads here.
        ("absent", "i1", (2,)),  # By role: how many of the lowest ranks a go has ruled out.
    ],
    align=True,
)


class Tree(NamedTuple):
    nodes: Array
    strategy_size: int
    contested_size: int
    """The size of the part of a strategy in which both players still hold cards.

    The other two thirds need no table. The opponent has no cards there, so the best order is found
    by trying them all.
    """
    decisive_size: int
    """The size of the part of a strategy that can affect the score.

    Past it, the only player with cards holds two and starts a new count, so their order changes
    nothing.
    """


def grow_tree(ranks: int = ALL_RANKS) -> Tree:
    """Build the tree for a deck, given a bit for each of its ranks."""
    nodes = np.zeros(_MAX_NODES, NODE)
    ends = np.zeros(3, np.int64)
    count = _grow(nodes, ranks, np.zeros(16, POSITION), ends)
    return Tree(nodes[:count], int(ends[_IDLE]), int(ends[_CONTESTED]), int(ends[_ALONE]))


@kernel
def start(position: Struct) -> None:
    pegging.begin(position, integer(PONE))
    position.pegged[0] = position.pegged[1] = position.node = 0


@kernel
def take(position: Struct, action: int) -> None:
    """Lay a rank or say go, by the core's rules."""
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
    """Do what `take` does, and also move the position to the matching node of the tree."""
    position.node = child(nodes, position.node, action)
    take(position, action)


@kernel
def locate(nodes: Array, game: Struct, history: Array) -> int:
    """Replay a game's pegging in the tree. Return its line, or NO_LINE if no deal leads to it.

    A line holds the actions so far in four bits each, as action + 1, with the first lowest.
    `history[k]` becomes the position at which card k was laid, and `history[PLAYS]` the present.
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
    """Return the index in a strategy array of the weight for laying a rank from a hand."""
    return nodes[node].weights + rank * SIZES[cards - 1] + without_rank(cards, hand, rank)


@kernel
def chances(nodes: Array, strategy: Array, position: Struct, hand: int, out: Array) -> bool:
    """Write each playable rank's probability, and return whether the strategy has weights here.

    Where it has none, the rank that scores most now gets probability 1.
    """
    cards = position.left[position.to_move]
    options = playable(cards, hand, ranks_that_fit(position.count))
    if options & (options - 1) == 0:
        out[lowest_bit(options) if options else GO] = 1.0
        return True
    total = 0.0
    ranks = options
    while ranks:
        rank = lowest_bit(ranks)
        ranks &= ranks - 1
        at = entry(nodes, position.node, cards, hand, rank)
        out[rank] = strategy[at] if at < len(strategy) else 0
        total += out[rank]
    best = -1 if total else most_points(position, options)[0]
    while options:
        rank = lowest_bit(options)
        options &= options - 1
        out[rank] = out[rank] / total if total else rank == best
    return total > 0


@kernel
def most_points(here: Struct, ranks: int) -> tuple[int, int]:
    """Return the rank that scores most now, the highest if several do, and its points."""
    best = most = 0
    while ranks:
        points = peg_points(here.pile, here.count, lowest_bit(ranks))
        if points >= most:
            best, most = lowest_bit(ranks), points
        ranks &= ranks - 1
    return best, most


@kernel
def actions_of(position: Struct, hand: int) -> int:
    """A bit for each action open to the mover with this hand."""
    ranks = playable(position.left[position.to_move], hand, ranks_that_fit(position.count))
    return ranks if ranks else 1 << GO


@kernel
def pick(actions: int, odds: Array, fraction: float) -> int:
    """Sample an action from the set bits by its probability, given a uniform number in [0, 1)."""
    chosen = lowest_bit(actions)
    while actions and fraction >= 0:
        if odds[lowest_bit(actions)] > 0:
            chosen = lowest_bit(actions)
            fraction -= odds[chosen]
        actions &= actions - 1
    return chosen


@array_kernel
def _grow(nodes: Array, ranks: int, path: Array, ends: Array) -> int:
    """Build the nodes depth first, with siblings adjacent. Return their number.

    It also writes where each part of a strategy ends.
    """
    pending, laid = np.zeros(16, np.int64), np.zeros((16, 14), np.int8)
    start(path[0])
    sizes = np.zeros(3, np.int64)
    count, depth, fresh = 1, 0, True
    while depth >= 0:
        here = path[depth]
        node = nodes[here.node]
        if fresh:
            _list_actions(node, here, ranks, laid[depth])
            cards, part = here.left[here.to_move], _CONTESTED
            if here.left[1 - here.to_move] == 0:
                part = _IDLE if cards == 2 and here.count == 0 else _ALONE
            node.first_child, node.weights = count, part << _PART_SHIFT | sizes[part]
            count += popcount(integer(node.children))
            sizes[part] += ranks_that_fit(here.count) * SIZES[cards - 1] if cards > 1 else 0
            pending[depth] = node.children
        fresh = pending[depth] != 0
        if not fresh:
            depth -= 1
            continue
        action = lowest_bit(pending[depth])
        pending[depth] &= pending[depth] - 1
        path[depth + 1] = here
        follow(nodes, path[depth + 1], action)
        new = nodes[path[depth + 1].node]
        new.parent, new.arrival = here.node, action
        new.absent[0], new.absent[1] = node.absent[0], node.absent[1]
        if action == GO:
            new.absent[here.to_move] = max(node.absent[here.to_move], ranks_that_fit(here.count))
        for rank in range(13):
            laid[depth + 1, rank] = laid[depth, rank] + (rank == action)
        depth += 1
    ends[0], ends[1], ends[2] = sizes[0], sizes[0] + sizes[1], sizes.sum()
    for node in nodes[:count]:
        part = node.weights >> _PART_SHIFT
        node.weights += ends[part] - sizes[part] - (part << _PART_SHIFT)
    return count


@kernel
def _list_actions(node: Struct, here: Struct, ranks: int, laid: Array) -> None:
    fitting = ranks_that_fit(here.count)
    actions = 1 << GO if fitting < 13 else 0
    for rank in range(node.absent[here.to_move], fitting):
        if ranks >> rank & 1 and laid[rank] < 4:
            actions |= 1 << rank
    goes_on = here.left[here.to_move] > 2 or here.left[1 - here.to_move] > 1
    node.actions = actions
    node.children = actions if goes_on else actions & 1 << GO


@kernel
def route(nodes: Array, node: int, actions: Array) -> int:
    """Write the actions that lead to a node, the last first, and return their number."""
    length = 0
    while node:
        actions[length], node = nodes[node].arrival, nodes[node].parent
        length += 1
    return length
