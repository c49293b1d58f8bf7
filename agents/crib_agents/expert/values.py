"""The values of all the moves in each game of a batch, for advice and analysis."""

import numpy as np

from crib_agents.expert import discards
from crib_agents.expert.discards import TOTALS, WIN, DiscardTables, discard_tables
from crib_agents.expert.endgame import value_cards
from crib_agents.expert.tables import Tables
from crib_env.arrays import Array
from crib_env.core.cribbage.rules import DISCARD
from crib_env.core.kernel import kernel

_SURE = 1 - 1e-15


def value_discards(tables: Tables, games: Array, rows: Array) -> Array:
    """Return an array [game, measure, discard]. Measures are HAND, CRIB, PEGGING, POINTS, WIN."""
    values = np.empty((len(rows), 5, 15))
    _value_rows(discard_tables(tables), games, rows, np.empty((2, TOTALS)), values)
    return values


@kernel
def _value_rows(
    tables: DiscardTables, games: Array, rows: Array, scratch: Array, values: Array
) -> None:
    for k in range(len(rows)):
        discards.value_discards(tables, games[rows[k]], np.inf, scratch, values[k])


def chances_of_winning(tables: Tables, games: Array, rows: Array, discarding: bool) -> Array:
    """Return calibrated win probabilities, indexed by [game, move]. An illegal move gets 0."""
    if discarding:
        chances = value_discards(tables, games, rows)[:, WIN]
    else:
        chances = value_cards(tables, games, rows, True).clip(0, 1)
    stages, roles, needs = situations(games, rows)
    shifts, stretches = tables.calibration
    at = np.minimum(stages, len(shifts) - 1), roles, *needs.clip(0, shifts.shape[-1] - 1).T
    return calibrated(chances, shifts[at][:, None], stretches[at][:, None])


def calibrated(chances: Array, shifts: Array, stretches: Array) -> Array:
    """Correct win probabilities by the coefficients of a `Calibration`. 0 and 1 stay unchanged."""
    unsure = (chances > 0) & (chances < 1)
    odds = 2 * np.arctanh(np.where(unsure, 2 * chances.astype(float) - 1, 0).clip(-_SURE, _SURE))
    fitted = odds + shifts + stretches * confidence(odds)
    return np.where(unsure, (1 + np.tanh(fitted / 2)) / 2, chances)


def confidence(odds: Array) -> Array:
    """Shrink log odds towards 0, halving those between -1 and 1. Calibration adds a multiple of
    the result to the log odds, so that confident estimates get the most correction."""
    return odds - odds.clip(-1, 1) / 2


def situations(games: Array, rows: Array) -> tuple[Array, Array, Array]:
    """Describe the player to move in each game, for looking up a `Calibration`: the moves it has
    made this deal, 1 if it is the dealer, and the points that [pone, dealer] need to win."""
    movers, dealers = games["to_move"][rows], games["dealer"][rows]
    stages = np.where(games["phase"][rows] == DISCARD, 0, 5 - games["left"][rows, movers])
    scores = games["scores"][rows[:, None], np.stack([1 - dealers, dealers], axis=1)]
    return stages, (movers == dealers).astype(int), games["target"][rows, None] - scores
