"""From a spec to an agent: `cmd:PROGRAM`, a name, a path or `module:attribute`, in that order."""

import json
import os
import re
import sys
from collections.abc import Callable
from functools import cache
from importlib import import_module
from importlib.metadata import EntryPoint, entry_points
from operator import attrgetter
from pathlib import Path
from typing import Any, TypeAlias
from urllib.parse import unquote

from crib_env.checks import CribError, brief, check_choice, errors_at, unknown
from crib_env.games import Rules, make_rules
from crib_env.players.agent_file import read_agent
from crib_env.players.baselines import BASELINE_IDS, Baseline
from crib_env.players.program import PREFIX, Program
from crib_env.players.protocol import Agent, is_agent
from crib_env.players.view_player import adapt

Spec: TypeAlias = str | os.PathLike[str] | Agent
ENTRY_POINT_GROUP = "crib_env.agents"
_ATTRIBUTE = re.compile(r"(\w+(?:\.\w+)*):(\w+(?:\.\w+)*)")


def load(spec: Spec, env: str = "Cribbage-v0", **env_args: Any) -> Any:
    """The agent that a spec stands for, checked against the game that it is to play.

    Args:
        spec: A name, an agent file or run folder, `module:attribute`, `cmd:PROGRAM`, or an agent.
        env: The game's environment id.
        **env_args: The game's arguments, as for `gym.make`.
    """
    return resolve(spec, make_rules(env, **env_args))


def resolve(spec: Spec, rules: Rules) -> Any:
    agent: Any = _from_text(os.fspath(spec), rules) if isinstance(spec, str | os.PathLike) else spec
    if not is_agent(agent):
        raise CribError(
            f"{brief(spec)} is not an agent: that needs a method act(view, rng). For a network, "
            "use crib_agents.from_policy or crib_training.to_agent"
        )
    with errors_at(f"cannot seat {brief(spec)}"):
        adapt(agent).check(rules)
    return agent


def agent_names() -> list[str]:
    return [*BASELINE_IDS, *sorted(set(_factories()) - set(BASELINE_IDS))]


def read_value(text: str) -> Any:
    """A value typed on a command line or in a spec: a number, flag or JSON, else the text."""
    text = text.strip()
    words = {"true": True, "false": False, "none": None}
    try:
        return words[text.lower()] if text.lower() in words else json.loads(text)
    except (RecursionError, ValueError):
        return text


def read_sample(options: dict[str, Any]) -> bool:
    """The one option that a network takes."""
    for name in options:
        check_choice("option", name, ["sample"])
    if options.get("sample", 0) not in (0, 1):
        raise CribError(f"sample must be 0 or 1, not {brief(options['sample'])}")
    return bool(options.get("sample"))


@cache
def _factories() -> dict[str, EntryPoint]:
    return {entry.name: entry for entry in entry_points(group=ENTRY_POINT_GROUP)}


def _from_text(spec: str, rules: Rules) -> Any:
    if spec.startswith(PREFIX):
        return Program.from_spec(spec)
    target, has_options, query = (spec, "", "") if _is_path(spec) else spec.strip().partition("?")
    options = _read_options(query)
    name = target if _is_path(target) else target.lower()
    if name in BASELINE_IDS:
        if options:
            raise CribError(f"{name} takes no options, but was given {brief(query)}")
        return Baseline(name)
    if factory := _factories().get(target) or _factories().get(name):
        return _call(spec, factory.load(), rules.id, rules.arguments, **options)
    if _is_path(target):
        return read_agent(Path(target).expanduser(), read_sample(options))
    if match := _ATTRIBUTE.fullmatch(target):
        found = _import(*match.groups())
        is_factory = has_options or (callable(found) and not is_agent(found))
        return _call(spec, found, **options) if is_factory else found
    others = "; or give the path of an agent file or run folder, module:attribute or cmd:PROGRAM"
    raise CribError(f"{unknown('agent', spec, agent_names())}{others}")


def _is_path(text: str) -> bool:
    try:
        return bool(text) and Path(text).expanduser().exists()
    except (OSError, RuntimeError, ValueError):
        return False


def _read_options(query: str) -> dict[str, Any]:
    options = {}
    for item in filter(None, query.split("&")):
        key, equals, value = item.partition("=")
        if not equals:
            raise CribError(f"an agent's option is written key=value, not {brief(item)}")
        options[key] = read_value(unquote(value))
    return options


def _import(module: str, attribute: str) -> Any:
    # A console script, unlike `python`, does not put the working folder on the path.
    if str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))
    try:
        return attrgetter(attribute)(import_module(module))
    except Exception as error:
        raise CribError(f"cannot load {module}:{attribute}: {_describe(error)}") from error


def _call(spec: str, factory: Callable[..., Any], /, *args: Any, **options: Any) -> Any:
    try:
        return factory(*args, **options)
    except CribError:
        raise
    except Exception as error:
        raise CribError(f"cannot make the agent {brief(spec)}: {_describe(error)}") from error


def _describe(error: Exception) -> str:
    return f"{type(error).__name__}: {error}"
