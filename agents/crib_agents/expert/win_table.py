"""The chance of winning from any score, by dynamic programming over whole deals."""

import numpy as np

from crib_agents.expert.tables import MOST_NEEDED, WinTable
from crib_agents.pegging.hands import DEALER, PONE
from crib_env.core.kernel import Array, Struct, array_kernel, kernel

_HEELS = 1 / 13
_FAR = 40
"""With more than this to go, a player is out of reach of the end in this deal."""


def build_win_table(pegs: Array, shows: Array) -> WinTable:
    """From the chances of points: `pegs[pone, dealer]` and `shows[pone, dealer, crib]`."""
    dealer_totals = np.zeros((30, 59))
    for hand in range(30):
        dealer_totals[:, hand : hand + 30] += shows[:, hand]
    before_deal = _before_deal(pegs, dealer_totals)
    needs = np.arange(MOST_NEEDED + 1)
    less = np.maximum(needs[:, None] - np.arange(59), 0)
    # The pone of this deal deals the next. A need of 0 has won, and the pone counts first.
    after_deal = 1 - before_deal.T
    after_deal[:, 0], after_deal[0] = 0, 1
    cribs = shows.sum(axis=(0, 1))
    before_crib = after_deal[:, less[:, :30]] @ cribs
    as_pone = after_deal[:, less] @ dealer_totals.sum(axis=0)
    as_dealer = 1 - before_crib.T[:, less[:, :30]] @ shows.sum(axis=(1, 2))
    before_show = np.ascontiguousarray([as_pone, as_dealer])
    return WinTable(
        before_deal, np.ascontiguousarray(before_crib), before_show, float(cribs @ needs[:30])
    )


@kernel
def needs_of(game: Struct, seat: int) -> tuple[int, int]:
    """The points that a seat and the other still need, within the tables.

    In a longer game only the lead matters until the end nears, so both needs move in together.
    """
    own, other = game.target - game.scores[seat], game.target - game.scores[1 - seat]
    shift = max(min(max(own, other) - MOST_NEEDED, min(own, other) - _FAR), 0)
    return min(own - shift, MOST_NEEDED), min(other - shift, MOST_NEEDED)


@kernel
def role_of(game: Struct, seat: int) -> int:
    return DEALER if seat == game.dealer else PONE


@kernel
def pegs_out_first(pegged: int, need: int, other_pegged: int, other_need: int) -> float:
    """When both would peg out: whoever needs the smaller share of their points gets there first."""
    own, other = need * other_pegged, other_need * pegged
    return 1.0 if own < other else 0.5 if own == other else 0.0


@array_kernel
def _before_deal(pegs: Array, shows: Array) -> Array:
    size = MOST_NEEDED + 1
    before_deal, before_play, before_show = np.zeros((3, size, size))
    # The dealer always pegs a point, so a deal leads only to smaller totals of need.
    for total in range(2, 2 * size - 1):
        pone_needs = range(max(1, total - MOST_NEEDED), min(total, size))
        for pone in pone_needs:
            dealer = total - pone
            before_play[pone, dealer] = _over_pegging(pegs, before_show, pone, dealer)
            after_heels = before_play[pone, max(dealer - 2, 0)]
            before_deal[pone, dealer] = (1 - _HEELS) * before_play[
                pone, dealer
            ] + _HEELS * after_heels
        for pone in pone_needs:
            before_show[pone, total - pone] = _over_show(shows, before_deal, pone, total - pone)
    return before_deal


@kernel
def _over_pegging(pegs: Array, before_show: Array, pone: int, dealer: int) -> float:
    chance = 0.0
    for pones in range(pegs.shape[0]):
        for dealers in range(pegs.shape[1]):
            if pones >= pone:
                won = 1.0 if dealers < dealer else pegs_out_first(pones, pone, dealers, dealer)
            else:
                won = before_show[pone - pones, dealer - dealers] if dealers < dealer else 0.0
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
