import shutil
from pathlib import Path

import numpy as np
import pytest

import crib_agents
from crib_env import CribError
from crib_env.games import make_rules
from crib_training import train
from crib_training.learners.nash.learner import NashLearner
from crib_training.recipes.recipe import load_recipe
from env_kit import CRIBBAGE, GRID, PEGGING

SMALL = {"env": PEGGING, "env_args": {"ranks": "456"}}
TINY = {"steps": 4096, "n_envs": 64, "evaluations": 2, "eval_games": 20}
TINY |= {"hidden": [16], "critic": [16]}
GAMES = [SMALL, {"env": CRIBBAGE}]


def weights(run):
    return crib_agents.load(run, run.recipe.env, **run.recipe.env_args).policy.tensors()


def same(one, other):
    return all(np.array_equal(one[name], other[name]) for name in one)


def test_exploitability_falls_far_below_heuristics(tmp_path):
    game = {"env": PEGGING, "env_args": {"ranks": "A569K"}}
    run = train("nash", tmp_path, steps=200_000, n_envs=256, evaluations=8, hidden=[64, 64], **game)
    first, last = run.curve[0].mean, crib_agents.exploitability(run).value
    assert last == pytest.approx(run.curve[-1].mean)
    assert last < 0.8 * first
    assert last < 0.7 * crib_agents.exploitability("heuristic", **game).value


def test_in_the_whole_game_it_learns_to_beat_greedy_without_meeting_it(tmp_path):
    run = train("nash", tmp_path, steps=200_000, n_envs=256, evaluations=2, eval_games=20)
    assert run.recipe.players == ["expert"]  # Who only watches.
    assert crib_agents.tournament([run, "greedy"], games=2000, seed=1).matches[0].interval[0] > 0.5


@pytest.mark.parametrize("game", GAMES, ids=lambda game: game["env"])
def test_neither_threads_nor_the_watching_opponent_change_the_result(tmp_path, game):
    one = train("nash", tmp_path / "one", threads=1, **TINY | game)
    two = train("nash", tmp_path / "two", threads=2, eval_opponent="random", **TINY | game)
    other = train("nash", tmp_path / "other", seed=1, **TINY | game)
    assert same(weights(one), weights(two))
    assert not same(weights(one), weights(other))


@pytest.mark.parametrize("game", GAMES, ids=lambda game: game["env"])
def test_a_killed_run_ends_as_an_unbroken_one(tmp_path, game):
    def kill(point):
        raise SystemExit

    whole = train("nash", tmp_path / "whole", **TINY | game)
    with pytest.raises(SystemExit):
        train("nash", tmp_path / "cut", on_point=kill, **TINY | game)
    resumed = train(out=tmp_path / "cut", resume=True)
    assert resumed.curve == whole.curve
    assert same(weights(resumed), weights(whole))
    assert list((tmp_path / "cut" / "tensorboard").iterdir())


@pytest.mark.parametrize("game", GAMES, ids=lambda game: game["env"])
def test_the_agent_samples_and_reads_nothing_but_its_observation(tmp_path, game):
    run = train("nash", tmp_path, observation="raw", **TINY | game)
    agent = crib_agents.load(run, game["env"], **run.recipe.env_args)
    assert agent.sample
    assert not crib_agents.load(f"{run.path}?sample=0", game["env"], **run.recipe.env_args).sample
    for features, _ in agent.policy.heads:
        assert features.wires[:, 2].max() < make_rules(game["env"]).observations.sizes["raw"]


def test_a_stored_run_opens_and_goes_on(tmp_path):
    run = shutil.copytree(Path(__file__).parents[3] / "samples" / "run-nash-v1", tmp_path / "run")
    before = crib_agents.exploitability(run).value
    resumed = train(out=run, resume=True)
    assert resumed.finished
    assert resumed.curve[0].mean == pytest.approx(before, abs=1e-3)
    assert resumed.curve[-1].mean < before


@pytest.mark.parametrize("game", GAMES, ids=lambda game: game["env"])
def test_a_batch_of_one_deal_trains(tmp_path, game):
    assert train("nash", tmp_path, **TINY | game | {"n_envs": 1, "steps": 200}).finished


@pytest.mark.parametrize(("steps", "deals"), [(1000, 256), (2**20, 512), (10**9, 16_384)])
def test_the_batch_grows_with_the_run_unless_it_is_set(steps, deals):
    assert load_recipe("nash", {"steps": steps}).n_envs == deals
    assert load_recipe("nash", {"steps": steps, "n_envs": 100}).n_envs == 100


@pytest.mark.parametrize(
    ("first", "last", "halfway"), [(0.4, 0.1, 0.2), (0.4, 0, 0.2), (0, 0.4, 0.2), (0, 0, 0)]
)
def test_the_entropys_weight_moves_from_one_end_to_the_other(first, last, halfway):
    ends = {"ent_coef": first, "final_ent_coef": last}
    learner = NashLearner(load_recipe("nash", TINY | SMALL | ends))
    assert learner.temperature(TINY["steps"] // 2) == pytest.approx(halfway)


def test_nan_stops_the_run_and_keeps_the_checkpoint(tmp_path, monkeypatch):
    def spoil(point):
        if point.steps:
            monkeypatch.setattr(NashLearner, "temperature", lambda self, steps: np.nan)

    with pytest.raises(CribError, match=r"became NaN.*checkpoint, of step 2,048"):
        train("nash", tmp_path, on_point=spoil, **TINY | SMALL)
    monkeypatch.undo()
    assert train(out=tmp_path, resume=True).finished


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"opponent": "heuristic"}, "plays only itself"),
        ({"env_args": {"players": 3}}, "for two players"),
        ({"teacher": "expert", "teacher_steps": 10}, "no use for teacher"),
        ({"device": "cuda"}, "runs on the CPU"),
        ({"env": GRID}, "unknown recipe"),
        ({"learner": "afterstate"}, "does not play Cribbage-v0"),
    ],
)
def test_a_mistake_is_refused_before_a_folder_is_made(tmp_path, settings, message):
    with pytest.raises(CribError, match=message):
        train("nash", tmp_path / "run", **TINY | settings)
    assert not (tmp_path / "run").exists()
