"""Who takes part: labels, groups of runs, and what a result records of each agent."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeAlias

from crib_agents.identity import Identity, identify, name_of
from crib_env.checks import CribError, brief, check_list
from crib_env.games import Rules
from crib_env.players import Player, Program, adapt
from crib_env.players.spec_syntax import SpecKind, parse_spec
from crib_env.players.specs import Spec, resolve
from crib_env.storage.files import user_path

Entry: TypeAlias = Spec | list[Spec] | tuple[Spec, ...]
"""One agent, or the runs of a group."""


@dataclass(frozen=True)
class Labelled:
    """An entry with its label. Unlike the keys of a dict, these may repeat."""

    label: str
    entry: Entry


Entries: TypeAlias = Mapping[str, Entry] | Iterable[Spec | Labelled]


@dataclass(frozen=True)
class TimeLimits:
    """The limits in seconds on a move and on a start. None leaves an agent its default."""

    move: float | None = None
    start_up: float | None = None

    def on(self, agent: Any) -> Player:
        player = adapt(agent).limited(self.move)
        return player.with_start_up(self.start_up) if isinstance(player, Program) else player


@dataclass(frozen=True, eq=False)
class Entrant:
    label: str
    name: str
    """The name of its row in the standings: its own label, or its group's."""
    spec: str | None
    """None for an agent given as an object."""
    agent: Any
    """What the spec was resolved to."""
    player: Player

    @cached_property
    def identity(self) -> Identity:
        return identify(self.spec, self.agent)

    def describe(self) -> dict[str, Any]:
        group = None if self.name == self.label else self.name
        return {
            "agent": self.label,
            "group": group,
            "spec": self.spec,
            "sha256": self.player.digest,
        }


NamedSpec: TypeAlias = tuple[str, str, Spec]
"""An entrant's label, its name and its spec."""


def list_runs(agents: Entries) -> list[NamedSpec]:
    if isinstance(agents, Mapping):
        entries = dict(agents)
    else:
        items = check_list("agents", agents, "a list of specs, or a dict from label to spec")
        listed = (item.entry if isinstance(item, Labelled) else item for item in items)
        entries = dict(zip(_distinct(map(label_of, items)), listed, strict=True))
    runs: list[NamedSpec] = []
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


def _runs_in(spec: Any) -> list[Spec]:
    """Return the runs of a folder of seeds, each with its options, or else the spec alone."""
    parsed = parse_spec(_text(spec) or "")
    folder, options = user_path(parsed.target), f"?{parsed.query}" if parsed.query else ""
    if parsed.kind is not SpecKind.PATH or not (folder / "seeds.json").is_file():
        return [spec]
    seeds = [run.name.removeprefix("seed-") for run in folder.glob("seed-*")]
    if len(numbers := sorted(int(seed) for seed in seeds if seed.isdecimal())) < 2:
        raise CribError(f"{folder} has fewer than two runs; finish it with crib train --resume")
    return [os.path.join(parsed.target, f"seed-{n}{options}") for n in numbers]  # noqa: PTH118


def enter(runs: list[NamedSpec], rules: Rules, limits: TimeLimits) -> tuple[Entrant, ...]:
    return tuple(
        Entrant(label, name, _text(spec), agent := resolve(spec, rules), limits.on(agent))
        for label, name, spec in runs
    )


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


def label_of(spec: Spec | Labelled) -> str:
    return spec.label if isinstance(spec, Labelled) else name_of(spec)
