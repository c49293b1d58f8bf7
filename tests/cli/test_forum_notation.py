import pytest

from cli_kit import crib
from crib_cli.forum_notation import read_plays, read_scores
from crib_env import CribError


@pytest.mark.parametrize(
    ("text", "deals"),
    [
        *((text, False) for text in ("58-55", "58-55*", "58 - *55", "(58-55*)", "58 to 55d")),
        *((text, True) for text in ("58*-55", "*58-55", "58* – 55", "58(D) v 55", "58* 55")),
    ],
)
def test_a_mark_beside_a_score_is_the_dealers(text, deals):
    assert read_scores(text, None) == read_scores(text, deals) == ((58, 55), deals)


@pytest.mark.parametrize(
    ("text", "dealer"), [("58*-55*", None), ("58-55*", True), ("58*-5", False)]
)
def test_two_dealers_are_refused(text, dealer):
    with pytest.raises(CribError, match="two dealers"):
        read_scores(text, dealer)


@pytest.mark.parametrize(
    ("text", "cards"),
    [
        ("8 7 9", "8 7 9"),
        ("4-4-8", "4 4 8"),
        ("K-10-5", "K T 5"),
        ("8 (7) 9", "8 7 9"),
        ("8 (7-15-2) 9-24-3", "8 7 9"),
        ("8, 7 (15 for 2), 9 (24 for 3)", "8 7 9"),
        ("4(4) 6(10) 5(15-5)", "4 6 5"),
        ("K Q-20 9-29 go 2-31-2 3", "K Q 9 2 3"),
        ("K (10-20) 9-29-1 (4) 2", "K T 9 4 2"),
        ("KH -> 5D (15) -> 2C", "KH 5D 2C"),
    ],
)
def test_counts_points_and_gos_are_no_cards(text, cards):
    assert " ".join(map(str, read_plays([text]))) == cards


def test_a_wrong_count_is_refused():
    with pytest.raises(CribError, match="is not 16"):
        read_plays(["8 7-16"])


def test_the_command_reads_a_star_as_the_role():
    starred = crib("advise", "4-7-8-J-J-K", "--scores", "58-55*")
    assert starred.out.startswith("As pone at 58-55")
    assert starred.out == crib("advise", "4-7-8-J-J-K", "--scores", "58-55", "--non-dealer").out
