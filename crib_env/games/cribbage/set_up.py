"""Validates the starting scores and the deals that a user fixes for a game of cribbage."""

from collections.abc import Sequence
from typing import Any

from crib_env.cards import parse_cards, spell, to_bits
from crib_env.checks import CribError, brief, check_int, check_list
from crib_env.core.cards import NO_CARD
from crib_env.games.set_up import Fields


def fixed_deal(hands: Sequence[int], starter: int = NO_CARD, crib: int = NO_CARD) -> Fields:
    """Return state fields that fix the next deal. `crib` is a three-player crib's extra card."""
    by_seat = (*hands, 0, 0)[:4]
    return {"preset": 1, "preset_hands": by_seat, "preset_starter": starter, "preset_crib": crib}


def read_scores(scores: Any, sides: int, target: int) -> tuple[int, ...]:
    listed = check_list("scores", scores, f"{sides} numbers, one a side")
    if len(listed) != sides:
        raise CribError(f"scores must be {sides} numbers, one a side, not {brief(scores)}")
    return tuple(check_int("a starting score", score, 0, target - 1) for score in listed)


def read_deal(deal: Any, players: int) -> Fields:
    form = "(hands by seat, starter" + (", the crib's card)" if players == 3 else ")")
    items = check_list("each deal", deal, form)
    if not 2 <= len(items) <= (3 if players == 3 else 2):
        raise CribError(f"each deal must be {form}, not {brief(deal)}")
    hands = [parse_cards(hand) for hand in check_list("a deal's hands", items[0], "one a seat")]
    if len(hands) != players:
        raise CribError(f"a deal needs {players} hands, one a seat, not {len(hands)}")
    size = 6 if players == 2 else 5
    for hand in hands:
        if len(hand) != size:
            raise CribError(f"a hand is dealt {size} cards, not {len(hand)}: {spell(hand)}")
    singles = [parse_cards(item) for item in items[1:]]
    for single in singles:
        if len(single) != 1:
            raise CribError(f"each deal must be {form}; expected one card, not {spell(single)!r}")
    parse_cards(card for cards in hands + singles for card in cards)  # Raises if a card repeats.
    return fixed_deal([*map(to_bits, hands)], *(card.index for (card,) in singles))
