"""The recipe keys `init` and `partner`."""

import numpy as np
import pytest

import crib_agents
from crib_env import CribError
from crib_env.engine import Episodes
from crib_training import train
from crib_training.learners.ppo.learner import make_episodes
from crib_training.recipes.recipe import load_recipe

TINY = {"steps": 512, "n_envs": 16, "evaluations": 1, "eval_games": 4, "threads": 1, "keep": "last"}


def scores(agent):
    games = Episodes(agent.rules.id, 16, agent.observation)
    seen, found = games.reset(0), []
    for _ in range(3):
        found.append(agent.policy(seen, games.masks)[games.masks])
        seen, *_ = games.step(games.masks.argmax(axis=1))
    return np.concatenate(found)


@pytest.mark.parametrize(
    ("recipe", "env", "first"),
    [
        ("quick", "Cribbage-v0", "nash"),
        ("strong", "Cribbage-v0", "ppo"),
        ("nash", "CribbagePegging-v0", "nash"),
        ("quick", "CribbageGrid-v0", "ppo"),
        ("ppo", "CribbageGrid-v0", "ppo"),
    ],
)
def test_each_learner_starts_from_the_network_of_init(recipe, env, first, tmp_path):
    settings = TINY | {
        "env": env,
        "init": first,
        "eval_opponent": "" if "Grid" in env else "random",
    }
    still = train(recipe, tmp_path / "still", learning_rate=0.0, **settings)
    moved = train(recipe, tmp_path / "moved", **settings)
    original = scores(crib_agents.load(first, env))
    assert np.allclose(scores(crib_agents.load(still)), original, atol=1e-4)
    assert not np.allclose(scores(crib_agents.load(moved)), original, atol=1e-4)
    assert train(out=tmp_path / "moved", resume=True).curve == moved.curve


@pytest.mark.parametrize("network", ["scorer", "mlp"])
def test_a_finished_run_is_lengthened(network, tmp_path):
    settings = TINY | {"network": network, "hidden": [8], "observation": "raw"}
    first = train("quick", tmp_path / "first", **settings)
    for name, given in (("repeated", settings), ("bare", TINY)):
        more = train("quick", tmp_path / name, init=first, **given)
        assert more.curve[0].mean == first.curve[-1].mean
        assert (more.recipe.hidden, more.recipe.observation) == ((8,), "raw")


@pytest.mark.parametrize(
    ("recipe", "settings", "message"),
    [
        ("quick", {"init": "nash", "hidden": [8]}, "leave out hidden"),
        ("quick", {"init": "nash", "observation": "raw"}, "leave out observation"),
        ("quick", {"init": "heuristic"}, "not a network of ours"),
        ("quick", {"partner": "greedy"}, "partner needs players=4"),
        ("nash", {"partner": "greedy"}, "no use for partner"),
        ("ppo", {"env": "CribbageGrid-v0", "partner": "greedy"}, "solitaire"),
    ],
    ids=str,
)
def test_what_does_not_fit_is_refused_before_anything_is_written(
    recipe, settings, message, tmp_path
):
    with pytest.raises(CribError, match=message):
        train(recipe, tmp_path / "run", **TINY | settings)
    assert not (tmp_path / "run").exists()


def test_afterstate_refuses_another_learners_network(tmp_path):
    first = train("ppo", tmp_path / "first", env="CribbageGrid-v0", **TINY)
    with pytest.raises(CribError, match="use the recipe ppo"):
        train("quick", tmp_path / "more", env="CribbageGrid-v0", init=first, **TINY)


def test_the_partner_sits_opposite():
    def mean_return(**settings):
        recipe = load_recipe("quick", {"env_args": {"players": 4}, "credit": "points"} | settings)
        games, total = make_episodes(recipe), 0.0
        games.reset(0)
        for _ in range(20):
            total += games.step(games.masks.argmax(axis=1))[1].sum()
        return total / games.n

    assert mean_return(partner="random") < mean_return(partner="heuristic") - 5


def test_the_curve_is_measured_with_the_partner():
    def win_rate(**partner):
        recipe = load_recipe("quick", {"env_args": {"players": 4}, "eval_games": 400} | partner)
        return recipe.evaluation()("heuristic", 0).mean

    assert win_rate(partner="random") < 0.3 < win_rate() == win_rate(partner="heuristic")
