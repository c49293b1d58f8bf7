"""A tournament's settings, and how its games are divided into tasks for workers."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass
from functools import cached_property
from itertools import combinations, groupby, permutations, product
from typing import Any

import crib_env
from crib_agents.tournaments.entrants import Member, TimeLimits
from crib_agents.tournaments.statistics import Sprt
from crib_env.checks import Argument, CribError
from crib_env.games import Rules

MAX_PAIRINGS = 2016
"""The most matches allowed (a round robin of 64 agents), as memory grows with matches squared."""
_ROUNDS = 16
"""Each match is split into about this many tasks, so that even a short match uses many workers."""
# The fewest and most deals in one task. Large tasks help only agents that choose moves in batches.
_BATCHED, _MOVE_BY_MOVE = (256, 512), (1, 64)
_BETWEEN_SPRT_LOOKS = 256
"""With a sequential test (SPRT), check whether to stop after at most this many duplicate deals."""


@dataclass(frozen=True)
class Chunk:
    """One task for a worker: a range of duplicate deals for one match between two agents."""

    rules: Rules
    members: list[tuple[str, ...]]
    """For each side of the match, the label of its agent, or the labels of a team's two agents."""
    blocks: range
    seed: int
    stream: str
    record: bool
    on_error: str

    @property
    def labels(self) -> tuple[str, ...]:
        return tuple(label for entrant in self.members for label in entrant)


@dataclass(frozen=True)
class Schedule:
    rules: Rules
    members: list[Member]
    blocks: int
    """How many different deals each match uses. Each deal is played once from every side."""
    seed: int
    stream: str
    gauntlet: bool
    sprt: Sprt | None
    record: bool
    on_error: str
    limits: TimeLimits
    same_agents: bool

    def __post_init__(self) -> None:
        if self.rules.arguments.get("episode", "game") != "game":
            raise CribError("a tournament plays whole games; leave out the argument episode")
        if len(self.runs) < min(self.rules.sides, 2):
            least = "one agent" if self.is_solitaire else "two agents, such as heuristic and greedy"
            raise CribError(f"a tournament of {self.rules.id} needs at least {least}")
        if self.sprt and (self.is_solitaire or sum(map(len, self.runs.values())) != 2):
            raise CribError("SPRT decides a match: give exactly two agents, and no solitaire")
        if self.sprt and self.rules.plays_for_margin:
            cause = f"SPRT tests wins, but {self.rules.id} is played for the margin; leave out "
            raise CribError(cause, Argument("sprt", True), " and read the margin's interval")
        if len(self.pairings) > MAX_PAIRINGS:
            raise CribError(
                f"{len(self.pairings):,} pairings are more than the limit of {MAX_PAIRINGS:,}; "
                "enter fewer agents, or play a gauntlet"
            )

    @property
    def is_solitaire(self) -> bool:
        return self.rules.sides == 1

    def games_in(self, blocks: int) -> int:
        """Return the number of games, once every match has played `blocks` duplicate deals."""
        return blocks * self.rules.sides * len(self.pairings)

    @cached_property
    def runs(self) -> dict[str, list[str]]:
        """For each name in the standings, the labels of its training runs, or its own label."""
        rows = groupby(self.members, lambda member: member.row)
        return {row: list(dict.fromkeys(m.entrant for m in members)) for row, members in rows}

    @cached_property
    def comparisons(self) -> list[tuple[str, str]]:
        first, *others = self.runs
        if self.gauntlet or self.sprt:
            return [(first, other) for other in others]
        # With three players, one A against two Bs is not the same match as one B against two As.
        return list((permutations if self.rules.sides == 3 else combinations)(self.runs, 2))

    @cached_property
    def pairings(self) -> list[tuple[str, ...]]:
        """The agents' labels for each match. Each training run in a group plays its own matches."""
        if self.is_solitaire:
            return [(member.entrant,) for member in self.members]
        return [pair for a, b in self.comparisons for pair in product(self.runs[a], self.runs[b])]

    def rounds(self, done: int = 0) -> Iterator[range]:
        """Skip the first `done` deals, and split the rest into ranges that every match plays."""
        batched = all(member.player.batched for member in self.members)
        least, most = _BATCHED if batched else _MOVE_BY_MOVE
        most = min(most, _BETWEEN_SPRT_LOOKS) if self.sprt else most
        size = min(max(self.blocks // _ROUNDS, least), most)
        for start in range(done, self.blocks, size):
            yield range(start, min(start + size, self.blocks))

    def chunks(self, done: int = 0) -> Iterator[Chunk]:
        """Yield the tasks left after `done` deals. They are the same for any number of workers."""
        entrants = groupby(self.members, lambda member: member.entrant)
        labels = {entrant: tuple(m.label for m in members) for entrant, members in entrants}
        settings = self.seed, self.stream, self.record, self.on_error
        for blocks in self.rounds(done):
            for pairing in self.pairings:
                yield Chunk(self.rules, [labels[entrant] for entrant in pairing], blocks, *settings)

    def settings(self) -> dict[str, Any]:
        numbered = [member for member in self.members if hasattr(member.player, "version")]
        optional = {
            "startup_timeout": self.limits[1],
            "agent_versions": {member.label: member.agent.version for member in numbered},
            "searches": [member.label for member in numbered if member.agent.is_slow],
            "delegates": {m.label: m.delegate for m in self.members if m.delegate},
            "same_agents": self.same_agents,
        }
        return {
            "version": crib_env.__version__,
            "env": self.rules.id,
            "env_args": self.rules.arguments,
            "seed": self.seed,
            "stream": self.stream,
            "games": self.blocks * self.rules.sides,
            "agents": [member.describe() for member in self.members],
            "gauntlet": self.gauntlet,
            "sprt": self.sprt and asdict(self.sprt),
            "record": self.record,
            "on_error": self.on_error,
            "move_timeout": self.limits[0],
        } | {name: value for name, value in optional.items() if value}
