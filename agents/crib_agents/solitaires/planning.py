"""Trains a solitaire's weights by TD(0) on afterstates, and searches one card ahead with them."""

from collections.abc import Callable
from functools import cache
from types import ModuleType
from typing import NamedTuple

import numpy as np

from crib_agents.solitaires.weights import Weights
from crib_env.arrays import Array
from crib_env.core.bits import set_bits
from crib_env.core.cards import lowest_bit, nth, popcount
from crib_env.core.kernel import array_kernel, kernel
from crib_env.core.rng import below, derive, fraction
from crib_env.core.solitaire.common import unseen


class Planner(NamedTuple):
    learn: Callable[[Weights, Array, int, int, float, float], float]
    rate: Callable[[Weights, Array, Array, bool, Array, Array], None]


@cache
def planner(values: ModuleType) -> Planner:
    """Compile the training and search loops for the value function in `grid` or `squares`."""

    def learn(
        weights: Weights, games: Array, key: int, count: int, rate: float, explore: float
    ) -> float:
        """Train the weights on `count` games, and return the mean score. `games` is scratch space.

        Play is ε-greedy, with ε = `explore`. The TD targets use the best move, as in Q-learning.
        """
        gains, worth = np.zeros(8), np.zeros(64)
        game, total = games[0], 0
        for number in range(count):
            game.key, game.over = derive(key, number), 0
            values.core.init(game)
            while True:
                ahead = 0.0
                if not game.over:
                    values.rate_actions(weights, game, gains, worth)
                    legal = values.core.legal(game)
                    action = _best(legal, worth)
                    ahead = worth[action]
                    draw = derive(derive(~key, number), game.turn)
                    if fraction(draw) < explore:
                        action = nth(legal, below(derive(draw, 0), popcount(legal)))
                if game.turn:
                    after = games[1]
                    error = game.score + ahead - after.score - values.value(weights, after, 0.0)
                    values.value(weights, after, rate * error)
                if game.over:
                    break
                games[1] = game
                values.core.put(games[1], action)
                values.core.step(game, action)
            total += game.score
        return total / count

    def rate(
        weights: Weights, games: Array, rows: Array, every_action: bool, spare: Array, out: Array
    ) -> None:
        """Write action values into `out`, for every legal action or for only the best few.

        The search averages over the cards that may be drawn next, putting each in its best place.
        `spare` is scratch space, with room for one game's state.
        """
        gains, worth, later = np.zeros(8), np.zeros(64), np.zeros(64)
        for k in range(len(rows)):
            game = games[rows[k]]
            values.rate_actions(weights, game, gains, worth)
            actions = values.core.legal(game)
            if not every_action:
                actions = _contenders(actions, worth, values.MARGIN, values.CONTENDERS)
            shallow = (game.turn + 1) % values.TURNS == 0 or popcount(actions) == 1
            for action in set_bits(actions):
                out[k, action] = worth[action]
                if shallow:
                    continue
                spare[0] = game
                after, total = spare[0], 0.0
                values.core.put(after, action)
                for card in set_bits(unseen(game)):
                    after.card, after.seen = card, game.seen | 1 << card
                    values.rate_actions(weights, after, gains, later)
                    total += later[_best(values.core.legal(after), later)]
                out[k, action] = after.score - game.score + total / popcount(unseen(game))

    for function in (learn, rate):  # Numba's cache is keyed by name, so add the game's name.
        function.__qualname__ = f"{values.__name__.rpartition('.')[2]}_{function.__name__}"
    return Planner(array_kernel(learn), array_kernel(rate))


@kernel
def _best(actions: int, worth: Array) -> int:
    best = lowest_bit(actions)
    for action in set_bits(actions):
        best = action if worth[action] > worth[best] else best
    return best


@kernel
def _contenders(actions: int, worth: Array, margin: float, most: int) -> int:
    """Return a bit mask of the best few actions. Exact ties are taken as symmetric: one is kept."""
    chosen, top, previous = 0, worth[_best(actions, worth)], np.inf
    while actions and popcount(chosen) < most:
        action = _best(actions, worth)
        actions ^= 1 << action
        if worth[action] >= top - margin and worth[action] != previous:
            chosen |= 1 << action
        previous = worth[action]
    return chosen
