"""Checks that an agent made from a model plays as the model's own `predict` does."""

import inspect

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


def check_moves(network: Policy, observation: str, trained: TrainedModel) -> None:
    """Compare a network, which reads that kind of observation, with the model."""
    games, observe = _random_positions(trained.rules), trained.rules.observations.of
    rows = np.arange(len(games))
    (shown, masks), (seen, _) = (
        observe(games, rows, k) for k in (observation, trained.observation)
    )
    seen = seen if trained.normaliser is None else trained.normaliser(seen)
    predict, was_training = trained.model.predict, trained.policy.training
    if "action_masks" in inspect.signature(predict).parameters:
        theirs, _ = predict(seen, deterministic=True, action_masks=masks)
    else:
        masks = masks if hasattr(trained.policy, "reader") else np.ones_like(masks)
        theirs, _ = predict(seen, deterministic=True)
    trained.policy.set_training_mode(was_training)
    scores = np.where(masks, as_array(network(shown, masks)), np.nan)
    best, worst = np.nanmax(scores, axis=1), np.nanmin(scores, axis=1)
    rounding = _NEAR_TIE * (best - worst) + 1e-5 * (1 + abs(best))
    same = scores[rows, theirs] >= best - rounding
    if not same.all():
        raise CribError(
            f"the agent would make another move than the model in {np.sum(~same):,} of "
            f"{len(same):,} positions, so the model does more than its layers show (a changed "
            "forward or predict, or an activation's own settings); "
            "crib_agents.from_policy takes any network"
        )


def _random_positions(rules: Rules) -> Array:
    """Return the states at the learner's decisions in some games of random play."""
    episodes = Episodes(rules.id, _GAMES, **rules.rule_arguments)
    rng, observations, found = np.random.default_rng(0), episodes.reset(0), []
    for _ in range(_STEPS):
        found.append(episodes.batch.games.copy())
        episodes.step(np.where(episodes.masks, rng.random(episodes.masks.shape), -1).argmax(axis=1))
        episodes.restart(np.flatnonzero(episodes.ended), observations)
    return np.concatenate(found, dtype=found[0].dtype)
