"""Stable-Baselines3 models as agents that run in NumPy, and make the model's own moves."""

import pickle
import zipfile
from collections.abc import Mapping
from math import prod
from pathlib import Path
from typing import Any

import numpy as np
from gymnasium import spaces
from stable_baselines3.common.save_util import load_from_zip_file
from stable_baselines3.common.torch_layers import FlattenExtractor
from stable_baselines3.common.vec_env import VecNormalize
from torch import nn

from crib_agents.conversion import TORCH_ACTIVATIONS, activation_of, game_of_network
from crib_env.arrays import Array
from crib_env.checks import CribError, brief
from crib_env.games import Rules
from crib_env.players.agent_file import NetworkAgent
from crib_env.players.networks import Mlp, Scorer
from crib_env.players.specs import Spec, with_delegate
from crib_env.storage.files import read_bytes
from crib_training.networks import to_numpy
from crib_training.sb3.fidelity import Positions
from crib_training.sb3.policy import ScorerPolicy
from crib_training.sb3.wrappers import Normaliser, check_wrappers, episodes_of, normaliser_of

_MAX_BYTES = 256 << 20
_ONLY_MLP = (
    f"only an MlpPolicy converts, with one of {', '.join(TORCH_ACTIVATIONS.values())}; "
    "crib_agents.from_policy takes any network"
)


def to_agent(
    model: Any,
    env: Any = None,
    *,
    phase: str | None = None,
    delegate: Spec | None = None,
    **env_args: Any,
) -> NetworkAgent:
    """A frozen copy of a model, which plays its best legal action and has `save(path)`.

    MaskablePPO, PPO, A2C and DQN with an MLP policy all convert. The statistics of `VecNormalize`
    or `NormalizeObservation` become part of the network. A model whose moves the copy would not
    make is refused.

    Args:
        model: The Stable-Baselines3 model.
        env: The environment that it was trained on, or that environment's id. By default the
            model's own, or failing that the game that the model's sizes fit.
        phase: The one phase that it was trained on, if no environment says so.
        delegate: Who plays the other phase, in place of the environment's.
        **env_args: With an id, the game's arguments.
    """
    if not hasattr(model, "policy"):
        raise CribError(f"to_agent takes a Stable-Baselines3 model, not {brief(model)}")
    given = None if env is None or isinstance(env, str | Rules) else env
    envs = [each for each in (given, model.get_env()) if each is not None]
    if given is not None and episodes_of(given) is None:
        raise CribError(f"env must be one of our environments or its id, not {brief(env)}")
    games = [game for game in map(episodes_of, envs) if game is not None]
    if isinstance(env, Rules):
        rules = env
    elif given is not None or (games and env is None and not env_args):
        rules = games[0].rules
    else:
        rules = _game_of(model.policy, env, env_args)
    if trained_on := next((game for game in games if game.phase is not None), None):
        phase, delegate = phase or trained_on.phase, delegate or trained_on.delegate

    positions = _positions_for(model.policy, rules)
    normaliser = next(filter(None, map(normaliser_of, envs)), None)
    tried = [check_wrappers(each, rules, positions.observation) for each in envs]
    if not (model.get_env() and all(tried)):
        fix = "give to_agent that env, with its statistics"
        fix = fix if all(tried) else "put VecNormalize in its place"
        _check_inputs(positions, model.policy, vars(model), normaliser, fix)
    training = {"algorithm": type(model).__name__, "steps": model.num_timesteps, "seed": model.seed}
    agent = _convert(model.policy, model, positions, normaliser, training)
    if phase is None and model.get_env() is None:
        _check_phases(positions, model.policy.optimizer.state, normaliser, "phase={!r}")
    return _seat(agent, phase, delegate)


def read_model(
    path: Path,
    env: str | None = None,
    statistics: Path | None = None,
    *,
    phase: str | None = None,
    delegate: Spec | None = None,
    **env_args: Any,
) -> NetworkAgent:
    """The agent in a saved model, with the `statistics` that `VecNormalize.save` wrote.

    This unpickles both files, which can run code.
    """
    policy, data, weights = _load(path)
    positions = _positions_for(policy, _game_of(policy, env, env_args))
    normaliser = None if statistics is None else _read_statistics(statistics, policy)
    fix = "add --vec-normalize with the file that VecNormalize.save wrote, or use to_agent"
    _check_inputs(positions, policy, data, normaliser, fix)
    training = {"steps": data.get("num_timesteps"), "seed": data.get("seed")}
    agent = _convert(policy, policy, positions, normaliser, training)
    if phase is None:
        optimiser = weights.get("policy.optimizer", {}).get("state", {})
        _check_phases(positions, optimiser, normaliser, "--env-arg phase={}")
    return _seat(agent, phase, delegate)


def _load(path: Path) -> tuple[Any, dict[str, Any], dict[str, Any]]:
    if not zipfile.is_zipfile(path):
        problem = "is not a Stable-Baselines3 model" if path.exists() else "does not exist"
        raise CribError(f"{path} {problem}; give the file that model.save() wrote")
    try:
        data, weights, _ = load_from_zip_file(path, device="cpu")
        assert data is not None
        spaces_used = data["observation_space"], data["action_space"]
        policy = data["policy_class"](*spaces_used, lambda _: 0.0, **data["policy_kwargs"])
        policy.load_state_dict(weights["policy"])
    except Exception as error:
        raise CribError(
            f"{path} does not load as a Stable-Baselines3 model ({brief(error)}); "
            "give the file that model.save() wrote"
        ) from error
    return policy, data, weights


def _read_statistics(path: Path, policy: Any) -> Normaliser | None:
    content = read_bytes(path, _MAX_BYTES)
    try:
        wrapper = pickle.loads(content)
    except Exception:
        wrapper = None
    if not isinstance(wrapper, VecNormalize):
        raise CribError(f"{path} is not a file that VecNormalize.save wrote")
    if wrapper.observation_space.shape != policy.observation_space.shape:
        raise CribError(f"{path} is for observations of another shape; give this model's own")
    return Normaliser.of(wrapper)


def _game_of(policy: Any, env: str | None, env_args: dict[str, Any]) -> Rules:
    inputs = prod(policy.observation_space.shape or ())
    return game_of_network(inputs, env, env_args)


def _positions_for(policy: Any, rules: Rules) -> Positions:
    kinds = {(size,): kind for kind, size in rules.observation_sizes.items()}
    shape = policy.observation_space.shape
    if shape not in kinds or policy.action_space != spaces.Discrete(rules.n_actions):
        raise CribError(
            f"the model has observations of shape {shape} and actions {policy.action_space}, which "
            f"do not fit {rules.id} with {rules.seats} seat(s); name the game it was trained on, "
            "and train without wrappers that change either"
        )
    return Positions.of(rules, kinds[shape])


def _check_inputs(
    positions: Positions,
    policy: Any,
    memory: Mapping[str, Any],
    normaliser: Normaliser | None,
    fix: str,
) -> None:
    """For wrappers that are out of reach, go by what the model remembers of its inputs."""

    def are_the_games(name: str) -> bool:
        return memory.get(name) is None or positions.could_show(memory[name])

    space = policy.observation_space
    is_ours = (space.low == 0).all() and (space.high == 1).all()
    if normaliser is None:
        if not (is_ours and are_the_games("_last_obs")):
            raise CribError(
                f"the model was not shown the observations of {positions.rules.id} as they are, so "
                f"a wrapper such as VecNormalize or NormalizeObservation changed them; {fix}"
            )
    elif memory.get("_last_obs") is not None and are_the_games("_last_obs"):
        raise CribError("the model saw its observations without normalising; leave that out")
    elif normaliser.is_vec_normalize and not (is_ours and are_the_games("_last_original_obs")):
        raise CribError(
            "a wrapper inside VecNormalize changed the model's observations, and an agent file "
            "cannot; train without it, or give it with the model to crib_agents.from_policy"
        )


def _check_phases(
    positions: Positions, optimiser: Any, normaliser: Normaliser | None, argument: str
) -> None:
    if phase := positions.only_phase(optimiser.values(), normaliser):
        raise CribError(
            f"the model was trained on one phase only; add {argument.format(phase)}, "
            "and likewise its delegate if that was not heuristic"
        )


def _seat(agent: NetworkAgent, phase: str | None, delegate: Spec | None) -> NetworkAgent:
    if phase is None and delegate is not None:
        raise CribError("delegate plays the other phase, so it needs a phase")
    return with_delegate(agent, phase, delegate)


def _convert(
    policy: Any,
    model: Any,
    positions: Positions,
    normaliser: Normaliser | None,
    training: dict[str, Any],
) -> NetworkAgent:
    network = network_of(policy)
    if not all(np.isfinite(tensor).all() for tensor in network.tensors().values()):
        raise CribError("the model's weights hold NaN; train again with a lower learning rate")
    if normaliser is not None:
        if isinstance(network, Scorer):
            raise CribError("a scorer adds up its inputs, so train it without normalising them")
        network = normaliser.fold_into(network)
    positions.check_moves(network, model, normaliser)
    return NetworkAgent(network, positions.rules, positions.observation, training=training)


def network_of(policy: Any) -> Mlp | Scorer:
    """A copy of the part of a policy that scores actions."""
    if isinstance(policy, ScorerPolicy):
        return policy.to_scorer()
    if hasattr(policy, "mlp_extractor") and not hasattr(policy, "lstm_actor"):
        modules = [*policy.mlp_extractor.policy_net, policy.action_net]
        return _mlp_of(policy.pi_features_extractor, modules)
    if hasattr(policy, "q_net"):
        return _mlp_of(policy.q_net.features_extractor, list(policy.q_net.q_net))
    raise CribError(_ONLY_MLP)


def critic_of(policy: Any) -> Mlp:
    """A copy of the part of an actor-critic policy that values positions."""
    last = policy.value_net if isinstance(policy, ScorerPolicy) else [policy.value_net]
    return _mlp_of(policy.vf_features_extractor, [*policy.mlp_extractor.value_net, *last])


def _mlp_of(extractor: nn.Module, modules: list[nn.Module]) -> Mlp:
    layers, activations = modules[::2], set(map(activation_of, modules[1::2]))
    is_plain = type(extractor) is FlattenExtractor and all(type(m) is nn.Linear for m in layers)
    if not is_plain or len(activations) > 1 or None in activations:
        raise CribError(_ONLY_MLP)
    return Mlp(tuple(map(_to_numpy, layers)), next(iter(activations), None) or "relu")


def _to_numpy(layer: Any) -> tuple[Array, Array]:
    bias = layer.weight.new_zeros(layer.out_features) if layer.bias is None else layer.bias
    return to_numpy(layer.weight, bias)
