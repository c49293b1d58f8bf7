"""A policy with memory, such as a recurrent network, as an agent that plays in batches."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

import numpy as np

from crib_env.arrays import Array, as_array
from crib_env.checks import CribError, brief
from crib_env.games import Rules
from crib_env.players.choosers import BatchChooser, Chooser
from crib_env.players.interface import Agent, Player
from crib_env.players.policies.policy import PolicyAgent
from crib_env.views import AnyView, Move


@dataclass(frozen=True, eq=False)
class RecurrentAgent(Player):
    """An agent whose policy takes and returns a hidden state, one for each seat of each game."""

    batched = True

    agent: PolicyAgent
    """Holds the policy, which maps (observations, masks, states) to (scores, new states)."""
    initial: Array
    """The hidden state at the start of each episode."""
    skip_forced: bool = False
    """Whether to skip the policy when only one move is legal, as `skip_forced` environments do."""

    @property
    def rules(self) -> Rules:
        return self.agent.rules

    def check(self, rules: Rules) -> None:
        self.agent.check(rules)

    def limited(self, seconds: float | None, start_up: float | None = None) -> Self:
        return replace(self, agent=self.agent.limited(seconds))

    def new_game(self) -> Agent:
        return _Memory(self)

    def chooser(self, rules: Rules) -> Chooser:
        return BatchChooser(partial(_Memory(self).choose, rules))

    def fresh_states(self, count: int) -> Array:
        return np.repeat(self.initial[None], count, axis=0)

    def step(self, rules: Rules, games: Array, rows: Array, states: Array) -> tuple[Array, Array]:
        """Update `states`, and return action probabilities and the rows with a choice of move."""

        def policy(observations: Array, masks: Array, asked: Array) -> Any:
            result = self.agent.policy(observations, masks, states[asked])
            if not isinstance(result, tuple | list) or len(result) != 2:
                raise CribError(
                    f"a policy with a state must return (scores, states), not {brief(result)}"
                )
            after = as_array(result[1])
            if after.shape != (wanted := (len(asked), *self.initial.shape)):
                raise CribError(f"a policy must return states of shape {wanted}, not {after.shape}")
            if after.dtype.kind == "f" and states.dtype.kind != "f":
                raise CribError("the policy's states are floats; give state= as floats too")
            states[asked] = after
            return result[0]

        return self.agent.evaluate(rules, games, rows, policy, self.skip_forced)

    def __deepcopy__(self, memo: object) -> Self:
        return self


class _Memory:
    """Holds a `RecurrentAgent`'s hidden states, for each seat of a batch or of a single game."""

    def __init__(self, player: RecurrentAgent) -> None:
        self._player, self._each_deal = player, player.rules.arguments.get("episode") == "deal"
        self._states, self._episodes = player.fresh_states(0), np.empty(0, np.int64)

    def choose(self, rules: Rules, games: Array, rows: Array) -> Array:
        if len(self._states) != (size := rules.seats * len(games)):
            self._states, self._episodes = self._player.fresh_states(size), np.full(size, -1)
        places = rules.seats * rows + games["to_move"][rows]
        episodes = (games["serial"][rows] << 16) + (games["deal"][rows] if self._each_deal else 0)
        states = self._states[places]
        states[self._episodes[places] != episodes] = self._player.initial
        chances, free = self._player.step(rules, games, rows, states)
        self._states[places], self._episodes[places] = states, episodes
        return self._player.agent.draw(chances, free, games, rows)

    def act(self, view: AnyView, rng: np.random.Generator | None = None) -> Move:
        rules, games = self._player._position(view, rng)
        if self._each_deal and getattr(view, "phase", None) == "discard":
            self._episodes.fill(-1)  # A discard starts a new deal, so reset the hidden state.
        return rules.moves.of_action(view, int(self.choose(rules, games, np.array([0]))[0]))
