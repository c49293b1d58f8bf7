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
from crib_agents.pegging.hands import HANDS
from crib_agents.pegging.solver import PeggingGame, game_of
from crib_agents.pegging.strategies import Decisions, move_indices
from crib_agents.pegging.tree import ALL_RANKS
from crib_env.arrays import Array
from crib_env.cards import RANKS
from crib_env.checks import CribError

SHIPPED = DATA / "pegging-expert.npz"
VERSION = 1
"""The file format's version. Increase it if `Decisions.fill` visits decisions in a new order."""
TOLERANCE = 0.0006
"""The exploitability to solve to, before the strategy is rounded for storage."""
QUICK_RANKS = 5
"""A deck with at most this many ranks is solved in a second or two, so it is not stored."""
_STEPS = np.array([0, 0, 16, 128, 255])
"""Move probabilities are stored as integers from 0 to this number, by the number of cards held.

Decisions with two cards held take most of the file, so they are rounded most coarsely.
"""


@lru_cache(4)
def equilibrium(ranks: int) -> Array:
    """Return the equilibrium pegging strategy for the deck whose ranks are the bit mask `ranks`."""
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
    return game_of(ranks).solve(np.ones((2, HANDS)), TOLERANCE, report)


def write(path: Path, packed: Array) -> None:
    write_tables(path, {"version": np.array(VERSION), "weights": packed})


def read(path: Path, ranks: int) -> Array:
    stored = read_tables(path)
    if stored["version"] != VERSION:
        raise CribError(f"{path} has version {stored['version']}, and this release reads {VERSION}")
    return unpack(game_of(ranks), stored["weights"])


def pack(game: PeggingGame, strategy: Array) -> Array:
    """Compress a strategy: round its move probabilities, and drop positions it never reaches."""
    decisions, parts = Decisions(game, game.tree.contested_size), []

    def rounded(at: Array, hands: Array) -> Array:
        weights = decisions.rounded(strategy, _STEPS, at, hands)
        parts.append(weights[move_indices(game.public, at, hands) >= 0])
        return weights

    decisions.fill(np.zeros(len(strategy), np.uint8), rounded)
    return np.concatenate(parts)


def unpack(game: PeggingGame, packed: Array) -> Array:
    strategy, taken = np.zeros(game.tree.contested_size, np.uint8), 0

    def take(at: Array, hands: Array) -> Array:
        nonlocal taken
        options = np.flatnonzero(move_indices(game.public, at, hands) >= 0)
        weights, part = np.zeros((len(at), 13), np.uint8), packed[taken : taken + len(options)]
        weights.reshape(-1)[options[: len(part)]] = part
        taken += len(options)
        return weights

    Decisions(game, len(strategy)).fill(strategy, take)
    if taken != len(packed):
        raise CribError("its weights are not those of this game's decisions")
    return strategy
