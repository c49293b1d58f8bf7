"""What the expert's kernels look up."""

from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from crib_agents.io import DATA, read_tables, write_tables
from crib_agents.pegging.tree import grow_tree
from crib_env.core.kernel import Array

SHIPPED = DATA / "cribbage-expert.npz"
MOST_PEGGED = 15
"""More points than this in one deal's pegging are so rare that they are counted as this."""
MOST_NEEDED = 127


class KeepDistribution(NamedTuple):
    """How good players discard and what then follows, by role."""

    keeps: Array
    """[role, hand]: how readily four given cards of those ranks are kept."""
    throws: Array
    """[role, low rank, high rank]: likewise for the two thrown."""
    pegs: Array
    """[role, hand, own or other's, points]: the chance of pegging that many."""
    peg_margins: Array
    """[role, hand]: the mean of own points pegged less the other's."""


class WinTable(NamedTuple):
    """Chances of winning, by the points that each player still needs."""

    before_deal: Array
    """[pone's need, dealer's need]: the pone's chance."""
    before_crib: Array
    """Likewise, once both hands are counted."""
    before_show: Array
    """[role, own need after counting one's hand, other's need]: own chance once pegging ends."""
    mean_crib: float


class Tables(NamedTuple):
    keep_distribution: KeepDistribution
    wins: WinTable
    nodes: Array
    strategy: Array

    def save(self, path: Path) -> None:
        write_tables(
            path,
            self.keep_distribution._asdict() | self.wins._asdict() | {"strategy": self.strategy},
        )


@cache
def load_tables() -> Tables:
    stored: dict[str, Any] = read_tables(SHIPPED)
    keep_distribution = KeepDistribution(*(stored[name] for name in KeepDistribution._fields))
    wins = WinTable(*(stored[name][()] for name in WinTable._fields))
    return Tables(keep_distribution, wins, grow_tree().nodes, stored["strategy"])
