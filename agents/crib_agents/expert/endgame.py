"""Values each card that can be laid, as a best response to the expert's own play.

The search follows all the opponent's possible hands down the public tree. Our own later choices are
made for all those hands together, so they never use hidden cards. Values are counted down from the
best possible result, so a partial sum is an upper bound, and most lines are pruned.
"""

from collections.abc import Callable
from functools import lru_cache, partial
from typing import NamedTuple

import numpy as np

from crib_agents.expert.beliefs import BELIEF, END, Evidence, believe, thin
from crib_agents.expert.position import (
    ANY_NEED,
    fetch_weights,
    kept_by_mover,
    needs_of,
    plain_chances,
    race_of,
)
from crib_agents.expert.tables import Tables
from crib_agents.pegging.hands import DEALER, HANDS, ORDERS, PONE, hand_of, without_rank
from crib_agents.pegging.tree import (
    GO,
    NO_LINE,
    OFF_TREE,
    PLAYS,
    POSITION,
    actions_of,
    follow,
    locate,
    take,
)
from crib_env.arrays import Array
from crib_env.core.cards import JACK_RANK_INDEX, NO_CARD, lowest_bit
from crib_env.core.cribbage.rules import unseen_by
from crib_env.core.kernel import Struct, flag, kernel
from crib_env.core.pegging import NOBODY
from crib_env.core.scoring import NO_RANK, RANK_POINTS, SHAPE_STARTS, SHAPES, score_hand

TIE = 1e-9
"""Values this close are equal."""
_NEAR_END = 20
"""If either player needs this many points or fewer, the opponent may be searching as well."""
_DOUBT, _DOUBT_NEAR_END = 0.002, 0.1
_BEST_MARGIN = 64.0
_DEPTH = 2 * PLAYS + 2
_MOST_BELIEFS = 1 << 14
"""The most beliefs that a search holds at once.

That is 1,820 hands at the root, 13 × (455 + 91 + 13 + 1) after the opponent's cards, and 455 after
each go.
"""
_FRAME = np.dtype(
    [
        ("hand", "i8"),  # The searcher's own hand.
        ("beliefs", "i8"),  # Where the list of the opponent's possible hands starts.
        ("free", "i8"),  # The first belief not in use.
        ("pending", "i8"),  # A bit for each action still to try.
        ("action", "i8"),
        ("value", "f8"),
        ("floor", "f8"),  # The pruning bound: a value this low changes no earlier choice.
        ("after", "i8", (GO + 1,)),  # By opponent's action: its possible hands that would take it.
    ]
)


class SearchTables(NamedTuple):
    nodes: Array
    strategy: Array
    priors: Array
    """Prior weights of the opponent's hands, by [pone's need, dealer's need, role, hand]."""
    before_crib: Array


class _Scratch(NamedTuple):
    history: Array
    path: Array
    frames: Array
    beliefs: Array
    spare: Array


class _Goal(NamedTuple):
    """What the search maximises. The needs are those at the start of the pegging."""

    role: int
    to_win: bool
    need: int
    other_need: int
    show: int
    starter: int
    """The starter's rank, or NO_RANK."""


@lru_cache(4)
def search_tables(tables: Tables) -> SearchTables:
    keeps = tables.races.keeps.copy()
    keeps[0, 0] = tables.keep_distribution.keeps
    priors = keeps / ORDERS
    return SearchTables(tables.nodes, tables.strategy, priors, tables.wins.before_crib)


def value_cards(
    tables: Tables, games: Array, rows: Array, to_win: Array, most_hands: Array
) -> Array | None:
    """Return, by [row, rank], the chance of winning or else the margin in the rest of the pegging.

    A rank that cannot be laid has -inf. If `most_hands` is under HANDS, the search samples that
    many of the opponent's hands, and only the best ranks' values are exact. The result is None if a
    position is impossible.
    """
    values = np.empty((len(rows), 13))
    return values if searcher(tables, games, rows, to_win, most_hands, values)() else None


def searcher(
    tables: Tables, games: Array, rows: Array, to_win: Array, most_hands: Array, values: Array
) -> Callable[[], bool]:
    """Return a call that fills `values` as `value_cards` does, and says whether it could."""
    positions = np.empty((2, _DEPTH), POSITION)
    frames, beliefs = np.empty(_DEPTH, _FRAME), np.empty(_MOST_BELIEFS, BELIEF)
    scratch = _Scratch(positions[0], positions[1], frames, beliefs, np.empty((2, SHAPES)))
    asked = games, rows, to_win, most_hands
    return partial(_value_cards, search_tables(tables), *asked, scratch, values)


@kernel
def _value_cards(
    tables: SearchTables,
    games: Array,
    rows: Array,
    to_win: Array,
    most_hands: Array,
    scratch: _Scratch,
    values: Array,
) -> bool:
    nodes, strategy, history, path, frames = tables.nodes, tables.strategy, *scratch[:3]
    for k in range(len(rows)):
        game = games[rows[k]]
        for rank in range(13):
            values[k, rank] = -np.inf
        if locate(nodes, game, history) == NO_LINE:
            return False
        goal, evidence = _read(tables, game, history[PLAYS], to_win[k])
        count = believe(nodes, strategy, game, history, evidence, scratch.spare, scratch.beliefs)
        if not count:
            return False
        path[0], frames[0].hand = history[PLAYS], hand_of(game.hands[game.to_move])
        frames[0].free = thin(scratch.beliefs, count, most_hands[k])
        frames[0].beliefs = frames[0].free - 1
        if not goal.to_win:
            path[0].pegged[PONE] = path[0].pegged[DEALER] = 0
        depth, arriving, quick, frames[0].floor = 0, True, most_hands[k] < HANDS, -np.inf
        while arriving or depth > 0 or frames[0].pending:
            here, frame = path[depth], frames[depth]
            if arriving:
                # A sampled search skips the strategy for third cards, since reading it would double
                # its time.
                if quick and here.left[1 - goal.role] <= 2:
                    here.node = OFF_TREE
                if depth > 0 and (_is_over(here, goal) or max(here.left[0], here.left[1]) < 2):
                    frame.pending = 0
                    frame.value = _play_out(tables.before_crib, path, depth, frame, scratch, goal)
                elif here.to_move == goal.role:
                    frame.pending, frame.value = actions_of(here, frame.hand), -np.inf
                else:
                    _sort_replies(nodes, strategy, here, frame, scratch, goal)
            arriving = frame.pending != 0
            if arriving:
                action = frame.action = lowest_bit(frame.pending)
                frame.pending &= frame.pending - 1
                depth += 1
                below = frames[depth]
                below.hand, below.beliefs, below.free = frame.hand, frame.beliefs, frame.free
                if here.to_move != goal.role:
                    below.beliefs, below.floor = frame.after[action], frame.floor - frame.value
                else:
                    below.floor = max(frame.floor, frame.value)
                    if depth == 1:
                        below.floor = below.floor - 2 * TIE if quick else -np.inf
                    if action != GO:
                        below.hand = without_rank(here.left[goal.role], frame.hand, action)
                path[depth] = here
                follow(nodes, path[depth], action)
            else:
                depth -= 1
                above, own = frames[depth], path[depth].to_move == goal.role
                above.value = max(above.value, frame.value) if own else above.value + frame.value
                if depth == 0:
                    values[k, above.action] = frame.value + (1 if goal.to_win else _BEST_MARGIN)
                elif above.value >= 0 if own else above.value <= above.floor:
                    above.pending = 0
    return True


@kernel
def _read(tables: SearchTables, game: Struct, here: Struct, to_win: bool) -> tuple[_Goal, Evidence]:
    """Read a game's position for the search.

    A search for points ignores starter, discards and score.
    """
    role, seat = here.to_move, game.to_move
    if not to_win:
        unseen = game.deck & ~(game.hands[seat] | game.laid)
        evidence = Evidence(tables.priors[0, 0, 1 - role], unseen, ANY_NEED, _DOUBT)
        return _Goal(role, to_win, ANY_NEED, ANY_NEED, 0, NO_RANK), evidence
    need, other_need = needs_of(game)
    doubt = _DOUBT_NEAR_END if min(need, other_need) <= _NEAR_END else _DOUBT
    need, other_need = need + here.pegged[role], other_need + here.pegged[1 - role]
    starter = NO_RANK if game.starter == NO_CARD else game.starter >> 2
    heels = 2 if starter == JACK_RANK_INDEX else 0
    race = race_of(role, need + heels * (role == DEALER), other_need + heels * (role == PONE))
    evidence = Evidence(tables.priors[race][1 - role], unseen_by(game, seat), other_need, doubt)
    show = score_hand(kept_by_mover(game), game.starter, flag(False))
    return _Goal(role, to_win, need, other_need, show, starter), evidence


@kernel
def _is_over(here: Struct, goal: _Goal) -> bool:
    own, other = here.pegged[goal.role], here.pegged[1 - goal.role]
    return (here.to_move == NOBODY) | (own >= goal.need) | (other >= goal.other_need)


@kernel
def _sort_replies(
    nodes: Array, strategy: Array, here: Struct, frame: Struct, scratch: _Scratch, goal: _Goal
) -> None:
    """List the beliefs that remain after each action of the other player."""
    cards, need = here.left[here.to_move], goal.other_need - here.pegged[here.to_move]
    odds, at, pending, free = scratch.spare[1], frame.beliefs, 0, frame.free
    fetch_weights(nodes, strategy, here)
    while at != END:
        belief = scratch.beliefs[at]
        options = actions_of(here, belief.hand)
        plain_chances(nodes, strategy, here, belief.hand, options, need, odds)
        while options:
            action = lowest_bit(options)
            options &= options - 1
            if odds[action]:
                new = scratch.beliefs[free]
                new.weight, new.earlier = belief.weight * odds[action], belief.earlier
                new.hand = belief.hand if action == GO else without_rank(cards, belief.hand, action)
                new.next = frame.after[action] if pending >> action & 1 else END
                frame.after[action], pending, free = free, pending | 1 << action, free + 1
        at = belief.next
    frame.pending, frame.free, frame.value = pending, free, 0.0


@kernel
def _play_out(
    before_crib: Array, path: Array, depth: int, frame: Struct, scratch: _Scratch, goal: _Goal
) -> float:
    """The value of a position in which nobody has a choice left, summed over the beliefs."""
    value, at, end = 0.0, frame.beliefs, path[depth + 1]
    while at != END and value > frame.floor:
        belief = scratch.beliefs[at]
        path[depth + 1] = path[depth]
        while not _is_over(end, goal):
            hand = frame.hand if end.to_move == goal.role else belief.hand
            take(end, lowest_bit(actions_of(end, hand)))
        own, other = end.pegged[goal.role], end.pegged[1 - goal.role]
        need, other_need = goal.need - own, goal.other_need - other
        if not goal.to_win:
            value -= belief.weight * (_BEST_MARGIN - own + other)
        elif other_need <= 0:
            value -= belief.weight
        elif need > 0:
            other_show = RANK_POINTS[SHAPE_STARTS[4] + belief.earlier, goal.starter]
            need, other_need = max(need - goal.show, 0), max(other_need - other_show, 0)
            pones = before_crib[(need, other_need) if goal.role == PONE else (other_need, need)]
            value -= belief.weight * (1 - pones if goal.role == PONE else pones)
        at = belief.next
    return value
