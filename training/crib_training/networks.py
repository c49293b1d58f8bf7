"""The torch networks that learners train, and their copies for agent files."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import torch
from torch import Tensor, nn

from crib_env.engine import Mlp
from crib_training.sb3.action_features import Head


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
        self.first = nn.Linear(head.features.width, hidden[0])
        self.rest = layers([*hidden, 1])
        self.gains: Tensor
        self.centres: Tensor
        self.register_buffer("gains", torch.from_numpy(head.gains))
        self.register_buffer("centres", torch.from_numpy(head.centres))

    def first_layer(self) -> tuple[Tensor, Tensor]:
        weight = self.first.weight * self.gains
        return weight, self.first.bias - weight @ self.centres

    def forward(self, inputs: Tensor) -> Tensor:
        return self.rest(nn.functional.linear(inputs, *self.first_layer()).relu_())[:, 0]

    def to_mlp(self) -> Mlp:
        later = [(layer.weight, layer.bias) for layer in self.rest if isinstance(layer, nn.Linear)]
        return Mlp(tuple(to_numpy(*layer) for layer in (self.first_layer(), *later)), "relu")


def to_numpy(weight: Tensor, bias: Tensor) -> tuple[Any, Any]:
    """A copy of a torch layer, as `Mlp` holds one."""
    return weight.detach().cpu().numpy().T.copy(), bias.detach().cpu().numpy().copy()
