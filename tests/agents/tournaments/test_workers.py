"""One seed gives one result, wherever the chunks are played."""

import hashlib
import json
import multiprocessing
import os
import shlex
import socket
import subprocess
import sys
import threading
import time
import warnings
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

import crib_agents
from crib_agents import tournament
from crib_agents.tournaments import dispatch
from crib_agents.workers import cluster, processes
from crib_agents.workers.pool import Workers
from crib_env import CribError
from crib_env.checks import Argument
from crib_env.games import make_rules
from crib_env.players.agent_file import NetworkAgent
from crib_env.players.networks import Mlp

EXAMPLE = Path(__file__).parents[3] / "examples" / "cmd_agent.py"
PROGRAM = "cmd:" + shlex.join([sys.executable, str(EXAMPLE)])


def save_network(path, seed=0, env="Cribbage-v0", **env_args):
    rules, rng = make_rules(env, **env_args), np.random.default_rng(seed)
    shapes = pairwise([rules.observations.sizes["raw"], 16, rules.n_actions])
    layers = [(rng.standard_normal(s, np.float32), np.zeros(s[1], np.float32)) for s in shapes]
    NetworkAgent(Mlp(tuple(layers), "tanh"), rules, "raw").save(path)


@pytest.fixture
def built_in(tmp_path, monkeypatch):
    """The network's path is relative, so that a worker in another folder cannot read it."""
    monkeypatch.chdir(tmp_path)
    save_network("net.safetensors")
    return {"agents": ["net.safetensors?sample=1", "random", "greedy"], "games": 1100, "seed": 3}


def test_processes_and_threads_give_the_result_of_one_worker(built_in):
    limits = threadpool_info()
    alone = tournament(**built_in)
    assert tournament(**built_in, workers=2) == alone
    with ThreadPoolExecutor(3) as threads:
        assert tournament(**built_in, executor=threads) == alone
    assert threadpool_info() == limits
    assert not multiprocessing.active_children()


def test_results_name_each_agent_file_and_a_changed_one_cannot_resume(built_in):
    built_in |= {"games": 2, "out": "out"}
    digest = hashlib.sha256(Path("net.safetensors").read_bytes()).hexdigest()
    assert tournament(**built_in).to_dict()["settings"]["agents"][0]["sha256"] == digest
    save_network("net.safetensors", seed=1)
    with pytest.raises(CribError, match=r"the network of .* has changed"):
        tournament(**built_in, resume=True)


@pytest.mark.parametrize(
    ("env", "env_args"), [("CribbageSquares-v0", {}), ("Cribbage-v0", {"players": 3})]
)
def test_an_agent_file_gives_the_game(env, env_args, tmp_path):
    save_network(file := tmp_path / "net.safetensors", env=env, **env_args)
    agents = {"bot": "greedy", "runs": [file, file]}
    assert tournament(agents, games=6) == tournament(agents, env, 6, env_args=env_args)


def test_workers_run_any_function():
    with Workers(2).open("a test", tasks=9, fork=True) as (submit, count):
        assert (count, submit(divmod, 7, 2).result()) == (2, (3, 1))


def test_a_worker_with_another_version_of_the_library_is_refused(monkeypatch):
    with Workers(2).open("a test", tasks=1) as (submit, _):
        monkeypatch.setattr("crib_env.__version__", "99")
        with pytest.raises(CribError, match="install 99 there"):
            submit(int).result()


def test_windows_gets_no_more_processes_than_its_pools_allow(monkeypatch):
    monkeypatch.setattr(processes, "sys", SimpleNamespace(platform="win32"))
    with Workers(100).open("a test", tasks=100) as (_, count):
        assert count == 61


def test_users_agents_reach_other_processes(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [*sys.path])
    Path("travelling_gambler.py").write_text(
        "class Gambler:\n"
        "    def act(self, view, rng):\n"
        "        return view.legal_moves[rng.integers(len(view.legal_moves))]\n"
    )
    policy = crib_agents.from_policy(lambda seen, masks: masks.cumsum(axis=1))
    settings = {
        "agents": ["travelling_gambler:Gambler", PROGRAM, policy],
        "games": 6,
        "seed": 0,
        "record": True,
    }
    assert tournament(**settings, workers=2, out="two") == tournament(**settings, out="one")
    assert Path("two/games.jsonl").read_text() == Path("one/games.jsonl").read_text()


def test_a_worker_with_another_version_of_an_agent_is_refused(tmp_path):
    (script := tmp_path / "bot.py").write_text(EXAMPLE.read_text())
    spec = "cmd:" + shlex.join([sys.executable, str(script)])
    with (
        ThreadPoolExecutor(1) as thread,
        pytest.raises(CribError, match=r"a worker.*bot\.py.* changed"),
    ):
        tournament(
            [spec, "random"], games=2, executor=thread, progress=lambda *_: script.write_text("")
        )


def test_an_agent_that_kills_its_worker_is_named():
    fatal = crib_agents.from_policy(lambda seen, masks: os._exit(1))
    with pytest.raises(CribError, match="a worker died in a tournament of 'fatal'"):
        tournament({"fatal": fatal, "greedy": "greedy"}, games=2, workers=2)


def test_an_error_from_a_worker_keeps_the_argument_that_it_names():
    broken = crib_agents.from_policy(lambda seen, masks: 1 / 0)
    with pytest.raises(CribError, match=r"as lost with on_error='forfeit'$") as caught:
        tournament([broken, "greedy"], games=2, workers=2)
    assert caught.value.parts[-1] == Argument("on_error", "forfeit")


def test_an_agent_that_cannot_travel_is_named():
    lock = threading.Lock()
    rooted = crib_agents.from_policy(lambda seen, masks: lock and masks)
    with pytest.raises(CribError, match="cannot send 'rooted' to a worker"):
        tournament({"rooted": rooted, "greedy": "greedy"}, workers=2)


@pytest.fixture
def dask(tmp_path):
    """A scheduler on loopback, and two worker processes in a folder of their own."""
    distributed = pytest.importorskip("distributed")
    (elsewhere := tmp_path / "elsewhere").mkdir()
    local = {"host": "127.0.0.1", "protocol": "tcp://", "dashboard_address": None}
    quiet = {"scheduler_kwargs": {"dashboard_address": "127.0.0.1:0", "dashboard": False}}
    with distributed.LocalCluster(n_workers=0, **local, **quiet) as scheduler:
        address = scheduler.scheduler_address
        command = [sys.executable, "-m", "dask", "worker", address, "--nthreads", "1", "--no-nanny"]
        command += ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
        workers = [subprocess.Popen(command, cwd=elsewhere) for _ in range(2)]
        try:
            with distributed.Client(address, set_as_default=False) as client:
                client.wait_for_workers(2, timeout=120)
            yield scheduler, workers
        finally:
            for worker in workers:
                worker.kill()
                worker.wait()


def test_a_dask_cluster_survives_a_killed_worker_and_reports_faults(built_in, dask):
    scheduler, workers = dask
    address = scheduler.scheduler_address
    built_in["games"] = 4000

    def kill_a_worker(done, total):
        if done:
            workers[0].kill()

    assert tournament(**built_in, scheduler=address, progress=kill_a_worker) == tournament(
        **built_in
    )
    assert workers[0].wait() == -9

    small = {"agents": [PROGRAM, "random"], "games": 4, "seed": 0}
    assert tournament(**small, scheduler=address) == tournament(**small)
    broken = crib_agents.from_policy(lambda seen, masks: 1 / 0)
    with pytest.raises(CribError, match="'broken' failed: ZeroDivisionError") as caught:
        tournament({"broken": broken, "greedy": "greedy"}, games=2, scheduler=address)
    assert caught.value.parts[-1] == Argument("on_error", "forfeit")

    def stop_the_scheduler(done, total):
        if done:
            scheduler.close()

    with pytest.raises(CribError, match="lost the Dask scheduler"):
        tournament(
            ["greedy", "random"], games=10**6, scheduler=address, progress=stop_the_scheduler
        )


def test_an_unreachable_scheduler_is_one_line(monkeypatch):
    pytest.importorskip("distributed")
    monkeypatch.setattr(cluster, "CONNECT_SECONDS", 0.3)
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))  # Held but not listening, so that nobody else answers.
        with pytest.raises(CribError, match="cannot reach a Dask scheduler"):
            tournament(["greedy", "random"], scheduler=f"127.0.0.1:{ours.getsockname()[1]}")


def test_a_worker_without_crib_env_is_reported_and_a_scheduler_needs_none(tmp_path):
    pytest.importorskip("distributed")
    (tmp_path / "crib_agents.py").write_text("raise ModuleNotFoundError(name='crib_agents')")
    dask, file = [sys.executable, "-m", "dask"], tmp_path / "scheduler.json"
    options = ["--scheduler-file", file, "--host", "127.0.0.1", "--no-dashboard"]
    bare = {"env": os.environ | {"PYTHONPATH": str(tmp_path)}, "stderr": subprocess.DEVNULL}
    scheduler = subprocess.Popen(
        [*dask, "scheduler", *options, "--port", "0"], cwd=tmp_path, **bare
    )
    workers = [subprocess.Popen([*dask, "worker", *options, "--no-nanny"], cwd=tmp_path, **bare)]
    try:
        while not (file.exists() and file.read_text().endswith("}")):
            time.sleep(0.1)
        address = json.loads(file.read_text())["address"]
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "waiting for a worker")
            with pytest.raises(CribError, match="cannot import crib_agents; install crib-env"):
                tournament(["greedy", "random"], games=2, scheduler=address)
            workers[0].terminate()
            workers[0].wait()
            workers.append(subprocess.Popen([*dask, "worker", *options, "--no-nanny"]))
            assert tournament(["greedy", "random"], games=2, scheduler=address).complete
    finally:
        for process in (scheduler, *workers):
            process.kill()
            process.wait()


@pytest.mark.parametrize(("workers", "own", "threaded"), [(None, 0, 1), (1, 0, 0), (None, 1, 0)])
def test_only_our_own_players_share_threads_by_default(workers, own, threaded, monkeypatch):
    mine = crib_agents.from_policy(lambda seen, masks: masks) if own else "greedy"
    players, names = {"a": mine, "b": "ppo", "c": "expert"}, set()
    alone = tournament(players, games=2048, env_args={"target": 31}, workers=1)
    monkeypatch.setattr(dispatch, "_ALONE_SECONDS", 0)

    def note(done, total):
        names.update(thread.name for thread in threading.enumerate())

    with threadpool_limits(2, "blas"):
        result = tournament(
            players, games=2048, env_args={"target": 31}, workers=workers, progress=note
        )
    assert result == alone
    assert any("crib-tournament" in name for name in names) == threaded
    assert not any("crib-tournament" in thread.name for thread in threading.enumerate())
