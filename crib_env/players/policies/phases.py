"""A player made of two: one for the discards, and one for the pegging."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from crib_env.arrays import Array
from crib_env.games import Rules
from crib_env.players.interface import BatchPlayer


@dataclass(frozen=True, eq=False)
class ByPhase(BatchPlayer):
    """`own` plays the named phase, and `other` plays the other phase."""

    rules: Rules
    phase: str
    own: BatchPlayer
    other: BatchPlayer

    @property
    def runs_user_code(self) -> bool:  # type: ignore[override]
        return self.own.runs_user_code or self.other.runs_user_code

    @property
    def is_slow(self) -> bool:
        return self.own.is_slow or self.other.is_slow

    def check(self, rules: Rules) -> None:
        self.own.check(rules)
        self.other.check(rules)

    def choose(self, rules: Rules, games: Array, rows: Array) -> Array:
        return self._ask(games, rows, lambda player, some: player.choose(rules, games, some))

    def chances(self, rules: Rules, games: Array, rows: Array) -> Array:
        return self._ask(games, rows, lambda player, some: player.chances(rules, games, some))

    def _ask(self, games: Array, rows: Array, ask: Callable[[BatchPlayer, Array], Array]) -> Array:
        is_own = games["phase"][rows] == self.rules.phases.index(self.phase)
        if is_own.all():
            return ask(self.own, rows)
        theirs = ask(self.other, rows[~is_own])
        answers = np.empty((len(rows), *theirs.shape[1:]), theirs.dtype)
        answers[~is_own] = theirs
        if is_own.any():
            answers[is_own] = ask(self.own, rows[is_own])
        return answers
