"""Sums over finished games. They are integers, so a total is exact whatever the order of adding."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from crib_env.arrays import Array
from crib_env.games import SCORE_SCALE, Rules
from crib_env.skunks import skunk_lines

_BY_SIDE = "scores", "tally", "deals_played"


@dataclass
class Outcome:
    """The results of one batch of games between the same agents."""

    by_block: dict[str, Array]
    """Statistics that need confidence intervals, with one sum for each set of duplicate games."""
    totals: dict[str, Array]
    """The statistics that need only a total. In a match, axis 0 picks the first or second agent."""
    first_fault: str | None = None
    records: bytes = b""


@dataclass(frozen=True)
class Counts:
    """A tournament's results so far. Each array's first axis is the pairing (who played whom)."""

    blocks: int = 0
    totals: dict[str, Array] = field(default_factory=dict)
    products: dict[str, Array] = field(default_factory=dict)
    """For each statistic x, entry [i, j] sums (x in pairing i) * (x in pairing j) over the deals.
    This gives the covariance between pairings, which are correlated as they play the same deals."""
    first_fault: str | None = None
    recorded_bytes: int = 0
    """The total size of the records of the games counted so far, if games are being recorded."""

    def with_round(self, outcomes: Sequence[Outcome]) -> "Counts":
        """Add the results of the next deals, given as one outcome for each pairing of agents."""
        totals, products = dict(self.totals), dict(self.products)
        for name in outcomes[0].totals:
            totals[name] = totals.get(name, 0) + np.array([each.totals[name] for each in outcomes])
        for name in outcomes[0].by_block:
            values = np.array([each.by_block[name] for each in outcomes], np.int64)
            totals[name] = totals.get(name, 0) + values.sum(axis=1)
            products[name] = products.get(name, 0) + values @ values.T
        fault = next((each.first_fault for each in outcomes if each.first_fault), None)
        blocks, size = values.shape[1], self.recorded_bytes + sum(len(o.records) for o in outcomes)
        return Counts(self.blocks + blocks, totals, products, self.first_fault or fault, size)

    def with_goals(self, goals: Sequence[int]) -> "Counts":
        """Update a solitaire's counts, saved by an older release, to the target scores `goals`.

        The histogram of scores shows how often each agent reached a new target, but not how often
        two agents did on the same deck. Assume the largest overlap, which only widens intervals.
        """
        totals, products = (
            {name: values for name, values in part.items() if not name.startswith("goal/")}
            for part in (self.totals, self.products)
        )
        for goal in goals:
            name, reached = f"goal/{goal}", totals["histogram"][:, goal:].sum(axis=1)
            totals[name] = reached
            products[name] = self.products.get(name, np.minimum.outer(reached, reached))
        return replace(self, totals=totals, products=products)


def count_solitaire(rules: Rules, games: Array) -> Outcome:
    results = rules.results(games, np.arange(len(games)))
    scores = results.pop("score")
    del results["is_success"]
    return Outcome(
        by_block={"score": scores} | {f"goal/{goal}": scores >= goal for goal in rules.goals},
        totals={
            "histogram": np.bincount(scores, minlength=SCORE_SCALE),
            "forfeits": (games["forfeited"] != 0).sum(),
            **{f"points/{source}": points.sum() for source, points in results.items()},
        },
    )


def count_match(rules: Rules, games: Array) -> Outcome:
    """Sum up a match's games, in which the first agent took each seat (or team) in rotation."""
    sides, rows = rules.sides, np.arange(len(games))
    every_side = np.arange(sides)[:, None]
    # The arrays below are indexed by [side, game].
    is_first = rows % sides == every_side
    won = np.array([rules.results(games, rows, side)["is_success"] for side in range(sides)])
    scores, points, deals = (games[f].swapaxes(0, 1)[:sides] for f in _BY_SIDE)
    scores, finished = scores.copy(), games["forfeited"] == 0  # A contiguous copy is faster.
    dealt_first = games["first_dealer"] % sides == every_side
    # With three players, a forfeit makes both opponents winners. Count only one winner: the
    # pairing's first agent if it did not forfeit, and otherwise the player in the next seat.
    first_won = (won & is_first).any(axis=0)
    winners = np.where(finished, won, np.where(first_won, is_first, np.roll(is_first, 1, axis=0)))
    lines = () if rules.plays_for_margin else skunk_lines(rules.target)
    skunks = sum(scores.min(axis=0) <= line for line in lines)

    def by_agent(values: Array, where: Array | bool = True) -> Array:
        # Floats hold these small sums exactly, and multiply many times faster than integers.
        belongs = np.array([is_first & where, ~is_first & where], float)
        return np.tensordot(belongs, values.astype(float, order="C")).astype(np.int64)

    def by_block(values: Array) -> Array:
        return (values * is_first).sum(axis=0).reshape(-1, sides).sum(axis=1)

    # Each side's lead over its opponents' mean score, times (sides - 1) to keep it an integer.
    lead = sides * scores - scores.sum(axis=0)
    stake = np.where(won, 1, -1) * rules.target * (sides - 1)
    measures = {"wins": by_block(won), "margin": by_block(np.where(finished, lead, stake))}
    if rules.plays_for_margin:
        measures["half_wins"] = by_block(2 * won + ~won.any(axis=0))  # A tie is half a win.
    return Outcome(
        by_block=measures,
        totals={
            "skunks": by_agent(won & (skunks >= 1), where=finished),
            "double_skunks": by_agent(won & (skunks >= 2), where=finished),
            "first_deals": by_agent(dealt_first),
            "first_deal_wins": by_agent(dealt_first & winners),
            "points": by_agent(points),
            "deals": by_agent(deals),
            "forfeits": by_agent(~won, where=~finished),
        },
    )
