"""What Stable-Baselines3 expects of a `VecEnv`."""

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import data_equivalence
from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.evaluation import evaluate_policy
from sb3_contrib.common.maskable.utils import get_action_masks, is_masking_supported
from stable_baselines3 import DQN
from stable_baselines3.common.env_util import make_vec_env as stock_vec_env
from stable_baselines3.common.vec_env import VecEnv, VecNormalize

from crib_env import CribError, decode
from crib_training import CribQPolicy, make_vec_env
from env_kit import CRIBBAGE, PATIENCE, legal_actions


def started(env_id=CRIBBAGE, n_envs=3, **arguments):
    envs = make_vec_env(env_id, n_envs=n_envs, seed=0, **arguments)
    envs.reset()
    return envs


def test_it_answers_as_sb3s_own_batch_of_monitored_environments_does():
    ours = make_vec_env(CRIBBAGE, n_envs=1, seed=4, target=20)
    theirs = stock_vec_env(CRIBBAGE, 1, seed=4, env_kwargs={"target": 20})
    assert isinstance(ours, VecEnv) and ours.observation_space == theirs.observation_space
    assert np.array_equal(ours.reset(), theirs.reset())
    rng, games = np.random.default_rng(0), 0
    for _ in range(60):
        masks = get_action_masks(ours)
        assert np.array_equal(masks, get_action_masks(theirs))
        actions = legal_actions(masks, rng)
        (*results, (info,)), (*expected, (expected_info,)) = (
            ours.step(actions),
            theirs.step(actions),
        )
        for result, wanted in zip(results, expected, strict=True):
            assert result.dtype == wanted.dtype and np.array_equal(result, wanted)
        if results[2][0]:
            games += 1
            assert info.keys() == expected_info.keys()
            info["episode"]["t"] = expected_info["episode"]["t"]
        assert all(np.array_equal(value, expected_info[name]) for name, value in info.items())
        assert data_equivalence(ours.reset_infos, theirs.reset_infos)
    assert games > 3


def test_reset_infos_follow_each_restart():
    envs, rng = started("CribbagePegging-v0"), np.random.default_rng(0)
    for _ in range(12):
        dones = envs.step(legal_actions(envs.action_masks(), rng))[2]
        masks = np.array([info["action_mask"] for info in envs.reset_infos])
        assert np.array_equal(masks[dones], envs.action_masks()[dones])


def test_seeding_with_none_draws_a_seed_that_replays_the_games():
    envs = started()
    seeds, first = envs.seed(None), envs.reset()
    assert len(seeds) == 3 and envs.seed(None) != seeds
    envs.seed(seeds[0])
    assert np.array_equal(envs.reset(), first)


def test_each_row_has_an_info_of_its_own():
    infos = started().step(np.zeros(3, int))[-1]
    assert len({id(info) for info in infos}) == 3


def test_attributes_and_methods_answer_for_the_rows_asked_and_unknown_ones_do_not_exist():
    envs = started()
    assert is_masking_supported(envs) and not envs.has_attr("opponent_hand")
    assert envs.get_attr("render_mode", [0, 2]) == [None, None]
    assert np.array_equal(envs.env_method("action_masks", indices=1), envs.action_masks()[1:2])
    assert envs.env_method("view", indices=[2]) == envs.env_method("view")[2:]
    with pytest.raises(CribError, match="set_opponent"):
        envs.set_attr("opponent", "greedy")


def test_set_opponent_reaches_the_games_through_a_wrapper():
    envs = VecNormalize(started(), norm_obs=False)
    envs.env_method("set_opponent", "random")
    envs.seed(0)
    envs.reset()
    expected = started(opponent="random").step(np.zeros(3, int))[0]
    assert np.array_equal(envs.step(np.zeros(3, int))[0], expected)
    assert not np.array_equal(started().step(np.zeros(3, int))[0], expected)


def test_a_seed_and_options_serve_the_next_reset_only():
    envs = make_vec_env(CRIBBAGE, n_envs=2, seed=0)
    first, second = envs.reset(), envs.reset()
    assert not np.array_equal(first, second)
    envs.seed(0)
    envs.set_options({"scores": (60, 0)})
    parts = decode(envs.reset())
    assert np.array_equal(parts["hand"], decode(first)["hand"]) and parts["scores"][:, 0].all()
    assert np.array_equal(envs.reset(), second)


def test_neighbouring_seeds_share_no_game():
    observations = np.vstack([make_vec_env(CRIBBAGE, n_envs=4, seed=s).reset() for s in (0, 1)])
    assert len(np.unique(observations, axis=0)) == 8


def test_a_forfeit_is_reported_in_its_row_and_the_row_starts_again():
    envs = make_vec_env(CRIBBAGE, 3, 0, illegal_action="forfeit")
    envs.reset()
    with pytest.warns(UserWarning, match="forfeited"):
        _, rewards, dones, infos = envs.step(np.array([0, 27, 0]))
    assert dones.tolist() == ["illegal_action" in info for info in infos] == [False, True, False]
    assert rewards[1] == infos[1]["episode"]["r"] == -121
    assert envs.action_masks()[1].sum() == 15


def test_bad_input_is_refused():
    with pytest.raises(gym.error.ResetNeeded):
        make_vec_env(CRIBBAGE).step(np.zeros(1, int))
    with pytest.raises(CribError, match="3 integers"):
        started().step(np.zeros(2, int))
    with pytest.raises(CribError, match="unknown environment"):
        make_vec_env("Crib-v0")


def test_frames_come_one_for_each_game_or_tiled():
    envs = started(PATIENCE, n_envs=4, render_mode="rgb_array")
    frames = envs.get_images()
    height, width, _ = frames[0].shape
    assert np.array_equal(envs.render()[height:, width:], frames[3])
    assert envs.metadata["render_fps"] > 0


def test_maskable_ppo_learns_and_is_evaluated_on_it_with_no_illegal_action():
    envs = make_vec_env(CRIBBAGE, n_envs=8, seed=0, episode="deal", illegal_action="raise")
    model = MaskablePPO("MlpPolicy", envs, n_steps=16, n_epochs=1, seed=0).learn(128)
    buffer = model.rollout_buffer
    discarding = decode(buffer.observations)["phase"][..., 0]
    assert np.array_equal(discarding, buffer.action_masks[..., 0])  # No array was reused.
    assert len(model.ep_info_buffer) == len(model.ep_success_buffer) == 24
    assert evaluate_policy(model, envs, 8, return_episode_rewards=True)[1] == [5] * 8


@pytest.mark.parametrize("make", [gym.make, make_vec_env])
def test_dqn_is_warned_of_illegal_actions_unless_its_policy_expects_them(make, recwarn):
    DQN(CribQPolicy, make(CRIBBAGE), buffer_size=99, seed=0).learn(20)
    assert not [warning for warning in recwarn if "not legal" in str(warning.message)]
    with pytest.warns(UserWarning, match="not legal.*DQN .* CribQPolicy"):
        DQN("MlpPolicy", make(CRIBBAGE), buffer_size=99, seed=0).learn(20)
