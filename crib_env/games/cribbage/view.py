"""A seat's view of cribbage and its legal moves, built quickly, as searches read them every move.

Python is slow to unpack a bit set. So kernels hand it a *list* of up to six cards: an integer with
one byte for each card, holding the move code that lays it.
"""

from collections.abc import Callable
from functools import cache, lru_cache
from itertools import combinations
from typing import Any

import numpy as np

from crib_env.arrays import Array
from crib_env.cards import DECK, Card
from crib_env.core.cards import lowest_bit
from crib_env.core.cribbage.moves import cards_moved
from crib_env.core.cribbage.rules import DISCARD, LAY_CARD, LAY_RANK, PEG, STATE
from crib_env.core.kernel import Struct, kernel
from crib_env.core.pegging import NOBODY, cards_that_fit, pile_size
from crib_env.core.single import field_reader
from crib_env.games.moves import Discards, Options
from crib_env.views import Move, Phase, View, as_given

_PHASES = {DISCARD: Phase.DISCARD, PEG: Phase.PEG}
_CARDS = (DECK[0],) * LAY_CARD + DECK
"""The card for each move code. A list's leading blank bytes are looked up too, and then dropped."""
_LAYS = tuple((card,) for card in _CARDS)
_new_view = as_given(View)


@kernel
def _listed(cards: int) -> int:
    listed = 0
    while cards:
        listed = listed << 8 | LAY_CARD + lowest_bit(cards)
        cards &= cards - 1
    return listed


@kernel
def _choices(hand: int, phase: int, count: int) -> int:
    return _listed(hand if phase == DISCARD else cards_that_fit(hand, count))


@kernel
def cards_to_choose_from(game: Struct) -> int:
    return _choices(game.hands[game.to_move], game.phase, game.count)


@kernel
def _lists(hand: int, thrown: int, phase: int, count: int, pile: int) -> tuple[int, int, int, int]:
    return _listed(hand), _listed(thrown), _choices(hand, phase, count), pile_size(pile)


def card_options(choices: int) -> Options:
    """For a list of cards: the discards from more than four, and otherwise each to be laid."""
    if choices >> 32:
        return _discards(choices)
    codes = a, b, c, d = choices.to_bytes(4)
    blanks = codes.count(0)
    return (_LAYS[a], _LAYS[b], _LAYS[c], _LAYS[d])[blanks:], codes[blanks:]


@lru_cache(maxsize=1)  # Cached, so that a game and its view share the same move objects.
def _discards(hand: int) -> Options:
    cards = _cards(hand)
    discards = tuple(combinations(cards, len(cards) - 4))
    return discards, range(len(discards))


def _cards(listed: int) -> tuple[Card, ...]:
    codes = a, b, c, d, e, f = listed.to_bytes(6)
    return (_CARDS[a], _CARDS[b], _CARDS[c], _CARDS[d], _CARDS[e], _CARDS[f])[codes.count(0) :]


# Cached, since the discards stay the same throughout a deal.
_thrown = lru_cache(maxsize=4)(_cards)


class CribbageMoves(Discards):
    """Discards, and then single cards. The cards of one rank share an action, but not a code."""

    choices = staticmethod(cards_to_choose_from)
    options = staticmethod(card_options)

    def _action_of(self, view: View, move: Move) -> int:
        if view.phase == Phase.DISCARD:
            return view.legal_moves.index(move)
        return LAY_RANK + move[0].rank - 1

    def to_code(self, view: View, move: Any) -> int:
        move = self.legal(view, move)
        return LAY_CARD + move[0].index if view.phase == Phase.PEG else self._action_of(view, move)

    def actions_of_codes(self, codes: Array) -> Array:
        return np.where(codes < LAY_CARD, codes, LAY_RANK + (codes - LAY_CARD) // 4)

    def keys(self, games: Array, rows: Array, codes: Array) -> Array:
        return cards_moved(games["hands"][rows, games["to_move"][rows]], codes)


def read_view(game: Struct, seat: int, players: int, sides: int) -> View:
    read = _reader(seat, players, sides)(game)
    phase, dealer, scores, target, hand, thrown, starter, n, by, laid, pile, count, gos, turn = read
    hand, thrown, choices, in_pile = _lists(hand, thrown, phase, count, pile)
    cards = tuple([DECK[card] for card in laid[:n]]) if n else ()
    return _new_view(
        _PHASES[phase],
        seat,
        dealer,
        players,
        scores,
        target,
        _cards(hand),
        _thrown(thrown),
        DECK[starter] if phase == PEG else None,
        tuple(zip(by, cards)),  # noqa: B905 (`by` runs on past the plays, and a keyword is slow)
        cards[n - in_pile :],
        count,
        gos,
        None if turn == NOBODY else turn,
        card_options(choices)[0] if turn == seat else (),
    )


@cache
def _reader(seat: int, players: int, sides: int) -> Callable[[Struct], tuple[Any, ...]]:
    return field_reader(
        STATE,
        ("phase", 0),
        ("dealer", 0),
        ("scores", slice(sides)),
        ("target", 0),
        ("hands", seat),
        ("thrown", seat),
        ("starter", 0),
        ("n_plays", 0),
        ("plays", slice(0, None, 2)),
        ("plays", slice(1, None, 2)),
        ("pile", 0),
        ("count", 0),
        ("go_at", slice(players)),
        ("to_move", 0),
    )
