"""One seed of a benchmark: what the learner is handed, and how its budget is counted."""

import os
import secrets
from dataclasses import dataclass, field
from typing import Any
from weakref import WeakValueDictionary

import gymnasium as gym
import numpy as np

from crib_agents.curves.curve import Point
from crib_agents.curves.evaluation import Evaluation
from crib_agents.identity.recognition import name_of
from crib_env.arrays import Array
from crib_env.cards import RANKS
from crib_env.checks import CribError, check_int
from crib_env.engine import Episodes
from crib_env.games import Rules, make_rules
from crib_env.players import adapt
from crib_env.players.specs import Spec, resolve

PROTOCOL_VERSION = 1
BUDGET, SEEDS, FINAL_GAMES, CURVE_GAMES = 2**20, 5, 20_000, 4000
EVALUATION_SEED = 2026
"""A run with training seed k is evaluated with this seed plus k, on deals unseen in training."""
TASKS: dict[str, tuple[str, dict[str, Any]]] = {
    "456": ("CribbagePegging-v0", {"ranks": "456"}),
    "A569K": ("CribbagePegging-v0", {"ranks": "A569K"}),
    "pegging": ("CribbagePegging-v0", {"ranks": RANKS}),
    "cribbage": ("Cribbage-v0", {}),
}


class BudgetSpent(CribError):
    """Raised if a step would take a learner past its budget. The games are left as they were."""


@dataclass
class Task:
    """What a learner is given for one seed. Its environments count their steps against a budget.

    Attributes:
        name: The task's name, such as "A569K".
        seed: This run's seed.
        budget: The most steps that all its environments together may take. A step is one decision
            of the learner's, in any seat, in which it had a choice.
        steps: The steps taken so far.
        given: What the learner has used beyond raw observations and the game's own reward.
        curve: The learning curve: the evaluations that `report` has made.
        env: The id of the task's game.
        env_args: The keyword arguments of that game.
        rules: The rules of that game.
    """

    name: str
    seed: int
    budget: int = BUDGET
    steps: int = 0
    given: set[str] = field(default_factory=set)
    curve: list[Point] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.env: str = TASKS[self.name][0]
        self.env_args: dict[str, Any] = dict(TASKS[self.name][1])
        self.rules: Rules = make_rules(self.env, **self.env_args)
        self._process, self._key, self._rows_dealt = os.getpid(), secrets.token_hex(8), 0
        _tasks[self._key] = self

    def __reduce__(self) -> tuple[Any, ...]:
        # Copying or unpickling a task returns the same task, so a copy cannot get a fresh budget.
        return _same_task, (self._key, vars(self))

    def make_vec(self, num_envs: int, **arguments: Any) -> Any:
        """Make a batch of the task's game, as `gym.make_vec` does. Its first reset is seeded.

        No two batches of a task deal the same cards.

        Args:
            num_envs: The number of games.
            **arguments: Arguments for `gym.make_vec`, such as `opponent="self"`. They may not
                change the rules.
        """
        for name in arguments.keys() & self.rules.rule_arguments.keys():
            if arguments[name] != self.rules.arguments[name]:
                raise CribError(f"the task {self.name} fixes {name}; leave it out")
        envs: Any = gym.make_vec(self.env, num_envs, **TASKS[self.name][1] | arguments)
        envs.reset(seed=self.seed)
        if self._rows_dealt:
            batch = envs.episodes.batch
            batch.seed(self.seed, indices=self._rows_dealt + batch.rows)
            envs.reset()
        self._rows_dealt += envs.num_envs
        self.count(envs.episodes)
        if arguments.get("reward") == "expected":
            self.given.add('reward="expected"')
        return envs

    def count(self, episodes: Any) -> None:
        """Count an environment's steps against the budget, and list any help it gives in `given`.

        Args:
            episodes: The `episodes` attribute of a crib-env vector environment.
        """
        episodes.__class__, episodes.task = _CountedEpisodes, self
        self._note(episodes)

    def _note(self, player: Any) -> None:
        """Record if an environment or agent uses non-raw observations, or delegates some moves."""
        if isinstance(shown := getattr(player, "observation", None), str) and shown != "raw":
            self.given.add(f'observation="{shown}"')
        if delegate := getattr(player, "delegate", None):
            self.given.add(f'delegate="{name_of(delegate)}"')

    def declare(self, *advantages: str) -> None:
        """Record any other help that the learner gets, to be shown beside its results.

        Args:
            *advantages: A few words for each, such as "lookahead through the rules".
        """
        self.given.update(map(str, advantages))

    def spend(self, steps: int) -> None:
        """Count steps that were taken outside the task's environments, as in a simulator.

        Args:
            steps: The number of decisions.
        """
        self._check_budget(check_int("steps", steps, 0))
        self.steps += steps

    def _check_budget(self, steps: int, advice: str = "") -> None:
        if os.getpid() != self._process:
            raise CribError(
                "a task cannot count steps in another process; make its batches with gym.make_vec "
                "there, and report their steps here with task.spend"
            )
        if self.steps + steps > self.budget:
            raise BudgetSpent(
                f"{steps:,} more steps would pass the budget of {self.budget:,}, "
                f"after {self.steps:,}{advice}"
            )

    def report(self, agent: Spec) -> float:
        """Evaluate an agent, add the result to the learning curve, and return it.

        Args:
            agent: The learner's present policy.
        """
        point = self._measure(agent, CURVE_GAMES, "selection")
        self.curve = [*(earlier for earlier in self.curve if earlier.steps < self.steps), point]
        return point.mean

    def evaluation(self, games: int, stream: str) -> Evaluation:
        """Return the task's measure: exact exploitability, or the win rate against `expert`.

        Args:
            games: The number of games, if the measure is a win rate.
            stream: Which of the seed's unrelated sets of deals to play: "selection" for the
                learning curve, and "tournament" for the final result.
        """
        seed = EVALUATION_SEED + self.seed
        return Evaluation(self.rules, "expert", games, seed, len(RANKS), stream)

    def _measure(self, agent: Any, games: int, stream: str) -> Point:
        if agent is None:
            raise CribError("the learner returned no agent; end it with `return agent`")
        player = adapt(resolved := resolve(agent, self.rules))
        self._note(getattr(player, "agent", player))
        return self.evaluation(games, stream)(resolved, self.steps)

    def finish(self, agent: Any, games: int) -> Point:
        """Measure the agent that the learner returned. The benchmark calls this.

        Args:
            agent: The final policy.
            games: The number of games, if the measure is a win rate.
        """
        return self._measure(agent, games, "tournament")


_tasks: WeakValueDictionary[str, Task] = WeakValueDictionary()


def _same_task(key: str, state: dict[str, Any]) -> Task:
    """Unpickle a task as the original object or, in another process, as a copy that cannot step."""
    if (task := _tasks.get(key)) is None:
        vars(task := object.__new__(Task)).update(state)
    return task


class _CountedEpisodes(Episodes):
    """A batch of games whose steps, and those of any copy of it, count against a task's budget."""

    task: Task

    def step(
        self, actions: Any, rows: Array | None = None, out: Array | None = None
    ) -> tuple[Array, Array, Array]:
        asked = self.batch.rows if rows is None else rows
        decisions = int(np.count_nonzero((self.masks[asked].sum(axis=1) > 1) & ~self.ended[asked]))
        self.task._check_budget(decisions, "; step only while task.steps + num_envs <= task.budget")
        result = super().step(actions, rows, out)
        self.task.steps += decisions
        return result

    def hidden_states(self) -> Array:
        self.task.given.add("state()")
        return super().hidden_states()
