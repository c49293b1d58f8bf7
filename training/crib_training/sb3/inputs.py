"""What `CribPolicy` and `CribQPolicy` are given: some numbers for each action, and a context.

They are all worked out from the observation, so they use no card that the player cannot see.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from crib_env.arrays import Array, as_array
from crib_env.checks import CribError, brief
from crib_env.core.cribbage.rules import LAY_RANK
from crib_env.core.solitaire.grid import FIRST_PILE
from crib_env.core.solitaire.lines import GAIN_SCALE
from crib_env.games import Rules
from crib_env.players.networks import CONSTANT
from crib_training.action_features import Head, Inputs, Parts, head_of, parts_of

CHANGED = (
    "{} needs the game's own observations, and a wrapper such as VecNormalize has changed them. "
    "Remove it (VecNormalize takes norm_obs=False). To add numbers of your own, give a function as "
    'policy_kwargs={{"features": ...}}; or use "MlpPolicy", and crib_agents.from_policy to play it'
)
_CONTEXT_GAINS = {"best": 12, "hand_points": 8, "crib_points": 6, "lines": 24}
"""These parts of the context vary over a small share of their range, so they are magnified."""


class Seen(NamedTuple):
    """A batch of positions, as a policy's networks read them."""

    observations: Array
    """Of the kind `Reader.observation`."""
    legal: Array
    context: Array
    """The critic's inputs."""


@dataclass(frozen=True)
class Reader:
    """Turns a batch of one environment's observations into a policy's inputs."""

    policy_name: str
    rules: Rules
    observation: str
    """The kind of observation that the networks read. It is worked out from the environment's."""
    is_summary: bool
    """The critic gets the compact observation's context, and not the whole observation."""
    features: Callable[[Array], Any] | None = None
    trusts_masks: bool = False
    """Any masks given are the environment's own, so the legal actions need not be worked out."""

    def __call__(self, observations: Tensor, masks: Any = None) -> Seen:
        if torch.jit.is_tracing() or torch.compiler.is_exporting():  # type: ignore[attr-defined, no-untyped-call]
            raise CribError(
                f"{self.policy_name} works out its inputs outside torch, so a trace or an ONNX "
                "export would play every hand alike; use crib_training.to_agent, or model.save"
            )
        given, n_actions = observations.detach().cpu().numpy(), self.rules.n_actions
        size = self.rules.observations.sizes[self.observation]
        if masks is not None:
            masks = as_array(masks).reshape(len(given), n_actions) != 0
        # If nothing has to be worked out, one row is enough to notice a wrapper.
        is_complete = self.trusts_masks and masks is not None and given.shape[1] == size
        if (
            expanded := self.rules.observations.expand(given[:1] if is_complete else given)
        ) is None:
            raise CribError(CHANGED.format(self.policy_name))
        if is_complete:
            return Seen(given, masks, given)
        full, compact = expanded
        # Each of "raw", "features" and "lookahead" is the start of the next.
        seen = compact if self.observation == "compact" else full[:, :size]
        legal = compact[:, :n_actions] > 0
        if masks is not None:  # A user's own mask may rule out more.
            legal &= masks
        return Seen(seen, legal, compact[:, n_actions:] if self.is_summary else seen)

    def own_features(self, observations: Tensor, width: int | None = None) -> Array | None:
        """Call the user's `features`, which must give `width` numbers for each action."""
        if self.features is None:
            return None
        answer = self.features(observations.detach().cpu().numpy().astype(np.float32))
        name = f"features={getattr(self.features, '__name__', None) or brief(self.features)}"
        try:
            numbers = as_array(answer, np.float32)
        except (TypeError, ValueError):
            raise CribError(f"{name} must return an array of floats, not {brief(answer)}") from None
        rows, actions = len(observations), self.rules.n_actions
        is_shaped = numbers.ndim == 3 and numbers.shape[:2] == (rows, actions) and numbers.size
        if not is_shaped or width not in (None, numbers.shape[2]):
            raise CribError(
                f"{name} must return the shape [rows, actions, k], which here is "
                f"({rows}, {actions}, {width or 'k'}), not {numbers.shape}"
            )
        if not np.isfinite(numbers).all():
            _, action, k = np.argwhere(~np.isfinite(numbers))[0]
            raise CribError(
                f"{name} gave NaN or infinity, as number {k} of action {action}; return 0 where a "
                "number does not apply, as for an illegal action"
            )
        return numbers

    def context_gains(self) -> Array:
        _, *parts = self.rules.observations.shapes("compact").items()
        gains = [[_CONTEXT_GAINS.get(name, 2)] * size for name, (size,) in parts]
        return np.concatenate(gains, dtype=np.float32)


def summary_heads(rules: Rules, observation: str) -> list[Head]:
    """Return the heads of `inputs="summary"`: for discards and cards, or for places and piles."""
    at = parts_of(rules.observations.shapes(observation))
    split = {"Cribbage-v0": LAY_RANK, "CribbageGrid-v0": FIRST_PILE}.get(rules.id, 0)
    kinds = filter(None, [range(split), range(split, rules.n_actions)])
    inputs = _compact if observation == "compact" else _summary
    return [head_of(kind, lambda action: inputs(at, action, rules)) for kind in kinds]


def _compact(at: Parts, action: int, rules: Rules) -> Inputs:
    yield at["worth"][action], 6, 0.5
    yield np.concatenate([part for name, part in at.items() if name != "worth"]), 1, 0.5


def _summary(at: Parts, action: int, rules: Rules) -> Inputs:
    if "gains" in at:
        yield at["gains"][action], GAIN_SCALE / 2, 0.5
        yield at["turn"], 2, 0.5
        if "owed" in at:
            yield at["owed"], 1, 0.5
    elif "mean_hand" in at and action < LAY_RANK:
        yield at["mean_hand"][action], 12, 0.25
        yield at["mean_crib"][action], 12, 0.5 if "dealer" in at else 0.15
        if "dealer" in at:
            yield at["dealer"][: rules.seats], 1, 0.5
    else:
        rank = action - (rules.n_actions - 13)
        pips = np.full((min(rank + 1, 10), 1), CONSTANT)
        yield at["points"][rank], 16
        yield at["best_reply"][rank], 24, 0.05
        yield at["own_answer"][rank], 16, 0.03
        yield pips, 0.15, 6
        # The count is shown one-hot, so flag k is added k times to make it a number.
        yield np.vstack([pips, at["count"].repeat(np.arange(32))[:, None]]), 0.1, 16
        yield at["ranks"][rank], 4, 0.25
        yield at["dealer"][: rules.seats], 1, 0.5
        yield at["left"][:1], 2, 0.5
