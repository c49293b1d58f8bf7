"""Pegging features for laying a card: the points of the next player's reply, and of our next card.

The next player is assumed to hold random unseen cards, and to lay the one that scores the most.
"""

from crib_env.core.cards import CLUBS, lowest_bit, of_rank, pips, popcount
from crib_env.core.kernel import Struct, kernel, outlined_kernel
from crib_env.core.pegging import cards_that_fit, left_of, points_by_rank, pushed


@outlined_kernel
def look_ahead(game: Struct, rank: int, unseen: int) -> tuple[float, float]:
    """Return the expected points, with gos, of the reply to our `rank` and of our next card."""
    hand, following = game.hands[game.to_move], left_of(game, game.to_move)
    held, go_at = game.left[following], game.go_at[following]
    hand ^= 1 << lowest_bit(of_rank(hand, rank))
    pile, count = pushed(game.pile, rank), game.count + pips(rank)
    if count == 31:
        return 0.0, 0.0
    if go_at:  # A player who said go holds no card that was playable at that count.
        unseen ^= cards_that_fit(unseen, go_at)
    replies, others = cards_that_fit(unseen, count), popcount(unseen)
    threat = answer = 0.0
    none_so_far = 1.0
    while replies:
        best, points = _best_cards(replies, pile, count)
        replies ^= best
        # The next player lays a card of `best` if it holds one, and holds no card that scores more.
        others -= popcount(best)
        none_now = _chance_of_only(others, popcount(unseen), held)
        each, none_so_far = (none_so_far - none_now) / popcount(best), none_now
        while best:
            reply = lowest_bit(best) >> 2
            chance, after = each * popcount(of_rank(best, reply)), count + pips(reply)
            best ^= of_rank(best, reply)
            own = cards_that_fit(hand, after)
            threat += chance * (points + (after < 31 and not own))
            answer += chance * _best_cards(own, pushed(pile, reply), after)[1]
    own_points = _best_cards(cards_that_fit(hand, count), pile, count)[1]
    return threat, answer + none_so_far * max(own_points, 1)


@kernel
def _best_cards(cards: int, pile: int, count: int) -> tuple[int, int]:
    """Return the subset of the playable `cards` that scores the most on a pile, and its points."""
    points, most = points_by_rank(pile, count), 0
    # Find the top score bit by bit, highest first: if any card's score has the bit, drop the rest.
    for bit in (3, 2, 1, 0):
        better = cards & 15 * (points >> bit & CLUBS)
        cards, most = better if better else cards, 2 * most + (better != 0)
    return cards, most


@kernel
def _chance_of_only(some: int, total: int, drawn: int) -> float:
    """Return the chance that `drawn` cards dealt from `total` all come from a set of `some`."""
    chance = 1.0
    for taken in range(drawn):
        chance *= max(some - taken, 0) / max(total - taken, 1)
    return chance
