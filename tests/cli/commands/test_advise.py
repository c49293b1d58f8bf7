import json

import pytest

import crib_agents
from cli_kit import crib
from crib_env import Game

HAND = "5H 5D 6C 7S JC KD"


def advice(*args):
    return json.loads(crib("advise", *args, "--json").out)["advice"]


def test_the_fifteen_discards_are_the_experts_for_that_position():
    game = Game(target=61, dealer=1, scores=(40, 52), deals=[([HAND, "AC 2C 3D 9H TS QS"], "4S")])
    expected = crib_agents.load("expert", target=61).advise(game.view())
    given = advice(HAND, "--pone", "--scores", "40-52", "--target", "61")
    for option, told in zip(expected, given, strict=True):
        assert told.items() >= (vars(option) | {"move": list(map(str, option.move))}).items()


@pytest.mark.parametrize(
    ("hand", "least", "greatest"),
    [("5H 5D 5S JC 2C 9D", 14, 29), ("5H 5D 5C JC 2C 9D", 14, 28), ("5 5 5 J 2 9", 14, 29)],
)
def test_a_hands_least_and_greatest_counts_stand_beside_its_mean(hand, least, greatest):
    best = advice(hand)[0]
    assert (best["least"], best["greatest"]) == (least, greatest)
    assert all(one["least"] <= one["hand"] <= one["greatest"] for one in advice(hand))


def test_without_suits_no_discard_gains_by_a_flush():
    by_ranks = {tuple(option["move"]): option for option in advice("2-5-6-8-9-Q")}
    for suited in advice("2C 5D 6H 8S 9C QD"):
        option = by_ranks[tuple(card[0] for card in suited["move"])]
        assert option["hand"] == pytest.approx(suited["hand"])
        same_suit = suited["move"][0][1] == suited["move"][1][1]
        assert (option["crib"] == pytest.approx(suited["crib"])) != same_suit
    assert crib("advise", "2-5-6-8-9-Q").out.endswith("Without suits, no flush is assumed.\n")


def test_equal_ranks_are_one_choice_and_a_jack_brings_a_note():
    result = json.loads(crib("advise", "5", "5", "6", "7", "J", "K", "--json").out)
    assert (len(result["advice"]), result["hand"]) == (11, ["5", "5", "6", "7", "J", "K"])
    assert "nobs" in result["notes"][1]
    assert "nobs" not in crib("advise", HAND).out


def test_the_suits_that_are_given_count():
    kept = {tuple(option["move"]): option for option in advice("2❤ 4❤ 6❤ 8❤ Q K")}["Q", "K"]
    assert kept["least"] == 4


def test_the_crib_counts_for_the_dealer_and_against_the_pone():
    assert all(option["crib"] > 0 for option in advice(HAND, "--dealer"))
    assert all(option["crib"] < 0 for option in advice(HAND))


def test_the_table_has_a_row_for_each_discard_and_fits():
    lines = crib("advise", *HAND.lower().split(), "--dealer", "--scores", "90, 85").out.splitlines()
    assert lines[0] == "As dealer at 90-85, holding 5D 5H 6C 7S JC KD"
    assert lines[2].split() == [
        "Throw",
        "Keep",
        "Hand",
        "Min",
        "Max",
        "Crib",
        "Pegging",
        "Points",
        "Win",
    ]
    assert (len(lines), max(map(len, lines)) <= 80) == (18, True)


def test_in_pegging_the_card_that_wins_comes_first():
    args = ["2C 5D 9S KH", "--dealer", "--starter", "3D", "--thrown", "4C 4D", "--played", "10c"]
    options = advice(*args, "--scores", "119-120")
    assert (options[0]["move"], options[0]["win"]) == (["5D"], pytest.approx(1))
    assert (len(options), options[0]["hand"]) == (4, None)
    assert options[1]["win"] < 0.99
    assert "on TC (10)" in crib("advise", *args).out


@pytest.mark.parametrize(
    ("args", "words"),
    [
        ([HAND, "--scores", "90"], "as in 90-85"),
        (["5H 5D 6C 7S"], "--starter"),
        ([HAND, "1H"], "1H"),
    ],
)
def test_a_mistake_is_one_line(args, words):
    assert crib("advise", *args).refuses(words)
