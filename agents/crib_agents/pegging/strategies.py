"""Fills in a strategy by asking a player at each decision: a node, and a hand held there."""

import threading
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from crib_agents.pegging.hands import SIZES, playable, with_rank, without_rank
from crib_agents.pegging.solver import PeggingGame
from crib_agents.pegging.states import PublicStates, gain_of
from crib_agents.pegging.tree import GO, entry
from crib_agents.workers.threads import Map
from crib_env.arrays import Array
from crib_env.core.cards import lowest_bit, popcount
from crib_env.core.kernel import Struct, array_kernel, integer, kernel
from crib_env.core.scoring import SHAPE_RANKS, SHAPE_STARTS

BATCH = 2048
"""How many decisions a player is asked at once: few enough to fit in the processor's cache."""
_TASK = 16 * BATCH
"""The size of one thread's task, as the number of hands summed over its nodes."""

Ask = Callable[[Array, Array], Array]
"""A function from nodes and hands to the weight of laying each rank, by [decision, rank]."""


class Decisions:
    """The decisions that a strategy array stores for some roles. Each is a node and a hand.

    Args:
        game: The game whose tree has the nodes.
        size: The strategy's length.
        roles: The roles whose decisions are included.
        with_ties: Whether to include last choices that cannot change the margin.
    """

    def __init__(
        self, game: PeggingGame, size: int, roles: Sequence[int] = (0, 1), with_ties: bool = False
    ) -> None:
        self._with_ties = with_ties
        self._nodes, self._public = game.tree.nodes, game.public
        self._states = _states_of(self._nodes, self._public.states)
        states = self._public.states
        held = states["left"][np.arange(len(states)), states["to_move"]]
        held = np.where(np.isin(states["to_move"], roles), held, 0)[self._states]
        held[self._nodes["weights"] >= size] = 0
        self.held = held
        """For each node, the number of cards that its mover holds, or 0 if the node is left out."""
        self._by_cards = {cards: np.flatnonzero(held == cards) for cards in (4, 3, 2)}

    def __len__(self) -> int:
        """Return the number of nodes that have these decisions."""
        return sum(map(len, self._by_cards.values()))

    def fill(self, strategy: Array, ask: Ask, run: Map = map) -> Iterator[tuple[int, int]]:
        """Write the answers into a blank strategy, yielding the nodes and decisions of each step.

        It skips decisions that the player's own choices never reach, and last choices that cannot
        change the result. With the plain `map` they are always asked in the same order.
        """
        stopped = threading.Event()

        def task(nodes: Array) -> tuple[int, int]:
            at, hands = _list(
                self._nodes, self._public, self._states, strategy, nodes, self._with_ties
            )
            for first in range(0, len(at), BATCH):
                # Ctrl-C cannot interrupt a worker thread, so it checks between batches.
                if stopped.is_set():
                    break
                batch = at[first : first + BATCH], hands[first : first + BATCH]
                _record(self._nodes, strategy, cards, *batch, ask(*batch))
            return len(nodes), len(at)

        try:
            for cards in self._by_cards:  # Earlier choices decide which later ones are reached.
                yield from run(task, self._tasks(cards))
        finally:
            stopped.set()

    def count(self) -> int:
        """Return the number of information sets at which there is a choice."""
        everywhere = np.empty(0, np.float32)
        return sum(
            len(_list(self._nodes, self._public, self._states, everywhere, nodes, True)[0])
            for cards in self._by_cards
            for nodes in self._tasks(cards)
        )

    def places(self, at: Array, hands: Array) -> Array:
        """Return each move's index in a strategy array, by [decision, rank]; -1 if illegal."""
        return _places(self._nodes, self._public.states, self._states, at, hands)

    def rounded(self, strategy: Array, steps: Array, at: Array, hands: Array) -> Array:
        """Return a strategy's probabilities as bytes that total about `steps[cards held]`."""
        places = self.places(at, hands)
        weights = np.where(places < 0, 0, strategy[places])
        weights += (places >= 0) * ~weights.any(axis=1, keepdims=True)
        shares = weights / weights.sum(axis=1, keepdims=True)
        return np.round(shares * steps[self.held[at], None]).astype(np.uint8)

    def _tasks(self, cards: int) -> list[Array]:
        # Most hands of two cards are left out, so a task takes more of their nodes.
        nodes, step = self._by_cards[cards], _TASK // SIZES[cards] * (3 if cards == 2 else 1)
        return [nodes[first : first + step] for first in range(0, len(nodes), step)]


@array_kernel
def _states_of(nodes: Array, states: Array) -> Array:
    numbers = np.zeros(len(nodes), np.int32)
    for node in range(1, len(nodes)):
        numbers[node] = states[numbers[nodes[node].parent]].after[nodes[node].arrival]
    return numbers


@array_kernel
def _list(
    nodes: Array,
    public: PublicStates,
    states: Array,
    strategy: Array,
    among: Array,
    with_ties: bool,
) -> Array:
    """List the (node, hand) decisions at some nodes, whose movers all hold equally many cards.

    If the strategy is empty, every possible decision is listed. The result is one array with two
    rows, because Numba turns Ctrl-C into a SystemError while it returns a tuple of arrays.
    """
    first = public.states[states[among[0]]]
    cards, found = integer(first.left[first.to_move]), 0
    listed = np.empty((2, len(among) * SIZES[cards]), np.int64)
    copies, earlier = np.empty(GO + 1, np.int64), np.empty((2, 3), np.int64)
    for node in among:
        state = public.states[states[node]]
        _look_back(nodes, public, states, node, copies, earlier)
        role = integer(state.to_move)
        lowest, others_lowest = nodes[node].absent[role], integer(nodes[node].absent[1 - role])
        spare = copies[others_lowest:GO].sum() - state.left[1 - role]
        copies[:lowest] = 0
        for hand in range(SIZES[cards]):
            options = playable(cards, hand, integer(state.fitting))
            if popcount(options) < 2 or not _can_hold(cards, hand, copies, others_lowest, spare):
                continue
            if len(strategy) and not _is_reached(nodes, strategy, earlier, cards, hand):
                continue
            is_last = cards == 2 and state.left[1 - role] < 2
            if (
                not with_ties
                and is_last
                and not _order_matters(public, state, options, others_lowest)
            ):
                continue
            listed[0, found], listed[1, found] = node, hand
            found += 1
    return listed[:, :found].copy()


@kernel
def _look_back(
    nodes: Array, public: PublicStates, states: Array, node: int, copies: Array, earlier: Array
) -> None:
    """Trace the line to a node. Write the cards not yet laid, and the mover's own earlier plays.

    For each such play, the latest first, it writes the node, the rank, and how many ranks fitted.
    """
    role, own = public.states[states[node]].to_move, 0
    for rank in range(13):
        copies[rank] = 4 * (public.ranks >> rank & 1)
    while node:
        rank, node = nodes[node].arrival, nodes[node].parent
        state = public.states[states[node]]
        copies[rank] -= 1
        if rank != GO and state.to_move == role:
            earlier[own, 0], earlier[own, 1], earlier[own, 2] = node, rank, state.fitting
            own += 1


@kernel
def _can_hold(cards: int, hand: int, copies: Array, others_lowest: int, spare: int) -> bool:
    """Return whether the mover can hold this hand and still leave enough cards for the opponent.

    `spare` is how many of the opponent's possible cards the mover may take.
    """
    previous, held = -1, 0
    for place in range(cards):
        rank = integer(SHAPE_RANKS[SHAPE_STARTS[cards] + hand, place])
        previous, held = rank, held + 1 if rank == previous else 1
        spare -= rank >= others_lowest
        if held > copies[rank]:
            return False
    return spare >= 0


@kernel
def _is_reached(nodes: Array, strategy: Array, earlier: Array, cards: int, hand: int) -> bool:
    """Return whether the player's own earlier choices can lead here.

    Unreached decisions have no weights, so only the latest choice has to be checked.
    """
    for own in range(4 - cards):
        node, rank, fitting = earlier[own, 0], earlier[own, 1], earlier[own, 2]
        hand = with_rank(cards + own, hand, rank)
        if popcount(playable(cards + own + 1, hand, fitting)) > 1:
            return strategy[entry(nodes, node, cards + own + 1, hand, rank)] > 0
    return True


@kernel
def _order_matters(public: PublicStates, state: Struct, options: int, others_lowest: int) -> bool:
    """Return whether the order of the two ranks in `options` changes the score.

    The opponent has one card or none.
    """
    role, low = integer(state.to_move), lowest_bit(options)
    high = lowest_bit(options & options - 1)
    lead = gain_of(state, low, role) - gain_of(state, high, role)
    after_low = public.states[state.after[low]].ending
    after_high = public.states[state.after[high]].ending
    if state.left[1 - role] == 0:
        return lead + public.alone[after_low + high] != public.alone[after_high + low]
    for theirs in range(others_lowest, 13):
        if public.ranks >> theirs & 1 and (
            lead + public.last_cards[after_low, role, high, theirs]
            != public.last_cards[after_high, role, low, theirs]
        ):
            return True
    return False


@kernel
def _record(
    nodes: Array, strategy: Array, cards: int, at: Array, hands: Array, weights: Array
) -> None:
    for k in range(len(at)):
        ranks = playable(cards, hands[k], integer(13)) & nodes[at[k]].actions
        while ranks:
            rank = lowest_bit(ranks)
            ranks &= ranks - 1
            strategy[entry(nodes, at[k], cards, hands[k], rank)] = weights[k, rank]


@array_kernel
def _places(nodes: Array, public_states: Array, states: Array, at: Array, hands: Array) -> Array:
    places = np.full((len(at), 13), -1, np.int32)
    for k in range(len(at)):
        state = public_states[states[at[k]]]
        cards = integer(state.left[state.to_move])
        for rank in range(state.fitting):
            if without_rank(cards, hands[k], rank) >= 0:
                places[k, rank] = entry(nodes, at[k], cards, hands[k], rank)
    return places
