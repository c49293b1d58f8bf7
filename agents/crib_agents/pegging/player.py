"""An agent that pegs by a strategy array, such as an equilibrium or a best response."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from crib_agents.pegging import tree
from crib_agents.pegging.hands import hand_of
from crib_agents.pegging.solver import game_of
from crib_agents.pegging.states import PublicStates, best_alone
from crib_env.arrays import Array
from crib_env.checks import CribError
from crib_env.core.batch import draw_fractions
from crib_env.core.bits import set_bits
from crib_env.core.cards import popcount, ranks_of
from crib_env.core.cribbage.rules import PEG
from crib_env.core.kernel import integer, kernel
from crib_env.games import Rules
from crib_env.players import BatchPlayer


@cache
def ranks_in(rules: Rules) -> int:
    """Return a bit mask of the ranks in a game's deck."""
    return ranks_of(int(rules.new_states(1)["deck"][0]))


@dataclass(frozen=True, eq=False)
class StrategyPlayer(BatchPlayer):
    """An agent that pegs by sampling from `strategy`, which holds unnormalised probabilities.

    It plays at random where they are all 0, and optimally once the opponent has no cards.
    """

    rules: Rules
    """The game that the strategy was made for."""
    strategy: Array
    discarder: BatchPlayer | None = None
    """The agent that chooses the discards, if the game has any."""

    def check(self, rules: Rules) -> None:
        rules.check_agent(self.rules)

    def choose(self, rules: Rules, games: Array, rows: Array) -> Array:
        bounds = self.chances(rules, games, rows).cumsum(axis=1)
        return (bounds > (draw_fractions(games, rows) * bounds[:, -1])[:, None]).argmax(axis=1)

    def chances(self, rules: Rules, games: Array, rows: Array) -> Array:
        chances, game = np.zeros((len(rows), rules.n_actions)), game_of(ranks_in(self.rules))
        history = np.empty(tree.PLAYS + 1, tree.POSITION)
        _put_chances(game.public, self.strategy, games, rows, history, chances)
        if self.discarder is not None and (discards := games["phase"][rows] != PEG).any():
            chances[discards] = self.discarder.chances(rules, games, rows[discards])
        return chances

    def __repr__(self) -> str:
        return f"StrategyPlayer({self.rules})"


@kernel
def _put_chances(
    public: PublicStates, strategy: Array, games: Array, rows: Array, history: Array, chances: Array
) -> None:
    """Fill `chances` with each rank's probability, in games that are in the pegging phase.
    `history` is scratch space."""
    for k in range(len(rows)):
        game, here, out = games[rows[k]], history[tree.PLAYS], chances[k, chances.shape[1] - 13 :]
        if game.phase != PEG:
            continue
        if tree.locate(public.nodes, game, history) == tree.NO_LINE:
            raise CribError(tree.IMPOSSIBLE)
        hand = hand_of(game.hands[game.to_move])
        options = tree.actions_of(here, hand)
        if popcount(options) > 1 and here.left[1 - here.to_move] == 0:
            out[best_alone(public, integer(public.of_node[here.node]), hand)[0]] = 1
        elif popcount(options) == 1 or not tree.chances(public.nodes, strategy, here, hand, out):
            for rank in set_bits(options):
                out[rank] = 1 / popcount(options)
