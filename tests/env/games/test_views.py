"""Views that the library makes skip the replay, and behave as those built by hand do."""

import copy
import pickle
from dataclasses import FrozenInstanceError, fields, replace

import numpy as np
import pytest

from crib_agents import load
from crib_env import CribError, Game, View, encode
from crib_env.games.rebuilder import Rebuilder
from env_kit import PEGGING, every_variant, positions

pytestmark = pytest.mark.rules


@every_variant
def test_an_own_view_gives_the_observation_of_its_game_with_no_replay(
    env_id, arguments, monkeypatch
):
    for game in positions(Game(env=env_id, seed=0, **arguments)):
        for seat in range(game.players):
            view, seats = game.view(seat), np.array([seat])
            real, _ = game.rules.observations.of(game._games, np.array([0]), "lookahead", seats)
            assert np.array_equal(encode(replace(view), "lookahead"), real[0])
            with monkeypatch.context() as patch:
                patch.delattr(Rebuilder, "rebuild")
                assert np.array_equal(encode(view, "lookahead"), real[0])


@every_variant
def test_a_view_holds_no_hidden_card_even_inside(env_id, arguments):
    rng = np.random.default_rng(0)
    for game in positions(Game(env=env_id, seed=0, **arguments)):
        for seat in range(game.players):
            assert game.view(seat)._given == game.resample(seat, rng).view(seat)._given


def test_a_pegging_view_holds_no_suit_that_would_reveal_the_other_hand():
    games = [
        Game(env=PEGGING, dealer=1, hands=[hand, "5 6 K K"]) for hand in ("5 5 5 K", "5 A A A")
    ]
    for game in games:
        game.play("5")
    assert games[0].view(1)._given == games[1].view(1)._given


def test_an_own_view_compares_hashes_and_pickles_as_one_built_by_hand():
    for game in positions(Game(seed=0)):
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


@every_variant
def test_any_games_own_view_is_checked_once_it_is_changed(env_id, arguments):
    view = Game(env=env_id, seed=0, **arguments).view()
    object.__setattr__(view, "legal_moves", view.legal_moves[:-1] + view.legal_moves)
    with pytest.raises(CribError, match="legal_moves would be"):
        load("greedy", env_id, **arguments).act(view)
