import json
import subprocess
import sys

import pytest

from cli_kit import Terminal, crib


def test_a_hand_is_itemised_and_spoken():
    assert crib("score", "3S 4C 4S 8S", "--starter", "KC").out.splitlines() == [
        "Hand 3S 4C 4S 8S with the starter KC",
        "  fifteen    3S 4C 8S   2",
        "  fifteen    3S 4S 8S   2",
        "  pair       4C 4S      2",
        "  total                 6",
        "Fifteen two, fifteen four, and a pair is six.",
    ]


@pytest.mark.parametrize(
    "args", [["5H", "5D", "5S", "JC", "5C"], ["5♥,", "5d,5s ", "jc", "--starter", " 5♣"]]
)
def test_cards_typed_in_any_way_give_the_same_json(args):
    result = json.loads(crib("score", *args, "--json").out)
    assert (result["hand"], result["starter"]) == (["5H", "5D", "5S", "JC"], "5C")
    assert result["total"] == sum(part["points"] for part in result["parts"]) == 29
    assert result["parts"][-1] == {"kind": "nobs", "cards": ["JC"], "points": 1}


@pytest.mark.parametrize(
    ("args", "total"),
    [
        ("2H 4H 6H 8H KD", 4),
        ("2H 4H 6H 8H KD --crib", 0),
        ("2H 4H 6H 8H", 4),
        ("4C 6D 5S --pegging", 5),
    ],
)
def test_totals(args, total):
    assert json.loads(crib("score", *args.split(), "--json").out)["total"] == total


NO_FLUSH = "Without suits, no flush is assumed"
NOBS = "A jack of the starter's suit would add 1 for his nobs."


@pytest.mark.parametrize(
    ("args", "total", "notes"),
    [
        ("5 5 5 J 5", 28, [f"{NO_FLUSH}.", NOBS]),
        ("2-4-6-8-K", 0, [f"{NO_FLUSH}; one would add 4 or 5."]),
        ("2-4-6-8-8", 2, [f"{NO_FLUSH}; one would add 4."]),
        ("2-4-6-8-K --crib", 0, [f"{NO_FLUSH}; one would add 5."]),
        ("2H 4H 6H 8H K", 4, ["A starter of the same suit would add 1 for the flush."]),
        ("2H 4H 6H 8H 8", 6, []),
        ("2H 4S 6 J❤\ufe0f --starter KD", 0, [f"{NO_FLUSH}."]),
        ("2H 4S 6 8 --starter J", 0, [f"{NO_FLUSH}."]),
        # The one five left is the jack's suit, and one of four jacks must be.
        ("5C 5D 5H JS 5", 29, [f"{NO_FLUSH}."]),
        ("J J J J 2", 13, [f"{NO_FLUSH}."]),
        ("4-6-5 --pegging", 5, []),
    ],
)
def test_without_suits_it_counts_what_is_sure_and_says_what_more_could_be(args, total, notes):
    result = json.loads(crib("score", *args.split(), "--json").out)
    assert (result["total"], result["notes"]) == (total, notes)
    assert crib("score", *args.split()).out.endswith("".join(f"{note}\n" for note in notes))


@pytest.mark.parametrize(
    ("args", "words"),
    [
        ("5H 5D 5S", "not 3"),
        ("5H 5D 5S JC 5C --starter 2C", "not 5"),
        ("5H 5D 5S JC 5H", "5H is given twice"),
        ("5H 5D 5S \x1b[2J", r"'\x1b'"),
        ("KC KD KH KS --pegging", "may not pass 31"),
        ("KC KD --pegging --crib", "without --starter or --crib"),
    ],
)
def test_a_mistake_is_one_line(args, words):
    assert crib("score", *args.split()).refuses(words)


def test_a_terminal_gets_suits_and_colour_unless_it_asks_for_none():
    coloured = crib("score", "5H 5D 5S JC 5C", stdin=Terminal()).out
    plain = crib("score", "5H 5D 5S JC 5C", stdin=Terminal(), NO_COLOR="1").out
    assert "\x1b[1;31m5♥" in coloured
    assert "5♥ 5♦ 5♠ J♣" in plain
    assert "\x1b" not in plain


def test_scoring_loads_no_compiled_code():
    command = [sys.executable, "-X", "importtime", "-m", "crib_cli", "score", "5H 5D 5S JC 5C"]
    imports = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    assert "crib_env.scoring" in imports
    assert "numba" not in imports


def test_six_cards_are_sent_to_advise():
    assert crib("score", "2-5-6-8-9-Q").refuses("not 6", "crib advise 2 5 6 8 9 Q")
