"""Builds a pegging strategy by querying a player at each information set: a node and a hand."""

import threading
from collections.abc import Callable, Sequence

import numpy as np

from crib_agents.pegging.hands import SIZES, playable, with_rank, without_card
from crib_agents.pegging.solver import PeggingGame
from crib_agents.pegging.states import PublicStates, gain_of, previous_card, state_at
from crib_agents.pegging.tree import entry
from crib_agents.workers.threads import Map
from crib_env.arrays import Array
from crib_env.core.bits import set_bits
from crib_env.core.cards import lowest_bit, popcount
from crib_env.core.kernel import Struct, array_kernel, integer, kernel
from crib_env.core.scoring import MULTISET_COPIES, MULTISET_STARTS

BATCH = 2048
"""How many positions a player is queried on at once: few enough to fit in the CPU's cache."""
_TASK = 16 * BATCH
"""The number of (node, hand) pairs that one thread examines in one task."""
_HIGHEST_SUITS = (0xF0 >> MULTISET_COPIES & 15) @ 16 ** np.arange(13)
"""Each hand (a multiset of ranks) as a bit mask of cards, giving each rank its highest suits.

Laid cards get the lowest suits, so the masks overlap only if a rank would need over four cards.
"""

Ask = Callable[[Array, Array], Array]
"""Maps arrays of tree nodes and hands to unnormalised action probabilities, by [query, rank]."""
Progress = Callable[[int, int], None]
"""A callback that is given the amount of work done and the total."""


class Decisions:
    """The information sets in a strategy array. Each is a node of the tree and a hand held there.

    Args:
        game: The game whose tree has the nodes.
        size: The strategy's length.
        roles: The roles whose decisions are included.
        with_ties: Whether to include choices between two last cards that score alike in any order.
    """

    def __init__(
        self, game: PeggingGame, size: int, roles: Sequence[int] = (0, 1), with_ties: bool = False
    ) -> None:
        self._public, self._with_ties, states = game.public, with_ties, game.public.states
        held = states["left"][np.arange(len(states)), states["to_move"]]
        self.held = np.where(np.isin(states["to_move"], roles), held, 0)[game.public.of_node]
        """The number of cards that the player to move holds at each node; 0 for excluded nodes."""
        self.held[game.tree.nodes["weights"] >= size] = 0

    def fill(
        self, strategy: Array, ask: Ask, run: Map = map, progress: Progress | None = None
    ) -> int:
        """Fill a zeroed strategy with action probabilities from `ask`. Return the query count.

        Positions that the player's own choices never reach are skipped. If `run` is the built-in
        `map`, the rest are always queried in the same order.
        """
        stopped, done, asked, total = threading.Event(), 0, 0, int((self.held > 1).sum())

        def task(nodes: Array) -> int:
            at, hands = _list(self._public, strategy, nodes, cards, self._with_ties)
            for first in range(0, len(at), BATCH):
                # Ctrl-C cannot interrupt a worker thread, so check a stop flag between batches.
                if stopped.is_set():
                    break
                batch = at[first : first + BATCH], hands[first : first + BATCH]
                _record(self._public.nodes, strategy, cards, *batch, ask(*batch))
            return len(at)

        try:
            for cards in (4, 3, 2):  # Early moves go first: they show which nodes are reachable.
                # With two cards held there is seldom a choice to query, so tasks can be larger.
                step = _TASK // SIZES[cards] * (3 if cards == 2 else 1)
                nodes = np.flatnonzero(self.held == cards)
                tasks = [nodes[first : first + step] for first in range(0, len(nodes), step)]
                for part, decisions in zip(tasks, run(task, tasks), strict=True):
                    done, asked = done + len(part), asked + decisions
                    if progress is not None:
                        progress(done, total)
        finally:
            stopped.set()
        return asked

    def rounded(self, strategy: Array, steps: Array, at: Array, hands: Array) -> Array:
        """Quantise each decision's probabilities to integers from 0 to `steps[cards held]`."""
        places = move_indices(self._public, at, hands)
        weights = np.where(places < 0, 0, strategy[places])
        weights += (places >= 0) * ~weights.any(axis=1, keepdims=True)
        shares = weights / weights.sum(axis=1, keepdims=True)
        return np.round(shares * steps[self.held[at], None]).astype(np.uint8)


@array_kernel
def _list(public: PublicStates, strategy: Array, at: Array, cards: int, with_ties: bool) -> Array:
    """List the (node, hand) pairs to query at the nodes `at`, where the mover holds `cards` cards.

    The result has a row of nodes and a row of hands. It is one array, because Numba turns Ctrl-C
    into a SystemError while it returns a tuple of arrays.
    """
    listed, found = np.empty((2, len(at) * SIZES[cards]), np.int64), 0
    earlier = np.empty((4 - cards, 3), np.int64)
    for node in at:
        state, unlaid = state_at(public, node), _look_back(public, node, earlier)
        absent, other_cards = public.nodes[node].absent, state.left[1 - state.to_move]
        # A player cannot hold a card that was laid, or one it could have laid when it said go.
        lowest, others_lowest = absent[state.to_move], integer(absent[1 - state.to_move])
        own_pool, others_pool = unlaid & -1 << 4 * lowest, unlaid & -1 << 4 * others_lowest
        may_tie = not with_ties and cards == 2 and other_cards < 2
        for hand in range(SIZES[cards]):
            held = _HIGHEST_SUITS[MULTISET_STARTS[cards] + hand]
            options = playable(cards, hand, integer(state.fitting))
            is_possible = not held & ~own_pool and popcount(others_pool & ~held) >= other_cards
            if (
                popcount(options) > 1
                and is_possible
                and _is_reached(public.nodes, strategy, earlier, cards, hand)
                and (not may_tie or _order_matters(public, state, options, others_lowest))
            ):
                listed[0, found], listed[1, found] = node, hand
                found += 1
    return listed[:, :found].copy()


@kernel
def _look_back(public: PublicStates, node: int, earlier: Array) -> int:
    """Return the cards not yet laid at `node`, and write the mover's earlier plays to `earlier`.

    Each row of `earlier`, from the latest play back, gets the node, the rank laid, and the number
    of ranks that could then be laid without passing 31.
    """
    unlaid, then = public.deck, node
    for play in range(len(earlier)):
        then, rank = previous_card(public, then)
        earlier[play, 0], earlier[play, 1] = then, rank
        earlier[play, 2] = state_at(public, then).fitting
    while node:
        unlaid, node = without_card(unlaid, public.nodes[node].arrival), public.nodes[node].parent
    return unlaid


@kernel
def _is_reached(nodes: Array, strategy: Array, earlier: Array, cards: int, hand: int) -> bool:
    """Return whether the player's own earlier choices can lead to holding this hand.

    Checking the latest unforced move is enough: an unreachable move's probability was left at 0.
    """
    for play in range(len(earlier)):
        node, rank, fitting = earlier[play, 0], earlier[play, 1], earlier[play, 2]
        hand = with_rank(cards + play, hand, rank)
        if popcount(playable(cards + play + 1, hand, fitting)) > 1:
            return strategy[entry(nodes, node, cards + play + 1, hand, rank)] > 0
    return True


@kernel
def _order_matters(public: PublicStates, state: Struct, options: int, others_lowest: int) -> bool:
    """Return whether the order of a player's last two cards, `options`, can change the margin.

    The opponent must have one card or none.
    """
    role, low = integer(state.to_move), lowest_bit(options)
    high = lowest_bit(options & options - 1)
    lead = gain_of(state, low, role) - gain_of(state, high, role)
    after_low = public.states[state.after[low]].ending
    after_high = public.states[state.after[high]].ending
    if state.left[1 - role] == 0:
        return lead + public.alone[after_low + high] != public.alone[after_high + low]
    for theirs in set_bits(public.ranks & -1 << others_lowest):
        low_first = lead + public.last_cards[after_low, role, high, theirs]
        if low_first != public.last_cards[after_high, role, low, theirs]:
            return True
    return False


@kernel
def _record(
    nodes: Array, strategy: Array, cards: int, at: Array, hands: Array, weights: Array
) -> None:
    for k in range(len(at)):
        for rank in set_bits(playable(cards, hands[k], 13) & nodes[at[k]].actions):
            strategy[entry(nodes, at[k], cards, hands[k], rank)] = weights[k, rank]


@array_kernel
def move_indices(public: PublicStates, at: Array, hands: Array) -> Array:
    """Return each move's index in a strategy array, by [decision, rank]; -1 if it is illegal."""
    places = np.full((len(at), 13), -1, np.int32)
    for k in range(len(at)):
        state = state_at(public, at[k])
        cards = integer(state.left[state.to_move])
        for rank in set_bits(playable(cards, hands[k], integer(state.fitting))):
            places[k, rank] = entry(public.nodes, at[k], cards, hands[k], rank)
    return places
