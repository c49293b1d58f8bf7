"""Best responses, exact margins and CFR, for the difference in points pegged."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from functools import lru_cache
from itertools import count
from typing import Self

import numpy as np
from scipy.special import perm

from crib_agents.pegging.hands import COPIES, DEALER, ORDERS, PONE, RANK_BITS
from crib_agents.pegging.states import PublicStates, list_states
from crib_agents.pegging.tree import ALL_RANKS, Tree, grow_tree
from crib_agents.pegging.walk import FOLLOW, LEARN, RESPOND, Stack, Walk, choose, walk_lead
from crib_agents.workers.threads import Map, threaded_map
from crib_env.arrays import Array

TREMBLE = 0.002
"""While solving, the other player errs this often, so that replies to bad play are learned too."""
_NO_RESPONSE, _NO_AVERAGE = np.empty(0, np.uint8), np.empty(0, np.float32)


@dataclass(frozen=True, eq=False)
class PeggingGame:
    """The pegging game for a deck of some ranks, with its best responses and its solver.

    `likelihoods[role, hand]` weights how often four given cards of those ranks are held. `tree.py`
    gives a strategy's layout, and `Walk.weights` how it is read. `run` is a `map`, which may use
    threads, over the possible first cards.
    """

    tree: Tree
    public: PublicStates
    hands: Array
    """The four-card hands that this deck can deal."""
    deals: Array
    """The number of ways to deal two hands in order, by [pone's index in `hands`, dealer's]."""

    @classmethod
    def of_ranks(cls, ranks: int = ALL_RANKS) -> Self:
        """Make the game for a deck, given a bit for each of its ranks."""
        hands = np.flatnonzero(RANK_BITS[4] & ~ranks == 0)
        draws, deals = perm(4, np.arange(9)), np.ones((len(hands), len(hands)), np.float32)
        for copies in COPIES[hands].T:
            deals *= draws[np.arange(5)[:, None] + copies].astype(np.float32)[copies]
        return cls(grow_tree(ranks), list_states(ranks), hands, deals)

    def threads(self, safe: bool = True) -> AbstractContextManager[Map]:
        """Yield a `map` for `run`, which uses threads if that is safe and the deck is large."""
        return threaded_map() if safe and self.public.ranks.bit_count() > 5 else nullcontext(map)

    def best_response(
        self,
        strategy: Array,
        likelihoods: Array,
        role: int,
        response: Array = _NO_RESPONSE,
        run: Map = map,
    ) -> float:
        """Return a best response's mean margin in `role`, and write its moves into `response`."""
        return self._mean(self._walk_of(role, RESPOND, strategy, response), likelihoods, run)

    def margin(self, strategy: Array, likelihoods: Array, run: Map = map) -> float:
        """The pone's mean margin a deal when both roles follow a strategy."""
        return self._mean(self._walk_of(PONE, FOLLOW, strategy), likelihoods, run)

    def values_after(
        self, strategy: Array, node: int, state: int, reach: Array, copies: Array, rank: int
    ) -> Array:
        """Return the mover's best margin after laying a rank, for each hand that it may have left.

        Each is weighted by the number of deals, and by the opponent's given reach probabilities.
        """
        role, stack = int(self.public.states[state]["to_move"]), Stack.new(reach)
        stack.frames[0]["node"], stack.frames[0]["state"], stack.copies[:] = node, state, copies
        walk_lead(self._walk_of(role, RESPOND, strategy), stack, rank)
        return stack.values[1]

    def exploitability(self, strategy: Array, likelihoods: Array, run: Map = map) -> float:
        """The points a deal that a best response gains, as the mean of the two roles."""
        gains = (self.best_response(strategy, likelihoods, role, run=run) for role in (0, 1))
        return sum(gains) / 2

    def iterate(
        self, regrets: Array, likelihoods: Array, tremble: float = TREMBLE, run: Map = map
    ) -> Iterator[Array]:
        """Run discounted CFR+ from some regrets. Each iteration yields the average strategy."""
        average, priors = np.zeros_like(regrets), self._priors(likelihoods)
        for iteration in count(1):
            # Discount earlier regrets, and weight later strategies more in the average.
            regrets *= np.float32(1 - 1 / (1 + iteration**1.5))
            for role in (PONE, DEALER):
                walk = self._walk_of(role, LEARN, regrets)
                walk = walk._replace(average=average, weight=float(iteration**3), tremble=tremble)
                self._values(walk, priors, run)
            yield average

    def solve(
        self, likelihoods: Array, tolerance: float, report: Callable[[float], None], run: Map = map
    ) -> Array:
        """A strategy that is exploitable by no more than `tolerance`, by discounted CFR+.

        `report` is told each exploitability on the way.
        """
        regrets = np.zeros(self.tree.contested_size, np.float32)
        tremble, next_check = float(min(tolerance / 50, TREMBLE)), 1.0
        for iteration, average in enumerate(self.iterate(regrets, likelihoods, tremble, run), 1):
            if iteration >= next_check:
                report(gap := self.exploitability(average, likelihoods, run))
                if gap <= tolerance:
                    break
                # Exploitability seldom falls faster than 1 / iterations², so check no sooner.
                next_check = iteration * min(max((gap / tolerance) ** 0.5, 1.05), 1.5)
        return average

    def _walk_of(
        self, role: int, mode: int, weights: Array, response: Array = _NO_RESPONSE
    ) -> Walk:
        assert len(weights) >= self.tree.contested_size
        return Walk(
            self.tree.nodes, self.public, role, mode, weights, response, _NO_AVERAGE, 0.0, 0.0
        )

    def _priors(self, likelihoods: Array) -> Array:
        priors = np.zeros(likelihoods.shape)
        priors[:, self.hands] = likelihoods[:, self.hands] / ORDERS[self.hands]
        return priors / priors.max(axis=1, keepdims=True)

    def _mean(self, walk: Walk, likelihoods: Array, run: Map) -> float:
        priors = self._priors(likelihoods)
        pones, dealers = priors[:, self.hands]
        total = priors[walk.walker] @ self._values(walk, priors, run)
        return float(total / (pones @ self.deals @ dealers))

    def _values(self, walk: Walk, priors: Array, run: Map) -> Array:
        """Walk the tree, and return each hand's value to the walker, times its number of deals."""

        def walked(lead: int) -> Stack:
            stack = Stack.new(priors[1 - walk.walker])
            walk_lead(walk, stack, lead)
            return stack

        root, *others = run(walked, [rank for rank in range(13) if self.public.ranks >> rank & 1])
        for stack in others:
            root.values[0] += stack.values[0]
            root.action_values[0] += stack.action_values[0]
        if walk.walker == PONE:
            choose(walk, root, 0)
        return root.values[0]


game_of = lru_cache(4)(PeggingGame.of_ranks)
