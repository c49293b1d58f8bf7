"""Redraws the cards that a seat cannot see, so that a search uses no hidden information."""

from crib_env.core.cards import FULL_DECK_BITS, popcount
from crib_env.core.cribbage.rules import DISCARD, PEG, unseen_by
from crib_env.core.kernel import Struct, kernel
from crib_env.core.pegging import cards_that_fit, seats
from crib_env.core.rng import derive, draw_card, draw_cards


@kernel
def resample(game: Struct, observer: int, key: int) -> None:
    """Redraw the cards hidden from `observer`, uniformly among deals that fit what it has seen."""
    game.key, key = derive(key, 1), derive(key, 0)
    seen = FULL_DECK_BITS ^ unseen_by(game, observer)
    while True:
        taken, key = _redeal_hands(game, observer, seen, key)
        # In pegging, the seat to move has not said go, so redraw until it holds a playable card.
        if game.over or game.phase == DISCARD:
            break
        if cards_that_fit(game.hands[game.to_move], game.count):
            break
    for seat in range(seats(game)):
        if seat != observer:
            game.thrown[seat], key = draw_cards(key, taken, popcount(game.thrown[seat]))
            taken |= game.thrown[seat]
    complete_deal(game, taken, key)


@kernel
def complete_deal(game: Struct, taken: int, key: int) -> None:
    """Rebuild `crib` and `kept` from new `hands` and `thrown`, and draw the other hidden cards.

    `taken` is the set of cards that must not be drawn: all those held, thrown or face up.
    """
    game.crib = 0
    for seat in range(seats(game)):
        game.crib |= game.thrown[seat]
        if game.thrown[seat]:
            game.kept[seat] = game.kept[seat] & game.laid | game.hands[seat]
    if seats(game) == 3:
        card, key = draw_card(key, taken)
        taken |= 1 << card
        game.crib |= 1 << card
    if game.phase != PEG:
        game.starter, key = draw_card(key, taken)


@kernel
def _redeal_hands(game: Struct, observer: int, taken: int, key: int) -> tuple[int, int]:
    # A go shows that a seat holds no low cards, and a go at a lower count rules out more of them.
    # Dealing to the most constrained seat first makes every possible deal equally likely.
    for count in range(22, 33):
        for seat in range(seats(game)):
            if seat != observer and (game.go_at[seat] or 32) == count:
                ruled_out = cards_that_fit(FULL_DECK_BITS, count) if game.go_at[seat] else 0
                held = popcount(game.hands[seat])
                game.hands[seat], key = draw_cards(key, taken | ruled_out, held)
                taken |= game.hands[seat]
    return taken, key
