import gymnasium as gym
import numpy as np
import pytest
import torch
from torch import nn

import crib_agents
from crib_agents.players.conversion import from_torch, from_weights
from crib_env import ENV_IDS, CribError
from crib_env.games import make_rules
from env_kit import GRID, PEGGING, run_python

RAW, ACTIONS = 395, 28


@pytest.fixture(scope="module")
def positions():
    """10,000 that have a choice."""
    data = crib_agents.collect("random", games=350, opponent="random")
    free = np.flatnonzero(data.masks.sum(axis=1) > 1)[:10_000]
    assert len(free) == 10_000
    return data.observations[free], data.masks[free]


def seeded(*modules):
    """With every parameter drawn, so that a LayerNorm's scale and bias matter too."""
    network, generator = nn.Sequential(*modules), torch.Generator().manual_seed(0)
    for parameter in network.parameters():
        nn.init.normal_(parameter, std=0.3, generator=generator)
    return network


def plain(activation):
    """The middle layer is square, so its shape cannot tell which way round it is."""
    first, middle, last = nn.Linear(RAW, 48), nn.Linear(48, 48), nn.Linear(48, ACTIONS)
    return seeded(first, activation, middle, activation, last)


def assert_same_actions(agent, network, positions, tmp_path):
    observations, masks = positions
    agent.save(tmp_path / "agent.safetensors")
    ours = crib_agents.load(tmp_path / "agent.safetensors").policy(observations, masks)
    theirs = network.eval()(torch.from_numpy(observations)).detach().numpy()
    chosen = [np.where(masks, scores, -np.inf).argmax(axis=1) for scores in (ours, theirs)]
    assert len(set(chosen[1])) > 5
    np.testing.assert_array_equal(*chosen)


ACTIVATIONS = nn.Tanh, nn.ReLU, nn.LeakyReLU, nn.ELU, nn.SiLU, nn.GELU
NETWORKS = {
    **{kind.__name__: plain(kind()) for kind in ACTIVATIONS},
    "GELU by tanh": plain(nn.GELU("tanh")),
    "Sigmoid": seeded(nn.Linear(RAW, 64), nn.Sigmoid(), nn.Linear(64, ACTIONS, bias=False)),
    "norms everywhere": seeded(
        nn.LayerNorm(RAW),
        nn.Sequential(nn.Linear(RAW, 40), nn.LayerNorm(40, eps=0.1), nn.ReLU(), nn.Dropout()),
        nn.LayerNorm(40, elementwise_affine=False),
        nn.Linear(40, ACTIONS),
        nn.LayerNorm(ACTIONS, bias=False),
    ),
    "two layers as one": seeded(
        nn.Flatten(), nn.Linear(RAW, 9), nn.Linear(9, ACTIONS), nn.LogSoftmax(dim=-1)
    ),
}


@pytest.mark.parametrize("name", NETWORKS)
def test_a_torch_network_and_its_file_choose_alike_on_10_000_positions(name, positions, tmp_path):
    network = NETWORKS[name].train()
    agent = from_torch(network)
    assert network.training
    assert_same_actions(agent, network, positions, tmp_path)


@pytest.mark.parametrize(
    "listed",
    [
        lambda layers: [part for layer in layers for part in layer.parameters()],
        lambda layers: [(layer.weight, layer.bias) for layer in layers],
        lambda layers: [(layer.weight.detach().numpy().T, layer.bias.tolist()) for layer in layers],
    ],
    ids=["flat", "as torch holds them", "transposed views"],
)
def test_weights_are_read_rightly_either_way_round(listed, positions, tmp_path):
    network = NETWORKS["Tanh"]
    assert_same_actions(from_weights(listed(network[::2]), "tanh"), network, positions, tmp_path)


def test_weights_take_layer_norms(positions, tmp_path):
    network = seeded(nn.Linear(RAW, 32), nn.LayerNorm(32, 0.5), nn.GELU(), nn.Linear(32, ACTIONS))
    layers = [*network[0].parameters(), *network[3].parameters()]
    agent = from_weights(layers, "gelu", layer_norms=network[1].parameters(), eps=0.5)
    assert_same_actions(agent, network, positions, tmp_path)


@pytest.mark.parametrize(("env_id", "arguments"), [(GRID, {}), (PEGGING, {"ranks": "A5K"})])
def test_the_observation_is_told_by_its_size_and_the_agent_is_a_copy(env_id, arguments):
    env = gym.make(env_id, observation="features", **arguments)
    network = nn.Linear(*env.observation_space.shape, int(env.action_space.n)).double()
    agent = from_torch(network, env_id, sample=True, **arguments)
    assert (agent.observation, agent.sample, agent.rules) == ("features", True, env.episodes.rules)
    before = agent.to_bytes()
    nn.init.zeros_(network.weight)
    assert agent.to_bytes() == before


@pytest.mark.parametrize(
    ("env_id", "arguments"),
    [*((env_id, {}) for env_id in ENV_IDS), *(("Cribbage-v0", {"players": n}) for n in (3, 4))],
)
def test_the_game_is_told_by_the_networks_size(env_id, arguments):
    rules = make_rules(env_id, **arguments)
    for size in rules.observations.sizes.values():
        assert from_torch(nn.Linear(size, rules.n_actions)).rules == rules


class Residual(nn.Sequential):
    def forward(self, inputs):
        return super().forward(inputs) + inputs[:, :ACTIONS]


@pytest.mark.parametrize(
    ("network", "cause"),
    [
        (nn.LSTM(2, 2), "takes a torch.nn.Sequential"),
        (nn.Sequential(), "must end in a Linear"),
        (seeded(nn.Linear(RAW, ACTIONS), nn.Tanh()), "must end in a Linear"),
        (plain(nn.LeakyReLU(0.2)), "no place for LeakyReLU"),
        (plain(nn.BatchNorm1d(48)), "no place for BatchNorm1d"),
        (plain(nn.ReLU()).extend([nn.Tanh(), nn.Linear(ACTIONS, ACTIONS)]), "relu and tanh"),
        (Residual(nn.Linear(RAW, ACTIONS)), "does more than its layers say"),
        (seeded(nn.Linear(RAW, ACTIONS), nn.Softmax(dim=0)), "does more than its layers say"),
        (nn.Linear(10, ACTIONS), r"takes 10 inputs, and Cribbage-v0 shows 395 \(raw\) or 451"),
        (nn.Linear(RAW, 1), "do not end in 28 outputs"),
    ],
    ids=lambda item: item if isinstance(item, str) else "",
)
def test_a_network_that_no_file_can_hold_is_refused_by_name(network, cause):
    with pytest.raises(CribError, match=cause):
        from_torch(network)


def zeros(*shapes):
    return [np.zeros(shape) for shape in shapes]


@pytest.mark.parametrize(
    ("layers", "options", "cause"),
    [
        (zeros((RAW, 8), 8, (ACTIONS, 8), ACTIONS), {}, r"all \(inputs, outputs\) or all"),
        (zeros((RAW, 8), 8, (9, ACTIONS), ACTIONS), {}, "layer 1 has shape"),
        (zeros(ACTIONS, (RAW, ACTIONS)), {}, "a matrix of weights and then a vector"),
        (zeros((RAW, ACTIONS)), {}, "in pairs"),
        ([], {}, "a matrix of weights"),
        (["a", "b"], {}, "an array of numbers"),
        ([np.full((RAW, ACTIONS), np.nan), np.zeros(ACTIONS)], {}, "not a finite float32"),
        (zeros((RAW, ACTIONS), ACTIONS), {"observation": "features"}, r"shows 451 \(features\)"),
        (zeros((RAW, ACTIONS), ACTIONS), {"layer_norms": zeros(2, 2)}, "needs 0 pairs, not 1"),
    ],
)
def test_weights_that_do_not_fit_are_refused_by_name(layers, options, cause):
    with pytest.raises(CribError, match=cause):
        from_weights(layers, "relu", **options)


def test_weights_need_no_torch():
    code = f"""
import sys, numpy, crib_agents
crib_agents.from_weights([numpy.ones(({RAW}, {ACTIONS})), numpy.ones({ACTIONS})], "gelu").to_bytes()
print("torch" in sys.modules)
"""
    assert run_python(code).stdout == "False\n"
