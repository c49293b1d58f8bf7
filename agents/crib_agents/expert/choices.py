"""Chooses the expert's move in each game of a batch, and decides when that needs a search."""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from crib_agents.expert.discards import (
    POINTS,
    TOTALS,
    WIN,
    DiscardTables,
    discard_tables,
    value_discards,
)
from crib_agents.expert.endgame import SEARCH, TIE, SearchTables, search_from, search_tables
from crib_agents.expert.position import (
    ANY_NEED,
    PEGS_OUT,
    UNSOLVED,
    movers_show,
    needs_of,
    plain_chances,
)
from crib_agents.expert.tables import Tables
from crib_agents.pegging.hands import hand_of
from crib_agents.pegging.tree import IMPOSSIBLE, NO_LINE, PLAYS, locate, pick
from crib_env.arrays import Array
from crib_env.checks import CribError
from crib_env.core.bits import set_bits
from crib_env.core.cards import lowest_bit, popcount
from crib_env.core.cribbage.rules import DISCARD, LAY_CARD, LAY_RANK, legal
from crib_env.core.kernel import Struct, bound, kernel
from crib_env.core.rng import fraction, next_random

# The next four arrays are indexed by the number of cards that the expert holds.
SEARCH_WITHIN = np.array([0, 0, 20, 20, 9])
"""A search overrides the stored pegging strategy only if a player is this few points from a win."""
SEARCH_STAKE = np.array([0, 0, 0.1, 0.15, 0.3])
"""The next few points must also swing the win probability by this much, to justify a search."""
SEARCH_HANDS = np.array([0, 0, 46, 32, 24])
"""The number of the opponent's possible hands that a search samples."""
RACE_HANDS = np.array([0, 0, 91, 96, 144])
"""The number of hands sampled in a close race (see CLOSE_RACE), where a small sample overfits."""
CLOSE_RACE = 12
"""If both players need at most this many points, SEARCH_WITHIN and SEARCH_STAKE are ignored."""

_CONTENDERS = 4.0
"""Far from the game's end, a discard more than this many points below the best is ruled out."""
_SWING = 4
"""`_stake` compares the win probabilities after either player pegs this many points."""
_TIE_BREAK = 1e-6
"""A point is worth this much win probability, so that a decided game is still played for points."""
_CHOICE = np.dtype([("row", "i8"), ("action", "i8"), ("odds", "f8", (LAY_CARD,))])


class Choices:
    """Works out the expert's move, and each action's probability, in the given rows of `games`.

    `discard` and `lay` can be called again as the games go on, which updates `actions`. Only the
    first call gives valid `odds`, since they are not cleared in between.
    If `draws` is false, no card is sampled from the probabilities, so no random state changes.
    """

    def __init__(
        self, tables: Tables, games: Array, rows: Array, to_win: bool, draws: bool
    ) -> None:
        self._choices = choices = np.zeros(len(rows), _CHOICE)
        self.rows, self.actions, self.odds = choices["row"], choices["action"], choices["odds"]
        self.rows[:] = rows
        self._tables, self._games, self._to_win, self._draws = tables, games, to_win, draws

    def decide(self) -> tuple[Array, Array]:
        """Return the `actions` and `odds` of all the rows, whether they discard or peg."""
        discarding = self._games["phase"][self.rows] == DISCARD
        if discarding.any():
            self.discard()
        if not discarding.all():
            self.lay()
        return self.actions.copy(), self.odds.copy()

    @cached_property
    def discard(self) -> Callable[[], None]:
        tables, scratch = discard_tables(self._tables), (np.empty((2, TOTALS)), np.empty((5, 15)))
        return bound(_discard, tables, self._games, self._to_win, self._choices, *scratch)

    @cached_property
    def lay(self) -> Callable[[], None]:
        """A function that picks the cards to lay. It is made lazily, as it loads a large table."""
        tables, scratch = search_tables(self._tables), np.empty(1, SEARCH)
        return bound(_lay, tables, self._games, self._to_win, self._choices, self._draws, scratch)


@kernel
def _discard(
    tables: DiscardTables, games: Array, to_win: bool, choices: Array, scratch: Array, values: Array
) -> None:
    for k in range(len(choices)):
        choice, game, most = choices[k], games[choices[k].row], -np.inf
        if game.phase == DISCARD:
            value_discards(tables, game, _CONTENDERS, scratch, values)
            for action in range(15):
                worth = to_win * values[WIN, action] + _TIE_BREAK * values[POINTS, action]
                if worth > most:
                    most, choice.action = worth, action
            choice.odds[choice.action] = 1.0


@kernel
def _lay(
    tables: SearchTables, games: Array, to_win: bool, choices: Array, draws: bool, searches: Array
) -> None:
    for k in range(len(choices)):
        choice, game = choices[k], games[choices[k].row]
        if game.phase == DISCARD:
            continue
        ranks, odds = legal(game) >> LAY_RANK, choice.odds[LAY_RANK:]
        if popcount(ranks) == 1:  # A forced move must not use up a random number.
            choice.action, odds[lowest_bit(ranks)] = LAY_RANK + lowest_bit(ranks), 1.0
            continue
        _weigh_cards(tables, game, to_win, searches[0], odds)
        if draws:
            choice.action = LAY_RANK + pick(ranks, odds, fraction(next_random(game)))


@kernel
def _weigh_cards(
    tables: SearchTables, game: Struct, to_win: bool, search: Struct, odds: Array
) -> None:
    """Write the probability that the expert lays each rank."""
    if locate(tables.nodes, game, search.history) == NO_LINE:
        raise CribError(IMPOSSIBLE)
    here, hand = search.history[PLAYS], game.hands[game.to_move]
    need, other_need = needs_of(game) if to_win else (ANY_NEED, ANY_NEED)
    for rank in range(13):
        odds[rank] = 0.0
    source, ranks = plain_chances(tables.nodes, tables.strategy, here, hand_of(hand), need, odds)
    if source == PEGS_OUT:
        return
    cards, is_close = popcount(hand), max(need, other_need) <= CLOSE_RACE
    for_the_game = is_close or (
        min(need, other_need) <= SEARCH_WITHIN[cards]
        and _stake(tables.before_show[here.to_move], game, need, other_need) >= SEARCH_STAKE[cards]
    )
    if for_the_game or source == UNSOLVED:
        most_hands = RACE_HANDS[cards] if is_close else SEARCH_HANDS[cards]
        search_from(tables, game, for_the_game, most_hands, search)
        _prefer_best(search.values, ranks, odds)


@kernel
def _prefer_best(values: Array, ranks: int, odds: Array) -> None:
    """Give the best rank all the probability that `odds` puts on the worse ranks in `ranks`."""
    best, moved = 0, 0.0
    for rank in range(13):
        best = rank if values[rank] > values[best] else best
    for rank in set_bits(ranks):
        if values[rank] + TIE < values[best]:
            moved, odds[rank] = moved + odds[rank], 0.0
    odds[best] += moved


@kernel
def _stake(before_show: Array, game: Struct, need: int, other_need: int) -> float:
    """Return how much the win probability depends on who pegs the next `_SWING` points."""
    short = need - movers_show(game)
    with_them = before_show[max(short - _SWING, 0), other_need] if need > _SWING else 1.0
    without = before_show[max(short, 0), other_need - _SWING] if other_need > _SWING else 0.0
    return with_them - without
