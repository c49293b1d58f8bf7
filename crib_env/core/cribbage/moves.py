"""The cards that moves take from hands, so that a batch's moves can be named as they are made."""

import numpy as np

from crib_env.arrays import Array
from crib_env.core.cards import thrown_by
from crib_env.core.cribbage.rules import LAY_RANK, card_laid
from crib_env.core.kernel import array_kernel


@array_kernel
def cards_moved(hands: Array, actions: Array) -> Array:
    """For each hand, the set of cards that its legal action throws or lays."""
    cards = np.empty(len(hands), np.int64)
    for k in range(len(hands)):
        hand, action = hands[k], actions[k]
        cards[k] = thrown_by(hand, action) if action < LAY_RANK else 1 << card_laid(hand, action)
    return cards
