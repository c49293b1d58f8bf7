"""Values each hand when both players are near the target, so the order of the points matters.

Every hand is pegged against every other, recording the order in which the points are scored. That
order shows who pegs out first, whatever the starting scores. For each pair of starting scores,
fictitious play then finds which hands each player should keep.
"""

from itertools import combinations, combinations_with_replacement

import numpy as np
from scipy.special import comb

from crib_agents.expert.discards import TOTALS, Estimates, estimate
from crib_agents.expert.position import ANY_NEED, plain_chances
from crib_agents.expert.tables import LARGEST_NEED, MOST_PEGGED, RACE
from crib_agents.pegging.hands import COPIES, DEALER, HANDS, PONE, WITH_RANK, without_rank
from crib_agents.pegging.tree import GO, POSITION, actions_of, follow, most_points, pick, start
from crib_env.arrays import Array
from crib_env.core.cards import JACK_RANK_INDEX
from crib_env.core.kernel import Struct, array_kernel, kernel
from crib_env.core.pegging import NOBODY
from crib_env.core.rng import derive, fraction
from crib_env.core.scoring import MULTISET_STARTS, RANK_POINTS

WAYS_TO_KEEP = comb(4, COPIES).prod(axis=1)
_PLAYOUTS = 4
"""How many times each pair of hands is pegged. Starter rank r uses playout `r % _PLAYOUTS`."""
_ROUNDS = 10
"""The number of rounds of fictitious play between the two players' discards."""
_SHOWS = np.ascontiguousarray(RANK_POINTS[MULTISET_STARTS[4] :, :13])
"""Each hand's points for fifteens, pairs and runs, by [hand, starter's rank]."""


class Races:
    """Simulates the pegging of all pairs of hands, and from that solves deals near the target."""

    def __init__(self, nodes: Array, strategy: Array, keeps: Array, key: int) -> None:
        self._keeps = keeps
        self._ways = np.ones((HANDS, HANDS), np.float32)
        for copies in COPIES.T:
            self._ways *= comb(4, copies[:, None]) * comb(4 - copies[:, None], copies)
        records = _play_all(nodes, strategy, self._ways, key, np.zeros(1, POSITION))
        self._records, numbers = np.unique(records, return_inverse=True)
        self._numbers = numbers.reshape(records.shape).astype(np.uint32)
        # List every multiset of six ranks, in the order that `discards.CribMeans` uses. The
        # impossible ones, with five or six of one rank, are included with 0 ways to be dealt.
        ranks = np.array(list(combinations_with_replacement(range(12, -1, -1), 6)))[::-1, ::-1]
        self._deals = comb(4, (ranks[:, :, None] == np.arange(13)).sum(axis=1)).prod(axis=1)
        self._kept = np.zeros((len(ranks), 15), np.int64)
        for cards, places in enumerate(zip(*combinations(range(6), 4), strict=True), 1):
            self._kept = WITH_RANK[cards, ranks[:, places], self._kept]

    def pegs(self) -> Array:
        """Return the joint distribution of points pegged in an ordinary deal, by [pone, dealer]."""
        weights = (self._keeps[PONE][:, None] * self._ways * self._keeps[DEALER])[:, :, None]
        by_record = np.bincount(self._numbers.ravel(), weights.repeat(_PLAYOUTS, 2).ravel())
        pegs = np.zeros((MOST_PEGGED + 1, MOST_PEGGED + 1))
        points = np.minimum([self._records & 31, self._records >> 5 & 31], MOST_PEGGED)
        np.add.at(pegs, tuple(points), by_record)
        return pegs / pegs.sum()

    def solve(self, pone: int, dealer: int, before_crib: Array) -> tuple[Array, Array, float]:
        """Solve the deal that begins with the pone and the dealer needing these points to win.

        Return three things: each hand's likelihood of being kept and its win probability, both by
        [role, hand], and the pone's win probability before the deal.
        """
        pones = _pones_chances(self._records, self._numbers, pone, dealer, before_crib)
        pones *= self._ways
        ordinary = self._keeps / (self._keeps @ WAYS_TO_KEEP)[:, None]
        keeps = ordinary.astype(np.float32)
        for number in range(_ROUNDS + 1):
            chances = np.array(
                [
                    pones @ keeps[DEALER] / (self._ways @ keeps[DEALER]),
                    1 - keeps[PONE] @ pones / (keeps[PONE] @ self._ways),
                ]
            )
            if number < _ROUNDS:
                # Break ties in win probability, as in a decided game, by each hand's mean score.
                answers = [self._answer(worth) for worth in chances + 1e-4 * _SHOWS.mean(axis=1)]
                keeps += (np.array(answers) - keeps) * 2 / (number + 2)
        shares = keeps[PONE] * (self._ways @ keeps[DEALER])
        # An opponent may keep hands that this solution never does, so make every hand possible.
        keeps += 0.01 / WAYS_TO_KEEP.sum()
        return keeps / keeps.max(), chances, float(shares @ chances[PONE] / shares.sum())

    def _answer(self, worth: Array) -> Array:
        """Return each hand's likelihood of being kept by a player who maximises `worth[hand]`."""
        best = self._kept[np.arange(len(self._kept)), worth[self._kept].argmax(axis=1)]
        return np.bincount(best, self._deals, HANDS) / self._deals.sum() / WAYS_TO_KEEP


@array_kernel
def plain_estimates(estimates: Estimates) -> Array:
    """Estimate each hand's win probability near the target, ignoring suits, for an average crib."""
    chances, scratch = np.zeros((RACE + 1, RACE + 1, 2, HANDS)), np.zeros((2, TOTALS))
    for hand in range(HANDS):
        scratch[0], shows = 0.0, 0
        for starter in range(13):
            scratch[0, _SHOWS[hand, starter]] += (4 - COPIES[hand, starter]) / 48
            # A fifth card of a rank cannot be cut, and its score would index past the tables.
            shows |= (COPIES[hand, starter] < 4) << _SHOWS[hand, starter]
        for pone in range(1, RACE + 1):
            for dealer in range(1, RACE + 1):
                for role in range(2):
                    need, other_need = (pone, dealer) if role == PONE else (dealer, pone)
                    chances[pone, dealer, role, hand] = estimate(
                        estimates, role, hand, 0.0, need, other_need, shows, scratch
                    )
    return chances


@array_kernel
def _play_all(nodes: Array, strategy: Array, ways: Array, key: int, path: Array) -> Array:
    """Peg all pairs of hands. Return `play`'s results by [pone's hand, dealer's hand, playout]."""
    records = np.zeros((HANDS, HANDS, _PLAYOUTS), np.int64)
    hands, odds = np.zeros(2, np.int64), np.zeros(GO + 1)
    for pones in range(HANDS):
        for dealers in range(HANDS):
            for playout in range(_PLAYOUTS if ways[pones, dealers] else 0):
                hands[PONE], hands[DEALER], key = pones, dealers, derive(key, 1)
                records[pones, dealers, playout] = play(nodes, strategy, path[0], hands, odds, key)
    return records


@kernel
def play(nodes: Array, strategy: Array, here: Struct, hands: Array, odds: Array, key: int) -> int:
    """Peg two hands by the solved strategy, and return the points scored, packed in an integer.

    Bits 0-4 hold the pone's total and bits 5-9 the dealer's. Then comes one bit for each point, in
    order (0 for the pone, 1 for the dealer), and a final 1. A point is placed at the first turn at
    which it could have been scored, since a player who needed it to win would have taken it then.
    """
    start(here)
    order = pones = dealers = 0
    while here.to_move != NOBODY:
        mover, key = here.to_move, derive(key, 0)
        _, actions = plain_chances(nodes, strategy, here, hands[mover], ANY_NEED, odds)
        action = pick(actions, odds, fraction(key))
        offered = here.pegged[mover]
        if action != GO:
            offered += most_points(here, actions_of(here, hands[mover]))[1]
            hands[mover] = without_rank(here.left[mover], hands[mover], action)
        follow(nodes, here, action)
        pones = max(pones, min(max(here.pegged[PONE], offered * (mover == PONE)), RACE))
        while dealers < min(max(here.pegged[DEALER], offered * (mover == DEALER)), RACE):
            order |= 1 << pones + dealers
            dealers += 1
    order |= 1 << pones + dealers
    return order << 10 | min(here.pegged[DEALER], 31) << 5 | min(here.pegged[PONE], 31)


@kernel
def needs_after(record: int, pone: int, dealer: int) -> tuple[int, int]:
    """Return the pone's and the dealer's points to go after a pegging that `play` recorded.

    If one of them pegs out, the other is left needing LARGEST_NEED, more than any show can score.
    """
    order, pones, dealers = record >> 10, 0, 0
    while order > 1 and pones < pone and dealers < dealer:
        pones, dealers, order = pones + 1 - (order & 1), dealers + (order & 1), order >> 1
    if dealers >= dealer:
        return LARGEST_NEED, 0
    if pones >= pone:
        return 0, LARGEST_NEED
    return pone - (record & 31), dealer - (record >> 5 & 31)


@array_kernel
def _pones_chances(
    records: Array, numbers: Array, pone: int, dealer: int, before_crib: Array
) -> Array:
    """Return the pone's win probability for each pair of hands, averaged over the starters."""
    needs = np.empty((2, len(records), 2), np.int8)
    for heels in range(2):
        for k in range(len(records)):
            needs[heels, k, 0], needs[heels, k, 1] = needs_after(
                records[k], pone, dealer - 2 * heels
            )
    chances = np.empty((HANDS, HANDS), np.float32)
    for pones in range(HANDS):
        for dealers in range(HANDS):
            chance = 0.0
            for starter in range(13):
                left = needs[
                    int(starter == JACK_RANK_INDEX), numbers[pones, dealers, starter % _PLAYOUTS]
                ]
                won = before_crib[
                    np.uint64(max(left[PONE] - _SHOWS[pones, starter], 0)),
                    np.uint64(max(left[DEALER] - _SHOWS[dealers, starter], 0)),
                ]
                chance += won * (4 - COPIES[pones, starter] - COPIES[dealers, starter])
            chances[pones, dealers] = chance / 44
    return chances
