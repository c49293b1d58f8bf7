"""Run by `make interop`, which installs JAX and RL Baselines3 Zoo."""

import re
import subprocess
import sys
from pathlib import Path

import jax
import pytest
import yaml

import crib_agents
from crib_env.ids import EASY_IDS, ENV_IDS

ROOT = Path(__file__).parents[2]
ZOO = ROOT / "training" / "zoo" / "ppo.yml"


def test_the_pages_jax_example_is_compiled_once_in_a_tournament():
    page = (ROOT / "docs" / "other-libraries.md").read_text(encoding="utf-8")
    exec(re.search(r"^```py\n(import jax.*?)^```", page, re.DOTALL | re.MULTILINE)[1], names := {})
    crib_agents.tournament([names["jitted"], "heuristic"], games=2000)
    assert names["policy"]._cache_size() == 1


@pytest.mark.parametrize("batch_size", [256, None])
def test_a_jitted_policy_is_compiled_once_in_a_measurement_if_it_has_a_batch_size(batch_size):
    weights, shapes = jax.random.normal(jax.random.key(0), (179, 13)), []

    @jax.jit
    def policy(observations, masks):
        shapes.append(observations.shape)  # This line runs only while JAX compiles.
        return observations @ weights

    game = {"env": "CribbagePegging-v0", "ranks": "A569K"}
    agent = crib_agents.from_policy(policy, sample=True, batch_size=batch_size, **game)
    assert crib_agents.exploitability(agent).value > 1
    assert (len(shapes) == 1) == bool(batch_size)


def test_the_zoos_settings_cover_every_id():
    assert set(yaml.safe_load(ZOO.read_text())) == {*ENV_IDS, *EASY_IDS}


def zoo(folder, command, algorithm, env, *options):
    common = "--algo", algorithm, "--env", env, "--gym-packages", "crib_env", "--seed", "0"
    line = [sys.executable, "-m", f"rl_zoo3.{command}", *common, *options]
    done = subprocess.run(line, cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "is not legal" not in done.stderr
    return done.stdout


@pytest.mark.parametrize(
    ("env", "settings", "steps"),
    [
        ("Cribbage-v0", ZOO, 4096),
        ("CribbageGridEasy-v0", ZOO, 4096),
        ("Cribbage-v0", ZOO.with_name("batch.py"), 16_000),
    ],
)
def test_the_zoo_trains_and_evaluates(env, settings, steps, tmp_path):
    train = "--conf-file", settings, "-n", str(steps), "--eval-freq", str(steps // 2)
    assert "Eval num_timesteps" in zoo(tmp_path, "train", "ppo", env, *train)
    enjoy = "--folder", "logs", "--no-render", "-n", "500"
    assert "Mean reward" in zoo(tmp_path, "enjoy", "ppo", env, *enjoy)
    model = tmp_path / "logs" / "ppo" / f"{env}_1" / f"{env}.zip"
    result = crib_agents.tournament({"zoo": f"sb3:{model}", "random": "random"}, games=200)
    assert result.standings[0].agent == "zoo"


@pytest.mark.parametrize(
    ("algorithm", "policy"), [("ppo", "CribPolicy"), ("a2c", "CribPolicy"), ("dqn", "CribQPolicy")]
)
def test_the_zoo_tunes_each_algorithm(algorithm, policy, tmp_path):
    settings = {"policy": f"crib_training.{policy}", "n_timesteps": 256}
    (tmp_path / "tune.yml").write_text(yaml.safe_dump({"Cribbage-v0": settings}))
    search = "-optimize", "--n-trials", "3", "--sampler", "random", "--pruner", "none"
    short = "--n-evaluations", "1", "--eval-episodes", "1", "--no-optim-plots"
    told = zoo(tmp_path, "train", algorithm, "Cribbage-v0", "-conf", "tune.yml", *search, *short)
    # The zoo prunes a trial that raises a ValueError, as ours are, and prints its settings.
    assert "Number of finished trials:  3" in told and "Sampled hyperparams" not in told
