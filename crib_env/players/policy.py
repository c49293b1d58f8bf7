"""A function from observations to action scores or chances, as an agent."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np

from crib_env.arrays import Array
from crib_env.checks import CribError, brief, check_choice, check_flag
from crib_env.core.batch import draw_fractions
from crib_env.core.kernel import array_kernel
from crib_env.games import Rules, make_rules
from crib_env.games.base import OBSERVATIONS
from crib_env.players.protocol import BatchPlayer, Player
from crib_env.programs.time_limits import within

Policy = Callable[[Array, Array], Any]
OUTPUTS = ("scores", "probabilities")

_NAN, _NEGATIVE, _INFINITE, _NO_CHANCE = 1, 2, 3, 4
_FAULTS = {
    _NAN: "the policy gave NaN for a legal action",
    _NEGATIVE: 'the policy gave a legal action a negative chance; logits need output="scores"',
    _INFINITE: "the policy gave a legal action an infinite chance",
    _NO_CHANCE: "the policy's chances sum to 0 over the legal actions, which its masks mark",
}


@dataclass(frozen=True, eq=False)
class PolicyAgent(BatchPlayer):
    """Plays the legal action with the highest score, or draws by the policy's chances."""

    runs_user_code = True

    policy: Policy
    rules: Rules
    """The game that the policy was made for."""
    observation: str
    sample: bool = False
    training: dict[str, Any] = field(default_factory=dict)
    """How it was made, as its agent file says."""
    output: str = field(default="scores", kw_only=True)

    def check(self, rules: Rules) -> None:
        rules.check_agent(self.rules)

    def limited(self, seconds: float | None) -> Player:
        timed = partial(within, seconds, self.policy)
        return replace(self, policy=timed) if seconds and self.runs_user_code else self

    def choose(self, rules: Rules, games: Array, rows: Array) -> Array:
        chances, free = self._chances(rules, games, rows)
        actions = chances.argmax(axis=1)
        if self.sample and len(free):
            bounds = chances[free].cumsum(axis=1)
            drawn = draw_fractions(games, rows[free]) * bounds[:, -1]
            actions[free] = (bounds > drawn[:, None]).argmax(axis=1)
        return actions

    def chances(self, rules: Rules, games: Array, rows: Array) -> Array:
        return self._chances(rules, games, rows)[0]

    def _chances(self, rules: Rules, games: Array, rows: Array) -> tuple[Array, Array]:
        """Also the places in `rows` where there is a choice."""
        _, masks = rules.observe(games, rows, None)
        # A third of the cards laid are forced, and the policy is most of a game's cost.
        chances = np.empty(masks.shape)
        free = _put_forced(masks, chances)
        if len(free):
            answer = self._ask(*rules.observe(games, rows[free], self.observation))
            are_scores = self.output == "scores"
            if fault := _put_chances(answer, masks, free, are_scores, self.sample, chances):
                raise CribError(_FAULTS[fault])
        return chances, free

    def _ask(self, observations: Array, masks: Array) -> Array:
        answer = self.policy(observations, masks)
        if hasattr(answer, "detach"):  # A torch tensor may carry a gradient or live on a GPU.
            answer = answer.detach().cpu()
        try:
            numbers = np.array(answer, np.float64, order="C")
        except (TypeError, ValueError):
            raise CribError(
                f"a policy must return an array of {self.output}, not {brief(answer)}"
            ) from None
        if numbers.shape != masks.shape:
            each = "score" if self.output == "scores" else "chance"
            raise CribError(
                f"a policy must return a {each} for each action, shape {masks.shape}, "
                f"not {numbers.shape}"
            )
        return numbers

    def __repr__(self) -> str:
        return f"PolicyAgent({self.rules.id}, {self.observation})"

    def __deepcopy__(self, memo: object) -> "PolicyAgent":
        # Gymnasium copies an environment's arguments, and many frameworks' models refuse that.
        return self


@array_kernel
def _put_forced(masks: Array, chances: Array) -> Array:
    """Write chances that are right for the rows with one legal action, and list the others."""
    choices = np.zeros(len(masks), np.int64)
    for row in range(len(masks)):
        for action in range(masks.shape[1]):
            chances[row, action] = masks[row, action]
            choices[row] += masks[row, action]
    return np.flatnonzero(choices > 1)


@array_kernel
def _put_chances(
    answer: Array, masks: Array, free: Array, are_scores: bool, sample: bool, chances: Array
) -> int:
    """Make row k of a policy's answer into `chances[free[k]]`. Returns its first fault, or 0."""
    legal = np.empty(masks.shape[1] + 1, np.int64)
    for k in range(len(free)):
        row, count = free[k], 0
        for action in range(masks.shape[1]):
            legal[count] = action
            count += masks[row, action]
        best = legal[0]
        for place in range(count):
            action = legal[place]
            if np.isnan(answer[k, action]):
                return _NAN
            if not are_scores and not 0 <= answer[k, action] < np.inf:
                return _NEGATIVE if answer[k, action] < 0 else _INFINITE
            best = action if answer[k, action] > answer[k, best] else best
        top, total = answer[k, best], 0.0
        if top == 0 and not are_scores:
            return _NO_CHANCE
        for place in range(count):
            action = legal[place]
            if not sample:
                odds = 1.0 if action == best else 0.0
            elif answer[k, action] == top:  # Infinite scores too.
                odds = 1.0
            else:
                odds = np.exp(answer[k, action] - top) if are_scores else answer[k, action] / top
            chances[row, action] = odds
            total += odds
        for place in range(count):
            chances[row, legal[place]] /= total
    return 0


def from_policy(
    fn: Policy,
    env: str = "Cribbage-v0",
    observation: str = "raw",
    *,
    sample: bool | None = None,
    output: str = "scores",
    **env_args: Any,
) -> PolicyAgent:
    """An agent from `fn(observations, masks)`, which returns a number for each row and action.

    It is asked in batches, and only where there is a choice.

    Args:
        fn: Takes a float32 array of observations and a bool array of masks, one row a game.
        env: The game's environment id.
        observation: What `fn` is shown: "raw", "features" or "compact".
        sample: Whether to draw each move, in place of taking the best legal action. Unless it is
            given, probabilities are drawn from and scores are not.
        output: What `fn` returns: "scores", which are logits, or "probabilities", which are
            scaled to sum to 1 over the legal actions.
        **env_args: The game's arguments, such as `players`.
    """
    if not callable(fn):
        raise CribError(f"from_policy takes a function of (observations, masks), not {brief(fn)}")
    check_choice("observation", observation, OBSERVATIONS)
    check_choice("output", output, OUTPUTS)
    draws = output == "probabilities" if sample is None else check_flag("sample", sample)
    return PolicyAgent(fn, make_rules(env, **env_args), observation, draws, output=output)
