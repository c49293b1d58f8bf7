"""A resume carries on or stops with one line, and loses nothing either way."""

import json
import shlex
import shutil
import sys
from pathlib import Path

import pytest

import crib_env
from crib_agents import from_policy, load, tournament
from crib_env import CribError
from crib_env.games.solitaire.grid import Grid

SETTINGS = {
    "agents": ["greedy", "random"],
    "games": 1100,
    "env_args": {"target": 5},
    "record": True,
}
NAMES = ["settings.json", "counts.json", "games.jsonl"]
REPORTS = ["results.json", "report.html", "standings.csv", "matches.csv"]


def stop_after(games):
    def progress(done, total):
        if done > games:
            raise KeyboardInterrupt

    return progress


def begin(games, /, **settings):
    with pytest.raises(KeyboardInterrupt):
        tournament(**settings, progress=stop_after(games))


def files(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.name != ".lock"}


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("runs")
    begin(512, **SETTINGS, out=folder / "third")
    begin(1024, **SETTINGS, out=folder / "most")
    tournament(**SETTINGS, out=folder / "whole")
    return folder


@pytest.fixture
def out(runs, tmp_path):
    return shutil.copytree(runs / "third", tmp_path / "out")


def saved_as(encoding="utf-8", end="\n"):
    return lambda content: content.decode().replace("\r", "").replace("\n", end).encode(encoding)


def spaced(content):
    return "".join(json.dumps(json.loads(line)) + "\n" for line in content.splitlines()).encode()


SAVES = {
    "crlf": saved_as(end="\r\n"),
    "cr": saved_as(end="\r"),
    "bom": saved_as("utf-8-sig"),
    "utf-16": saved_as("utf-16", "\r\n"),
    "blank lines": saved_as(end="\n\n"),
    "no last newline": bytes.rstrip,
}
DAMAGE = {
    "deleted": None,
    "emptied": lambda content: b"",
    "truncated": lambda content: content[: len(content) // 2],
    "zeroed": lambda content: bytes(len(content)),
}


def change(path, how):
    path.write_bytes(how(path.read_bytes())) if how else path.unlink()


@pytest.mark.parametrize("how", SAVES)
@pytest.mark.parametrize("name", NAMES)
def test_a_file_that_was_saved_again_resumes_like_a_clean_one(name, how, out, runs):
    change(out / name, SAVES[how])
    tournament(**SETTINGS, out=out, resume=True)
    assert files(out) == files(runs / "whole")


@pytest.mark.parametrize("how", DAMAGE)
@pytest.mark.parametrize("name", NAMES)
def test_a_file_that_is_needed_and_damaged_stops_a_resume_before_any_write(name, how, out):
    change(out / name, DAMAGE[how])
    before = files(out)
    with pytest.raises(CribError, match=name) as refusal:
        tournament(**SETTINGS, out=out, resume=True)
    assert "\n" not in str(refusal.value)
    assert files(out) == before


@pytest.mark.parametrize("how", [*DAMAGE.values(), SAVES["utf-16"]])
def test_reports_are_made_again(how, out, runs):
    for name in REPORTS:
        change(out / name, how)
    tournament(**SETTINGS, out=out, resume=True)
    assert files(out) == files(runs / "whole")


@pytest.mark.parametrize("how", [bytes, spaced, SAVES["crlf"], SAVES["utf-16"]])
@pytest.mark.parametrize("has_counts", [True, False])
def test_games_beyond_the_counts_stay_through_a_stop_and_are_not_doubled(
    how, has_counts, out, runs
):
    for name in [] if has_counts else ["counts.json", *REPORTS]:
        (out / name).unlink()
    ahead = (runs / "most/games.jsonl").read_bytes()
    (out / "games.jsonl").write_bytes(how(ahead))
    begin(512, **SETTINGS, out=out, resume=True)
    assert (out / "games.jsonl").read_bytes() == ahead
    tournament(**SETTINGS, out=out, resume=True)
    assert files(out) == files(runs / "whole")


def test_other_games_are_set_aside_or_at_the_end_left_in_place(out, runs):
    other = (Path(__file__).parents[2] / "samples/tournament-v1/games.jsonl").read_bytes()
    whole = files(runs / "whole")
    for warning, expected in [
        ("are now in games-uncounted-1.jsonl", {}),
        ("no part of this tournament", {"games.jsonl": whole["games.jsonl"] + other}),
    ]:
        change(out / "games.jsonl", lambda content: content + other)
        with pytest.warns(UserWarning, match=warning):
            tournament(**SETTINGS, out=out, resume=True)
        assert files(out) == whole | {"games-uncounted-1.jsonl": other} | expected


def test_a_note_added_to_a_game_is_kept(out):
    change(out / "games.jsonl", lambda content: content.replace(b"]}\n", b'],"note":"!"}\n', 1))
    for _ in range(2):
        tournament(**SETTINGS, out=out, resume=True)
    lines = (out / "games.jsonl").read_text().splitlines()
    assert (len(lines), json.loads(lines[0])["note"]) == (1100, "!")


def test_a_lost_game_is_noticed_though_the_file_has_grown(out):
    change(out / "games.jsonl", lambda content: SAVES["crlf"](content.split(b"\n", 1)[1]))
    with pytest.raises(CribError, match="holds 511 of the 512 games"):
        tournament(**SETTINGS, out=out, resume=True)


def test_a_tournament_that_keeps_no_games_leaves_a_file_of_games_alone(tmp_path):
    begin(512, **(settings := SETTINGS | {"record": False, "out": tmp_path}))
    (tmp_path / "games.jsonl").write_text("mine")
    tournament(**settings, resume=True)
    assert (tmp_path / "games.jsonl").read_text() == "mine"


def test_the_counts_of_another_tournament_are_refused(out, tmp_path):
    begin(512, **SETTINGS, seed=1, out=tmp_path / "other")
    shutil.copy(tmp_path / "other/counts.json", out)
    with pytest.raises(CribError, match="is not this tournament's"):
        tournament(**SETTINGS, out=out, resume=True)


def test_a_later_version_resumes(out, runs, monkeypatch):
    monkeypatch.setattr(crib_env, "__version__", "99")
    tournament(**SETTINGS, out=out, resume=True)
    assert files(out)["games.jsonl"] == files(runs / "whole")["games.jsonl"]


def test_a_solitaire_begun_with_other_goals_counts_the_new_ones_in_all_its_games(
    tmp_path, monkeypatch
):
    settings = {"agents": ["greedy", "random"], "env": "CribbageGrid-v0", "games": 300}
    with monkeypatch.context() as earlier:
        earlier.setattr(Grid, "goals", (5, 121))
        begin(512, **settings, out=tmp_path)
    assert tournament(**settings, out=tmp_path, resume=True) == tournament(**settings)


BOT = """
import json, sys
from my_tools.choice import PLACE

class Bot:
    def __init__(self, weights=None):
        pass

    def act(self, view, rng):
        return view.legal_moves[PLACE]

if __name__ == "__main__":
    for line in sys.stdin:
        print(json.dumps(json.loads(line)["legal_moves"][PLACE]), flush=True)
        if sys.argv[-1] == "log.txt":
            print(line, file=open("log.txt", "a"))
"""
PYTHON = f"cmd:{shlex.quote(sys.executable)} -S"
SHORT = {"env": "CribbageSolitaire-v0", "games": 2, "out": "out"}


def with_shell(*values):
    return pytest.param(*values, marks=pytest.mark.posix)


@pytest.fixture
def bot(tmp_path, monkeypatch):
    """A user's folder with an agent, a package that it imports, and its weights."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    Path("my_tools").mkdir()
    Path("my_tools/__init__.py").touch()
    Path("my_tools/choice.py").write_text("from .first import PLACE")
    Path("my_tools/first.py").write_text("PLACE = 0")
    Path("my_bot.py").write_text(BOT)
    Path("weights.bin").write_text("1")
    Path("bot.sh").write_text(f"#!/bin/sh\nexec {PYTHON.removeprefix('cmd:')} my_bot.py\n")
    Path("bot.sh").chmod(0o755)
    shutil.copy("bot.sh", "java")
    Path("cards.jar").write_text("compiled")
    yield
    for name in [name for name in sys.modules if name.startswith(("my_tools", "my_bot"))]:
        del sys.modules[name]


@pytest.mark.parametrize(
    ("spec", "file"),
    [
        ("my_bot:Bot", "my_bot.py"),
        ("my_bot:Bot?weights=weights.bin", "weights.bin"),
        (f"{PYTHON} my_bot.py", "my_bot.py"),
        (f"{PYTHON} my_bot.py --weights=weights.bin", "weights.bin"),
        with_shell("cmd:./bot.sh", "./bot.sh"),
        with_shell("cmd:sh -c " + shlex.quote(f"{PYTHON[4:]} my_bot.py"), "my_bot.py"),
        with_shell("cmd:./java -cp cards.jar:build club.Bot", "cards.jar"),
    ],
)
def test_an_agent_whose_files_have_changed_is_refused_until_they_are_restored(spec, file, bot):
    agents = {"mine": spec}
    begin(1, agents=agents, **SHORT)
    before, content = files(Path("out")), Path(file).read_text()
    Path(file).write_text(content + "\n# better")
    with pytest.raises(CribError, match=f"the file '{file}' of 'mine' has changed"):
        tournament(agents, **SHORT, resume=True)
    assert files(Path("out")) == before
    Path(file).write_text(content)
    assert tournament(agents, **SHORT, resume=True).complete


def test_a_file_that_a_program_makes_is_no_part_of_it_but_one_that_it_finds_is(bot):
    agents = [f"{PYTHON} my_bot.py log.txt"]
    begin(1, agents=agents, **SHORT)
    begin(1, agents=agents, **SHORT, resume=True)
    assert tournament(agents, **SHORT, resume=True).complete
    shutil.rmtree("out")
    begin(1, agents=agents, **SHORT)
    with pytest.raises(CribError, match=r"'log\.txt' .* has changed.*same_agents=True"):
        tournament(agents, **SHORT, resume=True)


@pytest.mark.parametrize(
    "spec",
    [
        "my_bot:Bot",
        f"{PYTHON} my_bot.py",
        f"{PYTHON} -m my_bot",
        pytest.param("cmd:./bot.sh", marks=pytest.mark.posix),
    ],
)
def test_the_modules_that_an_agent_imports_are_among_its_files(spec, bot):
    begin(1, agents={"mine": spec}, **SHORT)
    Path("my_tools/first.py").write_text("PLACE = -1")
    with pytest.raises(CribError, match=r"the file 'my_tools/first\.py' of 'mine' has changed"):
        tournament({"mine": spec}, **SHORT, resume=True)


@pytest.mark.parametrize("mended", ["greedy", "ppo", "my_bot:Bot"])
def test_a_mended_agent_goes_on_by_the_users_word_and_the_results_say_so(mended, bot):
    settings = {"games": 1024, "env_args": {"target": 5}, "out": "out"}
    begin(512, agents={"mine": "nash", "other": "random"}, **settings)
    agents = {"mine": mended, "other": "random"}
    with pytest.raises(CribError, match=r"the spec of 'mine' was 'nash'.*same_agents=True"):
        tournament(agents, **settings, resume=True)
    assert "same_agents" not in json.loads(Path("out/results.json").read_text())["settings"]
    begin(512, agents=agents, **settings, resume=True, same_agents=True)
    result = tournament(agents, **settings, resume=True)
    assert result.complete and result.settings["same_agents"] is True
    with pytest.raises(CribError, match="seed was 0, not 1"):
        tournament(agents, **settings, seed=1, resume=True, same_agents=True)


def preferring(sign):
    return from_policy(lambda observations, masks: sign * masks.cumsum(axis=1))


@pytest.mark.parametrize("finished", [False, True])
@pytest.mark.parametrize(
    ("first", "second"),
    [
        (lambda: preferring(1), lambda: preferring(-1)),
        (lambda: load("greedy"), lambda: load("heuristic")),
        (lambda: load("nash"), lambda: load("nash?sample=0")),
    ],
)
def test_another_object_under_the_same_label_is_refused(first, second, finished, tmp_path):
    settings = {"games": 1100, "env_args": {"target": 31}, "out": tmp_path}
    if finished:
        tournament({"mine": first(), "other": "random"}, **settings)
    else:
        begin(512, agents={"mine": first(), "other": "random"}, **settings)
    with pytest.raises(CribError, match="the object of 'mine' has changed"):
        tournament({"mine": second(), "other": "random"}, **settings, resume=True)
    assert tournament({"mine": first(), "other": "random"}, **settings, resume=True).complete


@pytest.mark.parametrize("resume", [False, True])
def test_a_run_folder_is_named_and_left_alone(resume, tmp_path):
    run = shutil.copytree(Path(__file__).parents[2] / "samples/run-v1", tmp_path / "run")
    before = files(run)
    with pytest.raises(CribError, match="something other than a tournament"):
        tournament(**SETTINGS, out=run, resume=resume)
    assert files(run) == before
