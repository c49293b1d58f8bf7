"""CribPolicy and CribQPolicy, and any model as an agent."""

import gymnasium as gym
import numpy as np
import pytest
import torch
from sb3_contrib import QRDQN, MaskablePPO, RecurrentPPO
from stable_baselines3 import A2C, DQN, PPO
from stable_baselines3.common.callbacks import EvalCallback
from stable_baselines3.common.env_util import make_vec_env as sb3_make_vec_env
from stable_baselines3.common.evaluation import evaluate_policy
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor
from stable_baselines3.common.vec_env import SubprocVecEnv, VecNormalize

import crib_agents
from cli_kit import crib
from crib_env import EASY_IDS, ENV_IDS, CribError, to_move
from crib_training import CribPolicy, CribQPolicy, CurveCallback, make_vec_env, to_agent

SHORT = {"n_steps": 64, "n_epochs": 2, "seed": 0}


def plays_as(agent, model, env, **predict):
    """Play the model, which may make no illegal move, and ask the agent at each position."""
    (seen, _), same, ended = env.reset(seed=1), [], False
    while not ended:
        action, view = int(model.predict(seen, deterministic=True, **predict)[0]), env.view()
        same.append(agent.act(view, None) == to_move(view, action))
        seen, _, ended, *_ = env.step(action)
    return all(same)


@pytest.mark.parametrize(
    ("env", "arguments"),
    [
        *((env, {}) for env in (*ENV_IDS, *EASY_IDS)),
        *(("Cribbage-v0", {"players": players}) for players in (3, 4)),
        *(("Cribbage-v0", {"observation": kind}) for kind in ("features", "lookahead")),
        ("CribbagePegging-v0", {"ranks": "A5K", "observation": "compact"}),
    ],
    ids=str,
)
def test_ppo_makes_only_legal_moves_and_so_does_its_file(env, arguments, tmp_path):
    game = gym.make(env, illegal_action="raise", **arguments)
    model = PPO(CribPolicy, game, **SHORT).learn(128)
    to_agent(model).save(tmp_path / "agent.safetensors")
    assert plays_as(crib_agents.load(tmp_path / "agent.safetensors"), model, game)


@pytest.mark.parametrize(
    ("algorithm", "policy", "options"),
    [
        (A2C, CribPolicy, {"seed": 0}),
        (MaskablePPO, CribPolicy, SHORT),
        (DQN, CribQPolicy, {"buffer_size": 999, "seed": 0}),
    ],
)
def test_each_algorithm_trains_saves_loads_and_plays(algorithm, policy, options, tmp_path):
    env = gym.make("Cribbage-v0", illegal_action="substitute")
    model = algorithm(policy, env, **options).learn(200)
    model.save(tmp_path / "model")
    model.policy.save(tmp_path / "policy.pth")
    game = gym.make("Cribbage-v0", illegal_action="raise")
    agent = crib_agents.load(f"sb3:{tmp_path / 'model'}")
    for copy in (model, algorithm.load(tmp_path / "model"), policy.load(tmp_path / "policy.pth")):
        assert plays_as(agent, copy, game)
    assert plays_as(to_agent(model), model, game)
    algorithm.load(tmp_path / "model", env).learn(64)


def test_a_short_training_is_strong_and_sb3s_evaluation_agrees_with_the_tournament():
    model = PPO(CribPolicy, gym.make("Cribbage-v0"), seed=0)
    callback = EvalCallback(Monitor(gym.make("Cribbage-v0")), eval_freq=4096, verbose=0)
    model.learn(4096, callback)
    returns, _ = evaluate_policy(
        model, make_vec_env(n_envs=100, seed=0), 2000, True, False, None, None, True
    )
    (match,) = crib_agents.tournament({"mine": model, "bot": "heuristic"}, games=4000).matches
    half = 1.96 * np.std(returns) / np.sqrt(len(returns))
    assert match.margin_interval[0] - half < np.mean(returns) < match.margin_interval[1] + half
    assert match.win_rate > 0.3 and callback.last_mean_reward > -40


@pytest.mark.slow
def test_it_trains_in_other_processes_and_plays_in_them():
    envs = sb3_make_vec_env("crib_env:Cribbage-v0", 2, 0, vec_env_cls=SubprocVecEnv)
    try:
        model = PPO(CribPolicy, envs, **SHORT).learn(128)
        players = {"mine": model, "bot": "random"}
        alone = crib_agents.tournament(players, games=600)
        assert crib_agents.tournament(players, games=600, workers=2) == alone
    finally:
        envs.close()


@pytest.mark.parametrize(
    "make",
    [
        lambda: VecNormalize(make_vec_env(n_envs=2)),
        lambda: VecNormalize(make_vec_env("CribbageEasy-v0", 2)),
        lambda: gym.wrappers.NormalizeObservation(gym.make("Cribbage-v0")),
        lambda: gym.wrappers.TransformObservation(gym.make("Cribbage-v0"), np.flip, None),
        lambda: gym.make("CartPole-v1"),
    ],
)
def test_changed_observations_are_refused(make):
    with pytest.raises(CribError, match="needs the game's own observations"):
        PPO(CribPolicy, make(), **SHORT).learn(64)


class Squashing(BaseFeaturesExtractor):
    def __init__(self, space):
        super().__init__(space, 16)
        self.layers = torch.nn.Sequential(torch.nn.Linear(space.shape[0], 16), torch.nn.Softplus())

    def forward(self, observations):
        return self.layers(observations)


@pytest.mark.parametrize(
    ("algorithm", "options"),
    [
        (PPO, {"policy_kwargs": {"features_extractor_class": Squashing}} | SHORT),
        (QRDQN, {"buffer_size": 999, "policy_kwargs": {"n_quantiles": 4}}),
    ],
)
def test_any_model_is_an_agent_everywhere_and_gets_a_curve(algorithm, options, tmp_path):
    env = gym.make("CribbagePegging-v0", ranks="A5K", illegal_action="substitute")
    model = algorithm("MlpPolicy", env, **options)
    model.learn(64, CurveCallback(out=tmp_path))
    live = crib_agents.tournament({"mine": model, "bot": "random"}, games=20)
    model.save(path := tmp_path / "model.zip")
    assert (
        crib_agents.tournament({"mine": f"sb3:{path}", "bot": "random"}, games=20).matches
        == live.matches
    )
    assert crib("exploit", f"sb3:{tmp_path / 'best.zip'}").status == 0
    assert crib("analyse", f"sb3:{path}", "--deals", "2").status == 0
    gym.make_vec("CribbagePegging-v0", 4, ranks="A5K", opponent=model).reset(seed=0)
    assert crib("tournament", path, "random").refuses(f"sb3:{path}")


@pytest.mark.parametrize("skip_forced", [False, True])
def test_a_recurrent_model_is_asked_as_it_was_trained(skip_forced):
    env = gym.make("Cribbage-v0", illegal_action="substitute", skip_forced=skip_forced, target=61)
    options = {"policy_kwargs": {"lstm_hidden_size": 8, "ortho_init": False}, "batch_size": 64}
    model = RecurrentPPO("MlpLstmPolicy", env, **SHORT | options)
    data = crib_agents.collect(model, games=1, seed=4, skip_forced=skip_forced)
    state = tuple(torch.zeros(2, 1, 1, 8))
    for seen, mask, action in zip(data.observations, data.masks, data.actions, strict=True):
        with torch.no_grad():
            told, state = model.policy.get_distribution(
                torch.tensor(seen[None]), state, torch.zeros(1)
            )
        assert np.where(mask, told.distribution.logits[0], -np.inf).argmax() == action
