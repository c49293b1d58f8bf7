"""Programs written against the first release still run, with no warning from us."""

import importlib
import subprocess
import sys
from pathlib import Path

import pytest
from sb3_contrib import MaskablePPO

SAMPLES = Path(__file__).parent / "samples"
# A warning with a stack level is laid at the door of the program that made the call.
OURS = r"crib_.*|__main__"
pytestmark = pytest.mark.filterwarnings(f"error:::{OURS}")

NAMES = {
    "crib_env": "Card CribError Event Game GridView IllegalMove PatienceView Phase Score "
    "SquaresView View action_mask aec_env decode encode observation_slices "
    "score_hand score_play to_action to_move",
    "crib_env.core.cribbage": "RECORD baseline earned init legal observe step",
    "crib_env.envs.aec": "",
    "crib_env.games": "Rules make_rules rules_class rules_of",
    "crib_agents": "analyse collect from_policy load tournament",
    "crib_agents.analysis": "Analysis analyse",
    "crib_agents.datasets": "Dataset",
    "crib_agents.playthrough": "Playthrough",
    "crib_agents.records": "GameRecord read_record read_records",
    "crib_agents.solitaires.grid": "core is_last rate_actions value",
    "crib_agents.solitaires.squares": "core is_last rate_actions value",
    "crib_agents.tournaments": "Result Sprt tournament",
    "crib_training": "CurveCallback make_vec_env to_agent train",
    "crib_training.policy": "ScorerPolicy",
}


@pytest.mark.parametrize(
    "page", sorted((SAMPLES / "released-docs").glob("*.txt")), ids=lambda page: page.stem
)
def test_the_released_examples_run_as_they_were(page, tmp_path, monkeypatch):
    """Each sample is the Python blocks of one released page, in order."""
    monkeypatch.chdir(tmp_path)
    exec(compile(page.read_text(encoding="utf-8"), str(page), "exec"), {"__name__": "__main__"})


def test_every_released_name_imports_in_a_new_process():
    lines = ["import warnings", f"warnings.filterwarnings('error', module={OURS!r})"]
    for module, names in NAMES.items():
        lines += [f"import {module}", *(f"from {module} import {name}" for name in names.split())]
    run = subprocess.run([sys.executable, "-c", "\n".join(lines)], capture_output=True, text=True)
    assert run.returncode == 0, run.stderr


@pytest.mark.parametrize("module", ["crib_agents.expert.build", "crib_agents.solitaires.build"])
def test_the_build_commands_are_where_they_were(module):
    source = Path(importlib.import_module(module).__file__).read_text(encoding="utf-8")
    assert 'if __name__ == "__main__":' in source


def test_a_released_checkpoint_finds_its_policy():
    from crib_training.policy import ScorerPolicy

    assert type(MaskablePPO.load(SAMPLES / "run-v1" / "checkpoint.zip").policy) is ScorerPolicy
