"""CFR+ and exact best responses on the public tree, for the difference in points pegged.

One walk serves both. It carries the other player's reach, a number for each hand, down the tree,
and brings the walker's value for each hand back up. The cards that one hand takes from the other
come in as chance along the way: a rank laid counts for the copies of it not yet laid.
"""

from dataclasses import dataclass
from functools import cache
from typing import NamedTuple, Self

import numpy as np
from scipy.special import factorial, perm

from crib_agents.pegging.hands import COPIES, DEALER, HANDS, PONE, SIZES, WITH_RANK, playable
from crib_agents.pegging.tree import ALL_RANKS, GO, POSITION, Tree, follow, grow_tree, start, take
from crib_env.core.cards import lowest_bit, popcount
from crib_env.core.kernel import Array, Struct, array_kernel, integer, kernel
from crib_env.core.pegging import NOBODY, ranks_that_fit

TREMBLE = 0.002
"""While solving, the other player errs this often, so that replies to bad play are learned too."""
_DEPTH = 16


class _Endings(NamedTuple):
    """The forced play of the last two cards, below the tree."""

    numbers: Array
    """[node, rank laid]: a row of `margins`."""
    margins: Array
    """[ending, pone's last rank, dealer's last rank]: the pone's points less the dealer's."""


class _Stack(NamedTuple):
    """The walk's state at each depth."""

    path: Array
    reach: Array
    values: Array
    odds: Array
    """The mover's chance of each action, laid out like a node's block of a strategy."""
    action_values: Array
    spare: Array
    pending: Array
    """A bit for each action still to try."""
    taken: Array
    copies: Array
    """By rank, the cards not laid on the way to the present node."""

    @classmethod
    def new(cls) -> Self:
        reach, values = np.zeros((2, _DEPTH, HANDS), np.float32)
        odds, action_values = np.zeros((2, _DEPTH, 13 * SIZES[3]), np.float32)
        pending, taken = np.zeros((2, _DEPTH), np.int64)
        path, spare = np.zeros(_DEPTH, POSITION), np.zeros((2, HANDS), np.float32)
        copies = np.full(GO + 1, 4, np.float32)
        return cls(path, reach, values, odds, action_values, spare, pending, taken, copies)


@dataclass(frozen=True, eq=False)
class PeggingGame:
    tree: Tree
    endings: _Endings

    @classmethod
    def of_ranks(cls, ranks: int = ALL_RANKS) -> Self:
        tree = grow_tree(ranks)
        numbers = np.zeros((len(tree.nodes), 13), np.int32)
        margins = _tabulate_endings(tree.nodes, numbers, np.zeros(_DEPTH + 2, POSITION))
        return cls(tree, _Endings(numbers, margins))

    def best_response(self, strategy: Array, likelihoods: Array, role: int) -> float:
        """The mean margin a deal of the best player in `role` against a strategy.

        `likelihoods[role, hand]` is how readily four given cards of those ranks are kept.
        A strategy with no weights for a hand plays uniformly there.
        """
        return self._walk(strategy, np.empty(0, np.float32), likelihoods, role, 0)

    def exploitability(self, strategy: Array, likelihoods: Array) -> float:
        """The points a deal that a best response gains, as the mean of the two roles."""
        return sum(self.best_response(strategy, likelihoods, role) for role in (PONE, DEALER)) / 2

    def improve(self, regrets: Array, average: Array, likelihoods: Array, weight: float) -> None:
        """One iteration of CFR+. The present strategy joins the average with this weight."""
        for role in (PONE, DEALER):
            self._walk(regrets, average, likelihoods, role, weight)

    def _walk(
        self, weights: Array, average: Array, likelihoods: Array, role: int, weight: float
    ) -> float:
        priors = likelihoods / likelihoods.max(axis=1, keepdims=True) / factorial(COPIES).prod(1)
        stack = _Stack.new()
        stack.reach[0] = priors[1 - role]
        _walk(self.tree.nodes, self.endings, weights, average, role, float(weight), stack)
        return float(priors[role] @ stack.values[0] / (priors[PONE] @ _deals() @ priors[DEALER]))


@cache
def _deals() -> Array:
    """[pone's hand, dealer's hand]: the ordered ways to draw those eight ranks."""
    draws = perm(4, np.arange(9))
    ways = np.ones((HANDS, HANDS))
    for copies in COPIES.T:
        ways *= draws[copies[:, None] + copies]
    return ways


@array_kernel
def _tabulate_endings(nodes: Array, numbers: Array, path: Array) -> Array:
    """Number the distinct states just below the tree, and play each out for all last cards."""
    known = {0: 0}
    margins = np.zeros((1 << 21, 13, 16), np.int8)
    pending = np.zeros(_DEPTH, np.int64)
    start(path[0])
    pending[0], depth = nodes[0].actions, 0
    while depth >= 0:
        if not pending[depth]:
            depth -= 1
            continue
        action = lowest_bit(pending[depth])
        pending[depth] &= pending[depth] - 1
        path[depth + 1] = path[depth]
        below = path[depth + 1]
        follow(nodes, below, action)
        if below.node >= 0:
            depth += 1
            pending[depth] = nodes[below.node].actions
            continue
        key = below.pile << 8 | below.gone << 4 | below.left[0] << 3 | below.left[1] << 2
        key |= below.to_move << 1 | below.last
        if key not in known:
            known[key] = len(known)
            _play_out(path, depth + 1, margins[known[key]])
        numbers[path[depth].node, action] = known[key]
    return margins[: len(known)]


@kernel
def _play_out(path: Array, depth: int, margins: Array) -> None:
    before, play = path[depth], path[depth + 1]
    for pones in range(SIZES[before.left[PONE]]):
        for dealers in range(SIZES[before.left[DEALER]]):
            path[depth + 1] = before
            play.pegged[PONE] = play.pegged[DEALER] = 0
            while play.to_move != NOBODY:
                rank = pones if play.to_move == PONE else dealers
                take(play, rank if rank < ranks_that_fit(play.count) else GO)
            margins[pones, dealers] = play.pegged[PONE] - play.pegged[DEALER]


@kernel
def _walk(
    nodes: Array,
    endings: _Endings,
    weights: Array,
    average: Array,
    walker: int,
    weight: float,
    stack: _Stack,
) -> None:
    """With an `average`, `weights` are regrets and are updated; without, the walker maximises."""
    pending, taken, copies = stack.pending, stack.taken, stack.copies
    start(stack.path[0])
    depth, arriving = 0, True
    while depth >= 0:
        here = stack.path[depth]
        if arriving:
            _arrive(nodes, weights, average, walker, weight, stack, depth)
            pending[depth] = nodes[here.node].actions
        else:
            copies[taken[depth]] += 1
            _collect(walker, stack, depth, taken[depth], copies[taken[depth]])
        arriving = False
        if not pending[depth]:
            if here.to_move == walker:
                _choose(nodes, weights, len(average) > 0, stack, depth)
            depth -= 1
            continue
        action = taken[depth] = lowest_bit(pending[depth])
        pending[depth] &= pending[depth] - 1
        copies[action] -= 1
        stack.path[depth + 1] = here
        below = stack.path[depth + 1]
        follow(nodes, below, action)
        if not _pass_reach(walker, stack, depth, action):
            _fill(stack.values[depth + 1], SIZES[below.left[walker]], 0.0)
        elif below.node < 0:
            margins = endings.margins[endings.numbers[here.node, action]]
            _value_ending(margins, below, walker, copies, stack, depth + 1)
        else:
            depth, arriving = depth + 1, True


@kernel
def _fill(row: Array, length: int, value: float) -> None:
    for k in range(length):
        row[k] = value


@kernel
def _arrive(
    nodes: Array,
    weights: Array,
    average: Array,
    walker: int,
    weight: float,
    stack: _Stack,
    depth: int,
) -> None:
    """Clear the node's values, and turn its weights into chances."""
    here = stack.path[depth]
    cards, fitting = here.left[here.to_move], ranks_that_fit(here.count)
    width = SIZES[cards - 1]
    odds, totals, uniform = stack.odds[depth], stack.spare[0], stack.spare[1]
    _fill(stack.values[depth], SIZES[here.left[walker]], 0.0)
    _fill(stack.action_values[depth], fitting * width, 0.0)
    if cards == 1:
        _fill(odds, fitting, 1.0)
        return
    block = weights[nodes[here.node].weights :]
    _fill(totals, SIZES[cards], 0.0)
    for rank in range(fitting):
        hands, row = WITH_RANK[cards, rank], block[rank * width :]
        for rest in range(width):
            totals[hands[rest]] += row[rest]
    trembles = len(average) > 0 and here.to_move != walker
    slip = np.float32(TREMBLE if trembles else 0)
    for hand in range(SIZES[cards]):
        share = np.float32(1) / np.float32(max(popcount(playable(cards, hand, fitting)), 1))
        silent = totals[hand] < np.float32(1e-30)
        uniform[hand] = share if silent else share * slip
        totals[hand] = np.float32(0) if silent else (np.float32(1) - slip) / totals[hand]
    for rank in range(fitting):
        hands, row, out = WITH_RANK[cards, rank], block[rank * width :], odds[rank * width :]
        for rest in range(width):
            out[rest] = row[rest] * totals[hands[rest]] + uniform[hands[rest]]
        if trembles:
            sums, reach = average[nodes[here.node].weights + rank * width :], stack.reach[depth]
            for rest in range(width):
                sums[rest] += np.float32(weight) * reach[hands[rest]] * out[rest]


@kernel
def _pass_reach(walker: int, stack: _Stack, depth: int, action: int) -> bool:
    """Work out the other player's reach after an action. Returns whether any is left."""
    here, reach, below = stack.path[depth], stack.reach[depth], stack.reach[depth + 1]
    cards = here.left[1 - walker]
    if here.to_move == walker:
        for hand in range(SIZES[cards]):
            below[hand] = reach[hand]
        return True
    reached = False
    if action == GO:
        for hand in range(SIZES[cards]):
            below[hand] = 0 if playable(cards, hand, ranks_that_fit(here.count)) else reach[hand]
            reached |= below[hand] > 0
        return reached
    hands, odds = WITH_RANK[cards, action], stack.odds[depth, action * SIZES[cards - 1] :]
    for rest in range(SIZES[cards - 1]):
        below[rest] = reach[hands[rest]] * odds[rest]
        reached |= below[rest] > 0
    return reached


@kernel
def _value_ending(
    margins: Array, here: Struct, walker: int, copies: Array, stack: _Stack, depth: int
) -> None:
    values, reach = stack.values[depth], stack.reach[depth]
    own, other = here.left[walker], here.left[1 - walker]
    sign = np.float32(1 if walker == PONE else -1)
    so_far = np.float32(here.pegged[PONE] - here.pegged[DEALER])
    _fill(values, 16, 0.0)
    for theirs in range(SIZES[other]):
        ways = reach[theirs] * (copies[theirs] if other else np.float32(1))
        if walker == PONE:
            for mine in range(13):
                values[mine] += ways * (np.float32(margins[mine, theirs]) + so_far)
        else:
            for mine in range(16):
                values[mine] += ways * (np.float32(margins[theirs, mine]) + so_far)
    for mine in range(SIZES[own]):
        if own and other:  # The two last cards cannot be the same card.
            values[mine] -= reach[mine] * (np.float32(margins[mine, mine]) + so_far)
        values[mine] *= sign * (copies[mine] if own else np.float32(1))


@kernel
def _collect(walker: int, stack: _Stack, depth: int, action: int, copies: float) -> None:
    """Take in the values that an action brought back."""
    here, values, below = stack.path[depth], stack.values[depth], stack.values[depth + 1]
    cards = here.left[walker]
    if here.to_move != walker:
        chance = np.float32(1) if action == GO else copies
        for hand in range(SIZES[cards]):
            values[hand] += chance * below[hand]
    elif action == GO:
        for hand in range(SIZES[cards]):
            if not playable(cards, hand, ranks_that_fit(here.count)):
                values[hand] = below[hand]
    else:
        row = stack.action_values[depth, action * SIZES[cards - 1] :]
        for rest in range(SIZES[cards - 1]):
            row[rest] = copies * below[rest]


@kernel
def _choose(nodes: Array, regrets: Array, learning: bool, stack: _Stack, depth: int) -> None:
    """At the walker's node: its value by the present strategy, or by the best action."""
    here, values = stack.path[depth], stack.values[depth]
    cards, fitting = here.left[here.to_move], ranks_that_fit(here.count)
    width = SIZES[cards - 1]
    for rank in range(fitting):
        hands, worth = WITH_RANK[cards, rank], stack.action_values[depth, rank * width :]
        odds = stack.odds[depth, rank * width :]
        for rest in range(width):
            hand = hands[rest]
            if learning:
                values[hand] += odds[rest] * worth[rest]
            elif not playable(cards, integer(hand), rank) or worth[rest] > values[hand]:
                values[hand] = worth[rest]
    if not learning or cards == 1:
        return
    for rank in range(fitting):
        hands, worth = WITH_RANK[cards, rank], stack.action_values[depth, rank * width :]
        row = regrets[nodes[here.node].weights + rank * width :]
        for rest in range(width):
            row[rest] = max(row[rest] + worth[rest] - values[hands[rest]], np.float32(0))
