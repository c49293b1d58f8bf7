"""Checks that an agent made from a model plays as the model's own `predict` does."""

import inspect
from dataclasses import dataclass
from typing import Self

import numpy as np

from crib_env.arrays import Array, as_array
from crib_env.checks import CribError
from crib_env.engine import Episodes
from crib_env.games import Rules
from crib_env.players.policies.policy import Policy
from crib_training.sb3.models import TrainedModel

_GAMES, _STEPS = 32, 40
_NEAR_TIE = 0.01
"""Rounding may decide between scores that are within this share of a position's spread."""


@dataclass(frozen=True, eq=False)
class Positions:
    """Some positions from whole games of random play."""

    observations: Array
    masks: Array

    @classmethod
    def of(cls, rules: Rules, observation: str) -> Self:
        episodes = Episodes(rules.id, _GAMES, observation, **rules.rule_arguments)
        rng, observations, found = np.random.default_rng(0), episodes.reset(0), []
        for _ in range(_STEPS):
            found.append((observations.copy(), episodes.masks.copy()))
            draws = np.where(episodes.masks, rng.random(episodes.masks.shape), -1)
            observations, _, _ = episodes.step(draws.argmax(axis=1))
            episodes.restart(np.flatnonzero(episodes.ended), observations)
        return cls(*map(np.concatenate, zip(*found, strict=True)))

    def check_moves(self, network: Policy, trained: TrainedModel) -> None:
        # Each of "raw", "features" and "lookahead" is the start of the next.
        seen = self.observations[:, : trained.rules.observations.sizes[trained.observation]]
        seen = seen if trained.normaliser is None else trained.normaliser(seen)
        predict, masks = trained.model.predict, self.masks
        was_training = trained.policy.training
        if "action_masks" in inspect.signature(predict).parameters:
            theirs, _ = predict(seen, deterministic=True, action_masks=masks)
        else:
            masks = masks if hasattr(trained.policy, "reader") else np.ones_like(masks)
            theirs, _ = predict(seen, deterministic=True)
        trained.policy.set_training_mode(was_training)
        scores = np.where(masks, as_array(network(self.observations, masks)), np.nan)
        best, worst = np.nanmax(scores, axis=1), np.nanmin(scores, axis=1)
        rounding = _NEAR_TIE * (best - worst) + 1e-5 * (1 + abs(best))
        same = scores[np.arange(len(scores)), theirs] >= best - rounding
        if not same.all():
            raise CribError(
                f"the agent would make another move than the model in {np.sum(~same):,} of "
                f"{len(same):,} positions, so the model does more than its layers show (a changed "
                "forward or predict, or an activation's own settings); "
                "crib_agents.from_policy takes any network"
            )
