import gymnasium as gym
import numpy as np
import pytest
from scipy.stats import chi2_contingency, chisquare

from crib_env.core.batch import draw_fractions
from crib_env.core.rng import below, derive, fraction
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


def independent(first, second):
    table = np.zeros((first.max() + 1, second.max() + 1))
    np.add.at(table, (first, second), 1)
    return chi2_contingency(table[table.any(axis=1)][:, table.any(axis=0)]).pvalue > 1e-3


def test_a_key_stands_for_a_number_by_its_low_bits():
    assert [below(key, 52) for key in (0, 1 << 39, (1 << 40) - 1, -1, 1 << 40)] == [
        0,
        26,
        51,
        51,
        0,
    ]
    assert [fraction(key) for key in (0, 1 << 52, 1 << 53, -1)] == [0, 0.5, 0, 1 - 2**-53]


def test_the_cards_of_a_hand_are_drawn_apart_from_each_other():
    held = dealt()["hands"][:, 0, None] >> np.arange(52) & 1
    together = (held.T @ held)[np.triu_indices(52, 1)]
    assert chisquare(together).pvalue > 1e-3


def test_a_deal_says_nothing_of_the_dealer_the_next_deal_or_the_next_game():
    batch = GameBatch(make_rules(CRIBBAGE), 20_000)
    batch.seed(0)
    batch.start(batch.rows)
    starters, dealers = batch.games["starter"].copy(), batch.games["dealer"].copy()
    for _ in range(10):  # Two discards and eight cards.
        masks = batch.rules.observations.of(batch.games, batch.rows, None)[1]
        batch.step(batch.rows, masks.argmax(axis=1))
    assert (batch.games["deal"] == 1).all()
    assert independent(starters, dealers)
    assert independent(starters, batch.games["starter"])
    batch.start(batch.rows)
    assert independent(starters, batch.games["starter"])


def test_each_seat_draws_fresh_numbers_of_its_own():
    games, rows = dealt(), np.arange(20_000)
    draws = []
    for seat in (0, 0, 1):
        games["to_move"] = seat
        draws.append((10 * draw_fractions(games, rows)).astype(int))
    assert chisquare(np.bincount(draws[0], minlength=10)).pvalue > 1e-3
    assert all(independent(draws[0], other) for other in (*draws[1:], games["starter"]))
