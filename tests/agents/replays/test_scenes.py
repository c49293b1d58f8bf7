import re
from dataclasses import replace

import pytest

from cli_kit import GAMES, recorded
from crib_agents.replays.counting_aloud import say_number
from crib_agents.replays.scenes import Narrator, merged, scenes_of
from crib_env import Game
from crib_env.cards import DECK, parse_cards, spell
from crib_env.rendering.html.cards import card_name
from crib_env.rendering.text import table_text


def lines_of(record):
    return [line.plain for scene in scenes_of(record) for line in scene.lines]


def points_in(line):
    return int(line.partition(". +")[2] or 0)


@pytest.mark.parametrize(
    ("env", "env_args"), [*GAMES[3:], ("CribbageGrid-v0", {"go_points": False})], ids=str
)
def test_the_points_told_in_a_solitaire_add_up_to_its_score(env, env_args):
    for seed in range(15):
        record = recorded(env, env_args, seed)
        lines = lines_of(record)
        assert sum(map(points_in, lines)) == record.scores[0]
        for line in lines:
            if line.startswith(("Row", "Column", "Hand", "Crib")):
                assert re.search(rf" {say_number(points_in(line))}\.", line)


def test_a_pile_calls_its_gos():
    lines = [line for seed in range(9) for line in lines_of(recorded("CribbageGrid-v0", {}, seed))]
    calls = [line for line in lines if " to pile " in line]
    assert sum("last card" in line or "thirty-one" in line for line in calls) >= 9 * 4
    assert any(re.search(r": one for the go; \w+; one for last card\. \+2", line) for line in calls)


@pytest.mark.parametrize("players", [2, 3, 4])
def test_a_seat_hears_of_no_card_before_it_is_public(players):
    game, known = Game(players, seed=0), set()
    narrator, seen = Narrator(game, seat=1), 0
    for move in [None, *recorded(env_args={"players": players}).moves]:
        if move:
            seen = len(narrator.scenes)
            narrator.play(move)
        for scene in narrator.scenes[seen:]:
            deal = scene.events[-1].deal if scene.kind else game.events[-1].deal
            known |= set(map(str, game.view(1).hand)) if deal == game.events[-1].deal else set()
            known |= {str(c) for event in game.events if event.deal == deal for c in event.cards}
            told = re.findall(
                r"\b[A2-9TJQK][CDHS]\b", " ".join(map(str, [table_text(scene), *scene.lines]))
            )
            assert set(map(str, scene.view.hand)) <= set(told) <= known
            html = scene.html()
            assert {str(card) for card in DECK if f'"{card_name(card)}"' in html} <= known
            known = set() if scene.closing else known


def test_each_show_has_a_scene_with_its_own_cards_and_both_pegs():
    record = recorded()
    cribs = [event for event in record.replay().events if event.kind == "crib"]
    closing = [scene for scene in scenes_of(record) if scene.closing]
    assert len(closing) == record.replay().events[-1].deal >= 8
    for scene, crib in zip(closing, cribs[: len(closing)], strict=True):
        assert (len(scene.view.plays), scene.view.scores) == (8, crib.scores)
        assert scene.in_crib() == crib.cards
        assert f"Seat {crib.seat} showed the crib" in scene.lines[-1].plain
        if crib.points:
            assert scene.back_pegs[crib.seat] == crib.scores[crib.seat] - crib.points


def test_the_end_is_told():
    assert re.fullmatch(r"Seat . and Seat . won, 121 to \d+.*", lines_of(recorded(*GAMES[2]))[-1])
    skunk = recorded(env_args={"start_scores": [(120, 70)]})
    assert re.fullmatch(r"Seat 0 won, 121 to 7\d: a skunk\.", lines_of(skunk)[-1])
    first = next(recorded().steps()).to_move
    forfeit = replace(recorded(), moves=("forfeit",), scores=(0, 0))
    assert lines_of(forfeit)[-1] == f"Seat {first} forfeited the game."


def scenes_after(game, moves):
    narrator = Narrator(game, seat=0)
    for move in moves:
        narrator.play(move)
    return narrator.scenes


def words_after(game, moves):
    return [line.plain for scene in scenes_after(game, moves) for line in scene.lines]


def solitaire(env, top):
    cards = parse_cards(top)
    return Game(env=env, deck=[*cards, *(card for card in DECK if card not in cards)])


def test_a_whole_deal_word_for_word():
    game = Game(dealer=1, seed=0, deals=[(["5H 5D 6C 7S JC KD", "AC 2C 3D 9H TS QS"], "JS")])
    scenes = scenes_after(game, ["JC KD", "AC 2C", "5H", "TS", "7S", "3D", "5D", "9H", "6C", "QS"])
    assert [line.plain for scene in scenes for line in scene.lines] == [
        "Opponent dealt hand 1.",
        "You threw JC KD to the crib.",
        "Opponent threw to the crib.",
        "Opponent turned the starter, JS.",
        "Opponent took two for his heels. +2",
        "You laid 5H: five.",
        "Opponent laid TS: fifteen two. +2",
        "You laid 7S: twenty-two.",
        "Opponent laid 3D: twenty-five.",
        "You laid 5D: thirty.",
        "Opponent said go.",
        "You said go.",
        "You took one for the go. +1",
        "Opponent laid 9H: nine.",
        "You laid 6C: fifteen two. +2",
        "Opponent laid QS: twenty-five.",
        "Opponent took one for last card. +1",
        "You showed 5D 5H 6C 7S: fifteen two, fifteen four, a pair is six, "
        "and two runs of three are twelve. +12",
        "Opponent showed 3D 9H TS QS: a run of four is four. +4",
        "Opponent showed the crib, AC 2C JC KD: a pair is two. +2",
        "You dealt hand 2.",
    ]
    scenes = merged(scenes, by_move=True)
    assert [scene.moves for scene in scenes] == [*range(11), 10]
    assert [scene.closing for scene in scenes] == [False] * 10 + [True, False]
    end = scenes[-2]
    assert (end.view.scores, end.back_pegs, end.view.count) == ((15, 11), (3, 9), 25)
    assert (end.view.hand, end.view.pile) == ((), parse_cards("9H 6C QS"))


def test_every_card_go_and_point_of_a_deal_has_a_scene_and_a_reason():
    game = Game(dealer=1, seed=0, deals=[(["5H 5D 6C 7S JC KD", "AC 2C 3D 9H TS QS"], "JS")])
    scenes = scenes_after(game, ["JC KD", "AC 2C", "5H", "TS", "7S", "3D", "5D", "9H", "6C", "QS"])
    told = [(s.kind, s.view.count, len(s.view.pile), s.view.scores, *s.gos) for s in scenes]
    assert [scene.view.starter is None for scene in scenes[:4]] == [True, True, True, False]
    assert told[3:5] == [("starter", 0, 0, (0, 0)), ("heels", 0, 0, (0, 2))]
    assert told[9:] == [
        ("lay", 30, 5, (0, 4)),
        ("go", 30, 5, (0, 4), 1),
        ("go", 30, 5, (0, 4), 0, 1),
        ("last", 30, 5, (1, 4), 0, 1),
        ("", 0, 0, (1, 4)),
        ("lay", 9, 1, (1, 4)),
        ("lay", 15, 2, (3, 4)),
        ("lay", 25, 3, (3, 4)),
        ("last", 25, 3, (3, 5)),
        ("hand", 25, 3, (15, 5)),
        ("hand", 25, 3, (15, 9)),
        ("crib", 25, 3, (15, 11)),
        ("deal", 0, 0, (15, 11)),
    ]
    assert [scene.why for scene in scenes if scene.gained and scene.why] == [
        "The starter is a jack, so the dealer takes 2.",
        "5 and 10 make fifteen.",
        "The last card of a count scores 1.",
        "9 and 6 make fifteen.",
        "The last card of a count scores 1.",
    ]
    assert all(words in scenes[-2].html() for words in ("5, 6 and 7 make a run", "two 5s make a"))


@pytest.mark.parametrize(("env", "env_args"), [*GAMES, ("CribbagePegging-v0", {})], ids=str)
def test_each_scene_shows_the_points_by_which_it_changes_the_score(env, env_args):
    record, total = recorded(env, env_args, seed=2), 0
    for scene in (scenes := scenes_of(record)):
        html = scene.html()
        total += int(re.search(r"data-points>\+?(\d*)", html)[1] or 0)
        assert total == sum(map(int, re.findall(r"data-score>(\d+)", html)))
        assert not re.search(r"\b[A2-9TJQK][CDHS]\b|\bT\b", re.sub("<[^>]*>", " ", html))
        assert scene.why or "make" in html or "nobs" in html or not scene.gained
    assert total == sum(record.scores)
    assert [scene.is_result for scene in scenes] == [False] * (len(scenes) - 1) + [True]


def test_the_grids_first_round_is_seen_whole_before_the_second_is_dealt():
    record = recorded("CribbageGrid-v0")
    scenes, first = scenes_of(record), record.replay().view().tableaus[0]
    (at,) = [at for at, scene in enumerate(scenes) if scene.closing]
    assert (scenes[at].view.tableaus, scenes[at].view.card) == ((first,), None)
    beside = re.findall(r'class="line">\+(\d+)', scenes[at].html())
    assert tuple(map(int, beside)) == first.line_points
    assert "face-down" in scenes[at - 9].html()
    assert "face-down" not in scenes[at - 8].html()
    assert "Round 2 of 2" in scenes[at + 1].html()


def test_squares_word_for_word():
    game = solitaire("CribbageSquares-v0", "5C 5D 5H KS 2C 4C 6C 8C 2D 4H 6S 8D 2H 4S 6D 8H JS")
    words = words_after(game, [f"{row} {column}" for row in range(4) for column in range(4)])
    assert (len(words), words[1]) == (27, "5D to row 0, column 1.")
    assert words[16:18] == ["The starter is JS.", "Two for his heels. +2"]
    assert words[19:21] == ["Row 1: a flush is four. +4", "Row 2: nothing."]
    assert words[22] == "Column 0: fifteen two, and a pair royal is eight. +8"
    assert words[-1] == f"The goal of 61 was missed, with {game.scores[0]} points."


@pytest.mark.parametrize("seed", range(3))
def test_the_patience_names_the_cards_of_each_show(seed):
    record = recorded("CribbageSolitaire-v0", {}, seed)
    *shows, last = record.replay().view().shows
    expected = []
    for move, show in zip(record.moves, shows, strict=True):
        expected += [f"Threw {move} to the crib.", f"The starter is {show.starter}."]
        expected += [f"Hand {spell(show.hand)}", f"Crib {spell(show.crib)}"]
    told = [line.partition(":")[0] for line in lines_of(record)[:-1]]
    assert told == [*expected, f"The last four, {spell(last.hand)}"]


def test_the_grid_names_each_place_and_its_cut():
    record = recorded("CribbageGrid-v0", {"rounds": 1})
    (tableau,), lines = record.replay().view().tableaus, lines_of(record)
    placed = [f"{card} to row {row}, column {column}." for (row, column), card in tableau.cells]
    assert [line for line in lines if " to row " in line] == placed
    for number, pile in enumerate(tableau.piles):
        assert [line[:2] for line in lines if f" to pile {number}:" in line] == [*map(str, pile)]
    assert lines[-10] == f"The cut is {tableau.cut}."
    assert tuple(map(points_in, lines[-9:-1])) == tableau.line_points


def test_a_forfeited_solitaire_counts_nothing():
    assert words_after(Game(env="CribbageGrid-v0"), ["forfeit"]) == [
        "Forfeited: the game counts 0."
    ]


@pytest.mark.parametrize(
    ("target", "loser", "ending"),
    [
        (121, 91, ""),
        (121, 90, ": a skunk"),
        (121, 61, ": a skunk"),
        (121, 60, ": a double skunk"),
        (61, 31, ""),
        (61, 30, ": a skunk"),
        (61, 0, ": a skunk"),
    ],
)
def test_a_skunk_is_named(target, loser, ending):
    deal = (["5H 5D 6C 7S JC KD", "AC 2C 3D 9H TS QS"], "JS")
    game = Game(target=target, dealer=1, scores=(loser, target - 1), deals=[deal])
    assert (
        words_after(game, ["JC KD", "AC 2C"])[-1] == f"Opponent won, {target} to {loser}{ending}."
    )
