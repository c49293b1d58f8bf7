"""From a spec to an agent: a name, a path, `module:attribute`, `sb3:PATH` or `cmd:PROGRAM`."""

import os
import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from importlib.metadata import entry_points
from pathlib import Path
from typing import Any, Protocol, TypeAlias

from crib_env.checks import CribError, brief, check_choice, errors_at, unknown
from crib_env.games import Rules, make_rules, rules_class
from crib_env.players.agent_file import MAX_BYTES, NetworkAgent, read_agent
from crib_env.players.baselines import Baseline
from crib_env.players.interface import Agent, Player, is_agent
from crib_env.players.modules import import_attribute
from crib_env.players.names import ENTRY_POINT_GROUP as ENTRY_POINT_GROUP
from crib_env.players.names import agent_names as agent_names
from crib_env.players.names import (
    built_in_names,
    call_factory,
    named_agent,
    read_options,
)
from crib_env.players.names import read_value as read_value
from crib_env.players.policies.onnx import SUFFIX, from_onnx
from crib_env.players.program import Program
from crib_env.players.spec_syntax import SpecKind, parse_spec, runs_no_code
from crib_env.players.view_player import adapt
from crib_env.storage.files import read_bytes, user_path


class Model(Protocol):
    """A Stable-Baselines3 model."""

    policy: Any


Spec: TypeAlias = str | os.PathLike[str] | Agent | Model
DEFAULT_ENV = "Cribbage-v0"


def load(spec: Spec, env: str | None = None, **env_args: Any) -> Any:
    """The agent that a spec stands for, checked against the game that it is to play.

    Args:
        spec: A name, an agent file, run folder or ONNX file, `module:attribute`, `sb3:model.zip`,
            `cmd:PROGRAM`, a Stable-Baselines3 model, or an agent.
        env: The game's environment id. By default an agent file's own, and else "Cribbage-v0".
        **env_args: The game's arguments, as for `gym.make`.
    """
    env, env_args = infer_game([spec], env, env_args)
    return resolve(spec, make_rules(env, **env_args))


def resolve(spec: Spec, rules: Rules) -> Any:
    agent: Any = _from_text(os.fspath(spec), rules) if isinstance(spec, str | os.PathLike) else spec
    agent = _of_model(agent) if _is_model(agent) else agent
    if not is_agent(agent):
        raise CribError(
            f"{brief(spec)} is not an agent: that needs a method act(view, rng). For a network, "
            "use crib_agents.from_torch, from_weights, from_onnx or from_policy"
        )
    with errors_at(f"cannot seat {brief(spec)}"):
        adapt(agent).check(rules)
    return agent


def infer_game(
    specs: Iterable[Spec], env: str | None = None, env_args: Mapping[str, Any] | None = None
) -> tuple[str, dict[str, Any]]:
    """Return the id and arguments of the game that the networks in `specs` were made for.

    What is given is kept. The agents bring their other rules, but not the devices of training: one
    that was trained on single deals still plays whole games. Agents that disagree are refused.
    """
    if not isinstance(env_args, Mapping | None):
        raise CribError(f"env_args must be a dict such as {{'target': 61}}, not {brief(env_args)}")
    games = [game for spec in specs if (game := _made_for(spec))]
    if env is None:
        env = games[0].id if games else DEFAULT_ENV
    given = dict(env_args or {})
    brought: dict[str, Any] = {}
    for game in (game for game in games if game.id == rules_class(env).id):
        for name, value in game.rule_arguments.items():
            if name not in given and brought.setdefault(name, value) != value:
                raise CribError(
                    f"the agents were made for different games, with {name}={brought[name]} and "
                    f"{name}={value}; say which to play, as with env_args={{{name!r}: {value!r}}} "
                    f"or --env-arg {name}={value}"
                )
    usual = make_rules(env).arguments
    return env, {name: value for name, value in brought.items() if value != usual[name]} | given


def with_delegate(agent: NetworkAgent, phase: str | None, delegate: Spec | None) -> NetworkAgent:
    """Return an agent whose network plays only `phase`, and whose delegate plays the other."""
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
    """Read a spec's `sample` option. None means that the agent's file decides."""
    for name in options:
        check_choice("option", name, ["sample"])
    if options.get("sample", 0) not in (0, 1):
        raise CribError(f"sample must be 0 or 1, not {brief(options['sample'])}")
    return bool(options["sample"]) if options else None


def _made_for(spec: Spec) -> Rules | None:
    made: Any = spec
    if isinstance(spec, str | os.PathLike):
        parsed = parse_spec(spec)
        if parsed.kind is SpecKind.NAME:  # A search plays the game that its policy was made for.
            policy = str(read_options(parsed.query or "").get("policy", ""))
            return _made_for(policy) if runs_no_code(policy) else None
        if parsed.kind is SpecKind.PATH:
            made = _from_file(user_path(parsed.target), read_options(parsed.query or ""))
        elif parsed.kind is SpecKind.MODEL:
            made = _of_model(Path(parsed.target), **read_options(parsed.query or ""))
    elif _is_model(spec):
        made = _of_model(spec)
    return getattr(made, "rules", None) if isinstance(made, Player) else None


def _from_file(path: Path, options: dict[str, Any]) -> Player:
    if path.suffix.lower() == ".py":
        raise _source_is_no_spec(path)
    if path.suffix.lower() != SUFFIX:
        return read_agent(path, read_sample(options))
    sample = read_sample({name: options.pop(name) for name in ["sample"] if name in options})
    return from_onnx(path, sample=sample, **options)


def _source_is_no_spec(path: Path, attribute: str | None = None) -> CribError:
    """Return an error that names the spec of the agent in a Python file, which it does not run."""
    classes = re.findall(rb"^class (\w+)", read_bytes(path, MAX_BYTES), re.MULTILINE)
    names = [attribute] if attribute else [name.decode() for name in classes] or ["NAME"]
    inside = path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path
    module, where = ".".join(inside.with_suffix("").parts), ""
    if parse_spec(f"{module}:NAME").kind is not SpecKind.ATTRIBUTE:
        module, where = path.stem, f", with {path.parent} as the working folder or on PYTHONPATH"
    specs = " or ".join(f"{module}:{name}" for name in names)
    return CribError(f"{path} is Python source, which a path never runs; write {specs}{where}")


def _is_model(candidate: object) -> bool:
    kinds = type(candidate).__mro__
    return not is_agent(candidate) and any(kind.__name__ == "BaseAlgorithm" for kind in kinds)


def _of_model(model: object, **options: Any) -> Player:
    """Seat a Stable-Baselines3 model, or the path of one. That needs torch, so it is a plug-in."""
    (adapter,) = set(entry_points(group="crib_env.models", name="sb3"))
    return adapter.load()(model, **options)


def _from_text(spec: str, rules: Rules) -> Any:
    parsed = parse_spec(spec)
    target, query = parsed.target, parsed.query or ""
    source, _, attribute = target.rpartition(":")
    if parsed.kind is not SpecKind.PROGRAM and source.endswith(".py") and os.path.isfile(source):  # noqa: PTH113 (this one never raises)
        raise _source_is_no_spec(Path(source), attribute)
    match parsed.kind:
        case SpecKind.PROGRAM:
            return Program.from_command(target)
        case SpecKind.NAME:
            return named_agent(target, query, rules)
        case SpecKind.PATH:
            return _from_file(user_path(target), read_options(query))
        case SpecKind.MODEL:
            return _of_model(Path(target), **read_options(query))
        case SpecKind.ATTRIBUTE:
            options, found = read_options(query), import_attribute(*target.split(":"))
            is_factory = parsed.query is not None or (
                callable(found) and not is_agent(found) and not _is_model(found)
            )
            return call_factory(spec, found, **options) if is_factory else found
    others = "; or give the path of an agent file or run folder, module:attribute or cmd:PROGRAM"
    raise CribError(f"{unknown('agent', spec, agent_names())}{others}")
