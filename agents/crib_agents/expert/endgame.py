"""The value of each card that can be laid: a best response to the solved strategy.

Unlike the solved game, this search knows the starter, one's own discards and the score. It
believes in each hand that the other player may hold, by how readily it is kept and would have been
played as seen. One's own later choices are made for all such hands together, never for each alone.
"""

from typing import NamedTuple, Self

import numpy as np

from crib_agents.expert.tables import Tables
from crib_agents.expert.win_table import needs_of, role_of
from crib_agents.pegging.hands import (
    DEALER,
    HANDS,
    PONE,
    SIZES,
    hand_of,
    playable,
    ways_to_hold,
    with_rank,
    without_rank,
)
from crib_agents.pegging.tree import GO, POSITION, actions_of, chances, follow, start
from crib_env.core.cards import NO_CARD, lowest_bit, popcount
from crib_env.core.cribbage.rules import unseen_by
from crib_env.core.kernel import Array, Struct, flag, integer, kernel
from crib_env.core.pegging import NOBODY, ranks_that_fit
from crib_env.core.scoring import NO_RANK, RANK_POINTS, SHAPE_STARTS, score_hand

DOUBT = 0.1
"""The share of the other player's past choices that beliefs put down to play unlike ours."""
_DEPTH = 18
_BELIEF = np.dtype([("weight", "f8"), ("hand", "i4"), ("show", "i4")], align=True)
_FRAME = np.dtype(
    [(name, "i8") for name in ("hand", "level", "beliefs", "pending", "action")] + [("value", "f8")]
)


class Workspace(NamedTuple):
    """Room for a search, by depth."""

    path: Array
    frames: Array
    """One's own hand, which beliefs apply and how many, the actions, and the value so far."""
    beliefs: Array
    """Hands that the other player may still hold, and what each will score in the show."""
    odds: Array
    history: Array
    """The positions of this deal at which a card was laid."""

    @classmethod
    def new(cls) -> Self:
        path, history = np.zeros((2, _DEPTH), POSITION)
        beliefs = np.zeros((_DEPTH, HANDS), _BELIEF)
        return cls(path, np.zeros(_DEPTH, _FRAME), beliefs, np.zeros(GO + 1), history)


@kernel
def locate(nodes: Array, game: Struct, space: Workspace) -> None:
    """Replay the deal so far, leaving the present position in `space.path[0]`."""
    here = space.path[0]
    start(here)
    for play in range(game.n_plays):
        rank = int(game.plays[play, 1]) >> 2
        _say_gos(nodes, here, role_of(game, int(game.plays[play, 0])), rank)
        space.history[play] = here
        follow(nodes, here, rank)
    while here.to_move != role_of(game, game.to_move) or here.count != game.count:
        follow(nodes, here, integer(GO))
    here.pegged[PONE] = here.pegged[DEALER] = 0


@kernel
def _say_gos(nodes: Array, here: Struct, role: int, rank: int) -> None:
    """The gos that must have come before `role` could lay `rank`."""
    while here.to_move != role or rank >= ranks_that_fit(here.count):
        follow(nodes, here, integer(GO))


@kernel
def value_cards(
    tables: Tables, game: Struct, space: Workspace, to_win: bool, most_hands: int, values: Array
) -> None:
    """After `locate`, write the value of each playable rank: the chance of winning, or the
    margin in the rest of the pegging. Beliefs in more than `most_hands` hands are thinned."""
    frames, path = space.frames, space.path
    role = path[0].to_move
    need, other_need = needs_of(game, game.to_move)
    show = score_hand(game.kept[game.to_move], game.starter, flag(False))
    frames[0].hand, frames[0].level = hand_of(game.hands[game.to_move]), 0
    frames[0].beliefs = _thin(space.beliefs[0], _believe(tables, game, space), most_hands)
    depth = 0
    _open(space, depth, role)
    while depth > 0 or frames[0].pending:
        frame = frames[depth]
        if frame.pending:
            _take_next(tables, space, depth, role)
            here, below = path[depth + 1], frames[depth + 1]
            out = to_win and (here.pegged[role] >= need or here.pegged[1 - role] >= other_need)
            if below.beliefs and here.to_move != NOBODY and not out:
                depth += 1
                _open(space, depth, role)
                continue
            value = 0.0
            for k in range(below.beliefs):
                belief = space.beliefs[below.level, k]
                own, other = here.pegged[role], here.pegged[1 - role]
                worth = float(own - other)
                if to_win:
                    worth = _chance(tables, role, need - own, other_need - other, show, belief.show)
                value += belief.weight * worth
        else:
            value = frame.value
            depth -= 1
            frame = frames[depth]
        frame.value = (
            max(frame.value, value) if path[depth].to_move == role else frame.value + value
        )
        if depth == 0:
            values[frame.action] = value


@kernel
def _chance(
    tables: Tables, role: int, need: int, other_need: int, show: int, other_show: int
) -> float:
    if need <= 0 or other_need <= 0:
        return 1.0 if need <= 0 else 0.0
    own, other = max(need - show, 0), max(other_need - other_show, 0)
    before_crib = tables.wins.before_crib
    return before_crib[own, other] if role == PONE else 1 - before_crib[other, own]


@kernel
def _open(space: Workspace, depth: int, role: int) -> None:
    here, frame = space.path[depth], space.frames[depth]
    if here.to_move == role:
        frame.pending, frame.value = actions_of(here, frame.hand), -np.inf
        return
    frame.pending, frame.value = 0, 0.0
    for k in range(frame.beliefs):
        frame.pending |= actions_of(here, space.beliefs[frame.level, k].hand)


@kernel
def _take_next(tables: Tables, space: Workspace, depth: int, role: int) -> None:
    """Make the next untried action, and keep the beliefs that agree with it."""
    here, frame, below = space.path[depth], space.frames[depth], space.frames[depth + 1]
    action = frame.action = lowest_bit(frame.pending)
    frame.pending &= frame.pending - 1
    cards = here.left[here.to_move]
    below.hand, below.level, below.beliefs = frame.hand, frame.level, frame.beliefs
    if here.to_move != role:
        below.level, below.beliefs = depth + 1, 0
        for k in range(frame.beliefs):
            belief = space.beliefs[frame.level, k]
            if not actions_of(here, belief.hand) >> action & 1:
                continue
            chances(tables.nodes, tables.strategy, here, belief.hand, space.odds)
            if space.odds[action]:
                kept = space.beliefs[below.level, below.beliefs]
                kept.weight, kept.show = belief.weight * space.odds[action], belief.show
                kept.hand = (
                    belief.hand if action == GO else without_rank(cards, belief.hand, action)
                )
                below.beliefs += 1
    elif action != GO:
        below.hand = without_rank(cards, frame.hand, action)
    if below.beliefs:
        space.path[depth + 1] = here
        follow(tables.nodes, space.path[depth + 1], action)


@kernel
def _believe(tables: Tables, game: Struct, space: Workspace) -> int:
    """List the hands that the other player may hold, and return their number."""
    seat = game.to_move
    other, unseen = 1 - role_of(game, seat), unseen_by(game, seat)
    cards = space.path[0].left[other]
    ruled_out = ranks_that_fit(game.go_at[1 - seat]) if game.go_at[1 - seat] else 0
    starter = NO_RANK if game.starter == NO_CARD else game.starter >> 2
    count = 0
    for hand in range(SIZES[cards]):
        weight = 0.0 if playable(cards, hand, ruled_out) else ways_to_hold(cards, hand, unseen)
        if not weight:
            continue
        earlier = hand
        for play in range(game.n_plays - 1, -1, -1):
            then, rank = space.history[play], int(game.plays[play, 1]) >> 2
            if then.to_move == other:
                earlier = with_rank(then.left[other] - 1, earlier, rank)
                known = chances(tables.nodes, tables.strategy, then, earlier, space.odds)
                blind = 1 / popcount(actions_of(then, earlier))
                weight *= (1 - DOUBT) * space.odds[rank] + DOUBT * blind if known else blind
        belief = space.beliefs[0, count]
        belief.weight, belief.hand = weight * tables.keep_distribution.keeps[other, earlier], hand
        belief.show = RANK_POINTS[SHAPE_STARTS[4] + earlier, starter]
        count += 1
    return count


@kernel
def _thin(beliefs: Array, count: int, most: int) -> int:
    """Make the weights sum to 1. Past `most` hands, keep those at evenly spaced quantiles."""
    total = 0.0
    for k in range(count):
        total += beliefs[k].weight
    kept, cumulative = 0, 0.5
    for k in range(count):
        weight = beliefs[k].weight / total
        if count > most:
            weight, cumulative = -int(cumulative), cumulative + weight * most
            weight = (weight + int(cumulative)) / most
        if weight:
            beliefs[kept] = beliefs[k]
            beliefs[kept].weight = weight
            kept += 1
    return kept
