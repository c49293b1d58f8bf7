"""What a tournament found. Every interval is 95%."""

from dataclasses import dataclass, field
from typing import Any

from crib_agents.tournaments.stats.intervals import Interval
from crib_agents.tournaments.stats.sprt import SprtResult
from crib_env.games import rules_class

FORMAT_VERSION = 1
"""The version of the JSON, and of every file in a tournament's folder but the game records."""


@dataclass(frozen=True, kw_only=True)
class Match:
    """One match's result, for the first agent. A field with two values follows `agents`."""

    agents: tuple[str, str]
    games: int
    win_rate: float
    """A tie counts as half a win."""
    interval: Interval
    margin: float
    margin_interval: Interval
    better: str | None
    """The label of the better agent, or None if the games cannot tell them apart."""
    skunks: tuple[int, int]
    """Games won by a skunk, double skunks included."""
    double_skunks: tuple[int, int]
    forfeits: tuple[int, int]
    ties: int | None = None
    """The number of tied games, or None in a game that cannot be tied."""


@dataclass(frozen=True, kw_only=True)
class Difference:
    """In a solitaire, the first agent's score minus the second's on the same deck."""

    agents: tuple[str, str]
    mean: float
    interval: Interval
    better: str | None


@dataclass(frozen=True, kw_only=True)
class Goal:
    """How often a solitaire's score reached a threshold."""

    score: int
    rate: float
    interval: Interval


@dataclass(frozen=True, kw_only=True)
class Standing:
    agent: str
    games: int
    mean: float
    """The win rate; in the pegging game the margin, and in a solitaire the score."""
    interval: Interval
    points: dict[str, float]
    """By source: points a deal in each role, or in a solitaire points a game."""
    conceded: dict[str, float] = field(default_factory=dict)
    """The points per deal that opponents scored against this agent, keyed like `points`."""
    forfeits: int
    runs: dict[str, float]
    """For a group, the mean of each run."""

    rating: float | None = None
    """The rating relative to the mean agent: in Elo, or in the pegging game in points per deal."""
    rating_interval: Interval | None = None
    first_dealer_games: int | None = None
    first_dealer_wins: int | None = None

    goals: list[Goal] = field(default_factory=list)
    histogram: list[int] = field(default_factory=list)
    """In a solitaire, the number of games with each score from 0 up."""


@dataclass(frozen=True, kw_only=True, repr=False)
class Figures:
    """The fields of a `Result`. They are a class of their own so that `output` can import them."""

    settings: dict[str, Any]
    complete: bool
    standings: list[Standing]
    matches: list[Match] = field(default_factory=list)
    differences: list[Difference] = field(default_factory=list)
    sprt: SprtResult | None = None
    first_fault: str | None = None

    @property
    def env(self) -> str:
        """The id of the game."""
        return self.settings["env"]

    @property
    def seed(self) -> int:
        """The seed of the deals."""
        return self.settings["seed"]

    @property
    def by_margin(self) -> bool:
        """Whether the margin ranks the agents and decides their matches, and not wins."""
        return rules_class(self.env).plays_for_margin
