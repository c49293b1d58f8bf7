"""Checks that an exported network plays as its model does."""

import inspect
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from crib_env.arrays import Array
from crib_env.checks import CribError
from crib_env.engine import Episodes
from crib_env.games import Rules, phases_of
from crib_env.players.networks import Mlp, Scorer
from crib_training.sb3.wrappers import Normaliser, random_actions

_GAMES, _STEPS = 32, 40
_NEAR_TIE = 0.01
"""As a share of the spread of a position's scores. Rounding may decide within it."""


@dataclass(frozen=True, eq=False)
class Positions:
    """Some positions from random play."""

    rules: Rules
    observation: str
    observations: Array
    masks: Array
    phases: Array

    @classmethod
    def of(cls, rules: Rules, observation: str) -> Self:
        # Whole games, as the agent will play them.
        arguments = {k: v for k, v in rules.arguments.items() if k != "episode"}
        episodes, rng = (
            Episodes(rules.id, _GAMES, observation, **arguments),
            np.random.default_rng(0),
        )
        observations, found = episodes.reset(0), []
        for _ in range(_STEPS):
            phases = phases_of(episodes.batch.games) if _has_phases(rules) else np.zeros(_GAMES)
            found.append((observations.copy(), episodes.masks.copy(), phases.copy()))
            observations, _, _ = episodes.step(random_actions(episodes.masks, rng))
            episodes.restart(np.flatnonzero(episodes.ended), observations)
        return cls(rules, observation, *map(np.concatenate, zip(*found, strict=True)))

    def check_moves(self, network: Mlp | Scorer, model: Any, normaliser: Normaliser | None) -> None:
        """`model` is anything with Stable-Baselines3's `predict`."""
        seen = self.observations if normaliser is None else normaliser(self.observations)
        if "action_masks" in inspect.signature(model.predict).parameters:
            masks = self.masks
            theirs, _ = model.predict(seen, deterministic=True, action_masks=masks)
        else:
            masks = np.ones_like(self.masks)
            theirs, _ = model.predict(seen, deterministic=True)
        scores = network(self.observations, masks)
        best = np.where(masks, scores, -np.inf).max(axis=1)
        rounding = _NEAR_TIE * np.ptp(scores, axis=1) + 1e-5 * (1 + abs(best))
        same = scores[np.arange(len(scores)), theirs] >= best - rounding
        if not same.all():
            raise CribError(
                f"the converted network would make another move than the model in "
                f"{np.sum(~same):,} of {len(same):,} positions, so the model does more than its "
                "layers show (a changed forward or predict, or an activation's own settings); "
                "crib_agents.from_policy takes any network"
            )

    def could_show(self, seen: Array) -> bool:
        """Whether these may be the game's own observations: in [0, 1], and flags 0 or 1."""
        for part in self.rules.slices(self.observation).values():
            ours, theirs = self.observations[:, part], seen[..., part]
            if ours.any() and np.isin(ours, (0, 1)).all() and not np.isin(theirs, (0, 1)).all():
                return False
        return bool(((seen >= 0) & (seen <= 1)).all())

    def only_phase(self, optimiser: Iterable[Any], normaliser: Normaliser | None) -> str | None:
        """The one phase that a model was trained on, as the state of its optimiser betrays.

        The weights of an input that was always 0 have never had a gradient.
        """
        width = self.observations.shape[1]
        if normaliser is not None:
            ever_on = normaliser.mean != 0
        else:
            ever_on = np.zeros(width, np.bool_)
            for state in optimiser:
                for moment in state.values() if isinstance(state, Mapping) else ():
                    if getattr(moment, "shape", ())[1:] == (width,):
                        ever_on |= moment.cpu().numpy().any(axis=0)
        met = []
        for number, phase in enumerate(self.rules.phases if _has_phases(self.rules) else ()):
            on, here = self.observations != 0, self.phases == number
            marks = (on[here].mean(axis=0) > 0.2) & ~on[~here].any(axis=0)
            if ever_on[marks].any():
                met.append(phase)
        return met[0] if len(met) == 1 else None


def _has_phases(rules: Rules) -> bool:
    return len(rules.phases) > 1
