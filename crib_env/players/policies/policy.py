"""A function from observations to action scores or chances, as an agent."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np

from crib_env.arrays import Array, as_array
from crib_env.checks import CribError, brief
from crib_env.core.kernel import array_kernel, kernel
from crib_env.core.rng import fraction, next_random
from crib_env.core.single import bound
from crib_env.games import OBSERVATIONS, Rules
from crib_env.players.interface import BatchPlayer, Player, RowChooser
from crib_env.programs.time_limits import within

Policy = Callable[..., Any]
Binder = Callable[[Array, Array], Callable[[], Array]]
"""Given arrays for observations and masks, returns a call that scores what they then hold."""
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
    output: str | None = field(default="scores", kw_only=True)
    """The kind of number that the policy returns. None, if not given, is read as scores."""

    @property
    def skips_forced(self) -> bool:
        return True

    def check(self, rules: Rules) -> None:
        rules.check_agent(self.rules)

    def limited(self, seconds: float | None) -> Player:
        timed = partial(within, seconds, self.policy)
        return replace(self, policy=timed) if seconds and self.runs_user_code else self

    def choose(self, rules: Rules, games: Array, rows: Array) -> Array:
        return self.draw(*self._chances(rules, games, rows), games, rows)

    def chances(self, rules: Rules, games: Array, rows: Array) -> Array:
        return self._chances(rules, games, rows)[0]

    def draw(self, chances: Array, free: Array, games: Array, rows: Array) -> Array:
        """Choose each row's action. `free` holds the indices into `rows` of those with a choice."""
        actions = np.empty(len(rows), np.int64)
        _draw(chances, free if self.sample else free[:0], games, rows, actions)
        return actions

    def bound_chooser(self, rules: Rules, games: Array, bind: Binder) -> RowChooser:
        """Do what `choose` does, for one row at a time and with arguments prepared only once."""
        rows, seats, free, actions = np.zeros((4, 1), np.int64)
        seen = np.empty((1, rules.observations.sizes[self.observation]), np.float32)
        masks = np.empty((1, rules.n_actions), np.bool_)
        answer, chances = np.empty((2, *masks.shape))
        kind = OBSERVATIONS.index(self.observation)
        observe = bound(rules.loops.observe, games, rows, seats, kind, seen, masks)
        has_choice, score = bound(_put_forced, masks, chances, free), bind(seen, masks)
        weigh = bound(_put_chances, answer, masks, free, True, self.sample, chances)
        take = bound(_draw, chances, free[:0], games, rows, actions)
        draw = bound(_draw, chances, free, games, rows, actions) if self.sample else take
        asked, mover, action = rows.data, seats.data, actions.data

        def choose(row: int, seat: int, serial: int) -> int:
            asked[0], mover[0] = row, seat
            observe()
            if not has_choice():
                take()
                return action[0]
            answer[...] = score()
            if fault := weigh():
                raise CribError(_FAULTS[fault])
            draw()
            return action[0]

        return choose

    def _chances(self, rules: Rules, games: Array, rows: Array) -> tuple[Array, Array]:
        _, masks = rules.observations.of(games, rows, None)
        # A third of the cards laid are forced. The policy is most of the cost, so those skip it.
        chances, free = forced_chances(masks)
        if len(free):
            observations, asked = rules.observations.of(games, rows[free], self.observation)
            self.put_chances(
                self.read(self.policy(observations, asked), asked), masks, free, chances
            )
        return chances, free

    def put_chances(self, answer: Array, masks: Array, free: Array, chances: Array) -> None:
        """Turn row k of the policy's answer into `chances[free[k]]`."""
        if self.output is None and self.sample and _are_probabilities(answer, masks[free]):
            raise CribError(
                "the policy's numbers look like probabilities, and would be read as logits; "
                'say which they are, with output="probabilities" or output="scores"'
            )
        are_scores = self.output != "probabilities"
        if fault := _put_chances(answer, masks, free, are_scores, self.sample, chances):
            raise CribError(_FAULTS[fault])

    def read(self, answer: Any, masks: Array) -> Array:
        """Validate what the policy returned, as a number for each row and action."""
        try:
            numbers = as_array(answer, np.float64)
        except (TypeError, ValueError):
            raise CribError(
                f"a policy must return an array of {self.output or OUTPUTS[0]}, not {brief(answer)}"
            ) from None
        if numbers.shape != masks.shape:
            each = "chance" if self.output == "probabilities" else "score"
            raise CribError(
                f"a policy must return a {each} for each action, shape {masks.shape}, "
                f"not {numbers.shape}"
            )
        return numbers

    def __repr__(self) -> str:
        return f"PolicyAgent({self.rules.id}, {self.observation})"


def forced_chances(masks: Array) -> tuple[Array, Array]:
    """Return probabilities for the rows with one legal action, and the other rows' indices."""
    chances, free = np.empty(masks.shape), np.empty(len(masks), np.int64)
    return chances, free[: _put_forced(masks, chances, free)]


def _are_probabilities(answer: Array, masks: Array) -> bool:
    if not (answer >= 0).all():
        return False
    totals = np.array([answer.sum(axis=1), np.where(masks, answer, 0).sum(axis=1)])
    return bool((abs(totals - 1) < 1e-3).all(axis=1).any())


@kernel
def _put_forced(masks: Array, chances: Array, free: Array) -> int:
    found = 0
    for row in range(len(masks)):
        choices = 0
        for action in range(masks.shape[1]):
            chances[row, action] = masks[row, action]
            choices += masks[row, action]
        free[found] = row
        found += choices > 1
    return found


@kernel
def _draw(chances: Array, drawn: Array, games: Array, rows: Array, actions: Array) -> None:
    """Draw an action for the places in `drawn`, and take the likeliest for the others."""
    for k in range(len(rows)):
        actions[k] = 0
        for action in range(chances.shape[1]):
            actions[k] = action if chances[k, action] > chances[k, actions[k]] else actions[k]
    for k in drawn:
        total = passed = 0.0
        for action in range(chances.shape[1]):
            total += chances[k, action]
        mark = fraction(next_random(games[rows[k]])) * total
        for action in range(chances.shape[1]):
            passed += chances[k, action]
            if passed > mark:
                actions[k] = action
                break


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
            elif answer[k, action] == top:  # Infinite scores are handled here too.
                odds = 1.0
            else:
                odds = np.exp(answer[k, action] - top) if are_scores else answer[k, action] / top
            chances[row, action] = odds
            total += odds
        for place in range(count):
            chances[row, legal[place]] /= total
    return 0
