"""Values each card that can be laid, as a best response to the expert's own play.

The search tries every sequence of cards, tracking which opponent hands could produce the sequence.
The searcher picks one card for all those hands, so its choice never depends on hidden cards.
Values are stored as a result minus the best possible result, so none is positive. A sum over some
of the opponent's hands is therefore an upper bound on the sum over all, which allows pruning.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from crib_agents.expert.beliefs import BELIEF, END, believe, thin
from crib_agents.expert.position import (
    ANY_NEED,
    fetch_weights,
    movers_show,
    needs_of,
    plain_chances,
    race_of,
)
from crib_agents.expert.tables import Tables
from crib_agents.pegging.hands import DEALER, HANDS, ORDERS, PONE, hand_of, without_rank
from crib_agents.pegging.tree import (
    GO,
    IMPOSSIBLE,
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
from crib_env.checks import CribError
from crib_env.core.bits import set_bits
from crib_env.core.cards import JACK_RANK_INDEX, NO_CARD, lowest_bit
from crib_env.core.cribbage.rules import unseen_by
from crib_env.core.kernel import Struct, bound, kernel, outlined_kernel
from crib_env.core.pegging import NOBODY
from crib_env.core.scoring import MULTISET_STARTS, MULTISETS, NO_RANK, RANK_POINTS

TIE = 1e-9
"""Two values that differ by less than this count as equal."""
# Once either player is within this many points of winning, the opponent may be searching too. It is
# then more likely to depart from the solved strategy: `_DOUBT_NEAR_END` in place of `_DOUBT`.
_NEAR_END = 20
_DOUBT, _DOUBT_NEAR_END = 0.002, 0.1
_BEST_MARGIN = 64.0
_DEPTH = 2 * PLAYS + 2
_MOST_BELIEFS = 1 << 14
"""An upper bound on the number of the opponent's hands that a search stores at once.

There are 1,820 hands of four ranks. Each card that the opponent lays may be any of 13 ranks, and
leaves one of 455, then 91, 13 and 1 smaller hands. Each go copies at most 455 more.
"""
SEARCH = np.dtype(
    [
        ("role", "i8"),  # The searcher is PONE or DEALER.
        ("to_win", "?"),  # Maximise the chance of winning, rather than the margin.
        ("samples", "?"),  # Only a sample of the opponent's hands is searched.
        ("need", "i8"),  # The searcher's points to go when the pegging began.
        ("other_need", "i8"),
        ("show", "i8"),  # What the searcher's hand will score in the show.
        ("starter", "i8"),  # The starter's rank, or NO_RANK.
        ("doubt", "f8"),  # The probability that the opponent departs from the solved strategy.
        ("history", POSITION, (PLAYS + 1,)),  # The positions so far, as `locate` writes them.
        ("path", POSITION, (_DEPTH,)),  # The position at each depth of the search.
        ("lists", "i8", (_DEPTH, GO + 1)),  # Linked lists of opponent hands, by [depth, action].
        ("odds", "f8", (GO + 1,)),
        ("values", "f8", (13,)),  # The search's result: the value of laying each rank.
        ("ways", "f8", (MULTISETS,)),
        ("beliefs", BELIEF, (_MOST_BELIEFS,)),
    ],
    align=True,
)
"""The settings, working memory and result of one pegging search."""


class SearchTables(NamedTuple):
    nodes: Array
    strategy: Array
    priors: Array
    """Prior weights of the opponent's hands, by [pone's points to go, dealer's, role, hand]."""
    before_crib: Array
    before_show: Array


@lru_cache(4)
def search_tables(tables: Tables) -> SearchTables:
    keeps = tables.races.keeps.copy()
    keeps[0, 0] = tables.keep_distribution.keeps
    wins = tables.wins.before_crib, tables.wins.before_show
    return SearchTables(tables.nodes, tables.strategy, keeps / ORDERS, *wins)


def value_cards(
    tables: Tables, games: Array, rows: Array, to_win: bool, most_hands: int = HANDS
) -> Array:
    """Return each rank's value in `games[rows]`: win probability if `to_win`, else pegging margin.

    The margin counts only future points, and a rank that cannot be laid has -inf. If `most_hands`
    is under HANDS, only that many opponent hands are sampled, and all but the best ranks are pruned
    early, so their values are not exact.
    """
    values, searches = np.empty((len(rows), 13)), np.empty(1, SEARCH)
    bound(_value_rows, search_tables(tables), games, rows, to_win, most_hands, searches, values)()
    return values


@kernel
def _value_rows(
    tables: SearchTables,
    games: Array,
    rows: Array,
    to_win: bool,
    most_hands: int,
    searches: Array,
    values: Array,
) -> None:
    for k in range(len(rows)):
        if locate(tables.nodes, games[rows[k]], searches[0].history) == NO_LINE:
            raise CribError(IMPOSSIBLE)
        search_from(tables, games[rows[k]], to_win, most_hands, searches[0])
        for rank in range(13):
            values[k, rank] = searches[0].values[rank]


@outlined_kernel
def search_from(
    tables: SearchTables, game: Struct, to_win: bool, most_hands: int, search: Struct
) -> None:
    """Write the value of laying each rank to `search.values`. The caller fills `search.history`."""
    nodes, strategy, before_crib = tables.nodes, tables.strategy, tables.before_crib
    search.path[0] = search.history[PLAYS]
    root, hand, best = search.path[0], hand_of(game.hands[game.to_move]), -np.inf
    search.role, search.to_win, search.samples = root.to_move, to_win, most_hands < HANDS
    race, unseen = _set_goal(game, root, search)
    count = believe(nodes, strategy, tables.priors[race][1 - search.role], game, search, unseen)
    if not count:
        raise CribError(IMPOSSIBLE)
    free = thin(search.beliefs, count, most_hands)
    for rank in range(13):
        search.values[rank] = -np.inf
    for rank in set_bits(actions_of(root, hand)):
        _descend(nodes, search, 0, rank)
        left = without_rank(root.left[search.role], hand, rank)
        floor = best - 2 * TIE if search.samples else -np.inf
        value = _value(nodes, strategy, before_crib, search, 1, left, free - 1, free, floor)
        best, search.values[rank] = max(best, value), value + (1 if to_win else _BEST_MARGIN)


@kernel
def _set_goal(game: Struct, root: Struct, search: Struct) -> tuple[tuple[int, int], int]:
    """Write each player's points to go to `search`. Return (index into `priors`, unseen cards).

    A search that maximises the pegging margin ignores the starter, the discards and the score.
    """
    role, seat = search.role, game.to_move
    if not search.to_win:
        search.need, search.other_need, search.doubt = ANY_NEED, ANY_NEED, _DOUBT
        root.pegged[PONE] = root.pegged[DEALER] = 0
        return (0, 0), game.deck & ~(game.hands[seat] | game.laid)
    need, other_need = needs_of(game)
    search.doubt = _DOUBT_NEAR_END if min(need, other_need) <= _NEAR_END else _DOUBT
    search.need, search.other_need = need + root.pegged[role], other_need + root.pegged[1 - role]
    search.show = movers_show(game)
    search.starter = NO_RANK if game.starter == NO_CARD else game.starter >> 2
    heels = 2 if search.starter == JACK_RANK_INDEX else 0
    own_heels = heels if role == DEALER else 0
    race = race_of(role, search.need + own_heels, search.other_need + heels - own_heels)
    return race, unseen_by(game, seat)


@outlined_kernel
def _value(
    nodes: Array,
    strategy: Array,
    before_crib: Array,
    search: Struct,
    depth: int,
    hand: int,
    first: int,
    free: int,
    floor: float,
) -> float:
    """Return the value of `search.path[depth]`, as a weighted sum over the opponent's hands.

    The hands are a linked list in `search.beliefs` from entry `first`, and `free` is the first
    unused entry. Stop once the value cannot exceed `floor`, as another move is then as good.
    """
    here, role = search.path[depth], search.role
    if _is_over(here, search) or max(here.left[0], here.left[1]) < 2:
        return _play_out(before_crib, search, depth, hand, first, floor)
    # When sampling, assume that the opponent lays its third card greedily. Following the solved
    # strategy for that card would double the search time.
    if search.samples and here.left[1 - role] <= 2:
        here.node = OFF_TREE
    if here.to_move == role:
        best = -np.inf
        for action in set_bits(actions_of(here, hand)):
            _descend(nodes, search, depth, action)
            left = hand if action == GO else without_rank(here.left[role], hand, action)
            least = max(floor, best)
            best = max(
                best,
                _value(nodes, strategy, before_crib, search, depth + 1, left, first, free, least),
            )
            if best >= 0:
                break
        return best
    (replies, free), value = _sort_replies(nodes, strategy, search, depth, first, free), 0.0
    for action in set_bits(replies):
        _descend(nodes, search, depth, action)
        first, least = search.lists[depth, action], floor - value
        value += _value(nodes, strategy, before_crib, search, depth + 1, hand, first, free, least)
        if value <= floor:
            break
    return value


@kernel
def _descend(nodes: Array, search: Struct, depth: int, action: int) -> None:
    search.path[depth + 1] = search.path[depth]
    follow(nodes, search.path[depth + 1], action)


@kernel
def _is_over(here: Struct, search: Struct) -> bool:
    own, other = here.pegged[search.role], here.pegged[1 - search.role]
    return (here.to_move == NOBODY) | (own >= search.need) | (other >= search.other_need)


@kernel
def _sort_replies(
    nodes: Array, strategy: Array, search: Struct, depth: int, at: int, free: int
) -> tuple[int, int]:
    """Split a list of the opponent's hands into `search.lists[depth]`, by the action each takes.

    Return a bitmask of the actions taken, and the first entry of `search.beliefs` still unused.
    """
    here, lists, replies = search.path[depth], search.lists[depth], 0
    cards, need = here.left[here.to_move], search.other_need - here.pegged[here.to_move]
    fetch_weights(nodes, strategy, here)
    while at != END:
        belief = search.beliefs[at]
        _, actions = plain_chances(nodes, strategy, here, belief.hand, need, search.odds)
        for action in set_bits(actions):
            new = search.beliefs[free]
            new.weight, new.kept = belief.weight * search.odds[action], belief.kept
            new.hand = belief.hand if action == GO else without_rank(cards, belief.hand, action)
            new.next = lists[action] if replies >> action & 1 else END
            lists[action], free = free, free + 1
        replies, at = replies | actions, belief.next
    return replies, free


@kernel
def _play_out(
    before_crib: Array, search: Struct, depth: int, hand: int, at: int, floor: float
) -> float:
    """Play out the forced moves for each opponent hand from entry `at`. Sum the weighted values."""
    value, end, role = 0.0, search.path[depth + 1], search.role
    while at != END and value > floor:
        belief = search.beliefs[at]
        search.path[depth + 1] = search.path[depth]
        while not _is_over(end, search):
            take(end, lowest_bit(actions_of(end, hand if end.to_move == role else belief.hand)))
        own, other = end.pegged[role], end.pegged[1 - role]
        need, other_need = search.need - own, search.other_need - other
        if not search.to_win:
            value -= belief.weight * (_BEST_MARGIN - own + other)
        elif other_need <= 0:
            value -= belief.weight
        elif need > 0:
            other_show = RANK_POINTS[MULTISET_STARTS[4] + belief.kept, search.starter]
            need, other_need = max(need - search.show, 0), max(other_need - other_show, 0)
            pones = before_crib[(need, other_need) if role == PONE else (other_need, need)]
            value -= belief.weight * (1 - pones if role == PONE else pones)
        at = belief.next
    return value
