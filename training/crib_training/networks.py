"""The torch networks that learners train, and their copies for agent files."""

import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import pairwise
from typing import Any

import torch
from torch import Tensor, nn

from crib_env.arrays import Array
from crib_env.players.networks import Mlp, Scorer
from crib_training.action_features import Head

_LOWEST_INPUT = 8
"""No scaled input is lower than minus this."""
_making_networks = threading.RLock()


@contextmanager
def private_torch(seed: int) -> Iterator[None]:
    """Make float32 networks from a seed, and leave torch's generator and default type as they were.

    Torch's layers take their first weights from the global generator, so it has to be borrowed.
    """
    with _making_networks, torch.random.fork_rng(devices=[]):
        before = torch.get_default_dtype()
        torch.set_default_dtype(torch.float32)
        torch.default_generator.manual_seed(seed)
        try:
            yield
        finally:
            torch.set_default_dtype(before)


def layers(sizes: Sequence[int]) -> nn.Sequential:
    """Return dense layers with ReLU between them. The first size is that of the input."""
    network = nn.Sequential()
    for inputs, outputs in pairwise(sizes):
        network.extend([nn.Linear(inputs, outputs), nn.ReLU(inplace=True)])
    del network[-1]
    return network


class HeadNetwork(nn.Module):
    """Scores one kind of action. Input scaling is folded into its first layer, for exact export."""

    def __init__(self, head: Head, hidden: Sequence[int]) -> None:
        super().__init__()
        self.features, self.output_gain = head.features, head.output_gain
        self.first = nn.Linear(head.features.width, max(hidden[0] - len(head.knots), 1))
        direct = head.features.width if head.direct_gain else 0
        self.rest = layers([self.first.out_features + len(head.knots) + direct, *hidden[1:], 1])
        self.gains: Tensor
        self.centres: Tensor
        self.register_buffer("gains", torch.from_numpy(head.gains))
        self.register_buffer("centres", torch.from_numpy(head.centres))
        # Each threshold gets a hidden unit with fixed weights, whose output falls from 1 at an
        # input of 0 to 0 at the threshold.
        ramps = torch.zeros(len(head.knots), head.features.width)
        for unit, (place, knot) in enumerate(head.knots):
            ramps[unit, place] = -1 / knot
        # A direct unit's bias keeps it above 0, where ReLU changes nothing.
        passed = head.direct_gain * self.gains.diag()[:direct]
        biases = torch.ones(len(ramps)), head.direct_gain * _LOWEST_INPUT - passed @ self.centres
        self.fixed_weight: Tensor
        self.fixed_bias: Tensor
        self.register_buffer("fixed_weight", torch.cat([ramps, passed]), persistent=False)
        self.register_buffer("fixed_bias", torch.cat(biases), persistent=False)

    def first_layer(self) -> tuple[Tensor, Tensor]:
        weight = self.first.weight * self.gains
        bias = self.first.bias - weight @ self.centres
        return torch.cat([weight, self.fixed_weight]), torch.cat([bias, self.fixed_bias])

    def forward(self, inputs: Tensor) -> Tensor:
        scores = self.rest(nn.functional.linear(inputs, *self.first_layer()).relu_())[:, 0]
        return scores if self.output_gain == 1 else self.output_gain * scores

    def of_array(self, inputs: Array) -> Tensor:
        return self(torch.from_numpy(inputs))

    def to_mlp(self) -> Mlp:
        *hidden, (weight, bias) = self.first_layer(), *weights_of(self.rest)
        every = *hidden, (self.output_gain * weight, self.output_gain * bias)
        return Mlp(tuple(to_numpy(*layer) for layer in every), "relu")


def weights_of(network: nn.Sequential) -> list[tuple[Tensor, Tensor]]:
    return [(layer.weight, layer.bias) for layer in network if isinstance(layer, nn.Linear)]


def score_actions(heads: Iterable[HeadNetwork], seen: Array, legal: Array, fill: float) -> Tensor:
    """Return a score for each row and action, with `fill` for the actions that are not legal."""
    weights = next(iter(heads)).first.weight
    scores = weights.new_full(legal.shape, fill)
    for head in heads:
        rows, actions, inputs = map(torch.from_numpy, head.features.gather(seen, legal))
        if len(rows):
            scores[rows, actions] = head(inputs.to(weights))
    return scores


def to_scorer(heads: Iterable[HeadNetwork]) -> Scorer:
    return Scorer(tuple((head.features, head.to_mlp()) for head in heads))


def to_numpy(weight: Tensor, bias: Tensor) -> tuple[Any, Any]:
    """Copy a torch layer to NumPy, with the weights transposed as `Mlp` stores them."""
    return weight.detach().cpu().numpy().T.copy(), bias.detach().cpu().numpy().copy()
