"""Asking a person for a move, and understanding the answer."""

from collections import Counter
from typing import Any

from rich.text import Text

from crib_env.cards import Card, Rank, parse_cards, spell
from crib_env.checks import IllegalMove, brief
from crib_env.games import rules_of
from crib_env.notation import read_move, spell_move
from crib_env.rendering.marks import phrase
from crib_env.views import Move, PeggingView, Phase, View


def question(view: Any) -> Text:
    first = view.legal_moves[0]
    if not isinstance(first[0], Card):
        # If the card may go to the grid or to a pile, give an example of each.
        examples = {type(move[0]): spell_move(move) for move in reversed(view.legal_moves)}
        return phrase("Place ", view.card, f", as in {' or '.join(sorted(examples.values()))}")
    if isinstance(view, PeggingView):
        return phrase("Lay ", Text(" or ").join(map(phrase, view.legal_moves)))
    if is_pegging(view):
        return Text("Lay a card")
    theirs = isinstance(view, View) and (view.dealer - view.seat) % len(view.scores)
    cards = "two cards" if len(first) == 2 else "one card"
    return Text(f"Throw {cards} to {'their' if theirs else 'your'} crib")


def understand(view: Any, text: str) -> Move:
    """Return the legal move that a person typed. A suit is needed only to tell cards apart."""
    if not isinstance(view.legal_moves[0][0], Card):
        try:
            return read_move(rules_of(view), view, text)
        except IllegalMove:
            places = ", ".join(map(spell_move, view.legal_moves))
            raise IllegalMove(f"{brief(text)} is not an open place; choose from {places}") from None
    cards = _from_hand(view, parse_cards(text, suitless=True))
    if len(cards) != (wanted := len(view.legal_moves[0])):
        raise IllegalMove(f"give {wanted} of your cards, not {len(cards)}")
    if (move := tuple(sorted(cards))) not in view.legal_moves:
        raise IllegalMove(f"{spell(move)} would take the count past 31")
    return move


def is_pegging(view: Any) -> bool:
    return isinstance(view, View) and view.phase == Phase.PEG


def _from_hand(view: Any, given: tuple[Card, ...]) -> list[Card]:
    if isinstance(view, PeggingView):
        given = tuple(map(Rank, given))
    cards = [card for card in given if card.suit]
    if missing := [card for card in cards if card not in view.hand]:
        raise IllegalMove(f"you do not hold {spell(missing)}")
    for rank, wanted in Counter(card for card in given if not card.suit).items():
        of_rank = [card for card in view.hand if card.rank == rank.rank]
        held = [card for card in of_rank if card not in cards]
        if len(held) < wanted:
            raise IllegalMove(f"you hold {'only ' + spell(of_rank) if of_rank else f'no {rank}'}")
        if len(held) > wanted and not is_pegging(view):
            raise IllegalMove(f"you hold {spell(of_rank)}; give the suit too")
        cards += held[:wanted]
    return cards
