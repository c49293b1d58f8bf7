"""Whole games against the plain referee."""

import random
from collections import Counter

import pytest

from crib_env import Game
from plain_players import names
from referees import Referee

pytestmark = pytest.mark.rules


@pytest.mark.parametrize(("players", "games"), [(2, 400), (3, 1000), (4, 1000)])
def test_every_turn_call_and_point_is_the_referees(players, games):
    rng, endings, most_gos = random.Random(players), Counter(), 0
    for number in range(games):
        target, dealer = rng.choice([61, 121]), rng.randrange(players)
        to_go = target if number % 50 == 0 else 16  # Most start near the end, where bugs live.
        scores = [target - rng.randint(1, to_go) for _ in range(3 if players == 3 else 2)]
        referee = Referee(players, target, dealer, scores, rng)
        game = Game(players, target, 0, dealer=dealer, scores=scores, deals=referee.deals)
        for seat, scores, choices, move in referee.turns:
            legal = [tuple(names(cards)) for cards in game.view().legal_moves]
            assert (game.to_move, game.scores, legal) == (seat, scores, choices)
            game.play(move)
        assert [(event.kind, event.seat, event.points) for event in game.events] == referee.calls
        assert (game.winner, list(game.scores)) == (referee.winner, referee.scores)
        endings[referee.calls[-2][0]] += 1
        calls = "".join(kind[0] for kind, _, _ in referee.calls)
        most_gos = max(most_gos, *(n for n in range(5) if "g" * n in calls))
    assert set(endings) == {"heels", "lay", "last", "hand", "crib"}
    assert most_gos == players  # Go has passed right round the table.
