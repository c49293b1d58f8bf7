"""The torch networks that learners train, and their copies for agent files."""

import os
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import partial
from typing import Any

import torch
from stable_baselines3.common.torch_layers import create_mlp
from torch import Tensor, nn

from crib_agents.players.conversion import TORCH_ACTIVATIONS
from crib_env.arrays import Array, as_array
from crib_env.checks import CribError, brief, errors_at
from crib_env.games import Rules
from crib_env.players.agent_file import NetworkAgent
from crib_env.players.networks import ActionFeatures, Mlp, Scorer
from crib_env.players.specs import SpecKind, parse_spec, resolve
from crib_training.action_features import Head

ACTIVATIONS: dict[str, Callable[[], nn.Module]] = {
    **{name: getattr(nn, class_name) for class_name, name in TORCH_ACTIVATIONS.items()},
    "relu": partial(nn.ReLU, inplace=True),
    "gelu_tanh": partial(nn.GELU, "tanh"),
}
"""The torch module for each activation that an agent file may name."""
_LOWEST_INPUT = 8
"""Scaled inputs are never below -8, so after adding 8 they pass through a ReLU unchanged."""
_making_networks = threading.RLock()


@contextmanager
def private_torch(seed: int) -> Iterator[None]:
    """In this context, new networks are float32 and get their first weights from `seed`.

    Torch's global generator and default type are changed for that, and restored afterwards.
    """
    with _making_networks, torch.random.fork_rng(devices=[]), ExitStack() as restore:
        restore.callback(torch.set_default_dtype, torch.get_default_dtype())
        torch.set_default_dtype(torch.float32)
        torch.default_generator.manual_seed(seed)
        yield


def layers(inputs: int, hidden: Sequence[int], activation: str) -> nn.Sequential:
    """Return dense layers that end in one output, with the activation between them."""
    return nn.Sequential(*create_mlp(inputs, 1, list(hidden), ACTIVATIONS[activation]))  # type: ignore[arg-type]


class HeadNetwork(nn.Module):
    """An MLP that scores one action from its inputs. Its first layer also scales those inputs."""

    def __init__(self, head: Head, hidden: Sequence[int], activation: str = "relu") -> None:
        super().__init__()
        self.features, self.output_gain = head.features, head.output_gain
        self.activation, self.activate = activation, ACTIVATIONS[activation]()
        width = len(head.gains)
        self.first = nn.Linear(width, max(hidden[0] - len(head.knots), 1))
        direct = width if head.direct_gain else 0
        units = self.first.out_features + len(head.knots) + direct
        self.rest = layers(units, hidden[1:], activation)
        self.gains = nn.Buffer(torch.from_numpy(head.gains))
        self.centres = nn.Buffer(torch.from_numpy(head.centres))
        # Each of `head.knots` is a threshold on one input, and gets a hidden unit with fixed
        # weights. Its output is 1 when that input is 0, and falls linearly to 0 at the threshold.
        ramps = torch.zeros(len(head.knots), width)
        for unit, (place, knot) in enumerate(head.knots):
            ramps[unit, place] = -1 / knot
        # For a skip connection, each input is copied to a hidden unit with fixed weights. A large
        # bias keeps that unit positive, so that the ReLU passes it unchanged.
        passed = head.direct_gain * self.gains.diag()[:direct]
        biases = torch.ones(len(ramps)), head.direct_gain * _LOWEST_INPUT - passed @ self.centres
        self.fixed_weight = nn.Buffer(torch.cat([ramps, passed]), persistent=False)
        self.fixed_bias = nn.Buffer(torch.cat(biases), persistent=False)

    def first_layer(self) -> tuple[Tensor, Tensor]:
        weight = self.first.weight * self.gains
        bias = self.first.bias - weight @ self.centres
        return torch.cat([weight, self.fixed_weight]), torch.cat([bias, self.fixed_bias])

    def forward(self, inputs: Tensor) -> Tensor:
        scores = self.rest(self.activate(nn.functional.linear(inputs, *self.first_layer())))[:, 0]
        return scores if self.output_gain == 1 else self.output_gain * scores

    def to_mlp(self) -> Mlp:
        weights = self.first_layer(), *_weights_of(self.rest)
        return Mlp(_to_numpy(weights, self.output_gain), self.activation)


class CopiedNetwork(nn.Module):
    """A trainable copy of a network from an agent file, with its outputs times `output_gain`.

    If it scores one action at a time, `features` computes each action's inputs. If `features` is
    None, it is a plain MLP from an observation to every action's score.
    """

    def __init__(self, mlp: Mlp, features: ActionFeatures | None, output_gain: float = 1.0) -> None:
        super().__init__()
        self.features, self.original, self.output_gain = features, mlp, output_gain
        self.activate = ACTIVATIONS[mlp.activation]()
        self.layers = nn.ModuleList(nn.Linear(*weight.shape) for weight, _ in mlp.layers)
        for layer, (weight, bias) in zip(self.layers, mlp.layers, strict=True):
            layer.load_state_dict({"weight": torch.tensor(weight.T), "bias": torch.tensor(bias)})
        self.log_scale: Tensor | None = None

    def freeze(self) -> None:
        """Freeze the weights, and learn only a positive multiplier for the outputs."""
        self.layers.requires_grad_(False)
        self.log_scale = nn.Parameter(torch.zeros(1))

    @property
    def _gain(self) -> Tensor | float:
        return self.output_gain if self.log_scale is None else self.log_scale.exp()

    def forward(self, inputs: Tensor) -> Tensor:
        if self.original.bounds is not None:
            inputs = inputs.clamp(*inputs.new_tensor(self.original.bounds))
        for depth, layer in enumerate(self.layers):
            inputs = self.activate(inputs) if depth else inputs
            outputs = layer(self._normalised(inputs, depth, "input_norm"))
            inputs = self._normalised(outputs, depth, "output_norm")
        return self._gain * inputs.squeeze(1)

    def _normalised(self, values: Tensor, depth: int, place: str) -> Tensor:
        """Apply any LayerNorm that the original network has here. Its weights stay fixed."""
        if (norm := self.original.norms.get((depth, place))) is None:
            return values
        scale, shift = values.new_tensor(norm.weight), values.new_tensor(norm.bias)
        return nn.functional.layer_norm(values, scale.shape, scale, shift, norm.eps.item())

    def to_mlp(self) -> Mlp:
        return replace(self.original, layers=_to_numpy(_weights_of(self.layers), self._gain))


def network_to_start_from(init: Any, rules: Rules, phase: str | None) -> NetworkAgent | None:
    """Load the network agent that the option `init` names, and check that it fits the game."""
    if init is None:
        return None
    fix = "give an agent file, a run folder, or a shipped network such as nash"
    is_spec = isinstance(init, str | os.PathLike)
    if is_spec and parse_spec(init).kind not in (SpecKind.NAME, SpecKind.PATH):
        raise CribError(f"init={brief(os.fspath(init))} is no file, folder or name; {fix}")
    with errors_at("init"):
        agent = resolve(init, rules) if is_spec or isinstance(init, NetworkAgent) else None
    if not isinstance(agent, NetworkAgent):
        raise CribError(
            f"init={brief(init)} is not a network of ours; {fix}. crib_training.to_agent makes "
            "one of a model, and a recipe's teacher learns from any agent"
        )
    if agent.phase not in (None, phase):
        raise CribError(
            f"the network of init plays only the phase {agent.phase!r}; train it with that phase"
        )
    return agent


def copy_of(network: Mlp | Scorer) -> list[CopiedNetwork]:
    if isinstance(network, Mlp):
        return [CopiedNetwork(network, None)]
    return [CopiedNetwork(mlp, features) for features, mlp in network.heads]


def _weights_of(network: Iterable[nn.Module]) -> list[tuple[Tensor, Tensor]]:
    return [(layer.weight, layer.bias) for layer in network if isinstance(layer, nn.Linear)]


def to_scorer(heads: Iterable[Any]) -> Scorer:
    return Scorer(tuple((head.features, head.to_mlp()) for head in heads))


def _to_numpy(
    weights: Sequence[tuple[Tensor, Tensor]], output_gain: Tensor | float
) -> tuple[tuple[Array, Array], ...]:
    """Convert layers to NumPy for `Mlp.layers`, multiplying the last layer by `output_gain`."""
    *hidden, (weight, bias) = weights
    scaled = *hidden, (output_gain * weight, output_gain * bias)
    return tuple((as_array(weight.T), as_array(bias)) for weight, bias in scaled)
