"""Asking a person for a move, and understanding the answer."""

import re
from typing import Any

from rich.text import Text

from crib_env.cards import RANKS, Card, parse_cards, spell
from crib_env.checks import IllegalMove, brief
from crib_env.engine import rules_of
from crib_env.notation import read_move, spell_move
from crib_env.rendering.marks import phrase
from crib_env.views import Move, Phase, View

_RANKS_ALONE = re.compile(f"[{RANKS}]+")


def question(view: Any) -> Text:
    first = view.legal_moves[0]
    if not isinstance(first[0], Card):
        # A place and a pile, where both are open.
        examples = {type(move[0]): spell_move(move) for move in reversed(view.legal_moves)}
        return phrase("Place ", view.card, f", as in {' or '.join(sorted(examples.values()))}")
    if is_pegging(view):
        return Text("Lay a card")
    theirs = view.env == View.env and (view.dealer - view.seat) % len(view.scores)
    cards = "two cards" if len(first) == 2 else "one card"
    return Text(f"Throw {cards} to {'their' if theirs else 'your'} crib")


def understand(view: Any, text: str) -> Move:
    """The legal move that a person means. A card's rank is enough where it leaves no doubt."""
    if not isinstance(view.legal_moves[0][0], Card):
        try:
            return read_move(rules_of(view), view, text)
        except IllegalMove:
            places = ", ".join(map(spell_move, view.legal_moves))
            raise IllegalMove(f"{brief(text)} is not an open place; choose from {places}") from None
    ranks = re.sub(r"[\s,]", "", text.upper().replace("10", "T"))
    cards = _by_rank(view, ranks) if _RANKS_ALONE.fullmatch(ranks) else parse_cards(text)
    if missing := [card for card in cards if card not in view.hand]:
        raise IllegalMove(f"you do not hold {spell(missing)}")
    if len(cards) != (wanted := len(view.legal_moves[0])):
        raise IllegalMove(f"give {wanted} of your cards, not {len(cards)}")
    if (move := tuple(sorted(cards))) not in view.legal_moves:
        raise IllegalMove(f"{spell(move)} would take the count past 31")
    return move


def is_pegging(view: Any) -> bool:
    return view.env == View.env and view.phase == Phase.PEG


def _by_rank(view: Any, ranks: str) -> tuple[Card, ...]:
    cards: list[Card] = []
    for rank in dict.fromkeys(ranks):
        held, wanted = [card for card in view.hand if str(card)[0] == rank], ranks.count(rank)
        if len(held) < wanted:
            raise IllegalMove(f"you hold {'only ' + spell(held) if held else 'no ' + rank}")
        if len(held) > wanted and not is_pegging(view):
            raise IllegalMove(f"you hold {spell(held)}; give the suit too")
        cards += held[:wanted]
    return tuple(cards)
