import json
import subprocess
import sys
import time

import gymnasium as gym
import pytest
from sb3_contrib import MaskablePPO

import crib_agents
from cli_kit import crib
from crib_env import CribError
from crib_training import train

CRIB = [sys.executable, "-m", "crib_cli"]
SETTINGS = {"n_envs": 64, "evaluations": 4, "eval_games": 20}
OPTIONS = ["--steps", "40,960", "--seed", "3", *(f"--set={k}={v}" for k, v in SETTINGS.items())]


def test_a_killed_run_resumes_to_the_same_agent(tmp_path):
    killed = tmp_path / "my run"
    with subprocess.Popen(
        [*CRIB, "train", *OPTIONS, "--out", killed], stderr=subprocess.DEVNULL
    ) as process:
        while not (killed / "curve.png").exists():
            assert process.poll() is None
            time.sleep(0.01)
        process.kill()
    done = crib("train", *OPTIONS, "--out", killed, "--resume")
    assert done.status == 0, done.err
    assert f"crib tournament '{killed}' expert heuristic greedy random" in done.out
    assert "40,960 steps" in done.err
    whole = train(out=tmp_path / "whole", steps=40_960, seed=3, **SETTINGS).path
    for name in ("last.safetensors", "best.safetensors", "curve.csv"):
        assert (killed / name).read_bytes() == (whole / name).read_bytes()


def test_a_second_command_is_kept_out_of_a_running_folder(tmp_path):
    command = [*CRIB, "train", "--steps", "1e9", "--set", "n_envs=16", "--out", tmp_path]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
        try:
            while not (tmp_path / "checkpoint.zip").exists():
                assert process.poll() is None
                time.sleep(0.05)
            with pytest.raises(CribError, match="a run is running in"):
                train(out=tmp_path, resume=True)
            with pytest.raises(CribError, match="is running in"):
                train(out=tmp_path)
        finally:
            process.kill()


@pytest.mark.parametrize("setting", ["stepz=5", "resume=1"])
def test_an_unknown_setting_is_one_line(setting):
    assert crib("train", "--set", setting).refuses("unknown setting")


def test_export_makes_an_agent_file_and_keeps_an_earlier_one(tmp_path):
    MaskablePPO("MlpPolicy", gym.make("Cribbage-v0", players=3)).save(tmp_path / "model")
    done = crib("export", tmp_path / "model", "--players", 3)
    assert crib_agents.load(done.out.strip(), players=3).observation == "raw"
    again = crib("export", tmp_path / "model.zip", "--players", 3)
    assert again.status == 2
    assert "already exists" in again.err


def test_analyse_prints_a_table_or_json():
    arguments = ("analyse", "greedy", "--deals", 10, "--no-exploitability")
    report = json.loads(crib(*arguments, "--json").out)
    table = crib(*arguments).out
    assert len(report["losses"]) == 4
    assert all(f"{loss['mean']:.3f}" in table for loss in report["losses"])
    assert report["worst"][0]["hand"] in table
