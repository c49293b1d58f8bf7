"""A table of the public states of two-player pegging, with each action's points and next state.

Sequences of play share a state if they differ only in cards that can never score again, so there
are far fewer states than nodes of the tree. The table also has the final margins for the two cases
that need no strategy: each player has one card left, or one player has none.
"""

from typing import NamedTuple

import numpy as np

from crib_agents.pegging.hands import DEALER, PONE, SIZES, playable, without_rank
from crib_agents.pegging.tree import GO, POSITION, deck_of, start, take
from crib_env.arrays import Array
from crib_env.core.bits import set_bits
from crib_env.core.kernel import Struct, array_kernel, integer, kernel
from crib_env.core.pegging import NOBODY, ranks_that_fit

_MAX_STATES = 1 << 18

STATE = np.dtype(
    [
        ("after", "i4", (GO + 1,)),  # The state that each action leads to.
        ("gain", "i1", (GO + 1,)),  # The pone's points from each action, minus the dealer's.
        ("to_move", "i1"),
        ("fitting", "i1"),  # How many ranks, from the ace up, keep the count within 31.
        ("left", "i1", (2,)),
        # Near the end of pegging, this state's index into `PublicStates.last_cards` or `.alone`.
        ("ending", "i4"),
    ],
    align=True,
)


class PublicStates(NamedTuple):
    """The tables that the solver's kernels read. State 0 is the start of the pegging."""

    ranks: int
    """A bit for each rank of the deck."""
    deck: int
    """A bit for each card of the deck."""
    nodes: Array
    of_node: Array
    """For each node of the tree, the index of its state."""
    states: Array
    last_cards: Array
    """The margin still to be pegged when each player has one card left. It is indexed by
    [the state's `ending`, role, that role's rank, the opponent's rank]."""
    alone: Array
    """The best margin that a player can still peg once the opponent has no cards. It is indexed by
    the state's `ending` plus the index of that player's hand."""


def list_states(ranks: int, nodes: Array) -> PublicStates:
    """Build the table of public states from a bit mask of a deck's ranks and its tree's nodes."""
    states = np.zeros(_MAX_STATES, STATE)
    states = states[: _explore(states, ranks, np.zeros(_MAX_STATES, POSITION))].copy()
    left = states["left"]
    last_cards, alone = (left == 1).all(axis=1), left.min(axis=1) == 0
    widths = SIZES[left[alone].max(axis=1)]
    states["ending"][last_cards] = np.arange(last_cards.sum())
    states["ending"][alone] = widths.cumsum() - widths
    margins = np.zeros((last_cards.sum(), 2, 13, 13), np.int8), np.zeros(widths.sum(), np.int8)
    public = PublicStates(ranks, deck_of(ranks), nodes, _of_nodes(nodes, states), states, *margins)
    _play_last_cards(public, np.flatnonzero(last_cards))
    for cards in (1, 2, 3):
        _play_alone(public, np.flatnonzero(alone & (left.max(axis=1) == cards)))
    return public


@kernel
def state_at(public: PublicStates, node: int) -> Struct:
    return public.states[public.of_node[node]]


@kernel
def previous_card(public: PublicStates, node: int) -> tuple[int, int]:
    """Return the node where the player now to move last laid a card, and the rank of that card."""
    role, rank = state_at(public, node).to_move, GO
    while rank == GO or state_at(public, node).to_move != role:
        node, rank = public.nodes[node].parent, public.nodes[node].arrival
    return node, rank


@kernel
def gain_of(state: Struct, action: int, role: int) -> int:
    """Return the points that an action scores for a role, less those for its opponent."""
    return integer(state.gain[action]) * (1 if role == PONE else -1)


@kernel
def best_alone(public: PublicStates, state: int, hand: int) -> tuple[int, int]:
    """Return the best rank to lay when the opponent has no cards, and the margin that it gives."""
    here, so_far = public.states[state], 0
    role = integer(here.to_move)
    cards = integer(here.left[role])
    if not playable(cards, hand, integer(here.fitting)):
        so_far, here = gain_of(here, GO, role), public.states[here.after[GO]]
    best, best_margin = 0, -99
    for rank in set_bits(playable(cards, hand, integer(here.fitting)) & public.ranks):
        rest = public.states[here.after[rank]].ending + without_rank(cards, hand, rank)
        margin = gain_of(here, rank, role) + public.alone[rest]
        if margin >= best_margin:
            best, best_margin = rank, margin
    return best, so_far + best_margin


@array_kernel
def _explore(states: Array, ranks: int, positions: Array) -> int:
    """Fill `states` by breadth-first search, and `positions` with a position in each state."""
    start(positions[0])
    numbers = {_key(positions[0]): 0}
    number = 0
    while number < len(numbers):
        here, state = positions[number], states[number]
        state.to_move, state.fitting = here.to_move, ranks_that_fit(here.count)
        state.left[PONE], state.left[DEALER] = here.left[PONE], here.left[DEALER]
        actions = ranks & (1 << state.fitting) - 1 | (state.fitting < 13) << GO
        for action in set_bits(0 if here.to_move == NOBODY else actions):
            fresh = len(numbers)
            positions[fresh] = here
            below = positions[fresh]
            below.pegged[PONE] = below.pegged[DEALER] = 0
            take(below, action)
            below.pile = _live_pile(below.pile, below.left[PONE] + below.left[DEALER])
            state.gain[action] = below.pegged[PONE] - below.pegged[DEALER]
            state.after[action] = numbers.setdefault(_key(below), fresh)
        number += 1
    return number


@array_kernel
def _of_nodes(nodes: Array, states: Array) -> Array:
    numbers = np.zeros(len(nodes), np.int32)
    for node in range(1, len(nodes)):
        numbers[node] = states[numbers[nodes[node].parent]].after[nodes[node].arrival]
    return numbers


@kernel
def _live_pile(pile: int, to_come: int) -> int:
    """Drop from `pile` the old cards that none of the next `to_come` cards can pair or run with."""
    live = 1
    while pile and pile >> 4 * live & 15 == pile & 15:
        live += 1
    seen, low, high, depth = 0, 13, 1, 0
    while pile >> 4 * depth and not seen >> (pile >> 4 * depth & 15) & 1:
        rank = pile >> 4 * depth & 15
        seen, low, high, depth = seen | 1 << rank, min(low, rank), max(high, rank), depth + 1
        if high - low < depth + to_come:
            live = max(live, depth)
    return pile & (1 << 4 * live) - 1


@kernel
def _key(here: Struct) -> int:
    turn = here.gone << 3 | here.last << 2 | here.to_move & 3
    return here.pile << 16 | here.count << 11 | here.left[PONE] << 8 | here.left[DEALER] << 5 | turn


@kernel
def _play_last_cards(public: PublicStates, numbers: Array) -> None:
    for number in numbers:
        margins = public.last_cards[public.states[number].ending]
        for pones in set_bits(public.ranks):
            for dealers in set_bits(public.ranks):
                here, margin = public.states[number], 0
                while here.to_move != NOBODY:
                    rank = pones if here.to_move == PONE else dealers
                    action = rank if rank < here.fitting else GO
                    margin += here.gain[action]
                    here = public.states[here.after[action]]
                margins[PONE, pones, dealers], margins[DEALER, dealers, pones] = margin, -margin


@kernel
def _play_alone(public: PublicStates, numbers: Array) -> None:
    for number in numbers:
        here = public.states[number]
        cards = integer(here.left[here.to_move])
        for hand in range(SIZES[cards]):
            if not playable(cards, hand, 13) & ~public.ranks:
                public.alone[here.ending + hand] = best_alone(public, number, hand)[1]
