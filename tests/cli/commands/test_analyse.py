import json
from dataclasses import replace

import pytest

import crib_agents
from cli_kit import SAMPLE, Terminal, crib, recorded, without_escapes
from crib_agents.data import DATA
from crib_env.game_records import GameRecord

RECORD = replace(recorded(env_args={"target": 31}), agents=("human", "[red]bot\x1b"))


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def path(tmp_path):
    (path := tmp_path / "my game.txt").write_text(RECORD.to_line(), "utf-16")
    return path


def test_a_saved_game_gives_its_costly_choices_with_score_and_role(path):
    human, bot = json.loads(crib("analyse", path, "--json").out)["players"]
    text = without_escapes(crib("analyse", path, stdin=Terminal()).out)
    for worst in human["worst"] + bot["worst"]:
        line = "Move {move}, as {role} at {scores[0]}-{scores[1]}, with ".format(**worst)
        assert (line in text) == (f"{worst['win_loss']:.1%}" != "0.0%")
    assert "The costliest choices, in chance of winning:" in text
    assert human["worst"][0] == max(human["decisions"], key=lambda one: one["win_loss"])
    assert r"[red]bot\x1b at Cribbage-v0 target=31: 1 game" in text
    assert max(map(len, text.splitlines())) <= 80


def test_all_lists_every_decision(path):
    players = json.loads(crib("analyse", path, "--json").out)["players"]
    listed = crib("analyse", path, "--all").out
    assert listed.count("\nMove ") == sum(len(player["decisions"]) for player in players)


def test_an_agent_file_names_its_game():
    outcome = crib("analyse", DATA / "ppo-CribbageGrid-v0.safetensors", "--games", 2, "--worst", 1)
    assert "at CribbageGrid-v0: 2 games" in " ".join(outcome.out.split())
    assert "Grid solitaire    Score" in outcome.out


def test_a_tournament_that_kept_no_games_is_told_how_to(tmp_path):
    crib_agents.tournament(["random", "greedy"], games=2, out=tmp_path / "cup")
    assert crib("analyse", "cup").refuses("--record")


@pytest.mark.parametrize(
    ("args", "words"),
    [
        (["nothing.jsonl"], "cannot read"),
        ([SAMPLE, "--seed", 1], "their own rules"),
        ([SAMPLE, "--game", 99], "no game 99"),
        ([SAMPLE, "--games", 0], "at least 1"),
        (["greedy", "--all"], "saved games"),
        (["heuristic", "--env", "CribbageGrid-v0"], "does not play"),
    ],
)
def test_a_mistake_is_one_line(args, words):
    assert crib("analyse", *args).refuses(words)


def test_a_sum_over_several_seats_says_so(tmp_path):
    record = recorded("CribbagePegging-v0", {"ranks": "456"})
    (tmp_path / "same.jsonl").write_text(record.to_line())
    (tmp_path / "two.jsonl").write_text(GameRecord.of(record.replay(), ["a", "b"]).to_line())
    assert "more than one seat" in crib("analyse", tmp_path / "same.jsonl").out
    apart = crib("analyse", tmp_path / "two.jsonl").out
    assert "Lost in all" in apart and "more than one seat" not in apart
