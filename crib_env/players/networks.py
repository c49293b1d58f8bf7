"""The architectures that an agent file may name, run in NumPy."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import count, takewhile
from typing import ClassVar, Self

import numpy as np

from crib_env.checks import CribError, check_choice
from crib_env.core.kernel import Array, array_kernel, kernel

ACTIVATIONS: dict[str, Callable[[Array], Array]] = {
    "tanh": lambda x: np.tanh(x, out=x),
    "relu": lambda x: np.maximum(x, 0, out=x),
    "leaky_relu": lambda x: np.maximum(x, 0.01 * x, out=x),
    "elu": lambda x: np.where(x > 0, x, np.expm1(np.minimum(x, 0))),
    "silu": lambda x: x * (0.5 + 0.5 * np.tanh(0.5 * x)),
    "sigmoid": lambda x: 0.5 + 0.5 * np.tanh(0.5 * x),
}
CONSTANT = -1
"""As a wire's source: the number 1."""
_SLICE = 512
"""Rows taken at a time, so that every layer's values stay in the processor's cache."""


@array_kernel
def _sparse_layer(inputs: Array, weights: Array, biases: Array) -> Array:
    """Nine in ten entries of an observation are 0, and skipping them beats a matrix product."""
    outputs = np.empty((len(inputs), len(biases)), np.float32)
    found = np.zeros(inputs.shape[1] + 4, np.uint32)
    amounts = np.zeros(inputs.shape[1] + 4, np.float32)
    for row in range(len(inputs)):
        count = np.uint64(0)
        for source in range(inputs.shape[1]):
            found[count], amounts[count] = source, inputs[row, source]
            count += np.uint64(inputs[row, source] != 0)
        amounts[count : count + np.uint64(4)] = 0
        for unit in range(len(biases)):
            outputs[row, unit] = biases[unit]
        for k in range(0, count, 4):
            a, b, c, d = found[k], found[k + 1], found[k + 2], found[k + 3]
            of_a, of_b, of_c, of_d = amounts[k], amounts[k + 1], amounts[k + 2], amounts[k + 3]
            for unit in range(len(biases)):
                first_two = of_a * weights[a, unit] + of_b * weights[b, unit]
                outputs[row, unit] += first_two + of_c * weights[c, unit] + of_d * weights[d, unit]
    return outputs


@dataclass(frozen=True, eq=False)
class Mlp:
    """Dense layers, with the activation between them."""

    architecture: ClassVar[str] = "mlp"

    layers: tuple[tuple[Array, Array], ...]
    """Weights of shape (inputs, outputs), and biases."""
    activation: str

    def __call__(self, inputs: Array, masks: Array | None = None) -> Array:
        outputs = np.empty((len(inputs), len(self.layers[-1][1])), np.float32)
        for at in range(0, len(inputs), _SLICE):
            outputs[at : at + _SLICE] = self._forward(inputs[at : at + _SLICE])
        return outputs

    def _forward(self, inputs: Array) -> Array:
        values = _sparse_layer(np.ascontiguousarray(inputs, np.float32), *self.layers[0])
        for weights, biases in self.layers[1:]:
            values = ACTIVATIONS[self.activation](values) @ weights
            values += biases
        return values

    def tensors(self) -> dict[str, Array]:
        return {
            f"{depth}.{name}": tensor
            for depth, layer in enumerate(self.layers)
            for name, tensor in zip(("weight", "bias"), layer, strict=True)
        }

    @classmethod
    def from_tensors(
        cls, tensors: Mapping[str, Array], activation: str, inputs: int, outputs: int
    ) -> Self:
        layers = []
        for depth in takewhile(lambda depth: f"{depth}.weight" in tensors, count()):
            weights, biases = tensors[f"{depth}.weight"], tensors.get(f"{depth}.bias", np.empty(()))
            if biases.ndim != 1 or weights.shape != (inputs, len(biases)):
                raise CribError(f"layer {depth} has shape {weights.shape} for {inputs} inputs")
            if not all((abs(part) <= np.finfo(np.float32).max).all() for part in (weights, biases)):
                raise CribError(f"layer {depth} holds a weight that is not a finite float32")
            layers.append((weights.astype(np.float32), biases.astype(np.float32)))
            inputs = len(biases)
        if not layers or inputs != outputs:
            raise CribError(f"its layers do not end in {outputs} outputs")
        return cls(tuple(layers), check_choice("activation", activation, ACTIVATIONS))


@dataclass(frozen=True, eq=False)
class ActionFeatures:
    """How some actions each get their own inputs out of an observation."""

    wires: Array
    """Rows of (action, input, source): that action's input gains the observation's source."""

    @property
    def width(self) -> int:
        return int(self.wires[:, 1].max()) + 1

    @cached_property
    def _by_action(self) -> tuple[Array, Array, Array]:
        wires = self.wires[np.argsort(self.wires[:, 0], kind="stable")].astype(np.int32)
        bounds = np.searchsorted(wires[:, 0], np.arange(wires[-1, 0] + 2))
        return np.unique(wires[:, 0]).astype(np.int64), bounds, np.ascontiguousarray(wires[:, 1:])

    def gather(self, observations: Array, masks: Array) -> tuple[Array, Array, Array]:
        """The row, action and inputs of every legal action that is wired here."""
        wired, bounds, wires = self._by_action
        rows, columns = np.nonzero(masks[:, wired])
        rows, actions = np.ascontiguousarray(rows), wired[columns]
        inputs = np.zeros((len(rows), self.width), np.float32)
        _gather(np.ascontiguousarray(observations), rows, actions, bounds, wires, inputs)
        return rows, actions, inputs


@kernel
def _gather(
    observations: Array, rows: Array, actions: Array, bounds: Array, wires: Array, inputs: Array
) -> None:
    for k in range(len(rows)):
        observation, out = observations[rows[k]], inputs[k]
        for wire in range(np.uint64(bounds[actions[k]]), np.uint64(bounds[actions[k] + 1])):
            source = wires[wire, 1]
            value = np.float32(1) if source == CONSTANT else observation[np.uint32(source)]
            out[np.uint32(wires[wire, 0])] += value


@dataclass(frozen=True, eq=False)
class Scorer:
    """Small networks that each score many actions, one legal action at a time.

    All fifteen discards share one network, for instance, so what it learns of one holds for all.
    """

    architecture: ClassVar[str] = "scorer"

    heads: tuple[tuple[ActionFeatures, Mlp], ...]

    @property
    def activation(self) -> str:
        return self.heads[0][1].activation

    def __call__(self, observations: Array, masks: Array) -> Array:
        scores = np.zeros(masks.shape, np.float32)
        for features, network in self.heads:
            rows, actions, inputs = features.gather(observations, masks)
            scores[rows, actions] = network(inputs)[:, 0]
        return scores

    def tensors(self) -> dict[str, Array]:
        return {
            f"{head}.{name}": tensor
            for head, (features, network) in enumerate(self.heads)
            for name, tensor in {
                "wires": features.wires.astype(np.int16),
                **network.tensors(),
            }.items()
        }

    @classmethod
    def from_tensors(
        cls, tensors: Mapping[str, Array], activation: str, inputs: int, outputs: int
    ) -> Self:
        heads = []
        for head in takewhile(lambda head: f"{head}.wires" in tensors, count()):
            prefix = f"{head}."
            own = {n.removeprefix(prefix): t for n, t in tensors.items() if n.startswith(prefix)}
            wires = own["wires"]
            if wires.dtype != np.int16 or wires.shape[1:] != (3,) or not len(wires):
                raise CribError(f"head {head} has no table of wires")
            if (wires < [0, 0, CONSTANT]).any() or (wires[:, [0, 2]] >= [outputs, inputs]).any():
                raise CribError(f"head {head} has a wire outside the observation or the actions")
            features = ActionFeatures(wires)
            heads.append((features, Mlp.from_tensors(own, activation, features.width, 1)))
        if not heads:
            raise CribError("it has no heads")
        return cls(tuple(heads))


ARCHITECTURES: dict[str, type[Mlp] | type[Scorer]] = {"mlp": Mlp, "scorer": Scorer}
