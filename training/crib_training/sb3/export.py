"""Stable-Baselines3 models as agents that run in NumPy."""

import zipfile
from pathlib import Path
from typing import Any

from gymnasium import spaces
from stable_baselines3.common.save_util import load_from_zip_file
from stable_baselines3.common.torch_layers import FlattenExtractor
from torch import nn

from crib_env.checks import CribError, brief
from crib_env.engine import Mlp, NetworkAgent, Rules, Scorer, make_rules
from crib_training.networks import to_numpy
from crib_training.sb3.policy import ScorerPolicy

_ACTIVATIONS = {
    nn.Tanh: "tanh",
    nn.ReLU: "relu",
    nn.LeakyReLU: "leaky_relu",
    nn.ELU: "elu",
    nn.SiLU: "silu",
    nn.Sigmoid: "sigmoid",
}


def to_agent(model: Any, env: Any = "Cribbage-v0", **env_args: Any) -> NetworkAgent:
    """A frozen copy of a model, which plays its best legal action and has `save(path)`.

    MaskablePPO, PPO, A2C and DQN with an MLP policy all convert.

    Args:
        model: The Stable-Baselines3 model.
        env: The environment that it was trained on, or that environment's id.
        **env_args: With an id, the game's arguments.
    """
    if not hasattr(model, "policy"):
        raise CribError(f"to_agent takes a Stable-Baselines3 model, not {brief(model)}")
    if getattr(model.get_vec_normalize_env(), "norm_obs", False):
        raise CribError(
            "the model saw observations through VecNormalize; ours already lie in [0, 1], "
            "so train with norm_obs=False"
        )
    training = {"algorithm": type(model).__name__, "steps": model.num_timesteps, "seed": model.seed}
    return _agent_of(model.policy, _rules_of(env, env_args), training)


def read_model(path: Path, env: str = "Cribbage-v0", **env_args: Any) -> NetworkAgent:
    """The agent in a saved model. This unpickles parts of the file, which can run code."""
    rules = make_rules(env, **env_args)
    if not zipfile.is_zipfile(path):
        problem = "is not a zip" if path.exists() else "does not exist"
        raise CribError(f"{path} {problem}; give the file that model.save() wrote")
    try:
        data, weights, _ = load_from_zip_file(path, device="cpu")
        assert data is not None
        spaces_used = data["observation_space"], data["action_space"]
        policy = data["policy_class"](*spaces_used, lambda _: 0.0, **data["policy_kwargs"])
        policy.load_state_dict(weights["policy"])
    except Exception as error:
        raise CribError(
            f"{path} is not a Stable-Baselines3 model that loads: {brief(error)}"
        ) from error
    return _agent_of(policy, rules, {"steps": data.get("num_timesteps"), "seed": data.get("seed")})


def _rules_of(env: Any, env_args: dict[str, Any]) -> Rules:
    if isinstance(env, str):
        return make_rules(env, **env_args)
    if isinstance(env, Rules):
        return env
    try:
        inner = env.unwrapped
        return (
            inner.episodes if hasattr(inner, "episodes") else inner.get_attr("episodes", 0)[0]
        ).rules
    except AttributeError:
        raise CribError(
            f"env must be one of our environments or its id, not {brief(env)}"
        ) from None


def _agent_of(policy: Any, rules: Rules, training: dict[str, Any]) -> NetworkAgent:
    kinds = {(size,): kind for kind, size in rules.observation_sizes.items()}
    shape = policy.observation_space.shape
    if shape not in kinds or policy.action_space != spaces.Discrete(rules.n_actions):
        raise CribError(
            f"the model has observations of shape {shape} and actions {policy.action_space}, which "
            f"do not fit {rules.id} with {rules.seats} seat(s); name the game it was trained on"
        )
    return NetworkAgent(_network_of(policy), rules, kinds[shape], training=training)


def _network_of(policy: Any) -> Mlp | Scorer:
    if isinstance(policy, ScorerPolicy):
        return policy.to_scorer()
    if hasattr(policy, "mlp_extractor"):
        extractor, modules = (
            policy.pi_features_extractor,
            [*policy.mlp_extractor.policy_net, policy.action_net],
        )
    elif hasattr(policy, "q_net"):
        extractor, modules = policy.q_net.features_extractor, list(policy.q_net.q_net)
    else:
        extractor, modules = None, []
    layers, activations = modules[::2], {_ACTIVATIONS.get(type(module)) for module in modules[1::2]}
    is_mlp = type(extractor) is FlattenExtractor and all(
        type(layer) is nn.Linear for layer in layers
    )
    if not is_mlp or len(activations) > 1 or None in activations or hasattr(policy, "lstm_actor"):
        raise CribError(
            f"only an MlpPolicy converts, with one of {', '.join(_ACTIVATIONS.values())}; "
            "crib_agents.from_policy takes any network"
        )
    activation = next(iter(activations), None) or "relu"
    return Mlp(tuple(to_numpy(layer.weight, layer.bias) for layer in layers), activation)
