import gymnasium as gym
import numpy as np
import pytest
import torch
from sb3_contrib import MaskablePPO
from stable_baselines3 import A2C, DQN, PPO
from stable_baselines3.common.torch_layers import FlattenExtractor
from stable_baselines3.common.vec_env import (
    VecNormalize,
)

import crib_agents
from cli_kit import crib
from crib_env import CribError
from crib_training import CribPolicy, CurveCallback, make_vec_env, to_agent
from crib_training.learners.ppo.learner import make_model
from crib_training.policy import ScorerPolicy
from crib_training.recipes.recipe import load_recipe
from env_kit import GRID, PATIENCE, SQUARES, legal_actions
from sb3_kit import read_model


def sample(env_id="Cribbage-v0", **arguments):
    env, rng = make_vec_env(env_id, 40, 0, **arguments), np.random.default_rng(0)
    seen = [(env.reset(), env.action_masks())]
    for _ in range(5):
        seen.append((env.step(legal_actions(env.action_masks(), rng))[0], env.action_masks()))
    return map(np.concatenate, zip(*seen, strict=True))


def best_legal(agent, observations, masks):
    return np.where(masks, agent.policy(observations, masks), -np.inf).argmax(axis=1)


@pytest.mark.parametrize(
    "activation", ["Tanh", "ReLU", "LeakyReLU", "ELU", "SiLU", "Sigmoid", "GELU"]
)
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
    assert [point.steps for point in callback.curve] == [0, 200, 400, model.num_timesteps]
    assert all(point.low <= point.mean < point.high for point in callback.curve)
    assert list(callback.baselines) == ["random", "greedy", "heuristic", "expert"]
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
    model = make_model(load_recipe("quick", settings | {"learner": "ppo"}), "cpu")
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
        to_agent(PPO("MlpPolicy", env, policy_kwargs={"activation_fn": torch.nn.Softplus}), env)
    (tmp_path / "notes.zip").write_text("not a model")
    with pytest.raises(CribError, match="is not a Stable-Baselines3 model"):
        read_model(tmp_path / "notes.zip")


def trained(env, algorithm=MaskablePPO, **options):
    """Without orthogonal starting weights, even a short training has clear preferences."""
    layout = {"ortho_init": False} | options.pop("policy_kwargs", {})
    options = {"n_steps": 64, "n_epochs": 1, "seed": 0, "policy_kwargs": layout} | options
    return algorithm("MlpPolicy", env, **options).learn(64)


def assert_plays_as(agent, model, show, observation="raw"):
    observations, masks = sample(observation=observation)
    expected, _ = model.predict(show(observations), action_masks=masks, deterministic=True)
    plain, _ = model.predict(observations, action_masks=masks, deterministic=True)
    assert (best_legal(agent, observations, masks) == expected).all()
    assert (plain != expected).any()


@pytest.mark.parametrize("clip", [10, 1.5])
@pytest.mark.parametrize("observation", ["raw", "features"])
def test_vec_normalize_is_folded_into_the_network(tmp_path, observation, clip):
    env = VecNormalize(make_vec_env(n_envs=16, seed=0, observation=observation), clip_obs=clip)
    model = trained(env)
    to_agent(model).save(tmp_path / "agent.safetensors")
    agent = crib_agents.load(tmp_path / "agent.safetensors")
    assert_plays_as(agent, model, env.normalize_obs, observation)


def test_a_saved_model_needs_its_statistics(tmp_path):
    env = VecNormalize(make_vec_env(n_envs=4, seed=0))
    model, path = trained(env), tmp_path / "model.zip"
    model.save(path)
    env.save(tmp_path / "stats.pkl")
    assert "vec_normalize=FILE" in crib("export", path).err
    assert "VecNormalize.save" in crib("export", path, "--vec-normalize", path).err
    done = crib("export", path, "--vec-normalize", tmp_path / "stats.pkl")
    assert_plays_as(crib_agents.load(done.out.strip()), model, env.normalize_obs)
    with pytest.raises(CribError, match="VecNormalize"):
        to_agent(MaskablePPO.load(path))
    assert_plays_as(to_agent(MaskablePPO.load(path), env), model, env.normalize_obs)


def test_normalising_only_the_rewards_changes_nothing(tmp_path):
    model = trained(VecNormalize(make_vec_env(n_envs=4, seed=0), norm_obs=False))
    model.save(tmp_path / "model.zip")
    for agent in (to_agent(model), read_model(tmp_path / "model.zip")):
        assert (
            model.policy.mlp_extractor.policy_net[0].weight == agent.policy.layers[0][0].T
        ).all()


def test_normalize_observation_is_folded_into_the_network(tmp_path):
    env = gym.wrappers.NormalizeObservation(gym.make("Cribbage-v0"))
    model = trained(env, n_steps=256)
    env.update_running_mean = False
    for agent in (to_agent(model), to_agent(model, env), to_agent(model, "Cribbage-v0")):
        assert_plays_as(agent, model, env.observation)
    model.save(tmp_path / "model.zip")
    with pytest.raises(CribError, match="NormalizeObservation"):
        read_model(tmp_path / "model.zip")


class Doubled(FlattenExtractor):
    def forward(self, observations):
        return 2 * observations


class Contrary(MaskablePPO):
    def predict(self, observation, deterministic=False, action_masks=None):
        return super().predict(1 - observation, None, None, deterministic, action_masks)


class Steep(torch.nn.LeakyReLU):
    def __new__(cls):
        return torch.nn.LeakyReLU(0.5)


@pytest.mark.parametrize(
    "options",
    [
        {"policy_kwargs": {"features_extractor_class": Doubled}},
        {"policy_kwargs": {"activation_fn": Steep}},
        {"algorithm": Contrary},
    ],
    ids=["extractor", "slope", "predict"],
)
def test_a_model_that_does_more_than_its_layers_show_is_refused(options):
    with pytest.raises(CribError, match="from_policy"):
        to_agent(trained(make_vec_env(n_envs=2, seed=0), **options))


def test_the_game_is_the_models_own_unless_another_is_named():
    assert to_agent(trained(make_vec_env(GRID, 2, 0))).rules.id == GRID
    assert to_agent(trained(make_vec_env(n_envs=2, target=61))).rules.target == 61


@pytest.mark.parametrize("algorithm", [MaskablePPO, PPO])
@pytest.mark.parametrize("phase", ["discard", "peg"])
def test_a_model_of_one_phase_hands_the_other_to_its_delegate(tmp_path, phase, algorithm):
    env = gym.make("Cribbage-v0", phase=phase, delegate="greedy", illegal_action="substitute")
    model, path = trained(env, algorithm), tmp_path / "model.zip"
    model.learn(64, CurveCallback(games=10, out=tmp_path))
    model.save(path)
    wrong = {"peg": "discard", "discard": "peg"}[phase]
    assert crib("export", path, "--env-arg", f"phase={wrong}").refuses(f"with phase='{phase}'")
    exported = crib_agents.load(crib("export", path).out.strip())
    agents = to_agent(model), to_agent(algorithm.load(path)), crib_agents.load(tmp_path), exported
    assert {(agent.phase, agent.delegate) for agent in agents} == {(phase, "greedy")}


def test_a_curve_can_replace_a_delegate_that_no_file_can_hold(tmp_path):
    delegate = crib_agents.from_policy(lambda observations, masks: masks)
    model = trained(make_vec_env(n_envs=2, seed=0, phase="peg", delegate=delegate))
    with pytest.raises(CribError, match="name its delegate"):
        model.learn(64, CurveCallback(games=10))
    model.learn(64, CurveCallback(games=10, out=tmp_path, delegate="greedy"))
    assert crib_agents.load(tmp_path).delegate == "greedy"


def test_a_pegger_no_longer_loses_by_its_untrained_discards():
    agent = to_agent(trained(make_vec_env(n_envs=2, seed=0, phase="peg")))
    assert crib_agents.tournament([agent, "heuristic"], games=400).matches[0].win_rate > 0.12


def test_a_saved_scorer_policy_loads(tmp_path):
    env, game = (
        gym.make("Cribbage-v0", observation="features"),
        {"env": "Cribbage-v0", "env_args": {}},
    )
    layout = {"observation": "features", "with_scores": False, "hidden": [4], "critic": [2]}
    policy = ScorerPolicy(env.observation_space, env.action_space, lambda _: 0, **game, **layout)
    policy.save(tmp_path / "policy.pth")
    observations, masks = sample(observation="features")
    ours, theirs = (
        each.get_distribution(torch.tensor(observations), masks).distribution.logits
        for each in (policy, CribPolicy.load(tmp_path / "policy.pth"))
    )
    assert torch.equal(ours, theirs)


def test_statistics_that_a_saved_model_never_had_are_refused(tmp_path):
    env = VecNormalize(make_vec_env(n_envs=2, seed=0))
    trained(env).save(tmp_path / "normalised")
    with pytest.raises(CribError, match="needs the statistics"):
        to_agent(MaskablePPO.load(tmp_path / "normalised"), VecNormalize(make_vec_env()))
    trained(make_vec_env(n_envs=2, seed=0)).save(tmp_path / "plain")
    with pytest.raises(CribError, match="without normalising"):
        to_agent(MaskablePPO.load(tmp_path / "plain"), env)


@pytest.mark.parametrize(("env", "env_args"), [(GRID, {}), ("Cribbage-v0", {"players": 3})])
def test_a_saved_models_sizes_tell_its_game(tmp_path, env, env_args):
    game = make_vec_env(env, **env_args)
    MaskablePPO("MlpPolicy", game).save(tmp_path / "model")
    path = crib("export", tmp_path / "model").out.strip()
    for agent in (crib_agents.load(path), to_agent(MaskablePPO.load(tmp_path / "model"))):
        assert agent.rules == game.episodes.rules
    assert crib("export", path).refuses("is not a Stable-Baselines3 model")
    assert crib("export", ".").refuses("give the file that model.save() wrote")


def test_the_delegate_is_the_one_that_played_though_its_file_has_gone(tmp_path):
    path = tmp_path / "discarder.safetensors"
    (discarder := to_agent(MaskablePPO("MlpPolicy", make_vec_env()))).save(path)
    model = MaskablePPO("MlpPolicy", make_vec_env(phase="peg", delegate=path))
    path.unlink()
    assert to_agent(model).delegate.digest == discarder.digest
