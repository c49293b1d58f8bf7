"""Traverses the public tree, to find a best response, an exact margin, or a step of CFR.

The *traverser* is the player whose values are computed. The opponent's reach probability for each
hand is passed down the tree, and the traverser's value for each hand is passed back up. To account
for card removal, laying a rank is weighted by the number of cards of that rank not yet laid.
"""

from typing import NamedTuple, Self

import numpy as np

from crib_agents.pegging.hands import HANDS, PONE, SIZES, WITH_RANK, playable
from crib_agents.pegging.states import PublicStates, gain_of
from crib_agents.pegging.tree import ALL_RANKS, GO, OFF_TREE, child
from crib_agents.workers.threads import Map
from crib_env.arrays import Array
from crib_env.core.bits import set_bits
from crib_env.core.cards import popcount
from crib_env.core.kernel import Struct, integer, kernel, outlined_kernel
from crib_env.core.scoring import MULTISET_RANKS, MULTISET_STARTS

# The traversal's modes: find a best response, follow a given strategy, or run a step of CFR.
RESPOND, FOLLOW, LEARN = 0, 1, 2
NO_RESPONSE = np.empty(0, np.uint8)

_DEPTH = 16
_RANKS = MULTISET_RANKS[: MULTISET_STARTS[4], :3]
_EARLIER = np.tril(_RANKS[:, :, None] == _RANKS[:, None], -1).sum(axis=2)
_RANKS_AND_COPIES = np.ascontiguousarray(np.dstack([_RANKS, _EARLIER]), np.uint8)
"""For each card of each sorted hand: its rank, and the number of earlier cards of that rank."""


class Walk(NamedTuple):
    """The inputs and outputs of one traversal. An array that the mode does not use is empty."""

    public: PublicStates
    traverser: int
    mode: int
    weights: Array
    """Both players' action weights: their strategy, or during CFR their regrets.

    A hand whose weights are all 0 plays uniformly. The array may leave out the nodes at which only
    one player has cards, and that player is then taken to lay them in the best order.
    """
    response: Array = NO_RESPONSE
    """When finding a best response, the output: a strategy array with 1 for each best action."""
    average: Array = np.empty(0, np.float32)
    """CFR's strategy sum. Each pass adds `weight` times the opponent's reach after each action."""
    weight: float = 0.0
    tremble: float = 0.0
    """The probability that the opponent ignores its strategy and lays a random legal rank."""


class Visit(NamedTuple):
    """A position that the traversal has reached."""

    depth: int
    node: int
    state: Struct
    margin: int
    """The points pegged so far by the player whose values are computed, minus the opponent's."""
    reach: Array
    """The opponent's reach probability for each hand that it may hold."""


class Stack(NamedTuple):
    """The working arrays of a traversal. The first four have a row for each depth of the tree."""

    reach: Array
    values: Array
    policy: Array
    """The probability of laying each rank. A row is a flattened [rank laid, cards kept] array."""
    action_values: Array
    spare: Array
    copies: Array
    """The number of cards of each rank that were not laid on the way to the present node."""

    @classmethod
    def new(cls) -> Self:
        policy, action_values = np.empty((2, _DEPTH, 13 * SIZES[3]))
        action_values[0] = 0
        reach, values = np.empty((2, _DEPTH, HANDS))
        return cls(reach, values, policy, action_values, np.empty((2, HANDS)), np.full(GO + 1, 4.0))


def traverse(walk: Walk, reach: Array, run: Map) -> Array:
    """Traverse the whole tree, and return the value of each hand that `walk.traverser` may hold.

    `run` works like `map`, and gets one task for each opening lead. It may use threads, since the
    tasks write to separate parts of the outputs.
    """
    root = Visit(0, 0, walk.public.states[0], 0, reach)

    def walked(lead: int) -> Stack:
        try_actions(walk, stack := Stack.new(), root, 1 << lead)
        return stack

    total, *others = run(walked, [rank for rank in range(13) if walk.public.ranks >> rank & 1])
    for stack in others:
        total.values[0] += stack.values[0]
        total.action_values[0] += stack.action_values[0]
    if walk.traverser == PONE:
        _choose(walk, total, root)
    return total.values[0]


@outlined_kernel
def try_actions(walk: Walk, stack: Stack, here: Visit, actions: int) -> None:
    """Search the subtree under each action in the bit mask, and pass the values up to `here`."""
    state, nodes, depth = here.state, walk.public.nodes, here.depth + 1
    is_own_turn = state.to_move == walk.traverser
    reach = here.reach if is_own_turn else stack.reach[depth]
    _arrive(walk, stack, here)
    for action in set_bits(actions):
        node, after = child(nodes, here.node, action), walk.public.states[state.after[action]]
        margin = here.margin + gain_of(state, action, walk.traverser)
        below = Visit(depth, node, after, margin, reach)
        one_is_out = not (after.left[0] and after.left[1])
        stack.copies[action] -= 1
        if not is_own_turn and not _pass_reach(walk, stack, here, action):
            stack.values[depth, : SIZES[after.left[walk.traverser]]] = 0.0
        elif after.left[0] == after.left[1] == 1:
            _value_last_cards(walk, stack, below)
        elif node == OFF_TREE or (one_is_out and nodes[node].weights >= len(walk.weights)):
            _value_alone(walk, stack, below)
        else:
            try_actions(walk, stack, below, integer(nodes[node].actions))
            if after.to_move == walk.traverser:
                _choose(walk, stack, below)
        stack.copies[action] += 1
        _collect(walk, stack, here, action)


@kernel
def _arrive(walk: Walk, stack: Stack, here: Visit) -> None:
    """Zero the hand values at `here`, and compute the mover's action probabilities there."""
    state = here.state
    cards, is_own_turn = integer(state.left[state.to_move]), state.to_move == walk.traverser
    stack.values[here.depth, : SIZES[state.left[walk.traverser]]] = 0.0
    if cards == 1:
        stack.policy[here.depth, :13] = 1.0
    if cards == 1 or (is_own_turn and walk.mode == RESPOND):
        return
    node, width = walk.public.nodes[here.node], SIZES[cards - 1]
    totals, uniform = stack.spare[0], stack.spare[1]
    totals[: SIZES[cards]] = 0.0
    for rank in set_bits(node.actions & ALL_RANKS):
        hands, row = WITH_RANK[cards, rank], walk.weights[node.weights + rank * width :]
        for rest in range(width):
            totals[hands[rest]] += row[rest]
    tremble = 0.0 if is_own_turn else walk.tremble
    for hand in range(SIZES[cards]):
        share = 1 / max(popcount(playable(cards, hand, integer(state.fitting))), 1)
        uniform[hand] = share * tremble if totals[hand] else share
        totals[hand] = (1 - tremble) / totals[hand] if totals[hand] else 0.0
    for rank in set_bits(node.actions & ALL_RANKS):
        hands, row = WITH_RANK[cards, rank], walk.weights[node.weights + rank * width :]
        policy = stack.policy[here.depth, rank * width :]
        for rest in range(width):
            policy[rest] = row[rest] * totals[hands[rest]] + uniform[hands[rest]]


@kernel
def _pass_reach(walk: Walk, stack: Stack, here: Visit, action: int) -> bool:
    """Compute the opponent's reach probabilities after `action`. Return whether any is above 0."""
    state, reach, below = here.state, here.reach, stack.reach[here.depth + 1]
    cards, reached = integer(state.left[state.to_move]), False
    if action == GO:
        for hand in range(SIZES[cards]):
            below[hand] = 0 if playable(cards, hand, integer(state.fitting)) else reach[hand]
            reached |= below[hand] > 0
        return reached
    width = SIZES[cards - 1]
    hands, policy = WITH_RANK[cards, action], stack.policy[here.depth, action * width :]
    for rest in range(width):
        below[rest] = reach[hands[rest]] * policy[rest]
        reached |= below[rest] > 0
    if walk.mode == LEARN and cards > 1:
        sums = walk.average[walk.public.nodes[here.node].weights + action * width :]
        for rest in range(width):
            sums[rest] += walk.weight * below[rest]
    return reached


@kernel
def _value_last_cards(walk: Walk, stack: Stack, here: Visit) -> None:
    """Write each hand's counterfactual value at a position where both players hold one card."""
    margins = walk.public.last_cards[here.state.ending, walk.traverser]
    values, ways, so_far = stack.values[here.depth], stack.spare[0], 0.0
    for theirs in range(13):
        ways[theirs], values[theirs] = here.reach[theirs] * stack.copies[theirs], 0.0
        so_far += ways[theirs] * here.margin
    for mine in set_bits(walk.public.ranks):
        # The traverser holds one card of rank `mine`, so the opponent cannot hold that card too.
        value = so_far - here.reach[mine] * (margins[mine, mine] + here.margin)
        for theirs in range(13):
            value += ways[theirs] * margins[mine, theirs]
        values[mine] = value * stack.copies[mine]


@kernel
def _value_alone(walk: Walk, stack: Stack, here: Visit) -> None:
    """Write each hand's counterfactual value at a position where at most one player has cards."""
    state, values = here.state, stack.values[here.depth]
    cards, margins = state.left[0] + state.left[1], walk.public.alone[state.ending :]
    held, total = _RANKS_AND_COPIES[MULTISET_STARTS[cards] :], 0.0
    for hand in range(SIZES[cards]):
        ways = 1.0
        for place in range(cards):
            ways *= stack.copies[held[hand, place, 0]] - held[hand, place, 1]
        if state.to_move == walk.traverser:
            values[hand] = ways * here.reach[0] * (here.margin + margins[hand])
        else:
            total += ways * here.reach[hand] * (here.margin - margins[hand])
    if state.to_move != walk.traverser:
        values[0] = total


@kernel
def _collect(walk: Walk, stack: Stack, here: Visit, action: int) -> None:
    """Add the values from the subtree under an action to the node at which it was taken."""
    state, values, below = here.state, stack.values[here.depth], stack.values[here.depth + 1]
    cards, copies = integer(state.left[walk.traverser]), stack.copies[action]
    if state.to_move != walk.traverser:
        ways = 1.0 if action == GO else copies
        for hand in range(SIZES[cards]):
            values[hand] += ways * below[hand]
    elif action == GO:
        for hand in range(SIZES[cards]):
            if not playable(cards, hand, integer(state.fitting)):
                values[hand] = below[hand]
    else:
        row = stack.action_values[here.depth, action * SIZES[cards - 1] :]
        for rest in range(SIZES[cards - 1]):
            row[rest] = copies * below[rest]


@kernel
def _choose(walk: Walk, stack: Stack, here: Visit) -> None:
    """Compute each hand's value from its action values, at a node where the traverser is to move.

    Then update the regrets (for CFR), or record the best actions (for a best response).
    """
    node, cards = walk.public.nodes[here.node], integer(here.state.left[walk.traverser])
    values, action_values = stack.values[here.depth], stack.action_values[here.depth]
    width, best = SIZES[cards - 1], stack.spare[0]
    best[: SIZES[cards]] = -1.0
    for rank in set_bits(node.actions & ALL_RANKS):
        hands, worth = WITH_RANK[cards, rank], action_values[rank * width :]
        policy = stack.policy[here.depth, rank * width :]
        for rest in range(width):
            hand = hands[rest]
            if walk.mode != RESPOND:
                values[hand] += policy[rest] * worth[rest]
            elif best[hand] < 0 or worth[rest] >= values[hand]:
                values[hand], best[hand] = worth[rest], rank
    for rank in set_bits(node.actions & ALL_RANKS if cards > 1 else 0):
        hands, first = WITH_RANK[cards, rank], node.weights + rank * width
        if walk.mode == LEARN:
            regrets, worth = walk.weights[first:], action_values[rank * width :]
            for rest in range(width):
                regrets[rest] = max(regrets[rest] + worth[rest] - values[hands[rest]], 0.0)
        elif first < len(walk.response):
            is_best = walk.response[first:]
            for rest in range(width):
                is_best[rest] = best[hands[rest]] == rank
