"""Summarises decisions as mean losses, and picks out the costliest."""

import json
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import stdtrit

from crib_agents.analysis.decisions import ROLES, Decision, Judge
from crib_env.arrays import Array

_LEAST_COST = 1e-9


@dataclass(frozen=True)
class Loss:
    """The value that a player lost by its decisions, in one phase and role."""

    phase: str
    """The phase of the decisions: "discard" or "peg", or "play" in a solitaire."""
    role: str | None
    """The player's role, such as dealer or pone. See `Decision.role`."""
    decisions: int
    """The number of decisions."""
    mean: float
    """The mean points lost per decision."""
    interval: tuple[float, float] | None
    """The 95% interval of the mean. It is None if the decisions are all from one game."""
    total: float
    """The points lost in all these decisions."""
    win_total: float | None
    """The total win probability lost, over the decisions for which it is known."""


@dataclass(frozen=True)
class Summary:
    """What one player lost by its decisions in one kind of game."""

    env: str
    """The game's environment id."""
    env_args: dict[str, Any]
    """The game's keyword arguments."""
    judge: str
    """The name of the agent that valued the moves."""
    losses: tuple[Loss, ...]
    """The mean loss for each phase and role."""
    worst: tuple[Decision, ...]
    """The costliest decisions, the worst first."""

    def to_dict(self) -> dict[str, Any]:
        """Return the analysis as plain values, ready for JSON."""
        return json.loads(json.dumps(vars(self), default=_plain))


def _plain(value: Any) -> dict[str, Any]:
    return value.to_dict() if isinstance(value, Decision) else vars(value)


def summarise(judge: Judge, decisions: Iterable[Decision], worst: int) -> Summary:
    """Sum the losses by phase and role. To save memory, only the costliest decisions are kept."""
    sums: dict[tuple[str, str | None], dict[int, Array]] = defaultdict(dict)
    kept, to_win = list[Decision](), False
    for decision in decisions:
        by_game, win_loss = sums[decision.phase, decision.role], decision.win_loss
        by_game.setdefault(decision.game, np.zeros(3))[:] += 1, decision.loss, win_loss or 0
        to_win |= win_loss is not None
        kept.append(decision)
        if len(kept) > 4 * worst:
            kept = costliest(kept, worst)
    order = sorted(sums, key=lambda key: (key[0], (None, *ROLES).index(key[1])))
    losses = tuple(_loss(*key, list(sums[key].values()), to_win) for key in order)
    rules = judge.rules
    return Summary(rules.id, rules.arguments, judge.name, losses, tuple(costliest(kept, worst)))


def costliest(decisions: Iterable[Decision], most: int) -> list[Decision]:
    """Return the costliest decisions: those measured in points, then those in win probability.

    Each group has up to `most`, worst first. Win probability is the measure wherever it is known.
    """
    costly = sorted((one for one in decisions if one.cost > _LEAST_COST), key=lambda one: -one.cost)
    in_points = [decision for decision in costly if decision.win_loss is None]
    in_chances = [decision for decision in costly if decision.win_loss is not None]
    return in_points[:most] + in_chances[:most]


def _loss(phase: str, role: str | None, games: list[Array], to_win: bool) -> Loss:
    """Average the losses. The interval counts a game as one sample, as its decisions correlate."""
    counts, points, wins = np.array(games).T
    mean, interval = float(points.sum() / counts.sum()), None
    if len(games) > 1:
        spread = np.std(points - mean * counts, ddof=1) * len(games) ** 0.5 / counts.sum()
        error = float(stdtrit(len(games) - 1, 0.975) * spread)
        interval = max(mean - error, 0.0), mean + error
    win_total = float(wins.sum()) if to_win else None
    return Loss(phase, role, int(counts.sum()), mean, interval, float(points.sum()), win_total)
