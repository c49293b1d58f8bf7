"""The holes of a pegging board, for any target."""

from dataclasses import dataclass
from functools import cached_property
from math import ceil

from crib_env.skunks import skunk_lines

STREET = 60
"""Holes in a row."""
_MOST_HOLES = 2 * STREET


@dataclass(frozen=True)
class Board:
    """A pegging board's layout. Hole 0 is the start, and the winning hole follows the last."""

    target: int

    @property
    def scale(self) -> int:
        """The points that one hole stands for: 1, unless the game is too long for two rows of
        holes.
        """
        return max(1, ceil((self.target - 1) / _MOST_HOLES))

    @property
    def holes(self) -> int:
        return ceil((self.target - 1) / self.scale)

    @property
    def streets(self) -> list[range]:
        starts = range(1, max(self.holes, 1) + 1, STREET)
        return [range(start, min(start + STREET, self.holes + 1)) for start in starts]

    @cached_property
    def skunk_line(self) -> int | None:
        """The last hole in which a loser is skunked. A hole of several points has no such line."""
        return next(iter(skunk_lines(self.target)), None) if self.scale == 1 else None

    def is_numbered(self, hole: int) -> bool:
        """Return whether a hole has a label: the skunk line, and each tenth hole clear of it."""
        if self.skunk_line and abs(hole - self.skunk_line) < 10:
            return hole == self.skunk_line
        return hole % 10 == 0

    def hole(self, score: int) -> int:
        return self.holes + 1 if score >= self.target else ceil(score / self.scale)

    def points(self, hole: int) -> int:
        """Return the highest score whose peg goes in this hole."""
        return min(hole * self.scale, self.target - 1)
