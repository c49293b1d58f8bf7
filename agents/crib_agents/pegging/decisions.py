"""One role's pegging decisions, card by card: a strategy as a list of the positions it reaches.

A decision is a node and the mover's hand there. These kernels let Python ask any player for its
choices at all of them in batches, following only the lines that the player itself would take.
"""

from collections.abc import Callable

import numpy as np

from crib_agents.pegging.hands import HANDS, without_rank
from crib_agents.pegging.tree import (
    GO,
    POSITION,
    Tree,
    actions_of,
    chances,
    child,
    entry,
    follow,
    start,
)
from crib_env.arrays import Array
from crib_env.core.cards import lowest_bit, popcount
from crib_env.core.kernel import Struct, array_kernel, kernel
from crib_env.core.scoring import SHAPE_RANKS, SHAPE_STARTS

BATCH = 4096

AskWeights = Callable[[Array, Array], Array]
"""Given nodes and hands, returns each rank's weight there, as bytes [decision, rank]."""


def tabulate(tree: Tree, chooser: AskWeights) -> Array:
    """A player's strategy. It is silent wherever the player's own choices never lead."""
    strategy = np.zeros(tree.strategy_size, np.uint8)
    for role in range(2):
        waiting = [(np.zeros(HANDS, np.int64), np.arange(HANDS))]
        while waiting:
            nodes, hands = _next_decisions(tree.nodes, role, *waiting.pop())
            for at in range(0, len(nodes), BATCH):
                batch = nodes[at : at + BATCH], hands[at : at + BATCH]
                waiting.append(_record(tree.nodes, strategy, *batch, chooser(*batch)))
    return strategy


@kernel
def route(nodes: Array, node: int, actions: Array) -> int:
    """Write the actions that lead to a node, the last first, and return their number."""
    length = 0
    while node:
        actions[length], node = nodes[node].arrival, nodes[node].parent
        length += 1
    return length


@kernel
def go_to(nodes: Array, node: int, here: Struct, actions: Array) -> int:
    """Set `here` to a node's position. Returns a hexadecimal digit for each rank's cards laid."""
    start(here)
    laid = 0
    for back in range(route(nodes, node, actions) - 1, -1, -1):
        follow(nodes, here, actions[back])
        laid += 1 << 4 * actions[back]
    return laid


@array_kernel
def _next_decisions(nodes: Array, role: int, starts: Array, hands: Array) -> Array:
    """The nodes and the hands where `role` next has a choice, from some nodes with some hands."""
    path, actions = np.zeros(1, POSITION), np.zeros(16, np.int64)
    here = path[0]
    found = [(0, 0) for _ in range(0)]
    waiting = [(starts[k], hands[k]) for k in range(len(starts))]
    while waiting:
        node, hand = waiting.pop()
        if node < 0:
            continue
        laid = go_to(nodes, node, here, actions)
        cards = here.left[role]
        if cards < 2 or not _can_hold(cards, hand, laid):
            continue
        options = actions_of(here, hand) if here.to_move == role else nodes[node].actions
        if here.to_move == role and popcount(options) > 1:
            found.append((node, hand))
            continue
        while options:
            action = lowest_bit(options)
            options &= options - 1
            lays = here.to_move == role and action != GO
            waiting.append(
                (child(nodes, node, action), without_rank(cards, hand, action) if lays else hand)
            )
    return np.stack((np.array([node for node, _ in found]), np.array([hand for _, hand in found])))


@kernel
def _can_hold(cards: int, hand: int, laid: int) -> bool:
    for rank in SHAPE_RANKS[SHAPE_STARTS[cards] + hand, :cards]:
        laid += 1 << 4 * rank
        if laid >> 4 * rank & 15 > 4:
            return False
    return True


@array_kernel
def _record(
    nodes: Array, strategy: Array, at: Array, hands: Array, weights: Array
) -> tuple[Array, Array]:
    """Write choices into a strategy, and return the nodes and hands that they lead to."""
    path, actions = np.zeros(1, POSITION), np.zeros(16, np.int64)
    decisions, ranks = np.nonzero(weights)
    below, left = np.empty((2, len(ranks)), np.int64)
    for k in range(len(ranks)):
        node, hand, rank = at[decisions[k]], hands[decisions[k]], ranks[k]
        go_to(nodes, node, path[0], actions)
        cards = path[0].left[path[0].to_move]
        strategy[entry(nodes, node, cards, hand, rank)] = weights[decisions[k], rank]
        below[k], left[k] = child(nodes, node, rank), without_rank(cards, hand, rank)
    return below, left


@array_kernel
def rounded_weights(nodes: Array, strategy: Array, at: Array, hands: Array, steps: Array) -> Array:
    """A solved strategy's chances as whole numbers, `steps[cards held]` of them in all."""
    path, actions, odds = np.zeros(1, POSITION), np.zeros(16, np.int64), np.zeros(GO + 1)
    weights = np.zeros((len(at), 13), np.uint8)
    for k in range(len(at)):
        go_to(nodes, at[k], path[0], actions)
        odds[:] = 0
        chances(nodes, strategy, path[0], hands[k], odds)
        for rank in range(13):
            weights[k, rank] = round(odds[rank] * steps[path[0].left[path[0].to_move]])
    return weights
