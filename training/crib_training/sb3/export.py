"""Stable-Baselines3 models as agents that run in NumPy, and make the model's own moves."""

from pathlib import Path
from typing import Any

import numpy as np
from stable_baselines3.common.torch_layers import FlattenExtractor
from torch import nn

from crib_agents.players.conversion import TORCH_ACTIVATIONS, activation_of
from crib_env.arrays import Array
from crib_env.checks import CribError
from crib_env.players.agent_file import NetworkAgent
from crib_env.players.networks import Mlp, Scorer
from crib_env.players.specs import Spec, with_delegate
from crib_training.networks import to_numpy
from crib_training.sb3.fidelity import check_moves
from crib_training.sb3.models import TrainedModel, live_model, saved_model

_ONLY_MLP = (
    "only CribPolicy, CribQPolicy, or an MlpPolicy with one of "
    f"{', '.join(TORCH_ACTIVATIONS.values())} becomes an agent file; any model plays as it is, or "
    "as sb3:model.zip, and crib_agents.from_policy takes any network"
)


class NotConvertible(CribError):
    """A model can play, but no agent file can hold its network."""


def to_agent(
    model: Any,
    env: Any = None,
    *,
    phase: str | None = None,
    delegate: Spec | None = None,
    ignore_wrappers: bool = False,
    **env_args: Any,
) -> NetworkAgent:
    """Copy a model into an agent that plays without torch, and has `save(path)`.

    It plays the model's best legal action. Our policies and MLP policies convert. The statistics
    of `VecNormalize` or `NormalizeObservation` become part of the network. A model whose moves the
    copy would not make is refused.

    Args:
        model: The Stable-Baselines3 model.
        env: The environment that it was trained on, or that environment's id. By default, the
            one that the model has or remembers.
        phase: The one phase that it was trained on, or "both", if the model does not know.
        delegate: Who plays the other phase, in place of the environment's.
        ignore_wrappers: Your word that no wrapper, but for a normaliser, changed its observations
            or actions.
        **env_args: The game's arguments, in place of those that it was trained with.
    """
    said = {"phase": phase, "delegate": delegate, "ignore_wrappers": ignore_wrappers}
    return convert(live_model(model, env, **said, **env_args))


def read_model(
    path: Path, env: str | None = None, statistics: Path | None = None, **options: Any
) -> NetworkAgent:
    """Convert a saved model. This unpickles it and its statistics, which can run code."""
    return convert(saved_model(path, env, statistics, **options))


def convert(trained: TrainedModel) -> NetworkAgent:
    network = network_of(trained.policy)
    if not all(np.isfinite(tensor).all() for tensor in network.tensors().values()):
        raise CribError("the model's weights hold NaN; train again with a lower learning rate")
    if trained.normaliser is not None:
        if isinstance(network, Scorer):
            raise CribError("a scorer adds up its inputs, so train it without normalising them")
        network = trained.normaliser.fold_into(network)
    # Our policies work the features out from a raw observation. Their copies are shown them.
    reader = getattr(trained.policy, "reader", None)
    shown = reader.observation if reader else trained.observation
    check_moves(network, shown, trained)
    agent = NetworkAgent(network, trained.rules, shown, training=trained.training)
    return with_delegate(agent, trained.phase, trained.delegate)


def network_of(policy: Any) -> Mlp | Scorer:
    """A copy of the part of a policy that scores actions."""
    if hasattr(policy, "to_scorer"):
        try:
            return policy.to_scorer()
        except CribError as error:  # It has features of the user's own.
            raise NotConvertible(*error.parts) from None
    if hasattr(policy, "mlp_extractor") and not hasattr(policy, "lstm_actor"):
        modules = [*policy.mlp_extractor.policy_net, policy.action_net]
        return _mlp_of(policy.pi_features_extractor, modules)
    if hasattr(policy, "q_net"):
        return _mlp_of(policy.q_net.features_extractor, list(policy.q_net.q_net))
    raise NotConvertible(_ONLY_MLP)


def _mlp_of(extractor: nn.Module, modules: list[nn.Module]) -> Mlp:
    layers, activations = modules[::2], set(map(activation_of, modules[1::2]))
    is_plain = type(extractor) is FlattenExtractor and all(type(m) is nn.Linear for m in layers)
    if not is_plain or len(activations) > 1 or None in activations:
        raise NotConvertible(_ONLY_MLP)
    return Mlp(tuple(map(_to_numpy, layers)), next(iter(activations), None) or "relu")


def _to_numpy(layer: Any) -> tuple[Array, Array]:
    bias = layer.weight.new_zeros(layer.out_features) if layer.bias is None else layer.bias
    return to_numpy(layer.weight, bias)
