"""`expert` for each solitaire."""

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


class SolitaireExpert(BatchPlayer):
    env: ClassVar[str]

    def check(self, rules: Rules) -> None:
        if rules.id != self.env:
            raise CribError(f"this expert plays {self.env}; load 'expert' with env={rules.id!r}")

    @abstractmethod
    def _rate(self, rules: Rules, games: Array, rows: Array, every_action: bool) -> Array:
        """Return the expected further points by [row, action], or minus infinity if pruned."""

    def choose(self, rules: Rules, games: Array, rows: Array) -> Array:
        return self._rate(rules, games, rows, every_action=False).argmax(axis=1)

    def values(self, view: SolitaireView, units: str = "points") -> dict[Move, float]:
        """Every legal move's expected final score; in the patience, the score after this hand."""
        check_choice("units", units, ["points"])
        rules, games = self._position(view)
        worth = view.score + self._rate(rules, games, np.array([0]), every_action=True)[0]
        return {move: float(worth[rules.moves.to_action(view, move)]) for move in view.legal_moves}


@dataclass(frozen=True)
class PatienceExpert(SolitaireExpert):
    """Maximises each hand's exact mean, which is optimal, as no discard changes a later card."""

    env: ClassVar[str] = PatienceView.env

    def _rate(self, rules: Rules, games: Array, rows: Array, every_action: bool) -> Array:
        return np.array([patience.means(games[row]) for row in rows]).reshape(-1, 2, 15).sum(axis=1)


class LearnedExpert(SolitaireExpert):
    """Sums learned values of lines, and settles close choices by looking one card ahead."""

    game: ClassVar[ModuleType]
    table: ClassVar[Path]
    margin: ClassVar[float]
    """Actions this far behind the best are not worth the time of a deeper look."""
    contenders: ClassVar[int]

    def _rate(self, rules: Rules, games: Array, rows: Array, every_action: bool) -> Array:
        worth = np.full((len(rows), rules.n_actions), -np.inf)
        limits = (np.inf, rules.n_actions) if every_action else (self.margin, self.contenders)
        planner(self.game).rate(_weights(self.table), games, rows, *limits, games[:1].copy(), worth)
        return worth


@dataclass(frozen=True)
class GridExpert(LearnedExpert):
    env: ClassVar[str] = GridView.env
    game: ClassVar[ModuleType] = grid
    table: ClassVar[Path] = DATA / "grid-expert.npz"
    margin: ClassVar[float] = 1.0
    contenders: ClassVar[int] = 3


@dataclass(frozen=True)
class SquaresExpert(LearnedExpert):
    env: ClassVar[str] = SquaresView.env
    game: ClassVar[ModuleType] = squares
    table: ClassVar[Path] = DATA / "squares-expert.npz"
    margin: ClassVar[float] = 2.5
    contenders: ClassVar[int] = 6


@cache
def _weights(path: Path) -> Weights:
    return Weights(**{name: table.astype(np.float32) for name, table in read_tables(path).items()})
