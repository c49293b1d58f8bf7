"""Pegging alone, for two, from a deck of some ranks. An action is a rank.

The state is cribbage's, and so are the rules of laying. Its cards have suits only to tell them
apart: nothing that a player sees or does depends on one.
"""

from crib_env.arrays import Array
from crib_env.core.cards import FULL_DECK_BITS, NO_CARD, lowest_bit, of_rank
from crib_env.core.cribbage import rules
from crib_env.core.cribbage.baselines import peg
from crib_env.core.cribbage.observation import put_rank_features
from crib_env.core.cribbage.rules import LAY_RANK, PEG, STATE, returns
from crib_env.core.kernel import Struct, kernel
from crib_env.core.pegging import NOBODY
from crib_env.core.rng import CUT, FIRST_DEAL, below, derive, draw_card
from crib_env.core.state import HEURISTIC, Shapes, starts

__all__ = ["STATE", "baseline", "init", "legal", "observe", "returns", "step"]

PLAY_WIDTH = 13 + 2 + 1
"""A card laid: its rank, whose it is, and whether it is in the present count."""
RAW_SHAPES: Shapes = {
    "dealer": (2,),
    "ranks": (13,),
    "count": (32,),
    "left": (2,),
    "gos": (2,),
    "plays": (8, PLAY_WIDTH),
}
FEATURE_SHAPES: Shapes = {"points": (13,), "mean_reply": (13,)}
DEALER, RANKS, COUNT, LEFT, GOS, PLAYS, FEATURES = starts(RAW_SHAPES)


@kernel
def init(game: Struct) -> None:
    rules.clear_scores(game)
    drawn = below(derive(game.key, CUT), 2)
    game.dealer = game.first_dealer = drawn if game.next_dealer == NOBODY else game.next_dealer
    game.next_dealer = NOBODY
    key, taken = derive(game.key, FIRST_DEAL), FULL_DECK_BITS ^ game.deck
    for seat in range(2):
        hand = game.preset_hands[seat] if game.preset else 0
        for _ in range(0 if game.preset else 4):
            card, key = draw_card(key, taken | hand)
            hand |= 1 << card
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
def observe(game: Struct, seat: int, out: Array) -> None:
    """Fill a zeroed observation. It holds every card laid, in order, so recall is perfect."""
    out[DEALER + (game.dealer ^ seat)] = 1
    cards = game.hands[seat]
    while cards:
        out[RANKS + (lowest_bit(cards) >> 2)] += 0.25
        cards &= cards - 1
    out[COUNT + game.count] = 1
    for other in range(2):
        out[LEFT + (other ^ seat)] = game.left[other] * 0.25
        out[GOS + (other ^ seat)] = game.go_at[other] * (1 / 31)
    for age in range(game.n_plays):
        at, play = PLAYS + age * PLAY_WIDTH, game.n_plays - 1 - age
        out[at + (game.plays[play, 1] >> 2)] = 1
        out[at + 13 + (game.plays[play, 0] ^ seat)] = 1
        out[at + PLAY_WIDTH - 1] = game.pile >> 4 * age != 0
    if len(out) > FEATURES and game.to_move == seat:
        put_rank_features(game, out[FEATURES:])
