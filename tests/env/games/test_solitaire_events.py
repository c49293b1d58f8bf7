import numpy as np
import pytest

from crib_env import CribError, Game
from crib_env.cards import DECK
from crib_env.game_records import GameRecord
from env_kit import GRID, PATIENCE, SQUARES, positions

pytestmark = pytest.mark.rules
every_solitaire = pytest.mark.parametrize(
    ("env", "arguments"),
    [(GRID, {}), (GRID, {"go_points": False}), (PATIENCE, {}), (SQUARES, {})],
    ids=str,
)


@every_solitaire
def test_events_explain_every_point_and_name_only_cards_that_were_seen(env, arguments):
    for seed in range(40):
        for game in positions(Game(env=env, seed=seed, **arguments), seed):
            assert sum(event.points for event in game.events) == game.scores[0]
            named = {card for event in game.events for card in event.cards}
            assert named <= set(game.view().seen)
        for event in game.events:
            assert sum(part.points for part in event.parts) == event.points
        assert game.events[-1].scores == game.scores
        assert game.events[-1].deal == {GRID: 1, PATIENCE: 6, SQUARES: 0}[env]


def test_a_pile_tells_its_go_and_its_last_card():
    top = ["2C", "KC", "3C", "4C", "6C", "7C", "KD", "3D", "4D", "6D", "7D"]
    top += ["KH", "3H", "4H", "6H", "7H", "KS", "3S", "4S", "6S", "7S", "5S"]
    deck = top + [str(card) for card in DECK if str(card) not in top]
    game = Game(env=GRID, deck=deck)
    for turn in range(21):
        game.play(("pile", 0) if turn % 5 == 0 else game.view().legal_moves[0])
    told = [
        (event.count, [(part.kind, part.points) for part in event.parts])
        for event in game.events
        if event.place == ("pile", 0)
    ]
    assert told == [
        (10, []),
        (20, [("pair", 2)]),
        (30, [("pair", 6)]),
        (10, [("go", 1)]),
        (15, [("fifteen", 2), ("last card", 1)]),
    ]
    with pytest.raises(CribError, match="no record"):
        GameRecord.of(game, ["me"])


@every_solitaire
def test_resampling_keeps_the_view_and_shuffles_the_rest(env, arguments):
    game = Game(env=env, seed=0, **arguments)
    game.play(game.view().legal_moves[0])
    guess = game.resample(0, np.random.default_rng(0))
    assert guess.view() == game.view()
    assert guess.state() != game.state()
    assert sorted(guess.state()) == list(DECK)
