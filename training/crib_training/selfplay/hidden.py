"""What the critic works out from the hidden cards, by the rules of counting alone.

A move's value is a part that is known in this way, plus a part that the critic learns.
"""

from crib_env.core.cards import DECK, JACK, lowest_bit, of_rank, pips, popcount, thrown_by
from crib_env.core.kernel import Array, kernel
from crib_env.core.pegging import peg_points, pushed, ranks_that_fit
from crib_env.core.scoring import score_hand
from crib_training.selfplay.features import PROBES
from crib_training.selfplay.stakes import DEALER, PONE


@kernel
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
) -> None:
    """For each rank that can be laid, the worth to the mover of its points alone.

    `hidden` comes with the other's ranks, and gets the rest of `HIDDEN_SHAPES`.
    """
    for row in range(len(roles)):
        role, scale, others = roles[row], scales[row], hidden[row, :13]
        pile, count = _pile(plays[row])
        for rank in range(13):
            if masks[row, rank]:
                points = peg_points(pile, count, rank)
                known[row, rank] = scale * _worth(stakes, role, needs[row], points, 0)
                replies = hidden[row, 13 + 6 * rank :]
                replies[0] = points
                _put_replies(pile, count, rank, held[row], others, replies)
        now, probes = _worth(stakes, role, needs[row], 0, 0), hidden[row, -2 * len(PROBES) :]
        for k, points in enumerate(PROBES):
            probes[k] = scale * (_worth(stakes, role, needs[row], points, 0) - now) / points
            loss = now - _worth(stakes, role, needs[row], 0, points)
            probes[len(PROBES) + k] = scale * loss / points


@kernel
def _worth(stakes: Array, role: int, needs: Array, own: int, other: int) -> float:
    """To a role, if it and the other peg just so many more."""
    if role == PONE:
        return stakes[max(needs[PONE] - own, 0), max(needs[DEALER] - other, 0)]
    return -stakes[max(needs[PONE] - other, 0), max(needs[DEALER] - own, 0)]


@kernel
def _pile(plays: Array) -> tuple[int, int]:
    """From an observation's `plays`, which are latest first and flagged if in the present count."""
    pile = count = 0
    for age in range(len(plays) - 1, -1, -1):
        for rank in range(13 if plays[age, -1] else 0):
            if plays[age, rank]:
                pile, count = pushed(pile, rank), count + pips(rank)
    return pile, count


@kernel
def _put_replies(pile: int, count: int, rank: int, held: Array, others: Array, out: Array) -> None:
    """The other's best and mean reply, whether it is a go, and the best answer to that."""
    pile, count = _after(pile, count, rank)
    best = best_rank = choices = total = 0
    for reply in range(ranks_that_fit(count)):
        if others[reply]:
            points = peg_points(pile, count, reply)
            choices, total = choices + 1, total + points
            if points >= best:
                best, best_rank = points, reply
    out[1], out[2], out[3] = best, total / max(choices, 1), 2 * (choices == 0)
    if choices:
        pile, count = _after(pile, count, best_rank)
    for answer in range(ranks_that_fit(count)):
        if held[answer] > (answer == rank):
            out[4], out[5] = max(out[4], peg_points(pile, count, answer)), 2


@kernel
def _after(pile: int, count: int, rank: int) -> tuple[int, int]:
    count += pips(rank)
    return (0, 0) if count == 31 else (pushed(pile, rank), count)


@kernel
def count_shows(hands: Array, actions: Array, starters: Array, shows: Array, kept: Array) -> None:
    """Write each role's show, and how many of each rank it kept. `hands` are sets of six."""
    for deal in range(len(hands)):
        pones = thrown_by(hands[deal, PONE], actions[deal, PONE])
        dealers = thrown_by(hands[deal, DEALER], actions[deal, DEALER])
        shows[deal, PONE], shows[deal, DEALER] = _shows(hands[deal], pones, dealers, starters[deal])
        for rank in range(13):
            kept[deal, PONE, rank] = popcount(of_rank(hands[deal, PONE] ^ pones, rank))
            kept[deal, DEALER, rank] = popcount(of_rank(hands[deal, DEALER] ^ dealers, rank))


@kernel
def value_discards(
    chances: Array,
    needs: Array,
    hands: Array,
    actions: Array,
    role: int,
    masks: Array,
    known: Array,
) -> None:
    """For each of a role's discards, the mean of the pone's `chances` over all the starters."""
    for deal in range(len(hands)):
        unseen = DECK ^ hands[deal, PONE] ^ hands[deal, DEALER]
        others = thrown_by(hands[deal, 1 - role], actions[deal, 1 - role])
        for action in range(15):
            own = thrown_by(hands[deal, role], action)
            pones, dealers = (own, others) if role == PONE else (others, own)
            starters = unseen if masks[deal, action] else 0
            while starters:
                starter = lowest_bit(starters)
                starters &= starters - 1
                pone, dealer = _shows(hands[deal], pones, dealers, starter)
                dealer += 2 * (starter >> 2 == JACK)
                left = max(needs[deal, PONE] - pone, 0), max(needs[deal, DEALER] - dealer, 0)
                known[deal, action] += chances[left] / popcount(unseen)


@kernel
def _shows(hands: Array, pones: int, dealers: int, starter: int) -> tuple[int, int]:
    crib = score_hand(pones | dealers, starter, True)
    return (
        score_hand(hands[PONE] ^ pones, starter, False),
        score_hand(hands[DEALER] ^ dealers, starter, False) + crib,
    )
