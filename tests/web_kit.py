"""What the tests in Chromium and in Firefox share: a server, games to open, and scripts."""

import subprocess
import sys
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from crib_cli.roster import GAMES
from crib_env import Game
from crib_env.game_records import GameRecord, read_record

NO_WAITING = "{ const wait = setTimeout; window.setTimeout = (then) => wait(then); }"
"""A script that makes the page's timers end at once."""
IS_SETTLED = "!document.body.hasAttribute('aria-busy') && !!document.querySelector('#stage')"
WHAT_IS_SHOWN = """{
    const sum = (selector) => [...document.querySelectorAll(selector)].reduce(
        (total, element) => total + Number(element.textContent), 0);
    const isOnScreen = (element) => {
        const box = element.getBoundingClientRect();
        return element.contains(document.elementFromPoint(box.x + box.width / 2, box.bottom - 3));
    };
    const news = document.querySelectorAll(".caption li, .prompt p, .prompt .main, .line");
    return {
        score: sum("[data-score]"),
        told: sum(".caption [data-points]"),
        logged: sum(".log [data-points]"),
        offScreen: [...news].filter((one) => !isOnScreen(one)).map((one) => one.textContent),
        isTooWide: document.documentElement.scrollWidth > innerWidth,
        toThrow: Number(document.querySelector(".throw")?.dataset.cards ?? 0),
        result: document.querySelector(".caption .result")?.innerText.trim() ?? "",
        text: document.querySelector("main").innerText,
    };
}"""
NEXT_MOVE = ".crib-table button[name=move]:enabled, [data-focus]"
_NUMBERS = count()


@dataclass
class Server:
    address: str
    """With the token."""
    folder: Path

    def at(self, path):
        return self.address.replace("/?", f"{path}{'&' if '?' in path else '?'}")

    def save(self, game="Cribbage", moves=0, seed=0, **rules):
        """Save a seeded game at the person's turn after so many moves, and return its path."""
        env, fixed = GAMES[game]
        played = Game(env=env, seed=seed, **fixed, **rules)
        while len(played.moves) < moves or played.to_move:
            played.play(played.legal_moves[0])
        record = GameRecord.of(played, ["human", *["heuristic"] * (played.players - 1)])
        (self.folder / "crib-games").mkdir(exist_ok=True)
        (self.folder / "crib-games" / f"{(name := next(_NUMBERS))}.jsonl").write_text(
            record.to_line()
        )
        return f"/games/{name}"

    def record(self, address):
        name = address.partition("/games/")[2].partition("?")[0]
        return read_record(self.folder / "crib-games" / f"{name}.jsonl")


@contextmanager
def serving(folder, *options, **environment):
    command = [sys.executable, "-m", "crib_cli", "web", "--port", "0", *(options or ["--no-open"])]
    pipe = {"stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, cwd=folder, env=environment or None, **pipe) as process:
        try:
            yield Server(process.stdout.readline().strip(), folder)
        finally:
            process.kill()


def play_to_the_end(look, click):
    """Make the first move on offer at each turn, and check every page on the way.

    `look` waits for the page and runs `WHAT_IS_SHOWN`. `click` takes a selector and an index.
    """
    shown = look()
    for _ in range(200):
        if shown["result"]:
            return shown
        for card in range(shown["toThrow"]):
            click(".own input", card)
        click(".throw" if shown["toThrow"] else NEXT_MOVE, 0)
        before, shown = shown["score"], look()
        assert (shown["told"], shown["logged"]) == (shown["score"] - before, shown["score"])
        assert (shown["offScreen"], shown["isTooWide"]) == ([], False)
    raise AssertionError("the game does not end")
