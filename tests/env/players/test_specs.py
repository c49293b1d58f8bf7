import sys
from pathlib import Path

import pytest

from crib_env import CribError, Game
from crib_env.players.policies.functions import from_policy
from crib_env.players.specs import infer_game, load
from env_kit import CRIBBAGE, GRID, PEGGING, run_python

SCORER = Path(__file__).parents[2] / "samples" / "greedy-scorer-v1.safetensors"
MODULE = """
class Picker:
    def __init__(self, place=0, note=None):
        self.place, self.note = place, note

    def act(self, view, rng):
        return view.legal_moves[self.place]

last = Picker(-1)
number = 7

def for_game(env, env_args, **options):
    return Picker(note=(env, env_args["players"], options))
"""


@pytest.fixture(autouse=True)
def working_folder(tmp_path, monkeypatch):
    (tmp_path / "my_pickers.py").write_text(MODULE)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [entry for entry in sys.path if entry])
    yield
    sys.modules.pop("my_pickers", None)


def test_an_agent_stands_for_itself_and_a_name_may_be_typed_loosely():
    agent = load("greedy")
    assert load(agent) is agent
    assert load(" Greedy ") == agent != load("heuristic")


@pytest.mark.parametrize(
    ("spec", "place", "note"),
    [
        ("my_pickers:last", -1, None),
        ("my_pickers:Picker", 0, None),
        ("my_pickers:Picker?place=3&note=a%26b", 3, "a&b"),
        ("my_pickers:Picker?note=True", 0, True),
    ],
)
def test_an_attribute_or_a_factory_is_found_in_the_working_folder(spec, place, note):
    agent, view = load(spec), Game(seed=0).view()
    assert (agent.act(view, None), agent.note) == (view.legal_moves[place], note)


def test_a_file_a_path_and_a_run_folder_give_the_same_agent():
    Path("run").mkdir()
    Path("run/best.safetensors").write_bytes(SCORER.read_bytes())
    agents = [load(spec) for spec in (SCORER, str(SCORER), "run", "run?sample=1")]
    assert len({agent.sha256 for agent in agents}) == 1
    assert [agent.sample for agent in agents] == [False, False, False, True]


def test_a_name_comes_before_a_path_and_a_path_before_an_attribute():
    for name in ("greedy", "my_pickers:last"):
        Path(name).write_bytes(SCORER.read_bytes())
    assert load("greedy").name == "greedy"
    assert load("./greedy").sha256 == load("my_pickers:last").sha256


def test_another_package_adds_a_name_whose_factory_is_told_the_game():
    Path("pickers-1.dist-info").mkdir()
    Path("pickers-1.dist-info/METADATA").write_text("Name: pickers\nVersion: 1\n")
    Path("pickers-1.dist-info/entry_points.txt").write_text(
        "[crib_env.agents]\npicker = my_pickers:for_game\n"
    )
    code = "from crib_env.players.specs import load; print(load('picker?depth=2', players=3).note)"
    assert run_python(code).stdout == "('Cribbage-v0', 3, {'depth': 2})\n"


@pytest.mark.parametrize(
    ("spec", "cause"),
    [
        ("huristic", "did you mean 'heuristic'.*the choices are random, greedy, heuristic"),
        ("", "unknown agent ''"),
        ("runs/missing.safetensors", "unknown agent.*path of an agent file"),
        ("a\0b", "unknown agent"),
        ("greedy?depth=2", "greedy takes no options"),
        (".", "has no best.safetensors"),
        ("my_pickers.py", "Python source.*write my_pickers:Picker"),
        (f"{SCORER}?sample=2", "sample must be 0 or 1"),
        (f"{SCORER}?smaple=1", "did you mean 'sample'"),
        ("no_such_module:agent", "No module named 'no_such_module'"),
        ("my_pickers:first", "no attribute 'first'"),
        ("my_pickers:number", "is not an agent"),
        ("my_pickers:Picker?place", "written key=value"),
        ("my_pickers:Picker?size=1", "unexpected keyword argument 'size'"),
        (len, "is not an agent"),
    ],
    ids=lambda item: str(item)[-24:].replace("\0", ""),
)
def test_a_bad_spec_is_refused_with_its_cause(spec, cause):
    with pytest.raises(CribError, match=cause):
        load(spec)


def test_an_agent_file_for_another_game_is_refused_by_name():
    with pytest.raises(CribError, match="made for Cribbage-v0, not CribbageGrid-v0"):
        load(SCORER, GRID)
    with pytest.raises(CribError, match="made for 2 players, not 4"):
        load(SCORER, players=4)
    with pytest.raises(CribError, match="unknown environment 'Cribbage'"):
        load(SCORER, "Cribbage")


def test_the_game_is_inferred_from_files_and_what_is_given_is_kept():
    grid = SCORER.with_name("greedy-mlp-v1.safetensors")
    made_for = load(grid).rules.id
    assert made_for != CRIBBAGE
    assert infer_game(["greedy", f"{grid}?sample=1", "cmd:true"]) == (made_for, {})
    assert infer_game([grid], CRIBBAGE, {"target": 61}) == (CRIBBAGE, {"target": 61})
    assert infer_game(["expert", "my_pickers:last"]) == (CRIBBAGE, {})


def test_an_agent_brings_its_rules_but_not_its_training_devices():
    three = from_policy(max, players=3, episode="deal", target=61)
    assert infer_game([three]) == (CRIBBAGE, {"players": 3, "target": 61})
    assert infer_game([three], None, {"players": 4}) == (CRIBBAGE, {"players": 4, "target": 61})
    few, many = (from_policy(max, PEGGING, ranks=ranks) for ranks in ("A5K", "A569K"))
    with pytest.raises(CribError, match="ranks=A5K and ranks=A569K; say which"):
        infer_game([few, many])
    assert infer_game([many, few], None, {"ranks": "A5K"}) == (PEGGING, {"ranks": "A5K"})


@pytest.mark.parametrize("spec", ["exits_at_once:Agent", "sys:exit"])
def test_code_that_exits_as_it_is_loaded_does_not_end_its_host(spec, tmp_path, monkeypatch):
    (tmp_path / "exits_at_once.py").write_text("raise SystemExit(0)")
    monkeypatch.syspath_prepend(tmp_path)
    with pytest.raises(CribError, match=f"{spec}.*SystemExit"):
        load(spec)


def test_a_games_arguments_must_be_a_dict():
    with pytest.raises(CribError, match="env_args must be a dict"):
        infer_game(["greedy"], PEGGING, "456")


def test_a_module_spec_is_the_present_folders(tmp_path, monkeypatch):
    bot = (
        "from helper import PLACE\nclass Bot:\n    place = PLACE\n    def act(self, view, rng): ..."
    )
    for place in (0, 1, 0):
        (folder := tmp_path / str(place)).mkdir(exist_ok=True)
        (folder / "entry.py").write_text(bot)
        (folder / "helper.py").write_text(f"PLACE = {place}")
        monkeypatch.chdir(folder)
        assert load("entry:Bot").place == place


def test_an_agent_brings_all_its_rules_and_two_that_disagree_are_refused():
    def made_for(**arguments):
        return from_policy(lambda seen, masks: masks, **arguments)

    short = made_for(target=61, episode="deal")
    assert infer_game([short, "greedy"]) == ("Cribbage-v0", {"target": 61})
    assert infer_game([made_for(env="CribbageGrid-v0", rounds=1)])[1] == {"rounds": 1}
    with pytest.raises(CribError, match="with target=61 and target=121; say which"):
        infer_game([short, made_for()])
    assert infer_game([short, made_for()], None, {"target": 31})[1] == {"target": 31}
