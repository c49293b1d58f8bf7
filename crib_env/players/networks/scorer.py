"""A policy that scores each legal action by running a small network on that action's features."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import count, takewhile
from typing import Any, ClassVar, Self

import numpy as np

from crib_env.arrays import Array
from crib_env.checks import CribError
from crib_env.core.cards import lowest_bit
from crib_env.core.kernel import array_kernel, bound, integer, kernel
from crib_env.players.networks.mlp import ROWS_AT_A_TIME, Mlp
from crib_env.players.networks.sparse import active_inputs, apply_layer, rectified_dot, to_blocks
from crib_env.players.networks.vectors import LANES, add_scaled, load, store

CONSTANT = -1
"""A special observation index. A network input that reads it gets the constant 1."""
_Layer = tuple[Array, Array, Array, Array]
"""A network's first layer, fused with its `ActionFeatures` so that it reads the observation.

The tuple is (`pattern_of`, `reads`, `patterns @ weights`, `biases`). See `ActionFeatures._patterns`
for the meaning of `pattern_of`, `reads` and `patterns`.
"""


@dataclass(frozen=True, eq=False)
class ActionFeatures:
    """A sparse linear map from an observation to a vector of network inputs for each action."""

    wires: Array
    """An array of rows (a, i, j). Each row adds `observation[j]` to input i of action a."""

    @cached_property
    def width(self) -> int:
        return int(self.wires[:, 1].max()) + 1

    @cached_property
    def actions(self) -> Array:
        return np.unique(self.wires[:, 0]).astype(np.int64)

    @cached_property
    def _patterns(self) -> tuple[Array, Array, Array]:
        """The map from observation to inputs, as three tables: `patterns`, `pattern_of`, `reads`.

        A pattern is a vector that says how many times one observation entry is added to each input.
        `patterns` lists the distinct vectors, and `pattern_of[action, entry]` indexes that list.
        An action's inputs come from its own row's patterns plus those of the last row, which all
        the actions share. The last column is for a bias: an extra entry that is always 1.
        `reads[action]` is a bit mask of the observation entries whose pattern is not all zeros.
        """
        links, link_of = np.unique(self.wires[:, [2, 1]], axis=0, return_inverse=True)
        times = np.zeros((self.actions[-1] + 2, len(links)), np.int64)
        np.add.at(times, (self.wires[:, 0], link_of.ravel()), 1)
        times[-1] = np.sort(times[self.actions], axis=0)[(len(self.actions) - 1) // 2]
        times[self.actions] -= times[-1]
        words = int(links[:, 0].max()) // LANES + 1
        pattern_of = np.zeros((len(times), words * LANES + 1), np.uint32)
        numbers = {np.zeros(self.width, np.float32).tobytes(): 0}
        for source in np.unique(links[:, 0]).tolist():
            its = links[:, 0] == source
            rows = np.zeros((len(times), self.width), np.float32)
            rows[:, links[its, 1]] = times[:, its]
            pattern_of[:, source] = [numbers.setdefault(r.tobytes(), len(numbers)) for r in rows]
        patterns = np.frombuffer(b"".join(numbers), np.float32).reshape(len(numbers), -1)
        reads = np.packbits(pattern_of[:, :-1] != 0, axis=1, bitorder="little").view("<i8")
        return patterns, pattern_of, reads

    def followed_by(self, weights: Array, biases: Array) -> _Layer:
        """Combine this map with a dense layer, so that the layer reads the observation directly."""
        patterns, pattern_of, reads = self._patterns
        return pattern_of, reads, *to_blocks(patterns @ weights, biases)

    @cached_property
    def _alone(self) -> _Layer:
        return self.followed_by(np.eye(self.width), np.zeros(self.width))

    def gather(self, observations: Array, masks: Array) -> tuple[Array, Array, Array]:
        """For each legal action in `self.actions`, return its batch row, id and network inputs."""
        legal = _legal_actions(np.ascontiguousarray(masks, np.bool_), self.actions)
        inputs = _first_layer(np.ascontiguousarray(observations, np.float32), legal, self._alone)
        return legal[:, 0].copy(), legal[:, 1].copy(), inputs[:, : self.width].copy()


@dataclass(frozen=True, eq=False)
class Scorer:
    """A policy made of small networks, called heads, that score one legal action at a time.

    For example, one head scores all fifteen discards, so what it learns about one applies to all.
    If two heads have features for the same action, their scores are added.
    """

    architecture: ClassVar[str] = "scorer"

    heads: tuple[tuple[ActionFeatures, Mlp], ...]

    @property
    def activation(self) -> str:
        return self.heads[0][1].activation

    @cached_property
    def _prepared(self) -> list[tuple[Array, _Layer, Mlp]]:
        """For each head: its actions, its first layer fused with its feature map, and its MLP."""
        return [(f.actions, f.followed_by(*mlp.layers[0]), mlp) for f, mlp in self.heads]

    @cached_property
    def _last_wired(self) -> list[int]:
        """The largest action, input index and observation index that any of the networks uses."""
        return np.vstack([features.wires for features, _ in self.heads]).max(axis=0).tolist()

    def __call__(self, observations: Array, masks: Array) -> Array:
        observations = np.ascontiguousarray(observations, np.float32)
        masks = np.ascontiguousarray(masks, np.bool_)
        scores = self._zero_scores(observations, masks)
        for actions, first, network in self._prepared:
            legal = _legal_actions(masks, actions)
            for at in range(0, len(legal), ROWS_AT_A_TIME):
                some = legal[at : at + ROWS_AT_A_TIME]
                values = network.after_first_layer(_first_layer(observations, some, first))
                _add_scores(scores, some, values)
        return scores

    @property
    def can_bind(self) -> bool:
        """Whether `bind` works: all heads need ReLU, two or more hidden layers and no LayerNorm."""
        is_deep = all(len(mlp.layers) > 2 and not mlp.norms for _, mlp in self.heads)
        return is_deep and self.activation == "relu"

    def bind(self, observations: Array, masks: Array) -> Callable[[], Array]:
        """Return a fast function that scores the one row of these arrays. Requires `can_bind`."""
        scores, calls = self._zero_scores(observations, masks), []
        for actions, first, network in self._prepared:
            weights, (bias,) = network.layers[-1]
            head = actions, first, network.blocks[1:-1], weights.ravel(), bias
            own_mask = masks[0, actions[0] : actions[-1] + 1].data
            calls.append((own_mask, bound(_add_head, observations, masks, head, scores)))

        def score() -> Array:
            scores.fill(0)
            for own_mask, add_head in calls:
                if True in own_mask:  # Skipping a head with no legal action saves a slow call.
                    add_head()
            return scores

        return score

    def _zero_scores(self, observations: Array, masks: Array) -> Array:
        """Return an all-zero score array. Check the shapes first, as Numba checks no bounds."""
        action, _, entry = self._last_wired
        rows, entries = observations.shape
        if rows != len(masks) or masks.shape[1] <= action or entries <= entry:
            raise CribError(f"its wires do not fit shapes {observations.shape} and {masks.shape}")
        return np.zeros(masks.shape, np.float32)

    def tensors(self) -> dict[str, Array]:
        tensors: dict[str, Array] = {}
        for head, (features, network) in enumerate(self.heads):
            own = {"wires": features.wires.astype(np.int16)} | network.tensors()
            tensors |= {f"{head}.{name}": tensor for name, tensor in own.items()}
        return tensors

    @classmethod
    def from_tensors(
        cls, tensors: Mapping[str, Array], activation: str, inputs: int, outputs: int
    ) -> Self:
        heads = []
        for head in takewhile(lambda head: f"{head}.wires" in tensors, count()):
            wires = (own := tensors_under(f"{head}.", tensors))["wires"]
            if wires.dtype != np.int16 or wires.shape[1:] != (3,) or not len(wires):
                raise CribError(f"head {head} has no table of wires")
            if (wires < [0, 0, CONSTANT]).any() or (wires[:, [0, 2]] >= [outputs, inputs]).any():
                raise CribError(f"head {head} has a wire outside the observation or the actions")
            features = ActionFeatures(wires)
            network = Mlp.from_tensors(own, activation, features.width, 1)
            if network.bounds is not None or (0, "input_norm") in network.norms:
                raise CribError(f"head {head} clips or normalises its inputs, as only an mlp may")
            heads.append((features, network))
        if not heads:
            raise CribError("it has no heads")
        return cls(tuple(heads))


@array_kernel
def _legal_actions(masks: Array, actions: Array) -> Array:
    """Return a pair (row of `masks`, action) for each of `actions` that is legal in that row."""
    legal, found = np.empty((len(masks) * len(actions), 2), np.int64), np.uint64(0)
    for row in range(len(masks)):
        for action in actions:
            if masks[row, np.uint64(action)]:
                legal[found, 0], legal[found, 1] = row, action
                found += np.uint64(1)
    return legal[: integer(found)]


@kernel
def _add_scores(scores: Array, legal: Array, values: Array) -> None:
    for k in range(len(legal)):
        scores[legal[k, 0], legal[k, 1]] += values[k, 0]


@array_kernel
def _add_head(observations: Array, masks: Array, head: tuple[Any, ...], scores: Array) -> None:
    """Run one ReLU network on each legal action's inputs, and add its outputs to `scores`."""
    actions, first, hidden, weights, bias = head
    legal = _legal_actions(masks, actions)
    if len(legal):
        values = _first_layer(observations, legal, first)
        for layer in hidden:
            values = apply_layer(values, layer[0], layer[1], True)
        _add_scores(scores, legal, rectified_dot(values, weights, bias))


@array_kernel
def _first_layer(observations: Array, legal: Array, layer: _Layer) -> Array:
    """Return the layer's outputs for each pair (row of `observations`, action) in `legal`."""
    _, reads, _, biases = layer
    outputs, shared = np.empty((len(legal), len(biases)), np.float32), np.empty_like(biases)
    nonzero = np.zeros(reads.shape[1], np.int64)
    for k in range(len(legal)):
        row = legal[k, 0]
        # The terms that all actions have in common are summed only once for each observation.
        if k == 0 or row != legal[k - 1, 0]:
            for word in range(len(nonzero)):
                nonzero[word] = active_inputs(observations, row, word * LANES, 0.0)
            _add_entries(observations[row], nonzero, layer, len(reads) - 1, biases, shared)
        _add_entries(observations[row], nonzero, layer, legal[k, 1], shared, outputs[k])
    return outputs


@kernel
def _add_entries(
    observation: Array, nonzero: Array, layer: _Layer, action: int, start: Array, totals: Array
) -> None:
    """Set `totals` to `start`, plus each observation entry times its weights for this action."""
    pattern_of, reads, weights = layer[0][action], layer[1][action], layer[2]
    for block in range(len(weights)):
        first = block * weights.shape[1]
        constant = load(weights, (first + pattern_of[-1]) * LANES)
        total = add_scaled(load(start, block * LANES), np.float32(1), constant)
        for word in range(len(nonzero)):
            active = nonzero[word] & reads[word]
            while active:
                source = np.uint64(word * LANES + lowest_bit(active))
                active &= active - 1
                row = load(weights, (first + pattern_of[source]) * LANES)
                total = add_scaled(total, observation[source], row)
        store(totals, block * LANES, total)


def tensors_under(prefix: str, tensors: Mapping[str, Array]) -> dict[str, Array]:
    """Return the tensors whose names start with `prefix`, with the prefix removed."""
    return {name.removeprefix(prefix): t for name, t in tensors.items() if name.startswith(prefix)}
