"""What an outside program is told, and what it is blamed for."""

import json
import select
import signal
import subprocess
import sys
from collections import defaultdict

import gymnasium as gym
import numpy as np
import psutil
import pytest

from crib_agents import load, tournament
from crib_env import CribError, Game
from crib_env.game_records import read_records
from crib_env.players import program
from crib_env.players.program import json_ready, split_command
from program_kit import FIRST_MOVE, answering, heard, noting

ASK_FOR_EVENTS = """print('{"events": true}', flush=True); input()"""
SKIP_EVENTS = "if 'event' in view: continue"


def first_hands(requests):
    """For each game that a process played, its seat and first hand."""
    first = {request["game"]: request for request in reversed(requests)}
    return [(request["seat"], *request["hand"]) for request in first.values()]


@pytest.mark.parametrize("players", [2, 3, 4])
def test_no_process_plays_one_deal_twice_or_in_two_seats(players, tmp_path):
    spec = answering(noting(log := tmp_path / "log"), FIRST_MOVE)
    tournament([spec, "greedy", "random"], games=6, env_args={"players": players, "target": 15})
    blocks = 2 if players == 3 else 3
    for requests in heard(log).values():
        assert len({request["seat"] for request in requests}) == 1
        assert len(set(first_hands(requests))) == len(first_hands(requests)) == blocks
    assert len(heard(log)) == {2: 4, 3: 18, 4: 8}[players]


def test_a_long_list_of_opponents_does_not_keep_a_process_for_each(tmp_path, monkeypatch):
    monkeypatch.setattr(program, "_PAIRINGS_KEPT", 1)
    spec, running = answering(noting(log := tmp_path / "log"), FIRST_MOVE), []
    log.touch()
    settings = {"games": 4, "env_args": {"target": 15}, "gauntlet": True}
    tournament(
        [spec, *["random"] * 3],
        progress=lambda *_: running.append(sum(map(psutil.pid_exists, heard(log)))),
        **settings,
    )
    assert running == [0, 2, 4, 4, 4, 4, 4]
    for requests in heard(log).values():
        assert len(set(first_hands(requests))) == len(first_hands(requests))


def test_in_an_environment_each_seat_has_its_process_and_each_game_its_number(tmp_path):
    agent = load(answering(noting(log := tmp_path / "log"), FIRST_MOVE), players=4)
    env = gym.make("Cribbage-v0", players=4, opponent=agent, partner=agent)
    for _ in range(3):
        env.reset(seed=0)
        env.step(0)
    agent.close()
    seats = [{request["seat"] for request in requests} for requests in heard(log).values()]
    assert sorted(map(list, seats)) == [[1], [2], [3]]
    assert [len(first_hands(requests)) for requests in heard(log).values()] == [3, 3, 3]


def test_a_games_number_follows_from_the_seed_and_does_not_tell_its_block(tmp_path):
    def numbers(seed, log):
        spec = answering(noting(log), FIRST_MOVE)
        tournament([spec, "random"], games=4, seed=seed, env_args={"target": 15})
        return {request["game"] for requests in heard(log).values() for request in requests}

    assert numbers(0, tmp_path / "a") == numbers(0, tmp_path / "b")
    assert numbers(0, tmp_path / "c").isdisjoint(numbers(1, tmp_path / "d"))


@pytest.mark.parametrize(
    ("env", "env_args"),
    [("Cribbage-v0", {"target": 31}), ("CribbagePegging-v0", {}), ("CribbageSquares-v0", {})],
)
def test_a_program_that_asks_hears_every_event_in_order(env, env_args, tmp_path):
    spec = answering(noting(log := tmp_path / "log"), SKIP_EVENTS, FIRST_MOVE, start=ASK_FOR_EVENTS)
    tournament({"a": spec, "b": "greedy"}, env, 4, env_args=env_args, out=tmp_path, record=True)
    by_game = defaultdict(list)
    for line in (line for lines in heard(log).values() for line in lines if "event" in line):
        assert (list(line), line["env"]) == (["version", "env", "game", "event"], env)
        by_game[line["game"]].append(line["event"])
    played = [record for record in read_records(tmp_path / "games.jsonl") if "a" in record.agents]
    true = [json.dumps(record.replay().events, default=json_ready) for record in played]
    # It also plays the few fixed games by which a resume would know it.
    assert len(true) == 4
    assert set(true) <= set(map(json.dumps, by_game.values()))


def test_a_process_started_after_a_fault_hears_its_games_from_the_beginning(tmp_path):
    agent = load(
        answering(noting(log := tmp_path / "log"), SKIP_EVENTS, FIRST_MOVE, start=ASK_FOR_EVENTS)
    )
    game, player, rng = Game(seed=0), agent.new_game(), np.random.default_rng(0)
    player.observe(game.events[0])
    for _ in range(2):
        player.act(game.view(), rng)
        agent.close()
    assert [["event" in line for line in lines] for lines in heard(log).values()] == [
        [True, False]
    ] * 2


def test_events_can_be_asked_for_only_at_the_start():
    spec = answering("""print('{"events": true}', flush=True)""")
    with pytest.raises(CribError, match="'a' failed"):
        tournament({"a": spec, "b": "greedy"}, games=2)


def test_start_up_has_a_limit_of_its_own():
    agents = {"slow": answering(FIRST_MOVE, start="time.sleep(2.6)"), "b": "greedy"}
    settings = {"env": "CribbageSquares-v0", "games": 1, "move_timeout": 0.5}
    assert tournament(agents, **settings).complete
    with pytest.raises(CribError, match=r"within 0\.5 s and the 0\.1 s for its start-up"):
        tournament(agents, **settings, startup_timeout=0.1)


def test_only_the_first_move_has_the_time_for_start_up():
    spec = answering("if view['phase'] == 'peg': time.sleep(30)", FIRST_MOVE)
    with pytest.raises(CribError, match=r"no move within 0\.2 s; does it flush"):
        tournament([spec, "greedy"], games=2, move_timeout=0.2)


@pytest.mark.parametrize("leaves_the_group", ["", "os.setsid(); "])
@pytest.mark.posix
def test_an_exit_is_reported_as_one_though_a_child_holds_the_output(leaves_the_group):
    spec = answering(
        f"if not os.fork(): {leaves_the_group}sys.stdin.read(); sys.exit()", "sys.exit(3)"
    )
    with pytest.raises(CribError, match="its program ended, with status 3"):
        tournament([spec, "greedy"], games=2, move_timeout=3600)


@pytest.mark.posix
def test_a_launcher_may_exit_and_leave_its_child_to_play():
    spec = answering("time.sleep(0.01)", FIRST_MOVE, start="if os.fork(): sys.exit()")
    assert tournament([spec], "CribbageSolitaire-v0", 1).complete


def test_a_program_that_closes_its_input_is_reported_by_its_exit():
    spec = answering("os.close(0)", FIRST_MOVE, "time.sleep(0.2)", "os._exit(4)")
    with pytest.raises(CribError, match="its program ended, with status 4"):
        tournament([spec, "greedy"], games=2)


def host(*lines):
    """A process of ours in a group of its own. All that it starts share its standard error."""
    imports = "import os, subprocess, sys; from crib_env.programs import subprocesses, time_limits"
    command = [sys.executable, "-c", "\n".join([imports, *lines])]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.Popen(command, **pipes, start_new_session=True)


@pytest.mark.parametrize(
    "move",
    [
        "subprocesses.LineProcess(command).ask(b'', 1)",
        "time_limits.within(1, lambda: subprocess.check_output(command, input=b''))",
    ],
)
@pytest.mark.posix
def test_the_time_for_which_the_host_is_suspended_is_not_counted(move):
    suspend = "read _; kill -STOP $PPID; sleep 1.2; kill -CONT $PPID; sleep 0.1; echo ok"
    with host(f"command = ['sh', '-c', {suspend!r}]", f"print({move})") as process:
        assert process.communicate(timeout=60)[0] == b"b'ok\\n'\n"


@pytest.mark.parametrize("how", ["SIGTERM", "SIGKILL"])
@pytest.mark.posix
def test_a_thinking_program_and_its_children_end_with_the_host(how):
    thinks = "['sh', '-c', 'read _; sleep 100 & echo >&2; sleep 100']"
    # A fork of the host, which lives on until its input ends, must not stand in for it.
    fork = "if not os.fork(): os.close(2); sys.stdin.read(); os._exit(0)"
    with host(
        f"program = subprocesses.LineProcess({thinks})", fork, "program.ask(b'', 100)"
    ) as process:
        process.stderr.readline()
        process.send_signal(getattr(signal, how))
        assert select.select([process.stderr], [], [], 30)[0]
        assert process.stderr.read() == b""


@pytest.mark.parametrize(
    ("text", "windows", "words"),
    [
        (r'"C:\My Bots\a.exe" --net C:\nets\a', True, [r"C:\My Bots\a.exe", "--net", r"C:\nets\a"]),
        (r'bot --net="C:\My Nets\a" #1', True, ["bot", r"--net=C:\My Nets\a", "#1"]),
        (r"my\ bot 'a b' #1", False, ["my bot", "a b", "#1"]),
    ],
)
def test_a_command_loses_its_quotes_and_on_windows_keeps_its_backslashes(text, windows, words):
    assert split_command(text, windows) == words
