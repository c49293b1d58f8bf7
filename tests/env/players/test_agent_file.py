"""The stored samples have weights set by rule, so that each plays exactly as `greedy` does."""

import hashlib
import json
import shlex
import sys
import zipfile
from dataclasses import replace
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
import safetensors.numpy
from hypothesis import given, settings
from hypothesis import strategies as st

from crib_env import CribError, Game
from crib_env.players.agent_file import MAX_BYTES, parse_agent, read_agent
from crib_env.players.specs import load, with_delegate
from env_kit import run_python, steps

SAMPLES = Path(__file__).parents[2] / "samples"
MLP, SCORER = (SAMPLES / f"greedy-{kind}-v1.safetensors" for kind in ("mlp", "scorer"))
each_sample = pytest.mark.parametrize("path", [MLP, SCORER], ids=["mlp", "scorer"])


@each_sample
def test_a_stored_agent_still_plays_as_it_did(path):
    agent = read_agent(path)
    assert agent.sha256 == hashlib.sha256(path.read_bytes()).hexdigest()
    env, greedy = gym.make(agent.rules.id), load("greedy", agent.rules.id)
    for seed in range(4):
        for step in [*steps(env, seed)][:-1]:
            assert agent.act(step.view, None) == greedy.act(step.view, None)


@each_sample
def test_an_agent_is_saved_as_it_was_read(path, tmp_path):
    read_agent(path).save(tmp_path / "copy")
    assert read_agent(tmp_path / "copy").to_bytes() == read_agent(path).to_bytes()
    assert weights_in(tmp_path / "copy") == weights_in(path)
    assert [file.name for file in tmp_path.iterdir()] == ["copy"]


def test_an_agent_builds_its_own_observation_and_needs_no_torch():
    code = f"""
import sys, gymnasium
env = gymnasium.make("crib_env:Cribbage-v0", opponent={str(SCORER)!r}, observation="raw")
env.reset(options={{"dealer": 0}})
env.step(0)
print(len(env.view().plays), "torch" in sys.modules)
"""
    assert run_python(code).stdout == "1 False\n"


def test_sampling_draws_other_moves_than_the_best():
    agent, view, rng = load(f"{SCORER}?sample=1"), Game(seed=0).view(), np.random.default_rng(0)
    assert len({agent.act(view, rng) for _ in range(30)}) > 5


def weights_in(path):
    return {name: array.tolist() for name, array in safetensors.numpy.load_file(path).items()}


def test_a_file_can_sample_by_default_and_a_spec_overrules_it(tmp_path):
    sampler = replace(read_agent(SCORER), sample=True)
    sampler.save(tmp_path / "agent")
    found = [load(f"{tmp_path}/agent{option}").sample for option in ("", "?sample=0", "?sample=1")]
    assert found == [True, False, True]


def contrary():
    """Makes the moves that `greedy` likes least."""
    agent = read_agent(SCORER)
    heads = []
    for features, network in agent.policy.heads:
        *hidden, (weights, biases) = network.layers
        heads.append((features, replace(network, layers=(*hidden, (-weights, -biases)))))
    return replace(agent, policy=replace(agent.policy, heads=tuple(heads)), sha256=None)


@pytest.mark.parametrize("phase", ["discard", "peg"])
@pytest.mark.parametrize("delegate", [None, "Greedy", "expert?goal=points", SCORER], ids=str)
def test_the_other_phase_is_the_delegates_after_saving_too(phase, delegate):
    agent = parse_agent(with_delegate(contrary(), phase, delegate).to_bytes())
    players = {True: contrary(), False: load(delegate or "heuristic")}
    envs = gym.make_vec("Cribbage-v0", 16)
    envs.reset(seed=0)
    for _ in range(6):
        views = envs.call("view")
        games = np.concatenate([agent.rules.rebuilder.state_of(view) for view in views])
        actions = agent.choose(agent.rules, games, np.arange(16))
        moves = [players[view.phase == phase].act(view, None) for view in views]
        assert list(map(agent.rules.moves.of_action, views, actions)) == moves
        assert [agent.act(view, None) for view in views] == moves
        envs.step(actions)


def test_a_delegates_own_delegate_is_followed():
    pegger = with_delegate(contrary(), "peg", "greedy")
    assert with_delegate(read_agent(SCORER), "peg", pegger).delegate == "greedy"
    both = parse_agent(with_delegate(read_agent(SCORER), "discard", pegger).to_bytes())
    assert both.delegate.to_bytes() == contrary().to_bytes()


def test_a_delegate_that_no_file_can_hold_is_refused():
    class Mine:
        def act(self, view, rng):
            return view.legal_moves[0]

    for delegate in (Mine(), "cmd:" + shlex.quote(sys.executable)):
        with pytest.raises(CribError, match="cannot hold the delegate"):
            with_delegate(contrary(), "peg", delegate)


def edited(path, tensors=None, **changes):
    """A sample's bytes with other metadata or tensors. A tensor of None is left out."""
    with safetensors.safe_open(path, "numpy") as file:
        metadata = json.loads(file.metadata()["crib_env"]) | changes
    tensors = safetensors.numpy.load_file(path) | (tensors or {})
    kept = {name: tensor for name, tensor in tensors.items() if tensor is not None}
    return safetensors.numpy.save(kept, {"crib_env": json.dumps(metadata)})


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (lambda: b"", "damaged, cut short"),
        (lambda: MLP.read_bytes()[:-1], "damaged, cut short"),
        (lambda: edited(MLP, format_version=3), "format version 3; upgrade"),
        (lambda: edited(MLP, sample="yes"), "sample must be True or False"),
        (lambda: edited(SCORER, phase="show", delegate="greedy"), "unknown phase 'show'"),
        (lambda: edited(SCORER, phase="peg"), "cannot hold the delegate None"),
        (lambda: edited(SCORER, phase="peg", delegate="os:getcwd"), "cannot hold the delegate"),
        (lambda: edited(SCORER, phase="peg", delegate="cmd:true"), "cannot hold the delegate"),
        (lambda: edited(SCORER, phase="peg", delegate="expert?goal=a:b"), "cannot hold the"),
        (lambda: edited(SCORER, phase="peg", delegate=str(SCORER)), "cannot hold the delegate"),
        (lambda: edited(SCORER, phase="peg", delegate={}), "its delegate: it is damaged"),
        (lambda: edited(MLP, observation_version=0), "made for observation version 0"),
        (lambda: edited(MLP, env="Rummy-v0"), "unknown environment 'Rummy-v0'"),
        (lambda: edited(MLP, env_args={"decks": 2}), "argument 'decks'"),
        (lambda: edited(MLP, architecture="lstm"), "the choices are mlp, scorer"),
        (lambda: edited(MLP, activation="step"), "unknown activation 'step'"),
        (lambda: edited(MLP, observation="raw"), "layer 0 has shape"),
        (lambda: edited(MLP, {"0.bias": None}), "layer 0 has shape"),
        (lambda: edited(MLP, {"1.bias": np.full(15, np.nan)}), "not a finite float32"),
        (lambda: edited(MLP, {"1.bias": np.full(15, 1e300)}), "not a finite float32"),
        (lambda: edited(MLP, {"0.weight": None}), "do not end in 15 outputs"),
        (lambda: edited(SCORER, {"0.wires": np.int16([[0, 0, 9999]])}), "a wire outside"),
        (lambda: edited(SCORER, {"0.wires": np.int16([[0, -1, 0]])}), "a wire outside"),
        (lambda: edited(SCORER, {"0.wires": np.int16([[28, 0, 0]])}), "a wire outside"),
        (lambda: edited(SCORER, {"0.wires": np.zeros((1, 3))}), "no table of wires"),
    ],
)
def test_a_damaged_or_mismatched_file_is_refused_by_name(content, cause, tmp_path):
    (tmp_path / "agent").write_bytes(content())
    with pytest.raises(CribError, match=f"agent file .*agent: .*{cause}"):
        read_agent(tmp_path / "agent")


def test_weights_from_another_program_are_refused_by_name(tmp_path):
    safetensors.numpy.save_file({"w": np.zeros(1)}, tmp_path / "agent")
    with pytest.raises(CribError, match=r"no crib-env metadata.*from_weights"):
        read_agent(tmp_path / "agent")


def test_the_stored_sample_of_version_2_still_plays_as_it_did():
    agent, game = read_agent(SAMPLES / "delegating-v2.safetensors"), Game(seed=0)
    assert (agent.sample, agent.phase, agent.policy.activation) == (True, "discard", "gelu")
    scores = agent.policy(np.linspace(0, 1, 395)[None])
    np.testing.assert_allclose(scores[0, :3], [-1.06506, -0.58052, -1.06599], atol=1e-4)
    greedy = load("greedy")
    while not game.over:
        move = agent.act(view := game.view(), np.random.default_rng(0))
        assert view.phase == "discard" or move == greedy.act(view, None)
        game.play(move)


def test_a_zip_is_never_opened_and_a_huge_file_never_read(tmp_path):
    with zipfile.ZipFile(tmp_path / "model.zip", "w") as archive:
        archive.writestr("data", "{}")
    with pytest.raises(CribError, match=r"sb3:.*can run code"):
        load(tmp_path / "model.zip")
    with (tmp_path / "huge").open("wb") as file:
        file.truncate(MAX_BYTES + 1)
    with pytest.raises(CribError, match="larger than the limit"):
        load(tmp_path / "huge")


@st.composite
def spliced(draw):
    content = draw(st.sampled_from([MLP, SCORER])).read_bytes()
    at, patch = draw(st.integers(0, 1200)), draw(st.binary(min_size=1, max_size=4))
    return content[:at] + patch + content[at + len(patch) :]


json_values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=5),
    lambda items: st.lists(items) | st.dictionaries(st.sampled_from(["players", "target"]), items),
    max_leaves=4,
)
fields = (
    "format_version env env_args observation observation_version architecture activation training "
    "sample phase delegate"
)
other_metadata = st.dictionaries(st.sampled_from(fields.split()), json_values, max_size=2).map(
    lambda changes: edited(SCORER, **changes)
)
other_tensors = st.builds(
    lambda name, shape, dtype: edited(SCORER, {name: np.ones(shape, dtype)}),
    st.sampled_from(["0.wires", "0.0.weight", "0.0.bias", "1.wires", "1.1.weight", "2.wires"]),
    st.lists(st.integers(0, 3), max_size=3),
    st.sampled_from(["bool", "int16", "uint64", "float16", "float64"]),
)


@given(st.binary() | spliced() | other_metadata | other_tensors)
@settings(max_examples=500)
def test_any_bytes_give_an_agent_that_can_play_or_our_own_error(content):
    try:
        agent = parse_agent(content)
        env = gym.make(agent.rules.id, **agent.rules.arguments)
        env.reset(seed=0)
        with np.errstate(all="ignore"):
            assert agent.act(env.view(), None) in env.view().legal_moves
    except CribError as error:
        assert len(str(error).splitlines()) == 1


def test_one_changed_bit_of_a_weight_is_noticed(tmp_path):
    content = bytearray(read_agent(MLP).to_bytes())
    content[-4] ^= 1
    (tmp_path / "agent.safetensors").write_bytes(content)
    with pytest.raises(CribError, match="checksum"):
        load(tmp_path / "agent.safetensors")


def test_an_agent_too_large_to_load_is_not_saved(tmp_path, monkeypatch):
    agent = read_agent(MLP)
    monkeypatch.setattr("crib_env.players.agent_file.MAX_BYTES", 1000)
    with pytest.raises(CribError, match="an agent file holds at most 1,000"):
        agent.save(tmp_path / "agent.safetensors")
    assert not list(tmp_path.iterdir())
