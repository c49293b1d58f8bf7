"""Best responses, exact margins and CFR, where the payoff is the lead in points pegged."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, nullcontext
from functools import lru_cache
from itertools import count

import numpy as np
from scipy.special import perm

from crib_agents.pegging.hands import COPIES, DEALER, ORDERS, PONE, RANK_BITS
from crib_agents.pegging.states import list_states
from crib_agents.pegging.tree import ALL_RANKS, grow_tree
from crib_agents.pegging.walk import FOLLOW, LEARN, NO_RESPONSE, RESPOND, Walk, traverse
from crib_agents.workers.threads import Map, threaded_map
from crib_env.arrays import Array

TREMBLE = 0.002
"""The probability that the opponent lays a random card, so that CFR learns replies to bad play."""


class PeggingGame:
    """The pegging game for a deck of some ranks, with its best responses and its solver.

    In the methods, `likelihoods[role, hand]` is the relative probability that the pone or dealer
    keeps that hand, for any one choice of its suits. `tree.py` gives the layout of a `strategy`.
    """

    def __init__(self, ranks: int = ALL_RANKS) -> None:
        """Make the game for a deck, given a bit for each of its ranks."""
        self.hands = np.flatnonzero(RANK_BITS[4] & ~ranks == 0)
        """The four-card hands that this deck can deal."""
        self.deals = np.ones((len(self.hands), len(self.hands)), np.float32)
        """The number of ways to assign suits to both hands, by [pone's hand, dealer's hand]."""
        draws = perm(4, np.arange(9)).astype(np.float32)
        for copies in COPIES[self.hands].T:
            self.deals *= draws[np.arange(5)[:, None] + copies][copies]
        self.tree = grow_tree(ranks)
        self.public = list_states(ranks, self.tree.nodes)

    def threads(self, safe: bool = True) -> AbstractContextManager[Map]:
        """Yield a `map` function, which uses threads if that is safe and the deck is large."""
        return threaded_map() if safe and self.public.ranks.bit_count() > 5 else nullcontext(map)

    def best_response(
        self, strategy: Array, likelihoods: Array, role: int, response: Array = NO_RESPONSE
    ) -> float:
        """Return `role`'s mean margin with a best response to `strategy`, written to `response`."""
        return self._mean(Walk(self.public, role, RESPOND, strategy, response), likelihoods)

    def margin(self, strategy: Array, likelihoods: Array) -> float:
        """Return the pone's mean margin per deal when both players follow a strategy."""
        return self._mean(Walk(self.public, PONE, FOLLOW, strategy), likelihoods)

    def exploitability(self, strategy: Array, likelihoods: Array) -> float:
        """Return the points per deal that a best response gains, averaged over pone and dealer."""
        return sum(self.best_response(strategy, likelihoods, role) for role in (PONE, DEALER)) / 2

    def iterate(
        self, regrets: Array, likelihoods: Array, tremble: float = TREMBLE
    ) -> Iterator[Array]:
        """Run discounted CFR+, updating `regrets` in place. Yield each new average strategy."""
        average, priors = np.zeros_like(regrets), self._priors(likelihoods)
        for iteration in count(1):
            # Discount earlier regrets, and weight later strategies more in the average.
            regrets *= np.float32(1 - 1 / (1 + iteration**1.5))
            for role in (PONE, DEALER):
                walk = Walk(self.public, role, LEARN, regrets, average=average, tremble=tremble)
                self._values(walk._replace(weight=float(iteration**3)), priors)
            yield average

    def solve(self, likelihoods: Array, tolerance: float, report: Callable[[float], None]) -> Array:
        """Return a strategy whose exploitability is at most `tolerance`, by discounted CFR+.

        `report` is called with each exploitability that is measured on the way.
        """
        regrets = np.zeros(self.tree.contested_size, np.float32)
        tremble, next_check = float(min(tolerance / 50, TREMBLE)), 1.0
        for iteration, average in enumerate(self.iterate(regrets, likelihoods, tremble), 1):
            if iteration >= next_check:
                report(gap := self.exploitability(average, likelihoods))
                if gap <= tolerance:
                    break
                # Skip checks that would fail: exploitability seldom falls faster than 1/iteration².
                next_check = iteration * min(max((gap / tolerance) ** 0.5, 1.05), 1.5)
        return average

    def _priors(self, likelihoods: Array) -> Array:
        priors = np.zeros(likelihoods.shape)
        priors[:, self.hands] = likelihoods[:, self.hands] / ORDERS[self.hands]
        return priors / priors.max(axis=1, keepdims=True)

    def _mean(self, walk: Walk, likelihoods: Array) -> float:
        priors = self._priors(likelihoods)
        pones, dealers = priors[:, self.hands]
        total = priors[walk.traverser] @ self._values(walk, priors)
        return float(total / (pones @ self.deals @ dealers))

    def _values(self, walk: Walk, priors: Array) -> Array:
        """Traverse the tree, and return the counterfactual value of each hand of the traverser."""
        assert len(walk.weights) >= self.tree.contested_size  # Kernels do not check indices.
        with self.threads() as run:
            return traverse(walk, priors[1 - walk.traverser], run)


game_of = lru_cache(4)(PeggingGame)
