import json
import shlex
import subprocess
import sys
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest

import crib_agents
from crib_agents.players.serving import answers
from crib_env import CribError, Game
from crib_env.players.program import json_ready
from env_kit import every_variant, positions

BOT = """
import os, sys

print("loading")

class Bot:
    '''Its moves depend on its notes, its events and its generator.'''

    def __init__(self):
        self.seen = []

    def new_game(self):
        self.seen = []

    def observe(self, event):
        self.seen.append(event)

    def act(self, view, rng):
        if len(self.seen) < 3:
            print("thinking", end="")
            os.write(1, b"from C\\n")
            assert __name__ != "served" or sys.stdin.read() == ""
        self.seen.append(view)
        place = len(self.seen) + len(repr(self.seen[-2:])) + rng.integers(99)
        return view.legal_moves[place % len(view.legal_moves)]

class Counted:
    copies = 0

    def __deepcopy__(self, memo):
        Counted.copies += 1
        open("copies", "w").write(str(Counted.copies))
        return Counted()

    def act(self, view, rng):
        return view.legal_moves[0]

class Broken:
    def act(self, view, rng):
        return 1 / 0
"""


@pytest.fixture(autouse=True)
def bot(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("bot.py", "served.py"):
        Path(name).write_text(BOT)


def served(spec):
    return f'cmd:"{sys.executable}" -m crib_cli serve {spec}'


def moves(spec, folder, **options):
    crib_agents.tournament({"a": spec, "b": "random"}, seed=1, out=folder, record=True, **options)
    lines = Path(folder, "games.jsonl").read_text().splitlines()
    return [json.loads(line)["moves"] for line in lines]


def request(view, **more):
    head = {"version": 1, "env": view.env, "game": 1, "seed": 0}
    return json.dumps(head | json_ready(view) | more, default=json_ready).encode()


def test_a_served_agent_makes_the_moves_that_it_makes_in_the_process_whatever_it_prints(capfd):
    assert moves(served("served:Bot"), "there", games=32, env_args={"target": 31}) == (
        here := moves("bot:Bot", "here", games=32, env_args={"target": 31})
    )
    assert len({tuple(game) for game in here}) == 32
    assert "from C" in capfd.readouterr().err


@every_variant
def test_it_reads_every_view_and_event_as_they_were(env_id, arguments):
    class Echo:
        def observe(self, event):
            heard.append(event)

        def act(self, view, rng):
            heard.append(view)
            return view.legal_moves[0]

    games = [g.clone() for g in positions(Game(env=env_id, seed=0, **arguments))]
    views, events, heard = [g.view() for g in games if not g.over], games[-1].events, []
    lines = [*map(request, [views[0], *views]), *(request(views[0], event=e) for e in events)]
    wishes, *replies = map(json.loads, answers(Echo(), lines))
    assert wishes == {"events": True, "seats": True} and len(replies) == len(views)
    assert heard == [*views, *events]


def test_a_policy_with_memory_is_served_with_its_state():
    def counting(observations, masks, states):
        return np.eye(28)[states[:, 0]], states + 1

    view, agent = Game(seed=0).view(), crib_agents.from_policy(counting, state=[0])
    _, *replies = map(json.loads, answers(agent, [request(view)] * 3))
    assert replies == [[*map(str, move)] for move in view.legal_moves[:2]]


def test_a_built_in_player_answers_at_once():
    view = Game(seed=0).view()
    (answer,) = answers("heuristic", [b"\n", request(view)])
    assert json.loads(answer) == [*map(str, crib_agents.load("heuristic").act(view))]


def test_the_copies_of_games_that_have_ended_play_again():
    crib_agents.tournament([served("bot:Counted"), "random"], games=160, env_args={"target": 9})
    assert int(Path("copies").read_text()) <= 15  # Each process has 80 games, five at a time.


def test_an_error_in_the_agent_is_its_fault_and_is_shown(capfd):
    with pytest.raises(CribError, match="its program ended"):
        crib_agents.tournament([served("bot:Broken"), "random"], games=2)
    assert "ZeroDivisionError" in capfd.readouterr().err


@pytest.mark.parametrize("line", ["hello", "[]", '{"env": "Cribbage-v0", "version": 1}'])
def test_what_is_no_message_is_refused(line):
    with pytest.raises(CribError, match="not a message of the cmd: protocol"):
        list(answers("heuristic", [line.encode()]))


def test_a_bad_spec_ends_it_with_one_line():
    command = [sys.executable, "-m", "crib_cli", "serve", "bot.py"]
    done = subprocess.run(command, input=b"", capture_output=True)
    assert (done.returncode, done.stdout) == (2, b"") and b"write bot:Bot or" in done.stderr


@pytest.mark.parametrize("spec", ["class-of-27/ada/bot.py", "class-of-27/ada/bot.py:Counted"])
def test_a_python_file_is_refused_with_the_spelling_that_plays(spec):
    Path("class-of-27/ada").mkdir(parents=True)
    Path("class-of-27/ada/bot.py").write_text(BOT)
    with pytest.raises(CribError, match=r"class-of-27\.ada\.bot:Counted"):
        crib_agents.load(spec)
    assert type(crib_agents.load("class-of-27.ada.bot:Counted")).__name__ == "Counted"


def test_a_served_agent_is_copied_again_when_its_deals_are_replayed(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "noting.py").write_text(
        "class Bot:\n"
        "    def __init__(self):\n"
        "        self.hands = []\n"
        "    def act(self, view, rng):\n"
        "        assert view.phase != 'discard' or view.hand not in self.hands\n"
        "        self.hands.append(view.hand)\n"
        "        return view.legal_moves[0]\n"
    )
    spec = f"cmd:{shlex.quote(sys.executable)} -m crib_cli serve noting:Bot"
    with gym.make("Cribbage-v0", opponent=spec, episode="deal") as env:
        hands = []
        for _ in range(3):
            _, info = env.reset(seed=0)
            hands.append(env.view().hand)
            while info["action_mask"].any():
                *_, info = env.step(info["action_mask"].argmax())
    assert len(set(hands)) == 1  # The bot's own assertion would have ended a game with an error.
