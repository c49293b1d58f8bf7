"""Samples the other seats' hidden cards, weighted by the likelihood of their moves so far.

The others are modelled as a baseline that sometimes errs, so every possible hand has some weight.
Rejection sampling could take any length of time. So the samples are the states of a
Metropolis-Hastings chain, in which each step proposes new cards for one seat.
"""

from collections.abc import Callable

import numpy as np

from crib_env.arrays import Array
from crib_env.core.cards import (
    FULL_DECK_BITS,
    of_rank,
    pips,
    popcount,
    sorted_cards,
    throw_count,
    thrown_by,
    thrown_cards,
)
from crib_env.core.cribbage.baselines import CRIB_SCALE, baseline, crib_sign, mean_crib
from crib_env.core.cribbage.resampling import complete_deal
from crib_env.core.cribbage.rules import LAY_RANK, unseen_by
from crib_env.core.kernel import Struct, integer, kernel
from crib_env.core.pegging import cards_that_fit, pushed
from crib_env.core.rng import derive, draw_cards, fraction
from crib_env.core.scoring import kept_total
from crib_env.core.state import HEURISTIC

_TOLERANCE = 0.2
"""A discard that loses this many points is assumed a quarter as likely as the best discard."""
_DOUBT = 0.6
"""The assumed probability that an opponent lays a random card in place of the baseline's choice.

It is high because strong players often differ from `heuristic`.
"""
_BURN_IN, _STEPS = 50, 2
"""The number of MCMC steps taken for each seat before the first sample, and between samples."""
_PURPOSE = 3
"""The index of this sampler's random stream. `core.rng` lists the indices of the other streams."""

_CHAIN = np.dtype(
    [
        ("hands", "i8", (4,)),
        ("thrown", "i8", (4,)),
        ("likelihood", "f8", (4,)),  # The importance weight of each seat's current cards.
        ("odds", "f8", (15,)),  # Scratch space, with an entry for each discard.
        ("started", "i8"),
    ]
)


def belief_sampler(position: Array, model: int) -> Callable[[Array], None]:
    """Return a function that resamples the hidden cards in copies of `position`, by MCMC.

    `model` is the id of the baseline that the other players are assumed to play like.
    """
    chain, scratch = np.zeros(1, _CHAIN), position.copy()
    return lambda games: _redraw(games, chain, scratch, model)


@kernel
def _redraw(games: Array, chains: Array, scratch: Array, model: int) -> None:
    chain = chains[0]
    for row in range(len(games)):
        game = games[row]
        key, observer = derive(game.key, _PURPOSE), game.to_move
        # Until a card is laid, every proposal is accepted, so one step gives an independent sample.
        steps = _STEPS if game.n_plays else 1
        if not chain.started:
            chain.started, steps = 1, _BURN_IN if game.n_plays else 1
            for seat in range(game.players):
                chain.hands[seat], chain.thrown[seat] = game.hands[seat], game.thrown[seat]
        taken = FULL_DECK_BITS ^ unseen_by(game, observer)
        for seat in range(game.players):
            taken |= chain.hands[seat] | chain.thrown[seat]
        for _ in range(steps):
            for seat in range(game.players):
                if seat != observer:
                    taken ^= chain.hands[seat] | chain.thrown[seat]
                    key = _step(chain, game, scratch[0], seat, model, taken, key)
                    taken |= chain.hands[seat] | chain.thrown[seat]
        for seat in range(game.players):
            game.hands[seat], game.thrown[seat] = chain.hands[seat], chain.thrown[seat]
        complete_deal(game, taken, key)


@kernel
def _step(
    chain: Struct, game: Struct, scratch: Struct, seat: int, model: int, taken: int, key: int
) -> int:
    """Take one MCMC step for a seat, proposing cards not in `taken`. Return the next RNG key."""
    hidden, key = draw_cards(key, taken, popcount(game.hands[seat] | game.thrown[seat]))
    if not game.thrown[seat]:
        chain.hands[seat] = hidden
        return key
    laid = game.kept[seat] & game.laid
    dealt = hidden | laid
    _put_discard_odds(chain.odds, dealt, (model == HEURISTIC) * crib_sign(game, seat))
    # A player who said go held no playable card, so any such card in `hidden` must be a discard.
    fitted = cards_that_fit(hidden, game.go_at[seat]) if game.go_at[seat] else 0
    thrown, likelihood = _draw_discard(chain.odds, dealt, laid, fitted, derive(key, 1))
    if likelihood and laid:
        likelihood *= _chance_of_plays(game, scratch, seat, model, dealt ^ thrown, thrown)
    if likelihood > fraction(derive(key, 2)) * chain.likelihood[seat]:
        chain.hands[seat], chain.thrown[seat] = hidden ^ thrown, thrown
        chain.likelihood[seat] = likelihood
    return key


@kernel
def _put_discard_odds(odds: Array, dealt: int, crib_weight: int) -> None:
    """Fill `odds` with each discard's unnormalised probability, which is lower for worse ones."""
    cards, best, starters = sorted_cards(dealt), -np.inf, 52 - popcount(dealt)
    for action in range(throw_count(dealt)):
        first, second = thrown_cards(cards, action)
        crib = mean_crib(first, second) * (crib_weight / CRIB_SCALE)
        odds[action] = kept_total(dealt, first, second) * (1 / starters) + crib
        best = max(best, odds[action])
    for action in range(throw_count(dealt)):
        # This curve has a heavier tail than a softmax, since real players make large mistakes.
        odds[action] = 1 / (1 + ((best - odds[action]) * (1 / _TOLERANCE)) ** 2) ** 2


@kernel
def _draw_discard(odds: Array, dealt: int, keep: int, throw: int, key: int) -> tuple[int, float]:
    """Sample one of the discards that keep the cards in `keep` and throw those in `throw`.

    Return it, and the total probability of all such discards.
    """
    total = possible = 0.0
    cards = sorted_cards(dealt)
    for action in range(throw_count(dealt)):
        first, second = thrown_cards(cards, action)
        total += odds[action]
        possible += odds[action] * ((1 << first | 1 << second) & (keep | throw) == throw)
        odds[action] = possible
    drawn, point = 0, fraction(key) * possible
    for action in range(throw_count(dealt) - 1):
        drawn += odds[action] <= point
    return thrown_by(dealt, drawn), possible / total


@kernel
def _chance_of_plays(
    game: Struct, then: Struct, seat: int, model: int, kept: int, thrown: int
) -> float:
    """Return the likelihood of a seat's pegging so far, if it had kept and thrown these cards.

    `then` is a scratch copy of the position, in which the earlier turns are replayed.
    """
    then.to_move, then.hands[seat], then.thrown[seat] = seat, kept, thrown
    then.pile = then.count = then.laid = 0
    chance = 1.0
    for play in range(game.n_plays):
        card = integer(game.plays[play, 1])
        rank = card >> 2
        if then.count + pips(rank) > 31:  # This card was led after the count reset to 0.
            then.pile = then.count = 0
        if game.plays[play, 0] == seat:
            choices = cards_that_fit(then.hands[seat], then.count)
            agrees, copies = baseline(then, model) == LAY_RANK + rank, of_rank(choices, rank)
            chance *= (1 - _DOUBT) * agrees / popcount(copies) + _DOUBT / popcount(choices)
            then.hands[seat] ^= 1 << card
        then.pile, then.count = pushed(then.pile, rank), then.count + pips(rank)
        then.laid |= 1 << card
    return chance
