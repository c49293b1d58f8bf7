"""A function from observations to action scores, as an agent."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np

from crib_env.checks import CribError, brief, check_choice, check_flag
from crib_env.core.batch import draw_fractions
from crib_env.core.kernel import Array
from crib_env.games import Rules, make_rules
from crib_env.games.base import OBSERVATIONS
from crib_env.players.protocol import BatchPlayer, Player
from crib_env.players.timeouts import within

Policy = Callable[[Array, Array], Any]


@dataclass(frozen=True, eq=False)
class PolicyAgent(BatchPlayer):
    """Plays the legal action with the highest score, or draws by the scores' softmax."""

    runs_user_code = True

    policy: Policy
    rules: Rules
    """The game that the policy was made for."""
    observation: str
    sample: bool = False
    training: dict[str, Any] = field(default_factory=dict)
    """How it was made, as its agent file says."""

    def check(self, rules: Rules) -> None:
        rules.check_agent(self.rules)

    def limited(self, seconds: float | None) -> Player:
        timed = partial(within, seconds, self.policy)
        return replace(self, policy=timed) if seconds and self.runs_user_code else self

    def choose(self, rules: Rules, games: Array, rows: Array) -> Array:
        _, masks = rules.observe(games, rows, None)
        actions = masks.argmax(axis=1)
        # A third of the cards laid are forced, and the policy is most of a game's cost.
        free = np.flatnonzero(masks.sum(axis=1) > 1)
        if len(free):
            scores = self._scores(*rules.observe(games, rows[free], self.observation))
            if self.sample:
                odds = np.exp(scores - scores.max(axis=1, keepdims=True)).cumsum(axis=1)
                drawn = draw_fractions(games, rows[free]) * odds[:, -1]
                actions[free] = (odds > drawn[:, None]).argmax(axis=1)
            else:
                actions[free] = scores.argmax(axis=1)
        return actions

    def _scores(self, observations: Array, masks: Array) -> Array:
        """Finite for the legal actions, and minus infinity for the others."""
        answer = self.policy(observations, masks.copy())
        if hasattr(answer, "detach"):  # A torch tensor may carry a gradient or live on a GPU.
            answer = answer.detach().cpu()
        try:
            scores = np.asarray(answer, np.float64)
        except (TypeError, ValueError):
            raise CribError(
                f"a policy must return an array of scores, not {brief(answer)}"
            ) from None
        if scores.shape != masks.shape:
            raise CribError(
                f"a policy must return a score for each action, shape {masks.shape}, "
                f"not {scores.shape}"
            )
        scores = np.where(masks, scores.clip(-1e300, 1e300), -np.inf)
        if np.isnan(scores).any():
            raise CribError("the policy gave NaN as the score of a legal action")
        return scores

    def __repr__(self) -> str:
        return f"PolicyAgent({self.rules.id}, {self.observation})"

    def __deepcopy__(self, memo: object) -> "PolicyAgent":
        # Gymnasium copies an environment's arguments, and many frameworks' models refuse that.
        return self


def from_policy(
    fn: Policy,
    env: str = "Cribbage-v0",
    observation: str = "raw",
    *,
    sample: bool = False,
    **env_args: Any,
) -> PolicyAgent:
    """An agent from `fn(observations, masks)`, which returns a score for each row and action.

    It is asked in batches, and only where there is a choice.

    Args:
        fn: Takes a float32 array of observations and a bool array of masks, one row a game.
        env: The game's environment id.
        observation: What `fn` is shown: "raw" or "features".
        sample: Draw by the softmax of the scores, in place of taking the best legal action.
        **env_args: The game's arguments, such as `players`.
    """
    if not callable(fn):
        raise CribError(f"from_policy takes a function of (observations, masks), not {brief(fn)}")
    check_choice("observation", observation, OBSERVATIONS)
    return PolicyAgent(fn, make_rules(env, **env_args), observation, check_flag("sample", sample))
