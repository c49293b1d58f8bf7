import random
from itertools import combinations, combinations_with_replacement, permutations

import numba
import numpy as np
import pytest

import crib_env
from crib_env.core import scoring
from crib_env.core.cards import NO_CARD
from referees import PACK, show_points

pytestmark = pytest.mark.rules

# The published number of hands with each score from 0 to 29.
HANDS_BY_SCORE = """
1009008 99792 2813796 505008 2855676 697508 1800268 751324 1137236 361224 388740 51680 317340 19656
90100 9168 58248 11196 2708 0 8068 2496 444 356 3680 0 0 0 76 4
"""


def bits(cards):
    return sum(1 << PACK.index(card) for card in cards)


@numba.njit
def tally_scores(hands, crib):
    tally = np.zeros(30, np.int64)
    for hand in hands:
        for starter in range(52):
            if not hand >> starter & 1:
                tally[scoring.score_hand(hand, starter, crib)] += 1
    return tally


def test_all_12_994_800_hands_score_as_published():
    hands = (1 << np.array(list(combinations(range(52), 4)))).sum(axis=1)
    assert tally_scores(hands, False).tolist() == list(map(int, HANDS_BY_SCORE.split()))
    cribs = tally_scores(hands, True)
    assert cribs[0] == 1_022_208
    assert np.average(range(30), weights=cribs) == pytest.approx(4.734819, abs=1e-6)


def test_the_itemised_and_compiled_scores_agree_with_the_referee():
    rng = random.Random(0)
    every_shape = [
        [rank + "CDHS"[(first + place) % 4] for place, rank in enumerate(ranks)]
        for ranks in combinations_with_replacement("A23456789TJQK", 5)
        if len(set(ranks)) > 1
        for first in [rng.randrange(4)]
    ]
    often_flush = [rng.sample(PACK[::4] + PACK[37:48:4], 5) for _ in range(1000)]
    for cards in every_shape + often_flush:
        *hand, starter = rng.sample(cards, 5)
        starter, crib = rng.choice([starter] * 5 + [None]), rng.random() < 0.5
        index = PACK.index(starter) if starter else NO_CARD
        expected = show_points(hand, starter, crib)
        assert scoring.score_hand(bits(hand), index, crib) == expected, (hand, starter, crib)
        assert crib_env.score_hand(hand, starter, crib).total == expected, (hand, starter, crib)


def test_a_hands_total_over_the_starters_is_the_plain_sum():
    rng = random.Random(1)
    for _ in range(1000):
        hand = rng.sample(rng.choice([PACK, PACK[2::4]]), rng.randint(0, 4))
        others = [card for card in PACK if card not in hand]
        starters = rng.sample(others, rng.randint(1, 48))
        expected = sum(show_points(hand, starter) for starter in starters)
        assert scoring.hand_total(bits(hand), bits(starters)) == expected, (hand, starters)


def test_a_cribs_mean_is_that_of_every_way_to_complete_it():
    rng = random.Random(2)
    for _ in range(60):
        first, second, *unseen = rng.sample(PACK[::4] + PACK[40:44][1:] + PACK[17:20], 10)
        cribs = [
            show_points([first, second, third, fourth], starter, crib=True)
            for third, fourth, starter in permutations(unseen, 3)
        ]
        thrown, odds = bits([first, second]), scoring.crib_odds(bits(unseen), np.ones((13, 13)))
        mean = scoring.crib_rank_mean(thrown, odds) + scoring.crib_suit_mean(thrown, bits(unseen))
        assert mean == pytest.approx(np.mean(cribs))
