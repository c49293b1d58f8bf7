"""Cribbage whose returns have the starter's luck averaged out: `reward="expected"`.

As the starter is turned, a seat is paid the mean margin of the show over all the starters that
could have come. The real show's margin is taken back when the deal ends. The two have the same
mean, whatever anybody does, so policies rank as they do by points.

An episode of one deal also loses the luck of the cards dealt: the mean of the seat's best discard
in hindsight, which its own choice cannot change.
"""

from crib_env.core.cards import DECK, popcount, throw_count, thrown_by
from crib_env.core.cribbage import rules
from crib_env.core.cribbage.baselines import baseline
from crib_env.core.cribbage.observation import observe
from crib_env.core.cribbage.rules import DISCARD, PEG, legal, side_of, sides
from crib_env.core.kernel import Struct, kernel
from crib_env.core.scoring import crib_total, hand_total

__all__ = ["baseline", "init", "legal", "observe", "returns", "step"]


@kernel
def init(game: Struct) -> None:
    rules.init(game)
    for seat in range(4):
        game.correction[seat] = game.show_margin[seat] = 0


@kernel
def step(game: Struct, action: int) -> None:
    phase, deal = game.phase, game.deal
    rules.step(game, action)
    if phase == DISCARD and game.phase == PEG:
        for seat in range(game.players):
            _pay_mean_show(game, seat)
    if game.over or game.deal != deal:
        for seat in range(game.players):
            game.correction[seat] -= game.show_margin[seat]


@kernel
def returns(game: Struct, seat: int) -> float:
    return rules.returns(game, seat) + (0.0 if game.forfeited else game.correction[seat])


@kernel
def _pay_mean_show(game: Struct, seat: int) -> None:
    hand, starters = game.kept[seat] | game.thrown[seat], DECK ^ game.crib
    for other in range(game.players):
        starters ^= game.kept[other]
    game.show_margin[seat] = _mean_margin(game, seat, game.thrown[seat], 1 << game.starter)
    mean = best = _mean_margin(game, seat, game.thrown[seat], starters)
    for action in range(throw_count(hand) if game.one_deal else 0):
        best = max(best, _mean_margin(game, seat, thrown_by(hand, action), starters))
    game.correction[seat] += mean - best if game.one_deal else mean


@kernel
def _mean_margin(game: Struct, seat: int, thrown: int, starters: int) -> float:
    """Of the show, over some starters, had the seat thrown these cards."""
    swap = game.thrown[seat] ^ thrown
    margin = _share(game, seat, game.dealer) * crib_total(game.crib ^ swap, starters)
    for other in range(game.players):
        kept = game.kept[other] ^ swap if other == seat else game.kept[other]
        margin += _share(game, seat, other) * hand_total(kept, starters)
    return margin / popcount(starters)


@kernel
def _share(game: Struct, seat: int, scorer: int) -> float:
    """What one of the scorer's points is to a seat's margin."""
    return 1.0 if side_of(game, scorer) == side_of(game, seat) else -1 / (sides(game) - 1)
