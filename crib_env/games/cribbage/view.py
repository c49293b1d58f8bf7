"""Builds a seat's view of cribbage and its legal moves. Agents need both at every move.

Python is slow to unpack a bitmask of cards, so the Numba functions here return card indices.
"""

from functools import cache, lru_cache
from itertools import combinations
from operator import itemgetter
from typing import Any

import numpy as np

from crib_env.arrays import Array
from crib_env.cards import DECK, SUITLESS, from_bits
from crib_env.core.cards import ABSENT, NO_CARD, lowest_bit, popcount, sorted_cards
from crib_env.core.cribbage import rules
from crib_env.core.cribbage.rules import DISCARD, LAY_CARD, LAY_RANK, PEG, STATE
from crib_env.core.kernel import direct, kernel
from crib_env.core.pegging import NOBODY, cards_that_fit, pile_size
from crib_env.games.base import Viewer
from crib_env.games.moves import Discards, Options, cards_moved
from crib_env.prebuilt import fast_constructor
from crib_env.views import PeggingView, Phase, View

Visible = tuple[Any, ...]
"""All that one seat can see of a game, as the numbers that `_look` returns."""

_PHASES = _, _PEG = Phase.DISCARD, Phase.PEG
_LAYS = tuple(zip((*DECK, None)))
"""The move `(card,)` for each card. Sharing these tuples lets moves be compared fast with `is`."""
_LAYS_BY_CODE = ((),) * LAY_CARD + _LAYS
_UNSIGNED = (1 << 64) - 1
_thrown = lru_cache(maxsize=4)(from_bits)  # Cached, as discards stay the same for a whole deal.


@lru_cache(maxsize=1)  # Cached, so that a game and its view share the same move objects.
def _discards(choices: int) -> Options:
    cards = [DECK[code - LAY_CARD] for code in choices.to_bytes(6) if code]
    discards = tuple(combinations(cards, len(cards) - 4))
    return discards, range(len(discards))


class CribbageMoves(Discards):
    """Converts moves to actions, which lay a rank, and to the engine's codes, which lay a card."""

    @staticmethod
    def options(choices: int) -> Options:
        """Unpack the legal moves from an integer that has a byte for each playable card."""
        if choices >> 32:  # More than four cards, so the player has yet to discard.
            return _discards(choices)
        codes = a, b, c, d = choices.to_bytes(4)
        lays, blanks = _LAYS_BY_CODE, codes.count(0)
        return (lays[a], lays[b], lays[c], lays[d])[blanks:], codes[blanks:]

    def _action_at(self, view: View, index: int) -> int:
        return LAY_RANK + view.legal_moves[index][0].rank - 1 if view.phase is _PEG else index

    def to_code(self, view: View, move: Any) -> int:
        index = self.index_of(view, move)
        return LAY_CARD + view.legal_moves[index][0].index if view.phase is _PEG else index

    def actions_of_codes(self, codes: Array) -> Array:
        return np.where(codes < LAY_CARD, codes, LAY_RANK + (codes - LAY_CARD) // 4)

    def keys(self, games: Array, rows: Array, codes: Array) -> Array:
        return cards_moved(games["hands"][rows, games["to_move"][rows]], codes)


@kernel
def _look(games: Array, row: int, seat: int, suit_bits: int) -> Visible:
    """Return what a seat can see. Set `suit_bits` to 3 to erase the cards' suits, or else to 0."""
    game = games[row]
    early = late = 0  # A byte for each play: the first eight in `early`, the rest in `late`.
    for play in range(game.n_plays):
        byte = 52 * game.plays[play, 0] + (game.plays[play, 1] & ~suit_bits) << 8 * (play & 7)
        early, late = (early | byte, late) if play < 8 else (early, late | byte)
    hand, scores, gos = game.hands[seat], game.scores, game.go_at
    starter = game.starter if game.phase == PEG else NO_CARD
    discards = rules.choices(game) if seat == game.to_move and game.phase == DISCARD else 0
    fitting = popcount(cards_that_fit(hand, game.count)) if seat == game.to_move else 0
    six = sorted_cards(hand) & ~(suit_bits * 0x01010101)
    return (
        (game.phase, seat, game.dealer, game.players, game.target, game.to_move, starter),
        (six & 63, six >> 8 & 63, six >> 16 & 63, six >> 24 & 63, six >> 32 & 63, six >> 40),
        (popcount(hand), fitting, discards, game.thrown[seat]),
        (early, late, game.n_plays, pile_size(game.pile), game.count),
        (scores[0], scores[1], scores[2]),
        (gos[0], gos[1], gos[2], gos[3]),
        (game.pile, game.last, game.gone),
    )


@kernel
def restore(games: Array, visible: Visible) -> None:
    """Fill a new game state with what one seat can see. The hidden cards are left unset."""
    table, cards, (_, _, _, thrown), (early, late, n, _, count), scores, gos, turns = visible
    game = games[0]
    game.phase, seat, game.dealer, game.players, game.target, game.to_move, game.starter = table
    game.pile, game.last, game.gone = turns
    game.over, game.winner, game.n_plays, game.count = game.to_move == NOBODY, NOBODY, n, count
    for side in range(3):
        game.scores[side] = scores[side]
    for other in range(game.players):
        game.go_at[other], game.left[other] = gos[other], 4
    # Pegging-game views have no suits, so give each card the lowest unused suit of its rank.
    for play in range(n):
        by, card = divmod((early if play < 8 else late) >> 8 * (play & 7) & 255, 52)
        card += lowest_bit(~game.laid >> card)
        game.plays[play, 0], game.plays[play, 1] = by, card
        game.left[by] -= 1
        game.laid |= 1 << card
        game.kept[seat] |= (by == seat) << card
    for card in cards:
        if card != ABSENT:
            game.hands[seat] |= 1 << card + lowest_bit(~(game.laid | game.hands[seat]) >> card)
    game.thrown[seat] = thrown
    game.kept[seat] |= game.hands[seat] if thrown else 0


@cache
def viewer(ranks: str | None) -> Viewer:
    """Return the function that builds views of cribbage or, given `ranks`, of the pegging game."""
    look, deck = direct(_look, np.zeros(1, STATE), 0, 0, 0), SUITLESS if ranks else DECK
    # Hide suits in the pegging game. Of two cards of one rank, the engine always lays the lower
    # suit, so the suit laid would leak information about the rest of the hand.
    suit_bits = 3 if ranks else 0
    cards = (*deck, None)  # The indices ABSENT and NO_CARD both select this final None.
    lays = tuple(zip(cards)) if ranks else _LAYS
    # `all_plays` and `played` are indexed by `52 * seat + card`, as `_look` encodes a play.
    all_plays, played = tuple((seat, card) for seat in range(4) for card in deck), deck * 4
    view_class: Any = PeggingView if ranks else View
    construct = fast_constructor(view_class)

    def pegging_view(*values: Any) -> View:
        *shared, moves, visible = values
        return construct(*shared, tuple(dict.fromkeys(moves)), ranks, visible)

    new_view = pegging_view if ranks else construct

    def view(games: Array, row: int, seat: int) -> View:
        visible = look(games, row, seat, suit_bits)
        table, (a, b, c, d, e, f), (held, fitting, discards, thrown), laid, scores, gos, _ = visible
        phase, seat, dealer, players, target, turn, starter = table
        early, late, n, in_pile, count = laid
        plays = pile = ()
        if n:
            joined = early if players == 2 else early & _UNSIGNED | (late & _UNSIGNED) << 64
            # Add a dummy index, since `itemgetter` with only one index would not return a tuple.
            pick = itemgetter(*joined.to_bytes(n + 1, "little"))
            plays, pile = pick(all_plays)[:n], pick(played)[n - in_pile : n]
        return new_view(
            _PHASES[phase],
            seat,
            dealer,
            players,
            scores if players == 3 else scores[:2],
            target,
            (cards[a], cards[b], cards[c], cards[d], cards[e], cards[f])[:held],
            _thrown(thrown),
            cards[starter],
            plays,
            pile,
            count,
            gos[:players],
            None if turn == NOBODY else turn,
            # The hand is sorted, so the cards that keep the count within 31 come first.
            _discards(discards)[0] if discards else (lays[a], lays[b], lays[c], lays[d])[:fitting],
            visible,
        )

    return view
