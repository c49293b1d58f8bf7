"""The policies' arguments: `inputs`, `features`, `init`, and those that SB3's users expect."""

import gymnasium as gym
import numpy as np
import pytest
import torch
from sb3_contrib import QRDQN, MaskablePPO, RecurrentPPO
from stable_baselines3 import A2C, DQN, PPO

import crib_agents
from crib_env import ENV_IDS, CribError, decode
from crib_env.engine import Episodes
from crib_training import CribPolicy, CribQPolicy, CurveCallback, Soap, make_vec_env, to_agent

GRID, PEGGING = "CribbageGrid-v0", "CribbagePegging-v0"
OPTIONS = {
    PPO: {"n_steps": 16, "n_epochs": 1, "batch_size": 32},
    MaskablePPO: {"n_steps": 16, "n_epochs": 1, "batch_size": 32},
    A2C: {},
    DQN: {"buffer_size": 200, "learning_starts": 8},
}


def make(algorithm=PPO, env="Cribbage-v0", env_args=(), **policy_kwargs):
    rule = "substitute" if algorithm is DQN else "raise"
    games = make_vec_env(env, 2, illegal_action=rule, **dict(env_args))
    policy = CribQPolicy if algorithm is DQN else CribPolicy
    return algorithm(policy, games, seed=0, policy_kwargs=policy_kwargs, **OPTIONS[algorithm])


def positions(rules, observation):
    """Observations and masks from whole games of seeded random play, the same for every kind."""
    games = Episodes(rules.id, 8, observation, **rules.rule_arguments)
    rng, seen, found = np.random.default_rng(0), games.reset(5), []
    for _ in range(50):
        found.append((seen.copy(), games.masks.copy()))
        seen, *_ = games.step((rng.random(games.masks.shape) * games.masks).argmax(axis=1))
        games.restart(np.flatnonzero(games.ended), seen)
    return map(np.concatenate, zip(*found, strict=True))


def makes_the_best_moves_of(agent, model, observation="raw"):
    chosen, _ = model.predict(next(positions(agent.rules, observation)), deterministic=True)
    seen, masks = positions(agent.rules, agent.observation)
    scores = np.where(masks, agent.policy(seen, masks), -np.inf)
    return np.allclose(scores[np.arange(len(seen)), chosen], scores.max(axis=1), 0, 1e-4)


def saved(model, path):
    to_agent(model).save(path := path / "agent.safetensors")
    return crib_agents.load(path)


def makes_fifteen(observations):
    count = decode(observations)["count"].argmax(axis=1)
    features = np.zeros((len(observations), 28, 1))
    features[:, 15:, 0] = count[:, None] + np.minimum(np.arange(1, 14), 10) == 15
    return features


@pytest.mark.parametrize("inputs", ["table", "cards"])
@pytest.mark.parametrize(
    ("algorithm", "env", "env_args"),
    [
        *((PPO, env, {}) for env in ENV_IDS),
        *((DQN, env, {}) for env in ("Cribbage-v0", GRID)),
        (A2C, "Cribbage-v0", {"players": 3}),
        (MaskablePPO, "Cribbage-v0", {"players": 4, "observation": "lookahead"}),
        (MaskablePPO, PEGGING, {"ranks": "A5K", "observation": "features"}),
    ],
    ids=lambda value: getattr(value, "__name__", str(value)),
)
def test_each_choice_of_inputs_trains_and_exports(algorithm, env, env_args, inputs, tmp_path):
    model = make(algorithm, env, env_args, inputs=inputs).learn(64)
    agent = saved(model, tmp_path)
    assert agent.observation == {"table": "lookahead", "cards": "raw"}[inputs]
    assert makes_the_best_moves_of(agent, model, env_args.get("observation", "raw"))


@pytest.mark.parametrize(
    ("env_args", "is_shown"),
    [
        ({}, True),
        ({"episode": "deal"}, False),
        ({"episode": "deal", "start_scores": [(0, 0), (110, 100)]}, True),
    ],
    ids=str,
)
def test_the_score_is_shown_only_where_training_can_teach_its_use(env_args, is_shown):
    agent = to_agent(make(env_args=env_args, inputs="cards"))
    seen, masks = positions(agent.rules, "raw")
    level = seen.copy()
    level[:, 6:12] = 0.5
    assert np.allclose(agent.policy(seen, masks), agent.policy(level, masks)) != is_shown


@pytest.mark.parametrize("inputs", ["summary", "table"])
@pytest.mark.parametrize("algorithm", [PPO, DQN])
def test_the_usual_arguments_are_taken(algorithm, inputs, tmp_path):
    usual = {"activation_fn": torch.nn.Tanh, "ortho_init": True, "net_arch": [16, 8]}
    model = make(algorithm, inputs=inputs, optimizer_class=Soap, **usual).learn(64)
    model.save(tmp_path / "model")
    agent = saved(model, tmp_path)
    assert agent.policy.activation == "tanh"
    assert makes_the_best_moves_of(agent, algorithm.load(tmp_path / "model"))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"inputs": "tabel"}, "did you mean 'table'"),
        ({"input": "table"}, "did you mean 'inputs'"),
        ({"features_extractor_class": torch.nn.Flatten}, '"features"'),
        ({"activation_fn": torch.nn.Softplus}, "activation_fn must be one of"),
        ({"net_arch": []}, r"net_arch=\[64\]"),
        ({"net_arch": {"pi": [8]}}, r"net_arch=\[64\]"),
        ({"env": "CribbageEasy-v0", "inputs": "cards"}, "train it in Cribbage-v0"),
        ({"env": "CribbageEasy-v0", "init": "nash"}, "train it in Cribbage-v0"),
        ({"features": 3}, "features must be a function"),
        ({"features": lambda seen: seen}, r"<lambda> must return the shape .*\(2, 28, k\)"),
        ({"features": lambda seen: np.zeros((2, 28, 0))}, "must return the shape"),
        ({"features": lambda seen: "fifteen"}, "must return an array of floats"),
        ({"features": lambda seen: np.full((2, 28, 1), np.nan)}, "<lambda> gave NaN"),
        ({"init": "expert"}, "not a network of ours"),
        ({"init": "os:getcwd"}, "is no file, folder or name"),
        ({"init": "runs/none"}, "is no file, folder or name"),
        ({"init": "nash", "env_args": {"players": 3}}, "made for 2 players"),
        ({"init": "nash", "activation_fn": torch.nn.Tanh}, "leave out activation_fn"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_argument_is_refused_by_name(arguments, message):
    with pytest.raises(CribError, match=message):
        make(**arguments)


@pytest.mark.parametrize(
    ("algorithm", "policy"),
    [
        *((algorithm, CribPolicy) for algorithm in (DQN, QRDQN, RecurrentPPO)),
        *((algorithm, CribQPolicy) for algorithm in (PPO, A2C, MaskablePPO, QRDQN)),
    ],
)
def test_a_policy_given_to_the_wrong_algorithm_names_the_right_one(algorithm, policy):
    sizes = {"buffer_size": 10} if algorithm in (DQN, QRDQN) else {}
    with pytest.raises(CribError, match="is for PPO, A2C and MaskablePPO, and CribQPolicy is for"):
        algorithm(policy, gym.make("Cribbage-v0"), **sizes)


@pytest.mark.parametrize(("algorithm", "policy"), [(PPO, CribPolicy), (DQN, CribQPolicy)])
def test_playing_every_seat_is_refused_with_the_way_that_works(algorithm, policy):
    sizes = {"buffer_size": 10} if algorithm is DQN else {}
    with pytest.raises(CribError, match="set_opponent"):
        algorithm(policy, gym.make("Cribbage-v0", opponent="self"), **sizes)


@pytest.mark.filterwarnings("ignore:.*torch.jit", "ignore::torch.jit.TracerWarning")
@pytest.mark.parametrize("algorithm", [PPO, DQN])
def test_a_trace_is_refused_as_it_would_play_every_hand_alike(algorithm):
    model = make(algorithm)
    with pytest.raises(CribError, match="to_agent, or model"):
        torch.jit.trace(model.policy, torch.tensor(model.env.reset()))


@pytest.mark.parametrize(
    ("algorithm", "arguments"),
    [(PPO, {}), (A2C, {"inputs": "cards"}), (DQN, {"inputs": "table"}), (PPO, {"init": "nash"})],
)
def test_a_model_with_features_plays_live_and_saved_but_has_no_file(algorithm, arguments, tmp_path):
    model = make(algorithm, features=makes_fifteen, **arguments)
    model.learn(64, CurveCallback(games=2, out=tmp_path / "curve"))
    model.save(path := tmp_path / "model.zip")
    live, stored = (
        crib_agents.tournament({"mine": spec, "bot": "random"}, games=10).matches
        for spec in (model, f"sb3:{path}")
    )
    assert live == stored and (tmp_path / "curve" / "best.zip").exists()
    with pytest.raises(CribError, match="cannot hold a model that has features="):
        to_agent(model)


@pytest.mark.parametrize("inputs", ["summary", "table", "cards"])
def test_a_users_mask_allows_no_illegal_action(inputs):
    policy = make(inputs=inputs).policy
    seen, masks = positions(policy.architecture.rules, "raw")
    chances = policy.get_distribution(torch.tensor(seen), np.ones_like(masks)).distribution.probs
    assert not chances[~masks].any()


def test_a_feature_reaches_its_own_action():
    def marks_an_action(observations):
        # Only this feature tells the fourth discard from the others.
        return np.tile(np.arange(28) == 3, (len(observations), 1))[..., None]

    policy = make(features=marks_an_action).policy
    hands = torch.tensor(make_vec_env(n_envs=64, seed=1).reset())
    policy.optimizer.param_groups[0]["lr"] = 0.02
    for _ in range(50):
        policy.optimizer.zero_grad()
        (-policy.evaluate_actions(hands, torch.full((64,), 3))[1].mean()).backward()
        policy.optimizer.step()
    assert (
        policy.predict(make_vec_env(n_envs=64, seed=2).reset(), deterministic=True)[0] == 3
    ).all()


def test_features_that_go_wrong_later_are_refused_then():
    def ratio(observations):
        in_pegging = decode(observations)["phase"][:, 1, None, None] > 0
        return np.where(in_pegging, np.nan, np.ones((1, 28, 2)))

    with pytest.raises(CribError, match="features=ratio gave NaN"):
        make(features=ratio).learn(64)


def plain_network():
    torch.manual_seed(0)
    modules = (
        torch.nn.Linear(451, 8),
        torch.nn.LayerNorm(8),
        torch.nn.GELU(),
        torch.nn.Linear(8, 28),
    )
    return crib_agents.from_torch(torch.nn.Sequential(*modules))


@pytest.mark.parametrize(
    ("algorithm", "env", "first", "arguments"),
    [
        (PPO, "Cribbage-v0", "nash", {}),
        (PPO, "Cribbage-v0", "ppo", {"inputs": "table", "net_arch": [8]}),
        (A2C, "Cribbage-v0", "nash", {"features": makes_fifteen}),
        (DQN, "Cribbage-v0", "nash", {}),
        (MaskablePPO, PEGGING, "nash", {"inputs": "summary"}),
        (PPO, GRID, "ppo", {}),
        (PPO, "Cribbage-v0", plain_network, {}),
        (PPO, "Cribbage-v0", lambda: to_agent(make().learn(64)), {}),
        (PPO, "Cribbage-v0", lambda: to_agent(make(env="CribbageEasy-v0").learn(64)), {}),
    ],
)
def test_init_starts_with_that_agents_moves_and_then_learns(algorithm, env, first, arguments):
    agent = first() if callable(first) else crib_agents.load(first, env)
    model = make(algorithm, env, init=agent if callable(first) else first, **arguments)
    assert makes_the_best_moves_of(agent, model)
    if "features" not in arguments:
        before = to_agent(model)
        after = to_agent(model.learn(64))
        assert makes_the_best_moves_of(before, make(env=env, init=agent))
        assert makes_the_best_moves_of(after, model)
        assert before.policy.tensors().keys() == after.policy.tensors().keys()
        seen, masks = positions(agent.rules, after.observation)
        assert not np.allclose(before.policy(seen, masks), after.policy(seen, masks))


@pytest.mark.parametrize("algorithm", [PPO, DQN])
def test_a_saved_model_opens_after_the_file_of_its_init_has_gone(algorithm, tmp_path):
    crib_agents.load("ppo").save(first := tmp_path / "first.safetensors")
    model = make(algorithm, init=first).learn(64)
    model.save(tmp_path / "model")
    model.policy.save(tmp_path / "policy.pth")
    first.unlink()
    agent = crib_agents.load(f"sb3:{tmp_path / 'model'}")
    assert agent.rules.id == "Cribbage-v0"
    for copy in (
        algorithm.load(tmp_path / "model"),
        type(model.policy).load(tmp_path / "policy.pth"),
    ):
        assert makes_the_best_moves_of(to_agent(model), copy)


def test_an_agent_of_one_phase_goes_on_only_in_that_phase():
    first = to_agent(make(env_args={"phase": "peg"}))
    assert to_agent(make(env_args={"phase": "peg"}, init=first)).phase == "peg"
    with pytest.raises(CribError, match="plays only the phase 'peg'"):
        make(init=first)
