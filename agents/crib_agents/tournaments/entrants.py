"""Who takes part: labels, teams, groups of runs, and what a result records of each agent."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeAlias

from crib_agents.identity.recognition import Identity, identify, name_of
from crib_env.checks import Argument, CribError, brief, check_list
from crib_env.games import Rules, make_rules
from crib_env.players import Player, adapt
from crib_env.players.agent_file import BEST_AGENT, NetworkAgent
from crib_env.players.policies.policy import PolicyAgent
from crib_env.players.specs import Spec, SpecKind, infer_game, parse_spec, resolve
from crib_env.storage.files import user_path


@dataclass(frozen=True)
class Team:
    """Two agents that enter a tournament of four players as partners."""

    partners: tuple[Spec, Spec]


def team(first: Spec, second: Spec) -> Team:
    """Make two agents one entrant of a tournament of four players, in which they are partners.

    They change seats from game to game, so that each sits on both sides of each opponent.

    Args:
        first: A spec or an agent.
        second: Its partner. The order does not matter.
    """
    return Team((first, second))


Run: TypeAlias = Spec | Team
Entry: TypeAlias = Run | list[Run] | tuple[Run, ...]
"""One agent or team, or the runs of a group."""


@dataclass(frozen=True)
class Labelled:
    """An entry with its label. Unlike the keys of a dict, these may repeat."""

    label: str
    entry: Entry


Entries: TypeAlias = Mapping[str, Entry] | Iterable[Run | Labelled]


@dataclass(frozen=True)
class TimeLimits:
    """The limits in seconds on a move and on a start. None leaves an agent its default."""

    move: float | None = None
    start_up: float | None = None

    def on(self, agent: Any) -> Player:
        return adapt(agent).limited(self.move, self.start_up)


@dataclass(frozen=True, eq=False)
class Member:
    """One agent of a tournament."""

    label: str
    """The label of the agent's entrant, followed in a team by "[1]" or "[2]"."""
    spec: str | None
    """The agent's spec, or None if it was given as an object."""
    agent: Any
    """What the spec was resolved to."""
    player: Player

    @cached_property
    def identity(self) -> Identity:
        return identify(self.spec, self.agent)

    @property
    def delegate(self) -> dict[str, str] | None:
        """If its network plays only one phase, the other phase and who plays that."""
        agent = self.agent
        if not isinstance(agent, PolicyAgent) or agent.phase is None:
            return None
        other = agent.delegate
        (phase,) = set(agent.rules.phases) - {agent.phase}
        name = "network" if isinstance(other, NetworkAgent) else name_of(other)
        return {"name": name if isinstance(other, str) else name.lower(), "phase": phase}


@dataclass(frozen=True, eq=False)
class Entrant:
    """What plays one side of a game: an agent, or the two of a team."""

    label: str
    name: str
    """The name of its row in the standings: its own label, or its group's."""
    members: tuple[Member, ...]

    def describe(self) -> list[dict[str, Any]]:
        group = None if self.name == self.label else self.name
        in_team = {"team": self.label} if len(self.members) > 1 else {}
        return [
            {"agent": m.label, "group": group, "spec": m.spec, "sha256": m.player.digest} | in_team
            for m in self.members
        ]


NamedRun: TypeAlias = tuple[str, str, Run]
"""An entrant's label, its name, and its spec or team."""


def list_runs(agents: Entries) -> list[NamedRun]:
    if isinstance(agents, Mapping):
        entries = dict(agents)
    else:
        items = check_list("agents", agents, "a list of specs, or a dict from label to spec")
        listed = (item.entry if isinstance(item, Labelled) else item for item in items)
        entries = dict(zip(_distinct(map(label_of, items)), listed, strict=True))
    runs: list[NamedRun] = []
    for name, entry in entries.items():
        if not isinstance(name, str) or not name.strip():
            raise CribError(f"an agent's label must be some text, not {brief(name)}")
        is_list = isinstance(entry, list | tuple)
        specs = [run for spec in (entry if is_list else [entry]) for run in _runs_in(spec)]  # type: ignore[union-attr]
        if not is_list and specs[0] is entry:
            runs.append((name, name, specs[0]))
        elif len(specs) < 2:
            raise CribError(f"the group {brief(name)} needs at least two runs for an interval")
        else:
            runs += [(f"{name}/{number}", name, spec) for number, spec in enumerate(specs, 1)]
    labels = _distinct(run[0] for run in runs)
    return [(label, name, spec) for label, (_, name, spec) in zip(labels, runs, strict=True)]


def _runs_in(spec: Any) -> list[Run]:
    """Return the runs of a folder of seeds, each with its options, or else the spec alone."""
    parsed = parse_spec(_text(spec) or "")
    folder, options = user_path(parsed.target), f"?{parsed.query}" if parsed.query else ""
    is_group = parsed.kind in (SpecKind.PATH, SpecKind.MODEL) and not (folder / BEST_AGENT).exists()
    seeds = [run.name.removeprefix("seed-") for run in folder.glob("seed-*")] if is_group else []
    runs: list[Run] = []
    for number in sorted(int(seed) for seed in seeds if seed.isdecimal()):
        run = os.path.join(parsed.target, f"seed-{number}")  # noqa: PTH118 (keeps the spelling)
        if (user_path(run) / BEST_AGENT).exists():
            runs.append(f"{run}{options}")
        elif not (model := user_path(run) / "best.zip").exists():
            raise CribError(f"{run} holds no agent yet; finish its training, or move it away")
        elif parsed.kind is SpecKind.MODEL:
            runs.append(f"sb3:{model}{options}")
        else:
            raise CribError(
                f"{run} holds a saved model, and opening one can run code; if you trust it, write "
                f"sb3:{parsed.target}"
            )
    return runs or [spec]


def find_game(runs: list[NamedRun], env: str | None, env_args: Mapping[str, Any] | None) -> Rules:
    """Return the game that was asked for, completed by what the agents were made for."""

    def can_be_read(spec: Spec) -> bool:
        try:
            return bool(infer_game([spec]))
        except CribError:
            return False

    specs = [spec for _, _, run in runs for spec in _partners(run)]
    try:
        env, arguments = infer_game(specs, env, env_args)
    except CribError:  # `enter` names the broken files, together with all other broken entrants.
        env, arguments = infer_game(filter(can_be_read, specs), env, env_args)
    if len(specs) == len(runs):
        return make_rules(env, **arguments)
    if "players" not in make_rules(env).arguments or arguments.get("players", 4) != 4:
        raise CribError("a team is two partners, so it needs Cribbage-v0 with four players")
    return make_rules(env, **arguments | {"players": 4})


def enter(runs: list[NamedRun], rules: Rules, limits: TimeLimits) -> tuple[Entrant, ...]:
    """Load the entrants. One error names all that cannot play, so one more try is enough."""
    entrants, errors = [], {}
    taken = [label for label, _, _ in runs]
    for label, name, run in runs:
        members = []
        for number, spec in enumerate(_partners(run), 1):
            if isinstance(run, Team):
                taken = _distinct([*taken, f"{label}[{number}]"])
            own = taken[-1] if isinstance(run, Team) else label
            try:
                agent = resolve(spec, rules)
                members.append(Member(own, _text(spec), agent, limits.on(agent)))
            except CribError as error:
                errors[own] = error
        entrants.append(Entrant(label, name, tuple(members)))
    if len(errors) > 1:
        parts: list[str | Argument] = [f"{len(errors)} agents cannot play."]
        for number, (label, cause) in enumerate(errors.items(), 1):
            parts += f" ({number}) {brief(label)}: ", *cause.parts
        raise CribError(*parts)
    if errors:
        raise errors.popitem()[1]
    return tuple(entrants)


def _partners(run: Run) -> tuple[Spec, ...]:
    return run.partners if isinstance(run, Team) else (run,)


def _distinct(labels: Iterable[str]) -> list[str]:
    """The labels, with a number after each repeat: greedy, greedy#2."""
    taken: list[str] = []
    for label in labels:
        free, number = label, 1
        while free in taken:
            number += 1
            free = f"{label}#{number}"
        taken.append(free)
    return taken


def _text(spec: Spec) -> str | None:
    return os.fspath(spec) if isinstance(spec, str | os.PathLike) else None


def label_of(entry: Run | Labelled) -> str:
    return entry.label if isinstance(entry, Labelled) else "+".join(map(name_of, _partners(entry)))
