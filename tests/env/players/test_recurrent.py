"""Policies with a state, with a fixed batch size, and in ONNX files."""

import numpy as np
import pytest
import torch

import crib_agents
import crib_env
from crib_agents import expected_margin, exploitability, from_policy, tournament
from crib_env import CribError

GAME = {"env": "CribbagePegging-v0", "ranks": "A569K"}
SIZE = crib_env.observation_slices(GAME["env"])["plays"].stop
rng = np.random.default_rng(0)
INPUT, OUTPUT, MEMORY = (rng.normal(size=shape) for shape in [(SIZE, 6), (6, 13), (6, 6)])


def plain(observations, masks):
    return np.tanh(observations @ INPUT) @ OUTPUT


def remembering(observations, masks, states):
    states = np.tanh(0.3 * observations @ INPUT + 2 * states @ MEMORY)
    return states @ OUTPUT, states


def test_a_state_that_is_ignored_changes_nothing():
    forgetful = from_policy(lambda o, m, s: (plain(o, m), s + 1), sample=True, state=[0.0], **GAME)
    stateless = from_policy(plain, sample=True, **GAME)
    assert exploitability(forgetful).value == pytest.approx(
        exploitability(stateless).value, abs=1e-6
    )
    ours, theirs = (
        tournament({"a": each, "b": "greedy"}, games=200) for each in (forgetful, stateless)
    )
    assert ours == theirs


def test_the_exact_margin_of_a_policy_with_memory_is_that_of_a_long_tournament():
    margins = []
    for skip_forced in (False, True):
        agent = from_policy(
            remembering, sample=True, state=np.zeros(6), skip_forced=skip_forced, **GAME
        )
        (match,) = tournament({"a": agent, "b": "heuristic"}, games=200_000, seed=1).matches
        margins.append(expected_margin(agent, "heuristic"))
        assert match.margin_interval[0] < margins[-1] < match.margin_interval[1]
    assert margins[0] != margins[1]


def test_each_seat_has_its_own_state_in_batches_and_view_by_view():
    agent = from_policy(remembering, state=np.zeros(6), **GAME)
    by_views = type("ByViews", (), {"new_game": lambda self: agent.new_game()})()
    settings = {"env": GAME["env"], "env_args": {"ranks": GAME["ranks"]}, "games": 60}
    ours, theirs = (
        tournament({"a": a, "b": agent}, **settings).standings for a in (agent, by_views)
    )
    assert ours == theirs


def test_a_function_with_a_batch_size_sees_one_shape():
    shapes = set()

    def noting(observations, masks, states):
        shapes.add((observations.shape, masks.shape, states.shape))
        return remembering(observations, masks, states)

    padded = from_policy(noting, state=np.zeros(6), batch_size=64, **GAME)
    whole = from_policy(remembering, state=np.zeros(6), **GAME)
    assert exploitability(padded).value == pytest.approx(exploitability(whole).value)
    assert (
        tournament([padded, "random"], games=300).matches
        == tournament([whole, "random"], games=300).matches
    )
    assert shapes == {((64, SIZE), (64, 13), (64, 6))}


def test_probabilities_are_not_taken_for_logits_unasked():
    def chances(observations, masks):
        return masks / masks.sum(axis=1, keepdims=True)

    with pytest.raises(CribError, match='output="probabilities"'):
        exploitability(from_policy(chances, sample=True, **GAME))
    told = exploitability(from_policy(chances, output="probabilities", **GAME)).value
    assert told == pytest.approx(exploitability("random", GAME["env"], {"ranks": "A569K"}).value)


class Attending(torch.nn.Module):
    def __init__(self, actions=28):
        super().__init__()
        self.embed, self.out = torch.nn.Linear(79, 16), torch.nn.Linear(16, actions)
        self.attention = torch.nn.MultiheadAttention(16, 2, batch_first=True)

    def forward(self, observations):
        tokens = self.embed(observations.reshape(-1, 5, 79))
        return self.out(self.attention(tokens, tokens, tokens)[0].mean(dim=1))


def exported(network, path, **options):
    torch.onnx.export(network.eval(), (torch.zeros(2, 395),), path, verbose=False, **options)
    return path


@pytest.mark.filterwarnings("ignore::FutureWarning")
def test_an_onnx_copy_makes_its_originals_moves_here_and_on_workers(tmp_path):
    pytest.importorskip("onnxscript")
    torch.manual_seed(0)
    network = Attending()
    path = exported(network, tmp_path / "policy.onnx", dynamic_shapes=[{0: "batch"}])
    original = from_policy(lambda seen, masks: network(torch.from_numpy(seen)))
    ours, theirs = (crib_agents.collect(each, games=30).actions for each in (path, original))
    assert np.array_equal(ours, theirs)
    players = {"onnx": crib_agents.load(path), "bot": "random"}
    alone = tournament(players, games=600)
    (tmp_path / "policy.onnx.data").unlink()
    assert tournament(players, games=600, workers=2) == alone
    with pytest.raises(CribError, match=r"lacks a file of weights"):
        crib_agents.load(path)
    wrong = exported(torch.nn.Linear(395, 27), tmp_path / "wrong.onnx")
    with pytest.raises(
        CribError, match=r"gives \[2, 27\], but Cribbage-v0 needs .*\[batch, 28\] out"
    ):
        crib_agents.load(wrong)
