import re
from dataclasses import replace

import pytest

from cli_kit import GAMES, playing, recorded
from crib_cli.interactive.counting_aloud import say_number
from crib_cli.interactive.scenes import Narrator, scenes_of


def lines_of(record):
    return [line for scene in scenes_of(record) for line in scene.lines]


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
    narrator, known = None, set()
    for game in playing("Cribbage-v0", {"players": players}):
        narrator = narrator or Narrator(game, seat=1)
        for scene in narrator.catch_up():
            deal = game.events[-1].deal - scene.closing
            known |= set(map(str, game.view(1).hand)) if not scene.closing else set()
            known |= {str(c) for event in game.events if event.deal == deal for c in event.cards}
            told = re.findall(r"\b[A2-9TJQK][CDHS]\b", " ".join([scene.text(), *scene.lines]))
            assert set(told) <= known
            known = set() if scene.closing else known


def test_each_show_has_a_scene_with_its_own_cards_and_both_pegs():
    record = recorded()
    cribs = [event for event in record.replay().events if event.kind == "crib"]
    closing = [scene for scene in scenes_of(record) if scene.closing]
    assert len(closing) >= 8
    for scene, crib in zip(closing, cribs, strict=False):
        assert (len(scene.view.plays), scene.view.scores) == (8, crib.scores)
        assert f"Seat {crib.seat} showed the crib" in scene.lines[-1]
        if crib.points:
            assert scene.back_pegs[crib.seat] == crib.scores[crib.seat] - crib.points


def test_the_end_is_told():
    assert re.fullmatch(r"Seat . and Seat . won, 121 to \d+.*", lines_of(recorded(*GAMES[2]))[-1])
    skunk = recorded(env_args={"start_scores": [(120, 70)]})
    assert re.fullmatch(r"Seat 0 won, 121 to 7\d: a skunk\.", lines_of(skunk)[-1])
    first = next(recorded().steps()).to_move
    forfeit = replace(recorded(), moves=("forfeit",), scores=(0, 0))
    assert lines_of(forfeit)[-1] == f"Seat {first} forfeited the game."
