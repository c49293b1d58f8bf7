"""The itemised scores, on hands that other programs have miscounted."""

import pickle
import random

import pytest

from crib_env import CribError, Score, score_hand, score_play
from crib_env.cards import DECK, spell


@pytest.mark.parametrize(
    ("hand", "starter", "as_hand", "as_crib"),
    [
        ("5H 5D 5S JC", "5C", 29, 29),
        ("2C 4D 6S 8C", "JH", 0, 0),  # A jack as starter is nobody's nobs.
        ("2H 4H 6H 8C", "KH", 0, 0),  # The starter completes no flush of four.
        ("2H 4H 6H 8H", "KD", 4, 0),
        ("2H 4H 6H 8H", "KH", 5, 5),
        ("2H 4H 6H 8H", None, 4, 0),
        ("5C 6S 6C 7H", "7S", 16, 16),
        ("QC KD AH 2S", "8C", 0, 0),  # Runs do not wrap.
    ],
)
def test_a_hand_and_the_same_cards_as_a_crib(hand, starter, as_hand, as_crib):
    assert score_hand(hand, starter).total == as_hand
    assert score_hand(hand, starter, crib=True).total == as_crib


def test_each_part_names_its_cards():
    parts = score_hand("JH 5H TH QH", "2H").parts + score_hand("4C 4D 8S KC", "QD").parts
    assert [(part.kind, spell(part.cards), part.points) for part in parts] == [
        ("fifteen", "5H TH", 2),
        ("fifteen", "5H JH", 2),
        ("fifteen", "5H QH", 2),
        ("run", "TH JH QH", 3),
        ("flush", "2H 5H TH JH QH", 5),
        ("nobs", "JH", 1),
        ("pair", "4C 4D", 2),
    ]


@pytest.mark.parametrize(
    ("pile", "points"),
    [
        ("6D 5S 6C 5C", [0, 0, 0, 0]),
        ("KC 9D 4H 5S 3H", [0, 0, 0, 0, 5]),
        ("4C 6D 5S", [0, 0, 5]),
        ("KC QD 5H 6S", [0, 0, 0, 2]),
        ("3C 4C 4D 4H 4S", [0, 0, 2, 8, 12]),
        ("AC 7D 2H 6S 3C 5D 4H", [0, 0, 0, 0, 0, 0, 7]),
        ("2C 3D 3H 4S", [0, 0, 2, 0]),  # A repeated rank breaks a run.
    ],
)
def test_each_card_of_a_count(pile, points):
    cards = pile.split()
    assert [score_play(cards[: n + 1]).total for n in range(len(cards))] == points


@pytest.mark.parametrize(
    ("count", "cause"),
    [
        (lambda: score_hand("5H 5D 5S", "5C"), "four cards besides the starter, not 3"),
        (lambda: score_hand("5H 5D 5S JC", "5H"), "5H is given twice"),
        (lambda: score_hand("5H 5D 5S JC", "2C 3C"), "starter is one card, not 2"),
        (lambda: score_hand("5H 5D 5S JC", "5C", crib="no"), "crib must be True or False"),
        (lambda: score_play(""), "give the cards of one count"),
        (lambda: score_play("KC QD JH 2S"), "makes 32"),
    ],
)
def test_what_cannot_be_counted_is_refused(count, cause):
    with pytest.raises(CribError, match=cause):
        count()


def test_a_total_is_the_sum_of_the_parts_that_are_read_later():
    rng = random.Random(0)
    for number in range(3000):
        # From few ranks and suits, so that flushes, nobs and repeated keys are common.
        *hand, starter = rng.sample(DECK[16 + number % 2 :: 1 + number % 2], 5)
        score = score_hand(hand, starter if number % 5 else None, crib=number % 3 == 0)
        total, twin = score.total, pickle.loads(pickle.dumps(score))
        assert total == sum(part.points for part in score.parts)
        assert twin == score == Score(score.parts)
