"""Cribbage whose returns have the starter's luck averaged out: `reward="expected"`.

When the starter is turned, a seat is rewarded with its lead in the show (hands and crib), averaged
over all possible starters. When the deal ends, its actual lead in the show is subtracted. The two
amounts have the same mean under any play, so each policy's expected return is unchanged.

When an episode is one deal, the luck of the cards dealt is removed too, by subtracting a baseline
that the seat cannot influence: the mean lead that its best discard in hindsight would have given.
"""

from crib_env.core.cards import FULL_DECK_BITS, popcount, throw_count, thrown_by
from crib_env.core.cribbage import rules
from crib_env.core.cribbage.baselines import baseline
from crib_env.core.cribbage.observation import observe
from crib_env.core.cribbage.rules import DISCARD, PEG, legal, side_of, sides
from crib_env.core.kernel import Struct, kernel
from crib_env.core.pegging import seats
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
        _pay_mean_show(game)
    if game.over or game.deal != deal:
        for seat in range(seats(game)):
            game.correction[seat] -= game.show_margin[seat]


@kernel
def returns(game: Struct, seat: int) -> float:
    return rules.returns(game, seat) + (0.0 if game.forfeited else game.correction[seat])


@kernel
def _pay_mean_show(game: Struct) -> None:
    starters = FULL_DECK_BITS ^ game.crib
    for seat in range(seats(game)):
        starters ^= game.kept[seat]
    for seat in range(seats(game)):
        game.show_margin[seat] = _margin(game, seat, 1 << game.starter)
        margin = _margin(game, seat, starters)
        # Compare with the best discard. Others' hands score the same either way, so leave them out.
        if game.one_deal:
            margin = best = _own_margin(game, seat, game.thrown[seat], starters)
            hand = game.kept[seat] | game.thrown[seat]
            for action in range(throw_count(hand)):
                best = max(best, _own_margin(game, seat, thrown_by(hand, action), starters))
            margin -= best
        game.correction[seat] += margin / popcount(starters)


@kernel
def _margin(game: Struct, seat: int, starters: int) -> float:
    """Return the seat's lead in the show over its average opponent, summed over `starters`."""
    margin = _share(game, seat, game.dealer) * crib_total(game.crib, starters)
    for other in range(seats(game)):
        margin += _share(game, seat, other) * hand_total(game.kept[other], starters)
    return margin


@kernel
def _own_margin(game: Struct, seat: int, thrown: int, starters: int) -> float:
    """Return `_margin` as if the seat had discarded `thrown`, leaving out other seats' hands."""
    swap = game.thrown[seat] ^ thrown
    crib = _share(game, seat, game.dealer) * crib_total(game.crib ^ swap, starters)
    return hand_total(game.kept[seat] ^ swap, starters) + crib


@kernel
def _share(game: Struct, seat: int, scorer: int) -> float:
    """Return the change in a seat's margin when `scorer` gains one point."""
    return 1.0 if side_of(game, scorer) == side_of(game, seat) else -1 / (sides(game) - 1)
