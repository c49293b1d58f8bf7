import runpy
from pathlib import Path

import pytest

SCRIPTS = sorted((Path(__file__).parents[2] / "training" / "scripts").glob("*.py"))


@pytest.mark.parametrize("script", SCRIPTS, ids=lambda path: path.name)
def test_a_script_trains_and_ranks_its_agent(script, capsys):
    names = runpy.run_path(str(script))
    names["main"](names["Settings"](steps=300, games=20))
    assert "mine" in capsys.readouterr().out
