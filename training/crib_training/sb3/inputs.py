"""What `CribPolicy` and `CribQPolicy` are given: a few numbers for each action, and a context.

They are all worked out from the observation, so they use no card that the player cannot see.
There are far fewer than a recipe's scorer gets, since a default PPO takes far fewer steps.
"""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from crib_env.arrays import Array
from crib_env.checks import CribError
from crib_env.core.cribbage.rules import LAY_RANK
from crib_env.core.solitaire.grid import FIRST_PILE
from crib_env.core.solitaire.lines import GAIN_SCALE
from crib_env.engine.spaces import Origin
from crib_env.games import Rules
from crib_env.players.networks import CONSTANT
from crib_training.action_features import Head, Inputs, Parts, head_of, parts_of

_CHANGED = (
    "{} needs the game's own observations, and a wrapper such as VecNormalize has changed them; "
    'remove it (VecNormalize takes norm_obs=False), or use "MlpPolicy"'
)
_CONTEXT_GAINS = {"best": 12, "hand_points": 8, "crib_points": 6, "lines": 24}
"""These parts of the context vary over a small share of their range, so they are magnified."""


@dataclass(frozen=True)
class Reader:
    """Turns a batch of one environment's observations into a policy's inputs."""

    policy_name: str
    rules: Rules
    observation: str
    """The kind that the actions' inputs are taken from: "lookahead" or "compact"."""

    @classmethod
    def of(cls, policy_name: str, space: Any) -> Self:
        if (origin := Origin.from_space(space)) is None:
            raise CribError(_CHANGED.format(policy_name), "; it plays only crib-env's games")
        kind = "compact" if origin.observation == "compact" else "lookahead"
        return cls(policy_name, origin.rules, kind)

    def __call__(self, observations: Any) -> tuple[Array, Array, Array]:
        """Return the observations that the heads read, the legal actions, and the context."""
        expanded = self.rules.observations.expand(observations.detach().cpu().numpy())
        if expanded is None:
            raise CribError(_CHANGED.format(self.policy_name))
        seen, compact = expanded
        return seen, compact[:, : self.rules.n_actions] > 0, compact[:, self.rules.n_actions :]

    def context_gains(self) -> Array:
        _, *parts = self.rules.observations.shapes("compact").items()
        gains = [[_CONTEXT_GAINS.get(name, 2)] * size for name, (size,) in parts]
        return np.concatenate(gains, dtype=np.float32)

    def heads(self, output_gain: float, direct_gain: float = 0.0) -> list[Head]:
        """Return one head for each kind of action: discards and cards, or places and piles."""
        rules, at = self.rules, parts_of(self.rules.observations.shapes(self.observation))
        split = {"Cribbage-v0": LAY_RANK, "CribbageGrid-v0": FIRST_PILE}.get(rules.id, 0)
        kinds = filter(None, [range(split), range(split, rules.n_actions)])
        inputs = _compact if self.observation == "compact" else _features
        heads = [head_of(kind, lambda action: inputs(at, action, rules)) for kind in kinds]
        return [replace(head, output_gain=output_gain, direct_gain=direct_gain) for head in heads]


def _compact(at: Parts, action: int, rules: Rules) -> Inputs:
    yield at["worth"][action], 6, 0.5
    yield np.concatenate([part for name, part in at.items() if name != "worth"]), 1, 0.5


def _features(at: Parts, action: int, rules: Rules) -> Inputs:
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
