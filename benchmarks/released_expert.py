"""The expert against that of the first release, near the finish and over whole games.

Run `python benchmarks/released_expert.py [--games N]` in a clone. Both releases have the same
module names, so the older one plays from a process of its own.
"""

import argparse
import os
import pickle
import subprocess
import sys
import tarfile
from itertools import product
from pathlib import Path

import numpy as np

from crib_env.core.kernel import Array

RELEASE = "5df083b"
SEED = 2026
ROOT = Path(__file__).parents[1]


def serve() -> None:
    """In the first release's code: answer batches of games until the pipe closes."""
    from crib_agents.expert.player import Expert
    from crib_env.core.cribbage import RECORD
    from crib_env.games import make_rules

    expert, rules = Expert(), make_rules("Cribbage-v0")
    while sys.stdin.buffer.peek(1):  # type: ignore[union-attr]
        sent = pickle.load(sys.stdin.buffer)
        games = np.zeros(len(sent), RECORD)
        for name in games.dtype.names or ():
            games[name] = sent["rng_state" if name == "luck" else name]
        actions = expert.choose(rules, games, np.arange(len(games)))
        pickle.dump((actions, games["luck"]), sys.stdout.buffer)
        sys.stdout.flush()


def start_server() -> subprocess.Popen[bytes]:
    folder = ROOT / "runs" / RELEASE
    if not folder.exists():
        archive = subprocess.Popen(["git", "archive", RELEASE], cwd=ROOT, stdout=subprocess.PIPE)
        with archive, tarfile.open(fileobj=archive.stdout, mode="r|") as files:
            files.extractall(folder, filter="data")
    paths = os.pathsep.join(map(str, [folder, folder / "agents", *sys.path]))
    return subprocess.Popen(
        [sys.executable, __file__, "--serve"],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        env=os.environ | {"PYTHONPATH": paths},
    )


def compare(games: int) -> None:
    from crib_agents import tournament
    from crib_env.engine import BatchPlayer, Rules, Spec

    class Released(BatchPlayer):
        def choose(self, rules: Rules, games: Array, rows: Array) -> Array:
            assert server.stdin and server.stdout
            pickle.dump(games[rows], server.stdin)
            server.stdin.flush()
            actions, games["rng_state"][rows] = pickle.load(server.stdout)
            return actions

    finish = {"start_scores": list(product(range(111, 121), repeat=2))}
    with start_server() as server:
        for name, env_args in ("Both need 10 or fewer", finish), ("Whole games", {}):
            players: list[Spec] = ["expert", Released()]
            match = tournament(players, env_args=env_args, games=games, seed=SEED).matches[0]
            low, high = match.interval
            print(f"{name}: {match.win_rate:.2%} ({low:.2%} to {high:.2%}) of {games:,} games")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--games", type=int, default=40_000)
    parser.add_argument("--serve", action="store_true", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    serve() if arguments.serve else compare(arguments.games)
