"""Converts a dense network to an agent that can be saved. This module does not import torch."""

from collections.abc import Iterable, Iterator
from copy import deepcopy
from typing import Any

import numpy as np

from crib_env.arrays import Array
from crib_env.checks import CribError, brief, check_choice, check_flag, check_list, errors_at
from crib_env.games import game_of_network
from crib_env.players.agent_file import NetworkAgent
from crib_env.players.networks import LayerNorm, Mlp
from crib_env.players.policies.policy import as_numbers

TORCH_ACTIVATIONS = {
    "Tanh": "tanh",
    "ReLU": "relu",
    "LeakyReLU": "leaky_relu",
    "ELU": "elu",
    "SiLU": "silu",
    "Sigmoid": "sigmoid",
    "GELU": "gelu",
}
_IDLE = {"Identity", "Flatten", "Dropout"}
"""The torch modules that change nothing when a network is in evaluation mode."""
_ANY_NETWORK = "crib_agents.from_policy takes any network, though it cannot be saved"


def from_weights(
    layers: Iterable[Any],
    activation: str,
    env: str | None = None,
    observation: str | None = None,
    *,
    layer_norms: Iterable[Any] | None = None,
    eps: float = 1e-5,
    sample: bool = False,
    **env_args: Any,
) -> NetworkAgent:
    """Make an agent from the weights of dense layers. Its `save(path)` writes an agent file.

    Args:
        layers: A (weights, biases) pair for each layer, or all of these in one list. The last layer
            gives a score for each action. Weights are all (inputs, outputs), as in JAX and Keras,
            or all (outputs, inputs), as in torch; their shapes tell which.
        activation: Between layers: "tanh", "relu", "leaky_relu", "elu", "silu", "sigmoid", "gelu",
            or "gelu_tanh", which is JAX's default GELU.
        env: The game's environment id. By default it is inferred from the network's input size.
        observation: The kind of observation, as for `gym.make`. By default it is also inferred.
        layer_norms: For each layer but the last, the (scale, bias) of a LayerNorm between it and
            the activation.
        eps: What each LayerNorm adds to the variance: 1e-5 in torch, and 1e-6 in Flax.
        sample: Sample from the softmax of the scores, in place of taking the best legal action.
        **env_args: The game's arguments, such as `players`.
    """
    pairs = _pairs("layers", layers)
    if not pairs or any(weights.ndim != 2 or biases.ndim != 1 for weights, biases in pairs):
        raise CribError("each of layers must be a matrix of weights and then a vector of biases")
    # Transpose weights that are (outputs, inputs). A non-square layer always reveals the layout.
    if not all(weights.shape[1] == len(biases) for weights, biases in pairs):
        if not all(len(weights) == len(biases) for weights, biases in pairs):
            shapes = ", ".join(f"{weights.shape} + {biases.shape}" for weights, biases in pairs)
            raise CribError(
                "the weights must be all (inputs, outputs) or all (outputs, inputs), with a bias "
                f"for each output; their shapes are {shapes}"
            )
        pairs = [(weights.T, biases) for weights, biases in pairs]
    listed = [] if layer_norms is None else _pairs("layer_norms", layer_norms)
    if layer_norms is not None and len(listed) != len(pairs) - 1:
        raise CribError(f"layer_norms needs {len(pairs) - 1} pairs, not {len(listed)}")
    norms = {(k, "output_norm"): LayerNorm(*p, as_numbers([eps])) for k, p in enumerate(listed)}
    return _agent(Mlp(tuple(pairs), activation, None, norms), env, env_args, observation, sample)


def from_torch(
    network: Any,
    env: str | None = None,
    observation: str | None = None,
    *,
    sample: bool = False,
    **env_args: Any,
) -> NetworkAgent:
    """Make an agent from a copy of a torch network. Its `save(path)` writes an agent file.

    The copy is checked against the network, and refused if their scores differ.

    Args:
        network: A `torch.nn.Sequential` that gives a score for each action. It may hold `Linear`,
            `LayerNorm`, `Dropout`, a last `Softmax`, and one kind of activation: `Tanh`, `ReLU`,
            `LeakyReLU`, `ELU`, `SiLU`, `Sigmoid` or `GELU`.
        env: The game's environment id. By default it is inferred from the network's input size.
        observation: The kind of observation, as for `gym.make`. By default it is also inferred.
        sample: Sample from the softmax of the scores, in place of taking the best legal action.
        **env_args: The game's arguments, such as `players`.
    """
    if not _classes(network) & {"Sequential", "Linear"}:
        raise CribError(
            f"from_torch takes a torch.nn.Sequential, such as a model's actor, not a "
            f"{type(network).__name__}; {_ANY_NETWORK}"
        )
    network = deepcopy(network).cpu().float().eval()
    modules = list(_leaves([network]))
    softmax = _classes(modules[-1]) & {"Softmax", "LogSoftmax"} if modules else set()
    agent = _agent(mlp_of(modules[:-1] if softmax else modules), env, env_args, observation, sample)
    size, rng = agent.rules.observations.sizes[agent.observation], np.random.default_rng(0)
    inputs = rng.random((64, size), np.float32) * (rng.random((64, size)) < 0.1)
    theirs = as_numbers(network(next(network.parameters()).new_tensor(inputs)))
    ours = agent.policy(inputs, np.ones((64, agent.rules.n_actions), np.bool_))
    if softmax:
        ours = ours - np.logaddexp.reduce(ours, axis=1, keepdims=True)
        ours = np.exp(ours) if "Softmax" in softmax else ours
    if ours.shape != theirs.shape or abs(ours - theirs).max() > 1e-3 * abs(theirs).max() + 1e-7:
        raise CribError(f"the network does more than its layers say; {_ANY_NETWORK}")
    return agent


def _agent(
    network: Mlp, env: str | None, env_args: dict[str, Any], observation: str | None, sample: bool
) -> NetworkAgent:
    """Find the game and observation that fit a network's inputs, and validate its weights."""
    rules = game_of_network(inputs := len(network.layers[0][0]), env, env_args)
    sizes = rules.observations.sizes
    if observation is not None:
        sizes = {observation: sizes[check_choice("observation", observation, sizes)]}
    if not (fitting := [kind for kind, size in sizes.items() if size == inputs]):
        wanted = " or ".join(f"{size} ({kind})" for kind, size in sizes.items())
        raise CribError(
            f"the network takes {inputs} inputs, and {rules.id} shows {wanted}; "
            "name the game that it was trained on"
        )
    with errors_at(f"cannot use the network in {rules.id}"):
        network = Mlp.from_tensors(network.tensors(), network.activation, inputs, rules.n_actions)
    return NetworkAgent(network, rules, fitting[0], check_flag("sample", sample))


def mlp_of(modules: Iterable[Any]) -> Mlp:
    """Copy a sequence of torch modules into an `Mlp`, or raise `CribError` if it cannot be one."""
    layers: list[tuple[Array, Array]] = []
    norms: dict[tuple[int, str], LayerNorm] = {}
    activations: list[str] = []
    for module in _leaves(modules):
        depth = len(activations)
        follows_layer = len(layers) > depth
        place = depth, "output_norm" if follows_layer else "input_norm"
        if "Linear" in _classes(module) and (depth, "output_norm") not in norms:
            weights = as_numbers(module.weight).T
            biases = _filled(module.bias, module.out_features, 0)
            if follows_layer:  # Two linear layers with no activation between them merge into one.
                earlier_weights, earlier_biases = layers.pop()
                weights, biases = earlier_weights @ weights, earlier_biases @ weights + biases
            layers.append((weights, biases))
        elif "LayerNorm" in _classes(module) and place not in norms:
            shape = module.normalized_shape
            scale, bias = _filled(module.weight, shape, 1), _filled(module.bias, shape, 0)
            norms[place] = LayerNorm(scale, bias, as_numbers([module.eps]))
        elif follows_layer and (activation := activation_of(module)):
            activations.append(activation)
        else:
            raise CribError(f"an agent file has no place for {brief(module)}; {_ANY_NETWORK}")
    if len(layers) == len(activations):
        raise CribError("the network must end in a Linear layer, with a score for each action")
    if len(kinds := sorted(set(activations)) or ["relu"]) > 1:
        names = " and ".join(kinds)
        raise CribError(f"an agent file has one activation, not {names}; {_ANY_NETWORK}")
    tensors = Mlp(tuple(layers), kinds[0], None, norms).tensors()
    return Mlp.from_tensors(tensors, kinds[0], len(layers[0][0]), len(layers[-1][1]))


def activation_of(module: Any) -> str | None:
    """Return the name that agent files use for a torch activation, or None if it is unsupported."""
    if getattr(module, "negative_slope", 0.01) != 0.01 or getattr(module, "alpha", 1) != 1:
        return None
    if getattr(module, "approximate", None) == "tanh":
        return "gelu_tanh"
    return next(filter(None, map(TORCH_ACTIVATIONS.get, _classes(module))), None)


def _leaves(modules: Iterable[Any]) -> Iterator[Any]:
    for module in modules:
        if "Sequential" in _classes(module):
            yield from _leaves(module)
        elif not _classes(module) & _IDLE:
            yield module


def _classes(module: Any) -> set[str]:
    """Return the names of the `torch.nn` classes that a module is an instance of."""
    return {c.__name__ for c in type(module).__mro__ if c.__module__.startswith("torch.nn.")}


def _filled(parameter: Any, shape: Any, default: float) -> Array:
    return np.full(shape, float(default)) if parameter is None else as_numbers(parameter)


def _pairs(name: str, items: Any) -> list[tuple[Array, Array]]:
    listed = check_list(name, items, "a list of pairs of arrays")
    if all(isinstance(item, list | tuple) and len(item) == 2 for item in listed):
        listed = [array for pair in listed for array in pair]
    if len(listed) % 2:
        raise CribError(f"{name} must hold its arrays in pairs; give zeros for a missing bias")
    arrays = list(map(as_numbers, listed))
    return list(zip(arrays[::2], arrays[1::2], strict=True))
