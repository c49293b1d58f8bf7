"""The pegging game's `expert` agent. It plays a Nash equilibrium, and can evaluate any move."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from scipy.special import perm

from crib_agents.pegging import hands, tree
from crib_agents.pegging.expert.equilibria import equilibrium
from crib_agents.pegging.player import StrategyPlayer, ranks_in
from crib_agents.pegging.solver import game_of
from crib_agents.pegging.walk import RESPOND, Stack, Visit, Walk, try_actions
from crib_env.arrays import Array
from crib_env.checks import CribError, check_choice
from crib_env.games import Rules
from crib_env.players import BatchPlayer
from crib_env.views import Move, PeggingView

_DOUBT = 1e-6
"""Added to each opponent move's probability, so that values are defined off the equilibrium too."""
_DRAWS = perm(np.arange(5)[:, None], np.arange(5))
"""The number of ways to draw k cards of one rank in order, by [copies available, k]."""


@dataclass(frozen=True)
class PeggingExpert(BatchPlayer):
    """An agent that plays an equilibrium of the pegging game, for whichever deck it is dealt."""

    def check(self, rules: Rules) -> None:
        if rules.id != PeggingView.env:
            raise CribError(
                f"this expert plays {PeggingView.env}; load 'expert' with env={rules.id!r}"
            )
        # Compute this deck's equilibrium now, so that threads and workers do not each compute it.
        if ranks_in(rules) != tree.ALL_RANKS:
            equilibrium(ranks_in(rules))

    def choose(self, rules: Rules, games: Array, rows: Array) -> Array:
        return StrategyPlayer(rules, equilibrium(ranks_in(rules))).choose(rules, games, rows)

    def chances(self, rules: Rules, games: Array, rows: Array) -> Array:
        return StrategyPlayer(rules, equilibrium(ranks_in(rules))).chances(rules, games, rows)

    def values(self, view: PeggingView, units: str = "points") -> dict[Move, float]:
        """Return each legal move's mean margin in the rest of the pegging, against the equilibrium.

        Args:
            view: The view of the player to move.
            units: "points", as this game has no other.
        """
        check_choice("units", units, ["points"])
        rules, games = self._position(view)
        ranks, history = ranks_in(rules), np.empty(tree.PLAYS + 1, tree.POSITION)
        actions = tree.locate(game_of(ranks).tree.nodes, games[0], history)
        if actions == tree.NO_LINE:
            raise CribError(tree.IMPOSSIBLE)
        role, hand = int(view.seat == view.dealer), hands.hand_of(games["hands"][0, view.seat])
        return {
            move: _card_value(ranks, actions, role, hand, move[0].rank - 1)
            for move in view.legal_moves
        }


def _card_value(ranks: int, actions: int, role: int, hand: int, rank: int) -> float:
    """Return the mean margin of laying a rank after some actions, and then playing optimally."""
    values, reach, copies, left = _after(ranks, actions, role, rank)
    rest = hands.WITHOUT_RANK[left[role] + 1, hand, rank]
    own, others = hands.COPIES_BY_SIZE[left[role]][rest], hands.COPIES_BY_SIZE[left[1 - role]]
    ways = _DRAWS[copies, own].prod() * (reach @ _DRAWS[copies - own, others].prod(1))
    return float(values[rest] / ways)


@lru_cache(4096)
def _after(ranks: int, actions: int, role: int, rank: int) -> tuple[Array, Array, Array, list[int]]:
    """Evaluate laying `rank` after the move history that `tree.locate` packed into `actions`.

    Return four things: the counterfactual value of each hand that the mover may have left; the
    opponent's reach probability for each hand; the copies of each rank not yet laid; and the number
    of cards that the pone and the dealer have left.
    """
    game, strategy = game_of(ranks), equilibrium(ranks)
    nodes, states = game.tree.nodes, game.public.states
    reach, copies = np.zeros(hands.HANDS), np.append(4 * (ranks >> np.arange(13) & 1), 0)
    reach[game.hands] = 1 / hands.ORDERS[game.hands]
    node = state = 0
    while actions:
        action, actions = (actions & 15) - 1, actions >> 4
        if states[state]["to_move"] != role:
            cards, fitting = states[state]["left"][1 - role], int(states[state]["fitting"])
            reach = _narrowed(reach, strategy[nodes[node]["weights"] :], cards, fitting, action)
        copies[action] -= 1
        node, state = tree.child(nodes, node, action), int(states[state]["after"][action])
    stack, left = Stack.new(), states[states[state]["after"][rank]]["left"].tolist()
    stack.copies[:], here = copies, Visit(0, node, states[state], 0, reach)
    try_actions(Walk(game.public, role, RESPOND, strategy), stack, here, 1 << rank)
    values = stack.values[1, : hands.SIZES[left[role]]].copy()
    return values, reach, copies[: tree.GO] - (np.arange(13) == rank), left


def _narrowed(reach: Array, row: Array, cards: int, fitting: int, action: int) -> Array:
    """Multiply each opponent hand's reach by the probability of `action` under strategy `row`."""
    if action == tree.GO:
        return reach * (hands.RANK_BITS[cards, : len(reach)] & (1 << fitting) - 1 == 0)
    before = hands.WITH_RANK[cards, action, : hands.SIZES[cards - 1]]
    if cards == 1:
        return reach[before]
    rests = hands.WITHOUT_RANK[cards, before, :fitting]
    weights = np.where(rests < 0, 0.0, row[np.arange(fitting) * len(before) + rests])
    weights = np.where(weights.any(axis=1, keepdims=True), weights, rests >= 0)
    return reach[before] * (weights[:, action] / weights.sum(axis=1) + _DOUBT)
