import re
from dataclasses import replace

import pytest

from cli_kit import GAMES, playing
from crib_env import Game
from crib_env.rendering.layout import Board
from crib_env.rendering.table import CardTable
from crib_env.rendering.text import plain_text, table_text
from crib_env.skunks import skunk_lines

OTHERS = [
    ("Cribbage-v0", {"target": 1}),
    ("CribbageGrid-v0", {"rounds": 1}),
    ("CribbageSolitaire-v0", {"carry_starter": False}),
]


def cards_in(text):
    return set(re.findall(r"\[([^#]\w)\]", text))


def test_the_pegging_game_shows_ranks_and_at_the_end_its_winner():
    game = Game(env="CribbagePegging-v0", ranks="A5TK", dealer=1, hands=["5 5 T K", "A A T T"])
    for rank in "5T":
        game.play(rank)
    assert plain_text(game.view()).splitlines() == [
        "Pegging with A5TK    You 0    Them 2",
        "",
        "Count 15 [ 5] [ T]",
        "  Opponent dealer  [##] [##] [##]        laid [ T]",
        "> You              [ 5] [ T] [ K]        laid [ 5]",
    ]
    while not game.over:
        game.play(game.view().legal_moves[0])
    assert f"You {max(game.scores)} (won)" in plain_text(game.view(game.winner))


def test_a_deal_in_mid_pegging():
    deal = (["5H 5D 6C 7S JC KD", "AC 2C 3D 9H TS QS"], "4S")
    game = Game(dealer=1, scores=(88, 59), deals=[deal])
    for move in ("JC KD", "AC 2C", "5H", "TS"):
        game.play(move)
    assert table_text(CardTable(game.view(), back_pegs=(80, 59))).plain.splitlines() == [
        "Cribbage to 121    You 88    Them 61",
        "                10          20          30          40          50          60",
        "You    ..... ..... ..... ..... ..... ..... ..... ..... ..... ..... ..... .....",
        "Them   ..... ..... ..... ..... ..... ..... ..... ..... ..... ..... ..... ...o.",
        "                70          80    skunk 90         100         110         120",
        "You    ..... ..... ..... ....o ..... ..@..|..... ..... ..... ..... ..... ..... *",
        "Them   @.... ..... ..... ..... ..... .....|..... ..... ..... ..... ..... ..... *",
        "",
        "Starter [4S]   Crib [##] [##] [JC] [KD]",
        "Count 15 [5H] [TS]",
        "  Opponent dealer  [##] [##] [##]        laid [TS]",
        "> You              [5D] [6C] [7S]        laid [5H]",
    ]


@pytest.mark.parametrize(("env", "env_args"), GAMES + OTHERS, ids=str)
def test_text_is_ascii_fits_80_columns_and_shows_only_cards_that_were_seen(env, env_args):
    for game in playing(env, env_args):
        view = game.view(0)
        text = plain_text(view)
        assert text.isascii()
        assert max(map(len, text.splitlines())) <= 80
        if game.rules.seats == 1:
            seen = view.seen
        else:
            seen = (*view.hand, *view.discarded, view.starter, *(card for _, card in view.plays))
        assert cards_in(text) == {str(card) for card in seen if card}


@pytest.mark.parametrize("players", [2, 3, 4])
def test_the_backs_shown_are_as_many_as_the_cards_hidden(players):
    game = Game(players, target=40, seed=1)
    while not game.over:
        state = game.state()
        for table in map(CardTable, map(game.view, range(players))):
            assert [len(table.held_by(at)) for at in range(players)] == [*map(len, state.hands)]
            assert len(table.in_crib()) == len(state.crib)
        game.play(game.view().legal_moves[0])


@pytest.mark.parametrize("target", [1, 2, 7, 61, 62, 121, 122, 181, 1000])
def test_every_score_has_a_hole_and_only_a_win_the_game_hole(target):
    start, places = Game(3, target, seed=0).view(0), []
    for score in range(1, target + 1):
        lines = plain_text(replace(start, scores=(score, 0, 0))).splitlines()
        assert max(map(len, lines)) <= 80
        lane = "".join(line[7:] for line in lines if line.startswith("You"))
        assert lane.count("@") == 1
        assert lane.endswith("@") == (score == target)
        places.append(lane.index("@"))
    assert places == sorted(places)
    assert len(set(places)) == Board(target).holes + 1


def test_the_skunk_line_follows_the_last_skunked_score_under_its_number():
    for target in range(2, 125):
        line = (*skunk_lines(target), 0)[0] if target <= 121 else 0
        view = replace(Game(2, target, seed=0).view(0), scores=(line, 0))
        rows = plain_text(view).splitlines()
        assert max(map(len, rows)) <= 80
        lanes = [at for at, row in enumerate(rows) if row.startswith("You") and "|" in row]
        assert len(lanes) == bool(line)
        for at in lanes:
            assert rows[at - 1][: rows[at].index("@|") + 1].endswith(f"skunk {line}")
    assert "skunk 30" in plain_text(Game(2, 61).view())


def test_the_grid_keeps_its_cut_face_down_and_then_gives_each_line_its_points():
    views = [game.view() for game in playing("CribbageGrid-v0", {"rounds": 1}, 5, "greedy")]
    assert all("[##]" in plain_text(view) for view in views[:-1])
    assert plain_text(views[-1]).splitlines()[2:9] == [
        "Round 1 of 1: cut [8C], 71 points",
        "     3    4    5    6",
        "3  [8C] [4C] [KD] [5H]   2",
        "4  [AS] [6H] [AD] [6C]  12",
        "5  [QH] [5D] [KS] [JH]   9",
        "6  [6D] [4H] [5C] [JC]   8",
        "     2   12    6    7",
    ]
