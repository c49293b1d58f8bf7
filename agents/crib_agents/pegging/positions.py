"""Game states for the decisions of the solved game, so that any player can be asked them."""

import numpy as np

from crib_agents.pegging.decisions import route
from crib_agents.pegging.tree import GO, POSITION, follow, start
from crib_env.core.cards import NO_CARD, of_rank, popcount
from crib_env.core.cribbage.rules import PEG
from crib_env.core.kernel import Array, Struct, array_kernel, integer, kernel
from crib_env.core.rng import derive, draw_card
from crib_env.core.scoring import SHAPE_RANKS, SHAPE_STARTS


@array_kernel
def set_out(nodes: Array, at: Array, hands: Array, games: Array, blank: bool) -> None:
    """Write the position of decision k into `games[k]`, with roles for seats and no score.

    The solved game has no suits, starter or discards. Suits are dealt round in turn. The others
    are left `blank`, or else drawn from the cards that remain.
    """
    path, actions = np.zeros(1, POSITION), np.zeros(16, np.int64)
    for k in range(len(at)):
        game, here = games[k], path[0]
        start(here)
        game.n_plays = game.laid = 0
        for seat in range(2):
            game.go_at[seat] = game.hands[seat] = game.kept[seat] = game.thrown[seat] = 0
        for back in range(route(nodes, at[k], actions) - 1, -1, -1):
            _note(game, here, actions[back])
            follow(nodes, here, actions[back])
        seat = here.to_move
        for rank in SHAPE_RANKS[SHAPE_STARTS[here.left[seat]] + hands[k], : here.left[seat]]:
            game.hands[seat] |= 1 << _free_card(game.laid | game.hands[seat], integer(rank))
        game.kept[seat], game.kept[1 - seat] = game.kept[seat] | game.hands[seat], 0
        game.left[0], game.left[1] = here.left[0], here.left[1]
        game.pile, game.count, game.to_move = here.pile, here.count, seat
        game.over, game.phase, game.dealer, game.starter = 0, PEG, 1, NO_CARD
        key = game.rng_state[seat] = derive(at[k], hands[k])
        if not blank:
            game.starter, key = draw_card(derive(key, 1), game.laid | game.hands[seat])
            for _ in range(2):
                taken = game.laid | game.hands[seat] | game.thrown[seat] | 1 << game.starter
                card, key = draw_card(key, taken)
                game.thrown[seat] |= 1 << card
        game.serial += 1  # So that an agent with memory starts afresh.


@kernel
def _note(game: Struct, here: Struct, action: int) -> None:
    seat = here.to_move
    if action == GO:
        game.go_at[seat] = min(game.go_at[seat] or 31, here.count)
        return
    card = _free_card(game.laid, action)
    game.plays[game.n_plays, 0], game.plays[game.n_plays, 1] = seat, card
    game.n_plays += 1
    game.laid |= 1 << card
    game.kept[seat] |= 1 << card


@kernel
def _free_card(taken: int, rank: int) -> int:
    return 4 * rank + (rank + popcount(of_rank(taken, rank))) % 4
