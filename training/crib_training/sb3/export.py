"""Converts a Stable-Baselines3 model to an agent that runs in NumPy and makes the same moves."""

import inspect
from typing import Any

import numpy as np
from stable_baselines3.common.torch_layers import FlattenExtractor

from crib_agents.players.conversion import mlp_of
from crib_env.arrays import Array, as_array
from crib_env.checks import CribError
from crib_env.engine import Episodes
from crib_env.games import Rules
from crib_env.players.agent_file import NetworkAgent
from crib_env.players.networks import Mlp, Scorer
from crib_env.players.policies.policy import Policy
from crib_env.players.specs import Spec, with_delegate
from crib_training.sb3.models import TrainedModel, live_model

_GAMES, _STEPS = 32, 40
_NEAR_TIE = 0.01
"""Two actions tie if their network outputs differ by under 1% of the range over all actions."""


class NotConvertible(CribError):
    """Raised if a model's network cannot be stored in an agent file. The model can still play."""


def to_agent(
    model: Any,
    env: Any = None,
    *,
    phase: str | None = None,
    delegate: Spec | None = None,
    ignore_wrappers: bool = False,
    **env_args: Any,
) -> NetworkAgent:
    """Copy a model into an agent that plays without torch, and has `save(path)`.

    The agent plays the model's best legal action. This works for `CribPolicy`, `CribQPolicy` and
    MLP policies. The statistics of `VecNormalize` or `NormalizeObservation` become part of the
    network. It is an error if the copy's moves differ from the model's on sample positions.

    Args:
        model: The Stable-Baselines3 model.
        env: The environment that it was trained on, or that environment's id. By default, the
            one attached to the model, or recorded in it during training.
        phase: The phase that it was trained on, or "both". Needed only if the model has no record.
        delegate: The agent that plays the other phase, in place of the environment's delegate.
        ignore_wrappers: Confirms that no wrapper, other than a normaliser, changed the model's
            observations or actions.
        **env_args: The game's arguments, in place of those that it was trained with.
    """
    said = {"phase": phase, "delegate": delegate, "ignore_wrappers": ignore_wrappers}
    return convert(live_model(model, env, **said, **env_args))


def convert(trained: TrainedModel) -> NetworkAgent:
    if not all(weights.isfinite().all() for weights in trained.policy.parameters()):
        raise CribError("the model's weights hold NaN; train again with a lower learning rate")
    try:
        network = network_of(trained.policy)
    except CribError as error:
        raise NotConvertible(*error.parts) from None
    if trained.normaliser is not None:
        if isinstance(network, Scorer):
            raise CribError("a scorer adds up its inputs, so train it without normalising them")
        network = trained.normaliser.fold_into(network)
    # CribPolicy adds features to a raw observation itself. The exported agent must observe them.
    is_ours = hasattr(trained.policy, "to_scorer")
    shown = trained.policy.architecture.observation if is_ours else trained.observation
    check_moves(network, shown, trained)
    agent = NetworkAgent(network, trained.rules, shown, training=trained.training)
    return with_delegate(agent, trained.phase, trained.delegate)


def network_of(policy: Any) -> Mlp | Scorer:
    """Return a copy of the part of a policy that scores actions."""
    if hasattr(policy, "to_scorer"):
        return policy.to_scorer()
    if hasattr(policy, "q_net") and type(policy.q_net.features_extractor) is FlattenExtractor:
        return mlp_of([policy.q_net.q_net])
    hidden = getattr(getattr(policy, "mlp_extractor", None), "policy_net", None)
    is_flat = type(getattr(policy, "pi_features_extractor", None)) is FlattenExtractor
    if hidden is None or not is_flat or hasattr(policy, "lstm_actor"):
        raise CribError(
            "only CribPolicy, CribQPolicy or an MlpPolicy becomes an agent file; any model plays "
            "as it is, or as sb3:model.zip, and crib_agents.from_policy takes any network"
        )
    return mlp_of([hidden, policy.action_net])


def check_moves(network: Policy, observation: str, trained: TrainedModel) -> None:
    """Raise an error unless `network` picks the trained model's moves in sample positions."""
    games, observe = _random_positions(trained.rules), trained.rules.observations.of
    rows = np.arange(len(games))
    shown, masks = observe(games, rows, observation)
    seen, _ = observe(games, rows, trained.observation)
    seen = seen if trained.normaliser is None else trained.normaliser(seen)
    predict, was_training = trained.model.predict, trained.policy.training
    if "action_masks" in inspect.signature(predict).parameters:
        theirs, _ = predict(seen, deterministic=True, action_masks=masks)
    else:
        masks = masks if hasattr(trained.policy, "to_scorer") else np.ones_like(masks)
        theirs, _ = predict(seen, deterministic=True)
    trained.policy.set_training_mode(was_training)
    scores = np.where(masks, as_array(network(shown, masks)), np.nan)
    best, worst = np.nanmax(scores, axis=1), np.nanmin(scores, axis=1)
    rounding = _NEAR_TIE * (best - worst) + 1e-5 * (1 + abs(best))
    same = scores[rows, theirs] >= best - rounding
    if not same.all():
        raise NotConvertible(
            f"the agent would make another move than the model in {np.sum(~same):,} of "
            f"{len(same):,} positions, so the model does more than its layers show (a changed "
            "forward or predict, or an activation's own settings); "
            "crib_agents.from_policy takes any network"
        )


def _random_positions(rules: Rules) -> Array:
    """Return game states at the learner's turns, from some games of random play."""
    episodes = Episodes(rules.id, _GAMES, **rules.rule_arguments)
    rng, observations, found = np.random.default_rng(0), episodes.reset(0), []
    for _ in range(_STEPS):
        found.append(episodes.batch.games.copy())
        episodes.step(np.where(episodes.masks, rng.random(episodes.masks.shape), -1).argmax(axis=1))
        episodes.restart(np.flatnonzero(episodes.ended), observations)
    return np.concatenate(found, dtype=found[0].dtype)
