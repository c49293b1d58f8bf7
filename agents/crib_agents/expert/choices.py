"""The expert's moves, and their values, in each game of a batch."""

from collections.abc import Callable
from functools import cache, partial

import numpy as np

from crib_agents.expert import discards, endgame
from crib_agents.expert.discards import POINTS, TOTALS, WIN, discard_tables
from crib_agents.expert.position import (
    ANY_NEED,
    PEGS_OUT,
    UNSOLVED,
    kept_by_mover,
    needs_of,
    plain_chances,
)
from crib_agents.expert.tables import Tables
from crib_agents.pegging.hands import HANDS, hand_of
from crib_agents.pegging.tree import GO, IMPOSSIBLE, NO_LINE, PLAYS, POSITION, locate, pick
from crib_env.arrays import Array
from crib_env.checks import CribError
from crib_env.core.cards import lowest_bit
from crib_env.core.cribbage.rules import DISCARD, LAY_RANK, legal
from crib_env.core.kernel import Struct, flag, kernel
from crib_env.core.rng import fraction, next_random
from crib_env.core.scoring import score_hand
from crib_env.core.single import bound

SEARCH_WITHIN = np.array([0, 0, 20, 20, 9])
"""Search replaces the solved strategy only if someone needs this few points, by cards held."""
SEARCH_STAKE = np.array([0, 0, 0.1, 0.15, 0.3])
"""By cards held: the least `_stake` at which that search is worth its time."""
SEARCH_HANDS = np.array([0, 0, 46, 32, 24])
"""By cards held: how many of the other player's possible hands such a search samples."""
CLOSE_RACE = 12
"""With both players this near the end, every choice is searched, over far more hands."""
RACE_HANDS = np.array([0, 0, 91, 96, 144])
"""By cards held: the hands sampled in a close race. With few, the search overfits its sample."""

_CONTENDERS = 4.0
"""Far from the end, a discard that loses more points than this is never the best."""
_SWING = 4
"""The number of pegging points that `_stake` supposes either player to gain."""
_TIE_BREAK = 1e-6
"""The win probability that a point is worth in a tie-break, for games already decided."""
_SURE = 1 - 1e-15


def value_discards(tables: Tables, games: Array, rows: Array, within: float = np.inf) -> Array:
    """Return the values of all discards, by [row, kind of value, discard]."""
    values, scratch = np.empty((len(rows), 5, 15)), np.empty((2, TOTALS))
    if not discards.value_discards(discard_tables(tables), games, rows, within, scratch, values):
        raise CribError("a player discards from six cards")
    return values


def value_cards(tables: Tables, games: Array, rows: Array, to_win: bool) -> Array:
    """Return each card's value by [row, rank], searching all of the opponent's hands."""
    return _search(tables, games, rows, np.full(len(rows), to_win), np.full(len(rows), HANDS))


def chances_of_winning(tables: Tables, games: Array, rows: Array, discarding: bool) -> Array:
    """Return calibrated win probabilities by [row, discard or rank], with 0 for an illegal rank."""
    if discarding:
        chances = value_discards(tables, games, rows)[:, WIN]
    else:
        chances = value_cards(tables, games, rows, True).clip(0, 1)
    stages, roles, needs = situations(games, rows)
    shifts, stretches = tables.calibration
    at = np.minimum(stages, len(shifts) - 1), roles, *needs.clip(0, shifts.shape[-1] - 1).T
    return calibrated(chances, shifts[at][:, None], stretches[at][:, None])


def calibrated(chances: Array, shifts: Array, stretches: Array) -> Array:
    """Apply the coefficients of a `Calibration`. A certainty stays as it is."""
    unsure = (chances > 0) & (chances < 1)
    odds = 2 * np.arctanh(np.where(unsure, 2 * chances.astype(float) - 1, 0).clip(-_SURE, _SURE))
    fitted = odds + shifts + stretches * confidence(odds)
    return np.where(unsure, (1 + np.tanh(fitted / 2)) / 2, chances)


def confidence(odds: Array) -> Array:
    """Return the part of some log odds that calibration rescales. Confident estimates err most."""
    return odds - odds.clip(-1, 1) / 2


def situations(games: Array, rows: Array) -> tuple[Array, Array, Array]:
    """By row: how many moves the mover has made in the deal, their role, and both roles' needs."""
    movers, dealers = games["to_move"][rows], games["dealer"][rows]
    stages = np.where(games["phase"][rows] == DISCARD, 0, 5 - games["left"][rows, movers])
    scores = games["scores"][rows[:, None], np.stack([1 - dealers, dealers], axis=1)]
    return stages, (movers == dealers).astype(int), games["target"][rows, None] - scores


def best_discards(tables: Tables, games: Array, rows: Array, to_win: bool) -> Array:
    actions = np.empty(len(rows), np.int64)
    _pick_discards(value_discards(tables, games, rows, _CONTENDERS), to_win, actions)
    return actions


@kernel
def _pick_discards(values: Array, to_win: bool, actions: Array) -> None:
    for k in range(len(actions)):
        most = -np.inf
        for action in range(15):
            worth = to_win * values[k, WIN, action] + _TIE_BREAK * values[k, POINTS, action]
            if worth > most:
                most, actions[k] = worth, action


def card_chances(tables: Tables, games: Array, rows: Array, to_win: bool) -> Array:
    """Return the probability that the expert lays each rank, by [row, rank]."""
    odds, history = np.empty((len(rows), GO + 1)), np.empty(PLAYS + 1, POSITION)
    near_end, most_hands = np.empty(len(rows), bool), np.empty(len(rows), np.int64)
    if not _plan(*_plan_tables(tables), games, rows, to_win, history, odds, near_end, most_hands):
        raise CribError(IMPOSSIBLE)
    if len(at := np.flatnonzero(most_hands)):
        values = _search(tables, games, rows[at], near_end[at], most_hands[at])
        _follow_search(values, at, odds)
    return odds[:, :GO]


@kernel
def _follow_search(values: Array, searched: Array, odds: Array) -> None:
    """Give the probability of each card that the search finds worse to the first best card."""
    for k in range(len(searched)):
        best, moved, chances = 0, 0.0, odds[searched[k]]
        for rank in range(GO):
            best = rank if values[k, rank] > values[k, best] else best
        for rank in range(GO):
            if values[k, rank] + endgame.TIE < values[k, best]:
                moved, chances[rank] = moved + chances[rank], 0.0
        chances[best] += moved


def row_chooser(tables: Tables, games: Array, to_win: bool) -> Callable[[int, int, int], int]:
    """Return a function that gives the expert's action in one row of `games`.

    It calls the same kernels as a batch does, but with arguments that are prepared only once.
    """
    rows, actions = np.zeros((2, 1), np.int64)
    values, scratch = np.empty((1, 5, 15)), np.empty((2, TOTALS))
    weighed = discard_tables(tables), games, rows, _CONTENDERS, scratch, values
    weigh = bound(discards.value_discards, *weighed)
    pick_best = bound(_pick_discards, values, to_win, actions)
    # The strategy is large, so it is loaded only when a card is to be laid.
    card_chooser = cache(partial(_card_chooser, tables, games, rows, to_win, actions))
    phases, asked, action = games["phase"].data, rows.data, actions.data

    def choose(row: int, seat: int, serial: int) -> int:
        asked[0] = row
        if phases[row] != DISCARD:
            card_chooser()()
            return LAY_RANK + action[0]
        weigh()
        pick_best()
        return action[0]

    return choose


def _card_chooser(
    tables: Tables, games: Array, rows: Array, to_win: bool, ranks: Array
) -> Callable[[], None]:
    """Return a call that writes the rank to lay, in the one row that `rows` then holds."""
    (most_hands, first), near_end = np.zeros((2, 1), np.int64), np.zeros(1, bool)
    odds, searched = np.zeros((1, GO + 1)), np.empty((1, 13))
    planned = to_win, np.empty(PLAYS + 1, POSITION), odds, near_end, most_hands
    plan = bound(_plan, *_plan_tables(tables), games, rows, *planned)
    search = endgame.searcher(tables, games, rows, near_end, most_hands, searched)
    draw, searches = bound(draw_ranks, games, rows, odds[:, :GO], ranks), most_hands.data

    def choose() -> None:
        if not plan() or (searches[0] and not search()):
            raise CribError(IMPOSSIBLE)
        if searches[0]:
            _follow_search(searched, first, odds)
        draw()

    return choose


@kernel
def draw_ranks(games: Array, rows: Array, odds: Array, ranks: Array) -> None:
    """Draw a rank by `card_chances`. A card with no alternative uses no random number."""
    for k in range(len(rows)):
        options = legal(games[rows[k]]) >> LAY_RANK
        ranks[k] = lowest_bit(options)
        if options & (options - 1):
            ranks[k] = pick(options, odds[k], fraction(next_random(games[rows[k]])))


def _plan_tables(tables: Tables) -> tuple[Array, Array, Array]:
    return tables.nodes, tables.strategy, tables.wins.before_show


def _search(tables: Tables, games: Array, rows: Array, to_win: Array, most_hands: Array) -> Array:
    values = endgame.value_cards(tables, games, rows, to_win, most_hands)
    if values is None:
        raise CribError(IMPOSSIBLE)
    return values


@kernel
def _plan(
    nodes: Array,
    strategy: Array,
    before_show: Array,
    games: Array,
    rows: Array,
    to_win: bool,
    history: Array,
    odds: Array,
    near_end: Array,
    most_hands: Array,
) -> bool:
    """Write each row's move probabilities before search, and whether and how widely to search."""
    for k in range(len(rows)):
        game, here = games[rows[k]], history[PLAYS]
        options, near_end[k], most_hands[k] = legal(game) >> LAY_RANK, False, 0
        for rank in range(GO + 1):
            odds[k, rank] = 0.0
        if options and options & (options - 1) == 0:
            odds[k, lowest_bit(options)] = 1.0
            continue
        if locate(nodes, game, history) == NO_LINE:
            return False
        need, other_need = needs_of(game) if to_win else (ANY_NEED, ANY_NEED)
        hand, cards = hand_of(game.hands[game.to_move]), here.left[here.to_move]
        source = plain_chances(nodes, strategy, here, hand, options, need, odds[k])
        if source != PEGS_OUT and max(need, other_need) <= CLOSE_RACE:
            near_end[k], most_hands[k] = True, RACE_HANDS[cards]
            continue
        if source != PEGS_OUT and min(need, other_need) <= SEARCH_WITHIN[cards]:
            stake = _stake(before_show[here.to_move], game, need, other_need)
            near_end[k] = stake >= SEARCH_STAKE[cards]
        if near_end[k] or source == UNSOLVED:
            most_hands[k] = SEARCH_HANDS[cards]
    return True


@kernel
def _stake(before_show: Array, game: Struct, need: int, other_need: int) -> float:
    """Return how much the mover's win probability depends on who pegs the next `_SWING` points."""
    short = need - score_hand(kept_by_mover(game), game.starter, flag(False))
    with_them = before_show[max(short - _SWING, 0), other_need] if need > _SWING else 1.0
    without = before_show[max(short, 0), other_need - _SWING] if other_need > _SWING else 0.0
    return with_them - without
