import pytest

import crib_agents
from crib_agents.data import DATA
from crib_env import CribError
from crib_training.recipes.recipe import load_recipe, recipe_of
from env_kit import CRIBBAGE, GRID, PEGGING, SQUARES, run_python


def test_ppo_beats_heuristic():
    match = crib_agents.tournament(["ppo", "heuristic"], games=4000, seed=1).matches[0]
    assert match.interval[0] > 0.52


def test_ppo_plays_the_grid_well():
    assert crib_agents.tournament(["ppo"], GRID, games=500, seed=1).standings[0].mean > 141


def test_nash_is_nearer_the_expert_than_heuristic_and_ppo_are():
    match = crib_agents.tournament(["nash", "expert"], games=20_000, seed=1).matches[0]
    assert match.interval[0] > 0.465


def test_nash_outpegs_heuristic_by_mixing_its_moves():
    match = crib_agents.tournament(["nash", "heuristic"], PEGGING, games=20_000, seed=1).matches[0]
    assert match.margin_interval[0] > 0.08
    assert crib_agents.load("nash", PEGGING).sample
    assert not crib_agents.load("nash?sample=0", PEGGING).sample


@pytest.mark.slow
def test_nash_is_hard_to_exploit():
    assert crib_agents.exploitability("nash", env=PEGGING).value < 0.125


@pytest.mark.parametrize(
    ("name", "recipe", "settings"),
    [
        ("ppo", "strong", {"env": CRIBBAGE}),
        ("ppo", "strong", {"env": GRID, "threads": 1}),
        ("nash", "nash", {"env": CRIBBAGE, "threads": 1}),
        ("nash", "nash", {"env": PEGGING, "threads": 1}),
    ],
)
def test_each_network_was_made_by_a_recipe_that_ships(name, recipe, settings):
    made = crib_agents.load(name, settings["env"]).training
    assert recipe_of(made["recipe"], {}) == load_recipe(recipe, settings | {"seed": 0})


def test_the_shipped_files_stay_small():
    assert max(path.stat().st_size for path in DATA.glob("*.safetensors")) < 2_000_000
    assert sum(path.stat().st_size for path in DATA.glob("*.npz")) < 15_000_000


def test_the_networks_need_no_torch():
    run_python(
        "import sys, crib_agents\n"
        "crib_agents.tournament(['ppo?sample=1', 'nash'], games=2)\n"
        "assert 'torch' not in sys.modules"
    )


def test_ppo_is_refused_where_none_ships():
    with pytest.raises(CribError, match="crib train --env CribbageSquares-v0"):
        crib_agents.load("ppo", SQUARES)
    with pytest.raises(CribError, match="made for 2 players, not 3"):
        crib_agents.load("ppo", players=3)
