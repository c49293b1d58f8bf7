"""Small networks that each score many actions, from per-action features of the observation."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import count, takewhile
from typing import ClassVar, NamedTuple, Self

import numpy as np

from crib_env.arrays import Array
from crib_env.checks import CribError
from crib_env.core.cards import lowest_bit
from crib_env.core.kernel import array_kernel, flag, integer, kernel
from crib_env.core.single import bound
from crib_env.players.networks.mlp import ROWS_AT_A_TIME, Mlp
from crib_env.players.networks.sparse import (
    Blocks,
    active_inputs,
    apply_layer,
    rectified_dot,
    to_blocks,
)
from crib_env.players.networks.vectors import LANES, add_scaled, load, store

CONSTANT = -1
"""The source of a wire that adds the constant 1, and not an entry of the observation."""


class _Wiring(NamedTuple):
    """A form of `ActionFeatures.wires` that lets the first layer read the observation directly.

    What most actions have in common is added up once for a position. Each action then adds only
    its difference from that: a discard, for instance, moves two cards from kept to thrown.
    """

    mixes: Array
    """By [mix, input]: the times that an observation's entry is added to each input.

    Mix 0 is all zeros.
    """
    mix_of: Array
    """The mix for each [action, source].

    The last row holds what all actions share, and the last column is for the constant.
    """
    reads: Array
    """[action, word]: a bit for each entry of the observation whose mix adds something."""


@dataclass(frozen=True, eq=False)
class ActionFeatures:
    """A sparse linear map from an observation to a vector of network inputs for each action."""

    wires: Array
    """Rows of (action, input, source). Each adds `observation[source]` to that action's input."""

    @cached_property
    def width(self) -> int:
        return int(self.wires[:, 1].max()) + 1

    @cached_property
    def _by_action(self) -> tuple[Array, Array]:
        wires = self.wires[np.argsort(self.wires[:, 0], kind="stable")].astype(np.int32)
        bounds = np.searchsorted(wires[:, 0], np.arange(wires[-1, 0] + 2))
        return bounds, np.ascontiguousarray(wires[:, 1:])

    @cached_property
    def actions(self) -> Array:
        return np.unique(self.wires[:, 0]).astype(np.int64)

    @cached_property
    def wiring(self) -> _Wiring:
        links, link_of = np.unique(self.wires[:, [2, 1]], axis=0, return_inverse=True)
        times = np.zeros((self.actions[-1] + 2, len(links)), np.int64)
        np.add.at(times, (self.wires[:, 0], link_of.ravel()), 1)
        times[-1] = np.sort(times[self.actions], axis=0)[(len(self.actions) - 1) // 2]
        times[self.actions] -= times[-1]
        words = int(links[:, 0].max()) // LANES + 1
        mix_of = np.zeros((len(times), words * LANES + 1), np.uint32)
        numbers = {np.zeros(self.width, np.float32).tobytes(): 0}
        for source in np.unique(links[:, 0]).tolist():
            its = links[:, 0] == source
            by_action = np.zeros((len(times), self.width), np.float32)
            by_action[:, links[its, 1]] = times[:, its]
            mix_of[:, source] = [numbers.setdefault(m.tobytes(), len(numbers)) for m in by_action]
        mixes = np.frombuffer(b"".join(numbers), np.float32).reshape(len(numbers), -1)
        reads = np.packbits(mix_of[:, :-1] != 0, axis=1, bitorder="little").view("<i8")
        return _Wiring(mixes, mix_of, reads)

    def gather(self, observations: Array, masks: Array) -> tuple[Array, Array, Array]:
        """Return the row, action and network inputs of each legal action that has features here."""
        bounds, wires = self._by_action
        rows, actions = _legal_actions(np.ascontiguousarray(masks, np.bool_), self.actions)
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
    Heads that are wired to the same action add their scores.
    """

    architecture: ClassVar[str] = "scorer"

    heads: tuple[tuple[ActionFeatures, Mlp], ...]

    @property
    def activation(self) -> str:
        return self.heads[0][1].activation

    @cached_property
    def _first_layers(self) -> list[Blocks]:
        """Each head's first layer, multiplied in advance by each pattern of inputs (its mixes)."""
        return [
            to_blocks(features.wiring.mixes @ network.layers[0][0], network.layers[0][1])
            for features, network in self.heads
        ]

    @cached_property
    def _last_wired(self) -> list[int]:
        """The largest action, input and observation index in any head's `wires`."""
        return np.vstack([features.wires for features, _ in self.heads]).max(axis=0).tolist()

    def __call__(self, observations: Array, masks: Array) -> Array:
        observations = np.ascontiguousarray(observations, np.float32)
        masks = np.ascontiguousarray(masks, np.bool_)
        self._check_shapes(observations, masks)
        scores = np.zeros(masks.shape, np.float32)
        for (features, network), layer in zip(self.heads, self._first_layers, strict=True):
            rows, actions = _legal_actions(masks, features.actions)
            head = features.wiring.mix_of, features.wiring.reads, *layer
            legal_scores = np.empty(len(rows), np.float32)
            for at in range(0, len(rows), ROWS_AT_A_TIME):
                some = slice(at, at + ROWS_AT_A_TIME)
                values = _first_layer(observations, rows[some], actions[some], *head)
                legal_scores[some] = network.after_first_layer(values)[:, 0]
            _add_scores(scores, rows, actions, legal_scores)
        return scores

    @property
    def is_plain(self) -> bool:
        """Whether `bind` supports every head: ReLU, no normalisation, two or more hidden layers."""
        networks = (network for _, network in self.heads)
        return all(n.activation == "relu" and not n.norms and len(n.layers) > 2 for n in networks)

    def bind(self, observations: Array, masks: Array) -> Callable[[], Array]:
        """Return a call that scores what these arrays then hold, with little Python."""
        self._check_shapes(observations, masks)
        scores, calls = np.empty(masks.shape, np.float32), []
        for (features, network), first in zip(self.heads, self._first_layers, strict=True):
            head = features.actions, features.wiring.mix_of, features.wiring.reads, *first
            weights, (bias,) = network.layers[-1]
            layers = tuple(map(tuple, network.blocks[1:-1])), weights.ravel(), bias
            calls.append(bound(_add_head, observations, masks, head, *layers, scores))

        def score() -> Array:
            scores.fill(0)
            for add_head in calls:
                add_head()
            return scores

        return score

    def _check_shapes(self, observations: Array, masks: Array) -> None:
        if len(observations) != len(masks) or not (
            masks.shape[1] > self._last_wired[0] and observations.shape[1] > self._last_wired[2]
        ):  # The kernels check no bounds.
            raise CribError(f"its wires do not fit shapes {observations.shape} and {masks.shape}")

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
            network = Mlp.from_tensors(own, activation, features.width, 1)
            if network.bounds is not None or (0, "input_norm") in network.norms:
                raise CribError(f"head {head} clips or normalises its inputs, as only an mlp may")
            heads.append((features, network))
        if not heads:
            raise CribError("it has no heads")
        return cls(tuple(heads))


def _legal_actions(masks: Array, wired: Array) -> tuple[Array, Array]:
    """The row and action of each legal action that is among `wired`."""
    rows, actions = np.empty((2, len(masks) * len(wired)), np.int64)
    found = _list_legal_actions(masks, wired, rows, actions)
    return rows[:found], actions[:found]


@kernel
def _list_legal_actions(masks: Array, wired: Array, rows: Array, actions: Array) -> np.uint64:
    found = np.uint64(0)
    for row in range(len(masks)):
        for action in wired:
            if masks[row, np.uint64(action)]:
                rows[found], actions[found] = row, action
                found += np.uint64(1)
    return found


@kernel
def _add_scores(scores: Array, rows: Array, actions: Array, amounts: Array) -> None:
    for k in range(len(rows)):
        scores[rows[k], actions[k]] += amounts[k]


@array_kernel
def _add_head(
    observations: Array,
    masks: Array,
    head: tuple[Array, ...],
    hidden: tuple[tuple[Array, Array], ...],
    weights: Array,
    bias: float,
    scores: Array,
) -> None:
    wired, mix_of, reads, first_weights, first_biases = head
    places = np.empty((2, len(masks) * len(wired)), np.int64)
    found = integer(_list_legal_actions(masks, wired, places[0], places[1]))
    if found:
        rows, actions = places[0][:found], places[1][:found]
        values = _first_layer(
            observations, rows, actions, mix_of, reads, first_weights, first_biases
        )
        for layer in hidden:
            values = apply_layer(values, layer[0], layer[1], flag(True))
        _add_scores(scores, rows, actions, rectified_dot(values, weights, bias)[:, 0])


@array_kernel
def _first_layer(
    observations: Array,
    rows: Array,
    actions: Array,
    mix_of: Array,
    reads: Array,
    weights: Array,
    biases: Array,
) -> Array:
    outputs, shared = np.empty((len(rows), len(biases)), np.float32), np.empty_like(biases)
    nonzero = np.zeros(reads.shape[1], np.int64)
    for k in range(len(rows)):
        observation, action = observations[rows[k]], actions[k]
        if k == 0 or rows[k] != rows[k - 1]:
            for word in range(len(nonzero)):
                nonzero[word] = active_inputs(observations, rows[k], word * LANES, 0.0)
            _add_mixes(observation, nonzero, mix_of[-1], reads[-1], weights, biases, shared)
        _add_mixes(observation, nonzero, mix_of[action], reads[action], weights, shared, outputs[k])
    return outputs


@kernel
def _add_mixes(
    observation: Array,
    nonzero: Array,
    mix_of: Array,
    reads: Array,
    weights: Array,
    start: Array,
    totals: Array,
) -> None:
    """Set `totals` to `start`, plus each observation entry times its mix's row of weights."""
    for block in range(len(weights)):
        first = block * weights.shape[1]
        constant = load(weights, (first + mix_of[-1]) * LANES)
        total = add_scaled(load(start, block * LANES), np.float32(1), constant)
        for word in range(len(nonzero)):
            active = nonzero[word] & reads[word]
            while active:
                source = np.uint64(word * LANES + lowest_bit(active))
                active &= active - 1
                row = load(weights, (first + mix_of[source]) * LANES)
                total = add_scaled(total, observation[source], row)
        store(totals, block * LANES, total)
