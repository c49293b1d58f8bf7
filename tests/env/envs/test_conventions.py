"""What other RL libraries expect of an environment, as their sources have it."""

import copy

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import data_equivalence

from crib_env import ENV_IDS, CribError, aec_env
from crib_env.envs.tianshou import MaskedBatch
from env_kit import CRIBBAGE, PATIENCE, legal_actions

MAKERS = [gym.make, lambda env, **arguments: gym.make_vec(env, 3, **arguments)]


@pytest.mark.parametrize("make", [*MAKERS, lambda env, **arguments: aec_env(**arguments)])
def test_an_unknown_argument_is_pythons_own_type_error_and_ours(make):
    with pytest.raises(TypeError, match="unexpected keyword argument 'frameskip'") as caught:
        make(CRIBBAGE, frameskip=1)
    assert isinstance(caught.value, CribError) and "the choices are" in str(caught.value)


@pytest.mark.parametrize("make", MAKERS)
def test_a_generator_that_is_set_deals_the_cards_until_a_seed_is_given(make):
    env = make(CRIBBAGE)
    seeded = [env.reset(seed=1)[0], env.reset()[0]]

    def games(seed):
        env.np_random = np.random.default_rng(seed)
        return [env.reset()[0], env.reset()[0]]

    first = games(5)
    assert np.array_equal(first, games(5)) and not np.array_equal(*first)
    assert not np.array_equal(first, games(6))
    state, then = env.np_random.bit_generator.state, env.reset()[0]
    env.np_random.bit_generator.state = state
    assert np.array_equal(env.reset()[0], then)
    assert np.array_equal(env.reset(seed=1)[0], seeded[0])
    env.np_random.random()  # A wrapper's draws leave a seed's games alone.
    assert np.array_equal(copy.deepcopy(env).reset()[0], seeded[1])
    env.np_random = np.random.RandomState(0)
    with pytest.raises(CribError, match="default_rng"):
        env.reset()


@pytest.mark.parametrize("env_id", ENV_IDS)
def test_uniform_infos_have_the_same_keys_and_shapes_throughout_and_the_same_ending(env_id):
    env, plain = (gym.make(env_id, uniform_info=uniform) for uniform in (True, False))
    _, first = env.reset(seed=0, options={"minari_autoseed": False})
    _, expected = plain.reset(seed=0)
    rng, info, ended = np.random.default_rng(0), first, False
    while not ended:
        assert "is_success" not in expected
        assert not any(np.any(info[name]) for name in info.keys() - expected.keys())
        action = legal_actions(info["action_mask"], rng)
        (_, _, ended, _, info), expected = env.step(action), plain.step(action)[-1]
        assert {k: np.shape(v) for k, v in info.items()} == {
            k: np.shape(v) for k, v in first.items()
        }
    assert all(np.array_equal(info[name], value) for name, value in expected.items())


def test_attributes_are_read_and_set_as_in_gymnasiums_own_batch():
    ours, theirs = gym.make_vec(CRIBBAGE, 2), gym.make_vec(CRIBBAGE, 2, "sync")
    for envs in (ours, theirs):
        envs.set_attr("label", ["a", "b"])
        envs.set_attr("render_mode", "ansi")
        assert envs.call("set_opponent", opponent="greedy") == (None, None)
        with pytest.raises(AttributeError):
            envs.get_attr("colour")
        with pytest.raises(ValueError):
            envs.set_attr("label", [1, 2, 3])
    for name in ("label", "render_mode", "action_space", "observation_space"):
        assert ours.get_attr(name) == theirs.get_attr(name)


def test_set_attr_acts_on_the_games_or_is_refused():
    envs, expected = gym.make_vec(CRIBBAGE, 8), gym.make_vec(CRIBBAGE, 8, opponent="random")
    envs.set_attr("opponent", "random")
    envs.set_attr("np_random", np.random.default_rng(0))
    expected.np_random = np.random.default_rng(0)
    assert data_equivalence(envs.reset(), expected.reset())
    assert data_equivalence(envs.step([0] * 8), expected.step([0] * 8))
    with pytest.raises(CribError, match="target cannot be changed"):
        envs.set_attr("target", 61)
    with pytest.raises(CribError, match="share one opponent"):
        envs.set_attr("opponent", ["random", "greedy"] * 4)


def test_rows_stepped_and_reset_by_id_play_the_games_of_the_whole_batch():
    some, whole = (gym.make_vec(CRIBBAGE, 3, target=15, autoreset_mode="disabled") for _ in "ab")
    some, rows, rng = MaskedBatch(some), np.array([2, 0]), np.random.default_rng(0)
    assert len(some) == len(whole) == 3 and not whole.is_async
    some.reset(seed=0)
    whole.reset(seed=0)
    games = 0
    for _ in range(40):
        actions = legal_actions(whole.action_masks(), rng)
        observations, rewards, ended, _, infos = whole.step(actions)
        seen, *outcomes, _, _ = some.step(actions[rows], rows)
        assert np.array_equal([row["obs"] for row in seen], observations[rows])
        assert np.array_equal([row["mask"] for row in seen], infos["action_mask"][rows])
        assert np.array_equal(outcomes, [rewards[rows], ended[rows]])
        observations, _ = whole.reset(options={"reset_mask": ended})
        if len(done := rows[ended[rows]]):
            seen, _ = some.reset(env_id=done)
            assert np.array_equal([row["obs"] for row in seen], observations[done])
            games += len(done)
    assert games > 4


def test_bad_ids_are_refused():
    envs = gym.make_vec(PATIENCE, 3)
    envs.reset(seed=0)
    for ids in ([0, 0], [3], [-1], [0.0], [[0]], "0"):
        with pytest.raises(CribError, match="distinct rows from 0 to 2"):
            envs.step([0], ids)
    with pytest.raises(gym.error.ResetNeeded, match=r"env_id=\[1\]"):
        for _ in range(7):
            envs.step([0], [1])
