"""Builds a seat's observation. Seats and sides are numbered clockwise, with the observer as 0."""

from crib_env.arrays import Array
from crib_env.core.bits import set_bits
from crib_env.core.cards import (
    ABSENT,
    CARD_WIDTH,
    NO_CARD,
    lowest_bit,
    popcount,
    put_card,
    put_cards,
    put_set,
    read_card,
    read_cards,
    read_count,
    read_one_hot,
    sorted_cards,
    throw_count,
    thrown_cards,
)
from crib_env.core.compact import centred, compare_with_best
from crib_env.core.cribbage.baselines import CRIB_SCALE, crib_sign, mean_crib, reply_after
from crib_env.core.cribbage.lookahead import look_ahead
from crib_env.core.cribbage.rules import (
    DISCARD,
    LAY_CARD,
    LAY_RANK,
    PEG,
    legal,
    side_of,
    sides,
    unseen_by,
)
from crib_env.core.kernel import Struct, integer, kernel, outlined_kernel
from crib_env.core.pegging import NOBODY, peg_points, pushed, seats
from crib_env.core.scoring import kept_total, score_hand
from crib_env.core.state import COMPACT, RAW, WITH_LOOKAHEAD, Shapes, starts

PLAY_WIDTH = CARD_WIDTH + 4 + 1
"""The entries for each card laid: the card, who laid it, and whether it is in the current count."""


def raw_shapes(players: int) -> Shapes:
    return {
        "phase": (2,),
        "dealer": (4,),
        "scores": (3,),
        "needed": (3,),
        "target": (1,),
        "hand": (6, CARD_WIDTH),
        "ranks": (13,),
        "discarded": (2, CARD_WIDTH),
        "starter": (CARD_WIDTH,),
        "count": (32,),
        "left": (4,),
        "gos": (4,),
        "plays": (4 * players, PLAY_WIDTH),
    }


FEATURE_SHAPES: Shapes = {
    "mean_hand": (15,),
    "mean_crib": (15,),
    "points": (13,),
    "mean_reply": (13,),
}
LOOKAHEAD_SHAPES: Shapes = {"best_reply": (13,), "own_answer": (13,)}
CRIBBAGE_LOOKAHEAD_SHAPES = LOOKAHEAD_SHAPES | {"needed_after_hand": (1,)}
LOOKAHEAD_SCALE = 16


def compact_shapes(players: int) -> Shapes:
    return {
        "worth": (LAY_CARD,),
        "phase": (2,),
        "needed": (3,),
        "count": (1,),
        "best": (1,),
        "hand_points": (1,),
        "crib_points": (1,),
        "dealer": (players,),
        "left": (players,),
    }


_, _PHASE, _NEEDED, _COUNT, _BEST, _HAND_POINTS, _CRIB_POINTS, _DEALER, _, _ = starts(
    compact_shapes(2)
)
PHASE, DEALER, SCORES, NEEDED, TARGET, HAND, RANKS, *_later = starts(raw_shapes(2))
DISCARDED, STARTER, COUNT, LEFT, GOS, PLAYS, _ = _later
MEAN_HAND, MEAN_CRIB, POINTS, MEAN_REPLY, _ = starts(FEATURE_SHAPES)
_NEEDED_AFTER_HAND = starts(FEATURE_SHAPES | CRIBBAGE_LOOKAHEAD_SHAPES)[-2]


@kernel
def observe(game: Struct, seat: int, kind: int, out: Array) -> None:
    """Write what `seat` observes into `out`, which must be all zeros."""
    if kind == COMPACT:
        _observe_compactly(game, seat, out)
        return
    out[PHASE + game.phase] = 1
    out[DEALER + _from(game, seat, game.dealer)] = 1
    side = side_of(game, seat)
    for place in range(sides(game)):
        score = game.scores[side]
        out[SCORES + place] = score / game.target
        out[NEEDED + place] = min(game.target - score, 121) * (1 / 121)
        side = side + 1 if side + 1 < sides(game) else 0
    out[TARGET] = game.target * 0.001
    for place, card in enumerate(set_bits(game.hands[seat])):
        put_card(out, HAND + place * CARD_WIDTH, card)
        out[RANKS + (card >> 2)] += 0.25
    put_cards(out, DISCARDED, game.thrown[seat])
    if game.phase == PEG:
        _observe_pegging(game, seat, out)
    if kind != RAW and game.to_move == seat:
        _put_features(game, kind, out[PLAYS + 4 * seats(game) * PLAY_WIDTH :])


@kernel
def _from(game: Struct, observer: int, seat: int) -> int:
    return seat - observer if seat >= observer else seat - observer + seats(game)


@kernel
def _observe_pegging(game: Struct, seat: int, out: Array) -> None:
    if game.starter != NO_CARD:
        put_card(out, STARTER, game.starter)
    out[COUNT + game.count] = 1
    for other in range(seats(game)):
        out[LEFT + _from(game, seat, other)] = game.left[other] * 0.25
        out[GOS + _from(game, seat, other)] = game.go_at[other] * (1 / 31)
    for age in range(game.n_plays):
        at = PLAYS + age * PLAY_WIDTH
        play = game.n_plays - 1 - age
        put_card(out, at, integer(game.plays[play, 1]))
        out[at + CARD_WIDTH + _from(game, seat, integer(game.plays[play, 0]))] = 1
        out[at + PLAY_WIDTH - 1] = game.pile >> 4 * age != 0


@kernel
def _put_features(game: Struct, kind: int, out: Array) -> None:
    seat = game.to_move
    if game.phase == DISCARD:
        hand = game.hands[seat]
        cards, sign = sorted_cards(hand), crib_sign(game, seat)
        for action in range(throw_count(hand)):
            first, second = thrown_cards(cards, action)
            out[MEAN_HAND + action] = kept_total(hand, first, second) / (24 * (52 - popcount(hand)))
            out[MEAN_CRIB + action] = 0.5 + sign * mean_crib(first, second) / (24 * CRIB_SCALE)
        return
    put_rank_features(game, kind, out[POINTS:])
    if kind == WITH_LOOKAHEAD:
        hand = score_hand(game.kept[seat], game.starter, False)
        needed = min(game.target - game.scores[side_of(game, seat)], 121)
        out[_NEEDED_AFTER_HAND] = max(needed - hand, 0) * (1 / 121)


@kernel
def put_rank_features(game: Struct, kind: int, out: Array) -> None:
    """For each playable rank, write its points and the expected points of the plays that follow."""
    unseen = unseen_by(game, game.to_move)
    for rank in set_bits(legal(game) >> LAY_RANK):
        out[rank] = peg_points(game.pile, game.count, rank) / 16
        out[13 + rank] = reply_after(game, rank, unseen) / (4 * popcount(unseen))
        if kind == WITH_LOOKAHEAD:
            reply, answer = look_ahead(game, rank, unseen)
            out[26 + rank], out[39 + rank] = reply / LOOKAHEAD_SCALE, answer / LOOKAHEAD_SCALE


@outlined_kernel
def _observe_compactly(game: Struct, seat: int, out: Array) -> None:
    out[_PHASE + game.phase] = 1
    side = side_of(game, seat)
    for place in range(sides(game)):
        out[_NEEDED + place] = min(game.target - game.scores[side], 121) * (1 / 121)
        side = side + 1 if side + 1 < sides(game) else 0
    out[_DEALER + _from(game, seat, game.dealer)] = 1
    out[_BEST] = out[_CRIB_POINTS] = 0.5
    sign = crib_sign(game, seat)
    if game.phase == PEG:
        out[_COUNT] = game.count * (1 / 31)
        out[_HAND_POINTS] = score_hand(game.kept[seat], game.starter, False) / 29
        thrown = game.thrown[seat]
        second = lowest_bit(thrown & thrown - 1 | 1 << ABSENT)  # ABSENT if one card was thrown.
        crib = mean_crib(lowest_bit(thrown), second)
        out[_CRIB_POINTS] = centred(sign * crib / CRIB_SCALE, 12.0)
        for other in range(seats(game)):
            out[_DEALER + seats(game) + _from(game, seat, other)] = game.left[other] * 0.25
    if game.to_move != seat:
        return
    if game.phase == DISCARD:
        hand = game.hands[seat]
        cards = sorted_cards(hand)
        for action in range(throw_count(hand)):
            first, second = thrown_cards(cards, action)
            mean_hand = kept_total(hand, first, second) / (52 - popcount(hand))
            out[action] = mean_hand + sign * mean_crib(first, second) / CRIB_SCALE
    else:
        put_rank_worths(game, out[LAY_RANK:])
    out[_BEST] = centred(compare_with_best(out, legal(game)), 24.0)


@kernel
def put_rank_worths(game: Struct, out: Array) -> None:
    """For each playable rank, write its points minus the mean points of a random unseen reply."""
    unseen = unseen_by(game, game.to_move)
    for rank in set_bits(legal(game) >> LAY_RANK):
        reply = reply_after(game, rank, unseen) / popcount(unseen)
        out[rank] = peg_points(game.pile, game.count, rank) - reply


@kernel
def restore(game: Struct, seen: Array) -> bool:
    """Rebuild `game` from seat 0's raw observation. Return False if its hand size is invalid."""
    game.phase = PEG if seen[PHASE + PEG] > 0.5 else DISCARD
    game.dealer = max(read_one_hot(seen, DEALER, seats(game)), 0)
    game.target = max(read_count(seen[TARGET], 1000), 1)
    for side in range(3):
        game.scores[side] = read_count(seen[SCORES + side], game.target)
    game.hands[0] = game.kept[0] = read_cards(seen, HAND, 6)
    game.thrown[0], game.starter = read_cards(seen, DISCARDED, 2), read_card(seen, STARTER)
    restore_counts(game, seen, COUNT, LEFT, GOS)
    for age in range(4 * seats(game) - 1, -1, -1):
        at = PLAYS + age * PLAY_WIDTH
        card = read_card(seen, at)
        if card != NO_CARD:
            seat = max(read_one_hot(seen, at + CARD_WIDTH, seats(game)), 0)
            restore_play(game, seat, card, seen[at + PLAY_WIDTH - 1] > 0.5)
    cards, dealt = popcount(game.kept[0]), 6 if seats(game) == 2 else 5
    game.to_move = 0 if game.phase == PEG or cards == dealt else NOBODY
    if game.phase == PEG:
        return cards == 4 and popcount(game.thrown[0]) == dealt - 4
    return cards in (4, dealt) and game.n_plays == 0


@kernel
def restore_counts(game: Struct, seen: Array, count: int, left: int, gos: int) -> None:
    """Clear the cards laid. Read the count, hand sizes and gos at the given offsets in `seen`."""
    game.count = max(read_one_hot(seen, count, 32), 0)
    game.pile = game.laid = game.n_plays = 0
    for seat in range(seats(game)):
        game.left[seat] = read_count(seen[left + seat], 4)
        game.go_at[seat] = read_count(seen[gos + seat], 31)


@kernel
def restore_play(game: Struct, seat: int, card: int, is_in_count: bool) -> None:
    game.plays[game.n_plays, 0], game.plays[game.n_plays, 1] = seat, card
    game.n_plays += 1
    game.laid |= 1 << card
    game.kept[seat] |= 1 << card
    if is_in_count:
        game.pile = pushed(game.pile, card >> 2)


@kernel
def put_hidden(games: Array, out: Array) -> None:
    """Write each game's hidden cards as 52 flags for each seat's hand, the crib and the starter."""
    for row in range(len(games)):
        game = games[row]
        for seat in range(seats(game)):
            put_set(out[row], 52 * seat, game.hands[seat])
        put_set(out[row], 52 * seats(game), game.crib)
        put_set(out[row], 52 * (seats(game) + 1), 1 << game.starter)
