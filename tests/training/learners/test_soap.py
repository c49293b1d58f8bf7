import torch
from torch import nn

from crib_training.learners.soap import Soap


def test_it_fits_correlated_inputs_far_sooner_than_adam():
    torch.manual_seed(0)
    inputs = torch.randn(512, 20) * torch.logspace(0, -2, 20) @ torch.randn(20, 20)
    targets = inputs @ torch.randn(20, 5) / 10
    ours, theirs = nn.Linear(20, 5), nn.Linear(20, 5)
    theirs.load_state_dict(ours.state_dict())
    soap, adam = Soap(ours.parameters()), torch.optim.Adam(theirs.parameters())

    def loss(network):
        return (network(inputs) - targets).square().mean()

    for step in range(200):
        rate = adam.param_groups[0]["lr"] = 0.03 * (1 - step / 200)
        soap.descend(loss(ours), rate)
        adam.zero_grad()
        loss(theirs).backward()
        adam.step()
    assert loss(ours) < loss(theirs) / 5
