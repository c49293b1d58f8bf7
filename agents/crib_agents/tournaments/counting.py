"""Finished games as whole numbers that add, so that a total is exact in any order."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from crib_env.core.kernel import Array
from crib_env.core.solitaire import SCORE_SCALE
from crib_env.games import Rules
from crib_env.games.solitaire import Solitaire

SKUNK, DOUBLE_SKUNK = 31, 61
"""The least number of points by which a loser falls short of the target."""


@dataclass(frozen=True)
class Outcome:
    """What one chunk came to."""

    by_block: dict[str, Array]
    """The measures that get an interval, with an entry for each block."""
    totals: dict[str, Array]
    """The others. In a match the first axis is the agent: the first, then the second."""
    first_fault: str | None = None
    records: bytes = b""


@dataclass(frozen=True)
class Counts:
    """What whole rounds came to. The first axis of every array is the line-up."""

    blocks: int = 0
    totals: dict[str, Array] = field(default_factory=dict)
    products: dict[str, Array] = field(default_factory=dict)
    """For a measure, the sum over blocks of one line-up's value times another's. Line-ups play
    the same deals, so a figure that draws on several needs their covariance."""
    first_fault: str | None = None

    @classmethod
    def of_round(cls, outcomes: Sequence[Outcome]) -> "Counts":
        totals = {name: np.array([o.totals[name] for o in outcomes]) for name in outcomes[0].totals}
        products = {}
        for name in outcomes[0].by_block:
            values = np.array([outcome.by_block[name] for outcome in outcomes], np.int64)
            totals[name], products[name] = values.sum(axis=1), values @ values.T
        fault = next((outcome.first_fault for outcome in outcomes if outcome.first_fault), None)
        return cls(values.shape[1], totals, products, fault)

    def __add__(self, later: "Counts") -> "Counts":
        return Counts(
            self.blocks + later.blocks,
            _add(self.totals, later.totals),
            _add(self.products, later.products),
            self.first_fault or later.first_fault,
        )


def sides_of(rules: Rules) -> int:
    return getattr(rules, "sides", 1)


def count(rules: Rules, games: Array) -> Outcome:
    """Game k of each block is the one in which the first agent plays side k."""
    if isinstance(rules, Solitaire):
        return _count_solitaire(rules, games)
    return _count_match(rules, games)


def _count_solitaire(rules: Solitaire, games: Array) -> Outcome:
    results = rules.results(games, np.arange(len(games)))
    scores = results.pop("score")
    del results["is_success"]
    return Outcome(
        by_block={"score": scores} | {f"goal/{goal}": scores >= goal for goal in rules.goals},
        totals={
            "histogram": np.bincount(scores, minlength=SCORE_SCALE),
            "forfeits": games["forfeited"].sum(),
            **{f"points/{source}": points.sum() for source, points in results.items()},
        },
    )


def _count_match(rules: Rules, games: Array) -> Outcome:
    sides, rows = sides_of(rules), np.arange(len(games))
    every_side = np.arange(sides)
    # Each of these has a row for each game and a column for each side.
    is_first = rows[:, None] % sides == every_side
    won = np.stack([rules.results(games, rows, side)["is_success"] for side in range(sides)], 1)
    scores = games["scores"][:, :sides]
    finished = np.broadcast_to(games["forfeited"][:, None] == 0, won.shape)
    dealt_first = finished & (games["first_dealer"][:, None] % sides == every_side)
    shortfall = rules.target - scores.min(axis=1, keepdims=True)

    def by_agent(values: Array, where: Array = finished) -> Array:
        return np.array([values[where & own].sum(axis=0) for own in (is_first, ~is_first)])

    # The margin over the mean of the other sides, times their number to keep it whole.
    lead = sides * scores[is_first] - scores.sum(axis=1)
    stake = np.where(won[is_first], 1, -1) * rules.target * (sides - 1)
    lost_by_forfeit = ~finished & ~won
    return Outcome(
        by_block={
            "wins": won[is_first].reshape(-1, sides).sum(axis=1),
            "margin": np.where(finished[:, 0], lead, stake).reshape(-1, sides).sum(axis=1),
        },
        totals={
            "skunks": by_agent(won & (shortfall >= SKUNK)),
            "double_skunks": by_agent(won & (shortfall >= DOUBLE_SKUNK)),
            "first_deals": by_agent(dealt_first),
            "first_deal_wins": by_agent(dealt_first & won),
            "points": by_agent(games["tally"][:, :sides]),
            "deals": by_agent(games["deals_played"][:, :sides]),
            "forfeits": by_agent(lost_by_forfeit, where=lost_by_forfeit),
        },
    )


def _add(ours: dict[str, Array], theirs: dict[str, Array]) -> dict[str, Array]:
    return {name: ours.get(name, 0) + theirs.get(name, 0) for name in ours | theirs}
