"""The baselines `random`, `greedy` and `heuristic`, which are compiled kernels, as agents."""

from dataclasses import dataclass

import numpy as np

from crib_env.arrays import Array
from crib_env.checks import CribError
from crib_env.core.state import GREEDY, HEURISTIC, RANDOM
from crib_env.games import Rules
from crib_env.players.interface import BatchPlayer

BASELINE_IDS = {"random": RANDOM, "greedy": GREEDY, "heuristic": HEURISTIC}


@dataclass(frozen=True)
class Baseline(BatchPlayer):
    name: str

    @property
    def compiled_id(self) -> int:
        return BASELINE_IDS[self.name]

    def check(self, rules: Rules) -> None:
        if self.name not in rules.baselines:
            choices = ", ".join(rules.baselines)
            raise CribError(f"{self.name} does not play {rules.id}; its baselines are {choices}")

    def choose(self, rules: Rules, games: Array, rows: Array) -> Array:
        actions = np.empty(len(rows), np.int64)
        rules.loops.baseline(games, rows, self.compiled_id, actions)
        return actions

    def chances(self, rules: Rules, games: Array, rows: Array) -> Array:
        if self.compiled_id != RANDOM:
            return super().chances(rules, games, rows)
        _, masks = rules.observations.of(games, rows, None)
        return masks / masks.sum(axis=1, keepdims=True)
