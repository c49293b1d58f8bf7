"""Every kind of file, at every door that is not its own."""

import pickle
import zipfile
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy

import crib_agents
from cli_kit import crib
from crib_agents.datasets import Dataset
from crib_env import CribError
from crib_env.storage.file_kinds import Kind, kind_of

ROOT = Path(__file__).parents[3]
SAMPLES = ROOT / "tests" / "samples"
STORED = [
    (Kind.AGENT, "greedy-mlp-v1.safetensors"),
    (Kind.RUN, "run-v1"),
    (Kind.RUN_SETTINGS, "run-v1/settings.json"),
    (Kind.SB3_MODEL, "run-v1/checkpoint.zip"),
    (Kind.TABLE, "run-v1/curve.csv"),
    (Kind.DATA_SET, "dataset-v1.npz"),
    (Kind.DATA_SET, "dataset-folder-v1"),
    (Kind.RECORDS, "games-v1.jsonl"),
    (Kind.TOURNAMENT, "tournament-v1"),
    (Kind.TOURNAMENT_FILE, "tournament-v1/results.json"),
    (Kind.TOURNAMENT_FILE, "tournament-v1/settings.json"),
    (Kind.TOURNAMENT_FILE, "tournament-v1/counts.json"),
    (Kind.RECIPE, "../../training/crib_training/recipes/Cribbage-v0/quick.toml"),
    (Kind.PYTHON, "../../examples/cmd_agent.py"),
    (Kind.PICTURE, "../../docs/images/grid.png"),
]


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    import torch

    folder = tmp_path_factory.mktemp("kinds")
    torch.save({"weight": torch.zeros(1)}, folder / "model.pt")
    safetensors.numpy.save_file({"weight": np.zeros(1)}, folder / "model.safetensors")
    np.savez(folder / "arrays.npz", weight=np.zeros(1))
    (folder / "model.pkl").write_bytes(pickle.dumps([]))
    with zipfile.ZipFile(folder / "run.zip", "w") as archive:
        archive.writestr("run/curve.csv", "")
    (folder / "games.txt").write_text((SAMPLES / "games-v1.jsonl").read_text(), "utf-16")
    (folder / "seeds").mkdir()
    for name in ("seeds.json", "results.json"):
        (folder / "seeds" / name).write_text("{}")
    made = [
        (Kind.SEEDS, "seeds"),
        (Kind.TORCH, "model.pt"),
        (Kind.WEIGHTS, "model.safetensors"),
        (Kind.ARRAYS, "arrays.npz"),
        (Kind.PICKLE, "model.pkl"),
        (Kind.ZIP, "run.zip"),
        (Kind.RECORDS, "games.txt"),
    ]
    return [*((k, SAMPLES / name) for k, name in STORED), *((k, folder / name) for k, name in made)]


def test_each_kind_is_known_and_other_files_are_not(files, tmp_path):
    assert [kind_of(path) for _, path in files] == [kind for kind, _ in files]
    (tmp_path / "cut.npz").write_bytes((SAMPLES / "dataset-v1.npz").read_bytes()[:300])
    for path in (tmp_path, tmp_path / "missing", tmp_path / "cut.npz", ROOT / "LICENSE"):
        assert kind_of(path) is None


@pytest.mark.parametrize(
    ("door", "takes"),
    [(crib_agents.load, {Kind.AGENT, Kind.RUN}), (Dataset.load, {Kind.DATA_SET})],
    ids=["load", "Dataset.load"],
)
def test_a_call_names_a_file_of_the_wrong_kind(door, takes, files):
    for kind, path in files:
        if kind not in takes:
            with pytest.raises(CribError, match=f" is {kind.value[0]}, not "):
                door(path)


@pytest.mark.parametrize(
    ("command", "takes"),
    [
        ("tournament greedy", {Kind.AGENT, Kind.RUN}),
        ("replay", {Kind.RECORDS, Kind.TOURNAMENT}),
        ("train --recipe", {Kind.RECIPE}),
        ("export --out agent.safetensors", {Kind.SB3_MODEL}),
    ],
)
def test_a_command_names_a_file_of_the_wrong_kind(command, takes, files, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for kind, path in files:
        if kind not in takes:
            outcome = crib(*command.split(), path)
            assert outcome.refuses(f" is {kind.value[0]}, not "), outcome.err
