"""A tournament's settings, and the pairings and chunks that follow from them alone."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass
from functools import cached_property
from itertools import combinations, permutations, product
from typing import Any

import crib_env
from crib_agents.tournaments.entrants import Entrant, Member, TimeLimits
from crib_agents.tournaments.stats.sprt import Sprt
from crib_env.checks import Argument, CribError
from crib_env.games import Rules

MAX_LINEUPS = 2016
"""The limit is a round robin of 64 agents, since the counts grow as the square of the line-ups."""
_ROUNDS = 16
"""The number of rounds to aim for, so that even a short tournament has chunks for several workers.
"""
# The fewest and most blocks in a chunk. Large chunks help only agents that answer in batches.
_BATCHED, _MOVE_BY_MOVE = (256, 512), (1, 64)
_BETWEEN_SPRT_LOOKS = 256
"""The most blocks in a chunk under SPRT, which can stop a match only between rounds."""


@dataclass(frozen=True)
class Chunk:
    rules: Rules
    members: tuple[tuple[str, ...], ...]
    """For each entrant of the line-up, the label of its agent, or those of its two partners."""
    blocks: range
    seed: int
    stream: str
    record: bool
    forfeit: bool
    """Whether a fault loses its game, rather than stopping the tournament."""

    @property
    def labels(self) -> tuple[str, ...]:
        return tuple(label for entrant in self.members for label in entrant)


@dataclass(frozen=True)
class Schedule:
    rules: Rules
    entrants: tuple[Entrant, ...]
    blocks: int
    """The number of blocks that each line-up plays."""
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
        if len(self.runs) < min(self.sides, 2):
            least = "one agent" if self.is_solitaire else "two agents, such as heuristic and greedy"
            raise CribError(f"a tournament of {self.rules.id} needs at least {least}")
        if self.sprt and (self.is_solitaire or len(self.entrants) != 2):
            raise CribError("SPRT decides a match: give exactly two agents, and no solitaire")
        if self.sprt and self.rules.plays_for_margin:
            raise CribError(
                f"SPRT tests wins, but {self.rules.id} is played for the margin; leave out ",
                Argument("sprt", True),
                " and read the margin's interval",
            )
        if len(self.lineups) > MAX_LINEUPS:
            raise CribError(
                f"{len(self.lineups):,} pairings are more than the limit of {MAX_LINEUPS:,}; "
                "enter fewer agents, or play a gauntlet"
            )

    @property
    def sides(self) -> int:
        """The number of sides.

        It is also the games in a block, as the first agent plays each side once.
        """
        return self.rules.sides

    @property
    def games_a_block(self) -> int:
        """The number of games that one block makes, summed over all the line-ups."""
        return self.sides * len(self.lineups)

    @property
    def is_solitaire(self) -> bool:
        return self.sides == 1

    @cached_property
    def members(self) -> list[Member]:
        return [member for entrant in self.entrants for member in entrant.members]

    @cached_property
    def runs(self) -> dict[str, list[Entrant]]:
        """For each row of the standings, its one agent or its group's runs."""
        runs: dict[str, list[Entrant]] = {}
        for entrant in self.entrants:
            runs.setdefault(entrant.name, []).append(entrant)
        return runs

    @cached_property
    def comparisons(self) -> list[tuple[str, str]]:
        first, *others = self.runs
        if self.gauntlet or self.sprt:
            return [(first, other) for other in others]
        # One A against two Bs is not the same match as one B against two As.
        return list(permutations(self.runs, 2) if self.sides == 3 else combinations(self.runs, 2))

    @cached_property
    def lineups(self) -> list[tuple[Entrant, ...]]:
        """The agents that sit down together. Every run of a group meets every opposing run."""
        if self.is_solitaire:
            return [(entrant,) for entrant in self.entrants]
        return [pair for a, b in self.comparisons for pair in product(self.runs[a], self.runs[b])]

    def rounds(self, done: int = 0) -> Iterator[range]:
        """Yield each round's range of blocks, after the first `done`, however many workers play."""
        batched = all(member.player.batched for member in self.members)
        least, most = _BATCHED if batched else _MOVE_BY_MOVE
        size = min(max(self.blocks // _ROUNDS, least), most)
        if self.sprt:
            size = min(size, _BETWEEN_SPRT_LOOKS)
        for start in range(done, self.blocks, size):
            yield range(start, min(start + size, self.blocks))

    def chunks(self, done: int = 0) -> Iterator[Chunk]:
        """Round by round, a chunk for each line-up."""
        forfeit = self.on_error == "forfeit"
        for blocks, lineup in ((b, each) for b in self.rounds(done) for each in self.lineups):
            labels = tuple(tuple(member.label for member in e.members) for e in lineup)
            yield Chunk(self.rules, labels, blocks, self.seed, self.stream, self.record, forfeit)

    def settings(self) -> dict[str, Any]:
        numbered = [member for member in self.members if hasattr(member.player, "version")]
        optional = {
            "startup_timeout": self.limits.start_up,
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
            "games": self.blocks * self.sides,
            "agents": [agent for entrant in self.entrants for agent in entrant.describe()],
            "gauntlet": self.gauntlet,
            "sprt": self.sprt and asdict(self.sprt),
            "record": self.record,
            "on_error": self.on_error,
            "move_timeout": self.limits.move,
        } | {name: value for name, value in optional.items() if value}
