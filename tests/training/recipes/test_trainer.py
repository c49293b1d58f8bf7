import json
import os
import shutil
import signal
from pathlib import Path

import pytest

import crib_agents
from crib_env import CribError
from crib_training import train
from env_kit import GRID, PATIENCE, SQUARES

SAMPLE = Path(__file__).parents[2] / "samples" / "run-v1"
TINY = {"steps": 4096, "n_envs": 64, "batch_size": 256, "evaluations": 4, "eval_games": 24}


def weights(run):
    return (Path(run) / "last.safetensors").read_bytes()


def test_the_default_recipe_learns_to_beat_greedy_in_seconds(tmp_path):
    run = train(out=tmp_path, steps=200_000, evaluations=1, eval_games=100)
    assert crib_agents.tournament([run, "greedy"], games=2000, seed=1).matches[0].interval[0] > 0.55
    made = {path.name for path in tmp_path.iterdir()}
    agents = {"best.safetensors", "last.safetensors"}
    assert made == agents | {
        "settings.json",
        "checkpoint.zip",
        "curve.csv",
        "curve.png",
        "tensorboard",
    }
    assert any((tmp_path / "tensorboard").iterdir())


@pytest.mark.parametrize(
    "settings",
    [
        {"env": GRID},
        {"env": SQUARES},
        {"env": PATIENCE},
        {"env_args": {"players": 3}},
        {"env_args": {"players": 4, "target": 61}},
        {"network": "mlp", "one_deal": False, "credit": "points", "env_args": {"reward": "win"}},
        {"recipe": "strong", "teacher_steps": 640},
        {"recipe": "raw"},
    ],
    ids=str,
)
def test_every_game_and_recipe_gives_an_agent_for_that_game(tmp_path, settings):
    run = train(out=tmp_path, **TINY | {"evaluations": 1} | settings)
    agent = crib_agents.load(run, run.recipe.env, **run.recipe.env_args)
    assert run.finished
    assert agent.training["steps"] == run.curve[0].steps == 4096


def test_a_teacher_alone_teaches_its_play(tmp_path):
    run = train(
        out=tmp_path,
        teacher="heuristic",
        teacher_steps=150_000,
        **TINY | {"n_envs": 256, "learning_rate": 0},
    )
    assert crib_agents.tournament([run, "heuristic"], games=1000, seed=1).matches[0].win_rate > 0.45


def test_one_seed_gives_one_result_even_after_a_crash(tmp_path):
    def crash(done, total):
        if done > 2500:
            raise MemoryError

    whole = train("selfplay", tmp_path / "whole", **TINY)
    with pytest.raises(MemoryError):
        train("selfplay", tmp_path / "broken", on_progress=crash, **TINY)
    resumed = train(out=tmp_path / "broken", resume=True)
    assert resumed.curve == whole.curve
    assert weights(resumed) == weights(whole)
    assert weights(train("selfplay", tmp_path / "other", seed=1, **TINY)) != weights(whole)


def test_ctrl_c_saves_what_was_learned(tmp_path):
    def interrupt(done, total):
        if done == 1536:
            os.kill(os.getpid(), signal.SIGINT)

    assert not train(out=tmp_path, on_progress=interrupt, **TINY | {"evaluations": 1}).finished
    steps = []
    assert train(out=tmp_path, resume=True, on_progress=lambda done, _: steps.append(done)).finished
    assert (steps[0], steps[-1]) == (1024 + 64, 4096)


def test_the_stored_run_resumes(tmp_path):
    folder = shutil.copytree(SAMPLE, tmp_path / "run")
    assert crib_agents.load(folder).training["steps"] == 1024
    run = train(out=folder, resume=True)
    assert [point.steps for point in run.curve] == [1024, 2048]


def test_runs_are_never_overwritten(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    first, second = (train(**TINY | {"evaluations": 1}) for _ in range(2))
    assert (first.path, second.path) == (Path("runs/quick-1"), Path("runs/quick-2"))
    before = weights(first)
    with pytest.raises(CribError, match="resume=True"):
        train(out=first.path, **TINY)
    with pytest.raises(CribError, match="started with steps = 4096, not 9999"):
        train(out=first.path, resume=True, steps=9999)
    assert weights(first) == before
    assert train(resume=True).path == second.path


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"opponent": "huristic"}, "did you mean 'heuristic'"),
        ({"teacher": "nobody", "teacher_steps": 5}, "unknown agent"),
        ({"device": "abacus"}, "cannot use the device"),
        ({"one_deal": False, "credit": "win"}, "with one_deal = true"),
        ({"credit": "win", "env_args": {"players": 3}}, "two players"),
    ],
)
def test_a_mistake_is_refused_before_a_folder_is_made(tmp_path, settings, message):
    with pytest.raises(CribError, match=message):
        train(out=tmp_path / "run", **TINY | settings)
    assert not (tmp_path / "run").exists()


def test_a_damaged_or_later_run_is_refused(tmp_path):
    folder = shutil.copytree(SAMPLE, tmp_path / "run")
    (folder / "checkpoint.zip").write_bytes(b"PK")
    with pytest.raises(CribError, match=r"checkpoint\.zip is damaged"):
        train(out=folder, resume=True)
    settings = json.loads((folder / "settings.json").read_text())
    (folder / "settings.json").write_text(json.dumps(settings | {"format_version": 2}))
    with pytest.raises(CribError, match="upgrade"):
        train(out=folder, resume=True)
    with pytest.raises(CribError, match="no run to resume"):
        train(out=tmp_path, resume=True)
