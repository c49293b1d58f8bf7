"""Set-up positions for cribbage: the dealer, the scores and the first deals."""

from dataclasses import dataclass
from typing import Any

from crib_env.cards import parse_cards, spell, to_bits
from crib_env.checks import CribError, brief, check_int, check_list
from crib_env.core.cards import NO_CARD
from crib_env.core.kernel import Struct
from crib_env.games.set_up import SetUp


@dataclass(frozen=True)
class Deal:
    hands: tuple[int, ...]
    starter: int
    crib_card: int


@dataclass(frozen=True)
class CribbageSetUp(SetUp):
    dealer: int
    scores: tuple[int, ...] | None
    deals: tuple[Deal, ...]

    def apply(self, game: Struct) -> None:
        game["next_dealer"] = self.dealer
        if self.scores is not None:
            game["next_scores"][: len(self.scores)] = self.scores
        self._queue(game, 0)

    def follow(self, game: Struct) -> bool:
        # A state stores only the next deal. That is enough, since the caller moves in every deal.
        return self._queue(game, len(self.deals) if game["over"] else int(game["deal"]) + 1)

    def _queue(self, game: Struct, number: int) -> bool:
        game["preset"] = number < len(self.deals)
        if game["preset"]:
            deal = self.deals[number]
            game["preset_hands"][: len(deal.hands)] = deal.hands
            game["preset_starter"], game["preset_crib"] = deal.starter, deal.crib_card
        return bool(game["preset"])


def read_scores(scores: Any, sides: int, target: int) -> tuple[int, ...]:
    listed = check_list("scores", scores, f"{sides} numbers, one a side")
    if len(listed) != sides:
        raise CribError(f"scores must be {sides} numbers, one a side, not {brief(scores)}")
    return tuple(check_int("a starting score", score, 0, target - 1) for score in listed)


def read_deal(deal: Any, players: int) -> Deal:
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
    parse_cards(card for cards in hands + singles for card in cards)  # Refuses a repeated card.
    crib_card = singles[1][0].index if len(singles) == 2 else NO_CARD
    return Deal(tuple(map(to_bits, hands)), singles[0][0].index, crib_card)
