"""How long `crib web` takes over a move, and what a replay costs: python benchmarks/web.py"""

import re
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import median
from time import perf_counter
from urllib.parse import urlencode
from urllib.request import HTTPCookieProcessor, ProxyHandler, build_opener

from crib_agents.replays.watching import Replay
from crib_env.game_records import GameRecord, read_record
from crib_env.notation import spell_move

browser = build_opener(ProxyHandler({}), HTTPCookieProcessor())


def post(address: str, **fields: object) -> str:
    """Send a form, and return the address of the page that it leads to, once that has arrived."""
    with browser.open(address, urlencode(fields).encode()) as response:
        response.read()
        return str(response.url).partition("?")[0]


def play(server: str, folder: str) -> tuple[list[float], GameRecord]:
    """Play a whole game against `expert`, and return the seconds for each move."""
    page, seconds = post(f"{server}games", game="Cribbage"), []
    file = Path(folder, f"{page.rpartition('/')[2]}.jsonl")
    while not (game := read_record(file).replay()).over:
        started = perf_counter()
        post(page, at=len(game.moves), move=spell_move(game.legal_moves[0]))
        seconds.append(perf_counter() - started)
    return seconds, read_record(file)


with tempfile.TemporaryDirectory() as folder:
    command = [sys.executable, "-m", "crib_cli", "web", "--port=0", "--no-open", "--games", folder]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            assert process.stdout is not None
            browser.open(address := process.stdout.readline().strip()).close()
            (_, first), *games = (play(re.sub(r"\?.*", "", address), folder) for _ in range(6))
        finally:
            process.kill()
*moves, last = zip(*((seconds[:-1], seconds[-1]) for seconds, _ in games), strict=True)
times = [1000 * each for seconds in moves[0] for each in seconds]
print(f"A move: median {median(times):.0f} ms, longest {max(times):.0f} ms, of {len(times)}.")
print(f"A game's last move, with its review: longest {1000 * max(last):.0f} ms.")
assert Replay(first, {}).html  # Loads the compiled code.
for values in (False, True):
    started, size = perf_counter(), len(Replay(games[0][1], {}, values).html.encode())
    print(f"A replay, {values=}: {size / 1000:.0f} kB in {perf_counter() - started:.2f} s.")
