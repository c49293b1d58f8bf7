"""Estimates each move's value with both hands face up, by counting hands and searching the pegging.

The critic's network then has to learn only the error of this estimate.
"""

from typing import NamedTuple

import numpy as np

from crib_env.arrays import Array
from crib_env.core import cards, pegging
from crib_env.core.bits import set_bits
from crib_env.core.kernel import Struct, array_kernel, kernel, outlined_kernel
from crib_env.core.pegging import NOBODY, PLAY_FIELDS, cards_that_fit, pushed
from crib_env.core.scoring import score_hand
from crib_training.learners.nash.features import OUTLOOK, PROBES
from crib_training.learners.nash.stakes import DEALER, PONE, worth_with_shows
from crib_training.learners.nash.turns import Turn

_FEW_CARDS, _SHORT_DEPTH = 5, 3
"""With at most 5 cards left, search to the end of the deal. Otherwise search 3 cards deep."""
# The search keeps four values of a position, since each player may play either at random or
# optimally. In a value's index, bit 0 is set if the pone is optimal, and bit 1 if the dealer is.
_BOTH_RANDOM, _BOTH_BEST = 0, 3
_ODDS = 3.0 ** np.arange(15)
"""In random play, a card that scores n points is 3**n times as likely as one that scores none."""
NODE = np.dtype(
    [
        *PLAY_FIELDS,
        ("hands", "i8", (2,)),
        ("needs", "i8", (2,)),  # The points that the pone and the dealer need to win.
        ("shows", "i8", (2,)),  # Each player's points in the show. The dealer's include the crib.
        ("points", "i8"),  # The points scored by the latest card.
        ("values", "f8", (4,)),  # The pone's value, with each player either random or optimal.
    ],
    align=True,
)
_HIDDEN = 13 + 13 * OUTLOOK + 2 * len(PROBES)


class FaceUp(NamedTuple):
    """Both players' cards and scores in a batch of deals, mostly indexed by [deal, player]."""

    stakes: Array
    """The pone's payoff for ending a deal, indexed by the points that each player still needs."""
    scales: Array
    """For each deal, the factor that converts a payoff (such as a win probability) to points."""
    needs: Array
    shows: Array
    held: Array


@kernel
def count_shows(hands: Array, actions: Array, starters: Array, shows: Array, kept: Array) -> None:
    """Write each player's show points to `shows`, and count the kept cards by rank in `kept`."""
    for deal in range(len(hands)):
        pones = cards.thrown_by(hands[deal, PONE], actions[deal, PONE])
        dealers = cards.thrown_by(hands[deal, DEALER], actions[deal, DEALER])
        shows[deal, PONE], shows[deal, DEALER] = _shows(hands[deal], pones, dealers, starters[deal])
        for role, thrown in enumerate((pones, dealers)):
            for card in set_bits(hands[deal, role] ^ thrown):
                kept[deal, role, card >> 2] += 1


@kernel
def value_discards(turn: Turn, chances: Array, needs: Array, hands: Array, actions: Array) -> None:
    """For each discard, add to `turn.known` the pone's win probability, averaged over starters."""
    for deal, role in enumerate(turn.roles):
        unseen = cards.FULL_DECK_BITS ^ hands[deal, PONE] ^ hands[deal, DEALER]
        others = cards.thrown_by(hands[deal, 1 - role], actions[deal, 1 - role])
        for action in range(15):
            own = cards.thrown_by(hands[deal, role], action)
            pones, dealers = (own, others) if role == PONE else (others, own)
            for starter in set_bits(unseen if turn.masks[deal, action] else 0):
                pone, dealer = _shows(hands[deal], pones, dealers, starter)
                dealer += 2 * (starter >> 2 == cards.JACK_RANK_INDEX)
                left = max(needs[deal, PONE] - pone, 0), max(needs[deal, DEALER] - dealer, 0)
                turn.known[deal, action] += chances[left] / cards.popcount(unseen)


@kernel
def _shows(hands: Array, pones: int, dealers: int, starter: int) -> tuple[int, int]:
    """Return the pone's and the dealer's points in the show, given the cards that each threw."""
    pone = score_hand(hands[PONE] ^ pones, starter, False)
    dealer = score_hand(hands[DEALER] ^ dealers, starter, False)
    return pone, dealer + score_hand(pones | dealers, starter, True)


@array_kernel
def value_cards(turn: Turn, deals: FaceUp, plays: Array, path: Array) -> None:
    """Write to `turn.known` the value of each playable rank to the mover, if later play is random.

    Also write the inputs that only the critic sees to the last columns of `turn.seen`. If no later
    choice can change a rank's value, clear its flag in `turn.unsettled`, since the critic has
    nothing to learn there. `path` is scratch space, with a NODE for each card of a deal.
    """
    stakes, start, after = deals.stakes, path[0], path[1]
    for row, deal in enumerate(turn.examples):
        role, hidden = turn.roles[row], turn.seen[row, -_HIDDEN:]
        _load_position(start, role, deals, deal, plays[row])
        left = start.left[PONE] + start.left[DEALER]
        horizon = left if left <= _FEW_CARDS else _SHORT_DEPTH
        scale = (1 - 2 * role) * deals.scales[deal]
        now = _worth(stakes, start, role, 0)
        for rank in range(13):
            hidden[rank], action = deals.held[deal, 1 - role, rank], rank - 13
            if turn.masks[row, action]:
                _search(path, rank, horizon, stakes)
                values, outlook = after.values, hidden[13 + OUTLOOK * rank :]
                turn.known[row, action] = scale * values[_BOTH_RANDOM]
                outlook[0], outlook[1] = after.points, scale * (values[_BOTH_RANDOM] - now)
                outlook[2] = gain = scale * (values[1 << role] - values[_BOTH_RANDOM])
                outlook[3] = loss = scale * (values[_BOTH_RANDOM] - values[2 >> role])
                outlook[4] = scale * (values[_BOTH_BEST] - values[_BOTH_RANDOM])
                outlook[5] = 2 * (after.to_move == role)
                turn.unsettled[row, action] = horizon < left or gain + loss > 1e-9
        probes = hidden[-2 * len(PROBES) :]
        for k, points in enumerate(PROBES):
            probes[k] = scale * (_worth(stakes, start, role, points) - now) / points
            loss = now - _worth(stakes, start, 1 - role, points)
            probes[len(PROBES) + k] = scale * loss / points


@kernel
def _worth(stakes: Array, node: Struct, role: int, points: int) -> float:
    """Return the pone's payoff if the pegging ends after player `role` scores `points` more."""
    pone = node.needs[PONE] - points * (role == PONE)
    dealer = node.needs[DEALER] - points * (role == DEALER)
    return worth_with_shows(stakes, pone, dealer, node.shows)


@kernel
def _load_position(node: Struct, mover: int, deals: FaceUp, deal: int, plays: Array) -> None:
    """Set up the search's first position. `plays` holds the cards laid so far, latest first."""
    pegging.begin(node, mover)
    for age in range(len(plays) - 1, -1, -1):
        for rank in range(13 if plays[age, -1] else 0):
            if plays[age, rank]:
                node.pile, node.count = pushed(node.pile, rank), node.count + cards.pips(rank)
    for role in range(2):
        hand = 0
        for rank in range(13):
            hand |= (1 << int(deals.held[deal, role, rank])) - 1 << 4 * rank
        node.hands[role], node.left[role] = hand, cards.popcount(hand)
        node.needs[role], node.shows[role] = deals.needs[deal, role], deals.shows[deal, role]


@outlined_kernel
def _search(path: Array, rank: int, horizon: int, stakes: Array) -> None:
    """Copy position `path[0]` to `path[1]`, lay `rank` there, and search `horizon` cards deep."""
    path[1] = path[0]
    node, child, total_odds = path[1], path[2], 0.0
    _lay(node, rank)
    if horizon == 1 or node.to_move == NOBODY or min(node.needs[PONE], node.needs[DEALER]) <= 0:
        node.values[:] = _worth(stakes, node, PONE, 0)
        return
    for reply in set_bits(cards.ranks_of(cards_that_fit(node.hands[node.to_move], node.count))):
        _search(path[1:], reply, horizon - 1, stakes)
        is_first, odds = total_odds == 0, _ODDS[child.points]
        total_odds += odds
        for way in range(4):
            new, old = child.values[way], node.values[way]
            if is_first:
                node.values[way] = new
            elif way >> node.to_move & 1:
                node.values[way] = max(new, old) if node.to_move == PONE else min(new, old)
            else:
                node.values[way] += (new - old) * odds / total_odds


@kernel
def _lay(node: Struct, rank: int) -> None:
    """Lay a card of this rank, and then say go for each player who cannot play."""
    mover = node.to_move
    node.hands[mover] ^= 1 << cards.lowest_bit(cards.of_rank(node.hands[mover], rank))
    node.points = pegging.lay(node, rank)
    node.needs[mover] -= node.points + pegging.pass_turn(node)
    while node.to_move != NOBODY and not cards_that_fit(node.hands[node.to_move], node.count):
        pegging.say_go(node)
        node.needs[mover] -= pegging.pass_turn(node)
