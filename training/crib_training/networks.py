"""The torch networks that learners train, and their copies for agent files."""

from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import Any

import torch
from torch import Tensor, nn

from crib_env.engine import Array, Mlp, Scorer
from crib_training.action_features import Head

_QUICK_FLOAT = torch.bfloat16 if torch.cpu.get_capabilities().get("avx512_bf16") else torch.float32


def layers(sizes: Sequence[int]) -> nn.Sequential:
    """Dense layers of these sizes, the inputs' first, with ReLU between them."""
    network = nn.Sequential()
    for inputs, outputs in pairwise(sizes):
        network.extend([nn.Linear(inputs, outputs), nn.ReLU(inplace=True)])
    del network[-1]
    return network


class HeadNetwork(nn.Module):
    """One head. Its inputs are centred and scaled inside the first layer, so export is exact."""

    def __init__(self, head: Head, hidden: Sequence[int]) -> None:
        super().__init__()
        self.features = head.features
        self.first = nn.Linear(head.features.width, max(hidden[0] - len(head.knots), 1))
        self.rest = layers([self.first.out_features + len(head.knots), *hidden[1:], 1])
        self.gains: Tensor
        self.centres: Tensor
        self.register_buffer("gains", torch.from_numpy(head.gains))
        self.register_buffer("centres", torch.from_numpy(head.centres))
        # A knot's unit is fixed: it falls from 1, where its input is 0, to 0 at the knot.
        ramps = torch.zeros(len(head.knots), head.features.width)
        for unit, (place, knot) in enumerate(head.knots):
            ramps[unit, place] = -1 / knot
        self.ramps: Tensor
        self.register_buffer("ramps", ramps, persistent=False)

    def first_layer(self) -> tuple[Tensor, Tensor]:
        weight = self.first.weight * self.gains
        bias = self.first.bias - weight @ self.centres
        return torch.cat([weight, self.ramps]), torch.cat([bias, bias.new_ones(len(self.ramps))])

    def forward(self, inputs: Tensor) -> Tensor:
        return self.rest(nn.functional.linear(inputs, *self.first_layer()).relu_())[:, 0]

    def quickly(self, inputs: Array) -> Tensor:
        """`forward`, with the hidden layers in bfloat16 where the processor has it.

        Torch generates such code anew for each shape, so the rows are padded to a round number.
        """
        rows, first = len(inputs), self.first_layer()
        values = torch.empty(rows + -rows % 256, inputs.shape[1], dtype=_QUICK_FLOAT)
        values[:rows], values[rows:] = torch.from_numpy(inputs), 0
        *later, last = self._later_layers()
        for weight, bias in (first, *later):
            values = nn.functional.linear(values, weight.to(values), bias.to(values)).relu_()
        return (values.float().mv(last[0][0]) + last[1])[:rows]

    def to_mlp(self) -> Mlp:
        every = self.first_layer(), *self._later_layers()
        return Mlp(tuple(to_numpy(*layer) for layer in every), "relu")

    def _later_layers(self) -> list[tuple[Tensor, Tensor]]:
        return [(layer.weight, layer.bias) for layer in self.rest if isinstance(layer, nn.Linear)]


def to_scorer(heads: Iterable[HeadNetwork]) -> Scorer:
    return Scorer(tuple((head.features, head.to_mlp()) for head in heads))


def to_numpy(weight: Tensor, bias: Tensor) -> tuple[Any, Any]:
    """A copy of a torch layer, as `Mlp` holds one."""
    return weight.detach().cpu().numpy().T.copy(), bias.detach().cpu().numpy().copy()
