"""Reward shaping for `credit = "win"`: rewards are changes in the probability of winning.

An episode is one two-player deal. The expert's table gives the win probability at the deal's final
score. As with `reward="expected"`, a discard's reward is its value averaged over the starters,
minus that of the best discard in hindsight. Pegging is rewarded as it happens.
"""

from typing import Any

import numpy as np

from crib_agents.expert.tables import LARGEST_NEED, load_tables
from crib_env.arrays import Array
from crib_env.core.bits import set_bits
from crib_env.core.cards import FULL_DECK_BITS, popcount, throw_count, thrown_by
from crib_env.core.cribbage.rules import DISCARD, SOURCES
from crib_env.core.kernel import Struct, kernel
from crib_env.core.scoring import score_hand
from crib_env.engine import Episodes

WIN_IN_POINTS = 40.0
"""Win probabilities are multiplied by this, so that rewards are about as large as points."""
_PEGGING, _HEELS = SOURCES.index("pegging"), SOURCES.index("heels")


class WinShaping(Episodes):
    def __init__(self, *args: Any, **arguments: Any) -> None:
        super().__init__(*args, **arguments)
        self._odds, self._worth = load_tables().wins.before_deal, np.zeros(self.n)
        """The win probability table, and each game's latest win probability * `WIN_IN_POINTS`."""

    def arrays(self) -> dict[str, Array]:
        return super().arrays() | {"worth": self._worth}

    def restart(self, rows: Array, *args: Any, **arguments: Any) -> None:
        super().restart(rows, *args, **arguments)
        # NaN marks a new game, whose starting win probability is computed at its first step.
        self._worth[rows] = np.nan

    def step(
        self, actions: Any, rows: Array | None = None, out: Array | None = None
    ) -> tuple[Array, Array, Array]:
        games = self.batch.games
        discarding = games["phase"] == DISCARD
        observations, rewards, illegal = super().step(actions, rows, out)
        rows, rewards = self.batch.rows if rows is None else rows, rewards.copy()
        _put_rewards(games, rows, discarding, self._odds, self._worth, rewards)
        return observations, rewards, illegal


@kernel
def _put_rewards(
    games: Array, rows: Array, discarding: Array, odds: Array, worth: Array, rewards: Array
) -> None:
    for row in rows:
        game = games[row]
        credit = _regret(game, odds) if discarding[row] else 0.0
        if np.isnan(worth[row]):
            worth[row] = _outcome(game, game.thrown[0], game.starter, False, odds)
        now = _outcome(game, game.thrown[0], game.starter, True, odds)
        rewards[row], worth[row] = credit + now - worth[row], now


@kernel
def _regret(game: Struct, odds: Array) -> float:
    """Return the chosen discard's value minus the best discard's, averaged over the starters."""
    hand, chosen, best = game.kept[0] | game.thrown[0], 0.0, -np.inf
    starters = FULL_DECK_BITS ^ game.crib ^ game.kept[0] ^ game.kept[1]
    for action in range(throw_count(hand)):
        thrown, total = thrown_by(hand, action), 0.0
        for starter in set_bits(starters):
            total += _outcome(game, thrown, starter, False, odds)
        chosen, best = total if thrown == game.thrown[0] else chosen, max(best, total)
    return (chosen - best) / popcount(starters)


@kernel
def _outcome(game: Struct, thrown: int, starter: int, with_pegging: bool, odds: Array) -> float:
    """Return seat 0's scaled win probability if it threw `thrown` and the hands were shown now."""
    hand = score_hand(game.kept[0] ^ game.thrown[0] ^ thrown, starter, False)
    crib = score_hand(game.crib ^ game.thrown[0] ^ thrown, starter, True)
    other_hand = score_hand(game.kept[1], starter, False)
    own, other = _points_to_go(game, 0, with_pegging), _points_to_go(game, 1, with_pegging)
    if game.dealer == 0:
        return WIN_IN_POINTS * (1 - _pones_chance(odds, other, own, other_hand, hand + crib))
    return WIN_IN_POINTS * _pones_chance(odds, own, other, hand, other_hand + crib)


@kernel
def _points_to_go(game: Struct, seat: int, with_pegging: bool) -> int:
    tally = game.tally[seat, int(seat == game.dealer)]
    pegged = tally[_PEGGING] + tally[_HEELS] if with_pegging else 0
    return game.target - game.start_scores[seat] - pegged


@kernel
def _pones_chance(odds: Array, pone: int, dealer: int, pones_show: int, dealers_show: int) -> float:
    """Return the pone's win probability, from each player's points to go and points in the show."""
    if dealer > 0 and pone <= pones_show:
        return 1.0
    if dealer <= dealers_show:
        return 0.0
    return 1 - odds[min(dealer - dealers_show, LARGEST_NEED), min(pone - pones_show, LARGEST_NEED)]
