"""From a spec to an agent: `cmd:PROGRAM`, a name, a path or `module:attribute`, in that order."""

import os
import sys
from collections.abc import Iterable, Mapping
from dataclasses import replace
from importlib import import_module
from operator import attrgetter
from pathlib import Path
from typing import Any, TypeAlias

from crib_env.checks import CribError, brief, check_choice, errors_at, unknown
from crib_env.games import Rules, make_rules
from crib_env.players.agent_file import NetworkAgent, read_agent
from crib_env.players.baselines import Baseline
from crib_env.players.names import ENTRY_POINT_GROUP as ENTRY_POINT_GROUP
from crib_env.players.names import agent_names as agent_names
from crib_env.players.names import (
    built_in_names,
    call_factory,
    named_agent,
    read_options,
    users_code,
)
from crib_env.players.names import read_value as read_value
from crib_env.players.program import Program
from crib_env.players.protocol import Agent, Player, is_agent
from crib_env.players.spec_syntax import SpecKind, parse_spec
from crib_env.players.view_player import adapt
from crib_env.storage.files import user_path

Spec: TypeAlias = str | os.PathLike[str] | Agent
DEFAULT_ENV = "Cribbage-v0"


def load(spec: Spec, env: str | None = None, **env_args: Any) -> Any:
    """The agent that a spec stands for, checked against the game that it is to play.

    Args:
        spec: A name, an agent file or run folder, `module:attribute`, `cmd:PROGRAM`, or an agent.
        env: The game's environment id. By default an agent file's own, and else "Cribbage-v0".
        **env_args: The game's arguments, as for `gym.make`.
    """
    env, env_args = infer_game([spec], env, env_args)
    return resolve(spec, make_rules(env, **env_args))


def resolve(spec: Spec, rules: Rules) -> Any:
    agent: Any = _from_text(os.fspath(spec), rules) if isinstance(spec, str | os.PathLike) else spec
    if not is_agent(agent):
        raise CribError(
            f"{brief(spec)} is not an agent: that needs a method act(view, rng). For a network, "
            "use crib_agents.from_torch, from_weights or from_policy, or crib_training.to_agent"
        )
    with errors_at(f"cannot seat {brief(spec)}"):
        adapt(agent).check(rules)
    return agent


def infer_game(
    specs: Iterable[Spec], env: str | None = None, env_args: Mapping[str, Any] | None = None
) -> tuple[str, dict[str, Any]]:
    """The id and arguments of a game that the files, networks and strategies in `specs` can play.

    What is given is kept. Only arguments that an agent cannot do without are added, such as
    `players`: one that was trained on single deals is still to play whole games.
    """
    if not isinstance(env_args, Mapping | None):
        raise CribError(f"env_args must be a dict such as {{'target': 61}}, not {brief(env_args)}")
    games = [game for spec in specs if (game := _made_for(spec))]
    if env is None:
        env = games[0].id if games else DEFAULT_ENV
    given = dict(env_args or {})
    needed: dict[str, Any] = {}
    for game in games:
        if not _can_play(game, env, needed | given):
            needed |= {name: game.arguments[name] for name in _needed_arguments(game, env)}
    return env, needed | given


def with_delegate(agent: NetworkAgent, phase: str | None, delegate: Spec | None) -> NetworkAgent:
    """An agent whose network plays only `phase`, with these as an environment takes them."""
    if phase is None:
        return agent
    spec = "heuristic" if delegate is None else delegate
    player = resolve(spec, agent.rules)
    if isinstance(player, NetworkAgent):
        return replace(agent, phase=phase, delegate=player, sha256=None)
    name = player.name if isinstance(player, Baseline) else spec
    if not isinstance(name, str):
        raise CribError(
            f"an agent file cannot hold the delegate {brief(spec)}; give an agent file, "
            f"or one of the names {', '.join(built_in_names())}"
        )
    return replace(agent, phase=phase, delegate=name.strip().lower(), sha256=None)


def read_sample(options: dict[str, Any]) -> bool | None:
    """The one option that a network takes. None leaves the choice to its file."""
    for name in options:
        check_choice("option", name, ["sample"])
    if options.get("sample", 0) not in (0, 1):
        raise CribError(f"sample must be 0 or 1, not {brief(options['sample'])}")
    return bool(options["sample"]) if options else None


def _made_for(spec: Spec) -> Rules | None:
    if not isinstance(spec, str | os.PathLike):
        return getattr(spec, "rules", None) if isinstance(spec, Player) else None
    parsed = parse_spec(spec)
    return read_agent(user_path(parsed.target)).rules if parsed.kind is SpecKind.PATH else None


def _can_play(made_for: Rules, env: str, env_args: Mapping[str, Any]) -> bool:
    try:
        make_rules(env, **env_args).check_agent(made_for)
    except CribError:
        return False
    return True


def _needed_arguments(made_for: Rules, env: str) -> list[str]:
    """Those for which the default will not do."""
    own = made_for.arguments
    if not _can_play(made_for, env, own):
        return []
    without = {name: {k: v for k, v in own.items() if k != name} for name in own}
    return [name for name in own if not _can_play(made_for, env, without[name])]


def _from_text(spec: str, rules: Rules) -> Any:
    parsed = parse_spec(spec)
    target, query = parsed.target, parsed.query or ""
    match parsed.kind:
        case SpecKind.PROGRAM:
            return Program.from_command(target)
        case SpecKind.NAME:
            return named_agent(target, query, rules)
        case SpecKind.PATH:
            return read_agent(user_path(target), read_sample(read_options(query)))
        case SpecKind.ATTRIBUTE:
            options, found = read_options(query), _import(*target.split(":"))
            is_factory = parsed.query is not None or (callable(found) and not is_agent(found))
            return call_factory(spec, found, **options) if is_factory else found
    others = "; or give the path of an agent file or run folder, module:attribute or cmd:PROGRAM"
    raise CribError(f"{unknown('agent', spec, agent_names())}{others}")


def _import(module: str, attribute: str) -> Any:
    # A console script, unlike `python`, does not put the working folder on the path.
    if str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))
    with users_code(f"cannot load {module}:{attribute}"):
        return attrgetter(attribute)(import_module(module))
