import runpy
from pathlib import Path

import numpy as np
import pytest

from crib_env.cards import spell
from env_kit import told

PATH = Path(__file__).parents[2] / "examples" / "monte_carlo.py"
choose = runpy.run_path(str(PATH))["choose"]


def test_it_takes_a_run_and_fifteen():
    game = told("4C 5D KH AS 2C 3C", "6S 9D 9H 9S 2D 3D", "8S", "4C 6S")
    assert spell(choose(game, np.random.default_rng(0))) == "5D"


@pytest.mark.parametrize("seed", range(5))
def test_its_choice_owes_nothing_to_the_real_hidden_cards(seed):
    games = [
        told("4C 7D KH AS 2C 3C", f"{hand} 2D 3D", "8S") for hand in ("4D 4H 4S AD", "KC KD KS 5D")
    ]
    assert len({choose(game, np.random.default_rng(seed), samples=2) for game in games}) == 1


def test_the_script_beats_random(capsys, monkeypatch):
    monkeypatch.setattr(
        "sys.argv", ["monte_carlo.py", "--opponent", "random", "--pairs", "2", "--samples", "2"]
    )
    runpy.run_path(str(PATH), run_name="__main__")
    name, margin, *_ = capsys.readouterr().out.splitlines()[-1].split()
    assert name == "margin:" and float(margin) > 10
