"""The expert's lookup tables, and the files that store them."""

from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from crib_agents.data import DATA, read_tables, write_tables
from crib_agents.pegging.tree import grow_tree
from crib_env.arrays import Array

PLAY_FILE = DATA / "cribbage-expert.npz"
"""The file of the point-maximising pegging strategy, and the discards that go with it."""
RACES_FILE = DATA / "cribbage-races.npz"
"""The file of the `RaceTable`, for deals with both players near winning. Built from `PLAY_FILE`."""
CHANCES_FILE = DATA / "cribbage-chances.npz"
"""The file of win probabilities, computed from the other two files and from self-play."""
MOST_PEGGED = 15
"""A player's points in one deal's pegging are clipped to this, since more are very rare."""
LARGEST_NEED = 127
"""The largest distance from the target, in points, that the tables cover."""
RACE = 16
"""A deal is called a race when it begins with both players within this many points of winning."""
_KEEP_STEPS, _CORRECTION_STEPS = 63, 1024


class KeepDistribution(NamedTuple):
    """What good players keep, throw and then peg. In the indices, `role` is 0 for the pone and 1
    for the dealer, and `hand` numbers the four kept cards by their ranks, ignoring suits."""

    keeps: Array
    """How likely a player who is dealt four given cards is to keep them, by [role, hand]."""
    throws: Array
    """How likely a player is to throw two given cards if dealt, by [role, low rank, high rank]."""
    pegs: Array
    """The probability of each pegging total, by [role, hand, who pegs (0 self, 1 other), total]."""
    peg_margins: Array
    """The mean pegging margin (own points minus the opponent's), by [role, hand]."""


class WinTable(NamedTuple):
    """Chances of winning, by the points that each player still needs."""

    before_deal: Array
    """The pone's win probability before a deal, by [pone's points to go, dealer's]."""
    before_crib: Array
    """The pone's win probability before the crib is counted, by [pone's points to go, dealer's]."""
    before_show: Array
    """A player's win probability after the pegging.

    The indices are [role, own points to go after counting own hand, opponent's points to go].
    """
    mean_crib: float


class RaceTable(NamedTuple):
    """Values for deals in which both players are within RACE points of winning.

    Both arrays are indexed by [pone's points to go, dealer's points to go, role, kept hand].
    Index [0, 0] is used for deals that begin with either player further from winning.
    """

    keeps: Array
    """The likelihood that the hand is kept, from 0 to 1."""
    corrections: Array
    """The hand's simulated win probability, minus what `discards.estimate` gives for it."""


class Calibration(NamedTuple):
    """Coefficients with which `values.calibrated` corrects the log odds of a win probability.

    Both are indexed by [player's moves so far this deal, role, pone's points to go, dealer's].
    """

    shifts: Array
    stretches: Array


@dataclass(frozen=True, eq=False)
class Tables:
    keep_distribution: KeepDistribution
    wins: WinTable
    races: RaceTable
    calibration: Calibration
    pegging: tuple[Array, Array] | None = None
    """The pegging game tree's nodes, and a pegging strategy. None means the default tree and
    strategy, which are large, and so are loaded only when a card is to be laid."""

    @property
    def nodes(self) -> Array:
        return (self.pegging or load_pegging())[0]

    @property
    def strategy(self) -> Array:
        return (self.pegging or load_pegging())[1]


def save_play(keep_distribution: KeepDistribution, strategy: Array) -> None:
    write_tables(PLAY_FILE, keep_distribution._asdict() | {"strategy": strategy})


def read_keeps() -> KeepDistribution:
    return KeepDistribution(**read_tables(PLAY_FILE, *KeepDistribution._fields))


@cache
def load_pegging() -> tuple[Array, Array]:
    return grow_tree().nodes, read_tables(PLAY_FILE, "strategy")["strategy"]


def save_races(races: RaceTable) -> None:
    """Save the table as integers. `keeps` is square-rooted first, for precision near zero."""
    keeps = np.ceil(_KEEP_STEPS * np.sqrt(races.keeps)).astype(np.uint8)
    corrections = np.round(_CORRECTION_STEPS * races.corrections).astype(np.int16)
    write_tables(RACES_FILE, {"keeps": keeps, "corrections": corrections})


def read_races() -> RaceTable:
    keeps, corrections = (np.asarray(table, float) for table in read_tables(RACES_FILE).values())
    return RaceTable((keeps / _KEEP_STEPS) ** 2, corrections / _CORRECTION_STEPS)


def save_chances(wins: WinTable, calibration: Calibration) -> None:
    rounded = {name: table.astype(np.float16) for name, table in calibration._asdict().items()}
    write_tables(CHANCES_FILE, wins._asdict() | rounded)


@cache
def load_tables() -> Tables:
    stored: dict[str, Any] = read_tables(CHANCES_FILE)
    wins = WinTable(*(stored[name][()] for name in WinTable._fields))
    calibration = Calibration(*(stored[name].astype(float) for name in Calibration._fields))
    return Tables(read_keeps(), wins, read_races(), calibration)
