from collections import Counter
from itertools import combinations_with_replacement
from math import comb, prod

import gymnasium as gym
import numpy as np
import pytest
from pettingzoo.test import api_test
from scipy.stats import chisquare

from crib_env import CribError, Game, Rank, aec_env, decode, encode
from crib_env.game_records import GameRecord
from crib_env.games import make_rules
from crib_env.players.policies.functions import from_policy
from crib_env.players.specs import load
from env_kit import PEGGING, positions

pytestmark = pytest.mark.rules


@pytest.mark.parametrize(
    "typed", ["a 5 10", "A,5,T", "T5A", " a, 5, t ", "A-5-10", "10A5", ["A", 5, "10"], (1, 5, 10)]
)
def test_ranks_are_read_as_people_type_them(typed):
    assert make_rules(PEGGING, ranks=typed).ranks == "A5T"
    assert make_rules(PEGGING, ranks=654).ranks == "456"


@pytest.mark.parametrize(
    ("ranks", "cause"),
    [
        ("45X", "unknown rank 'X'"),
        ("455", "5 twice"),
        ("T10", "T twice"),
        ("A-K", "no range such as A-K"),
        ("A 2–10", "no range such as 2–10"),
        ("5", "two or more"),
        ("", "two or more"),
        ("145", "unknown rank '1'"),
        (None, "a rank"),
        ([4, 14], "a rank"),
    ],
)
def test_bad_ranks_are_refused_with_the_cause(ranks, cause):
    with pytest.raises(CribError, match=cause):
        gym.make(PEGGING, ranks=ranks)


def test_a_deal_told_at_the_table():
    game = Game(env=PEGGING, dealer=1, hands=["5 5 6 K", "A 4 5 K"])
    for card in ("5", "5", "5", "K", "6", "4", "K", "a"):
        game.play(card)
    told = [(event.kind, event.seat, event.count, event.points) for event in game.events[1:]]
    assert told == [
        ("lay", 0, 5, 0),
        ("lay", 1, 10, 2),
        ("lay", 0, 15, 8),
        ("lay", 1, 25, 0),
        ("lay", 0, 31, 2),
        ("lay", 1, 4, 0),
        ("lay", 0, 14, 0),
        ("lay", 1, 15, 2),
        ("last", 1, 15, 1),
    ]
    assert (game.over, game.scores, game.winner) == (True, (10, 5), 0)
    assert game.events[3].parts[1].cards == (Rank(5),) * 3


def test_hands_and_roles_are_uniform():
    envs = gym.make_vec(PEGGING, 30_000, ranks="456", opponent="self")
    _, infos = envs.reset(seed=0)
    assert chisquare(np.bincount(infos["to_move"])).pvalue > 1e-3
    deals = Counter(
        map(tuple, (4 * envs.state()).reshape(-1, 2, 13)[:, :, 3:6].reshape(-1, 6).astype(int))
    )
    ways = np.array(
        [prod(comb(4, d[r]) * comb(4 - d[r], d[3 + r]) for r in range(3)) for d in deals]
    )
    assert ways.sum() > 0.999 * comb(12, 4) * comb(8, 4)  # The rarest deals may not come.
    assert chisquare(list(deals.values()), 30_000 * ways / ways.sum()).pvalue > 1e-3


def test_observations_and_information_sets_correspond_one_to_one():
    """An information set is a role, the hand dealt, and who laid what."""
    pairs, hands = set(), list(map("".join, combinations_with_replacement("49K", 4)))

    def walk(game, dealt, history):
        if game.over:
            return
        view = game.view()
        known = (view.seat == view.dealer, dealt[view.seat], history)
        pairs.add((known, encode(view).tobytes(), (view.hand, view.plays, view.gos)))
        assert (
            game.rules.observations.of(game._games, np.array([0]), "raw")[0] == encode(view)
        ).all()
        for move in view.legal_moves:
            after = game.clone()
            after.play(move)
            walk(after, dealt, (*history, (view.seat, move)))

    for dealt in ((first, second) for first in hands for second in hands[::2]):
        if max(Counter("".join(dealt)).values()) <= 4:
            walk(Game(env=PEGGING, ranks="49K", dealer=1, hands=dealt), dealt, ())
    assert len(pairs) > 1000
    assert [len(set(column)) for column in zip(*pairs, strict=True)] == [len(pairs)] * 3


def test_no_view_or_event_has_a_suit():
    for game in positions(Game(env=PEGGING, seed=1)):
        view = game.view(0)
        cards = [*view.hand, *view.pile, *(card for event in game.events for card in event.cards)]
        assert all(type(card) is Rank for card in cards)
    record = GameRecord.from_line(GameRecord.of(game, ["a", "b"]).to_line())
    assert record.replay().events == game.events


@pytest.mark.parametrize("dealer", [0, 1])
def test_the_role_can_be_set(dealer):
    observation, _ = gym.make(PEGGING).reset(seed=0, options={"dealer": dealer})
    parts = decode(observation, PEGGING)
    assert parts["dealer"].argmax() == dealer
    assert parts["left"].tolist() == [1, 1 if dealer else 0.75]


def test_resampling_stays_within_the_deck():
    game = Game(env=PEGGING, ranks="45", seed=0)
    assert game.resample(0, np.random.default_rng(0)).state() == game.state()


@pytest.mark.filterwarnings("ignore")
def test_pettingzoos_checker_passes():
    api_test(aec_env(env=PEGGING, ranks="A569K"))


def test_an_agent_plays_only_the_ranks_that_it_was_made_for():
    agent = from_policy(lambda seen, masks: masks, PEGGING, ranks="456")
    assert load(agent, PEGGING, ranks="45") is agent
    with pytest.raises(CribError, match="made for ranks=456, not 457"):
        load(agent, PEGGING, ranks="457")
    with pytest.raises(CribError, match="made for CribbagePegging-v0, not Cribbage-v0"):
        load(agent, "Cribbage-v0")


@pytest.mark.parametrize("ten", ["T", "10", " 10 ", 10, np.int64(10), ["10"], Rank("t")], ids=repr)
def test_a_ten_is_laid_however_it_is_written(ten):
    game = Game(env=PEGGING, dealer=1, hands=["A 5 T K", "2 3 4 6"])
    game.play(ten)
    assert game.moves == ["T"]


def test_hyphens_may_part_three_ranks_or_more():
    assert make_rules(PEGGING, ranks="A-5-10").ranks == "A5T"
