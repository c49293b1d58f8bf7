import runpy
import sys
from pathlib import Path

import numpy as np
import pytest

import crib_agents
from crib_env.cards import spell
from env_kit import every_variant, told

ROOT = Path(__file__).parents[2]
Ismcts = runpy.run_path(str(ROOT / "examples" / "monte_carlo.py"))["Ismcts"]


def test_it_takes_a_run_and_fifteen():
    game = told("4C 5D KH AS 2C 3C", "6S 9D 9H 9S 2D 3D", "8S", "4C 6S")
    assert spell(Ismcts().act(game.view(), np.random.default_rng(0))) == "5D"


@pytest.mark.parametrize("seed", range(5))
def test_its_choice_owes_nothing_to_the_real_hidden_cards(seed):
    games = [
        told("4C 7D KH AS 2C 3C", f"{hand} 2D 3D", "8S") for hand in ("4D 4H 4S AD", "KC KD KS 5D")
    ]
    assert len({Ismcts(8).act(game.view(), np.random.default_rng(seed)) for game in games}) == 1


def test_by_its_spec_it_beats_random(monkeypatch):
    monkeypatch.chdir(ROOT)
    monkeypatch.setattr(sys, "path", sys.path.copy())
    result = crib_agents.tournament(
        ["examples.monte_carlo:Ismcts?iterations=20", "random"], games=4
    )
    assert result.matches[0].margin > 10


@every_variant
def test_it_plays_every_game(env_id, arguments):
    result = crib_agents.tournament({"a": Ismcts(2), "b": "random"}, env_id, 6, env_args=arguments)
    assert [standing.forfeits for standing in result.standings] == [0, 0]
