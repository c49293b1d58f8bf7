"""Finds a deal of cribbage, and moves in it, that lead to a given view."""

from collections.abc import Iterable, Sequence
from itertools import combinations
from typing import ClassVar

import numpy as np

from crib_env.arrays import Array
from crib_env.cards import Card, from_bits, to_bits
from crib_env.core.cards import FULL_DECK_BITS
from crib_env.core.cribbage.rules import LAY_CARD
from crib_env.core.kernel import Struct
from crib_env.core.pegging import NOBODY, cards_that_fit, pushed
from crib_env.events import EventLog
from crib_env.games.base import MAX_TARGET
from crib_env.games.cribbage.set_up import fixed_deal
from crib_env.games.cribbage.view import restore
from crib_env.games.rebuilder import Rebuilder
from crib_env.games.set_up import SetUp
from crib_env.views import Phase, View, impossible

_GO_COUNTS = (0, *range(22, 31))


class CribbageRebuilder(Rebuilder):
    _out_of_order: ClassVar = "its plays are out of turn for its dealer, phase and gos, or pass 31"

    def _restore(self, games: Array, view: View) -> None:
        restore(games, view._given[-1])

    def _history(self, view: View) -> tuple[SetUp, list[int]]:
        thrown = 2 if view.players == 2 else 1
        check_sizes(view, self.rules.sides, thrown)
        laid = [card for _, card in view.plays]
        seen = [*view.hand, *view.discarded, *laid, *filter(None, [view.starter])]
        if len({card.index for card in seen}) < len(seen):
            twice = next(card for card in seen if seen.count(card) > 1)
            raise impossible(view, f"it has {twice} twice")
        hands, spare = hands_that_agree(view, view.hand, laid, FULL_DECK_BITS ^ to_bits(seen))
        starter = spare.pop() if view.starter is None else view.starter.index
        codes: list[int] = []
        for turn in range(view.players):
            seat = (view.dealer + 1 + turn) % view.players
            if seat == view.seat:
                discards = [card.index for card in view.discarded]
            else:
                discards = sorted(spare.pop() for _ in range(thrown))
            hands[seat] |= sum(1 << card for card in discards)
            # Seats discard in turn from the dealer's left, so replay only those that have done so.
            has_discarded = view.phase == Phase.PEG or seat not in (view.dealer, view.to_move)
            if len(codes) == turn and discards and has_discarded:
                dealt = [card.index for card in from_bits(hands[seat])]
                codes.append(list(combinations(dealt, thrown)).index(tuple(discards)))
        codes += [LAY_CARD + card.index for card in laid]
        # The replay is of one deal, with a target too high for the game to end during it.
        start = {"next_dealer": view.dealer, "target": MAX_TARGET, "one_deal": 1}
        return SetUp(start, [fixed_deal(hands, starter)]), codes

    def _finish_replay(self, game: Struct, view: View, log: EventLog) -> None:
        """Copy the view's scores into a replayed deal. If the game is over, copy its ending too."""
        self.rules.configure(game)  # This restores the target that the replay changed.
        sides, width = len(view.scores), game["events"].shape[1]
        # The replay began at 0-0. Shift the logged scores, the last 3 numbers of each entry,
        # so that they end at the view's scores.
        logged = np.frombuffer(log.entries, np.int64).reshape(-1, width)[:, -3:][:, :sides]
        np.maximum(logged + view.scores - game["scores"][:sides], 0, out=logged)
        game["scores"][:sides] = view.scores
        if view.to_move is None:
            log.entries = bytearray()  # Drop the events, as some may come after the winning point.
            game["over"], game["to_move"], game["count"] = 1, NOBODY, view.count
            game["go_at"][: view.players], game["pile"] = view.gos, 0
            for card in view.pile:
                game["pile"] = pushed(game["pile"], card.rank - 1)
            if view.target in view.scores:
                game["winner"] = view.scores.index(view.target)


def check_sizes(view: View, sides: int, thrown: int) -> None:
    """Check a view's seats, numbers of cards, scores, gos and count. A replay checks the rest."""
    seats, layers = range(view.players), [by for by, _ in view.plays]
    if not all(seat in seats for seat in (view.seat, view.dealer, view.to_move or 0, *layers)):
        raise impossible(view, f"the seats are 0 to {view.players - 1}")
    if any(layers.count(seat) > 4 for seat in seats):
        raise impossible(view, "a seat lays four cards")
    if len(view.hand) + len(view.discarded) + layers.count(view.seat) != 4 + thrown:
        raise impossible(view, f"a seat's hand, discards and plays are {4 + thrown} cards in all")
    if len(view.discarded) not in ((thrown,) if view.phase == Phase.PEG else (0, thrown)):
        raise impossible(view, f"a seat discards {thrown} before the pegging")
    highest = view.target - (view.to_move is not None)
    if len(view.scores) != sides or not all(0 <= score <= highest for score in view.scores):
        raise impossible(view, f"its scores must be {sides} numbers from 0 to {highest}")
    if len(view.gos) != view.players or not all(count in _GO_COUNTS for count in view.gos):
        raise impossible(view, "its gos must be one a seat, each 0 or a count from 22 to 30")
    if not view.count == sum(card.value for card in view.pile) <= 31:
        raise impossible(view, "its count must be the sum of its pile, and at most 31")


def hands_that_agree(
    view: View, hand: Iterable[Card], laid: Sequence[Card], unseen: int
) -> tuple[list[int], list[int]]:
    """Invent hands that are consistent with a view. Return each seat's hand, and the unused cards.

    The seat to move is dealt one low card, so that it can play. Seats that said go cannot hold low
    cards, so they are dealt next, from the highest cards. This raises if no such hands exist.
    """
    hands, spare = [0] * view.players, [card for card in range(52) if unseen >> card & 1]
    hands[view.seat] = to_bits(hand)
    for (by, _), card in zip(view.plays, laid, strict=True):
        hands[by] |= 1 << card.index
    ruled_out = [cards_that_fit(FULL_DECK_BITS, count) if count else 0 for count in view.gos]

    def deal(seat: int, cards: Iterable[int]) -> None:
        card = next((card for card in cards if not ruled_out[seat] >> card & 1), None)
        if card is None:
            raise impossible(view, f"no cards that are left agree with the go of seat {seat}")
        spare.remove(card)
        hands[seat] |= 1 << card

    if view.to_move is not None and hands[view.to_move].bit_count() < 4:
        deal(view.to_move, spare)
    for seat in sorted(range(view.players), key=lambda seat: -ruled_out[seat]):
        for _ in range(4 - hands[seat].bit_count()):
            deal(seat, reversed(spare))
    return hands, spare
