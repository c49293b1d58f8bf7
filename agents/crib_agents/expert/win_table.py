"""The chance of winning from any score, by dynamic programming over whole deals."""

import numpy as np

from crib_agents.expert.discards import HEELS, SHOWS
from crib_agents.expert.tables import LARGEST_NEED, WinTable
from crib_env.arrays import Array
from crib_env.core.kernel import array_kernel, kernel


def build_win_table(pegs: Array, shows: Array, races: Array) -> WinTable:
    """Compute the win probability at each score, from the distributions of one deal's points.

    `pegs[pone, dealer]` and `shows[pone, dealer, crib]` are the joint distributions of the pegging
    and show scores. They do not say who pegs out first, so where both players may peg out, the
    pone's win probability is taken from `races[pone's points to go, dealer's points to go]`.
    """
    dealer_totals = np.zeros((SHOWS, 2 * SHOWS - 1))
    for hand in range(SHOWS):
        dealer_totals[:, hand : hand + SHOWS] += shows[:, hand]
    before_deal = _before_deal(pegs, dealer_totals, races)
    needs = np.arange(LARGEST_NEED + 1)
    less = np.maximum(needs[:, None] - np.arange(2 * SHOWS - 1), 0)
    # Roles swap for the next deal. Needing 0 points is a win, and the pone wins if both need 0.
    after_deal = 1 - before_deal.T
    after_deal[:, 0], after_deal[0] = 0, 1
    cribs = shows.sum(axis=(0, 1))
    before_crib = after_deal[:, less[:, :SHOWS]] @ cribs
    as_pone = after_deal[:, less] @ dealer_totals.sum(axis=0)
    as_dealer = 1 - before_crib.T[:, less[:, :SHOWS]] @ shows.sum(axis=(1, 2))
    before_show = np.ascontiguousarray([as_pone, as_dealer])
    return WinTable(
        before_deal, np.ascontiguousarray(before_crib), before_show, float(cribs @ needs[:SHOWS])
    )


@array_kernel
def _before_deal(pegs: Array, shows: Array, races: Array) -> Array:
    size = LARGEST_NEED + 1
    before_deal, before_play, before_show = np.zeros((3, size, size))
    # `total` sums both players' points to go. Every deal lowers it, as the dealer always pegs.
    for total in range(2, 2 * size - 1):
        pone_needs = range(max(1, total - LARGEST_NEED), min(total, size))
        for pone in pone_needs:
            dealer = total - pone
            before_play[pone, dealer] = _over_pegging(pegs, before_show, pone, dealer)
            after_heels = before_play[pone, max(dealer - 2, 0)]
            chance = (1 - HEELS) * before_play[pone, dealer] + HEELS * after_heels
            is_race = max(pone, dealer) < len(races)
            before_deal[pone, dealer] = races[pone, dealer] if is_race else chance
        for pone in pone_needs:
            before_show[pone, total - pone] = _over_show(shows, before_deal, pone, total - pone)
    return before_deal


@kernel
def _over_pegging(pegs: Array, before_show: Array, pone: int, dealer: int) -> float:
    chance = 0.0
    for pones in range(pegs.shape[0]):
        for dealers in range(min(dealer, pegs.shape[1])):
            won = 1.0 if pones >= pone else before_show[pone - pones, dealer - dealers]
            chance += pegs[pones, dealers] * won
    return chance


@kernel
def _over_show(shows: Array, before_deal: Array, pone: int, dealer: int) -> float:
    chance = 0.0
    for pones in range(shows.shape[0]):
        for dealers in range(shows.shape[1]):
            if pones >= pone:
                chance += shows[pones, dealers]
            elif dealers < dealer:
                chance += shows[pones, dealers] * (1 - before_deal[dealer - dealers, pone - pones])
    return chance
