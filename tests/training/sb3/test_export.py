import gymnasium as gym
import numpy as np
import pytest
import torch
from sb3_contrib import MaskablePPO
from stable_baselines3 import A2C, DQN, PPO
from stable_baselines3.common.vec_env import VecNormalize

import crib_agents
from crib_env import CribError
from crib_training import CurveCallback, make_vec_env, to_agent
from crib_training.recipes.recipe import load_recipe
from crib_training.sb3.export import read_model
from crib_training.sb3.model import make_model
from env_kit import GRID, PATIENCE, SQUARES, legal_actions


def sample(env_id="Cribbage-v0", **arguments):
    env, rng = make_vec_env(env_id, 40, 0, **arguments), np.random.default_rng(0)
    seen = [(env.reset(), env.action_masks())]
    for _ in range(5):
        seen.append((env.step(legal_actions(env.action_masks(), rng))[0], env.action_masks()))
    return map(np.concatenate, zip(*seen, strict=True))


def best_legal(agent, observations, masks):
    return np.where(masks, agent.policy(observations, masks), -np.inf).argmax(axis=1)


@pytest.mark.parametrize("activation", ["Tanh", "ReLU", "LeakyReLU", "ELU", "SiLU", "Sigmoid"])
def test_an_exported_model_picks_the_same_actions(tmp_path, activation):
    layout = {"activation_fn": getattr(torch.nn, activation), "ortho_init": False}
    model = MaskablePPO("MlpPolicy", gym.make("Cribbage-v0"), policy_kwargs=layout, seed=0)
    model.save(tmp_path / "model.zip")
    read_model(tmp_path / "model.zip").save(tmp_path / "agent.safetensors")
    observations, masks = sample()
    expected, _ = model.predict(observations, action_masks=masks, deterministic=True)
    assert (
        best_legal(crib_agents.load(tmp_path / "agent.safetensors"), observations, masks)
        == expected
    ).all()


@pytest.mark.parametrize("algorithm", [PPO, A2C, DQN])
def test_learners_without_masks_train_get_a_curve_and_export(tmp_path, algorithm):
    env = gym.make("Cribbage-v0", observation="features", illegal_action="substitute")
    model = algorithm("MlpPolicy", env, seed=0, **({"n_steps": 128} if algorithm is PPO else {}))
    callback = CurveCallback(every=200, games=50, opponent="random", out=tmp_path)
    model.learn(512, callback)
    assert [point.steps for point in callback.curve] == [200, 400, model.num_timesteps]
    assert all(point.low < point.mean < point.high for point in callback.curve)
    assert {path.name for path in tmp_path.iterdir()} == {
        "best.safetensors",
        "curve.csv",
        "curve.png",
    }
    observations, masks = sample(observation="features")
    expected, _ = model.predict(observations, deterministic=True)
    assert (best_legal(to_agent(model, env), observations, np.ones_like(masks)) == expected).all()


@pytest.mark.parametrize("observation", ["raw", "features"])
@pytest.mark.parametrize(
    ("env", "env_args"),
    [
        ("Cribbage-v0", {}),
        ("Cribbage-v0", {"players": 4}),
        (GRID, {}),
        (SQUARES, {}),
        (PATIENCE, {}),
    ],
    ids=str,
)
def test_the_scorer_gives_the_same_chances_in_numpy(tmp_path, env, env_args, observation):
    settings = {"env": env, "env_args": env_args, "observation": observation, "n_envs": 2}
    model = make_model(load_recipe("quick", settings), "cpu")
    model.save(tmp_path / "model.zip")
    read_model(tmp_path / "model.zip", env, **env_args).save(tmp_path / "agent.safetensors")
    network = crib_agents.load(tmp_path / "agent.safetensors", env, **env_args).policy
    observations, masks = sample(env, observation=observation, **env_args)
    ours = torch.tensor(np.where(masks, network(observations, masks), -np.inf)).softmax(dim=1)
    theirs = model.policy.get_distribution(torch.tensor(observations), masks).distribution.probs
    assert ours.numpy() == pytest.approx(theirs.detach().numpy(), abs=1e-5)


def test_what_cannot_be_converted_is_refused(tmp_path):
    env = gym.make("Cribbage-v0")
    with pytest.raises(CribError, match="do not fit CribbageGrid-v0"):
        to_agent(MaskablePPO("MlpPolicy", env), GRID)
    with pytest.raises(CribError, match="from_policy"):
        to_agent(PPO("MlpPolicy", env, policy_kwargs={"activation_fn": torch.nn.GELU}), env)
    with pytest.raises(CribError, match="norm_obs=False"):
        to_agent(PPO("MlpPolicy", VecNormalize(make_vec_env(n_envs=2))))
    (tmp_path / "notes.zip").write_text("not a model")
    with pytest.raises(CribError, match="is not a zip"):
        read_model(tmp_path / "notes.zip")
