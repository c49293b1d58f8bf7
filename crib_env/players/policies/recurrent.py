"""A policy with memory, such as a recurrent network, as an agent that plays in batches."""

from dataclasses import dataclass, replace

import numpy as np

from crib_env.arrays import Array, as_array
from crib_env.checks import CribError, brief, read_key
from crib_env.games import Rules, rules_of
from crib_env.players.interface import Agent, Chooser, Player
from crib_env.players.policies.policy import PolicyAgent, forced_chances
from crib_env.views import AnyView, Move


@dataclass(frozen=True, eq=False)
class RecurrentAgent(Player):
    """Keeps a state for each seat of each game, which the policy is given and returns."""

    batched = True
    runs_user_code = True

    agent: PolicyAgent
    """Its policy takes observations, masks and states, and returns scores and new states."""
    initial: Array
    """The state at the start of each episode."""
    skip_forced: bool = False
    """Whether to skip the policy when only one move is legal, as `skip_forced` environments do."""

    @property
    def rules(self) -> Rules:
        return self.agent.rules

    @property
    def forgets_each_deal(self) -> bool:
        return self.rules.arguments.get("episode") == "deal"

    def check(self, rules: Rules) -> None:
        self.agent.check(rules)

    def limited(self, seconds: float | None) -> Player:
        return replace(self, agent=self.agent.limited(seconds))  # type: ignore[arg-type]

    def new_game(self) -> Agent:
        return _Seated(self)

    def chooser(self, rules: Rules) -> Chooser:
        return _StateTable(self, rules)

    def fresh_states(self, count: int) -> Array:
        return np.repeat(self.initial[None], count, axis=0)

    def step(self, rules: Rules, games: Array, rows: Array, states: Array) -> tuple[Array, Array]:
        """Return each row's action probabilities and the rows with a choice. Update `states`."""
        observations, masks = rules.observations.of(games, rows, self.agent.observation)
        chances, free = forced_chances(masks)
        asked = free if self.skip_forced else np.arange(len(rows))
        if len(asked):
            result = self.agent.policy(observations[asked], masks[asked], states[asked])
            if not isinstance(result, tuple | list) or len(result) != 2:
                raise CribError(
                    f"a policy with a state must return (scores, states), not {brief(result)}"
                )
            answer, after = self.agent.read(result[0], masks[asked]), as_array(result[1])
            if after.shape != (wanted := (len(asked), *self.initial.shape)):
                raise CribError(f"a policy must return states of shape {wanted}, not {after.shape}")
            if after.dtype.kind == "f" and states.dtype.kind != "f":
                raise CribError("the policy's states are floats; give state= as floats too")
            if len(free):
                chosen = answer if self.skip_forced else answer[free]
                self.agent.put_chances(chosen, masks, free, chances)
            states[asked] = after
        return chances, free

    def __deepcopy__(self, memo: object) -> "RecurrentAgent":
        return self


class _StateTable:
    """Asks a `RecurrentAgent` for one batch's moves, and holds a state for each row and seat."""

    def __init__(self, player: RecurrentAgent, rules: Rules) -> None:
        self._player, self._rules = player, rules
        self._states, self._episodes = player.fresh_states(0), np.empty(0, np.int64)

    def __call__(self, games: Array, rows: Array) -> Array:
        player, seats = self._player, self._rules.seats
        if len(self._states) != seats * len(games):
            self._states = player.fresh_states(seats * len(games))
            self._episodes = np.full(len(self._states), -1)
        places, episodes = seats * rows + games["to_move"][rows], games["serial"][rows] << 16
        if player.forgets_each_deal:
            episodes += games["deal"][rows]
        states = self._states[places]
        states[self._episodes[places] != episodes] = player.initial
        chances, free = player.step(self._rules, games, rows, states)
        self._states[places], self._episodes[places] = states, episodes
        return player.agent.draw(chances, free, games, rows)


class _Seated:
    """A `RecurrentAgent` in one seat of one game, asked one view at a time."""

    def __init__(self, player: RecurrentAgent) -> None:
        self._player, self._states = player, player.fresh_states(1)

    def act(self, view: AnyView, rng: np.random.Generator | None = None) -> Move:
        self._player.check(rules := rules_of(view))
        rules.moves.check_turn(view)
        games, rows = rules.rebuilder.state_of(view), np.array([0])
        if rng is not None:
            games["rng_state"] = read_key(rng)
        if self._player.forgets_each_deal and getattr(view, "phase", None) == "discard":
            self._states = self._player.fresh_states(1)
        chances, free = self._player.step(rules, games, rows, self._states)
        action = int(self._player.agent.draw(chances, free, games, rows)[0])
        return rules.moves.of_action(view, action)
