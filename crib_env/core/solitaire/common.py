"""What the solitaires share: a deck, a score and one seat."""

from typing import Any

import numpy as np

from crib_env.core.cards import FULL_DECK_BITS, NO_CARD, nth, popcount
from crib_env.core.kernel import Struct, kernel
from crib_env.core.pegging import NOBODY
from crib_env.core.rng import FIRST_DEAL, below, derive
from crib_env.core.state import state_type

SCORE_SCALE = 1000
"""An observation shows the score divided by this number, which no game reaches."""

# Kinds of event. An event's `detail` is the action for PLACED, and the number of a ROW or COLUMN.
# For LAID it is the pegging pile, 0 or 1, plus twice the number of cards in that pile's count.
PLACED, LAID, THROWN, STARTER, HEELS, HAND, CRIB, ROW, COLUMN = range(9)
NONE = 0


def solitaire_state(fields: list[Any]) -> np.dtype[np.void]:
    common = [
        ("to_move", "i8"),
        ("preset", "i8"),  # If this is not 0, the next game uses `deck` without shuffling it.
        ("deck", "i1", (52,)),
        ("seen", "i8"),  # The set of cards turned so far.
        ("turn", "i8"),
        ("actions", "i1", (50,)),
        ("score", "i8"),
        ("logging", "i8"),  # If this is not 0, events are written to `events`.
        ("n_events", "i8"),  # The rows of `events` in use. Python resets it after each step.
        ("events", "i8", (11, 5)),  # The columns are kind, points, cards, detail and new score.
    ]
    return state_type(common + fields)


@kernel
def begin(game: Struct) -> None:
    if not game.preset:
        key = derive(game.key, FIRST_DEAL)
        for card in range(52):
            place = below(derive(key, card), card + 1)
            game.deck[card] = game.deck[place]
            game.deck[place] = card
    game.preset = game.to_move = game.seen = game.turn = game.score = 0


@kernel
def turn_up(game: Struct, place: int) -> int:
    card = int(game.deck[place])
    game.seen |= 1 << card
    return card


@kernel
def unseen(game: Struct) -> int:
    return FULL_DECK_BITS ^ game.seen


@kernel
def resample(game: Struct, seat: int, key: int) -> None:
    """Shuffle the unseen cards into the places in `deck` that hold an unseen card or NO_CARD."""
    cards = unseen(game)
    for place in range(52):
        if game.deck[place] == NO_CARD or not game.seen >> game.deck[place] & 1:
            game.deck[place] = nth(cards, below(derive(key, place), popcount(cards)))
            cards ^= 1 << game.deck[place]


@kernel
def note_move(game: Struct, action: int) -> None:
    game.actions[game.turn] = action
    game.turn += 1


@kernel
def award(game: Struct, kind: int, points: int, cards: int, detail: int) -> None:
    """Add points and log the event, even for 0 points. No other code changes the score."""
    game.score += points
    if game.logging:
        at = game.n_events
        game.events[at, 0], game.events[at, 1], game.events[at, 2] = kind, points, cards
        game.events[at, 3], game.events[at, 4] = detail, game.score
        game.n_events += 1


@kernel
def finish(game: Struct) -> None:
    game.over, game.to_move = 1, NOBODY


@kernel
def returns(game: Struct, seat: int) -> float:
    return 0.0 if game.forfeited else float(game.score)
