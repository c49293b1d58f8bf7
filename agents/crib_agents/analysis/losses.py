"""An agent's loss a decision against the expert's values."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from crib_agents.expert.player import Expert
from crib_env.cards import Card, spell
from crib_env.engine import Agent, Episodes, Rules
from crib_env.views import Phase, View

ROLES = ("pone", "dealer")
_BATCH = 100


@dataclass(frozen=True)
class Loss:
    """Mean points lost where there was a choice, with a 95% interval."""

    phase: str
    role: str
    decisions: int
    mean: float
    interval: tuple[float, float]


@dataclass(frozen=True)
class Mistake:
    view: View
    played: tuple[Card, ...]
    best: tuple[Card, ...]
    loss: float

    @property
    def role(self) -> str:
        return ROLES[self.view.seat == self.view.dealer]

    def to_dict(self) -> dict[str, Any]:
        view = self.view
        return {
            "phase": str(view.phase),
            "role": self.role,
            "hand": spell(view.hand),
            "starter": view.starter and str(view.starter),
            "laid": spell(card for _, card in view.plays),
            "count": view.count,
            "played": spell(self.played),
            "best": spell(self.best),
            "loss": self.loss,
        }


def measure_losses(
    agent: Agent,
    expert: Expert,
    rules: Rules,
    deals: int,
    seed: int,
    progress: Callable[[int, int], None],
) -> tuple[tuple[Loss, ...], list[Mistake]]:
    """The mean losses, and the choices that lost anything, the costliest first."""
    episodes = Episodes(rules.id, _BATCH, "raw", "raise", episode="deal", opponent=expert)
    player, actions = episodes.batch.seating.register(agent), np.zeros(_BATCH, np.int64)
    choices = []
    for done in range(0, deals, _BATCH):
        progress(done, deals)
        episodes.reset(None if done else seed, stream="analysis")
        while len(rows := np.flatnonzero(~episodes.ended[: deals - done])):
            actions[rows] = episodes.batch.actions_of(player, rows)
            for row in rows[episodes.masks[rows].sum(axis=1) > 1]:
                view = episodes.view(row)
                values, played = expert.values(view, "points"), rules.to_move(view, actions[row])
                best = max(values, key=values.__getitem__)
                choices.append(Mistake(view, played, best, values[best] - values[played]))
            episodes.step(actions, rows)
    progress(deals, deals)
    losses = [
        _summarise(phase, role, lost)
        for phase in Phase
        for role in ROLES
        if (lost := [c.loss for c in choices if (c.view.phase, c.role) == (phase, role)])
    ]
    return tuple(losses), sorted((c for c in choices if c.loss > 1e-9), key=lambda c: -c.loss)


def _summarise(phase: Phase, role: str, lost: list[float]) -> Loss:
    mean = float(np.mean(lost))
    error = 1.96 * float(np.std(lost)) / max(len(lost) - 1, 1) ** 0.5
    return Loss(str(phase), role, len(lost), mean, (max(mean - error, 0.0), mean + error))
