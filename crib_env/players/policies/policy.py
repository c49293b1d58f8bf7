"""Makes an agent from a function that maps observations to action scores or probabilities."""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass, field, replace
from functools import partial
from typing import Any, Self

import numpy as np

from crib_env.arrays import Array, as_array
from crib_env.checks import CribError, brief
from crib_env.core.bits import set_bits
from crib_env.core.cards import lowest_bit
from crib_env.core.kernel import bound, kernel
from crib_env.core.rng import fraction, next_random
from crib_env.games import OBSERVATIONS, Rules
from crib_env.players.choosers import BatchChooser, ChooseOne
from crib_env.players.interface import BatchPlayer
from crib_env.players.networks import Scorer
from crib_env.programs.time_limits import within

Policy = Callable[..., Any]


@dataclass(frozen=True, eq=False)
class PolicyAgent(BatchPlayer):
    """An agent that takes its policy's best legal action, or samples one from the policy."""

    runs_user_code = True

    policy: Policy
    rules: Rules
    """The game that the policy was made for."""
    observation: str
    sample: bool = False
    training: dict[str, Any] = field(default_factory=dict)
    """How the policy was trained, such as its recipe, seed and steps."""
    _: KW_ONLY
    output: str | None = "scores"
    """What the policy returns: "scores" or "probabilities". None (not stated) is read as scores."""
    phase: str | None = None
    """The only phase that the policy plays, "discard" or "peg". If None, it plays all phases."""
    delegate: Any = None
    """The agent that plays outside `phase`. A `NetworkAgent` may hold just that agent's name."""
    sha256: str | None = None
    """The SHA-256 of the file that the policy was read from, if any."""

    @property
    def other_player(self) -> BatchPlayer:
        return self.delegate

    @property
    def digest(self) -> str | None:
        return self.sha256

    @property
    def is_slow(self) -> bool:
        return self.phase is not None and self.other_player.is_slow

    @property
    def skips_forced(self) -> bool:
        return self.phase is None or self.other_player.skips_forced

    def check(self, rules: Rules) -> None:
        rules.check_agent(self.rules)
        if self.phase is not None:
            self.other_player.check(rules)

    def limited(self, seconds: float | None, start_up: float | None = None) -> Self:
        timed = partial(within, seconds, self.policy)
        return replace(self, policy=timed) if seconds and self.runs_user_code else self

    def choose(self, rules: Rules, games: Array, rows: Array) -> Array:
        def own(some: Array) -> Array:
            return self.draw(*self.evaluate(rules, games, some), games, some)

        return self._by_phase(games, rows, own, lambda r: self.other_player.choose(rules, games, r))

    def chances(self, rules: Rules, games: Array, rows: Array) -> Array:
        def theirs(some: Array) -> Array:
            return self.other_player.chances(rules, games, some)

        return self._by_phase(games, rows, lambda r: self.evaluate(rules, games, r)[0], theirs)

    def _by_phase(self, games: Array, rows: Array, own: Policy, theirs: Policy) -> Array:
        """Call `own` on the games that are in `self.phase`, and `theirs` on the other games."""
        if self.phase is None:
            return own(rows)
        is_own = games["phase"][rows] == self.rules.phases.index(self.phase)
        if is_own.all():
            return own(rows)
        delegated = theirs(rows[~is_own])
        answers = np.empty((len(rows), *delegated.shape[1:]), delegated.dtype)
        answers[~is_own] = delegated
        if is_own.any():
            answers[is_own] = own(rows[is_own])
        return answers

    def evaluate(
        self, rules: Rules, games: Array, rows: Array, ask: Policy | None = None, skip: bool = True
    ) -> tuple[Array, Array]:
        """Return action probabilities for `games[rows]`, and the indices of those with a choice.

        If given, `ask(observations, masks, indices into rows)` is called in place of the policy.
        With `skip`, the policy is not run where only one move is legal (a third of pegging moves).
        """
        _, masks = rules.observations.of(games, rows, None)
        chances, free = np.empty(masks.shape), np.empty(len(rows), np.int64)
        free = free[: _find_choices(masks, chances, free)]
        if not len(asked := free if skip else np.arange(len(rows))):
            return chances, free
        inputs = rules.observations.of(games, rows[asked], self.observation)
        answer = self._read(ask(*inputs, asked) if ask else self.policy(*inputs), inputs[1])
        answer = answer if skip else answer[free]
        if self.output is None and self.sample and _are_probabilities(answer, masks[free]):
            raise CribError(
                "the policy's numbers look like probabilities, and would be read as logits; "
                'say which they are, with output="probabilities" or output="scores"'
            )
        _put_chances(answer, masks, free, self.output != "probabilities", self.sample, chances)
        return chances, free

    def draw(self, chances: Array, free: Array, games: Array, rows: Array) -> Array:
        """Pick each game's likeliest action. With `self.sample`, sample at the indices `free`."""
        actions = np.empty(len(rows), np.int64)
        _draw(chances, free if self.sample else free[:0], games, rows, actions)
        return actions

    def chooser(self, rules: Rules) -> BatchChooser:
        chooser, scorer = BatchChooser(partial(self.choose, rules)), self.policy
        is_plain = self.phase is None and self.output == "scores"
        if isinstance(scorer, Scorer) and scorer.can_bind and is_plain:
            chooser.fast_path = partial(self._bind, scorer, rules)
        return chooser

    def _bind(self, scorer: Scorer, rules: Rules, games: Array) -> ChooseOne:
        """Return a function that picks the move in one game. It reuses its arrays, for speed."""
        seen = np.empty((1, rules.observations.sizes[self.observation]), np.float32)
        masks = np.empty((1, rules.n_actions), np.bool_)
        rows, seats, free, actions = np.zeros((4, 1), np.int64)
        answer, chances = np.empty((2, *masks.shape))
        score, kind = scorer.bind(seen, masks), OBSERVATIONS.index(self.observation)
        observe = bound(rules.loops.observe, games, rows, seats, kind, seen, masks)
        has_choice = bound(_find_choices, masks, chances, free)
        put_chances = bound(_put_chances, answer, masks, free, True, self.sample, chances)
        draw = bound(_draw, chances, free if self.sample else free[:0], games, rows, actions)
        asked, mover, action = rows.data, seats.data, actions.data

        def choose(row: int, seat: int, serial: int) -> int:
            asked[0], mover[0] = row, seat
            observe()
            if not has_choice():
                return int(masks.argmax())
            answer[...] = score()
            put_chances()
            draw()
            return action[0]

        return choose

    def _read(self, answer: Any, masks: Array) -> Array:
        """Validate what the policy returned, which must be a number for each row and action."""
        each = "chance" if self.output == "probabilities" else "score"
        numbers = as_numbers(answer, f"a policy must return an array of {each}s")
        if numbers.shape != masks.shape:
            raise CribError(
                f"a policy must return a {each} for each action, shape {masks.shape}, "
                f"not {numbers.shape}"
            )
        return numbers

    def __repr__(self) -> str:
        return f"PolicyAgent({self.rules.id}, {self.observation})"


def as_numbers(
    values: Any, demand: str = "expected an array of numbers", dtype: Any = float
) -> Array:
    """Convert a user's array or tensor to NumPy. If that fails, the error starts with `demand`."""
    try:
        return as_array(values, dtype)
    except (TypeError, ValueError):
        raise CribError(f"{demand}, not {brief(values)}") from None


def _are_probabilities(answer: Array, masks: Array) -> bool:
    if not (len(answer) and (answer >= 0).all()):
        return False
    totals = np.array([answer.sum(axis=1), np.where(masks, answer, 0).sum(axis=1)])
    return bool((abs(totals - 1) < 1e-3).all(axis=1).any())


@kernel
def _find_choices(masks: Array, chances: Array, free: Array) -> int:
    """Copy `masks` to `chances`. List and count the games with several legal moves, in `free`."""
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
    """Fill `actions` with each game's likeliest action, but sample one at each index in `drawn`."""
    for k in range(len(rows)):
        actions[k] = 0
        for action in range(chances.shape[1]):
            actions[k] = action if chances[k, action] > chances[k, actions[k]] else actions[k]
    for k in drawn:
        total = passed = 0.0
        for action in range(chances.shape[1]):
            total += chances[k, action]
        threshold = fraction(next_random(games[rows[k]])) * total
        for action in range(chances.shape[1]):
            passed += chances[k, action]
            if passed > threshold:
                actions[k] = action
                break


@kernel
def _put_chances(
    answer: Array, masks: Array, free: Array, are_scores: bool, sample: bool, chances: Array
) -> None:
    """Validate each policy output `answer[k]`, and put its probabilities in `chances[free[k]]`."""
    for k in range(len(free)):
        numbers, row, legal = answer[k], free[k], 0
        for action in range(masks.shape[1]):
            legal |= masks[row, action] << action
        best = lowest_bit(legal)
        for action in set_bits(legal):
            if np.isnan(numbers[action]):
                raise CribError("the policy gave NaN for a legal action")
            if not are_scores and numbers[action] < 0:
                raise CribError('the policy gave a negative chance; logits need output="scores"')
            if not are_scores and numbers[action] == np.inf:
                raise CribError("the policy gave a legal action an infinite chance")
            best = action if numbers[action] > numbers[best] else best
        top, total = numbers[best], 0.0
        if top == 0 and not are_scores:
            raise CribError("the policy's chances sum to 0 over the legal actions in its masks")
        for action in set_bits(legal):
            if not sample:
                odds = 1.0 if action == best else 0.0
            elif numbers[action] == top:  # This also avoids inf - inf when scores are infinite.
                odds = 1.0
            else:
                odds = np.exp(numbers[action] - top) if are_scores else numbers[action] / top
            chances[row, action] = odds
            total += odds
        for action in set_bits(legal):
            chances[row, action] /= total
