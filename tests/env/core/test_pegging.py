import random
from functools import reduce

import numba
import pytest

from crib_env import score_play
from crib_env.core.cards import FULL_DECK_BITS, of_rank, pips, popcount
from crib_env.core.pegging import peg_points, pushed, reply_total
from referees import PACK, count, rank
from referees import peg_points as plain_points

pytestmark = pytest.mark.rules


def test_the_itemised_and_compiled_points_agree_with_the_referee():
    rng, scores = random.Random(0), set()
    for _ in range(3000):
        # Few ranks, close together, make long runs and many pairs.
        low, width = rng.choice([0, 0, 0, *range(11)]), rng.choice([2, 3, 7, 13])
        cards = rng.choice([PACK[4 * low :][: 4 * width], PACK[::4][low:][:width]])
        cards = rng.sample(cards, len(cards))
        for n, card in enumerate(cards):
            if count(cards[: n + 1]) > 31:
                break
            pile = reduce(pushed, (rank(earlier) - 1 for earlier in cards[:n]), 0)
            expected = plain_points(cards[: n + 1])
            assert peg_points(pile, count(cards[:n]), rank(card) - 1) == expected, cards[: n + 1]
            assert score_play(cards[: n + 1]).total == expected, cards[: n + 1]
            scores.add(expected)
    assert scores >= {0, 2, 3, 4, 5, 6, 7, 8, 12}


@numba.njit
def points_by_looking_back(pile, total, rank):
    best, low, high, ranks = 0, rank, rank, 1 << rank
    for length in range(2, 9):
        if not pile:
            break
        earlier, pile = (pile & 15) - 1, pile >> 4
        low, high, ranks = min(low, earlier), max(high, earlier), ranks | 1 << earlier
        if low == high:
            best = length * (length - 1)
        elif length >= 3 and high - low == length - 1 and popcount(ranks) == length:
            best = length
    return best + 2 * (total + pips(rank) in (15, 31))


@numba.njit
def compare_replies(unseen):
    """The number of piles tried, and of those where the tables are wrong.

    A run has at most seven cards, so piles of up to seven hold every case.
    """
    tried = wrong = 0
    stack = [(0, 0, 0)]
    while stack:
        pile, total, length = stack.pop()
        expected = 0
        for reply in range(13):
            if total + pips(reply) <= 31 and pile & 0xFFFF != (reply + 1) * 0x1111:
                points = points_by_looking_back(pile, total, reply)
                wrong += peg_points(pile, total, reply) != points
                expected += popcount(of_rank(unseen, reply)) * points
                if length < 7:
                    stack.append((pushed(pile, reply), total + pips(reply), length + 1))
        tried += 1
        fifth = (
            of_rank(unseen, (pile & 15) - 1)
            if pile and pile & 0xFFFF == (pile & 15) * 0x1111
            else 0
        )
        wrong += reply_total(pile, total, unseen ^ fifth) != expected
    return tried, wrong


@pytest.mark.parametrize("unseen", [FULL_DECK_BITS, FULL_DECK_BITS & 0x137F137F137F1])
def test_every_rank_scores_rightly_on_every_pile(unseen):
    tried, wrong = compare_replies(unseen)
    assert tried > 1_000_000
    assert wrong == 0
