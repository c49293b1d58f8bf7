"""The expert's move in each game of a batch."""

import numpy as np

from crib_agents.expert.discards import POINTS, WIN, value_in_points, value_in_wins
from crib_agents.expert.endgame import Workspace, locate, value_cards
from crib_agents.expert.tables import Tables
from crib_agents.expert.win_table import needs_of, role_of
from crib_agents.pegging.hands import HANDS, hand_of
from crib_agents.pegging.tree import actions_of, chances, pick
from crib_env.core.cards import lowest_bit
from crib_env.core.cribbage.rules import DISCARD, LAY_RANK
from crib_env.core.kernel import Array, Struct, array_kernel, integer, kernel
from crib_env.core.rng import fraction, next_random

SEARCH_WITHIN = np.array([0, 0, 30, 14, 5])
"""By cards held: how near the end somebody must be for a search to replace the solved strategy."""
SEARCH_HANDS = np.array([0, 0, 46, 32, 24])
"""By cards held: the beliefs that such a search can afford."""
_TIE_BREAK = 1e-6
"""A point's worth as a chance of winning, where the game is as good as decided."""


@array_kernel
def choose(tables: Tables, games: Array, rows: Array, to_win: bool, space: Workspace) -> Array:
    actions, values, by_rank = np.empty(len(rows), np.int64), np.zeros((5, 15)), np.zeros(13)
    for k in range(len(rows)):
        game = games[rows[k]]
        if game.phase == DISCARD:
            value_discards(tables, game, to_win, values)
            actions[k] = np.argmax(values[WIN] + _TIE_BREAK * values[POINTS])
        else:
            actions[k] = LAY_RANK + _lay(tables, game, to_win, space, by_rank)
    return actions


@kernel
def value_discards(tables: Tables, game: Struct, to_win: bool, values: Array) -> None:
    hand, role = game.hands[game.to_move], role_of(game, game.to_move)
    value_in_points(tables.keep_distribution, hand, role, values)
    if to_win:
        need, other_need = needs_of(game, game.to_move)
        value_in_wins(tables.keep_distribution, tables.wins, hand, role, need, other_need, values)


@kernel
def value_ranks(
    tables: Tables, game: Struct, to_win: bool, space: Workspace, values: Array
) -> None:
    """The value of each playable rank, with no belief left out."""
    locate(tables.nodes, game, space)
    value_cards(tables, game, space, to_win, integer(HANDS), values)


@kernel
def _lay(tables: Tables, game: Struct, to_win: bool, space: Workspace, values: Array) -> int:
    locate(tables.nodes, game, space)
    here, hand = space.path[0], hand_of(game.hands[game.to_move])
    options, cards = actions_of(here, hand), here.left[here.to_move]
    if options & (options - 1) == 0:
        return lowest_bit(options)
    known = chances(tables.nodes, tables.strategy, here, hand, space.odds)
    best = pick(options, space.odds, fraction(next_random(game)))
    near_end = to_win and min(needs_of(game, game.to_move)) <= SEARCH_WITHIN[cards]
    if near_end or not known:
        value_cards(tables, game, space, near_end, SEARCH_HANDS[cards], values)
        while options:
            if values[lowest_bit(options)] > values[best] + 1e-9:
                best = lowest_bit(options)
            options &= options - 1
    return best
