import gymnasium as gym
import numpy as np
import pytest
from scipy.stats import chisquare

from crib_env.core.rng import derive
from crib_env.engine.batch import GameBatch
from crib_env.engine.seeds import STREAMS
from crib_env.games import make_rules
from env_kit import CRIBBAGE, SQUARES, every_table_size

pytestmark = pytest.mark.rules


def dealt(env_id=CRIBBAGE, n=20_000, seed=0, stream="play", **arguments):
    batch = GameBatch(make_rules(env_id, **arguments), n)
    batch.seed(seed, stream)
    batch.start(batch.rows)
    return batch.games


def test_the_generator_is_splitmix64():
    state, expected = 1234567, []
    for _ in range(5):
        z = state = (state + 0x9E3779B97F4A7C15) % 2**64
        z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9 % 2**64
        z = (z ^ z >> 27) * 0x94D049BB133111EB % 2**64
        expected.append(z ^ z >> 31)
    assert [derive(1234567, index) % 2**64 for index in range(5)] == expected


@every_table_size
def test_every_card_is_as_likely_in_each_hand_and_every_seat_to_deal(players):
    games = dealt(players=players)
    for cards in (*games["hands"].T[:players], 1 << games["starter"]):
        assert chisquare((cards[:, None] >> np.arange(52) & 1).sum(axis=0)).pvalue > 1e-3
    assert chisquare(np.bincount(games["dealer"], minlength=players)).pvalue > 1e-3


def test_every_card_is_as_likely_in_each_place_of_a_solitaires_deck():
    decks = dealt(SQUARES)["deck"]
    assert (np.sort(decks) == np.arange(52)).all()
    assert chisquare(np.bincount((52 * np.arange(52) + decks).ravel())).pvalue > 1e-3


def test_no_two_seeds_rows_or_purposes_share_a_game():
    seeds = (0, 1, 2, 2**32, 2**64, 2**64 + 1)
    batches = [dealt(n=50, seed=seed, stream=stream) for seed in seeds for stream in STREAMS]
    hands = np.concatenate([games["hands"] for games in batches])
    assert len(np.unique(hands, axis=0)) == len(hands)


def test_without_a_seed_the_games_differ():
    first, second = (gym.make_vec(CRIBBAGE, 8).reset()[0] for _ in range(2))
    assert not np.array_equal(first, second)
