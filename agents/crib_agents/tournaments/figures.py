"""The results of a tournament, as plain data. Every interval is a 95% confidence interval."""

from dataclasses import dataclass, field
from typing import Any

from crib_agents.tournaments.statistics import Interval, SprtResult
from crib_env.games import rules_class

FORMAT_VERSION = 1
"""The format version of the JSON results, and of a tournament's other files except games.jsonl."""


@dataclass(frozen=True, kw_only=True)
class Match:
    """The result of a match between two agents. Rates and margins are for the first agent."""

    agents: tuple[str, str]
    games: int
    win_rate: float
    """The share of games that the first agent won. A tie counts as half a win."""
    interval: Interval
    margin: float
    margin_interval: Interval
    better: str | None
    """The label of the better agent, or None if the games cannot tell them apart."""
    skunks: tuple[int, int]
    """The games that each agent won by a skunk, double skunks included."""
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
    """The agent's win rate, or its mean margin (pegging game), or its mean score (solitaire)."""
    interval: Interval
    points: dict[str, float]
    """Mean points per deal (per game in a solitaire) from each source, such as "dealer_crib"."""
    conceded: dict[str, float] = field(default_factory=dict)
    """The points per deal that opponents scored against this agent, keyed like `points`."""
    forfeits: int
    runs: dict[str, float]
    """If this agent is a group of training runs, the `mean` of each run, by the run's label."""

    rating: float | None = None
    """The rating relative to the average agent: in Elo, or points per deal in the pegging game."""
    rating_interval: Interval | None = None
    first_dealer_games: int | None = None
    first_dealer_wins: int | None = None

    goals: list[Goal] = field(default_factory=list)
    histogram: list[int] = field(default_factory=list)
    """In a solitaire, the number of games with each score from 0 up."""


@dataclass(frozen=True, kw_only=True, repr=False)
class Figures:
    """The fields of `Result`, split out to avoid an import cycle with the output modules."""

    settings: dict[str, Any]
    complete: bool
    standings: list[Standing]
    matches: list[Match] = field(default_factory=list)
    differences: list[Difference] = field(default_factory=list)
    sprt: SprtResult | None = None
    first_fault: str | None = None

    @property
    def env(self) -> str:
        """The environment id, such as "Cribbage-v0"."""
        return self.settings["env"]

    @property
    def seed(self) -> int:
        """The seed of the deals."""
        return self.settings["seed"]

    @property
    def by_margin(self) -> bool:
        """Whether agents are ranked by their point margin, and not by their wins."""
        return rules_class(self.env).plays_for_margin
