"""What the solitaires share: a deck, a score and one seat."""

from typing import Any

import numpy as np

from crib_env.core.cards import DECK
from crib_env.core.chance import FIRST_DEAL, below, derive
from crib_env.core.kernel import Record, kernel
from crib_env.core.pegging import NOBODY
from crib_env.core.records import record_type

SCORE_SCALE = 1000
"""An observation shows the score over this, which no game reaches."""


def solitaire_record(fields: list[Any]) -> np.dtype[np.void]:
    common = [
        ("to_move", "i8"),
        ("preset", "i8"),  # The next game keeps the deck as it lies.
        ("deck", "i1", (52,)),
        ("seen", "i8"),  # The set of cards turned so far.
        ("turn", "i8"),
        ("actions", "i1", (50,)),
        ("score", "i8"),
    ]
    return record_type(common + fields)


@kernel
def begin(game: Record) -> None:
    if not game.preset:
        key = derive(game.key, FIRST_DEAL)
        for card in range(52):
            place = below(derive(key, card), card + 1)
            game.deck[card] = game.deck[place]
            game.deck[place] = card
    game.preset = game.to_move = game.seen = game.turn = game.score = 0


@kernel
def turn_up(game: Record, place: int) -> int:
    card = int(game.deck[place])
    game.seen |= 1 << card
    return card


@kernel
def unseen(game: Record) -> int:
    return DECK ^ game.seen


@kernel
def note_move(game: Record, action: int) -> None:
    game.actions[game.turn] = action
    game.turn += 1


@kernel
def finish(game: Record) -> None:
    game.over, game.to_move = 1, NOBODY


@kernel
def earned(game: Record, seat: int) -> float:
    return 0.0 if game.forfeited else float(game.score)
