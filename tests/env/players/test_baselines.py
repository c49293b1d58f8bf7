from collections import Counter

import gymnasium as gym
import numpy as np
import pytest
from scipy.stats import chisquare

import plain_players as plain
from crib_env import CribError, Game, IllegalMove, to_action
from crib_env.cards import DECK, spell
from crib_env.engine.batch import GameBatch
from crib_env.games import make_rules
from crib_env.players.specs import load
from env_kit import (
    CRIBBAGE,
    GRID,
    PATIENCE,
    SQUARES,
    VARIANTS,
    legal_actions,
    positions,
    steps,
    told,
)

pytestmark = pytest.mark.rules


@pytest.mark.parametrize(("players", "games"), [(2, 3), (3, 1), (4, 1)])
def test_greedy_and_heuristic_play_as_they_are_defined(players, games):
    for seed in range(games):
        for game in positions(Game(players, seed=seed), seed):
            for name in ("greedy", "heuristic") * (not game.over):
                assert load(name).act(game.view(), None) == plain.cribbage_move(game.view(), name)


@pytest.mark.parametrize(
    ("env_id", "arguments"),
    [(GRID, {}), (GRID, {"go_points": False}), (PATIENCE, {}), (SQUARES, {})],
    ids=str,
)
def test_greedy_plays_each_solitaire_as_it_is_defined(env_id, arguments):
    env, greedy = gym.make(env_id, **arguments), load("greedy", env_id)
    for seed in range(6):
        for step in [*steps(env, seed)][:-1]:
            assert greedy.act(step.view, None) == plain.greedy_solitaire_move(step.view)


def test_heuristic_minds_whose_crib_it_is_and_greedy_does_not():
    deal = ["5C 5D 2H 3S 4D KS", DECK[24:30]], "KH"
    thrown = {}
    for dealer in (0, 1):
        game = Game(dealer=dealer, deals=[deal])
        if game.to_move == 1:
            game.play(DECK[24:26])
        for name in ("greedy", "heuristic"):
            thrown[name, dealer] = load(name).act(game.view(), None)
            assert thrown[name, dealer] == plain.cribbage_move(game.view(), name)
    assert thrown["greedy", 0] == thrown["greedy", 1]
    assert thrown["heuristic", 0] != thrown["heuristic", 1]


def test_greedy_leads_its_highest_rank_and_heuristic_a_card_that_gives_no_fifteen():
    view = told("5C 4D KH KS 2C 3C", "9C 9D 9H 9S 2D 3D", "7S").view()
    assert [spell(load(name).act(view, None)) for name in ("greedy", "heuristic")] == ["KH", "4D"]


def test_random_is_uniform_over_discards_and_over_ranks_rather_than_cards():
    rng, pegging = np.random.default_rng(0), told("5C 5D 5H KS 2C 3C", "9C 9D 9H 9S 2D 3D", "7S")
    for view, choices in ((Game(seed=0).view(), 15), (pegging.view(), 2)):
        counts = Counter(load("random").act(view, rng) for _ in range(600))
        assert len(counts) == choices
        assert chisquare(list(counts.values())).pvalue > 1e-3


@pytest.mark.parametrize(("env_id", "arguments"), VARIANTS, ids=str)
def test_a_baseline_acts_on_a_view_as_it_does_on_the_whole_record(env_id, arguments):
    rules, rng = make_rules(env_id, **arguments), np.random.default_rng(0)
    batch = GameBatch(rules, 4)
    batch.seed(0)
    batch.start(batch.rows)
    while len(rows := np.flatnonzero(batch.games["over"] == 0)):
        views = [rules.view(game, game["to_move"]) for game in batch.games[rows]]
        for player in (load(name, env_id) for name in rules.baselines[1:]):
            by_view = [to_action(view, player.act(view, rng)) for view in views]
            assert by_view == player.choose(rules, batch.games, rows).tolist()
        batch.step(rows, legal_actions(rules.observations.of(batch.games, rows, None)[1], rng))


def played(env_id, *names, n=20_000, **arguments):
    batch = GameBatch(make_rules(env_id, **arguments), n)
    for seat, name in enumerate(names):
        batch.games["seated"][:, seat] = batch.seating.register(load(name, env_id))
    batch.seed(0)
    batch.start(batch.rows)
    return batch.games


@pytest.mark.parametrize(
    ("first", "second", "rate", "within"),
    [
        ("greedy", "random", 0.988, 0.003),
        ("heuristic", "random", 0.993, 0.003),
        ("heuristic", "greedy", 0.606, 0.012),
    ],
)
def test_the_win_rates_are_those_of_an_independent_prototype(first, second, rate, within):
    assert np.mean(played(CRIBBAGE, first, second)["winner"] == 0) == pytest.approx(
        rate, abs=within
    )


def test_between_equals_the_first_dealer_wins_as_often_as_among_people():
    games = played(CRIBBAGE, "heuristic", "heuristic")
    assert 0.545 < np.mean(games["winner"] == games["first_dealer"]) < 0.57


@pytest.mark.parametrize(
    ("env_id", "name", "arguments", "mean"),
    [
        (GRID, "random", {"go_points": False}, 71.8),
        (GRID, "random", {}, 71.8 + 5.9),
        (GRID, "greedy", {"go_points": False}, 108),
        (SQUARES, "random", {}, 38.3),
        (PATIENCE, "random", {}, 59.4),
        (PATIENCE, "greedy", {}, 79.9),
    ],
)
def test_the_mean_scores_are_those_of_an_independent_prototype(env_id, name, arguments, mean):
    assert played(env_id, name, **arguments)["score"].mean() == pytest.approx(mean, rel=0.007)


def test_a_baseline_refuses_a_game_that_it_does_not_play_and_a_view_with_no_move():
    with pytest.raises(CribError, match="its baselines are random, greedy"):
        load("heuristic", GRID)
    with pytest.raises(IllegalMove, match="no move to make"):
        load("greedy").act(Game(dealer=0).view(0), None)
