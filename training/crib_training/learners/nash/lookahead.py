"""What the critic works out about a card from both hands, by playing on with them face up.

A card's value is a part that is known in this way, plus a part that the critic learns.
"""

import numpy as np

from crib_env.arrays import Array
from crib_env.core import pegging
from crib_env.core.cards import lowest_bit, of_rank, pips, popcount
from crib_env.core.kernel import Struct, array_kernel, kernel
from crib_env.core.pegging import NOBODY, PLAY_FIELDS, cards_that_fit, pushed
from crib_training.learners.nash.features import OUTLOOK, PROBES
from crib_training.learners.nash.stakes import DEALER, PONE

_FEW_CARDS, _SHORT_LINE = 5, 3
"""With so few cards left, each line is played to the end. Before that, for so many cards."""
# A line is valued in four ways: each role lays its cards by chance, or sees which is best.
_BY_CHANCE, _BOTH_SEE = 0, 3
_ODDS = 3.0 ** np.arange(15)
"""Of a card that is laid by chance, by its points."""
_NODE = np.dtype(
    [
        *PLAY_FIELDS,
        ("hands", "i8", (2,)),
        ("needs", "i8", (2,)),
        ("untried", "i8"),  # The cards that fit, less those whose lines are in `values`.
        ("points", "i8"),  # Of the card that led here.
        ("odds", "f8"),  # The sum over the cards tried.
        ("values", "f8", (4,)),  # For the pone. The index has a bit for each role that sees.
    ],
    align=True,
)


@array_kernel
def value_cards(
    stakes: Array,
    scales: Array,
    roles: Array,
    needs: Array,
    plays: Array,
    held: Array,
    masks: Array,
    hidden: Array,
    known: Array,
    unsettled: Array,
) -> None:
    """For each rank that can be laid, its worth to the mover if the later cards come by chance.

    `hidden` gets `HIDDEN_SHAPES`. `unsettled` is cleared where no later choice changes the worth.
    """
    line = np.zeros(_FEW_CARDS + 1, _NODE)
    for row in range(len(roles)):
        role, start, after = roles[row], line[0], line[1]
        _set_out(start, role, needs[row], plays[row], held[row])
        cards = start.left[PONE] + start.left[DEALER]
        horizon = cards if cards <= _FEW_CARDS else _SHORT_LINE
        scale = (1 - 2 * role) * scales[row]
        now = _worth(stakes, needs[row], role, 0)
        for rank in range(13):
            hidden[row, rank] = held[row, 1 - role, rank]
            if masks[row, rank]:
                _look_ahead(line, rank, horizon, stakes)
                values, outlook = after.values, hidden[row, 13 + OUTLOOK * rank :]
                known[row, rank] = scale * values[_BY_CHANCE]
                outlook[0], outlook[1] = after.points, scale * (values[_BY_CHANCE] - now)
                outlook[2] = gain = scale * (values[1 << role] - values[_BY_CHANCE])
                outlook[3] = loss = scale * (values[_BY_CHANCE] - values[2 >> role])
                outlook[4] = scale * (values[_BOTH_SEE] - values[_BY_CHANCE])
                outlook[5] = 2 * (after.to_move == role)
                unsettled[row, rank] = horizon < cards or gain + loss > 1e-9
        probes = hidden[row, -2 * len(PROBES) :]
        for k, points in enumerate(PROBES):
            probes[k] = scale * (_worth(stakes, needs[row], role, points) - now) / points
            loss = now - _worth(stakes, needs[row], 1 - role, points)
            probes[len(PROBES) + k] = scale * loss / points


@kernel
def _worth(stakes: Array, needs: Array, role: int, points: int) -> float:
    """To the pone, if a role pegs just so many more."""
    pone, dealer = needs[PONE] - points * (role == PONE), needs[DEALER] - points * (role == DEALER)
    return stakes[max(pone, 0), max(dealer, 0)]


@kernel
def _set_out(node: Struct, mover: int, needs: Array, plays: Array, held: Array) -> None:
    """`plays` are an observation's: latest first, and flagged if in the present count."""
    node.players = 2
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
    """Lay a rank at `line[0]`, and value `line[1]` by all the ways to lay `horizon` cards."""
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
                node.values[way] = _worth(stakes, node.needs, PONE, 0)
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
    """And say the gos that follow."""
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
