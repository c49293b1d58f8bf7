"""Pegging as everyone at the table sees it: the count, its points and whose turn it is.

A pile holds the ranks of the present count, the latest in the lowest four bits, each stored as
rank + 1 so that 0 ends it. The turn functions take any record with the PLAY_FIELDS, so a solver
can walk the public game without anybody's hand.
"""

import numpy as np

from crib_env.core.cards import lowest_bit, of_rank, pips, popcount
from crib_env.core.kernel import Struct, kernel

NOBODY = -1
_CARDS_OF_PIPS = np.array([0, *(15 << 4 * rank for rank in range(9)), 0xFFFF << 36, *[0] * 32])
PLAY_FIELDS = [
    ("players", "i8"),
    ("to_move", "i8"),
    ("pile", "i8"),
    ("count", "i8"),
    ("last", "i8"),  # The seat that laid the latest card.
    ("gone", "i8"),  # A bit for each seat that has said go in this count.
    ("left", "i8", (4,)),  # Cards still to lay, by seat.
]


@kernel
def pushed(pile: int, rank: int) -> int:
    return pile << 4 | rank + 1


@kernel
def pile_size(pile: int) -> int:
    cards = 0
    while pile >> 4 * cards:
        cards += 1
    return cards


@kernel
def ranks_that_fit(count: int) -> int:
    """How many ranks, from the ace up, can be laid on a count."""
    return 13 if count <= 21 else 31 - count


@kernel
def cards_that_fit(cards: int, count: int) -> int:
    return cards & ((1 << 4 * ranks_that_fit(count)) - 1)


@kernel
def peg_points(pile: int, count: int, rank: int) -> int:
    """What a rank that fits scores on a pile, go aside."""
    count += pips(rank)
    return (2 if count == 15 or count == 31 else 0) + _pairs_and_run(pile, rank)


@kernel
def _pairs_and_run(pile: int, rank: int) -> int:
    alike = 1
    while pile & 15 == rank + 1:
        alike += 1
        pile >>= 4
    if alike > 1:
        return alike * (alike - 1)
    ranks = 2 << rank
    run = 0
    length = 1
    while pile and not ranks >> (pile & 15) & 1:
        ranks |= 1 << (pile & 15)
        pile >>= 4
        length += 1
        if length >= 3 and ranks >> lowest_bit(ranks) == (1 << length) - 1:
            run = length
    return run


@kernel
def reply_total(pile: int, count: int, unseen: int) -> int:
    """The sum of `peg_points` over the unseen cards that fit."""
    unseen = cards_that_fit(unseen, count)
    needed = 15 - count if count < 15 else 31 - count
    total = 2 * popcount(unseen & _CARDS_OF_PIPS[needed])
    ranks = _may_pair_or_run(pile)
    while ranks:
        rank = lowest_bit(ranks)
        total += popcount(of_rank(unseen, rank)) * _pairs_and_run(pile, rank)
        ranks &= ranks - 1
    return total


@kernel
def _may_pair_or_run(pile: int) -> int:
    """Return a bit for each rank that might make a pair or a run on this pile.

    It may include extras.
    """
    found = ranks = 1 << (pile & 15)
    for length in range(3, 8):
        pile >>= 4
        if not pile:
            break
        ranks |= 1 << (pile & 15)
        run = ((1 << length) - 1) << lowest_bit(ranks)
        found |= (run | run >> 1) & ~ranks if ranks <= run else 0
    return found >> 1 & 0x1FFF


@kernel
def begin(play: Struct, leader: int) -> None:
    play.pile = play.count = play.gone = 0
    play.to_move = play.last = leader
    for seat in range(4):
        play.left[seat] = 4 if seat < play.players else 0


@kernel
def lay(play: Struct, rank: int) -> int:
    """The seat to move lays a rank that fits. Returns its points."""
    points = peg_points(play.pile, play.count, rank)
    play.pile = pushed(play.pile, rank)
    play.count += pips(rank)
    play.last = play.to_move
    play.left[play.to_move] -= 1
    return points


@kernel
def say_go(play: Struct) -> None:
    play.gone |= 1 << play.to_move


@kernel
def pass_turn(play: Struct) -> int:
    """Move on after a card or a go, to NOBODY after the last card.

    Returns the point, if any, that `play.last` earns because the count has ended short of 31.
    """
    if play.count < 31:
        seat = _next_in_count(play, play.to_move)
        if seat != NOBODY:
            play.to_move = seat
            return 0
    point = 1 if play.count < 31 else 0
    play.pile = play.count = play.gone = 0
    play.to_move = _next_in_count(play, play.last)
    return point


@kernel
def left_of(play: Struct, seat: int) -> int:
    return seat + 1 if seat + 1 < play.players else 0


@kernel
def _next_in_count(play: Struct, seat: int) -> int:
    for _ in range(play.players):
        seat = left_of(play, seat)
        if play.left[seat] and not play.gone >> seat & 1:
            return seat
    return NOBODY
