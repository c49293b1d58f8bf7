"""What the tests of records, pictures and the commands for people share."""

import io
import re
import sys
from collections.abc import Iterator
from contextlib import redirect_stderr, redirect_stdout
from dataclasses import dataclass
from pathlib import Path
from unittest import mock

import numpy as np
import pytest

from crib_cli.app import main
from crib_env import Game
from crib_env.game_records import GameRecord
from crib_env.games import make_rules
from crib_env.players.specs import resolve

SAMPLE = Path(__file__).parent / "samples" / "games-v1.jsonl"
GAMES = [
    ("Cribbage-v0", {}),
    ("Cribbage-v0", {"players": 3, "target": 61}),
    ("Cribbage-v0", {"players": 4}),
    ("CribbageGrid-v0", {}),
    ("CribbageSolitaire-v0", {}),
    ("CribbageSquares-v0", {}),
]
every_game = pytest.mark.parametrize(("env", "env_args"), GAMES, ids=str)
CLEAR = "\x1b[2J"


def playing(env, env_args, seed=0, agent="random") -> Iterator[Game]:
    """One game, yielded at the start and after each move."""
    rules = make_rules(env, **env_args)
    game, player, rng = (
        Game(env=env, seed=seed, **env_args),
        resolve(agent, rules),
        np.random.default_rng(seed),
    )
    yield game
    while not game.over:
        game.play(player.act(game.view(), rng))
        yield game


def recorded(env="Cribbage-v0", env_args=None, seed=0, agent="random") -> GameRecord:
    *_, game = playing(env, env_args or {}, seed, agent)
    return GameRecord.of(game, [agent] * game.rules.seats)


def without_escapes(text: str) -> str:
    return re.sub(r"\x1b\[[0-9;]*[A-Za-z]", "", text)


class Terminal(io.StringIO):
    """As standard input, it takes each line from `answer()`."""

    encoding = "utf-8"

    def __init__(self, answer=None):
        super().__init__()
        self._answer = answer

    def isatty(self):
        return True

    def readline(self, limit=-1):
        line = self._answer() + "\n"
        sys.stdout.write(line)  # A terminal echoes what is typed.
        return line


@dataclass
class Outcome:
    status: int
    out: str
    err: str

    def refuses(self, *words: str) -> bool:
        one_line = self.err.startswith("crib: ") and self.err.count("\n") == 1
        return self.status == 2 and one_line and all(word in self.err for word in words)

    @property
    def screens(self) -> list[list[str]]:
        return [without_escapes(page).splitlines() for page in self.out.split(CLEAR)[1:]]


def crib(*args, stdin: str | bytes | Terminal = "", **environment: str) -> Outcome:
    """Run a command in this process: in an 80×24 terminal, or else between pipes."""
    out, err = Terminal() if isinstance(stdin, Terminal) else io.StringIO(), io.StringIO()
    if not isinstance(stdin, Terminal):
        content = stdin.encode() if isinstance(stdin, str) else stdin
        stdin = io.TextIOWrapper(io.BytesIO(content), "utf-8")
    settings = {"TERM": "xterm-256color", "COLUMNS": "80", "LINES": "24", "NO_COLOR": ""}
    with (
        mock.patch.multiple(sys, argv=["crib", *map(str, args)], stdin=stdin),
        mock.patch.dict("os.environ", settings | environment),
        redirect_stdout(out),
        redirect_stderr(err),
        pytest.raises(SystemExit) as end,
    ):
        main()
    return Outcome(end.value.code or 0, out.getvalue(), err.getvalue())
