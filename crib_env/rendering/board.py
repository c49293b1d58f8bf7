"""The holes of a pegging board, for any target."""

from dataclasses import dataclass
from math import ceil

STREET = 60
"""Holes in a row."""
_MOST_HOLES = 2 * STREET
_FULL_GAME, _SKUNKED, _DOUBLE_SKUNKED = 121, 90, 60


@dataclass(frozen=True)
class Board:
    """Hole 0 is the start, and the game hole follows the last."""

    target: int

    @property
    def scale(self) -> int:
        """Points a hole: 1, unless the game is too long for two streets."""
        return max(1, ceil((self.target - 1) / _MOST_HOLES))

    @property
    def holes(self) -> int:
        return ceil((self.target - 1) / self.scale)

    @property
    def streets(self) -> list[range]:
        starts = range(1, max(self.holes, 1) + 1, STREET)
        return [range(start, min(start + STREET, self.holes + 1)) for start in starts]

    @property
    def skunk_line(self) -> int | None:
        """The last hole in which a loser is skunked."""
        return _SKUNKED if self.target == _FULL_GAME else None

    def skunks(self, score: int) -> int:
        """1 if a loser on this score is skunked, and 2 if double-skunked."""
        return (score <= _SKUNKED) + (score <= _DOUBLE_SKUNKED) if self.skunk_line else 0

    def hole(self, score: int) -> int:
        return self.holes + 1 if score >= self.target else ceil(score / self.scale)

    def points(self, hole: int) -> int:
        """The highest score that stands in a hole."""
        return min(hole * self.scale, self.target - 1)
