"""Summarises decisions as mean losses, and picks out the costliest."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

from crib_agents.analysis.decisions import ROLES, Decision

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
    """Points lost per decision."""
    interval: tuple[float, float] | None
    """The 95% interval of the mean. It is None if the decisions are all from one game."""
    total: float
    """Points lost in all."""
    win_total: float | None
    """The sum of the chances of winning lost, over the decisions that have such a value."""


def summarise(
    decisions: Iterable[Decision], worst: int
) -> tuple[tuple[Loss, ...], tuple[Decision, ...]]:
    """The losses by phase and role, and the costliest decisions. It keeps no others."""
    sums: dict[tuple[str, str | None], dict[int, list[float]]] = defaultdict(dict)
    kept: list[Decision] = []
    to_win = False
    for decision in decisions:
        of_game = sums[decision.phase, decision.role].setdefault(decision.game, [0, 0, 0])
        of_game[0] += 1
        of_game[1] += decision.loss
        of_game[2] += decision.win_loss or 0
        to_win |= decision.win_loss is not None
        kept.append(decision)
        if len(kept) > 4 * worst:
            kept = costliest(kept, worst)
    order = sorted(sums, key=lambda key: (key[0], (None, *ROLES).index(key[1])))
    losses = tuple(_loss(*key, list(sums[key].values()), to_win) for key in order)
    return losses, tuple(costliest(kept, worst))


def costliest(decisions: Iterable[Decision], most: int) -> list[Decision]:
    """Return up to `most` decisions that lost points, and then as many that lost chances of
    winning.
    """
    costly = sorted((one for one in decisions if one.cost > _LEAST_COST), key=lambda one: -one.cost)
    in_points = [decision for decision in costly if decision.win_loss is None]
    in_chances = [decision for decision in costly if decision.win_loss is not None]
    return in_points[:most] + in_chances[:most]


def _loss(phase: str, role: str | None, games: list[list[float]], to_win: bool) -> Loss:
    """Summarise one phase and role. A game's decisions are correlated, so a game is one sample."""
    counts, points, wins = np.array(games).T
    mean, interval = float(points.sum() / counts.sum()), None
    if len(games) > 1:
        spread = np.std(points - mean * counts, ddof=1) * len(games) ** 0.5 / counts.sum()
        error = float(stdtrit(len(games) - 1, 0.975) * spread)
        interval = max(mean - error, 0.0), mean + error
    win_total = float(wins.sum()) if to_win else None
    return Loss(phase, role, int(counts.sum()), mean, interval, float(points.sum()), win_total)
