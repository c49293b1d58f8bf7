import pytest

from cli_kit import playing
from crib_agents.analysis.advice.positions import read_position
from crib_cli.interactive.prompts import question, understand
from crib_env import CribError, Game, Rank
from crib_env.cards import parse_cards

DISCARD = read_position("5H 5D 6C TS JC KD", dealer=True).view
PEGGING = read_position(
    "2C 2S 9H", dealer=True, starter="3D", thrown="4C 4D", played="KC 6D 8S"
).view


@pytest.fixture(scope="module")
def grid():
    return next(playing("CribbageGrid-v0", {})).view()


@pytest.mark.parametrize(
    "text", ["TS KD", "kd 10s", " 10♠,  K♦ ", "tskd", "k 10", "10k", "t,k", "10-K", "T K♦\ufe0f"]
)
def test_a_discard_typed_in_any_way(text):
    assert understand(DISCARD, text) == parse_cards("TS KD")


def test_a_rank_is_enough_where_the_suit_cannot_matter():
    assert understand(DISCARD, "55") == parse_cards("5D 5H")
    assert understand(PEGGING, "2") == parse_cards("2C")


@pytest.mark.parametrize(
    ("view", "text", "message"),
    [
        (DISCARD, "5 k", "you hold 5D 5H; give the suit"),
        (DISCARD, "k k", "you hold only KD"),
        (DISCARD, "q k", "you hold no Q"),
        (DISCARD, "5S KD", "you do not hold 5S"),
        (DISCARD, "KD", "give 2 of your cards, not 1"),
        (DISCARD, "KD KD", "given twice"),
        (PEGGING, "9h", "past 31"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_wrong_answer_is_explained(view, text, message):
    with pytest.raises(CribError, match=message):
        understand(view, text)


def test_in_the_pegging_game_a_rank_is_the_card():
    view = Game(env="CribbagePegging-v0", dealer=1, hands=["5 5 T K", "A 2 3 4"]).view()
    assert question(view).plain == "Lay 5 or T or K"
    assert {understand(view, text) for text in ("10", "t", "10♥")} == {(Rank("T"),)}
    with pytest.raises(CribError, match="you hold no 9"):
        understand(view, "9")


def test_places_typed_in_any_way(grid):
    assert {understand(grid, text) for text in ("2 3", "23", "2,3", "(2, 3)", "２３")} == {(2, 3)}
    assert {understand(grid, text) for text in ("pile 1", "P1", "p 1")} == {("pile", 1)}
    with pytest.raises(CribError, match="choose from 2 3, 3 2, 3 4, 4 3, pile 0, pile 1"):
        understand(grid, "0 0")


def test_the_question_says_whose_crib_it_is(grid):
    assert question(DISCARD).plain == "Throw two cards to your crib"
    assert (
        question(read_position("5H 5D 6C TS JC KD").view).plain == "Throw two cards to their crib"
    )
    assert question(grid).plain == f"Place {grid.card}, as in 2 3 or pile 0"
