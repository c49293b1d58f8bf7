"""The six-hand patience. Each deal is 3 cards to the hand, 2 to the crib, 3 more, and a starter."""

import numpy as np

from crib_env.arrays import Array
from crib_env.core.cards import (
    CARD_WIDTH,
    NO_CARD,
    popcount,
    put_cards,
    put_set,
    read_cards,
    read_count,
    read_flags,
    read_one_hot,
    thrown_by,
)
from crib_env.core.compact import centred, compare_with_best
from crib_env.core.kernel import Struct, array_kernel, kernel
from crib_env.core.scoring import crib_odds, crib_rank_mean, crib_suit_mean, hand_total, score_hand
from crib_env.core.solitaire import common
from crib_env.core.solitaire.common import (
    CRIB,
    NONE,
    SCORE_SCALE,
    STARTER,
    THROWN,
    award,
    turn_up,
    unseen,
)
from crib_env.core.state import COMPACT, RAW, Shapes, starts

STATE = common.solitaire_state(
    [
        ("carry_starter", "i8"),
        ("last_hand", "i8"),
        ("hand", "i8"),
        # For each hand counted: the cards kept, the crib, the starter, hand points and crib points.
        # The seventh hand is the four cards left at the end of the deck.
        ("shows", "i8", (7, 5)),
        ("n_shows", "i8"),
        # With `reward="expected"`, the return adds this: expected points minus actual points.
        ("correction", "f8"),
    ]
)

RAW_SHAPES: Shapes = {"hand": (6, CARD_WIDTH), "seen": (52,), "turn": (6,), "score": (1,)}
FEATURE_SHAPES: Shapes = {"mean_hand": (15,), "mean_crib": (15,)}
COMPACT_SHAPES: Shapes = {"worth": (15,), "turn": (1,), "best": (1,)}
_, _TURN, _BEST, _ = starts(COMPACT_SHAPES)
HAND, SEEN, TURN, SCORE, MEAN_HAND, MEAN_CRIB, _ = starts(RAW_SHAPES | FEATURE_SHAPES)
_ANY_PAIR = np.ones((13, 13))
resample = common.resample  # `core.batch` needs every game's module to define `resample`.


@kernel
def init(game: Struct) -> None:
    common.begin(game)
    game.n_shows = game.correction = 0
    _deal(game)


@kernel
def legal(game: Struct) -> int:
    return (1 << 15) - 1


@kernel
def choices(game: Struct) -> int:
    return game.hand


@kernel
def step(game: Struct, action: int) -> None:
    top, before = _top(game), game.score
    if game.expected:
        game.correction += _mean_of(game, action)
    thrown = thrown_by(game.hand, action)
    award(game, THROWN, NONE, thrown, NONE)
    crib = thrown | 1 << turn_up(game, top + 3) | 1 << turn_up(game, top + 4)
    _show(game, game.hand ^ thrown, crib, turn_up(game, top + 8))
    if game.expected:
        game.correction -= game.score - before
    common.note_move(game, action)
    game.hand = 0
    if game.turn < (6 if game.carry_starter else 5):
        _deal(game)
        return
    if game.carry_starter and game.last_hand:
        cards = 0
        for place in range(48, 52):
            cards |= 1 << turn_up(game, place)
        _show(game, cards, 0, NO_CARD)
    common.finish(game)


@kernel
def returns(game: Struct, seat: int) -> float:
    return common.returns(game, seat) + (0.0 if game.forfeited else game.correction)


@kernel
def baseline(game: Struct, player: int) -> int:
    """Return the greedy agent's discard: the first one that maximises the hand's mean points."""
    best = best_total = 0
    for action in range(15):
        total = hand_total(game.hand ^ thrown_by(game.hand, action), unseen(game))
        if total > best_total:
            best, best_total = action, total
    return best


@array_kernel
def means(game: Struct) -> Array:
    """Return each discard's exact mean points in the hand (row 0) and in the crib (row 1)."""
    cards = unseen(game)
    odds = crib_odds(cards, _ANY_PAIR)
    out = np.empty((2, 15))
    for action in range(15):
        thrown = thrown_by(game.hand, action)
        out[0, action] = hand_total(game.hand ^ thrown, cards) / popcount(cards)
        out[1, action] = crib_rank_mean(thrown, odds) + crib_suit_mean(thrown, cards)
    return out


@array_kernel
def _mean_of(game: Struct, action: int) -> float:
    worked_out = means(game)
    return worked_out[0, action] + worked_out[1, action]


@kernel
def observe(game: Struct, seat: int, kind: int, out: Array) -> None:
    if kind == COMPACT:
        _observe_compactly(game, out)
        return
    put_cards(out, HAND, game.hand)
    put_set(out, SEEN, game.seen)
    out[SCORE] = game.score / SCORE_SCALE
    if game.over:
        return
    out[TURN + game.turn] = 1
    if kind != RAW:
        _put_features(game, out)


@array_kernel
def _put_features(game: Struct, out: Array) -> None:
    worked_out = means(game)
    for action in range(15):
        out[MEAN_HAND + action] = worked_out[0, action] / 29
        out[MEAN_CRIB + action] = worked_out[1, action] / 29


@array_kernel
def _observe_compactly(game: Struct, out: Array) -> None:
    if game.over:
        out[_TURN], out[_BEST] = 1, 0.5
        return
    worked_out = means(game)
    for action in range(15):
        out[action] = worked_out[0, action] + worked_out[1, action]
    out[_TURN], out[_BEST] = game.turn / 6, centred(compare_with_best(out, legal(game)), 32.0)


@kernel
def restore(game: Struct, seen: Array) -> bool:
    """Rebuild a state from a raw observation. Return False if the observation is impossible."""
    game.hand, game.seen = read_cards(seen, HAND, 6), read_flags(seen, SEEN, 52)
    game.turn, game.score = read_one_hot(seen, TURN, 6), read_count(seen[SCORE], SCORE_SCALE)
    game.over = game.turn < 0
    return game.seen != 0 if game.over else popcount(game.hand) == 6 and popcount(unseen(game)) >= 3


@kernel
def _top(game: Struct) -> int:
    """Return the position in the deck at which the current hand's cards begin."""
    return game.turn * (8 if game.carry_starter else 9)


@kernel
def _deal(game: Struct) -> None:
    game.hand = 0
    for place in (0, 1, 2, 5, 6, 7):
        game.hand |= 1 << turn_up(game, _top(game) + place)


@kernel
def _show(game: Struct, kept: int, crib: int, starter: int) -> None:
    show = game.shows[game.n_shows]
    show[0], show[1], show[2] = kept, crib, starter
    show[3] = score_hand(kept, starter, False)
    show[4] = score_hand(crib, starter, True)
    if crib:
        award(game, STARTER, NONE, 1 << starter, NONE)
    award(game, common.HAND, show[3], kept, NONE)
    if crib:
        award(game, CRIB, show[4], crib, NONE)
    game.n_shows += 1
