"""Views that the library makes skip the replay, and behave as those built by hand do."""

import copy
import pickle
import random
from dataclasses import FrozenInstanceError, fields, replace

import numpy as np
import pytest

from crib_agents import load
from crib_env import CribError, Game, View
from crib_env.games import rules_of
from env_kit import every_table_size

pytestmark = pytest.mark.rules
NOT_IN_A_VIEW = {
    *("first_dealer", "start_scores", "tally", "deals_played", "n_events", "events"),
    *("preset_crib", "next_scores"),
}


def games_in_play(players, seeds=3):
    for seed in range(seeds):
        game, choose = Game(players, 61, seed), random.Random(seed).choice
        while not game.over:
            yield game
            game.play(choose(game.legal_moves))


@every_table_size
def test_an_own_view_gives_the_state_that_its_replay_gives(players):
    for game in games_in_play(players):
        for view in map(game.view, range(players)):
            rebuilder = rules_of(view).rebuilder
            quick, replayed = rebuilder.state_of(view), rebuilder.state_of(replace(view))
            for name in set(quick.dtype.names) - NOT_IN_A_VIEW:
                assert (quick[name] == replayed[name]).all(), name


@every_table_size
def test_a_view_holds_no_hidden_card_even_inside(players):
    rng = np.random.default_rng(0)
    for game in games_in_play(players, seeds=1):
        for seat in range(players):
            assert game.view(seat)._sight == game.resample(seat, rng).view(seat)._sight


def test_an_own_view_compares_hashes_and_pickles_as_one_built_by_hand():
    for game in games_in_play(2, seeds=1):
        view = game.view()
        by_hand = View(**{field.name: getattr(view, field.name) for field in fields(view)})
        assert (type(view), view, hash(view)) == (View, by_hand, hash(by_hand))
        assert pickle.loads(pickle.dumps(view)) == copy.copy(view) == view
        assert view.__reduce_ex__(4)[2] == by_hand.__reduce_ex__(4)[2]
    with pytest.raises(FrozenInstanceError):
        view.count = 0


def test_an_own_view_that_was_changed_is_checked():
    view = Game(seed=0).view()
    with pytest.raises(CribError, match="sum of its pile"):
        load("heuristic").act(replace(view, count=5))
    object.__setattr__(view, "count", 5)
    with pytest.raises(CribError, match="sum of its pile"):
        load("heuristic").act(view)
