"""One traversal of the public tree, which serves best responses, exact margins and CFR.

The *walker* is the player whose values are computed. The opponent's reach probability for each hand
is passed down the tree, and the walker's value for each hand is passed back up. Card removal is
handled on the way: each rank laid is weighted by the copies of it not yet laid.
"""

from typing import NamedTuple, Self

import numpy as np

from crib_agents.pegging.hands import HANDS, SIZES, WITH_RANK, playable
from crib_agents.pegging.states import PublicStates, gain_of
from crib_agents.pegging.tree import ALL_RANKS, GO, OFF_TREE, child
from crib_env.arrays import Array
from crib_env.core.cards import lowest_bit, popcount
from crib_env.core.kernel import Struct, integer, kernel
from crib_env.core.scoring import SHAPE_RANKS, SHAPE_STARTS

# The traversal's modes: find a best response, follow a given strategy, or run a step of CFR.
RESPOND, FOLLOW, LEARN = 0, 1, 2

_DEPTH = 16
_FRAME = np.dtype(
    [
        ("node", "i8"),
        ("state", "i8"),
        ("margin", "i8"),  # The walker's margin so far.
        ("reach", "i8"),  # The depth whose row of `Stack.reach` applies at this node.
        ("pending", "i8"),  # A bit for each action still to try.
        ("taken", "i8"),
    ]
)
_RANKS_AND_COPIES = np.array(
    [
        [(rank, (ranks[:place] == rank).sum()) for place, rank in enumerate(ranks[:3])]
        for ranks in SHAPE_RANKS[: SHAPE_STARTS[4]]
    ],
    np.uint8,
)
"""For each card of each sorted hand, its rank and how many of that rank come before it."""


class Walk(NamedTuple):
    """The inputs and outputs of one traversal. An array that the mode does not use is empty."""

    nodes: Array
    public: PublicStates
    walker: int
    mode: int
    weights: Array
    """Both players' strategy, or in LEARN mode their regrets.

    A hand with no weights plays uniformly. Past the array's end, the opponent has no cards, and the
    player lays its cards in the best order.
    """
    response: Array
    """In RESPOND mode, the output: 1 for each best action, in a strategy array's layout."""
    average: Array
    """In LEARN mode, the running sum of the opponent's strategies, each times `weight`."""
    weight: float
    tremble: float
    """How often the other player lays a card at random."""


class Stack(NamedTuple):
    """The walk's state at each depth."""

    frames: Array
    reach: Array
    values: Array
    odds: Array
    """The mover's chance of each action, laid out like a node's block of a strategy."""
    action_values: Array
    spare: Array
    copies: Array
    """By rank, the cards not laid on the way to the present node."""

    @classmethod
    def new(cls, reach: Array) -> Self:
        """Return a stack for the root, where the opponent has these reach probabilities."""
        reaches, values = np.empty((2, _DEPTH, HANDS))
        odds, action_values = np.empty((2, _DEPTH, 13 * SIZES[3]))
        reaches[0, : len(reach)], action_values[0] = reach, 0
        frames, spare = np.zeros(_DEPTH, _FRAME), np.empty((2, HANDS))
        return cls(frames, reaches, values, odds, action_values, spare, np.full(GO + 1, 4.0))


@kernel
def walk_lead(walk: Walk, stack: Stack, lead: int) -> None:
    """Traverse the subtree under one opening lead, and add its values to the root's.

    Different leads touch different parts of every table, so they can be walked at once.
    """
    depth, arriving = 0, True
    while depth >= 0:
        here = stack.frames[depth]
        if arriving:
            here.pending = walk.nodes[here.node].actions if depth else 1 << lead
            _arrive(walk, stack, depth)
        else:
            stack.copies[here.taken] += 1
            _collect(walk, stack, depth)
        arriving = False
        if not here.pending:
            if depth and _state(walk, here).to_move == walk.walker:
                choose(walk, stack, depth)
            depth -= 1
            continue
        here.taken = lowest_bit(here.pending)
        here.pending &= here.pending - 1
        stack.copies[here.taken] -= 1
        if _descend(walk, stack, depth):
            depth, arriving = depth + 1, True


@kernel
def _state(walk: Walk, frame: Struct) -> Struct:
    return walk.public.states[frame.state]


@kernel
def _fill(row: Array, length: int, value: float) -> None:
    for k in range(length):
        row[k] = value


@kernel
def _arrive(walk: Walk, stack: Stack, depth: int) -> None:
    """On entering a node, clear its values and normalise its weights into probabilities."""
    here = stack.frames[depth]
    state, node = _state(walk, here), walk.nodes[here.node]
    cards, is_walker = integer(state.left[state.to_move]), state.to_move == walk.walker
    _fill(stack.values[depth], SIZES[state.left[walk.walker]], 0.0)
    if cards == 1:
        _fill(stack.odds[depth], integer(13), 1.0)
    if cards == 1 or (is_walker and walk.mode == RESPOND):
        return
    width, block = SIZES[cards - 1], walk.weights[node.weights :]
    totals, uniform = stack.spare[0], stack.spare[1]
    _fill(totals, SIZES[cards], 0.0)
    ranks = node.actions & ALL_RANKS
    while ranks:
        rank = lowest_bit(ranks)
        ranks &= ranks - 1
        hands, row = WITH_RANK[cards, rank], block[rank * width :]
        for rest in range(width):
            totals[hands[rest]] += row[rest]
    slip = 0.0 if is_walker else walk.tremble
    for hand in range(SIZES[cards]):
        share = 1 / max(popcount(playable(cards, hand, integer(state.fitting))), 1)
        uniform[hand] = share * slip if totals[hand] else share
        totals[hand] = (1 - slip) / totals[hand] if totals[hand] else 0.0
    ranks = node.actions & ALL_RANKS
    while ranks:
        rank = lowest_bit(ranks)
        ranks &= ranks - 1
        hands, row = WITH_RANK[cards, rank], block[rank * width :]
        odds = stack.odds[depth, rank * width :]
        for rest in range(width):
            odds[rest] = row[rest] * totals[hands[rest]] + uniform[hands[rest]]


@kernel
def _descend(walk: Walk, stack: Stack, depth: int) -> bool:
    """Move to the child for the action being tried. Return False if it needs no traversal."""
    here, below = stack.frames[depth], stack.frames[depth + 1]
    state = _state(walk, here)
    below.node, below.state = child(walk.nodes, here.node, here.taken), state.after[here.taken]
    below.margin = here.margin + gain_of(state, here.taken, walk.walker)
    below.reach = here.reach if state.to_move == walk.walker else depth + 1
    left = _state(walk, below).left
    if state.to_move != walk.walker and not _pass_reach(walk, stack, depth):
        _fill(stack.values[depth + 1], SIZES[left[walk.walker]], 0.0)
    elif left[0] == left[1] == 1:
        _value_last_cards(walk, stack, depth + 1)
    elif below.node == OFF_TREE or (
        min(left[0], left[1]) == 0 and walk.nodes[below.node].weights >= len(walk.weights)
    ):
        _value_alone(walk, stack, depth + 1)
    else:
        return True
    return False


@kernel
def _pass_reach(walk: Walk, stack: Stack, depth: int) -> bool:
    """Update the opponent's reach probabilities for its action. Return whether any is above 0."""
    here = stack.frames[depth]
    state, reach, below = _state(walk, here), stack.reach[here.reach], stack.reach[depth + 1]
    cards, reached = integer(state.left[state.to_move]), False
    if here.taken == GO:
        for hand in range(SIZES[cards]):
            below[hand] = 0 if playable(cards, hand, integer(state.fitting)) else reach[hand]
            reached |= below[hand] > 0
        return reached
    width = SIZES[cards - 1]
    hands, odds = WITH_RANK[cards, here.taken], stack.odds[depth, here.taken * width :]
    for rest in range(width):
        below[rest] = reach[hands[rest]] * odds[rest]
        reached |= below[rest] > 0
    if walk.mode == LEARN and cards > 1:
        sums = walk.average[walk.nodes[here.node].weights + here.taken * width :]
        for rest in range(width):
            sums[rest] += walk.weight * below[rest]
    return reached


@kernel
def _value_last_cards(walk: Walk, stack: Stack, depth: int) -> None:
    here = stack.frames[depth]
    margins = walk.public.last_cards[_state(walk, here).ending, walk.walker]
    values, reach, ways = stack.values[depth], stack.reach[here.reach], stack.spare[0]
    so_far = 0.0
    for theirs in range(13):
        ways[theirs], values[theirs] = reach[theirs] * stack.copies[theirs], 0.0
        so_far += ways[theirs] * here.margin
    ranks = walk.public.ranks
    while ranks:
        mine = lowest_bit(ranks)
        ranks &= ranks - 1
        # The two last cards cannot be the same card.
        value = so_far - reach[mine] * (margins[mine, mine] + here.margin)
        for theirs in range(13):
            value += ways[theirs] * margins[mine, theirs]
        values[mine] = value * stack.copies[mine]


@kernel
def _value_alone(walk: Walk, stack: Stack, depth: int) -> None:
    here = stack.frames[depth]
    state, values, reach = _state(walk, here), stack.values[depth], stack.reach[here.reach]
    cards, margins = integer(state.left[state.to_move]), walk.public.alone[state.ending :]
    shapes, total = _RANKS_AND_COPIES[SHAPE_STARTS[cards] :], 0.0
    for hand in range(SIZES[cards]):
        ways = 1.0
        for place in range(cards):
            ways *= stack.copies[shapes[hand, place, 0]] - shapes[hand, place, 1]
        if state.to_move == walk.walker:
            values[hand] = ways * reach[0] * (here.margin + margins[hand])
        else:
            total += ways * reach[hand] * (here.margin - margins[hand])
    if state.to_move != walk.walker:
        values[0] = total


@kernel
def _collect(walk: Walk, stack: Stack, depth: int) -> None:
    """Add the values from the subtree just walked to its parent node."""
    here, values, below = stack.frames[depth], stack.values[depth], stack.values[depth + 1]
    state = _state(walk, here)
    cards, copies = integer(state.left[walk.walker]), stack.copies[here.taken]
    if state.to_move != walk.walker:
        chance = 1.0 if here.taken == GO else copies
        for hand in range(SIZES[cards]):
            values[hand] += chance * below[hand]
    elif here.taken == GO:
        for hand in range(SIZES[cards]):
            if not playable(cards, hand, integer(state.fitting)):
                values[hand] = below[hand]
    else:
        row = stack.action_values[depth, here.taken * SIZES[cards - 1] :]
        for rest in range(SIZES[cards - 1]):
            row[rest] = copies * below[rest]


@kernel
def choose(walk: Walk, stack: Stack, depth: int) -> None:
    """At one of the walker's nodes, combine its actions' values into the node's own values."""
    here, values, best = stack.frames[depth], stack.values[depth], stack.spare[0]
    node, cards = walk.nodes[here.node], integer(_state(walk, here).left[walk.walker])
    width, ranks = SIZES[cards - 1], node.actions & ALL_RANKS
    _fill(best, SIZES[cards], -1.0)
    while ranks:
        rank = lowest_bit(ranks)
        ranks &= ranks - 1
        hands, worth = WITH_RANK[cards, rank], stack.action_values[depth, rank * width :]
        odds = stack.odds[depth, rank * width :]
        for rest in range(width):
            hand = hands[rest]
            if walk.mode != RESPOND:
                values[hand] += odds[rest] * worth[rest]
            elif best[hand] < 0 or worth[rest] >= values[hand]:
                values[hand], best[hand] = worth[rest], rank
    if cards > 1 and (walk.mode == LEARN or node.weights < len(walk.response)):
        _update(walk, stack, depth)


@kernel
def _update(walk: Walk, stack: Stack, depth: int) -> None:
    """Add to the walker's regrets, or mark its best actions."""
    here, values, best = stack.frames[depth], stack.values[depth], stack.spare[0]
    node, cards = walk.nodes[here.node], integer(_state(walk, here).left[walk.walker])
    width, ranks = SIZES[cards - 1], node.actions & ALL_RANKS
    while ranks:
        rank = lowest_bit(ranks)
        ranks &= ranks - 1
        hands, first = WITH_RANK[cards, rank], node.weights + rank * width
        if walk.mode == LEARN:
            regrets, worth = walk.weights[first:], stack.action_values[depth, rank * width :]
            for rest in range(width):
                regrets[rest] = max(regrets[rest] + worth[rest] - values[hands[rest]], 0.0)
        else:
            marks = walk.response[first:]
            for rest in range(width):
                marks[rest] = best[hands[rest]] == rank
