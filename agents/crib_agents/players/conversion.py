"""Converts a dense network to an agent that can be saved, without importing torch."""

from collections.abc import Iterable, Iterator
from copy import deepcopy
from typing import Any

import numpy as np

from crib_env.arrays import Array, as_array
from crib_env.checks import CribError, brief, check_choice, check_flag, check_list, errors_at
from crib_env.games import OBSERVATIONS, game_of_network
from crib_env.players.agent_file import NetworkAgent
from crib_env.players.networks import Mlp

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
"""The torch modules that change nothing when a network is only evaluated."""
_SOFTMAXES = {"Softmax", "LogSoftmax"}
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
    """An agent from the weights of dense layers. Its `save(path)` writes an agent file.

    Args:
        layers: A (weights, biases) pair for each layer, or all of these in one list. The last layer
            gives a score for each action. Weights are all (inputs, outputs), as in JAX and Keras,
            or all (outputs, inputs), as in torch; their shapes tell which.
        activation: Between layers: "tanh", "relu", "leaky_relu", "elu", "silu", "sigmoid", "gelu",
            or "gelu_tanh", which is JAX's default GELU.
        env: The game's environment id. By default, the game whose size the first layer takes.
        observation: Its kind, as for `gym.make`. By default, the first layer's size tells.
        layer_norms: For each layer but the last, the (scale, bias) of a LayerNorm between it and
            the activation.
        eps: What those add to the variance: 1e-5 in torch, and 1e-6 in Flax.
        sample: Draw by the softmax of the scores, in place of taking the best legal action.
        **env_args: The game's arguments, such as `players`.
    """
    pairs = _pairs("layers", layers)
    if not pairs or any(weights.ndim != 2 or biases.ndim != 1 for weights, biases in pairs):
        raise CribError("each of layers must be a matrix of weights and then a vector of biases")
    # The weights may be stored either way round. No game has as many actions as inputs, so only one
    # way fits.
    if not all(weights.shape[1] == len(biases) for weights, biases in pairs):
        if not all(len(weights) == len(biases) for weights, biases in pairs):
            shapes = ", ".join(f"{weights.shape} + {biases.shape}" for weights, biases in pairs)
            raise CribError(
                "the weights must be all (inputs, outputs) or all (outputs, inputs), with a bias "
                f"for each output; their shapes are {shapes}"
            )
        pairs = [(weights.T, biases) for weights, biases in pairs]
    tensors: dict[str, Array] = {}
    for depth, (weights, biases) in enumerate(pairs):
        tensors |= {f"{depth}.weight": weights, f"{depth}.bias": biases}
    if layer_norms is not None:
        norms = _pairs("layer_norms", layer_norms)
        if len(norms) != len(pairs) - 1:
            raise CribError(f"layer_norms needs {len(pairs) - 1} pairs, not {len(norms)}")
        for depth, norm in enumerate(norms):
            tensors |= _norm(f"{depth}.output_norm", *norm, eps)
    return _agent(tensors, activation, env, env_args, observation, sample)


def from_torch(
    network: Any,
    env: str | None = None,
    observation: str | None = None,
    *,
    sample: bool = False,
    **env_args: Any,
) -> NetworkAgent:
    """An agent from a copy of a torch network's weights. Its `save(path)` writes an agent file.

    The copy is checked against the network, and refused if their scores differ.

    Args:
        network: A `torch.nn.Sequential` that gives a score for each action. It may hold `Linear`,
            `LayerNorm`, `Dropout`, a last `Softmax`, and one kind of activation: `Tanh`, `ReLU`,
            `LeakyReLU`, `ELU`, `SiLU`, `Sigmoid` or `GELU`.
        env: The game's environment id. By default, the game whose size the first layer takes.
        observation: Its kind, as for `gym.make`. By default, the first layer's size tells.
        sample: Draw by the softmax of the scores, in place of taking the best legal action.
        **env_args: The game's arguments, such as `players`.
    """
    if not _classes(network) & {"Sequential", "Linear"}:
        raise CribError(
            f"from_torch takes a torch.nn.Sequential, such as a model's actor, not a "
            f"{type(network).__name__}; {_ANY_NETWORK}"
        )
    network = deepcopy(network).cpu().float().eval()
    modules = list(_leaves(network))
    softmax = _classes(modules.pop()) if modules and _classes(modules[-1]) & _SOFTMAXES else set()
    agent = _agent(*_read_modules(modules), env, env_args, observation, sample)
    rules = agent.rules
    size, rng = rules.observations.sizes[agent.observation], np.random.default_rng(0)
    inputs = rng.random((64, size), np.float32) * (rng.random((64, size)) < 0.1)
    theirs = _numbers(network(next(network.parameters()).new_tensor(inputs)))
    ours = agent.policy(inputs, np.ones((64, rules.n_actions), np.bool_))
    if softmax:
        ours = ours - np.logaddexp.reduce(ours, axis=1, keepdims=True)
        ours = np.exp(ours) if "Softmax" in softmax else ours
    if ours.shape != theirs.shape or abs(ours - theirs).max() > 1e-3 * abs(theirs).max() + 1e-7:
        raise CribError(f"the network does more than its layers say; {_ANY_NETWORK}")
    return agent


def _agent(
    tensors: dict[str, Array],
    activation: str,
    env: str | None,
    env_args: dict[str, Any],
    observation: str | None,
    sample: bool,
) -> NetworkAgent:
    rules = game_of_network(inputs := len(tensors["0.weight"]), env, env_args)
    sizes = rules.observations.sizes
    kinds = (
        sizes if observation is None else [check_choice("observation", observation, OBSERVATIONS)]
    )
    if not (fitting := [kind for kind in kinds if sizes[kind] == inputs]):
        wanted = " or ".join(f"{sizes[kind]} ({kind})" for kind in kinds)
        raise CribError(
            f"the network takes {inputs} inputs, and {rules.id} shows {wanted}; "
            "name the game that it was trained on"
        )
    with errors_at(f"cannot use the network in {rules.id}"):
        network = Mlp.from_tensors(tensors, activation, inputs, rules.n_actions)
    return NetworkAgent(network, rules, fitting[0], check_flag("sample", sample))


def _read_modules(modules: list[Any]) -> tuple[dict[str, Array], str]:
    """Convert torch modules to an agent file's tensors, and return those with the activation."""
    tensors: dict[str, Array] = {}
    activations, depth = [], 0
    for module in modules:
        classes, awaits_layer = _classes(module), f"{depth}.weight" not in tensors
        norm = f"{depth}.{'input' if awaits_layer else 'output'}_norm"
        if "Linear" in classes and f"{depth}.output_norm.eps" not in tensors:
            weights = _numbers(module.weight).T
            biases = np.zeros(weights.shape[1]) if module.bias is None else _numbers(module.bias)
            # Two linear layers with no activation between them are merged into one.
            if not awaits_layer:
                biases = tensors[f"{depth}.bias"] @ weights + biases
                weights = tensors[f"{depth}.weight"] @ weights
            tensors |= {f"{depth}.weight": weights, f"{depth}.bias": biases}
        elif "LayerNorm" in classes and f"{norm}.eps" not in tensors:
            shape = module.normalized_shape
            scale = np.ones(shape) if module.weight is None else _numbers(module.weight)
            bias = np.zeros(shape) if module.bias is None else _numbers(module.bias)
            tensors |= _norm(norm, scale, bias, module.eps)
        elif (activation := activation_of(module)) and not awaits_layer:
            activations.append(activation)
            depth += 1
        else:
            raise CribError(f"an agent file has no place for {brief(module)}; {_ANY_NETWORK}")
    if f"{depth}.weight" not in tensors:
        raise CribError("the network must end in a Linear layer, with a score for each action")
    if len(kinds := sorted(set(activations))) > 1:
        raise CribError(
            f"an agent file has one activation, not {' and '.join(kinds)}; {_ANY_NETWORK}"
        )
    return tensors, kinds[0] if kinds else "relu"


def activation_of(module: Any) -> str | None:
    """An agent file's name for a torch activation, if it has one."""
    if getattr(module, "negative_slope", 0.01) != 0.01 or getattr(module, "alpha", 1) != 1:
        return None
    if getattr(module, "approximate", None) == "tanh":
        return "gelu_tanh"
    return next(
        (TORCH_ACTIVATIONS[name] for name in _classes(module) if name in TORCH_ACTIVATIONS), None
    )


def _leaves(module: Any) -> Iterator[Any]:
    if "Sequential" in _classes(module):
        for child in module:
            yield from _leaves(child)
    elif not _classes(module) & _IDLE:
        yield module


def _classes(module: Any) -> set[str]:
    """The names of the torch classes that it is an instance of."""
    return {c.__name__ for c in type(module).__mro__ if c.__module__.startswith("torch.nn.")}


def _norm(name: str, scale: Array, bias: Array, eps: float) -> dict[str, Array]:
    return {f"{name}.weight": scale, f"{name}.bias": bias, f"{name}.eps": _numbers([eps])}


def _pairs(name: str, items: Any) -> list[tuple[Array, Array]]:
    listed = check_list(name, items, "a list of pairs of arrays")
    if all(isinstance(item, list | tuple) and len(item) == 2 for item in listed):
        listed = [array for pair in listed for array in pair]
    if len(listed) % 2:
        raise CribError(f"{name} must hold its arrays in pairs; give zeros for a missing bias")
    arrays = list(map(_numbers, listed))
    return list(zip(arrays[::2], arrays[1::2], strict=True))


def _numbers(array: Any) -> Array:
    try:
        return as_array(array, np.float64)
    except (TypeError, ValueError):
        raise CribError(f"expected an array of numbers, not {brief(array)}") from None
