"""Simulates good play to count which hands are kept, and how many points each then pegs."""

import math

import numpy as np

from crib_agents.expert.discards import POINTS, CribMeans, value_in_points
from crib_agents.expert.race import WAYS_TO_KEEP, play
from crib_agents.expert.tables import MOST_PEGGED, KeepDistribution
from crib_agents.pegging.hands import COPIES, DEALER, HANDS, PONE, hand_of
from crib_agents.pegging.tree import GO, POSITION
from crib_agents.workers.threads import Map
from crib_env.arrays import Array
from crib_env.core.cards import lowest_bit, nth, thrown_by
from crib_env.core.kernel import array_kernel, kernel
from crib_env.core.rng import derive, draw_card, draw_cards
from crib_env.core.scoring import score_hand

_WAYS_TO_THROW = 16 - 10 * np.eye(13)
_BINOMIALS = np.array([[math.comb(n, k) for k in range(5)] for n in range(5)], float)


def likelihoods_of(keeps: Array, throws: Array) -> tuple[Array, Array]:
    """Divide the count of each kept hand and discarded pair by the number of ways to deal it."""
    deals = keeps[PONE].sum()
    # Keep every likelihood above 0, since a player may keep a hand that was never counted.
    likelihoods = keeps / WAYS_TO_KEEP + 0.01 * deals / WAYS_TO_KEEP.sum()
    return likelihoods, throws / (deals * _WAYS_TO_THROW)


def play_out(
    nodes: Array, strategy: Array, keeps: Array, role: int, key: int, deals: int, run: Map = map
) -> Array:
    """Simulate pegging as pone or dealer. Return P(own points, opponent's points) for each hand."""

    def pegs(hand: int) -> Array:
        own_key, path = derive(derive(key, role), hand), np.zeros(1, POSITION)
        return count_pegs(nodes, strategy, keeps, role, hand, own_key, deals, path)

    return np.array(list(run(pegs, range(HANDS))))


def keep_distribution_of(keeps: Array, throws: Array, pegs: Array) -> KeepDistribution:
    each = np.stack([pegs.sum(axis=3), pegs.sum(axis=2)], axis=2)
    means = each @ np.arange(MOST_PEGGED + 1)
    return KeepDistribution(keeps, throws, each, means[:, :, 0] - means[:, :, 1])


@kernel
def count_actions(hands: Array, actions: Array, keeps: Array, throws: Array) -> None:
    """Count how often each four-card hand is kept and each pair of ranks is thrown.

    `actions[k]` is the discard from the six cards `hands[k]`. `throws` is by [low rank, high rank].
    """
    for k in range(len(hands)):
        _count_discard(hands[k], thrown_by(hands[k], actions[k]), keeps, throws)


@kernel
def _count_discard(hand: int, thrown: int, keeps: Array, throws: Array) -> None:
    keeps[hand_of(hand ^ thrown)] += 1
    throws[lowest_bit(thrown) >> 2, nth(thrown, 1) >> 2] += 1


@array_kernel
def count_discards(
    cribs: CribMeans,
    peg_margins: Array,
    key: int,
    deals: int,
    keeps: Array,
    throws: Array,
    shows: Array,
) -> None:
    """Simulate deals, and count the hands kept, the pairs thrown and the points in the show.

    The indices are `keeps[role, hand]`, `throws[role, low rank, high rank]`, and for `shows` the
    points of [pone's hand, dealer's hand, crib].
    """
    values, points = np.zeros((5, 15)), np.zeros(2, np.int64)
    for _ in range(deals):
        starter, key = draw_card(key, 0)
        taken, crib = 1 << starter, 0
        for role in range(2):
            hand, key = draw_cards(key, taken, 6)
            taken |= hand
            value_in_points(cribs, peg_margins, hand, role, values)
            thrown = thrown_by(hand, int(np.argmax(values[POINTS])))
            crib |= thrown
            _count_discard(hand, thrown, keeps[role], throws[role])
            points[role] = score_hand(hand ^ thrown, starter, False)
        shows[points[PONE], points[DEALER], score_hand(crib, starter, True)] += 1


@array_kernel
def count_pegs(
    nodes: Array,
    strategy: Array,
    keeps: Array,
    role: int,
    hand: int,
    key: int,
    deals: int,
    path: Array,
) -> Array:
    """Return the joint distribution of [own, opponent's] points pegged. `path` is scratch space."""
    weights = np.ones(HANDS)  # The number of ways to deal the opponent each hand.
    for other in range(HANDS):
        for rank in range(13):
            weights[other] *= _BINOMIALS[4 - COPIES[hand, rank], COPIES[other, rank]]
    cumulative = np.cumsum(weights * keeps[1 - role])
    others = np.searchsorted(cumulative, (np.arange(deals) + 0.5) * cumulative[-1] / deals)
    pegs = np.zeros((MOST_PEGGED + 1, MOST_PEGGED + 1))
    here, hands, odds = path[0], np.zeros(2, np.int64), np.zeros(GO + 1)
    for deal in range(deals):
        hands[role], hands[1 - role] = hand, others[deal]
        play(nodes, strategy, here, hands, odds, derive(key, deal))
        own, other = here.pegged[role], here.pegged[1 - role]
        pegs[min(own, MOST_PEGGED), min(other, MOST_PEGGED)] += 1 / deals
    return pegs
