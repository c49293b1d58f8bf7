from copy import deepcopy

import torch
from torch import nn

from crib_training.learners.soap import Soap, SoapModule


def test_it_fits_correlated_inputs_far_sooner_than_adam():
    torch.manual_seed(0)
    inputs = torch.randn(512, 20) * torch.logspace(0, -2, 20) @ torch.randn(20, 20)
    targets = inputs @ torch.randn(20, 5) / 10
    ours, theirs = nn.Linear(20, 5), nn.Linear(20, 5)
    theirs.load_state_dict(ours.state_dict())
    soap, adam = SoapModule(ours.parameters()), torch.optim.Adam(theirs.parameters())

    def loss(network):
        return (network(inputs) - targets).square().mean()

    for step in range(200):
        rate = adam.param_groups[0]["lr"] = 0.03 * (1 - step / 200)
        soap.descend(loss(ours), rate)
        adam.zero_grad()
        loss(theirs).backward()
        adam.step()
    assert loss(ours) < loss(theirs) / 5


def test_the_optimiser_takes_the_modules_steps_and_goes_on_from_its_state_dict():
    torch.manual_seed(0)
    inputs, network = torch.randn(64, 6), nn.Linear(6, 3)
    twin = deepcopy(network)
    optimiser, module = Soap(network.parameters(), 0.01), SoapModule(twin.parameters())
    for step in range(30):
        if step == 10:
            state, optimiser = deepcopy(optimiser.state_dict()), Soap(network.parameters(), 0.5)
            optimiser.load_state_dict(state)
        optimiser.zero_grad()
        network(inputs).square().mean().backward()
        optimiser.step()
        module.descend(twin(inputs).square().mean(), 0.01)
    assert torch.equal(network.weight, twin.weight) and torch.equal(network.bias, twin.bias)
