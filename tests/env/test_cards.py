import copy
import itertools
import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from crib_env import Card, CribError, Rank
from crib_env.cards import DECK, from_bits, parse_cards, spell, to_bits


@pytest.mark.parametrize(
    "text", ["TH", "10h", "th", " 10H ", "T♥", "10♡", "10♥\ufe0f", "10❤\ufe0f", "１０ｈ"]
)
def test_a_card_is_the_same_however_it_is_typed(text):
    card = Card(text)
    assert (str(card), repr(card), card.rank, card.suit, card.value) == ("TH", "TH", 10, "H", 10)


@pytest.mark.parametrize(
    "cards",
    [
        "5H TD AS",
        "5h,10d,as",
        "  5♥ ,  10♦\tA♠\r\n",
        "\ufeff5H10DAS",
        "[5H, TD, AS]",
        "5❤-10♦\ufe0f–A♠",
        "5h/td/as",
        ["5H", Card("TD"), "as"],
        ("5H TD", "AS"),
        np.array(["5H", "TD", "AS"]),
    ],
)
def test_a_list_is_the_same_however_it_is_given(cards):
    assert spell(parse_cards(cards)) == "5H TD AS"


@pytest.mark.parametrize("text", ["5-5-10❤-J", "5 5 TH j", "5510hJ", "5, 5 - 10♥\ufe0f (J)"])
def test_suits_may_be_left_out_where_that_is_allowed(text):
    assert parse_cards(text, suitless=True) == (Rank("5"), Rank("5"), Card("TH"), Rank("J"))


@pytest.mark.parametrize(
    ("text", "named"),
    [("5 5H 5 5 5", "five cards of the rank 5"), ("5H 5 5H", "twice"), ("11", "'11'")],
)
def test_ranks_alone_must_still_fit_a_deck(text, named):
    with pytest.raises(CribError, match=named):
        parse_cards(text, suitless=True)


def test_cards_sort_by_rank_with_the_ace_low_and_then_by_suit():
    assert spell(sorted(parse_cards("KC 2S AS TD 2C 2H 2D"))) == "AS 2C 2D 2H 2S TD KC"


@pytest.mark.parametrize(
    ("cards", "named"),
    [
        ("5H 1X", "unknown card '1X'"),
        ("5H 11H", "unknown card '11H'"),
        ("5 H", "unknown card '5'"),
        ("5H 6D 5♥", "5H is given twice"),
        ([Rank("5")], "5 needs a suit"),
        ([7], "unknown card 7"),
        (None, "unknown card None"),
        (b"5H", "unknown card b'5H'"),
        (np.array(3), r"unknown card array\(3\)"),
        (itertools.cycle(DECK), "AC is given twice"),
        pytest.param("5H " * 10_000, "at most 10,000 characters", id="long"),
    ],
)
def test_a_bad_card_is_named(cards, named):
    with pytest.raises(ValueError, match=named):
        parse_cards(cards)


def test_cards_are_immutable_values():
    card = Card("5H")
    assert {card, Card(card), copy.deepcopy(card), pickle.loads(pickle.dumps(card))} == {card}
    with pytest.raises(AttributeError):
        card.index = 0


@given(st.lists(st.sampled_from(DECK), unique=True))
def test_cards_survive_spelling_and_the_cores_sets(cards):
    assert parse_cards(spell(cards).lower()) == tuple(cards)
    assert from_bits(to_bits(cards)) == tuple(sorted(cards))


@given(
    st.binary()
    | st.binary().map(lambda data: data.decode(errors="surrogateescape"))
    | st.text()
    | st.text("A2510TJqkCDhs♥♠ ,\0")
    | st.recursive(st.none() | st.floats() | st.text(max_size=3), st.lists)
)
def test_any_input_gives_cards_or_our_own_one_line_error(anything):
    for read in (parse_cards, lambda item: [Card(item)]):
        try:
            assert set(read(anything)) <= set(DECK)
        except CribError as error:
            assert len(str(error).splitlines()) == 1
