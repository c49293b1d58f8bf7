"""Builds game states for the pegging tree's decisions, so that any agent can be queried there."""

import numpy as np

from crib_agents.pegging.hands import DEALER
from crib_agents.pegging.tree import GO, POSITION, start, take
from crib_env.arrays import Array
from crib_env.core.cards import NO_CARD, of_rank, popcount
from crib_env.core.cribbage.rules import PEG, STATE
from crib_env.core.kernel import Struct, integer, kernel, outlined_kernel
from crib_env.core.rng import derive, draw_card, draw_cards
from crib_env.core.scoring import MULTISET_RANKS, MULTISET_STARTS

Scratch = tuple[Array, Array]


def set_out(nodes: Array, at: Array, hands: Array, games: Array, pegging_only: bool) -> None:
    """Set `games[k]` to pegging tree node `at[k]`, where the seat to move holds `hands[k]`.

    The pone is seat 0. The tree has no suits, so they are made up. With `pegging_only`, the scores
    are the points pegged. Otherwise they are 0-0, and a random starter and discards are added.
    """
    _set_out(nodes, at, hands, games, pegging_only, (np.zeros(1, POSITION), np.zeros(1, STATE)))


@kernel
def _set_out(
    nodes: Array, at: Array, hands: Array, games: Array, pegging_only: bool, scratch: Scratch
) -> None:
    here, shown = scratch[0][0], scratch[1][0]
    for k in range(len(at)):
        if k == 0 or at[k] != at[k - 1]:
            _replay(nodes, at[k], here, shown)
        game, seat, hand = games[k], here.to_move, 0
        for place in range(here.left[seat]):
            rank = integer(MULTISET_RANKS[MULTISET_STARTS[here.left[seat]] + hands[k], place])
            hand |= 1 << _free_card(shown.laid | hand, rank)
        _copy_public(here, shown, game)
        game.hands[seat], game.kept[seat] = hand, shown.kept[seat] | hand
        key = game.rng_state[seat] = derive(at[k], hands[k])
        if pegging_only:
            game.scores[0], game.scores[1] = here.pegged[0], here.pegged[1]
            continue
        game.starter, key = draw_card(derive(key, 1), shown.laid | hand)
        game.thrown[seat], _ = draw_cards(key, shown.laid | hand | 1 << game.starter, 2)


@outlined_kernel
def _replay(nodes: Array, node: int, here: Struct, shown: Struct) -> None:
    """Replay from the root to `node`. `here` gets the position, and `shown` the cards and gos."""
    if node == 0:
        start(here)
        shown.n_plays = shown.laid = 0
        shown.go_at[0] = shown.go_at[1] = shown.kept[0] = shown.kept[1] = 0
        return
    _replay(nodes, integer(nodes[node].parent), here, shown)
    seat, action = here.to_move, integer(nodes[node].arrival)
    if action == GO:
        shown.go_at[seat] = min(shown.go_at[seat] or 31, here.count)
    else:
        card = _free_card(shown.laid, action)
        shown.plays[shown.n_plays, 0], shown.plays[shown.n_plays, 1] = seat, card
        shown.n_plays += 1
        shown.laid |= 1 << card
        shown.kept[seat] |= 1 << card
    take(here, action)


@kernel
def _copy_public(here: Struct, shown: Struct, game: Struct) -> None:
    """Copy what both players see into `game`. Field by field is far quicker than a whole copy."""
    game.over, game.phase, game.dealer, game.starter = 0, PEG, DEALER, NO_CARD
    game.pile, game.count, game.to_move = here.pile, here.count, here.to_move
    game.last, game.gone, game.n_plays, game.laid = here.last, here.gone, shown.n_plays, shown.laid
    for seat in range(2):
        game.left[seat], game.go_at[seat] = here.left[seat], shown.go_at[seat]
        game.hands[seat] = game.kept[seat] = game.thrown[seat] = 0
    for play in range(8):
        game.plays[play, 0], game.plays[play, 1] = shown.plays[play, 0], shown.plays[play, 1]


@kernel
def _free_card(taken: int, rank: int) -> int:
    """Return a card of this rank that is not `taken`. Suits rotate by rank, to avoid flushes."""
    return 4 * rank + (rank + popcount(of_rank(taken, rank))) % 4
