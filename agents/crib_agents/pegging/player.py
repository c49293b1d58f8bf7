"""A strategy of the solved game, as an agent."""

from dataclasses import dataclass

import numpy as np

from crib_agents.pegging.hands import hand_of, playable
from crib_agents.pegging.solver import game_of
from crib_agents.pegging.states import PublicStates, best_alone
from crib_agents.pegging.tree import GO, child, entry
from crib_env.core.batch import draw_fractions
from crib_env.core.cards import lowest_bit, popcount, ranks_of
from crib_env.core.cribbage.rules import PEG
from crib_env.core.kernel import Array, Struct, integer, kernel
from crib_env.engine import BatchPlayer, Rules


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
        _put_chances(game.tree.nodes, game.public, self.strategy, games, rows, chances)
        if self.discarder is not None and (discards := games["phase"][rows] != PEG).any():
            chances[discards] = self.discarder.chances(rules, games, rows[discards])
        return chances

    def __repr__(self) -> str:
        return f"StrategyPlayer({self.rules})"

    def __deepcopy__(self, memo: object) -> "StrategyPlayer":
        return self  # Gymnasium copies an environment's arguments, and the table is large.


@kernel
def _put_chances(
    nodes: Array, public: PublicStates, strategy: Array, games: Array, rows: Array, chances: Array
) -> None:
    """For the rows that are pegging. The last thirteen actions are the ranks."""
    for k in range(len(rows)):
        game, out = games[rows[k]], chances[k, chances.shape[1] - 13 :]
        if game.phase != PEG:
            continue
        node, state = _locate(nodes, public.states, game)
        cards, hand = game.left[game.to_move], hand_of(game.hands[game.to_move])
        options = playable(cards, hand, integer(public.states[state].fitting))
        if popcount(options) == 1:
            out[lowest_bit(options)] = 1
        elif game.left[1 - game.to_move] == 0:
            out[best_alone(public, state, hand)[0]] = 1
        else:
            total = 0.0
            for rank in range(13):
                if options >> rank & 1 and node >= 0:
                    out[rank] = strategy[entry(nodes, node, cards, hand, rank)]
                    total += out[rank]
            for rank in range(13):
                out[rank] = (
                    out[rank] / total if total else (options >> rank & 1) / popcount(options)
                )


@kernel
def _locate(nodes: Array, states: Array, game: Struct) -> tuple[int, int]:
    """The node and the public state. A go was said wherever the next card could not follow."""
    node = state = 0
    for play in range(game.n_plays + 1):
        is_past = play < game.n_plays
        seat = integer(game.plays[play, 0]) if is_past else game.to_move
        card = integer(game.plays[play, 1]) if is_past else lowest_bit(game.hands[seat])
        for _ in range(2):
            here = states[state]
            if here.to_move != (seat == game.dealer) or card >> 2 >= here.fitting:
                node, state = child(nodes, node, integer(GO)), integer(here.after[GO])
        if is_past:
            node, state = child(nodes, node, card >> 2), integer(states[state].after[card >> 2])
    return node, state
