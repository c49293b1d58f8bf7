"""Pegging as everyone at the table sees it: the count, its points and whose turn it is.

A pile is an integer that holds the cards laid since the count was 0, the latest in the lowest four
bits. Each is stored as rank + 1, so 0 means no card. The functions take any record that has the
PLAY_FIELDS, so a solver can step through the public game without knowing anybody's hand.
"""

from typing import Any

import numpy as np
from numba import types
from numba.extending import intrinsic

from crib_env.arrays import Array
from crib_env.core.cards import CLUBS, FULL_DECK_BITS, pips, popcount
from crib_env.core.kernel import Struct, kernel, outlined_kernel

NOBODY = -1
_COUNTS_AFTER = np.arange(32)[:, None] + [pips.py_func(rank) for rank in range(13)]  # type: ignore[attr-defined]
_FIFTEEN_OR_31 = 2 * np.isin(_COUNTS_AFTER, (15, 31)) @ 16 ** np.arange(13)
"""For each count, the points that each rank scores by making 15 or 31, in four bits per rank."""
PLAY_FIELDS = [
    ("to_move", "i8"),
    ("pile", "i8"),
    ("count", "i8"),
    ("last", "i8"),  # The seat that laid the latest card.
    ("gone", "i8"),  # A bit for each seat that has said go in this count.
    ("left", "i8", (4,)),  # Cards still to lay, by seat.
]


@intrinsic  # type: ignore[untyped-decorator]
def seats(context: Any, play: Any) -> Any:
    """Return the number of players, `play.players`. If the record has no such field, return 2 as a
    compile-time constant, so that the compiler can unroll the loops over seats."""

    def generate(target: Any, builder: Any, _: Any, args: Any) -> Any:
        if "players" not in play.fields:
            return target.get_constant(types.int64, 2)
        return target.get_getattr(play, "players")(target, builder, play, args[0], "players")

    return types.int64(play), generate


def as_two_player(games: Array) -> Array:
    """Hide two-player games' `players` field, so that Numba compiles faster code; see `seats`."""
    return games[[name for name in games.dtype.names or () if name != "players"]]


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
    """Return how many ranks, from the ace up, can be laid on a count without passing 31."""
    return 13 if count <= 21 else 31 - count


@kernel
def cards_that_fit(cards: int, count: int) -> int:
    return cards & ((1 << 4 * ranks_that_fit(count)) - 1)


@outlined_kernel
def _pairs_and_runs(pile: Any) -> Any:
    """Return each rank's points for a pair or a run, packed as in `points_by_rank`.

    A set of ranks is an integer with bit 4r set for each rank r in it. Multiplying the set by a
    number of points therefore gives those points to each of its ranks. A rank scores a run of n if
    the pile's last n - 1 cards differ in rank and it completes them to n consecutive ranks. Longer
    runs are tried later, and overwrite shorter ones.

    It has no branches, so NumPy can also run it on an array of piles.
    """
    # A pile stores rank + 1, so all sets here are one rank too high until the final shift.
    latest = pile & 15
    alike = 1 + (pile & 0xFF == latest * 0x11) + (pile & 0xFFF == latest * 0x111)
    points, ranks, is_distinct = alike * (alike + 1) << 4 * latest, 1 << 4 * latest, latest > 0
    for length in range(3, 8):
        pile = pile >> 4
        rank = 1 << 4 * (pile & 15)
        is_distinct, ranks = is_distinct & (rank > 1) & (ranks & rank == 0), ranks | rank
        # A run of `ranks` plus one more card starts at the lowest of `ranks`, or one rank lower.
        from_lowest = (CLUBS >> 4 * (13 - length)) * (ranks & -ranks)
        for run in (from_lowest, from_lowest >> 4):
            missing = (run ^ ranks) * (is_distinct & (ranks & ~run == 0))
            points = points & ~(15 * missing) | length * missing
    return points >> 4 & FULL_DECK_BITS


_SHORT_PILES = np.arange(1 << 12)
_SHORT_PILE_POINTS = _pairs_and_runs.py_func(_SHORT_PILES)  # type: ignore[attr-defined]
"""A lookup table of `_pairs_and_runs` for every pile of up to three cards."""
_gaps = np.diff(np.sort(_SHORT_PILES[:, None] >> [0, 4, 8] & 15))
_MAY_END_A_RUN = (_gaps.min(axis=1) > 0) & (_gaps.sum(axis=1) < 7)
"""Whether a pile's last three cards could be part of a run. If not, those three cards alone decide
what the next card scores for pairs and runs."""


@kernel
def points_by_rank(pile: int, count: int) -> int:
    """Return what each rank would score on a pile, with rank r's points in bits 4r to 4r + 3."""
    latest = pile & 0xFFF
    # Look up the last three cards, unless a run could include both them and earlier cards.
    # Multiplying the two conditions, rather than using `and`, leaves one well-predicted branch.
    is_long = _MAY_END_A_RUN[latest] * (pile >> 12)
    points = _pairs_and_runs(pile) if is_long else _SHORT_PILE_POINTS[latest]
    return points + _FIFTEEN_OR_31[count]


@kernel
def peg_points(pile: int, count: int, rank: int) -> int:
    """Return the points for laying a playable rank on a pile, without any point for go."""
    return points_by_rank(pile, count) >> 4 * rank & 15


@kernel
def reply_total(pile: int, count: int, unseen: int) -> int:
    """Sum, over the unseen cards, the points that each would score if it were laid next."""
    unseen, points = cards_that_fit(unseen, count), points_by_rank(pile, count)
    total = 0
    # For each bit of the points, count the unseen cards whose rank has that bit set. Multiplying by
    # 15 (0b1111) expands a rank's bit into the bits of its four cards.
    for bit in range(4):
        total += popcount(unseen & 15 * (points >> bit & CLUBS)) << bit
    return total


@kernel
def begin(play: Struct, leader: int) -> None:
    play.pile = play.count = play.gone = 0
    play.to_move = play.last = leader
    for seat in range(4):
        play.left[seat] = 4 if seat < seats(play) else 0


@kernel
def lay(play: Struct, rank: int) -> int:
    """Lay a card of a playable rank for the seat to move, and return its points."""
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
    """Pass the turn after a card or a go. After the last card, the seat to move is NOBODY.

    Return 1 if the count ends short of 31, as the point for go to seat `play.last`, or else 0.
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
    return seat + 1 if seat + 1 < seats(play) else 0


@kernel
def _next_in_count(play: Struct, seat: int) -> int:
    for _ in range(seats(play)):
        seat = left_of(play, seat)
        if play.left[seat] and not play.gone >> seat & 1:
            return seat
    return NOBODY
