"""A strategy of the solved game, as an agent."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from crib_agents.pegging.hands import hand_of, playable
from crib_agents.pegging.solver import game_of
from crib_agents.pegging.states import PublicStates, best_alone
from crib_agents.pegging.tree import GO, OFF_TREE, child, entry
from crib_env.arrays import Array
from crib_env.checks import CribError
from crib_env.core.batch import draw_fractions
from crib_env.core.cards import lowest_bit, popcount, ranks_of
from crib_env.core.cribbage.rules import PEG
from crib_env.core.kernel import Struct, array_kernel, integer, kernel
from crib_env.core.pegging import ranks_that_fit
from crib_env.games import Rules
from crib_env.players import BatchPlayer

_LONGEST_LINE = 8 + 2 * 9
"""The most actions in a deal: eight cards, with up to two gos before each."""
_IMPOSSIBLE = "this position cannot come about: check the dealer, the cards laid and the gos"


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
        if not _put_chances(game.tree.nodes, game.public, self.strategy, games, rows, chances):
            raise CribError(_IMPOSSIBLE)
        if self.discarder is not None and (discards := games["phase"][rows] != PEG).any():
            chances[discards] = self.discarder.chances(rules, games, rows[discards])
        return chances

    def __repr__(self) -> str:
        return f"StrategyPlayer({self.rules})"

    def __deepcopy__(self, memo: object) -> "StrategyPlayer":
        return self  # Gymnasium copies an environment's arguments, and the table is large.


def line_of(rules: Rules, games: Array) -> tuple[int, ...]:
    """Return the ranks laid and gos said so far in `games[0]`."""
    states, line = game_of(ranks_in(rules)).public.states, np.empty(_LONGEST_LINE, np.int64)
    if (length := _put_line(states, games[0], line)) < 0:
        raise CribError(_IMPOSSIBLE)
    return tuple(line[:length].tolist())


@array_kernel
def _put_chances(
    nodes: Array, public: PublicStates, strategy: Array, games: Array, rows: Array, chances: Array
) -> bool:
    """For the rows that are pegging. The last thirteen actions are the ranks.

    Returns whether every position was one that can come about.
    """
    line = np.empty(_LONGEST_LINE, np.int64)
    for k in range(len(rows)):
        game, out = games[rows[k]], chances[k, chances.shape[1] - 13 :]
        if game.phase != PEG:
            continue
        length, node, state = _put_line(public.states, game, line), 0, 0
        if length < 0:
            return False
        for action in line[:length]:
            node, state = child(nodes, node, action), integer(public.states[state].after[action])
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


@kernel
def _put_line(states: Array, game: Struct, line: Array) -> int:
    """Write the actions so far, with a go wherever the next card could not follow.

    Returns their number, or -1 if they do not lead to the game's position.
    """
    length = state = 0
    for play in range(game.n_plays + 1):
        is_past = play < game.n_plays
        seat = integer(game.plays[play, 0]) if is_past else game.to_move
        rank = (integer(game.plays[play, 1]) if is_past else lowest_bit(game.hands[seat])) >> 2
        while states[state].to_move != (seat == game.dealer) or rank >= states[state].fitting:
            if states[state].fitting == 13:
                return -1
            line[length], length, state = GO, length + 1, integer(states[state].after[GO])
        if is_past:
            line[length], length, state = rank, length + 1, integer(states[state].after[rank])
    here = states[state]
    agrees = (
        here.left[here.to_move] == popcount(game.hands[game.to_move]) == game.left[game.to_move]
    )
    return length if agrees and here.fitting == ranks_that_fit(game.count) else -1
