"""Turns a spec into an agent. A spec is a string that names an agent, as `load` describes."""

import os
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from enum import Enum, auto
from importlib.metadata import entry_points
from pathlib import Path
from typing import Any, Protocol, TypeAlias

from crib_env.checks import CribError, brief, check_choice, errors_at, unknown
from crib_env.games import Rules, make_rules, rules_class
from crib_env.players.agent_file import MAX_BYTES, NetworkAgent, read_agent
from crib_env.players.interface import Agent, Player, is_agent
from crib_env.players.modules import import_attribute
from crib_env.players.names import Baseline, agent_names, named_agent, read_options, users_code
from crib_env.players.policies.onnx import from_onnx
from crib_env.players.program import Program
from crib_env.players.view_player import adapt
from crib_env.storage.files import read_bytes, user_path


class Model(Protocol):
    """A Stable-Baselines3 model."""

    policy: Any


Spec: TypeAlias = str | os.PathLike[str] | Agent | Model
_ATTRIBUTE = re.compile(r"[\w-]+(\.[\w-]+)*:\w+(\.\w+)*")


class SpecKind(Enum):
    """The kinds of string that name an agent. If a string fits several, the first listed wins."""

    PROGRAM = auto()  # cmd:PROGRAM ARGS
    MODEL = auto()  # sb3:PATH, a saved Stable-Baselines3 model
    NAME = auto()  # A baseline, or an agent that an installed package registers
    PATH = auto()  # A file or folder that exists
    ATTRIBUTE = auto()  # module:attribute
    UNKNOWN = auto()


@dataclass(frozen=True)
class ParsedSpec:
    kind: SpecKind
    target: str
    """The command, name, path or `module:attribute`, without any prefix or options."""
    query: str | None = None
    """The text of the options, which follows a `?`. It is None if the spec has no `?`."""


def parse_spec(spec: str | os.PathLike[str]) -> ParsedSpec:
    """Split a spec into its kind, its target and its options. This loads and runs nothing."""
    text = os.fspath(spec)
    if text.startswith("cmd:"):
        return ParsedSpec(SpecKind.PROGRAM, text.removeprefix("cmd:"))
    if is_model := text.strip().startswith("sb3:"):
        text = text.strip().removeprefix("sb3:")
    # A file's name may itself hold a question mark, or end in a space.
    target, mark, options = (text, "", "") if _exists(text) else text.strip().partition("?")
    query, names = options if mark else None, agent_names()
    if is_model:  # `model.save("name")` writes name.zip.
        suffix = ".zip" if _exists(f"{target}.zip") and not user_path(target).is_file() else ""
        return ParsedSpec(SpecKind.MODEL, os.fspath(user_path(target + suffix)), query)
    name = target if target in names or _exists(target) else target.lower()
    if name in names:
        return ParsedSpec(SpecKind.NAME, name, query)
    if _exists(target):
        return ParsedSpec(SpecKind.PATH, target, query)
    kind = SpecKind.ATTRIBUTE if _ATTRIBUTE.fullmatch(target) else SpecKind.UNKNOWN
    return ParsedSpec(kind, target, query)


def runs_no_code(spec: str) -> bool:
    """Return whether a spec can be loaded without importing, unpickling or starting a user's code.

    A named agent is safe with any options, since `montecarlo?policy=SPEC` refuses an unsafe SPEC.
    """
    return parse_spec(spec).kind in (SpecKind.NAME, SpecKind.PATH)


def load(spec: Spec, env: str | None = None, **env_args: Any) -> Any:
    """Return the agent that a spec names, after checking that it can play the game.

    Args:
        spec: A name, an agent file, run folder or ONNX file, `module:attribute`, `sb3:model.zip`,
            `cmd:PROGRAM`, a Stable-Baselines3 model, or an agent.
        env: The game's environment id. By default, the agent's own game, or else "Cribbage-v0".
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

    `env` and `env_args` take priority. Arguments that only affect training are left out, so an
    agent trained on single deals still plays whole games. Conflicting arguments raise an error.
    """
    if not isinstance(env_args, Mapping | None):
        raise CribError(f"env_args must be a dict such as {{'target': 61}}, not {brief(env_args)}")
    games = [game for spec in specs if (game := _made_for(spec))]
    if env is None:
        env = games[0].id if games else "Cribbage-v0"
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
    """Limit the agent's network to `phase` (discard or peg). `delegate` plays the other phase."""
    if phase is None:
        return agent
    other = resolve("heuristic" if delegate is None else delegate, agent.rules)
    if isinstance(other, Baseline):
        other = other.name
    elif isinstance(delegate, str) and not isinstance(other, NetworkAgent):
        other = delegate.strip().lower()
    return replace(agent, phase=phase, delegate=other, sha256=None)


def read_sample(options: dict[str, Any]) -> bool | None:
    """Return a spec's `sample` option, or None if it is absent. Any other option is an error."""
    for name in options:
        check_choice("option", name, ["sample"])
    if options.get("sample", 0) not in (0, 1):
        raise CribError(f"sample must be 0 or 1, not {brief(options['sample'])}")
    return bool(options["sample"]) if options else None


def _made_for(spec: Any) -> Rules | None:
    """Return the rules that a spec's network was made for, or None if it has no network."""
    if isinstance(spec, str | os.PathLike):
        parsed = parse_spec(spec)
        if parsed.kind is SpecKind.NAME:  # For `montecarlo?policy=SPEC`, use the rules of SPEC.
            policy = str(read_options(parsed.query).get("policy", ""))
            return _made_for(policy) if runs_no_code(policy) else None
        if parsed.kind in (SpecKind.PATH, SpecKind.MODEL):
            spec = _from_file(parsed)
    player = _of_model(spec) if _is_model(spec) else spec
    return getattr(player, "rules", None) if isinstance(player, Player) else None


def _from_text(spec: str, rules: Rules) -> Any:
    parsed = parse_spec(spec)
    if parsed.kind is SpecKind.PROGRAM:
        return Program.from_command(parsed.target)
    source, _, attribute = parsed.target.rpartition(":")
    if source.endswith(".py") and _exists(source):
        raise _source_is_no_spec(Path(source), attribute)
    if parsed.kind is SpecKind.NAME:
        return named_agent(parsed.target, parsed.query, rules)
    if parsed.kind in (SpecKind.PATH, SpecKind.MODEL):
        return _from_file(parsed)
    if parsed.kind is SpecKind.UNKNOWN:
        others = "or give the path of an agent file or run folder, module:attribute or cmd:PROGRAM"
        raise CribError(f"{unknown('agent', spec, agent_names())}; {others}")
    options, found = read_options(parsed.query), import_attribute(source, attribute)
    if parsed.query is None and (is_agent(found) or _is_model(found) or not callable(found)):
        return found
    with users_code(f"cannot make the agent {brief(spec)}"):
        return found(**options)


def _from_file(parsed: ParsedSpec) -> Player:
    path, options = user_path(parsed.target), read_options(parsed.query)
    if parsed.kind is SpecKind.MODEL:
        return _of_model(path, **options)
    if path.suffix.lower() == ".py":
        raise _source_is_no_spec(path)
    if path.suffix.lower() != ".onnx":
        return read_agent(path, read_sample(options))
    sample = read_sample({name: options.pop(name) for name in ["sample"] if name in options})
    return from_onnx(path, sample=sample, **options)


def _source_is_no_spec(path: Path, attribute: str | None = None) -> CribError:
    """Return the error for a path to a Python file. It suggests a `module:attribute` spec."""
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
    """Wrap a Stable-Baselines3 model (or its path) as a player, via a plug-in that loads torch."""
    (adapter,) = set(entry_points(group="crib_env.models", name="sb3"))
    return adapter.load()(model, **options)


def _exists(text: str) -> bool:
    return bool(text) and os.path.exists(user_path(text))  # noqa: PTH110 (`Path.exists` can raise)
