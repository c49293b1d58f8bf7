"""One seed of a benchmark: what the learner is handed, and how its budget is counted."""

from dataclasses import dataclass, field
from typing import Any

import gymnasium as gym
import numpy as np

from crib_agents.curves.curve import Point
from crib_agents.curves.evaluation import Evaluation
from crib_env.arrays import Array
from crib_env.cards import RANKS
from crib_env.checks import CribError, check_int
from crib_env.games import Rules, make_rules
from crib_env.players import adapt
from crib_env.players.specs import Spec, resolve

PROTOCOL_VERSION = 1
BUDGET, SEEDS, FINAL_GAMES, CURVE_GAMES = 2**20, 5, 20_000, 4000
EVALUATION_SEED = 2026
"""Seed k of a learner is measured on the deals of this seed plus k, which training never deals."""
TASKS: dict[str, tuple[str, dict[str, Any]]] = {
    "456": ("CribbagePegging-v0", {"ranks": "456"}),
    "A569K": ("CribbagePegging-v0", {"ranks": "A569K"}),
    "pegging": ("CribbagePegging-v0", {"ranks": RANKS}),
    "cribbage": ("Cribbage-v0", {}),
}


class BudgetSpent(CribError):
    """A step would take a learner past its budget. The games are left as they were."""


@dataclass
class Task:
    """What a learner is given for one seed. Its environments count their steps against a budget.

    Attributes:
        name: The task's name, such as "A569K".
        seed: This run's seed.
        budget: The most steps that all its environments together may take. A step is one decision
            of the learner's, in any seat, in which it had a choice.
        steps: Those taken so far.
        given: What the learner has used beyond raw observations and the game's own reward.
        curve: The points that `report` has measured.
    """

    name: str
    seed: int
    budget: int = BUDGET
    steps: int = 0
    given: set[str] = field(default_factory=set)
    curve: list[Point] = field(default_factory=list)

    @property
    def env(self) -> str:
        """The id of the game."""
        return TASKS[self.name][0]

    @property
    def env_args(self) -> dict[str, Any]:
        """Its arguments."""
        return dict(TASKS[self.name][1])

    @property
    def rules(self) -> Rules:
        """The game, with its arguments."""
        return make_rules(self.env, **self.env_args)

    def make_vec(self, num_envs: int, **arguments: Any) -> Any:
        """Make a batch of the task's game, as `gym.make_vec` does. Its first reset is seeded.

        Args:
            num_envs: The number of games.
            **arguments: Those of `gym.make_vec`, such as `opponent="self"`, but not the rules.
        """
        for name in arguments.keys() & self.rules.rule_arguments.keys():
            if arguments[name] != self.rules.arguments[name]:
                raise CribError(f"the task {self.name} fixes {name}; leave it out")
        envs: Any = gym.make_vec(self.env, num_envs, **self.env_args | arguments)
        envs.reset(seed=self.seed)
        self.count(envs.episodes)
        shaped = arguments.get("reward") == "expected"
        self.given |= {'reward="expected"'} if shaped else set()
        return envs

    def count(self, episodes: Any) -> None:
        """Count a batch's steps against the budget, and note what the learner asks of it.

        Args:
            episodes: The attribute of that name of one of our environments.
        """
        step, hidden_states = episodes.step, episodes.hidden_states
        if episodes.observation != "raw":
            self.given.add(f'observation="{episodes.observation}"')

        def counted_step(actions: Any, rows: Array | None = None, **others: Any) -> Any:
            asked = episodes.batch.rows if rows is None else rows
            has_choice = (episodes.masks[asked].sum(axis=1) > 1) & ~episodes.ended[asked]
            if self.steps + (decisions := int(np.count_nonzero(has_choice))) > self.budget:
                raise BudgetSpent(
                    f"this step of {decisions:,} decisions would pass the budget of {self.budget:,}"
                    f", after {self.steps:,}; step only while task.steps + num_envs <= task.budget"
                )
            result = step(actions, rows, **others)
            self.steps += decisions
            return result

        def noted_hidden_states() -> Array:
            self.given.add("state()")
            return hidden_states()

        episodes.step, episodes.hidden_states = counted_step, noted_hidden_states

    def declare(self, *advantages: str) -> None:
        """Record anything else that the learner is given, for its row of results.

        Args:
            *advantages: Each in a few words, such as "lookahead through the rules".
        """
        self.given.update(map(str, advantages))

    def spend(self, steps: int) -> None:
        """Count steps that were taken outside the task's environments, as in a simulator.

        Args:
            steps: The number of decisions.
        """
        if self.steps + check_int("steps", steps, 0) > self.budget:
            raise BudgetSpent(f"{steps:,} more steps would pass the budget of {self.budget:,}")
        self.steps += steps

    def report(self, agent: Spec) -> float:
        """Measure an agent for the curve, at the steps taken so far, and return its figure.

        Args:
            agent: The learner's present policy.
        """
        point = self.evaluation(CURVE_GAMES, "selection")(self._checked(agent), self.steps)
        self.curve = [*(earlier for earlier in self.curve if earlier.steps < self.steps), point]
        return point.mean

    def evaluation(self, games: int, stream: str) -> Evaluation:
        """Return the task's measure: exact exploitability, or the win rate against `expert`.

        Args:
            games: For a win rate.
            stream: Which of the seed's unrelated sets of deals to play: "selection" for the
                learning curve, and "tournament" for the final result.
        """
        return Evaluation(
            self.rules, "expert", games, EVALUATION_SEED + self.seed, len(RANKS), stream
        )

    def _checked(self, agent: Any) -> Any:
        if agent is None:
            raise CribError("the learner returned no agent; end it with `return agent`")
        player = adapt(resolved := resolve(agent, self.rules))
        shown = getattr(getattr(player, "agent", player), "observation", "raw")
        if isinstance(shown, str) and shown != "raw":
            self.given.add(f'observation="{shown}"')
        return resolved

    def finish(self, agent: Any, games: int) -> Point:
        """Measure the agent that the learner returned. The benchmark calls this.

        Args:
            agent: The final policy.
            games: For a win rate.
        """
        return self.evaluation(games, "tournament")(self._checked(agent), self.steps)
