"""A two-player game of pegging only, whose deck may have only some ranks. An action is a rank.

It reuses the full game's state record and pegging rules. Suits serve only to tell cards of one rank
apart: no observation or action depends on a suit.
"""

from crib_env.arrays import Array
from crib_env.core.bits import set_bits
from crib_env.core.cards import (
    FULL_DECK_BITS,
    NO_CARD,
    lowest_bit,
    of_rank,
    popcount,
    read_count,
    read_one_hot,
)
from crib_env.core.compact import centred, compare_with_best
from crib_env.core.cribbage import observation, resampling, rules
from crib_env.core.cribbage.baselines import peg
from crib_env.core.cribbage.rules import LAY_RANK, PEG
from crib_env.core.kernel import Struct, integer, kernel
from crib_env.core.pegging import NOBODY
from crib_env.core.rng import CUT, FIRST_DEAL, below, derive, draw_cards
from crib_env.core.state import COMPACT, HEURISTIC, RAW, Shapes, starts

PLAY_WIDTH = 13 + 2 + 1
"""Observation entries per card laid: its rank, who laid it, and if it is in the current count."""
RAW_SHAPES: Shapes = {
    "dealer": (2,),
    "ranks": (13,),
    "count": (32,),
    "left": (2,),
    "gos": (2,),
    "plays": (8, PLAY_WIDTH),
}
FEATURE_SHAPES: Shapes = {"points": (13,), "mean_reply": (13,)}
LOOKAHEAD_SHAPES = observation.LOOKAHEAD_SHAPES
COMPACT_SHAPES: Shapes = {"worth": (13,), "dealer": (2,), "left": (2,), "count": (1,), "best": (1,)}
_, _DEALER, _LEFT, _COUNT, _BEST, _ = starts(COMPACT_SHAPES)
DEALER, RANKS, COUNT, LEFT, GOS, PLAYS, FEATURES = starts(RAW_SHAPES)


@kernel
def init(game: Struct) -> None:
    rules.clear_scores(game)
    drawn = below(derive(game.key, CUT), 2)
    game.dealer = game.first_dealer = drawn if game.next_dealer == NOBODY else game.next_dealer
    game.next_dealer = NOBODY
    key, taken = derive(game.key, FIRST_DEAL), FULL_DECK_BITS ^ game.deck
    for seat in range(2):
        hand, key = (game.preset_hands[seat], key) if game.preset else draw_cards(key, taken, 4)
        game.hands[seat] = hand
        taken |= hand
    game.phase, game.starter = PEG, NO_CARD
    rules.begin_deal(game)


@kernel
def legal(game: Struct) -> int:
    return rules.legal(game) >> LAY_RANK


@kernel
def step(game: Struct, rank: int) -> None:
    rules.lay(game, lowest_bit(of_rank(game.hands[game.to_move], rank)))
    game.over = game.to_move == NOBODY


@kernel
def baseline(game: Struct, player: int) -> int:
    return peg(game, player == HEURISTIC)


@kernel
def observe(game: Struct, seat: int, kind: int, out: Array) -> None:
    """Fill a zeroed observation. A raw one lists every card laid, which gives perfect recall."""
    if kind == COMPACT:
        _observe_compactly(game, seat, out)
        return
    out[DEALER + (game.dealer ^ seat)] = 1
    for card in set_bits(game.hands[seat]):
        out[RANKS + (card >> 2)] += 0.25
    out[COUNT + game.count] = 1
    for other in range(2):
        out[LEFT + (other ^ seat)] = game.left[other] * 0.25
        out[GOS + (other ^ seat)] = game.go_at[other] * (1 / 31)
    for age in range(game.n_plays):
        at, play = PLAYS + age * PLAY_WIDTH, game.n_plays - 1 - age
        out[at + (game.plays[play, 1] >> 2)] = 1
        out[at + 13 + (game.plays[play, 0] ^ seat)] = 1
        out[at + PLAY_WIDTH - 1] = game.pile >> 4 * age != 0
    if kind != RAW and game.to_move == seat:
        observation.put_rank_features(game, kind, out[FEATURES:])


@kernel
def _observe_compactly(game: Struct, seat: int, out: Array) -> None:
    out[_DEALER + (game.dealer ^ seat)] = 1
    out[_COUNT], out[_BEST] = game.count * (1 / 31), 0.5
    for other in range(2):
        out[_LEFT + (other ^ seat)] = game.left[other] * 0.25
    if game.to_move == seat:
        observation.put_rank_worths(game, out)
        out[_BEST] = centred(compare_with_best(out, legal(game)), 12.0)


@kernel
def restore(game: Struct, seen: Array) -> bool:
    """Rebuild a state from seat 0's raw observation. Return False if its cards are impossible."""
    game.phase, game.starter, game.to_move = PEG, NO_CARD, 0
    game.dealer, game.hands[0], game.thrown[0] = integer(seen[DEALER + 1] > 0.5), 0, 0
    observation.restore_counts(game, seen, COUNT, LEFT, GOS)
    for age in range(7, -1, -1):
        at = PLAYS + age * PLAY_WIDTH
        rank = read_one_hot(seen, at, 13)
        if rank >= 0:
            free = of_rank(game.deck & ~game.laid, rank)
            if not free:
                return False
            seat = integer(seen[at + 14] > 0.5)
            observation.restore_play(game, seat, lowest_bit(free), seen[at + PLAY_WIDTH - 1] > 0.5)
    for rank in range(13):
        for _ in range(read_count(seen[RANKS + rank], 4)):
            free = of_rank(game.deck & ~game.laid & ~game.hands[0], rank)
            game.hands[0] |= free & -free
    return popcount(game.hands[0]) <= 4


# `core.batch` needs every game's module to define these names, so alias existing definitions.
STATE, returns, choices, resample = rules.STATE, rules.returns, legal, resampling.resample
