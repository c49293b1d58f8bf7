"""Values pegging moves for the critic, by a short search with both hands face up.

The search gives the known part of a card's value. The critic learns only the remainder.
"""

import numpy as np

from crib_env.arrays import Array
from crib_env.core import pegging
from crib_env.core.cards import lowest_bit, of_rank, pips, popcount
from crib_env.core.kernel import Struct, array_kernel, kernel
from crib_env.core.pegging import NOBODY, PLAY_FIELDS, cards_that_fit, pushed
from crib_training.learners.nash.features import OUTLOOK, PROBES
from crib_training.learners.nash.stakes import DEALER, PONE, worth_with_shows

_FEW_CARDS, _SHORT_LINE = 5, 3
"""With at most 5 cards left, search to the end of the deal. Otherwise search 3 cards deep."""
# Each position gets four values, as each role either plays at random or plays its best card. In the
# index, bit 0 is set if the pone plays its best, and bit 1 if the dealer does.
_BOTH_RANDOM, _BOTH_BEST = 0, 3
_ODDS = 3.0 ** np.arange(15)
"""In random play, a card that scores n points is 3**n times as likely as one that scores none."""
_NODE = np.dtype(
    [
        *PLAY_FIELDS,
        ("hands", "i8", (2,)),
        ("needs", "i8", (2,)),
        ("shows", "i8", (2,)),  # What each role will count after the pegging.
        ("untried", "i8"),  # The playable cards that are not searched yet.
        ("points", "i8"),  # Scored by the card that led here.
        ("odds", "f8"),  # The sum of `_ODDS` over the cards searched.
        ("values", "f8", (4,)),  # The four values, to the pone.
    ],
    align=True,
)


def new_line() -> Array:
    """Return scratch space for `value_cards`: a node for each depth of its search."""
    return np.zeros(_FEW_CARDS + 1, _NODE)


@array_kernel
def value_cards(
    line: Array,
    stakes: Array,
    scales: Array,
    roles: Array,
    needs: Array,
    shows: Array,
    plays: Array,
    held: Array,
    masks: Array,
    hidden: Array,
    known: Array,
    unsettled: Array,
) -> None:
    """Write to `known` the value of each playable rank to the mover, if later play is random.

    `hidden` gets the critic's extra inputs (`HIDDEN_SHAPES`). `unsettled` is cleared for a rank
    whose value no later choice can change, since the critic then has nothing to learn.
    """
    for row in range(len(roles)):
        role, start, after = roles[row], line[0], line[1]
        _load_position(start, role, needs[row], plays[row], held[row])
        start.shows[PONE], start.shows[DEALER] = shows[row, PONE], shows[row, DEALER]
        cards = start.left[PONE] + start.left[DEALER]
        horizon = cards if cards <= _FEW_CARDS else _SHORT_LINE
        scale = (1 - 2 * role) * scales[row]
        now = _worth(stakes, start, role, 0)
        for rank in range(13):
            hidden[row, rank] = held[row, 1 - role, rank]
            if masks[row, rank]:
                _look_ahead(line, rank, horizon, stakes)
                values, outlook = after.values, hidden[row, 13 + OUTLOOK * rank :]
                known[row, rank] = scale * values[_BOTH_RANDOM]
                outlook[0], outlook[1] = after.points, scale * (values[_BOTH_RANDOM] - now)
                outlook[2] = gain = scale * (values[1 << role] - values[_BOTH_RANDOM])
                outlook[3] = loss = scale * (values[_BOTH_RANDOM] - values[2 >> role])
                outlook[4] = scale * (values[_BOTH_BEST] - values[_BOTH_RANDOM])
                outlook[5] = 2 * (after.to_move == role)
                unsettled[row, rank] = horizon < cards or gain + loss > 1e-9
        probes = hidden[row, -2 * len(PROBES) :]
        for k, points in enumerate(PROBES):
            probes[k] = scale * (_worth(stakes, start, role, points) - now) / points
            loss = now - _worth(stakes, start, 1 - role, points)
            probes[len(PROBES) + k] = scale * loss / points


@kernel
def _worth(stakes: Array, node: Struct, role: int, points: int) -> float:
    """Return the pone's value if `role` pegs exactly `points` more and the other pegs nothing."""
    pone = node.needs[PONE] - points * (role == PONE)
    dealer = node.needs[DEALER] - points * (role == DEALER)
    return worth_with_shows(stakes, pone, dealer, node.shows)


@kernel
def _load_position(node: Struct, mover: int, needs: Array, plays: Array, held: Array) -> None:
    """Set up the search's root from an observation's `plays`, which list the latest card first."""
    pegging.begin(node, mover)
    for age in range(len(plays) - 1, -1, -1):
        for rank in range(13 if plays[age, -1] else 0):
            if plays[age, rank]:
                node.pile, node.count = pushed(node.pile, rank), node.count + pips(rank)
    for role in range(2):
        hand = 0
        for rank in range(13):
            hand |= (1 << int(held[role, rank])) - 1 << 4 * rank
        node.hands[role], node.left[role], node.needs[role] = hand, popcount(hand), needs[role]


@kernel
def _look_ahead(line: Array, rank: int, horizon: int, stakes: Array) -> None:
    """Lay `rank` at the root `line[0]`, and value `line[1]` by depth-first search to `horizon`."""
    depth = 0
    while True:
        line[depth + 1] = line[depth]
        depth += 1
        node = line[depth]
        _lay(node, rank)
        node.odds = node.untried = 0
        if depth < horizon and node.to_move != NOBODY and min(node.needs[0], node.needs[1]) > 0:
            node.untried = cards_that_fit(node.hands[node.to_move], node.count)
        else:
            for way in range(4):
                node.values[way] = _worth(stakes, node, PONE, 0)
        while not line[depth].untried:
            if depth == 1:
                return
            depth -= 1
            _back_up(line[depth], line[depth + 1])
        node = line[depth]
        rank = lowest_bit(node.untried) >> 2
        node.untried ^= of_rank(node.untried, rank)


@kernel
def _lay(node: Struct, rank: int) -> None:
    """Lay a card of this rank, and then say go for each player who cannot play."""
    mover = node.to_move
    node.hands[mover] ^= 1 << lowest_bit(of_rank(node.hands[mover], rank))
    node.points = pegging.lay(node, rank)
    node.needs[mover] -= node.points + pegging.pass_turn(node)
    while node.to_move != NOBODY and not cards_that_fit(node.hands[node.to_move], node.count):
        pegging.say_go(node)
        node.needs[mover] -= pegging.pass_turn(node)


@kernel
def _back_up(node: Struct, child: Struct) -> None:
    is_first, odds = node.odds == 0, _ODDS[child.points]
    node.odds += odds
    for way in range(4):
        value, so_far = child.values[way], node.values[way]
        if is_first:
            node.values[way] = value
        elif way >> node.to_move & 1:
            node.values[way] = max(value, so_far) if node.to_move == PONE else min(value, so_far)
        else:
            node.values[way] += (value - so_far) * odds / node.odds
