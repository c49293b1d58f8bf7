"""An agent is recognised without being run, and a doubt is the user's to settle."""

import importlib
import json
import os
import random
import shlex
import shutil
import subprocess
import sys
import threading
from pathlib import Path

import numpy as np
import pytest

from cli_kit import crib
from crib_agents import benchmark, collect, from_policy, load, tournament
from crib_agents.datasets import collecting
from crib_agents.identity.recognition import identify
from crib_env import CribError

SAMPLES = Path(__file__).parents[1] / "samples"
RELEASES = "0.1.0", "0.3.0", "0.4.0"
SHORT = {"games": 4, "env_args": {"target": 31}, "out": "out", "resume": True}
BOT = "PLACE = {}\nclass Bot:\n    def act(self, view, rng): return view.legal_moves[PLACE]\n"


@pytest.fixture(autouse=True)
def in_a_users_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [str(tmp_path), *sys.path])
    shutil.copy(SAMPLES / "stopped/first_mover.py", tmp_path)
    yield
    for name in ("first_mover", "edited_bot"):
        sys.modules.pop(name, None)


class Counted:
    calls = 0

    def act(self, view, rng):
        Counted.calls += 1
        return view.legal_moves[0]


class Gambler:
    def act(self, view, rng):
        return random.choice(view.legal_moves)


def test_nothing_is_played_to_recognise_an_agent():
    def calls(play):
        Counted.calls = 0
        play()
        return Counted.calls

    def match(**folder):
        return calls(lambda: tournament([Counted(), "greedy"], games=2, **folder))

    def data(**folder):
        return calls(lambda: collect(Counted(), games=2, **folder))

    assert match() == match(out="match") > match(out="match", resume=True) == 0
    assert data() == data(out="data") > data(out="data", resume=True) == 0


@pytest.mark.parametrize("role", ["spec", "opponent"])
def test_a_data_set_of_a_random_agent_is_not_finished_by_the_expert(role, monkeypatch):
    def stop_at_the_second_batch(episodes, player, most):
        if episodes.batch.games["started"].any():
            raise KeyboardInterrupt
        return play(episodes, player, most)

    play, settings = collecting._play, {"spec": "greedy", "games": 4, "out": "data"}
    monkeypatch.setattr(collecting, "_BATCH", 2)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(collecting, "_play", stop_at_the_second_batch)
        collect(**settings | {role: Gambler()})
    with pytest.raises(CribError, match=r"was None, not 'expert'.*same_agents=True"):
        collect(**settings | {role: "expert"})
    assert len(collect(**settings | {role: Gambler()}).final_observations) == 4


def test_an_object_that_cannot_be_pickled_needs_the_users_word():
    lock = threading.Lock()
    agents = {"mine": from_policy(lambda seen, masks: lock and masks), "other": "random"}
    tournament(agents, **SHORT)
    with pytest.raises(CribError, match=r"no record by which to recognise 'mine'.*same_agents"):
        tournament(agents, **SHORT)
    assert tournament(agents, **SHORT, same_agents=True).complete


def python(script, seed=0):
    done = subprocess.run(
        [sys.executable, "-c", script],
        env=os.environ | {"PYTHONHASHSEED": str(seed)},
        capture_output=True,
        text=True,
    )
    return done.stdout + done.stderr


RESUME = f"""
import crib_agents, edited_bot
print(crib_agents.tournament({{"mine": AGENT, "other": "random"}}, **{SHORT}).complete)
"""


@pytest.mark.parametrize("importer", ["spec", "user", "user, as an object"])
def test_a_module_that_was_edited_after_its_import_is_not_taken_for_its_new_file(importer):
    Path("edited_bot.py").write_text(BOT.format(0))
    load("edited_bot:Bot") if importer == "spec" else importlib.import_module("edited_bot")
    Path("edited_bot.py").write_text(BOT.format(-1))
    given = "edited_bot.Bot()" if "object" in importer else "'edited_bot:Bot'"
    for _ in range(2):  # In this process the same code plays each time.
        tournament({"mine": eval(given, dict(sys.modules)), "other": "random"}, **SHORT)
    assert "has changed while Python was running" in python(RESUME.replace("AGENT", given))


def test_an_object_whose_module_was_written_just_before_resumes_in_another_process():
    Path("edited_bot.py").write_text(BOT.format(0))
    script = RESUME.replace("AGENT", "edited_bot.Bot()")
    assert python(script).endswith("True\n") and python(script).endswith("True\n")
    Path("edited_bot.py").write_text(BOT.format(-1))
    assert "the file 'edited_bot.py' of 'mine' has changed;" in python(script)


SCRIPT = """
import abc, dataclasses, functools, numpy as np, crib_agents
from crib_agents.identity.recognition import identify

TABLE, NAMES = np.arange(13.0), {"five", "ten", "jack"}

@functools.cache
def size(): return 99

def helper(view): return view.phase in {"peg", "discard"} and NAMES and size()

@dataclasses.dataclass
class Bot(abc.ABC):
    depth: int = 1
    def __init_subclass__(cls): super().__init_subclass__()
    @staticmethod
    def pick(moves): return moves[0]
    @property
    def level(self): return 7
    def act(self, view, rng):
        return helper(view) and self.pick([move for move in view.legal_moves if TABLE[1]])

class Net:
    def scores(self, seen, masks): return masks * TABLE[2]

agents = [Bot(), crib_agents.from_policy(Net().scores)]
"""


def digests(script):
    exec(compile(script, f"<cell {len(script)}>", "exec"), names := {"__name__": "__main__"})
    return [identify(agent, agent)["pickle"] for agent in names["agents"]]


def test_the_objects_of_a_script_have_the_same_digest_in_every_process():
    shown = f"{SCRIPT}\nprint([identify(agent, agent)['pickle'] for agent in agents])"
    assert python(shown, seed=1) == python(f"# A comment\n{shown}", seed=2) != ""
    assert "unknown" not in digests(SCRIPT) and digests(SCRIPT) == digests(f"\n\n{SCRIPT}")


@pytest.mark.parametrize(
    ("old", "new", "changed"),
    [
        ("13.0", "14.0", [True, True]),
        ('"jack"', '"king"', [True, False]),
        ('"peg"', '"show"', [True, False]),
        ("moves[0]", "moves[-1]", [True, False]),
        ("return 7", "return 8", [True, False]),
        ("[Bot()", "[Bot(2)", [True, False]),
        ("return 99", "return 98", [True, False]),
        ("TABLE[2]", "TABLE[3]", [False, True]),
        (".scores)", ".scores, sample=True)", [False, True]),
    ],
)
def test_any_change_to_a_scripts_object_or_to_what_it_uses_is_seen(old, new, changed):
    pairs = zip(digests(SCRIPT), digests(SCRIPT.replace(old, new)), strict=True)
    assert [before != after for before, after in pairs] == changed


@pytest.mark.parametrize("spec", ["greedy", "expert", "nash", "ppo", "montecarlo?n=2"])
def test_playing_does_not_change_what_a_built_in_object_is_known_by(spec):
    before = identify(agent := load(spec), agent)
    tournament([agent, "random"], games=2, env_args={"target": 5})
    assert before == identify(agent, agent) == identify(again := load(spec), again)
    assert before["pickle"] != "unknown"


@pytest.mark.needs("sb3_contrib")
@pytest.mark.parametrize("ours", [False, True])
def test_a_model_is_known_by_its_weights(ours):
    import gymnasium as gym
    from sb3_contrib import MaskablePPO

    from crib_training import CribPolicy

    def play(model, out):
        sys.modules.pop("edited_bot", None)
        return tournament({"mine": model, "other": "random"}, **SHORT | {"out": out})

    policy, env = CribPolicy if ours else "MlpPolicy", gym.make("Cribbage-v0")
    (model := MaskablePPO(policy, env, n_steps=4, batch_size=4, seed=0)).save("model")
    Path("edited_bot.py").write_text(
        "import sb3_contrib\nBOT = sb3_contrib.MaskablePPO.load('model')"
    )
    forms = {"object": model, "file": "sb3:model.zip", "network": "edited_bot:BOT"}
    for part, form in [*forms.items(), *forms.items(), ("object", MaskablePPO.load("model"))]:
        play(form, part)
    model.learn(4).save("model")
    for part, form in forms.items():
        with pytest.raises(CribError, match=f"the {part} .*of 'mine' has changed"):
            play(form, part)


@pytest.mark.parametrize(
    ("arguments", "files"),
    [
        ("-m club", {"club/__main__.py", "club/__init__.py", "club/play.py", "first_mover.py"}),
        ("-m club.play", {"club/play.py", "first_mover.py"}),
        ("serve first_mover:Agent", {"first_mover.py"}),
        ("serve run --log=bot.log", {"run/best.safetensors"}),
        ("-cp . club.Bot", {"club/Bot.class"}),
    ],
)
def test_the_files_that_a_command_stands_for_are_found(arguments, files):
    for folder in ("club", "run"):
        Path(folder).mkdir()
    for name in ("club/__init__.py", "club/Bot.class", "run/best.safetensors", "bot.log"):
        Path(name).touch()
    Path("club/__main__.py").write_text("from club import play")
    Path("club/play.py").write_text("import os, crib_env, first_mover")
    spec = f"cmd:{shlex.quote(sys.executable)} {arguments}"
    assert identify(spec, load(spec)).keys() - {"spec", sys.executable} == files


def stopped(release, name):
    return shutil.copytree(SAMPLES / "stopped" / release / name, "out")


@pytest.mark.parametrize("release", RELEASES)
@pytest.mark.parametrize(
    ("name", "agents", "games", "recognised_since"),
    [
        ("built-in", ["heuristic", "ppo"], 1024, "0.1.0"),
        ("module", ["first_mover:Agent", "greedy"], 4, "0.3.0"),
        ("object", None, 4, "never"),
        ("expert", ["expert", "greedy"], 1024, "0.4.0"),
    ],
)
def test_a_tournament_of_each_release_resumes(release, name, agents, games, recognised_since):
    stopped(release, f"tournament-{name}")
    agents = agents or {"mine": load("first_mover:Agent"), "greedy": "greedy"}
    settings = SHORT | {"agents": agents, "games": games}
    if in_doubt := release < recognised_since:
        cause = "was 'Expert 1', not 'Expert 2'" if name == "expert" else "no record"
        with pytest.raises(CribError, match=f"{cause}.*same_agents=True"):
            tournament(**settings)
    result = tournament(**settings, same_agents=in_doubt)
    assert result.complete and result.settings.get("same_agents", False) == in_doubt
    assert tournament(**settings) == result
    if not (in_doubt and name == "expert"):
        whole = tournament(**settings | {"out": None, "resume": False})
        assert (result.standings, result.matches) == (whole.standings, whole.matches)


@pytest.mark.parametrize("release", RELEASES[1:])
def test_an_earlier_releases_digest_of_a_file_is_still_checked(release):
    stopped(release, "tournament-module")
    Path("first_mover.py").write_text(Path("first_mover.py").read_text().replace("[0]", "[-1]"))
    arguments = (
        "first_mover:Agent",
        "greedy",
        "--games=4",
        "--env-arg=target=31",
        "--out=out",
        "--resume",
    )
    assert crib("tournament", *arguments).refuses("vouch for it with --same-agents")
    done = crib("tournament", *arguments, "--same-agents", "--json")
    assert json.loads(done.out)["settings"]["same_agents"]


def test_the_benchmark_of_the_last_release_resumes():
    stopped("0.4.0", "benchmark")
    arguments = "--task=456", "--seeds=3", "--budget=100", "--out=out", "--resume", "--json"
    assert crib("benchmark", "first_mover:learn", *arguments).refuses("--same-agents")
    resumed = json.loads(crib("benchmark", "first_mover:learn?choice=greedy", *arguments).out)
    assert resumed == benchmark("first_mover:learn?choice=greedy", "456", 3, budget=100).to_dict()
    vouched = crib("benchmark", "first_mover:learn", *arguments, "--same-agents")
    assert json.loads(vouched.out)["same_agents"]


def test_the_data_set_of_the_last_release_resumes_by_the_users_word():
    """Such a folder holds no spec until it is finished."""
    shutil.unpack_archive(SAMPLES / "stopped/0.4.0/data-set.zip", "out")
    old = Path("out/settings.json").read_text()
    call = {"env": "CribbagePegging-v0", "games": 1026, "observation": "compact", "ranks": "456"}
    with pytest.raises(CribError, match=r"no record.*same_agents=True"):
        collect("greedy", **call, out="out")
    resumed, whole = (
        collect("greedy", **call, out="out", same_agents=True),
        collect("greedy", **call),
    )
    assert np.array_equal(resumed.observations, whole.observations)
    finished = json.loads(Path("out/settings.json").read_text())
    finished["sources"] = json.loads(old)["sources"]
    Path("out/settings.json").write_text(json.dumps(finished))
    assert len(collect("greedy", **call, out="out", resume=True)) == len(whole)
    with pytest.raises(CribError, match="was 'greedy', not 'random'"):
        collect("random", **call, out="out", resume=True)
