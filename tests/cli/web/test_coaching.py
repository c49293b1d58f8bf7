import re

import pytest

from crib_agents.analysis.advice.positions import read_position
from crib_agents.analysis.decisions import Decision, Judge
from crib_cli.web.coaching import hint, objection
from crib_env import Game
from crib_env.cards import parse_cards
from crib_env.games import make_rules

JUDGE = Judge(make_rules("Cribbage-v0"))
PEGGING = {"starter": "3D", "thrown": "QC QD"}


def words(tip):
    return re.sub("<[^>]*>", "", tip.words)


@pytest.mark.parametrize(
    ("hand", "details", "move", "said"),
    [
        ("5H 5D 6C 7S TC KD", {}, "5D 5H", "throw 10♣ K♦ than to throw 5♦ 5♥.* the hand that you"),
        (
            "2C 5D 9S KH",
            PEGGING | {"dealer": True, "played": "TC"},
            "9S",
            "lay 5♦ than to lay 9♠.*scores 2 at once, as 10 and 5 make fifteen",
        ),
        ("AC 4D 5S 9H", PEGGING, "5S", "makes the count 5, and any 5, 10, J, Q or K then scores"),
    ],
)
def test_the_tutor_gives_the_positions_own_reason(hand, details, move, said):
    tip = objection(JUDGE, read_position(hand, **details).view, parse_cards(move))
    assert re.search(said, words(tip))


def test_the_tutor_lets_a_move_pass_when_all_of_them_win():
    view = read_position("5H 5D 6C 7S TC KD", scores="118-20").view
    values = JUDGE.values(view)
    assert max(Decision(view, move, values).loss for move in values) > 5
    assert min(value.win for value in values.values()) > 0.999
    assert not any(objection(JUDGE, view, move) for move in view.legal_moves)


def test_advice_in_the_grid_names_the_card_and_its_place():
    game = Game(env="CribbageGrid-v0", seed=0)
    said = words(hint(Judge(game.rules), game.view()))
    assert re.fullmatch(
        r"It is best to (place \w+. at row \d, column \d|lay \w+. on pile \d)\.", said
    )
