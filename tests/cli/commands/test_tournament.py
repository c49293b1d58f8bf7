"""`crib tournament`, as a user runs it."""

import json
import os
import signal
import subprocess
import sys
import time

import pytest

from crib_agents import tournament
from crib_cli.app import main
from crib_env import CribError


@pytest.fixture
def run(monkeypatch, capsys, tmp_path):
    monkeypatch.chdir(tmp_path)

    def run(line):
        monkeypatch.setattr(sys, "argv", ["crib", "tournament", *line.split()])
        with pytest.raises(SystemExit) as end:
            main()
        return end.value.code or 0, *capsys.readouterr()

    return run


def test_json_holds_the_contract_and_notices_go_to_standard_error(run):
    status, out, err = run("heuristic greedy --games 199 --seed 4 --env-arg target=61 --json")
    printed = json.loads(out)
    assert (status, printed["env"], printed["seed"]) == (0, "Cribbage-v0", 4)
    assert {"agents", "games", "win_rate", "interval", "margin"} <= printed["matches"][0].keys()
    assert {"agent", "games", "mean", "interval"} <= printed["standings"][0].keys()
    assert (
        printed
        == tournament(["heuristic", "greedy"], "Cribbage-v0", 200, 4, {"target": 61}).to_dict()
    )
    assert err.startswith("playing 200 games, not 199")
    assert "200/200" in err


def test_labels_groups_and_a_gauntlet(run):
    _, out, _ = run(
        "bot=greedy random random --group runs=greedy,heuristic --gauntlet --games 4 --json"
    )
    pairs = [match["agents"] for match in json.loads(out)["matches"]]
    assert pairs == [["runs", "bot"], ["runs", "random"], ["runs", "random#2"]]


def test_a_path_with_an_equals_sign_is_not_a_label(run, tmp_path):
    (tmp_path / "lr=0.1").mkdir()
    assert "lr=0.1 is not a run folder" in run("lr=0.1 greedy")[2]


def test_what_an_agent_prints_does_not_spoil_the_json(run, tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", [*sys.path])
    (tmp_path / "chatty_agent.py").write_text(
        "class Chatty:\n"
        "    def act(self, view, rng):\n"
        "        print('hmm')\n"
        "        return view.legal_moves[0]\n"
    )
    _, out, err = run("chatty_agent:Chatty random --games 2 --json")
    assert json.loads(out)["complete"]
    assert "hmm" in err


def test_the_table(run):
    assert "equals win 33.3%" in run("heuristic greedy --players 3 --games 30")[1]
    _, out, _ = run("heuristic greedy --sprt --elo0 5 --elo1 20")
    assert "SPRT accepts H1: heuristic leads greedy by more than 5 Elo" in out


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("", "at least two agents"),
        ("greedy nobody", "unknown agent 'nobody'"),
        ("greedy random --games many", "--games"),
        ("greedy random --elo1 5", "add --sprt"),
        ("greedy --group runs", "NAME=SPEC"),
        ("greedy random --resume", "--resume needs a folder: add --out"),
        ("greedy random --move-timeout 0", "--move-timeout must be above 0"),
        ("greedy random --startup-timeout -1", "--startup-timeout must be above 0"),
        ("greedy random --env CribbagePegging-v0 --sprt", "leave out --sprt"),
        ("heuristic --env CribbageGrid-v0", "does not play"),
    ],
)
def test_a_mistake_exits_2_with_one_line(run, line, message):
    status, out, err = run(line)
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert message in err


@pytest.mark.posix
def test_a_resume_after_ctrl_c_and_after_kill_gives_the_uninterrupted_result(run, tmp_path):
    line = "heuristic greedy --games 100000 --env-arg target=61 --json"
    counts = tmp_path / "out" / "counts.json"

    def saved():
        return json.loads(counts.read_text())["blocks"] if counts.exists() else 0

    def stop(how):
        before = saved()
        command = [sys.executable, "-m", "crib_cli", "tournament", *line.split()]
        with subprocess.Popen(
            [*command, "--out", "out", "--resume", "--workers", "2"],
            stderr=subprocess.PIPE,
            text=True,
            start_new_session=True,
            # A background job inherits an ignored SIGINT.
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        ) as process:
            while saved() == before and process.poll() is None:
                time.sleep(0.005)
            os.kill(process.pid, signal.SIGSTOP)  # It cannot finish while we try its folder.
            try:
                with pytest.raises(CribError, match="a tournament is running"):
                    tournament(["greedy", "random"], out="out")
            finally:
                how(process.pid)
                os.kill(process.pid, signal.SIGCONT)
            # The pipe ends only once the workers, which share it, have ended too.
            err = process.communicate(timeout=120)[1]
        return process.returncode, err

    status, err = stop(lambda pid: os.killpg(pid, signal.SIGINT))
    assert status == 130
    assert "--resume" in err
    assert "Traceback" not in err
    assert not json.loads((tmp_path / "out/results.json").read_text())["complete"]
    assert stop(lambda pid: os.kill(pid, signal.SIGKILL))[0] == -signal.SIGKILL
    assert 0 < saved() < 50_000
    assert run(f"{line} --out out --resume")[1] == run(line)[1]
