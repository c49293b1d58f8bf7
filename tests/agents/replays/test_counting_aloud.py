import random

import pytest

from crib_agents.replays.counting_aloud import say_hand, say_number, say_play
from crib_env import score_hand, score_play
from crib_env.cards import DECK, parse_cards


@pytest.mark.parametrize(
    ("hand", "starter", "words"),
    [
        ("2C 4D 6S 8C", "JH", "nothing"),
        ("5C KD 2S 9C", "7H", "fifteen two"),
        ("3S 4C 4S 8S", "KC", "fifteen two, fifteen four, and a pair is six"),
        ("5C 6S 6C 7H", "7S", "two pairs are four, and four runs of three are sixteen"),
        ("2C 2D 2S 4C", "4H", "a pair royal is six, and a pair is eight"),
        ("9H TH JH QH", "KH", "a run of five is five, a flush is ten, and his nobs is eleven"),
    ],
)
def test_a_hand_is_counted_aloud(hand, starter, words):
    assert say_hand(score_hand(hand, starter).parts) == words


@pytest.mark.parametrize(
    ("pile", "words"),
    [
        ("KC TD", "twenty"),
        ("7C 8D", "fifteen two"),
        ("4C 6D 5S", "fifteen two, and a run of three is five"),
        ("KC QD 5H 6S", "thirty-one for two"),
        ("7C 7D 7H 7S", "twenty-eight, and a double pair royal is twelve"),
    ],
)
def test_a_card_is_called(pile, words):
    assert say_play(sum(card.value for card in parse_cards(pile)), score_play(pile).parts) == words


def test_every_count_ends_on_its_total():
    rng = random.Random(0)
    for _ in range(2000):
        *hand, starter = rng.sample(DECK[12:44], 5)
        score = score_hand(hand, starter)
        assert say_hand(score.parts).split()[-1] == say_number(score.total)
