"""Games played at random in OpenSpiel, and then again in ours."""

import random
from collections import Counter
from dataclasses import dataclass, field

import numpy as np
import pytest

from crib_env import Game

pyspiel = pytest.importorskip("pyspiel")
pytestmark = pytest.mark.rules


@dataclass
class TheirDeal:
    cards: list = field(default_factory=list)
    """The hands by seat, with three players a card for the crib, and the starter."""
    thrown: dict = field(default_factory=dict)
    laid: list = field(default_factory=list)
    """The seat, the scores before its card, and the card."""


def play_theirs(players, rng):
    state = pyspiel.load_game("cribbage", {"players": players}).new_initial_state()
    deals = []
    while actions := state.legal_actions():
        action, seat = rng.choice(actions), state.current_player()
        verb, *cards = state.action_to_string(action).split()
        if verb == "Deal":
            deals += [TheirDeal()] * (len(actions) == 52)
            deals[-1].cards += cards
        elif verb == "Choose" and seat not in deals[-1].thrown:
            deals[-1].thrown[seat] = cards
        elif verb == "Choose":
            deals[-1].laid.append((seat, state.returns(), cards))
        state.apply_action(action)
    (scores,) = (line for line in str(state).splitlines() if line.startswith("Scores:"))
    return deals, np.array(scores.split()[1:], int)


def compare(players, deals, final):
    """Replays one game, and says which of the two known differences, if any, it met."""
    size, sides = (6 if players == 2 else 5), (3 if players == 3 else 2)
    set_up = [
        ([cards[size * seat :][:size] for seat in range(players)], *cards[size * players :][::-1])
        for cards in (deal.cards for deal in deals)
    ]
    game, flushes = Game(players, seed=0, dealer=0, deals=set_up), [0] * sides
    for deal, (_, starter, *crib) in zip(deals, set_up, strict=True):
        dealer = game.dealer
        for _ in range(players):
            crib += deal.thrown[game.to_move]
            game.play(deal.thrown[game.to_move])
        for seat, scores, card in deal.laid:
            assert game.to_move == seat
            assert [*map(sum, zip(game.scores, flushes, strict=True))] == scores[:sides]
            game.play(card)
        # They score a flush of four in the crib.
        if len({card[1] for card in crib}) == 1 and starter[1] != crib[0][1]:
            flushes[dealer % sides] += 4
    if any(flushes):
        return "flush"
    theirs = np.minimum(final[:sides], 121)
    assert theirs[game.winner] == 121
    if game.scores == tuple(theirs):
        return "none"
    # They go on with the show after a player has reached the target.
    assert game.events[-2].kind in ("last", "lay", "hand")
    assert not any(game.state().hands)
    assert (theirs >= game.scores).all()
    return "show"


@pytest.mark.parametrize(("players", "games"), [(2, 1800), (3, 100), (4, 100)])
def test_games_replay_alike_but_for_the_two_known_differences(players, games):
    rng = random.Random(players)
    differences = Counter(compare(players, *play_theirs(players, rng)) for _ in range(games))
    assert set(differences) == {"none", "flush", "show"}
