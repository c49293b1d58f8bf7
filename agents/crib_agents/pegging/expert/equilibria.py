"""Provides each deck's equilibrium. The full deck's is shipped; others are solved on demand."""

import sys
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from zipfile import BadZipFile
from zlib import error as ZlibError  # noqa: N812

import numpy as np
from platformdirs import user_cache_path

from crib_agents.data import DATA, read_tables, write_tables
from crib_agents.pegging.expert.packing import pack, unpack
from crib_agents.pegging.hands import HANDS
from crib_agents.pegging.solver import game_of
from crib_agents.pegging.tree import ALL_RANKS
from crib_env.arrays import Array
from crib_env.cards import RANKS
from crib_env.checks import CribError

SHIPPED = DATA / "pegging-expert.npz"
VERSION = 1
"""The version of the stored file. Raise it if the order of the decisions changes."""
TOLERANCE = 0.0006
"""The exploitability to solve to, before the strategy is rounded for storage."""
QUICK_RANKS = 5
"""A deck of no more ranks is solved in a second or two, so it is not stored."""


@lru_cache(4)
def equilibrium(ranks: int) -> Array:
    """The strategy for a deck with these ranks, one bit each."""
    if ranks == ALL_RANKS:
        return read(SHIPPED, ranks)
    if ranks.bit_count() <= QUICK_RANKS:
        return solved(ranks)
    name = "".join(RANKS[rank] for rank in range(13) if ranks >> rank & 1)
    path = user_cache_path("crib-env", appauthor=False) / f"pegging-{name}-v{VERSION}.npz"
    with suppress(OSError, EOFError, KeyError, ValueError, BadZipFile, ZlibError):
        return read(path, ranks)
    wait = "some seconds" if len(name) < 9 else "some minutes"
    print(f"crib-env: solving ranks={name} takes {wait}; it is kept in {path}.", file=sys.stderr)
    packed = pack(game_of(ranks), solved(ranks))
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        write(path, packed)
    except (OSError, CribError) as error:
        print(f"crib-env: it will have to be solved again: {error}", file=sys.stderr)
    return unpack(game_of(ranks), packed)


def solved(ranks: int, report: Callable[[float], None] = lambda gap: None) -> Array:
    game = game_of(ranks)
    with game.threads() as run:
        return game.solve(np.ones((2, HANDS)), TOLERANCE, report, run)


def write(path: Path, packed: Array) -> None:
    write_tables(path, {"version": np.array(VERSION), "weights": packed})


def read(path: Path, ranks: int) -> Array:
    stored = read_tables(path)
    if stored["version"] != VERSION:
        raise CribError(f"{path} has version {stored['version']}, and this release reads {VERSION}")
    return unpack(game_of(ranks), stored["weights"])
