"""A multilayer perceptron, evaluated with NumPy and compiled kernels."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from itertools import count, product, takewhile
from typing import ClassVar, NamedTuple, Self

import numpy as np

from crib_env.arrays import Array
from crib_env.checks import CribError, check_choice
from crib_env.players.networks.sparse import apply_layer, rectified_dot, to_blocks


def _gelu(x: Array) -> Array:
    from scipy.special import ndtr  # Imported here, so that environments start faster.

    return x * ndtr(x)


ACTIVATIONS: dict[str, Callable[[Array], Array]] = {
    "tanh": np.tanh,
    "relu": lambda x: np.maximum(x, 0),
    "leaky_relu": lambda x: np.maximum(x, 0.01 * x),
    "elu": lambda x: np.where(x > 0, x, np.expm1(np.minimum(x, 0))),
    "silu": lambda x: x * (0.5 + 0.5 * np.tanh(0.5 * x)),
    "sigmoid": lambda x: 0.5 + 0.5 * np.tanh(0.5 * x),
    "gelu": _gelu,
    "gelu_tanh": lambda x: 0.5 * x * (1 + np.tanh((2 / np.pi) ** 0.5 * (x + 0.044715 * x * x * x))),
}
NORM_PLACES = ("input_norm", "output_norm")
"""Where a LayerNorm may sit: just before a layer (after the activation), or just after a layer."""
ROWS_AT_A_TIME = 512
"""A batch is evaluated in parts of this size, so that the activations stay in the CPU cache."""


class LayerNorm(NamedTuple):
    weight: Array
    bias: Array
    eps: Array

    def __call__(self, values: Array) -> Array:
        centred = values - values.mean(axis=1, keepdims=True)
        spread = np.sqrt(np.square(centred).mean(axis=1, keepdims=True) + self.eps)
        return centred / spread * self.weight + self.bias


@dataclass(frozen=True, eq=False)
class Mlp:
    """A network of dense layers, with the same activation function after each but the last."""

    architecture: ClassVar[str] = "mlp"

    layers: tuple[tuple[Array, Array], ...]
    """Each layer's weights, of shape (inputs, outputs), and its biases."""
    activation: str
    bounds: Array | None = None
    """The lowest and highest value to which each input is clipped, with shape (2, inputs)."""
    norms: Mapping[tuple[int, str], LayerNorm] = field(default_factory=dict)
    """Any LayerNorms, keyed by the index of a layer and "input_norm" or "output_norm"."""

    @cached_property
    def blocks(self) -> tuple[tuple[Array, Array], ...]:
        return tuple(to_blocks(*layer) for layer in self.layers)

    def __call__(self, inputs: Array, masks: Array | None = None) -> Array:
        if inputs.shape[1:] != self.layers[0][0].shape[:1]:
            raise CribError(f"it takes rows of {len(self.layers[0][0])} inputs, not {inputs.shape}")
        outputs = np.empty((len(inputs), len(self.layers[-1][1])), np.float32)
        for at in range(0, len(inputs), ROWS_AT_A_TIME):
            values = inputs[at : at + ROWS_AT_A_TIME]
            values = values if self.bounds is None else values.clip(*self.bounds)
            values = np.ascontiguousarray(self._normalised(values, 0, "input_norm"), np.float32)
            first = apply_layer(values, *self.blocks[0], False)
            outputs[at : at + ROWS_AT_A_TIME] = self.after_first_layer(first)
        return outputs

    def after_first_layer(self, values: Array) -> Array:
        """Run the remaining layers on the first layer's outputs, which may have padding columns."""
        if self.activation == "relu" and not self.norms and len(self.layers) > 1:
            for blocks in self.blocks[1:-1]:
                values = apply_layer(values, *blocks, True)
            weights, biases = self.layers[-1]
            if len(biases) == 1:
                return rectified_dot(values, weights.ravel(), biases[0])
            return apply_layer(values, *self.blocks[-1], True)[:, : len(biases)]
        values = self._normalised(values[:, : len(self.layers[0][1])], 0, "output_norm")
        for depth, (weights, biases) in enumerate(self.layers[1:], 1):
            values = self._normalised(ACTIVATIONS[self.activation](values), depth, "input_norm")
            values = self._normalised(values @ weights + biases, depth, "output_norm")
        return values

    def _normalised(self, values: Array, depth: int, place: str) -> Array:
        norm = self.norms.get((depth, place))
        return values if norm is None else norm(values)

    def tensors(self) -> dict[str, Array]:
        tensors = {} if self.bounds is None else {"bounds": self.bounds}
        for depth, (weights, biases) in enumerate(self.layers):
            tensors |= {f"{depth}.weight": weights, f"{depth}.bias": biases}
        for (depth, place), norm in self.norms.items():
            tensors |= {f"{depth}.{place}.{name}": part for name, part in norm._asdict().items()}
        return tensors

    @classmethod
    def from_tensors(
        cls, tensors: Mapping[str, Array], activation: str, inputs: int, outputs: int
    ) -> Self:
        sizes, layers, norms, bounds = [inputs], [], {}, None
        for depth in takewhile(lambda depth: f"{depth}.weight" in tensors, count()):
            weights, biases = tensors[f"{depth}.weight"], tensors.get(f"{depth}.bias", np.empty(()))
            if biases.ndim != 1 or not len(biases) or weights.shape != (sizes[-1], len(biases)):
                raise CribError(
                    f"layer {depth} has shape {weights.shape} for {sizes[-1]} inputs; weights are "
                    "(inputs, outputs), with a bias for each output"
                )
            layers.append((_floats(weights, f"layer {depth}"), _floats(biases, f"layer {depth}")))
            sizes.append(len(biases))
        if not layers or sizes[-1] != outputs:
            raise CribError(f"its layers do not end in {outputs} outputs")
        for depth, (side, place) in product(range(len(layers)), enumerate(NORM_PLACES)):
            name, size = f"{depth}.{place}", sizes[depth + side]
            if any(f"{name}.{part}" in tensors for part in LayerNorm._fields):
                shapes = zip(LayerNorm._fields, [(size,), (size,), (1,)], strict=True)
                norm = LayerNorm(*(_read(tensors, f"{name}.{part}", s) for part, s in shapes))
                if norm.eps <= 0:
                    raise CribError(f"{name}.eps must be above 0")
                norms[depth, place] = norm
        if "bounds" in tensors:
            bounds = _read(tensors, "bounds", (2, inputs))
            if (bounds[0] > bounds[1]).any():
                raise CribError("bounds has a lowest value above its highest")
        check_choice("activation", activation, ACTIVATIONS)
        return cls(tuple(layers), activation, bounds, norms)


def _read(tensors: Mapping[str, Array], name: str, shape: tuple[int, ...]) -> Array:
    if name not in tensors or tensors[name].shape != shape:
        raise CribError(f"it needs a tensor {name} of shape {shape}")
    return _floats(tensors[name], name)


def _floats(tensor: Array, name: str) -> Array:
    if not (abs(tensor) <= np.finfo(np.float32).max).all():
        raise CribError(f"{name} holds a weight that is not a finite float32")
    return tensor.astype(np.float32, order="C")
