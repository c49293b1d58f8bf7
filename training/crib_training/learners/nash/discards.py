"""Values discards for the critic, by counting the show with both hands known."""

from crib_env.arrays import Array
from crib_env.core.cards import (
    FULL_DECK_BITS,
    JACK_RANK_INDEX,
    lowest_bit,
    of_rank,
    popcount,
    thrown_by,
)
from crib_env.core.kernel import kernel
from crib_env.core.scoring import score_hand
from crib_training.learners.nash.stakes import DEALER, PONE


@kernel
def count_shows(hands: Array, actions: Array, starters: Array, shows: Array, kept: Array) -> None:
    """Write each role's points in the show, and its kept ranks. `hands` are sets of six cards."""
    for deal in range(len(hands)):
        pones = thrown_by(hands[deal, PONE], actions[deal, PONE])
        dealers = thrown_by(hands[deal, DEALER], actions[deal, DEALER])
        shows[deal, PONE], shows[deal, DEALER] = _shows(hands[deal], pones, dealers, starters[deal])
        for rank in range(13):
            kept[deal, PONE, rank] = popcount(of_rank(hands[deal, PONE] ^ pones, rank))
            kept[deal, DEALER, rank] = popcount(of_rank(hands[deal, DEALER] ^ dealers, rank))


@kernel
def value_discards(
    chances: Array,
    needs: Array,
    hands: Array,
    actions: Array,
    role: int,
    masks: Array,
    known: Array,
) -> None:
    """Add to `known` the pone's win probability after each discard, averaged over the starters."""
    for deal in range(len(hands)):
        unseen = FULL_DECK_BITS ^ hands[deal, PONE] ^ hands[deal, DEALER]
        others = thrown_by(hands[deal, 1 - role], actions[deal, 1 - role])
        for action in range(15):
            own = thrown_by(hands[deal, role], action)
            pones, dealers = (own, others) if role == PONE else (others, own)
            starters = unseen if masks[deal, action] else 0
            while starters:
                starter = lowest_bit(starters)
                starters &= starters - 1
                pone, dealer = _shows(hands[deal], pones, dealers, starter)
                dealer += 2 * (starter >> 2 == JACK_RANK_INDEX)
                left = max(needs[deal, PONE] - pone, 0), max(needs[deal, DEALER] - dealer, 0)
                known[deal, action] += chances[left] / popcount(unseen)


@kernel
def _shows(hands: Array, pones: int, dealers: int, starter: int) -> tuple[int, int]:
    crib = score_hand(pones | dealers, starter, True)
    return (
        score_hand(hands[PONE] ^ pones, starter, False),
        score_hand(hands[DEALER] ^ dealers, starter, False) + crib,
    )
