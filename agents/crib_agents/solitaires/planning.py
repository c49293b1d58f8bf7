"""Learning the weights by TD(0) on afterstates, and looking one card ahead with them."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from types import ModuleType
from typing import Any

import numpy as np

from crib_agents.solitaires.weights import Weights
from crib_env.arrays import Array
from crib_env.core.cards import lowest_bit, popcount
from crib_env.core.kernel import array_kernel, kernel
from crib_env.core.rng import below, derive, fraction
from crib_env.core.solitaire.common import unseen


@dataclass(frozen=True)
class Planner:
    learn: Callable[[Weights, Array, int, int, float, float], float]
    rate: Callable[[Weights, Array, Array, float, int, Array, Array], None]


@cache
def planner(values: ModuleType) -> Planner:
    """Compile the learning and planning loops for one solitaire, as `crib_env.core.batch` does."""

    def learn(
        weights: Weights, games: Array, key: int, count: int, rate: float, explore: float
    ) -> float:
        """Play `count` games in `games[0]`, learning as they go. Returns their mean score.

        A share `explore` of the moves is random. The targets use the best move, as in Q-learning.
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
                    action = _best(values.core.legal(game), worth)
                    ahead = worth[action]
                    draw = derive(derive(~key, number), game.turn)
                    if fraction(draw) < explore:
                        action = _any(values.core.legal(game), derive(draw, 0))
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
        weights: Weights,
        games: Array,
        rows: Array,
        margin: float,
        most: int,
        spare: Array,
        out: Array,
    ) -> None:
        """Write each legal action's expected points to come.

        Up to `most` actions within `margin` of the best are searched one card deeper, over every
        card that may come next. If that leaves any action out, it gets minus infinity.
        `spare` is one game's state, as scratch space.
        """
        gains, worth, later = np.zeros(8), np.zeros(64), np.zeros(64)
        for k in range(len(rows)):
            game = games[rows[k]]
            values.rate_actions(weights, game, gains, worth)
            actions = _contenders(values.core.legal(game), worth, margin, most)
            shallow = values.is_last(game) or popcount(actions) == 1
            while actions:
                action = lowest_bit(actions)
                actions &= actions - 1
                out[k, action] = worth[action]
                if shallow:
                    continue
                spare[0] = game
                after = spare[0]
                values.core.put(after, action)
                cards, total = unseen(game), 0.0
                while cards:
                    after.card = lowest_bit(cards)
                    after.seen = game.seen | 1 << after.card
                    cards &= cards - 1
                    values.rate_actions(weights, after, gains, later)
                    total += later[_best(values.core.legal(after), later)]
                out[k, action] = after.score - game.score + total / popcount(unseen(game))

    def compiled(function: Any) -> Any:
        function.__qualname__ = f"{values.__name__.rpartition('.')[2]}_{function.__name__}"
        return array_kernel(function)

    return Planner(compiled(learn), compiled(rate))


@kernel
def _best(actions: int, worth: Array) -> int:
    best = lowest_bit(actions)
    while actions:
        best = lowest_bit(actions) if worth[lowest_bit(actions)] > worth[best] else best
        actions &= actions - 1
    return best


@kernel
def _any(actions: int, key: int) -> int:
    for _ in range(below(key, popcount(actions))):
        actions &= actions - 1
    return lowest_bit(actions)


@kernel
def _contenders(actions: int, worth: Array, margin: float, most: int) -> int:
    """Choose the actions to search deeper. Of equal ones, which are symmetric, one is enough."""
    chosen, top, previous = 0, worth[_best(actions, worth)], np.inf
    while actions and popcount(chosen) < most:
        action = _best(actions, worth)
        actions ^= 1 << action
        if worth[action] >= top - margin and (worth[action] != previous or margin == np.inf):
            chosen |= 1 << action
        previous = worth[action]
    return chosen
