"""The agent called `expert` in each of the three solitaires."""

from abc import abstractmethod
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import ClassVar

import numpy as np

from crib_agents.data import DATA, read_tables
from crib_agents.solitaires import grid, squares
from crib_agents.solitaires.planning import planner
from crib_agents.solitaires.weights import Weights
from crib_env.arrays import Array
from crib_env.checks import CribError, check_choice
from crib_env.core.solitaire import patience
from crib_env.games import Rules
from crib_env.players import BatchPlayer
from crib_env.views import GridView, Move, PatienceView, SolitaireView, SquaresView


@dataclass(frozen=True)
class SolitaireExpert(BatchPlayer):
    env: ClassVar[str]

    def check(self, rules: Rules) -> None:
        if rules.id != self.env:
            raise CribError(f"this expert plays {self.env}; load 'expert' with env={rules.id!r}")

    @abstractmethod
    def _rate(self, rules: Rules, games: Array, rows: Array, every_action: bool) -> Array:
        """Return the expected points to come, by [game, action]; -inf for actions not searched."""

    def choose(self, rules: Rules, games: Array, rows: Array) -> Array:
        return self._rate(rules, games, rows, every_action=False).argmax(axis=1)

    def values(self, view: SolitaireView, units: str = "points") -> dict[Move, float]:
        """Return each move's expected final score (in six-hand patience, after this hand)."""
        check_choice("units", units, ["points"])
        rules, games = self._position(view)
        worth = view.score + self._rate(rules, games, np.array([0]), every_action=True)[0]
        return {move: float(worth[rules.moves.to_action(view, move)]) for move in view.legal_moves}


class PatienceExpert(SolitaireExpert):
    """Maximises each hand's expected score, which is optimal as discards affect no later hand."""

    env = PatienceView.env

    def _rate(self, rules: Rules, games: Array, rows: Array, every_action: bool) -> Array:
        return np.array([patience.means(games[row]) for row in rows]).reshape(-1, 2, 15).sum(axis=1)


class LearnedExpert(SolitaireExpert):
    """Plays by a learned value function, and settles close choices by searching one card ahead."""

    game: ClassVar[ModuleType]
    table: ClassVar[Path]

    def _rate(self, rules: Rules, games: Array, rows: Array, every_action: bool) -> Array:
        worth, spare = np.full((len(rows), rules.n_actions), -np.inf), games[:1].copy()
        planner(self.game).rate(_weights(self.table), games, rows, every_action, spare, worth)
        return worth


class GridExpert(LearnedExpert):
    env = GridView.env
    game: ClassVar[ModuleType] = grid
    table = DATA / "grid-expert.npz"


class SquaresExpert(LearnedExpert):
    env = SquaresView.env
    game: ClassVar[ModuleType] = squares
    table = DATA / "squares-expert.npz"


@cache
def _weights(path: Path) -> Weights:
    return Weights(**{name: table.astype(np.float32) for name, table in read_tables(path).items()})
