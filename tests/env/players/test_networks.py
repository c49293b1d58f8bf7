"""The compiled layers against plain matrix products."""

from itertools import pairwise

import numpy as np
import pytest

from crib_env import CribError
from crib_env.players.networks import CONSTANT, ActionFeatures, Mlp, Scorer

pytestmark = pytest.mark.rules


def random_layers(rng, *sizes):
    return tuple(
        (rng.standard_normal(shape, np.float32) / 4, rng.standard_normal(shape[1], np.float32))
        for shape in pairwise(sizes)
    )


def plainly(network, values):
    activation = {"relu": lambda x: x.clip(0), "tanh": np.tanh}[network.activation]
    for depth, (weights, biases) in enumerate(network.layers):
        values = (activation(values) if depth else values.astype(float)) @ weights + biases
    return values


def sparse_rows(rng, *shape):
    return rng.standard_normal(shape, np.float32) * (rng.random(shape) < 0.2)


@pytest.mark.parametrize("activation", ["relu", "tanh"])
@pytest.mark.parametrize(
    "sizes", [(1, 1), (63, 5, 1), (64, 64, 28), (65, 130, 3, 65), (451, 256, 64, 1)], ids=str
)
def test_an_mlp_of_any_sizes_gives_the_matrix_products(sizes, activation):
    rng = np.random.default_rng(0)
    network, inputs = Mlp(random_layers(rng, *sizes), activation), sparse_rows(rng, 600, sizes[0])
    np.testing.assert_allclose(network(inputs), plainly(network, inputs), atol=1e-3)
    assert network(inputs[:0]).shape == (0, sizes[-1])


def random_head(rng, actions, size, hidden, activation):
    """Some wires that all actions have, some that most have, and some that repeat."""
    pool = rng.integers([0, CONSTANT], [20, size], (150, 2))
    pool[0] = 19, size - 1
    odds = rng.choice([0.1, 0.7, 1], len(pool))
    odds[0] = 1
    wires = [(a, *link) for a in actions for link in pool[rng.random(len(pool)) < odds]]
    features = ActionFeatures(rng.permutation(np.int16(wires + wires[::7])))
    return features, Mlp(random_layers(rng, 20, *hidden, 1), activation)


@pytest.mark.parametrize("activation", ["relu", "tanh"])
@pytest.mark.parametrize(
    ("size", "hidden"), [(5, ()), (64, (8,)), (129, (64, 64)), (451, (100, 192, 7))], ids=str
)
def test_a_scorer_gives_what_its_wires_say(size, hidden, activation):
    rng = np.random.default_rng(1)
    heads = [random_head(rng, acts, size, hidden, activation) for acts in ([0, 1, 2, 5], [5, 7])]
    observations, masks = sparse_rows(rng, 300, size), rng.random((300, 9)) < 0.6
    with_constant = np.c_[observations, np.ones(300)]
    expected = np.zeros(masks.shape)
    for features, network in heads:
        inputs = np.zeros((9, 300, 20))
        for action, place, source in features.wires:
            inputs[action, :, place] += with_constant[:, source]
        for action in set(features.wires[:, 0]):
            expected[:, action] += plainly(network, inputs[action])[:, 0] * masks[:, action]
        rows, actions, gathered = features.gather(observations, masks)
        assert len(rows) == masks[:, features.actions].sum()
        np.testing.assert_allclose(gathered, inputs[actions, rows], atol=1e-5)
    scorer = Scorer(tuple(heads))
    scores = scorer(observations, masks)
    np.testing.assert_allclose(scores, expected, atol=2e-3)
    if activation == "relu":  # So a game does not depend on which others share its batch.
        assert (scorer(observations[7:8], masks[7:8]) == scores[7]).all()


def test_arrays_of_the_wrong_size_are_refused_and_nan_is_not_lost():
    rng = np.random.default_rng(2)
    network = Mlp(random_layers(rng, 70, 8, 8, 1), "relu")
    scorer = Scorer((random_head(rng, [0, 3], 70, (8,), "relu"),))
    with pytest.raises(CribError, match="rows of 70 inputs"):
        network(np.ones((2, 200)))
    for observations, masks in [((2, 69), (2, 4)), ((2, 70), (2, 3)), ((1, 70), (2, 4))]:
        with pytest.raises(CribError, match="do not fit"):
            scorer(np.ones(observations), np.ones(masks))
    assert np.isnan(network(np.full((1, 70), np.nan))).all()


def test_bounds_clip_the_inputs_and_are_stored():
    rng = np.random.default_rng(3)
    layers, inputs = random_layers(rng, 4, 3, 2), rng.standard_normal((9, 4))
    clipped = Mlp(layers, "tanh", np.float32([[-0.5] * 4, [0.25] * 4]))
    stored = Mlp.from_tensors(clipped.tensors(), "tanh", 4, 2)
    np.testing.assert_allclose(stored(inputs), plainly(stored, inputs.clip(-0.5, 0.25)), atol=1e-5)
