"""A seat's view of cribbage and its legal moves, built quickly, as agents read them every move.

Python is slow to unpack a bit set, so kernels hand it each card as a small number.
"""

from collections.abc import Callable
from functools import cache, lru_cache
from itertools import combinations
from operator import itemgetter
from typing import Any

import numpy as np

from crib_env.arrays import Array
from crib_env.cards import DECK, from_bits
from crib_env.core.cards import ABSENT, NO_CARD, lowest_bit, popcount, sorted_cards
from crib_env.core.cribbage.moves import cards_moved
from crib_env.core.cribbage.rules import DISCARD, LAY_CARD, LAY_RANK, PEG, STATE
from crib_env.core.kernel import Struct, direct, kernel
from crib_env.core.pegging import NOBODY, cards_that_fit, pile_size
from crib_env.games.moves import Discards, Options
from crib_env.views import Phase, View, as_given

Sight = tuple[Any, ...]
"""All that one seat can see of a game, as the numbers that `_look` returns."""

_PHASES = _, _PEG = Phase.DISCARD, Phase.PEG
_CARDS = (*DECK, None)
"""Maps a card's number to its `Card`, and both ABSENT and NO_CARD to None."""
_LAYS = tuple((card,) for card in _CARDS)
_LAYS_BY_CODE = ((),) * LAY_CARD + _LAYS[:ABSENT]
_PLAYS = tuple((seat, card) for seat in range(4) for card in DECK)
"""Each seat and card, by the byte `52 * seat + card`."""
_PLAYED = DECK * 4
_UNSIGNED = (1 << 64) - 1
_new_view = as_given(View, "_sight")
_thrown = lru_cache(maxsize=4)(from_bits)  # The discards stay the same throughout a deal.


@kernel
def cards_to_choose_from(game: Struct) -> int:
    """Return the mover's choices as an integer with a byte for each card: the code that lays it."""
    cards, listed = game.hands[game.to_move], 0
    cards = cards if game.phase == DISCARD else cards_that_fit(cards, game.count)
    while cards:
        listed = listed << 8 | LAY_CARD + lowest_bit(cards)
        cards &= cards - 1
    return listed


def card_options(choices: int) -> Options:
    """Decode `cards_to_choose_from` into moves and codes. Over four cards means a discard."""
    if choices >> 32:
        return _discards(choices)
    codes = a, b, c, d = choices.to_bytes(4)
    lays, blanks = _LAYS_BY_CODE, codes.count(0)
    return (lays[a], lays[b], lays[c], lays[d])[blanks:], codes[blanks:]


@lru_cache(maxsize=1)  # Cached, so that a game and its view share the same move objects.
def _discards(choices: int) -> Options:
    cards = [DECK[code - LAY_CARD] for code in choices.to_bytes(6) if code]
    discards = tuple(combinations(cards, len(cards) - 4))
    return discards, range(len(discards))


class CribbageMoves(Discards):
    """Discards, and then single cards. The cards of one rank share an action, but not a code."""

    choices = staticmethod(cards_to_choose_from)
    options = staticmethod(card_options)

    def _action_at(self, view: View, place: int) -> int:
        return LAY_RANK + view.legal_moves[place][0].rank - 1 if view.phase is _PEG else place

    def to_code(self, view: View, move: Any) -> int:
        place = self.place_of(view, move)
        return LAY_CARD + view.legal_moves[place][0].index if view.phase is _PEG else place

    def actions_of_codes(self, codes: Array) -> Array:
        return np.where(codes < LAY_CARD, codes, LAY_RANK + (codes - LAY_CARD) // 4)

    def keys(self, games: Array, rows: Array, codes: Array) -> Array:
        return cards_moved(games["hands"][rows, games["to_move"][rows]], codes)


@kernel
def _look(games: Array, row: int, seat: int) -> Sight:
    game = games[row]
    early = late = 0  # A byte for each play: the first eight in `early`, the rest in `late`.
    for play in range(game.n_plays):
        byte = 52 * game.plays[play, 0] + game.plays[play, 1] << 8 * (play & 7)
        early, late = (early | byte, late) if play < 8 else (early, late | byte)
    hand, scores, gos = game.hands[seat], game.scores, game.go_at
    starter = game.starter if game.phase == PEG else NO_CARD
    discards = cards_to_choose_from(game) if seat == game.to_move and game.phase == DISCARD else 0
    fitting = popcount(cards_that_fit(hand, game.count)) if seat == game.to_move else 0
    return (
        (game.phase, seat, game.dealer, game.players, game.target, game.to_move, starter),
        _six_cards(sorted_cards(hand)),
        (popcount(hand), fitting, discards, game.thrown[seat]),
        (early, late, game.n_plays, pile_size(game.pile), game.count),
        (scores[0], scores[1], scores[2]),
        (gos[0], gos[1], gos[2], gos[3]),
        (game.pile, game.last, game.gone),
    )


@kernel
def _six_cards(six: int) -> tuple[int, ...]:
    return six & 63, six >> 8 & 63, six >> 16 & 63, six >> 24 & 63, six >> 32 & 63, six >> 40


@kernel
def _restore(games: Array, sight: Sight) -> None:
    """Write what `_look` returned into a new state, in which all other cards stay blank."""
    table, cards, (held, _, _, thrown), (early, late, n, _, count), scores, gos, turns = sight
    game = games[0]
    game.phase, seat, game.dealer, game.players, game.target, game.to_move, game.starter = table
    game.pile, game.last, game.gone = turns
    game.over, game.winner, game.n_plays, game.count = 0, NOBODY, n, count
    for side in range(3):
        game.scores[side] = scores[side]
    for other in range(game.players):
        game.go_at[other], game.left[other] = gos[other], 4
    for place in range(held):
        game.hands[seat] |= 1 << cards[place]
    game.thrown[seat], game.kept[seat] = thrown, game.hands[seat] if thrown else 0
    for play in range(n):
        by, card = divmod((early if play < 8 else late) >> 8 * (play & 7) & 255, 52)
        game.plays[play, 0], game.plays[play, 1] = by, card
        game.left[by] -= 1
        game.laid |= 1 << card
        game.kept[seat] |= (by == seat) << card


@cache
def viewer() -> Callable[..., View]:
    """Return a function that builds a seat's view from a batch's row, or from `_look`'s result."""
    look = direct(_look, np.zeros(1, STATE), 0, 0)

    def view(games: Array, row: int, seat: int, sight: Sight | None = None) -> View:
        sight = sight or look(games, row, seat)
        table, (a, b, c, d, e, f), (held, fitting, discards, thrown), laid, scores, gos, _ = sight
        phase, seat, dealer, players, target, turn, starter = table
        early, late, n, in_pile, count = laid
        plays = pile = ()
        if n:
            joined = early if players == 2 else early & _UNSIGNED | (late & _UNSIGNED) << 64
            # With a spare byte, `pick` returns a tuple even for one play.
            pick = itemgetter(*joined.to_bytes(n + 1, "little"))
            plays, pile = pick(_PLAYS)[:n], pick(_PLAYED)[n - in_pile : n]
        # The hand is sorted, so the cards that fit are its first.
        lays = _LAYS[a], _LAYS[b], _LAYS[c], _LAYS[d]
        return _new_view(
            _PHASES[phase],
            seat,
            dealer,
            players,
            scores if players == 3 else scores[:2],
            target,
            (_CARDS[a], _CARDS[b], _CARDS[c], _CARDS[d], _CARDS[e], _CARDS[f])[:held],
            _thrown(thrown),
            _CARDS[starter],
            plays,
            pile,
            count,
            gos[:players],
            None if turn == NOBODY else turn,
            _discards(discards)[0] if discards else lays[:fitting],
            sight,
        )

    return view


def restore_own_view(view: View, games: Array) -> bool:
    """Fill a new state from a view of a game in play, if the library made it and it is unchanged.

    Returns whether it did. Such a view needs no replay to check it.
    """
    sight = getattr(view, "_sight", None)
    if sight is None or view.to_move is None or view != viewer()(games, 0, 0, sight):
        return False
    _restore(games, sight)
    return True
