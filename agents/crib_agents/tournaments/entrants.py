"""Who takes part in a tournament: labels, teams of two, and groups of training runs."""

import os
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, count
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
Entries: TypeAlias = Mapping[str, Run | list[Run] | tuple[Run, ...]] | Iterable[Run]
TimeLimits: TypeAlias = tuple[float | None, float | None]
"""The seconds allowed for a move, and for a program to start. None stands for the default."""


@dataclass(frozen=True, eq=False)
class Entry:
    """One agent in a tournament. Outside teams and groups, `label` == `entrant` == `row`."""

    label: str
    """The agent's own label, such as "ours/2[1]" for partner 1 of team 2 in the group "ours"."""
    entrant: str
    """The label of the agent's team if it has one, such as "ours/2", and otherwise its own."""
    row: str
    """The label of the agent's row in the standings, such as "ours"."""
    given: Spec
    spec: str | None
    """The name or path by which the user gave the agent, or None if it was given as an object."""


@dataclass(frozen=True, eq=False)
class Member(Entry):
    """An entry whose agent has been loaded."""

    agent: Any
    player: Player

    @cached_property
    def identity(self) -> Identity:
        return identify(self.spec, self.agent)

    @property
    def delegate(self) -> dict[str, str] | None:
        """For a network that only discards or only pegs, the agent that plays the other phase."""
        agent = self.agent
        if not isinstance(agent, PolicyAgent) or agent.phase is None:
            return None
        other = agent.delegate
        (phase,) = set(agent.rules.phases) - {agent.phase}
        name = "network" if isinstance(other, NetworkAgent) else name_of(other)
        return {"name": name if isinstance(other, str) else name.lower(), "phase": phase}

    def describe(self) -> dict[str, Any]:
        group = None if self.row == self.entrant else self.row
        cells = {"agent": self.label, "group": group, "spec": self.spec}
        in_team = {} if self.label == self.entrant else {"team": self.entrant}
        return cells | {"sha256": self.player.digest} | in_team


def list_entries(agents: Entries) -> list[Entry]:
    """Expand groups and teams into one entry for each agent."""
    if not isinstance(agents, Mapping):
        listed = check_list("agents", agents, "a list of specs, or a dict from label to spec")
        agents = by_label(("+".join(map(name_of, _partners(run))), run) for run in listed)
    entries, taken = [], set[str]()
    for row, given in agents.items():
        for label, run in _runs_of(row, given).items():
            entrant = _unique(label, taken)
            for number, spec in enumerate(_partners(run), 1):
                own = _unique(f"{entrant}[{number}]", taken) if isinstance(run, Team) else entrant
                entries.append(Entry(own, entrant, row, spec, _text(spec)))
    return entries


def by_label(labelled: Iterable[tuple[str, Any]]) -> dict[str, Any]:
    """Make a dict of (label, entry) pairs, numbering repeated labels: greedy, greedy#2."""
    taken: set[str] = set()
    return {_unique(label, taken): entry for label, entry in labelled}


def _runs_of(row: str, given: Any) -> dict[str, Run]:
    """Return {label: agent} for a row of the standings, which may pool several training runs."""
    if not isinstance(row, str) or not row.strip():
        raise CribError(f"an agent's label must be some text, not {brief(row)}")
    is_list = isinstance(given, list | tuple)
    runs = [run for each in (given if is_list else [given]) for run in _seeds_in(each) or [each]]
    if not is_list and runs[0] is given:
        return {row: given}
    if len(runs) < 2:
        raise CribError(f"the group {brief(row)} needs at least two runs for an interval")
    return {f"{row}/{number}": run for number, run in enumerate(runs, 1)}


def _seeds_in(spec: Any) -> list[str]:
    """If a spec names a folder with subfolders seed-0, seed-1 and so on, return a spec for each."""
    parsed = parse_spec(_text(spec) or "")
    folder, options = user_path(parsed.target), f"?{parsed.query}" if parsed.query else ""
    is_group = parsed.kind in (SpecKind.PATH, SpecKind.MODEL) and not (folder / BEST_AGENT).exists()
    seeds = [run.name.removeprefix("seed-") for run in folder.glob("seed-*")] if is_group else []
    runs = []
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
    return runs


def find_game(entries: list[Entry], env: str | None, env_args: Mapping[str, Any] | None) -> Rules:
    """Return the game's rules. If `env` or `env_args` is None, the agents' files supply it."""
    specs = [entry.given for entry in entries]
    try:
        env, arguments = infer_game(specs, env, env_args)
    except CribError:  # Skip broken files here, so that `load` can report all of them together.
        readable = []
        for spec in specs:
            with suppress(CribError):
                infer_game([spec])
                readable.append(spec)
        env, arguments = infer_game(readable, env, env_args)
    if all(entry.label == entry.entrant for entry in entries):
        return make_rules(env, **arguments)
    if "players" not in make_rules(env).arguments or arguments.get("players", 4) != 4:
        raise CribError("a team is two partners, so it needs Cribbage-v0 with four players")
    return make_rules(env, **arguments | {"players": 4})


def load(entries: list[Entry], rules: Rules, limits: TimeLimits) -> list[Member]:
    """Load the agents. If several fail, one error lists them all, so all can be fixed at once."""
    members, errors = [], {}
    for entry in entries:
        try:
            agent = resolve(entry.given, rules)
            members.append(Member(**vars(entry), agent=agent, player=adapt(agent).limited(*limits)))
        except CribError as error:
            errors[entry.label] = error
    if len(errors) > 1:
        parts: list[str | Argument] = [f"{len(errors)} agents cannot play."]
        for number, (label, cause) in enumerate(errors.items(), 1):
            parts += f" ({number}) {brief(label)}: ", *cause.parts
        raise CribError(*parts)
    if errors:
        raise errors.popitem()[1]
    return members


def _partners(run: Run) -> tuple[Spec, ...]:
    return run.partners if isinstance(run, Team) else (run,)


def _unique(label: str, taken: set[str]) -> str:
    """Return the first of label, label#2, label#3... that is not in `taken`, and add it there."""
    numbered = (f"{label}#{number}" for number in count(2))
    taken.add(free := next(each for each in chain([label], numbered) if each not in taken))
    return free


def _text(spec: Spec) -> str | None:
    return os.fspath(spec) if isinstance(spec, str | os.PathLike) else None
