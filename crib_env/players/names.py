"""The agents that have names: the baselines, and those that packages offer as entry points."""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from importlib.metadata import EntryPoint, entry_points
from typing import Any
from urllib.parse import unquote

from crib_env.checks import CribError, brief
from crib_env.games import Rules
from crib_env.players.baselines import BASELINE_IDS, Baseline

ENTRY_POINT_GROUP = "crib_env.agents"


def agent_names() -> list[str]:
    return [*BASELINE_IDS, *sorted(set(_factories()) - set(BASELINE_IDS))]


def built_in_names() -> list[str]:
    """The names that this library ships, without those that other packages add."""
    ours = [name for name, entry in _factories().items() if entry.module.startswith("crib_agents.")]
    return [*BASELINE_IDS, *sorted(ours)]


def named_agent(name: str, query: str, rules: Rules) -> Any:
    """The agent of this name with the options in `query`."""
    options = read_options(query)
    if name in BASELINE_IDS:
        if options:
            raise CribError(f"{name} takes no options, but was given {brief(query)}")
        return Baseline(name)
    spec = f"{name}?{query}" if query else name
    entry = _factories()[name]
    # Load inside the call, so that a broken package also gives a one-line error.
    return call_factory(spec, lambda: entry.load()(rules.id, rules.arguments, **options))


def read_value(text: str) -> Any:
    """A value typed on a command line or in a spec: a number, flag or JSON, else the text."""
    text = text.strip()
    words = {"true": True, "false": False, "none": None}
    try:
        return words[text.lower()] if text.lower() in words else json.loads(text)
    except (RecursionError, ValueError):
        return text


def read_options(query: str) -> dict[str, Any]:
    options = {}
    for item in filter(None, query.split("&")):
        key, equals, value = item.partition("=")
        if not equals:
            raise CribError(f"an agent's option is written key=value, not {brief(item)}")
        options[key] = read_value(unquote(value))
    return options


def call_factory(spec: str, factory: Callable[..., Any], /, *args: Any, **options: Any) -> Any:
    with users_code(f"cannot make the agent {brief(spec)}"):
        return factory(*args, **options)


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
