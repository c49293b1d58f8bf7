"""Makes agents from their names: the baselines, and agents that packages add by entry points."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from importlib.metadata import EntryPoint, entry_points
from typing import Any
from urllib.parse import unquote

import numpy as np

from crib_env.arrays import Array
from crib_env.checks import CribError, brief
from crib_env.core.state import GREEDY, HEURISTIC, RANDOM
from crib_env.games import Rules
from crib_env.players.interface import BatchPlayer

ENTRY_POINT_GROUP = "crib_env.agents"
BASELINE_IDS = {"random": RANDOM, "greedy": GREEDY, "heuristic": HEURISTIC}


@dataclass(frozen=True)
class Baseline(BatchPlayer):
    """The `random`, `greedy` or `heuristic` agent. Each game implements these three in Numba."""

    name: str

    @property
    def compiled_id(self) -> int:
        """The id that lets the Numba game loop play this baseline itself, with no Python call."""
        return BASELINE_IDS[self.name]

    def check(self, rules: Rules) -> None:
        if self.name not in rules.baselines:
            choices = ", ".join(rules.baselines)
            raise CribError(f"{self.name} does not play {rules.id}; its baselines are {choices}")

    def choose(self, rules: Rules, games: Array, rows: Array) -> Array:
        actions = np.empty(len(rows), np.int64)
        rules.loops.baseline(games, rows, self.compiled_id, actions)
        return actions

    def chances(self, rules: Rules, games: Array, rows: Array) -> Array:
        if self.compiled_id != RANDOM:
            return super().chances(rules, games, rows)
        _, masks = rules.observations.of(games, rows, None)
        return masks / masks.sum(axis=1, keepdims=True)


def agent_names() -> list[str]:
    return [*BASELINE_IDS, *sorted(set(_factories()) - set(BASELINE_IDS))]


def built_in_names() -> list[str]:
    """Return the names of the agents that ship with crib-env, leaving out third-party agents."""
    ours = [name for name, entry in _factories().items() if entry.module.startswith("crib_agents.")]
    return [*BASELINE_IDS, *sorted(ours)]


def named_agent(name: str, query: str | None, rules: Rules) -> Any:
    """Make the agent that has this name. `query` holds its options, as in "n=10&seed=1"."""
    options = read_options(query)
    if name in BASELINE_IDS:
        if options:
            raise CribError(f"{name} takes no options, but was given {brief(query)}")
        return Baseline(name)
    spec = f"{name}?{query}" if query else name
    with users_code(f"cannot make the agent {brief(spec)}"):
        return _factories()[name].load()(rules.id, rules.arguments, **options)


def read_value(text: str) -> Any:
    """Parse an option's value as true, false, none or JSON. Return any other text as it is."""
    text = text.strip()
    words = {"true": True, "false": False, "none": None}
    try:
        return words[text.lower()] if text.lower() in words else json.loads(text)
    except (RecursionError, ValueError):
        return text


def read_options(query: str | None) -> dict[str, Any]:
    options = {}
    for item in filter(None, (query or "").split("&")):
        key, equals, value = item.partition("=")
        if not equals:
            raise CribError(f"an agent's option is written key=value, not {brief(item)}")
        options[key] = read_value(unquote(value))
    return options


@contextmanager
def users_code(failure: str) -> Iterator[None]:
    """Turn any error in a user's code into a one-line `CribError`. That includes `sys.exit`."""
    try:
        yield
    except CribError:
        raise
    except (Exception, SystemExit) as error:
        raise CribError(f"{failure}: {type(error).__name__}: {error}") from error


@cache
def _factories() -> dict[str, EntryPoint]:
    return {entry.name: entry for entry in entry_points(group=ENTRY_POINT_GROUP)}
