"""The rules of a whole game of cribbage, from the cut for first dealer to the winning point."""

import numpy as np

from crib_env.arrays import Array
from crib_env.core import pegging
from crib_env.core.bits import set_bits
from crib_env.core.cards import (
    JACK_RANK_INDEX,
    NO_CARD,
    lowest_bit,
    of_rank,
    ranks_of,
    throw_count,
    thrown_by,
)
from crib_env.core.kernel import Struct, integer, kernel, outlined_kernel
from crib_env.core.pegging import NOBODY, PLAY_FIELDS, cards_that_fit, left_of, seats
from crib_env.core.rng import CUT, FIRST_DEAL, derive, draw_card, draw_cards
from crib_env.core.scoring import score_hand
from crib_env.core.state import state_type

DISCARD, PEG = 0, 1

# Actions below LAY_RANK are discards. LAY_RANK + rank lays that rank, in the lowest suit held.
# LAY_CARD + card is outside the action space, and is for players that choose the suit too.
LAY_RANK, LAY_CARD = 15, 28

# Kinds of event.
DEALT, THROWN, STARTER, HEELS, LAID, GO, LAST_CARD, HAND, CRIB, WON = range(10)
SOURCES = ("pegging", "heels", "hand", "crib")
_SOURCE_OF = np.array([0, 0, 0, 1, 0, 0, 0, 2, 3, 0])
_NONE = 0

STATE = state_type(
    [
        ("players", "i8"),
        *PLAY_FIELDS,
        ("one_deal", "i8"),  # The episode ends once the first deal's hands are counted.
        ("pays_win", "i8"),  # If set, the reward is 1 for a win or -1 for a loss, not the margin.
        ("deck", "i8"),  # The set of cards that are in the game.
        ("next_dealer", "i8"),  # The next game's first dealer. NOBODY means cut for it.
        ("next_scores", "i8", (3,)),  # The next game's starting scores.
        ("first_dealer", "i8"),
        ("start_scores", "i8", (3,)),
        ("scores", "i8", (3,)),  # By side.
        ("winner", "i8"),
        ("deal", "i8"),
        ("dealer", "i8"),
        ("hands", "i8", (4,)),  # The cards still held.
        ("kept", "i8", (4,)),  # The four cards kept, which are counted after the pegging.
        ("thrown", "i8", (4,)),
        ("crib", "i8"),
        ("starter", "i8"),  # It is drawn with the hands, but is hidden until the pegging.
        ("laid", "i8"),  # The set of the cards in `plays`.
        ("go_at", "i8", (4,)),  # The lowest count at which a seat said go in this deal, or 0.
        ("n_plays", "i8"),
        ("plays", "i1", (16, 2)),  # A (seat, card) pair for each card laid in this deal.
        ("tally", "i4", (3, 2, len(SOURCES))),  # Points, by [side, had the crib?, source].
        ("deals_played", "i4", (3, 2)),  # The number of deals, by [side, had the crib?].
        ("correction", "f8", (4,)),  # By seat: what `reward="expected"` adds to the return.
        ("show_margin", "f8", (4,)),  # Each seat's margin in the show, given the actual starter.
        ("cut", "i1", (4,)),  # By seat: the rank (0 is an ace) that it cut to choose the dealer.
        ("preset", "i8"),  # The next deal takes its cards from the preset fields, unshuffled.
        ("preset_hands", "i8", (4,)),
        ("preset_starter", "i8"),
        ("preset_crib", "i8"),  # The card dealt to a three-player crib. NO_CARD means random.
        ("logging", "i8"),  # If this is not 0, events are written to `events`.
        ("n_events", "i8"),  # The rows of `events` in use. Python resets it after each step.
        # The 9 columns: kind, seat, points, cards, deal number, pile size, and three sides' scores.
        ("events", "i8", (16, 9)),
    ]
)


@kernel
def init(game: Struct) -> None:
    clear_scores(game)
    game.dealer = cut_for_deal(game) if game.next_dealer == NOBODY else game.next_dealer
    game.first_dealer, game.next_dealer = game.dealer, NOBODY
    _deal(game)


@kernel
def clear_scores(game: Struct) -> None:
    for side in range(3):
        game.scores[side] = game.start_scores[side] = game.next_scores[side]
        game.next_scores[side] = 0
        for role in range(2):
            game.deals_played[side, role] = 0
            for source in range(len(SOURCES)):
                game.tally[side, role, source] = 0
    game.winner = NOBODY
    game.deal = 0


@kernel
def legal(game: Struct) -> int:
    """Return a bit mask of the legal actions of the seat to move."""
    hand = game.hands[game.to_move]
    if game.phase == DISCARD:
        return (1 << throw_count(hand)) - 1
    return ranks_of(cards_that_fit(hand, game.count)) << LAY_RANK


@kernel
def choices(game: Struct) -> int:
    """Pack the cards that can be discarded or laid into an int, each as a byte: LAY_CARD + card."""
    cards, listed = game.hands[game.to_move], 0
    for card in set_bits(cards if game.phase == DISCARD else cards_that_fit(cards, game.count)):
        listed = listed << 8 | LAY_CARD + card
    return listed


@kernel
def step(game: Struct, action: int) -> None:
    """Make a legal move, then play any gos, counting and dealing, up to the next decision."""
    hand = game.hands[game.to_move]
    if action < LAY_RANK:
        _throw(game, thrown_by(hand, action))
        return
    lay(game, card_laid(hand, action))
    if not game.over and game.to_move == NOBODY:
        _show(game)


@kernel
def card_laid(hand: int, action: int) -> int:
    return lowest_bit(of_rank(hand, action - LAY_RANK)) if action < LAY_CARD else action - LAY_CARD


@kernel
def returns(game: Struct, seat: int) -> float:
    """Return the sum of a seat's rewards so far."""
    side = side_of(game, seat)
    if game.forfeited:
        stake = 1 if game.pays_win else game.target
        if side == side_of(game, lowest_bit(game.forfeited)):
            return -stake
        return stake / (sides(game) - 1)
    if game.pays_win:
        return 0.0 if game.winner == NOBODY else 1.0 if game.winner == side else -1.0
    own = _gained(game, side)
    # Subtract the mean of the other sides' points. Two and three sides are separate cases, because
    # dividing by a variable is slow, and this runs at every step.
    if sides(game) == 2:
        return own - _gained(game, 1 - side)
    return own - (_gained(game, (side + 1) % 3) + _gained(game, (side + 2) % 3)) / 2


@kernel
def _gained(game: Struct, side: int) -> int:
    return game.scores[side] - game.start_scores[side]


@kernel
def succeeded(game: Struct, seat: int) -> bool:
    """Return whether a seat's side won or, in a one-deal episode, had a positive return."""
    if game.forfeited or game.one_deal:
        return returns(game, seat) > 0
    return game.winner == side_of(game, seat)


@kernel
def put_results(games: Array, rows: Array, seat: int, success: Array, scores: Array) -> None:
    """Write each game's scores and whether `seat` (or, if NOBODY, the learner) succeeded."""
    for k in range(len(rows)):
        game = games[rows[k]]
        success[k] = succeeded(game, game.observer if seat == NOBODY else seat)
        for side in range(scores.shape[1]):
            scores[k, side] = game.scores[side]


@kernel
def sides(game: Struct) -> int:
    return 3 if seats(game) == 3 else 2


@kernel
def side_of(game: Struct, seat: int) -> int:
    return seat if seats(game) == 3 else seat & 1


@kernel
def unseen_by(game: Struct, seat: int) -> int:
    seen = game.hands[seat] | game.thrown[seat] | game.laid
    if game.phase == PEG and game.starter != NO_CARD:
        seen |= 1 << game.starter
    return game.deck & ~seen


@kernel
def cut_for_deal(game: Struct) -> int:
    """Return the seat that cuts the lowest rank. After a tie for lowest, everyone cuts again."""
    key = derive(game.key, CUT)
    while True:
        taken = 0
        cutter, low = NOBODY, 13
        for seat in range(seats(game)):
            card, key = draw_card(key, taken)
            taken |= 1 << card
            game.cut[seat] = card >> 2
            if card >> 2 <= low:
                cutter = seat if card >> 2 < low else NOBODY
                low = card >> 2
        if cutter != NOBODY:
            return cutter


@outlined_kernel
def _deal(game: Struct) -> None:
    key = derive(game.key, FIRST_DEAL + game.deal)
    taken = 0
    for seat in range(seats(game)):
        if game.preset:
            hand = game.preset_hands[seat]
        else:
            hand, key = draw_cards(key, taken, 6 if seats(game) == 2 else 5)
        taken |= hand
        game.hands[seat] = hand
    game.starter, key = (game.preset_starter, key) if game.preset else draw_card(key, taken)
    game.crib = 0
    if seats(game) == 3:
        card = game.preset_crib if game.preset else NO_CARD
        if card == NO_CARD:
            card, key = draw_card(key, taken | 1 << game.starter)
        game.crib = 1 << card
    game.phase = DISCARD
    begin_deal(game)


@kernel
def begin_deal(game: Struct) -> None:
    """Reset the state for a new deal, once its cards have been dealt."""
    for seat in range(seats(game)):
        game.kept[seat] = game.thrown[seat] = game.go_at[seat] = 0
    game.preset = game.laid = game.n_plays = 0
    pegging.begin(game, left_of(game, game.dealer))
    for side in range(sides(game)):
        game.deals_played[side, integer(side == side_of(game, game.dealer))] += 1
    _log(game, DEALT, game.dealer, _NONE, _NONE)


@kernel
def _throw(game: Struct, cards: int) -> None:
    seat = game.to_move
    game.hands[seat] ^= cards
    game.kept[seat] = game.hands[seat]
    game.thrown[seat] = cards
    game.crib |= cards
    game.to_move = left_of(game, seat)
    _log(game, THROWN, seat, _NONE, _NONE)
    if seat == game.dealer:
        game.phase = PEG
        _log(game, STARTER, seat, _NONE, 1 << game.starter)
        if game.starter >> 2 == JACK_RANK_INDEX:
            _award(game, HEELS, seat, 2, 1 << game.starter)


@kernel
def lay(game: Struct, card: int) -> None:
    """Lay a card, then say go for each seat in turn that cannot follow."""
    seat = game.to_move
    game.hands[seat] ^= 1 << card
    game.laid |= 1 << card
    game.plays[game.n_plays, 0] = seat
    game.plays[game.n_plays, 1] = card
    game.n_plays += 1
    _award(game, LAID, seat, pegging.lay(game, card >> 2), 1 << card)
    while not game.over:
        point = pegging.pass_turn(game)
        if point:
            _award(game, LAST_CARD, game.last, point, _NONE)
        seat = game.to_move
        if seat == NOBODY or cards_that_fit(game.hands[seat], game.count):
            return
        pegging.say_go(game)
        if game.go_at[seat] == 0 or game.count < game.go_at[seat]:
            game.go_at[seat] = game.count
        _log(game, GO, seat, _NONE, _NONE)


@kernel
def _show(game: Struct) -> None:
    seat = game.dealer
    for turn in range(seats(game) + 1):
        is_crib = turn == seats(game)
        seat = seat if is_crib else left_of(game, seat)
        cards = game.crib if is_crib else game.kept[seat]
        points = score_hand(cards, game.starter, is_crib)
        _award(game, CRIB if is_crib else HAND, seat, points, cards)
        if game.over:
            return
    if game.one_deal:
        game.over = 1
        return
    game.deal += 1
    game.dealer = left_of(game, game.dealer)
    _deal(game)


@kernel
def _award(game: Struct, kind: int, seat: int, points: int, cards: int) -> None:
    """Add points to a seat's side. No other code changes a score."""
    side = side_of(game, seat)
    game.tally[side, integer(side == side_of(game, game.dealer)), _SOURCE_OF[kind]] += points
    game.scores[side] = min(game.scores[side] + points, game.target)
    _log(game, kind, seat, points, cards)
    if game.scores[side] == game.target:
        game.over, game.winner, game.to_move = 1, side, NOBODY
        _log(game, WON, seat, _NONE, _NONE)


@kernel
def _log(game: Struct, kind: int, seat: int, points: int, cards: int) -> None:
    if game.logging:
        _write_event(game, kind, seat, points, cards)


@outlined_kernel
def _write_event(game: Struct, kind: int, seat: int, points: int, cards: int) -> None:
    event = game.events[game.n_events]
    event[0], event[1], event[2], event[3] = kind, seat, points, cards
    event[4], event[5] = game.deal, pegging.pile_size(game.pile)
    for side in range(3):
        event[6 + side] = game.scores[side]
    game.n_events += 1
