"""Tables of what a position is worth to the pone: a margin, or a probability of winning.

Every table is indexed by [points that the pone needs to win, points that the dealer needs].
"""

from typing import Any, NamedTuple

import numpy as np

from crib_env.arrays import Array
from crib_env.core.kernel import array_kernel, kernel

MOST_NEEDED = 121
PONE, DEALER = 0, 1
_SIZE = MOST_NEEDED + 1
_LEAST_WORTH_OF_A_POINT = 0.01
MARGINS = np.arange(float(_SIZE)) - np.arange(_SIZE)[:, None]
"""The pone's lead in points, indexed by the points that the pone and the dealer need to win."""


class WinChances(NamedTuple):
    """Tables indexed by the score. The first three give the pone's win probability."""

    before_deal: Array
    after_show: Array
    before_pegging: Array
    """To index this table, first subtract each player's show from the points that it needs."""
    show_matters: Array
    """The probability that nobody reaches the target during pegging."""
    scales: Array
    """Factors that convert win probability to points, so that one entropy bonus suits any score."""


@kernel
def worth_with_shows(stakes: Array, pone: Any, dealer: Any, shows: Array) -> Any:
    """Look up `stakes` after the show. `pone` and `dealer` are the points needed after pegging.

    This function has no branches, so NumPy can also run it on arrays of deals.
    """
    is_shown = dealer > 0  # A dealer who pegs out has won before the pone can count.
    pone, dealer = pone - is_shown * shows[PONE], dealer - is_shown * shows[DEALER]
    return stakes[pone * (pone > 0), dealer * (dealer > 0)]


def win_chances(pegged: Array, shows: Array) -> WinChances:
    """Compute win probabilities from the points that pone and dealer scored in sampled deals."""
    after_show = np.zeros((_SIZE, _SIZE))
    after_show[0] = 1
    before_deal = _work_back(*_tally(np.hstack([pegged, shows])), after_show)
    before_show = _mean_after(after_show, *_tally(shows))
    before_show[1:, 0] = 0
    pegging, in_play = _tally(pegged), np.pad(np.ones_like(after_show[1:, 1:]), (1, 0))
    variances = _mean_after(before_show**2, *pegging) - _mean_after(before_show, *pegging) ** 2
    worth_of_a_point = np.sqrt(variances.clip(0) / np.diff(pegged).var())
    return WinChances(
        before_deal,
        after_show,
        _mean_after(after_show, *pegging),
        _mean_after(in_play, *pegging),
        1 / worth_of_a_point.clip(_LEAST_WORTH_OF_A_POINT),
    )


def _tally(outcomes: Array) -> tuple[Array, Array]:
    kinds, counts = np.unique(outcomes, axis=0, return_counts=True)
    return np.ascontiguousarray(kinds), counts / len(outcomes)


def _mean_after(table: Array, points: Array, chances: Array) -> Array:
    left = (np.arange(_SIZE) - points[:, :, None]).clip(0)
    return np.tensordot(chances, table[left[:, PONE, :, None], left[:, DEALER, None]], 1)


@array_kernel
def _work_back(outcomes: Array, chances: Array, after_show: Array) -> Array:
    """Return the pone's win probability at the start of a deal, for every score.

    Also fill `after_show` with the pone's win probability at the end of a deal.
    """
    before = np.zeros((_SIZE, _SIZE))
    # Work back from the game's end. The dealer always pegs a point, so no score can repeat.
    for needed in range(2, 2 * MOST_NEEDED + 1):
        for pone in range(max(1, needed - MOST_NEEDED), min(needed, _SIZE)):
            dealer = needed - pone
            for k in range(len(chances)):
                before[pone, dealer] += chances[k] * _ending(after_show, outcomes[k], pone, dealer)
            after_show[dealer, pone] = 1 - before[pone, dealer]
    return before


@kernel
def _ending(after_show: Array, outcome: Array, pone: int, dealer: int) -> float:
    pone_pegs, dealer_pegs = outcome[PONE], outcome[DEALER]
    # If both would peg out, assume that each pegs at a steady rate, to decide who is out first.
    if dealer_pegs >= dealer:
        return 1.0 if pone * dealer_pegs < dealer * pone_pegs else 0.0
    pone, dealer = pone - pone_pegs - outcome[2 + PONE], dealer - dealer_pegs - outcome[2 + DEALER]
    return after_show[max(pone, 0), max(dealer, 0)]
