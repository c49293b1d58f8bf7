from dataclasses import replace

import gymnasium as gym
import numpy as np
import pytest

from crib_env import (
    CribError,
    Game,
    IllegalMove,
    action_mask,
    decode,
    encode,
    observation_slices,
    to_action,
    to_move,
)
from crib_env.cards import DECK, spell
from env_kit import CRIBBAGE, GRID, PATIENCE, SQUARES, every_variant, steps, told

pytestmark = pytest.mark.rules


@every_variant
@pytest.mark.parametrize("observation", ["raw", "features"])
def test_a_view_encodes_to_what_the_environment_gave(env_id, arguments, observation):
    env = gym.make(env_id, observation=observation, **arguments)
    for step in [*steps(env, seed=0), *steps(env, seed=1)]:
        assert np.array_equal(encode(step.view, observation), step.observation)
        assert np.array_equal(action_mask(step.view), step.info["action_mask"])


@every_variant
def test_moves_and_legal_actions_map_onto_each_other(env_id, arguments):
    for step in steps(gym.make(env_id, **arguments), seed=0):
        view, legal = step.view, np.flatnonzero(step.info["action_mask"]).tolist()
        assert sorted({to_action(view, move) for move in view.legal_moves}) == legal
        assert [to_action(view, to_move(view, action)) for action in legal] == legal


def test_an_action_throws_a_pair_of_the_sorted_hand_or_lays_the_lowest_suit():
    view = Game(dealer=1, deals=[(["KS 2H 9C 2D 5S AC", DECK[20:26]], "KH")]).view()
    assert [spell(to_move(view, action)) for action in (0, 4, 5, 14)] == [
        "AC 2D",
        "AC KS",
        "2D 2H",
        "9C KS",
    ]
    view = told("2S 2H 9C KS 3C 4C", "5C 5D 5H 5S 6C 7C", "8C").view()
    assert (spell(to_move(view, 16)), to_action(view, "2S"), to_action(view, "k♠")) == (
        "2H",
        16,
        27,
    )


def first_view(env_id, moves=0):
    return [*steps(gym.make(env_id), seed=0)][moves].view


def test_a_place_is_numbered_by_rows():
    grid, squares = first_view(GRID), first_view(SQUARES)
    assert [to_move(grid, action) for action in (17, 25, 50)] == [(2, 3), (3, 4), ("pile", 1)]
    assert (to_move(squares, 7), to_action(squares, [np.int64(2), 1])) == ((1, 3), 9)


@pytest.mark.parametrize("move", [(3, 3), (0, 0), ("pile", 2), ("heap", 0), (2.0, 3), 17, "23", ()])
def test_an_illegal_move_has_no_action(move):
    with pytest.raises(IllegalMove):
        to_action(first_view(GRID), move)


def test_an_illegal_action_has_no_move():
    with pytest.raises(IllegalMove, match=r"the legal actions are \[17, 23, 25, 31, 49, 50\]"):
        to_move(first_view(GRID), 24)
    with pytest.raises(CribError, match="from 0 to 50, not 51"):
        to_move(first_view(GRID), 51)


def test_a_batch_decodes_into_parts_that_tile_the_observation():
    observations, _ = gym.make_vec(CRIBBAGE, 3, players=4, observation="features").reset(seed=0)
    parts = decode(observations, players=4)
    assert parts["plays"].shape == (3, 16, 22)
    assert np.array_equal(np.hstack([part.reshape(3, -1) for part in parts.values()]), observations)
    for name, part in observation_slices(observation="features", players=4).items():
        assert np.array_equal(observations[:, part], parts[name].reshape(3, -1))
    with pytest.raises(CribError, match="pass the env and players"):
        decode(observations)


def test_only_a_view_encodes():
    with pytest.raises(CribError, match="expected a view"):
        encode(Game())
    with pytest.raises(CribError, match="the choices are raw, features"):
        encode(Game().view(), "pixels")


@pytest.mark.parametrize(
    ("env_id", "change"),
    [
        (CRIBBAGE, {"count": 4000}),
        (CRIBBAGE, {"count": 50, "pile": DECK[-5:]}),
        (CRIBBAGE, {"seat": -1}),
        (CRIBBAGE, {"dealer": 10**6}),
        (CRIBBAGE, {"to_move": 3}),
        (CRIBBAGE, {"hand": DECK}),
        (CRIBBAGE, {"hand": DECK[-1:] * 2}),
        (CRIBBAGE, {"phase": "discard"}),
        (CRIBBAGE, {"discarded": DECK}),
        (CRIBBAGE, {"plays": ((100, DECK[0]),)}),
        (CRIBBAGE, {"plays": tuple((0, card) for card in DECK)}),
        (CRIBBAGE, {"scores": (122, 0)}),
        (CRIBBAGE, {"gos": (0,)}),
        (SQUARES, {"actions": (0,) * 5}),
        (SQUARES, {"actions": (0, -1)}),
        (SQUARES, {"actions": (0, 10**6)}),
        (SQUARES, {"actions": tuple(range(16))}),
        (GRID, {"actions": (49, 49)}),
        (GRID, {"deck": DECK}),
        (GRID, {"deck": (None,) * 52}),
        (PATIENCE, {"deck": DECK[:1] * 52}),
        (PATIENCE, {"deck": DECK[:9]}),
        (PATIENCE, {"actions": (0,) * 60}),
    ],
)
def test_an_impossible_view_never_reaches_compiled_code(env_id, change):
    with pytest.raises(CribError, match=f"no game of {env_id} gives this view"):
        encode(replace(first_view(env_id, moves=2), **change), "features")
