import pytest
from hypothesis import given
from hypothesis import strategies as st

from cli_kit import crib
from crib_agents.analysis.advice.forum_notation import read_plays, read_scores, tidy
from crib_env import CribError, score_play
from crib_env.cards import SUITLESS, parse_cards, spell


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
        *((f"7 10 8{end}", "7 T 8") for end in (" ?", "?", " ??", "-?", ", ...", " (?)", "…？")),
        ("4 4 8 2", "4 4 8 2"),
        ("3, 4, 5, 3", "3 4 5 3"),
        ("2 2 (4 for 2)", "2 2"),
        ("8 7-15 2", "8 7 2"),
        ("8-7-15-9", "8 7 9"),
        ("4 6 10 5 15", "4 6 5"),
        ("8 [7 15 2] 9 – 24 – 3", "8 7 9"),
        ("K Q 9 go 1, 4", "K Q 9 4"),
        ("", ""),
    ],
)
def test_counts_points_and_gos_are_no_cards(text, cards):
    assert " ".join(map(str, read_plays(text))) == cards


@pytest.mark.parametrize(
    ("text", "readings"),
    [
        ("2 2 (4-2)", "2 2 or 2 2 4 2"),
        ("2 2-4-2", "2 2 or 2 2 4 2"),
        ("K (10) 5", "K 5 or K T 5"),
        ("8 7 (2)", "8 7 or 8 7 2"),
        ("8 7 15 2", "8 7 or 8 7 2"),
        ("8-7-15-2", "8 7 or 8 7 2"),
        ("4(4) 6(10)", "4 6 or 4 6 T or 4 4 6 T"),
    ],
)
def test_plays_with_two_readings_are_refused_with_both(text, readings):
    with pytest.raises(CribError, match=f"may be {readings}, since"):
        read_plays(text)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("8 7-16", "is not 16"),
        ("8 7 9-24-2", "is not 2"),
        ("8 7 for 3", "is not 3"),
        ("7 1 8", "is not 1"),
        ("7 ? 8", "unknown card '\\?'"),
        ("7 X 8", "unknown card 'X'"),
        ("8 7 for K", "'K' does not fit"),
        ("2 (2) " * 1000, "more than the eight cards|five cards"),
    ],
    ids=lambda text: text[:12],
)
def test_no_word_is_dropped_or_made_a_card_to_fit(text, message):
    with pytest.raises(CribError, match=message):
        read_plays(text)


FORMS = "{0}", "({0})", "{0}-{1}", "{0} ({1})", "{0}-{1}-{2}", "({0}-{1}-{2})", "{0} ({1}-{2})"


@given(
    st.lists(st.sampled_from(SUITLESS[::4] * 2), min_size=2, max_size=4),
    st.lists(st.sampled_from([*FORMS, "{0}({1} for {2})", "{0} ({2})"]), min_size=4, max_size=4),
    st.sampled_from([" ", ", ", " -> "]),
)
def test_a_play_in_any_style_is_read_rightly_or_refused_with_its_cards(cards, forms, separator):
    pile, words = [], []
    for card, form in zip(cards, forms, strict=False):
        pile = [*pile, card] if sum(each.value for each in [*pile, card]) <= 31 else [card]
        name, count = str(card).replace("T", "10"), sum(each.value for each in pile)
        words.append(form.format(name, count, score_play(pile).total))
    try:
        assert read_plays(separator.join(words)) == cards
    except CribError as refusal:
        assert spell(cards) in str(refusal).split("may be ")[1].split(",")[0].split(" or ")


@pytest.mark.parametrize("text", ["58 * 55", "58 d 55", "58-55 dealer", "58-55 (dealer)"])
def test_a_mark_that_may_be_either_players_needs_the_role(text):
    with pytest.raises(CribError, match=r"58\*-55 if you deal, or 58-55\* if they do"):
        read_scores(text, None)
    assert [read_scores(text, deals)[1] for deals in (True, False)] == [True, False]


def test_a_hand_or_a_score_may_end_in_a_question_mark():
    assert spell(parse_cards(tidy("4–7–10 J J K ?"), suitless=True)) == "4 7 T J J K"
    assert read_scores("58*-55?", None) == ((58, 55), True)


def test_the_command_reads_a_question_and_refuses_two_readings():
    advise = "advise", "2-4-9-K", "--thrown", "3-Q", "--starter", "10"
    assert crib(*advise, "--pone", "--played", "2 2 (4-2)").refuses("2 2 or 2 2 4 2")
    asked, plain = (crib(*advise, "--pone", "--played", text) for text in ("9 7 ?", "9 7"))
    assert (asked.status, asked.out) == (0, plain.out)


def test_the_command_reads_a_star_as_the_role():
    starred = crib("advise", "4-7-8-J-J-K", "--scores", "58-55*")
    assert starred.out.startswith("As pone at 58-55")
    assert starred.out == crib("advise", "4-7-8-J-J-K", "--scores", "58-55", "--non-dealer").out
