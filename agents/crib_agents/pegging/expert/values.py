"""Values each card against an equilibrium, assuming the best play at every later choice."""

from functools import lru_cache

import numpy as np
from scipy.special import perm

from crib_agents.pegging.expert.equilibria import equilibrium
from crib_agents.pegging.hands import HANDS, ORDERS, RANK_BITS, SIZES, WITH_RANK, WITHOUT_RANK, held
from crib_agents.pegging.solver import game_of
from crib_agents.pegging.tree import GO, child
from crib_env.arrays import Array

_DOUBT = 1e-6
"""The probability given to cards that the equilibrium never lays, so that no line is impossible."""


def card_value(ranks: int, line: tuple[int, ...], role: int, hand: int, rank: int) -> float:
    """The mover's mean margin in the pegging to come, if it lays a rank after some actions."""
    values, reach, copies, left = _after(ranks, line, role, rank)
    rest = WITHOUT_RANK[left[role] + 1, hand, rank]
    own = held(left[role])[rest]
    ways = perm(copies, own).prod() * (reach @ perm(copies - own, held(left[1 - role])).prod(1))
    return float(values[rest] / ways)


@lru_cache(4096)
def _after(
    ranks: int, line: tuple[int, ...], role: int, rank: int
) -> tuple[Array, Array, Array, list[int]]:
    """Describe the position after a rank is laid, from public information alone.

    Return each hand's value times its number of deals, the opponent's reach probability of each
    hand, the copies of each rank not laid, and the cards left.
    """
    game, strategy = game_of(ranks), equilibrium(ranks)
    nodes, states = game.tree.nodes, game.public.states
    reach, copies = np.zeros(HANDS), np.append(4.0 * (ranks >> np.arange(13) & 1), 0)
    reach[game.hands] = 1 / ORDERS[game.hands]
    node = state = 0
    for action in line:
        if states[state]["to_move"] != role:
            cards, fitting = states[state]["left"][1 - role], int(states[state]["fitting"])
            block = strategy[nodes[node]["weights"] :]
            reach = _narrowed(reach, block, int(cards), fitting, action)
        copies[action] -= 1
        node, state = child(nodes, node, action), int(states[state]["after"][action])
    left = states[states[state]["after"][rank]]["left"].tolist()
    values = game.values_after(strategy, node, state, reach, copies, rank)[: SIZES[left[role]]]
    return values.copy(), reach, copies[:GO] - (np.arange(13) == rank), left


def _narrowed(reach: Array, block: Array, cards: int, fitting: int, action: int) -> Array:
    """Update the opponent's reach probabilities for an action that it took at a node."""
    if action == GO:
        return reach * (RANK_BITS[cards, : len(reach)] & (1 << fitting) - 1 == 0)
    hands = WITH_RANK[cards, action, : SIZES[cards - 1]]
    if cards == 1:
        return reach[hands]
    rests = WITHOUT_RANK[cards, hands, :fitting]
    weights = np.where(rests < 0, 0.0, block[np.arange(fitting) * len(hands) + rests])
    weights = np.where(weights.any(axis=1, keepdims=True), weights, rests >= 0)
    return reach[hands] * (weights[:, action] / weights.sum(axis=1) + _DOUBT)
