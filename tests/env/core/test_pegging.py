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
def compare_replies(unseen):
    """The number of piles tried, and of those where the shortcut is wrong.

    A run has at most seven cards, so piles of up to seven hold every case.
    """
    tried = wrong = 0
    stack = [(0, 0, 0)]
    while stack:
        pile, total, length = stack.pop()
        expected = 0
        for reply in range(13):
            if total + pips(reply) <= 31:
                expected += popcount(of_rank(unseen, reply)) * peg_points(pile, total, reply)
                if length < 7:
                    stack.append((pushed(pile, reply), total + pips(reply), length + 1))
        tried += 1
        wrong += reply_total(pile, total, unseen) != expected
    return tried, wrong


@pytest.mark.parametrize("unseen", [FULL_DECK_BITS, FULL_DECK_BITS & 0x137F137F137F1])
def test_the_shortcut_for_replies_misses_no_rank_on_any_pile(unseen):
    tried, wrong = compare_replies(unseen)
    assert tried > 1_000_000
    assert wrong == 0
