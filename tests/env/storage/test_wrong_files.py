"""A file of the wrong kind is refused in one line, which says what was expected."""

from pathlib import Path

import pytest

from cli_kit import crib
from crib_agents.datasets import Dataset
from crib_env import CribError

ROOT = Path(__file__).parents[3]
SAMPLES = ROOT / "tests" / "samples"
FOREIGN = [
    SAMPLES / "run-v1/settings.json",
    SAMPLES / "run-v1/curve.csv",
    SAMPLES / "tournament-v1/results.json",
    ROOT / "examples/cmd_agent.py",
    ROOT / "docs/images/grid.png",
]


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("tournament greedy", "give a file that `crib train`"),
        ("replay", "record"),
        ("train --recipe", "a recipe is a TOML file"),
        ("export --out agent.safetensors", "model.save()"),
    ],
)
@pytest.mark.parametrize("path", FOREIGN, ids=lambda path: path.name)
def test_a_command_says_what_it_expected(command, expected, path, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    if command.startswith("tournament") and path.suffix == ".py":
        expected = "is Python source, which a path never runs; write"
    outcome = crib(*command.split(), path)
    assert outcome.refuses(expected), outcome.err


@pytest.mark.parametrize("path", FOREIGN, ids=lambda path: path.name)
def test_a_data_set_says_what_it_expected(path):
    with pytest.raises(CribError, match="is not a data set"):
        Dataset.load(path)


def test_a_bare_model_is_refused_with_the_spelling_that_runs_it():
    model = SAMPLES / "run-v1/checkpoint.zip"
    assert crib("tournament", "greedy", model).refuses(f"sb3:{model}")
