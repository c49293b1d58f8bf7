"""A strategy of the solved game, as an agent."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from crib_agents.pegging.hands import hand_of, playable
from crib_agents.pegging.solver import game_of
from crib_agents.pegging.states import PublicStates, best_alone
from crib_agents.pegging.tree import IMPOSSIBLE, NO_LINE, OFF_TREE, PLAYS, POSITION, entry, locate
from crib_env.arrays import Array
from crib_env.checks import CribError
from crib_env.core.batch import draw_fractions
from crib_env.core.cards import lowest_bit, popcount, ranks_of
from crib_env.core.cribbage.rules import PEG
from crib_env.core.kernel import array_kernel, integer
from crib_env.games import Rules
from crib_env.players import BatchPlayer


@cache
def ranks_in(rules: Rules) -> int:
    """A bit for each rank of a game's deck."""
    return ranks_of(int(rules.new_states(1)["deck"][0]))


@dataclass(frozen=True, eq=False)
class StrategyPlayer(BatchPlayer):
    """Pegs by a table of weights, at random where the table has none, and by the best order once
    the other player has no cards."""

    rules: Rules
    """The game that the strategy was made for."""
    strategy: Array
    discarder: BatchPlayer | None = None
    """Makes the discards of a game that has them."""

    def check(self, rules: Rules) -> None:
        rules.check_agent(self.rules)

    def choose(self, rules: Rules, games: Array, rows: Array) -> Array:
        bounds = self.chances(rules, games, rows).cumsum(axis=1)
        return (bounds > (draw_fractions(games, rows) * bounds[:, -1])[:, None]).argmax(axis=1)

    def chances(self, rules: Rules, games: Array, rows: Array) -> Array:
        chances, game = np.zeros((len(rows), rules.n_actions)), game_of(ranks_in(self.rules))
        nodes, history = game.tree.nodes, np.empty(PLAYS + 1, POSITION)
        if not _put_chances(nodes, game.public, self.strategy, games, rows, history, chances):
            raise CribError(IMPOSSIBLE)
        if self.discarder is not None and (discards := games["phase"][rows] != PEG).any():
            chances[discards] = self.discarder.chances(rules, games, rows[discards])
        return chances

    def __repr__(self) -> str:
        return f"StrategyPlayer({self.rules})"


def line_of(rules: Rules, games: Array) -> tuple[int, ...]:
    """Return the ranks laid and gos said so far in `games[0]`."""
    line = locate(game_of(ranks_in(rules)).tree.nodes, games[0], np.empty(PLAYS + 1, POSITION))
    if line == NO_LINE:
        raise CribError(IMPOSSIBLE)
    return tuple((line >> at & 15) - 1 for at in range(0, line.bit_length(), 4))


@array_kernel
def _put_chances(
    nodes: Array,
    public: PublicStates,
    strategy: Array,
    games: Array,
    rows: Array,
    history: Array,
    chances: Array,
) -> bool:
    """Write the probabilities of the last thirteen actions, the ranks, for rows that are pegging.

    `history` is scratch space. Returns whether every position was one that can come about.
    """
    for k in range(len(rows)):
        game, out = games[rows[k]], chances[k, chances.shape[1] - 13 :]
        if game.phase != PEG:
            continue
        line, node, state = locate(nodes, game, history), history[PLAYS].node, 0
        if line == NO_LINE:
            return False
        while line:
            state, line = integer(public.states[state].after[(line & 15) - 1]), line >> 4
        cards, hand = game.left[game.to_move], hand_of(game.hands[game.to_move])
        options = playable(cards, hand, integer(public.states[state].fitting))
        if popcount(options) == 1:
            out[lowest_bit(options)] = 1
        elif game.left[1 - game.to_move] == 0:
            out[best_alone(public, state, hand)[0]] = 1
        elif node == OFF_TREE:
            return False
        else:
            for rank in range(13):
                if options >> rank & 1:
                    out[rank] = strategy[entry(nodes, node, cards, hand, rank)]
            total = out.sum()
            for rank in range(13):
                out[rank] = (
                    out[rank] / total if total else (options >> rank & 1) / popcount(options)
                )
    return True
