"""Every way in drives one engine, and none writes to an array that it has handed out."""

import copy

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import data_equivalence

from crib_env import Game, aec_env, encode, to_action, to_move
from crib_env.players.specs import load
from crib_training import make_vec_env
from env_kit import CRIBBAGE, every_table_size, every_variant, legal_actions, steps

pytestmark = pytest.mark.rules


@every_table_size
@pytest.mark.parametrize("seed", [0, 1, 2])
def test_game_pettingzoo_and_the_environment_play_one_game(players, seed):
    game, aec, bot = Game(players, seed=seed), aec_env(players=players), load("heuristic")
    env, rng = gym.make(CRIBBAGE, players=players), np.random.default_rng(seed)
    aec.reset(seed=seed)
    observation, info = env.reset(seed=seed)
    while not game.over:
        view = game.view()
        assert aec.view() == view
        if view.seat == 0:
            assert env.view() == view
            assert np.array_equal(observation, encode(view))
            assert np.array_equal(observation, aec.last()[0]["observation"])
            move = to_move(view, legal_actions(info["action_mask"], rng))
            observation, *_, info = env.step(to_action(view, move))
        else:
            move = bot.act(view, rng)
        game.play(move)
        aec.step(to_action(view, move))
    assert game.scores == info["scores"] == aec.infos["player_0"]["scores"]


@every_variant
def test_both_batches_play_the_same_games_and_row_0_those_of_one_environment(env_id, arguments):
    arguments = arguments | ({"opponent": ["random", "greedy"]} if env_id == CRIBBAGE else {})
    env, sb3 = gym.make(env_id, **arguments), make_vec_env(env_id, n_envs=3, seed=7, **arguments)
    envs = gym.make_vec(env_id, 3, autoreset_mode="same_step", **arguments)
    observation, observations = env.reset(seed=7)[0], envs.reset(seed=7)[0]
    assert np.array_equal(sb3.reset(), observations)
    rng, games = np.random.default_rng(0), 0
    while games < 3:
        assert np.array_equal(observation, observations[0])
        assert np.array_equal(sb3.action_masks(), envs.action_masks())
        actions = legal_actions(envs.action_masks(), rng)
        observation, reward, ended, _, info = env.step(actions[0])
        *results, _, infos = envs.step(actions)
        *sb3_results, sb3_infos = sb3.step(actions)
        observations, rewards, endings = results
        assert all(map(np.array_equal, results, sb3_results))
        assert (reward, ended) == (rewards[0], endings[0])
        if ended:
            assert np.array_equal(observation, infos["final_obs"][0])
            assert np.array_equal(observation, sb3_infos[0]["terminal_observation"])
            for name, value in info.items():
                assert np.array_equal(value, infos["final_info"][name][0])
                assert np.array_equal(value, sb3_infos[0][name])
            observation, games = env.reset()[0], games + 1


def single_results(rng):
    env = gym.make(CRIBBAGE, target=15)
    for seed in range(4):
        for step in steps(env, seed):
            yield step.observation, step.info, env.action_masks(), env.state()


def vector_results(rng, mode):
    envs = gym.make_vec(CRIBBAGE, 3, target=15, autoreset_mode=mode)
    yield envs.reset(seed=0)
    for _ in range(30):
        yield (masks := envs.action_masks())
        yield (result := envs.step(legal_actions(masks, rng)))
        if mode == "disabled" and result[2].any():
            yield envs.reset(options={"reset_mask": result[2]})


def sb3_results(rng):
    envs = make_vec_env(CRIBBAGE, n_envs=3, seed=0, target=15)
    yield envs.reset(), envs.reset_infos
    for _ in range(30):
        yield (masks := envs.action_masks()), envs.env_method("action_masks")
        yield envs.step(legal_actions(masks, rng))


def aec_results(rng):
    env = aec_env(target=15)
    env.reset(seed=0)
    for _ in env.agent_iter():
        yield (last := env.last()), env.state()
        env.step(None if last[2] else legal_actions(last[0]["action_mask"], rng))


@pytest.mark.parametrize(
    ("results", "mode"),
    [
        *((results, ()) for results in (single_results, sb3_results, aec_results)),
        *((vector_results, (mode,)) for mode in ("next_step", "same_step", "disabled")),
    ],
)
def test_nothing_that_was_returned_is_written_again(results, mode):
    kept = [(result, copy.deepcopy(result)) for result in results(np.random.default_rng(0), *mode)]
    assert all(data_equivalence(result, as_it_was, exact=True) for result, as_it_was in kept)
