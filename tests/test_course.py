"""Every script of the course runs, shortened, and learns."""

import re
from pathlib import Path

import pytest

import crib_agents

ROOT = Path(__file__).parents[1]
COURSE = ROOT / "examples" / "course"
SHORT = {
    "q_learning": {"EPISODES": 10_000},
    "ten_lines": {"STEPS": 4096, "GAMES": 1000},
    "cards": {"STEPS": 48_000, "GAMES": 1000},
    "own_feature": {"STEPS": 32_000, "GAMES": 1000},
    "table": {"STEPS": 32_000, "GAMES": 1000},
    "wide": {"STEPS": 32_000, "GAMES": 1000},
    "from_nash": {"STEPS": 16_000, "GAMES": 1000},
    "grid": {"STEPS": 48_000, "GAMES": 1000},
    "is_it_real": {"GAMES": 60},
}


def run(script, **constants):
    source = (COURSE / f"{script}.py").read_text(encoding="utf-8")
    for name, value in (SHORT[script] | constants).items():
        source, found = re.subn(rf"(?m)^{name} = .*", f"{name} = {value}", source)
        assert found == 1
    # One point of the curve at each end is enough.
    source = source.replace("STEPS // 8", "STEPS")
    exec(compile(source, script, "exec"), names := {"__name__": "__main__"})
    return names


@pytest.fixture(autouse=True)
def in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MPLBACKEND", "agg")


def test_the_manual_and_these_tests_have_every_script():
    page = (ROOT / "docs" / "tutorial.md").read_text(encoding="utf-8")
    scripts = {path.stem for path in COURSE.glob("*.py")}
    assert scripts == set(SHORT) == set(re.findall(r"examples/course/(\w+)\.py", page))


def test_q_learning_nears_the_exact_best():
    names = run("q_learning")
    assert names["best"] - 0.6 < names["margins"][-1] <= names["best"]
    assert Path("q_learning.png").exists()


@pytest.mark.parametrize(
    ("script", "gain"),
    [("cards", 0.01), ("own_feature", 0.15), ("wide", 0.05), ("grid", 7), ("from_nash", -0.1)],
)
def test_a_short_run_gains(script, gain):
    first, *_, last = run(script)["curve"].curve
    assert last.mean > first.mean + gain
    assert Path("runs", script, "seed-0", "curve.png").exists()


def test_two_methods_are_compared_over_seeds(capsys):
    for seed in (0, 1):
        run("ten_lines", SEED=seed, STEPS=2048, GAMES=400)
        run("table", SEED=seed, GAMES=400)
    for folder in ("runs/ten_lines", "runs/table"):
        result = crib_agents.tournament({"mine": folder, "random": "random"}, games=100)
        assert result.matches[0].win_rate > 0.8
    capsys.readouterr()
    run("is_it_real")
    printed = capsys.readouterr().out
    assert printed.count("points a choice") == 8 and printed.count("its exploiter wins") == 2
