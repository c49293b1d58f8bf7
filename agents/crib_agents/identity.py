"""Recognises an agent, so that resumed or distributed work is never credited to another.

An agent is known by the moves that it makes in some fixed games, and by the files that its spec
names. The moves reveal changes that no list of files could, as in a function's closure.
"""

import hashlib
import os
import shutil
import sys
import time
import warnings
from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import islice, takewhile
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import numpy as np

from crib_env.checks import brief
from crib_env.engine import GameBatch, PlayerFault
from crib_env.games import Rules
from crib_env.players import Baseline, Player, close_player
from crib_env.players.spec_syntax import SpecKind, parse_spec
from crib_env.storage.files import errors_in

Identity = dict[str, str | None]
"""Digests of an agent's files by name, and of its play under `MOVES`. A digest of None is skipped.
"""

MOVES, WEIGHTS = "moves", "weights"
_BATCHED_ROUNDS, _OTHER_ROUNDS = 8, 5
"""Round k of the fixed games has 2**k of them."""
_SECONDS = 2.0
"""A slow agent begins no further round after this long."""


def identify(spec: object, player: Player, rules: Rules) -> Identity:
    """Play an agent's fixed games, and take the digests of its files."""
    files = named_files(spec, player)
    before = {name: _file_digest(path) for name, path in files.items()}
    digests: list[str] = []
    deadline = None
    for digest in _play_rounds(player, rules):
        digests.append(digest)
        deadline = deadline or time.monotonic() + _SECONDS  # The first round may have compiled.
        if time.monotonic() > deadline:
            break
    # An agent with a random generator of its own does not repeat its moves.
    repeats = digests == list(islice(_play_rounds(player, rules), len(digests)))
    # A file that changed while the agent played is its output, such as a log.
    inputs = {name: d for name, d in before.items() if d == _file_digest(files[name])}
    weights = {WEIGHTS: player.digest} if player.digest else {}
    return {**inputs, **weights, **({MOVES: " ".join(digests)} if digests and repeats else {})}


def find_change(
    known: Mapping[str, str | None], label: str, spec: object, player: Player, rules: Rules
) -> str | None:
    """Describe how an agent differs from the identity that was `known` for it, if it does."""
    files = named_files(spec, player)
    for name, digest in known.items():
        what = "the play" if name == MOVES else f"the file {brief(name)}"
        if digest is None:
            warnings.warn(f"{what} of {brief(label)} is taken not to matter", stacklevel=1)
            continue
        if name == MOVES:
            now = " ".join(islice(_play_rounds(player, rules), len(digest.split())))
        elif name == WEIGHTS:
            now = player.digest or ""
        elif (path := files.get(name, Path(name))).is_file():
            now = _file_digest(path)
        else:
            continue
        if now != digest:
            return f"{what} of {brief(label)} has changed"
    return None


def named_files(spec: object, player: Player) -> dict[str, Path]:
    """The files that a spec names: a module, a model, a program, or any among its options."""
    parsed = parse_spec(spec if isinstance(spec, str) else "")
    words = [unquote(option) for option in (parsed.query or "").split("&")]
    files = {}
    if parsed.kind is SpecKind.PROGRAM:
        program, *words = getattr(player, "command", ("",))
        files[program] = shutil.which(program)
    elif parsed.kind is SpecKind.ATTRIBUTE:
        module = parsed.target.partition(":")[0]
        # The script that starts a tournament is often edited to resume it.
        if module != "__main__":
            files[f"{module.replace('.', '/')}.py"] = getattr(sys.modules[module], "__file__", None)
    elif player.digest is None:
        words.append(parsed.target)
    for word in words:  # A file may be inside a word, as in --weights=net.bin or a.jar:b.jar.
        for name in (word, word.partition("=")[2], *word.split(os.pathsep), *word.split()):
            files.setdefault(name, name)
    return {name: Path(at) for name, at in files.items() if at and os.path.isfile(at)}  # noqa: PTH113 (never raises)


def _file_digest(path: Path) -> str:
    with errors_in("read", path), path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _play_rounds(player: Player, rules: Rules) -> Iterator[str]:
    """Yield a digest of each round of the fixed games, against `random`, until the agent fails."""
    player = player.spare()
    rounds = range(_BATCHED_ROUNDS if player.batched else _OTHER_ROUNDS)
    try:
        yield from takewhile(bool, (_play_round(player, rules, number) for number in rounds))
    finally:
        close_player(player)


def _play_round(player: Player, rules: Rules, number: int) -> str:
    batch, digest = GameBatch(rules, 1 << number), hashlib.sha256()
    made: list[list[Any]] = [[] for _ in batch.rows]

    def note(rows: Any, moves: Any) -> None:
        for row, move in zip(rows.tolist(), moves.tolist(), strict=True):
            made[row].append(move)

    others = batch.seating.register(Baseline("random"))
    batch.seating.on_moves = note
    batch.seat(np.array([batch.seating.register(player), *[others] * (rules.seats - 1)]))
    batch.seed(number, "tables")
    with suppress(PlayerFault):
        batch.start(batch.rows)
        digest.update(repr(made).encode())
        return digest.hexdigest()[:12]
    return ""
