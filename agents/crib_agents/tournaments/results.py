"""What a tournament found. Every interval is 95%."""

import json
from dataclasses import asdict, dataclass, field
from typing import Any

from crib_agents.tournaments.stats.intervals import Interval
from crib_agents.tournaments.stats.sprt import SprtResult

FORMAT_VERSION = 1
"""Of the JSON, and of every file in a tournament's folder but the game records."""


@dataclass(frozen=True, kw_only=True)
class Match:
    """The figures are the first agent's, and pairs of counts are in the order of `agents`."""

    agents: tuple[str, str]
    games: int
    win_rate: float
    interval: Interval
    margin: float
    margin_interval: Interval
    better: str | None
    """None when the two cannot be told apart."""
    skunks: tuple[int, int]
    """Games won by a skunk, double skunks included."""
    double_skunks: tuple[int, int]
    forfeits: tuple[int, int]


@dataclass(frozen=True, kw_only=True)
class Difference:
    """In a solitaire, the first agent's score minus the second's on the same deck."""

    agents: tuple[str, str]
    mean: float
    interval: Interval
    better: str | None


@dataclass(frozen=True, kw_only=True)
class Goal:
    """How often a solitaire's score reached a mark."""

    score: int
    rate: float
    interval: Interval


@dataclass(frozen=True, kw_only=True)
class Standing:
    agent: str
    games: int
    mean: float
    """The win rate, or in a solitaire the score."""
    interval: Interval
    points: dict[str, float]
    """By source: points a deal in each role, or in a solitaire points a game."""
    forfeits: int
    runs: dict[str, float]
    """For a group, the mean of each run."""

    rating: float | None = None
    rating_interval: Interval | None = None
    first_dealer_games: int | None = None
    first_dealer_wins: int | None = None

    goals: list[Goal] = field(default_factory=list)
    histogram: list[int] = field(default_factory=list)
    """In a solitaire, the number of games with each score from 0 up."""


@dataclass(frozen=True, kw_only=True, repr=False)
class Result:
    settings: dict[str, Any]
    complete: bool
    """False in the files of a tournament that was stopped."""
    standings: list[Standing]
    """The best first."""
    matches: list[Match] = field(default_factory=list)
    differences: list[Difference] = field(default_factory=list)
    sprt: SprtResult | None = None
    first_fault: str | None = None
    """What went wrong in the first game that was forfeited."""

    @property
    def env(self) -> str:
        return self.settings["env"]

    @property
    def seed(self) -> int:
        return self.settings["seed"]

    def to_dict(self) -> dict[str, Any]:
        """What `crib tournament --json` prints."""
        content = {"format_version": FORMAT_VERSION, "env": self.env, "seed": self.seed}
        content |= asdict(self)
        del content["differences" if self.matches else "matches"]
        return json.loads(json.dumps(content))  # Tuples become lists.

    def __repr__(self) -> str:
        from crib_agents.tournaments.output.text import as_text

        return as_text(self)
