import os
import re
from dataclasses import replace
from itertools import pairwise

import pytest
from PIL import Image

from cli_kit import SAMPLE, Terminal, crib, recorded
from crib_agents.analysis import analyse_records
from crib_env.game_records import read_records

RECORDS = list(read_records(SAMPLE, replay=False))


@pytest.mark.parametrize("number", range(1, len(RECORDS) + 1))
def test_a_terminal_steps_through_every_move_within_80_by_24(number):
    outcome = crib("replay", SAMPLE, "--game", number, stdin=Terminal(lambda: ""))
    moves = len(RECORDS[number - 1].moves)
    assert outcome.status == 0
    assert all(f"Move {move} of {moves} " in outcome.out for move in range(moves + 1))
    assert all(len(rows) < 24 and max(map(len, rows)) <= 80 for rows in outcome.screens)


def test_one_can_jump_go_back_and_quit():
    answers = iter(["5", "b", "what", "9999", "q"])
    screens = crib("replay", SAMPLE, stdin=Terminal(answers.__next__)).screens
    moves = [int(rows[-1].split()[1]) for rows in screens if rows[-1].startswith("Move")]
    assert moves == [0, 5, 4, 4, len(RECORDS[0].moves)]


@pytest.mark.skipif(os.name == "nt", reason="Windows has no /dev/fd")
@pytest.mark.parametrize("command", [["replay", "--list"], ["analyse", "--json"]])
def test_games_from_a_pipe_are_read_as_from_a_file(command, tmp_path):
    (path := tmp_path / "games.jsonl").write_text(recorded(env_args={"target": 5}).to_line() * 3)
    reading, writing = os.pipe()
    with os.fdopen(reading, "rb"):
        with os.fdopen(writing, "w") as pipe:
            pipe.write(path.read_text())
        piped = crib(*command, source := f"/dev/fd/{reading}")
    assert piped.status == 0
    assert piped.out.replace(source, str(path)) == crib(*command, path).out


def test_a_pipe_gets_the_whole_game_from_the_seat_asked_for():
    game = next(RECORDS[0].steps())
    told = f"Seat {game.to_move} threw {RECORDS[0].moves[0]} to the crib."
    own, other = (crib("replay", SAMPLE, "--seat", s).out for s in (game.to_move, 1 - game.to_move))
    assert told in own
    assert told not in other
    assert f"won, 121 to {min(RECORDS[0].scores)}" in other
    assert crib("replay", SAMPLE, "--seat", 2).refuses("seat must be")


def test_values_follow_the_moves_and_show_no_hidden_card(tmp_path):
    (path := tmp_path / "games.jsonl").write_text(recorded(env_args={"target": 15}).to_line())
    plain, valued = (
        crib("replay", tmp_path, *args).out.splitlines() for args in ([], ["--values"])
    )
    assert [line for line in valued if line in plain] == plain
    notes = [(before, line) for before, line in pairwise(valued) if line.startswith("That ")]
    players = analyse_records(path)
    assert len(notes) == sum(len(player.decisions) for player in players)
    assert f"That cost {players[0].worst[0].cost:.1%}" in "".join(valued)
    for move, note in notes:
        assert bool(re.search(r"\b\w[CDHS]\b", note)) == move.startswith("Seat 0")


def test_the_pegging_game_may_end_level_and_makes_a_gif(tmp_path):
    games = (recorded("CribbagePegging-v0", {"ranks": "2468"}, seed) for seed in range(99))
    tie = next(record for record in games if len(set(record.scores)) == 1)
    (path := tmp_path / "games.jsonl").write_text(tie.to_line())
    told = crib("replay", path).out
    assert "A tie, {} to {}.".format(*tie.scores) in told
    assert "won" not in told
    assert crib("replay", path, "--gif", tmp_path / "game.gif").status == 0
    with Image.open(tmp_path / "game.gif") as film:
        assert (film.width, film.n_frames) == (640, 9)


def test_games_on_either_side_of_a_damaged_one_replay(tmp_path):
    path, good = tmp_path / "games.jsonl", RECORDS[4].to_line()
    path.write_text(good + good[:-12] + "\n" + good)
    assert crib("replay", path).status == crib("replay", path, "--game", 3).status == 0
    assert crib("replay", path, "--game", 2).refuses("line 2", "not a game record")
    listed = crib("replay", path, "--list")
    assert listed.refuses("line 2")
    assert listed.out == f"   1  CribbageSolitaire-v0  greedy  {RECORDS[4].scores[0]}  6 moves\n"


def test_an_empty_file_is_refused(tmp_path):
    (path := tmp_path / "games.jsonl").touch()
    assert crib("replay", path).refuses("no game")
    assert crib("replay", path, "--list").refuses("no game")


def test_an_agents_name_stays_text(tmp_path):
    path = tmp_path / "games.jsonl"
    path.write_text(replace(RECORDS[4], agents=("[bold]AS\x1b]0;x\x07",)).to_line())
    for args in ([], ["--list"]):
        assert (
            r"[bold]AS\x1b]0;x\x07" in crib("replay", path, *args, stdin=Terminal(lambda: "q")).out
        )


def test_a_gif_has_a_frame_for_each_move_and_replaces_no_file(tmp_path):
    path, gif = tmp_path / "games.jsonl", tmp_path / "game.gif"
    path.write_text((record := recorded(env_args={"target": 15})).to_line())
    assert crib("replay", path, "--gif", gif).status == 0
    with Image.open(gif) as film:
        assert (film.format, film.n_frames > len(record.moves)) == ("GIF", True)
    assert crib("replay", path, "--gif", path).refuses("exists")
    assert path.read_text() == record.to_line()
    assert crib("replay", path, "--gif", tmp_path / "no" / "x.gif").refuses("cannot write")
