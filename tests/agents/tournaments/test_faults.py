"""Agents that raise, hang, exit or cheat, in Python and as programs."""

import json
import os
import pickle
import shlex
import sys
import threading
from pathlib import Path

import gymnasium as gym
import numpy as np
import psutil
import pytest

import crib_agents
from crib_agents import tournament
from crib_env import CribError, Game
from crib_env.game_records import read_records
from program_kit import FIRST_MOVE, answering, heard, noting

EXAMPLE = Path(__file__).parents[3] / "examples" / "cmd_agent.py"


class Acts:
    def __init__(self, function):
        self.act = lambda view, rng: function(view)


def spin(*_):
    while True:
        pass


def fails_on_100(view):
    if view.scores[view.seat] == 100:
        raise RuntimeError("not 100")
    return view.legal_moves[0]


@pytest.mark.parametrize(
    ("agent", "reason"),
    [
        (Acts(lambda view: 1 / 0), "ZeroDivisionError"),
        (Acts(lambda view: view.hand), "not a legal move"),
        (Acts(lambda view: None), "unknown card None"),
        (Acts(lambda view: sys.exit(3)), "SystemExit"),
        (crib_agents.from_policy(lambda seen, masks: masks * np.nan), "NaN"),
        (answering("sys.exit(3)"), "ended, with status 3"),
        (answering("print('thinking', flush=True)"), "'thinking', which is not JSON"),
        (answering("print(json.dumps(view['hand']), flush=True)"), "not a legal move"),
        (answering("while True: print('[' * 999, end='')"), "not JSON"),
    ],
)
def test_a_fault_names_the_agent_the_seed_and_the_position(agent, reason):
    with pytest.raises(CribError, match=f"^'bad' failed: .*{reason}.*seed 5, game 1; .*hand=\\["):
        tournament({"bad": agent, "good": "greedy"}, games=2, seed=5)


@pytest.mark.parametrize(
    "agent",
    [
        Acts(spin),
        crib_agents.from_policy(spin),
        answering("time.sleep(600)"),
        answering("os.close(1)", "time.sleep(600)"),
        pytest.param(answering("os.fork()", "time.sleep(600)"), marks=pytest.mark.posix),
    ],
)
def test_a_hang_is_a_fault_and_leaves_nothing_running(agent):
    before = set(threading.enumerate())
    with pytest.raises(CribError, match=r"'slow' failed: it gave no move within 0\.05 s"):
        tournament(
            {"slow": agent, "good": "greedy"}, games=2, move_timeout=0.05, startup_timeout=0.2
        )
    for thread in set(threading.enumerate()) - before:
        thread.join(30)
        assert not thread.is_alive()


def test_a_timeout_changes_no_result():
    class Gambler:
        def act(self, view, rng):
            return view.legal_moves[rng.integers(len(view.legal_moves))]

    timed, free = (tournament([Gambler(), "random"], games=4, move_timeout=t) for t in (60, None))
    assert timed.standings == free.standings


def test_a_stop_keeps_finished_games_and_a_resume_can_forfeit_the_rest(tmp_path):
    agents = {"good": "random", "bad": Acts(fails_on_100)}
    settings = {"games": 32, "seed": 1, "record": True}
    with pytest.raises(CribError, match="'bad' failed") as stop:
        tournament(agents, **settings, out=tmp_path / "stopped")
    assert isinstance(stop.value.__cause__, RuntimeError)
    kept = json.loads((tmp_path / "stopped/results.json").read_text())
    assert not kept["complete"]
    assert kept["matches"][0]["games"] == len(list(read_records(tmp_path / "stopped/games.jsonl")))

    settings |= {"on_error": "forfeit"}
    resumed = tournament(agents, **settings, out=tmp_path / "stopped", resume=True)
    assert resumed == tournament(agents, **settings, out=tmp_path / "whole")
    records = list(read_records(tmp_path / "whole/games.jsonl"))
    forfeits = sum(record.moves[-1] == "forfeit" for record in records)
    won = sum(record.scores[record.agents.index("good")] == 121 for record in records)
    assert resumed.matches[0].forfeits == (0, forfeits)
    assert resumed.matches[0].win_rate == (won + forfeits) / 32
    assert f"Games forfeited: {forfeits}. The first: 'bad' failed" in str(resumed)


@pytest.mark.parametrize("players", [2, 3, 4])
def test_a_forfeit_is_lost_by_the_whole_target(players, tmp_path):
    agents = {"bad": Acts(lambda view: 1 / 0), "good": "greedy"}
    result = tournament(
        agents, "Cribbage-v0", 6, 0, {"players": players}, on_error="forfeit", out=tmp_path
    )
    match = result.matches[0]
    assert (match.win_rate, match.margin, match.forfeits) == (0, -121, (6, 0))
    assert match.skunks == (0, 0)


def test_a_forfeited_solitaire_scores_nothing(tmp_path):
    agent = Acts(lambda view: 1 / 0)
    (row,) = tournament(
        [agent], "CribbageSquares-v0", 3, on_error="forfeit", out=tmp_path
    ).standings
    assert (row.mean, row.forfeits) == (0, 3)


@pytest.mark.parametrize(
    "env", ["Cribbage-v0", "CribbageGrid-v0", "CribbageSolitaire-v0", "CribbageSquares-v0"]
)
def test_a_program_plays_like_the_same_agent_in_python(env):
    twins = Acts(lambda view: view.legal_moves[0]), answering(FIRST_MOVE)
    ours, theirs = (tournament({"a": twin, "b": "greedy"}, env, 4, 0).standings for twin in twins)
    assert ours == theirs


def test_a_program_is_started_again_after_it_dies():
    dies = answering("if view['scores'][view['seat']] == 100: sys.exit()", FIRST_MOVE)
    ours, theirs = (
        tournament({"good": "random", "bad": twin}, games=32, seed=1, on_error="forfeit").matches
        for twin in (Acts(fails_on_100), dies)
    )
    assert ours == theirs
    assert ours[0].forfeits[1]


def test_a_program_sees_the_view_and_a_number_for_each_game_and_ends_with_the_tournament(tmp_path):
    tournament([answering(noting(log := tmp_path / "log"), FIRST_MOVE), "random"], games=4, seed=0)
    requests = [request for lines in heard(log).values() for request in lines]
    assert len({request["game"] for request in requests}) == 4
    assert all(0 <= request[key] < 2**31 for request in requests for key in ("game", "seed"))
    sample = json.loads(
        (Path(__file__).parents[2] / "samples/tournament-v1/request.json").read_text()
    )
    numbers = {key: sample[key] for key in ("game", "seed")}
    assert json.dumps(sample) in [json.dumps(request | numbers) for request in requests]
    assert not any(map(psutil.pid_exists, heard(log)))


def test_the_example_beats_random():
    spec = "cmd:" + shlex.join([sys.executable, str(EXAMPLE)])
    assert (
        tournament({"example": spec, "random": "random"}, games=30).matches[0].better == "example"
    )


def test_a_program_is_a_spec_anywhere():
    agent, view = crib_agents.load(answering(FIRST_MOVE)), Game(seed=0).view()
    assert agent.act(view, np.random.default_rng(0)) == view.legal_moves[0]
    env = gym.make("Cribbage-v0", opponent=pickle.loads(pickle.dumps(agent)))
    env.reset(seed=0)
    env.step(0)
    assert env.unwrapped.view().phase == "peg"


def test_no_shell_reads_the_command(tmp_path):
    tournament([f"{answering(FIRST_MOVE)} ; touch {tmp_path}/made", "random"], games=2)
    assert not (tmp_path / "made").exists()


@pytest.mark.parametrize(
    ("spec", "message"),
    [("cmd:", "needs a program"), ("cmd:./absent", "not found"), ("cmd:a 'b", "closing quotation")],
)
def test_a_command_that_cannot_run_is_refused_before_any_game(spec, message):
    with pytest.raises(CribError, match=message):
        crib_agents.load(spec)


def test_a_program_gets_a_secret_seed_which_a_resume_keeps(tmp_path):
    agents = {"program": answering(FIRST_MOVE), "other": "random"}
    first, second = (tournament(agents, games=2, out=tmp_path / name) for name in "ab")
    assert min(first.seed, second.seed) > 2**64 and first.seed != second.seed
    assert f"seed {first.seed}" in str(first)
    assert tournament(agents, games=2, out=tmp_path / "a", resume=True) == first
    assert tournament(["greedy", "random"], games=2).seed == 0


@pytest.mark.posix
def test_our_own_shortage_of_files_blames_nobody():
    import resource

    programs = {name: answering(FIRST_MOVE) for name in "abc"}
    tournament(programs, games=2)  # Loads all that needs a file.
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (os.open(os.devnull, os.O_RDONLY) + 4, limits[1]))
    try:
        with pytest.raises(CribError, match="no player's fault"):
            tournament(programs, games=2, on_error="forfeit")
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, limits)


def test_our_own_shortage_of_threads_blames_nobody(monkeypatch):
    def start(thread):
        raise RuntimeError("can't start new thread")  # As CPython says it.

    monkeypatch.setattr(threading.Thread, "start", start)
    policy, children = crib_agents.from_policy(lambda seen, masks: masks), psutil.Process().children
    before = set(children())
    for agent in (Acts(fails_on_100), policy, answering(FIRST_MOVE)):
        with pytest.raises(CribError, match=r"no thread.*no player's fault"):
            tournament([agent, "random"], games=2, on_error="forfeit", move_timeout=5)
    assert set(children()) <= before


def fails_when_behind(view):
    if view.scores[view.seat % len(view.scores)] + 4 < max(view.scores):
        raise RuntimeError("I give up")
    return view.legal_moves[0]


@pytest.mark.parametrize("players", [2, 3, 4])
@pytest.mark.parametrize("order", [1, -1])
def test_every_figure_counts_the_forfeited_games(players, order, tmp_path):
    agents = dict([("bad", Acts(fails_when_behind)), ("good", "random")][::order])
    settings = {"env_args": {"players": players, "target": 31}, "on_error": "forfeit"}
    result = tournament(agents, games=60, **settings, gauntlet=True, out=tmp_path, record=True)
    assert sum(result.matches[0].forfeits) > 10
    first, sides = next(iter(agents)), 3 if players == 3 else 2
    rows = {row.agent: row for row in result.standings}
    assert rows[first].first_dealer_games == 60 / sides
    assert sum(row.first_dealer_games for row in rows.values()) == 60
    wins = deals = pegged = 0
    for record in read_records(tmp_path / "games.jsonl"):
        game, side = record.replay(), record.agents.index(first)
        is_won = game.winner == side if record.moves[-1] != "forfeit" else first == "good"
        wins += is_won and game.events[0].seat % sides == side
        for event in game.events:
            if event.kind == "deal":
                deals += (deals_now := event.seat % sides == side)
            elif event.kind not in ("heels", "hand", "crib") and event.points and deals_now:
                pegged += event.points * (event.seat % sides == side)
    assert rows[first].first_dealer_wins == wins
    assert rows[first].points["dealer_pegging"] == pytest.approx(pegged / deals)


@pytest.mark.parametrize("order", [1, -1])
def test_where_three_players_forfeit_every_game_dealing_first_is_the_win_rate(order):
    agents = dict([("bad", Acts(lambda view: 1 / 0)), ("good", "random")][::order])
    result = tournament(
        agents, games=30, env_args={"players": 3}, on_error="forfeit", gauntlet=True
    )
    assert all(
        row.first_dealer_wins / row.first_dealer_games == row.mean for row in result.standings
    )
