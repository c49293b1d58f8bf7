import pytest

import crib_agents
from crib_agents.io import DATA
from crib_env import CribError
from crib_training.recipes.recipe import load_recipe, recipe_of
from env_kit import CRIBBAGE, GRID, SQUARES, run_python


def test_ppo_beats_heuristic():
    match = crib_agents.tournament(["ppo", "heuristic"], games=4000, seed=1).matches[0]
    assert match.interval[0] > 0.52


def test_ppo_plays_the_grid_well():
    assert crib_agents.tournament(["ppo"], GRID, games=500, seed=1).standings[0].mean > 128


@pytest.mark.parametrize(("env", "recipe"), [(CRIBBAGE, "strong"), (GRID, "quick")])
def test_ppo_was_made_by_the_recipe_that_ships(env, recipe):
    made = crib_agents.load("ppo", env).training
    assert recipe_of(made["recipe"], {}) == load_recipe(recipe, {"env": env, "seed": made["seed"]})


def test_the_shipped_files_stay_small():
    assert max(path.stat().st_size for path in DATA.glob("ppo-*")) < 2_000_000
    assert sum(path.stat().st_size for path in DATA.glob("*.npz")) < 15_000_000


def test_ppo_needs_no_torch():
    run_python(
        "import sys, crib_agents\n"
        "crib_agents.tournament(['ppo?sample=1', 'random'], games=2)\n"
        "assert 'torch' not in sys.modules"
    )


def test_ppo_is_refused_where_none_ships():
    with pytest.raises(CribError, match="crib train --env CribbageSquares-v0"):
        crib_agents.load("ppo", SQUARES)
    with pytest.raises(CribError, match="made for 2 players, not 3"):
        crib_agents.load("ppo", players=3)
