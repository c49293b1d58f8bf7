import re
import sys
from dataclasses import replace
from pathlib import Path

import pytest

from cli_kit import CLEAR, SAMPLE, Terminal, crib, every_game, without_escapes
from crib_agents.data import DATA
from crib_env.game_records import read_record
from crib_env.notation import spell_move

SAVED = Path("crib-game.jsonl")
SHORT = ["play", "--opponent", "random", "--env-arg", "target=31", "--seed", "4"]
BOT = """
class Bot:
    def __init__(self, lasts=999):
        self.left = lasts

    def act(self, view, rng):
        self.left -= 1
        return view.legal_moves[self.left % len(view.legal_moves)] if self.left >= 0 else "KS KH KD"
"""
WATCHER = """
seen, entropies = [], []

class Bot:
    def new_game(self):
        return Bot()

    def observe(self, event):
        seen.append(event)

    def act(self, view, rng):
        entropies.append(rng.bit_generator.seed_seq.entropy)
        return view.legal_moves[0]
"""


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path.copy())


@pytest.fixture
def no_review(monkeypatch):
    """The review has tests of its own, and in a solitaire takes seconds."""
    monkeypatch.setattr("crib_cli.interactive.game_loop.InteractiveGame.decisions", [])


def first_legal():
    """A person who goes by the prompt and the saved game, and always takes the first move."""
    if without_escapes(sys.stdout.getvalue().rpartition("\n")[2]).startswith("Enter for"):
        return ""
    return spell_move(read_record(SAVED).replay().view().legal_moves[0])


def answers_and_record(*args):
    """A whole game's answers, and its record. It leaves no file behind."""
    answers = []

    def answer():
        answers.append(first_legal())
        return answers[-1]

    assert crib(*args, stdin=Terminal(answer)).status == 0
    record = read_record(SAVED)
    SAVED.unlink()
    return list(filter(None, answers)), record


@every_game
def test_every_game_plays_through_within_80_by_24(env, env_args, no_review):
    args = [f"--env-arg={key}={value}" for key, value in env_args.items()]
    args += ["--opponent", "heuristic"] if env == "Cribbage-v0" else []
    outcome = crib("play", "--env", env, *args, "--seed", 1, stdin=Terminal(first_legal))
    assert (outcome.status, outcome.err) == (0, f"To watch the game again: crib replay {SAVED}\n")
    assert read_record(SAVED).replay().over
    assert all(len(rows) <= 24 and max(map(len, rows)) <= 80 for rows in outcome.screens)
    assert "fifteen two" in outcome.out


def test_piped_input_with_typos_and_hints_gives_the_same_game_and_a_review():
    answers, record = answers_and_record(*SHORT)
    noise = b"zz\r\n\r\n\xff\x1b[2J\r\n?\r\n"
    typed = b"\xef\xbb\xbf" + b"".join(f" {a.lower()} \r\n".encode() + noise for a in answers)
    outcome = crib(*SHORT, stdin=typed)
    assert (outcome.status, read_record(SAVED)) == (0, record)
    assert "Try again: unknown card 'zz'" in outcome.out
    assert "The expert's best, by chance of winning: " in outcome.out
    assert "The costliest of your" in outcome.out
    assert "\x1b" not in outcome.out


@pytest.mark.parametrize("opponent", ["random", "remembering_bot:Bot"])
def test_a_game_quit_and_resumed_is_the_game_played_at_one_sitting(opponent, no_review):
    Path("remembering_bot.py").write_text(BOT)
    answers, record = answers_and_record(*SHORT, "--opponent", opponent)
    first = crib(*SHORT, "--opponent", opponent, stdin="\n".join([*answers[:3], "q", answers[3]]))
    assert first.err == f"Saved. To go on: crib play --resume {SAVED}\n"
    assert not read_record(SAVED).finished
    SAVED.write_bytes(SAVED.read_text().replace("\n", "\r\n").encode("utf-16"))
    crib("play", "--resume", SAVED, "--opponent", opponent, stdin="\n".join(answers[3:]))
    assert (list(Path().glob("*.jsonl")), read_record(SAVED)) == ([SAVED], record)


PEGGING = ["play", "--env", "CribbagePegging-v0", "--env-arg", "ranks=a 5 6 9 k", "--seed", "2"]


def test_the_pegging_game_fits_80_by_24():
    screens = crib(*PEGGING, stdin=Terminal(first_legal)).screens
    assert read_record(SAVED).finished
    assert all(len(rows) <= 24 and max(map(len, rows)) <= 80 for rows in screens)


def test_the_pegging_game_is_played_hinted_resumed_and_reviewed():
    answers, record = answers_and_record(*PEGGING)
    assert (record.env_args, record.agents) == ({"ranks": "A569K"}, ("human", "expert"))
    first = crib(*PEGGING, stdin=f"?\n{answers[0]}\nq\n").out
    assert "Pegging with A569K" in first
    assert "The expert's best, by margin in the points to come: " in first
    rest = crib("play", "--resume", SAVED, stdin="\n".join(answers[1:])).out
    assert read_record(SAVED) == record
    assert "{} to {}.".format(*sorted(record.scores, reverse=True)) in rest
    assert re.search(r"your \d choices?", rest)


def test_an_agent_file_names_the_game():
    grid_agent = DATA / "ppo-CribbageGrid-v0.safetensors"
    assert crib("play", "--opponent", grid_agent).refuses("a solitaire has no opponent")


def test_an_agent_observes_the_whole_game_and_cannot_read_the_seed(no_review):
    Path("watching_bot.py").write_text(WATCHER)
    _, record = answers_and_record(*SHORT, "--opponent", "watching_bot:Bot")
    bot = sys.modules["watching_bot"]
    assert tuple(bot.seen) == record.replay().events
    assert [record.seed, 1] not in bot.entropies


@pytest.mark.parametrize("encoding", ["cp1252", "ascii"])
def test_a_terminal_without_suit_symbols_gets_letters_and_a_plain_board(encoding, monkeypatch):
    monkeypatch.setattr(Terminal, "encoding", encoding)
    played = crib(*SHORT, stdin=Terminal(first_legal)).out
    replayed = crib("replay", SAVED, "--values", stdin=Terminal(lambda: "")).out
    for shown in map(without_escapes, (played, replayed)):
        assert shown.isascii()
        assert re.search(r" laid [2-9][CDHS]: ", shown)
        assert re.search(r"\.\.@", shown)


def test_ctrl_c_loses_no_move():
    def two_moves():
        if read_record(SAVED).replay().view().starter:
            raise KeyboardInterrupt
        return first_legal()

    outcome = crib(*SHORT, stdin=Terminal(two_moves))
    assert (outcome.status, "Saved." in outcome.err) == (130, True)
    assert len(read_record(SAVED).moves) >= 2


def test_no_file_is_overwritten():
    SAVED.write_text("mine")
    assert "--resume crib-game-2.jsonl" in crib(*SHORT).err
    assert crib(*SHORT, "--save", SAVED).refuses("exists")
    Path("many.jsonl").write_text(SAMPLE.read_text())
    assert crib("play", "--resume", "many.jsonl").refuses("several games")
    assert (SAVED.read_text(), Path("many.jsonl").read_text()) == ("mine", SAMPLE.read_text())


def test_a_file_that_changes_during_the_game_is_left_alone():
    def meddle():
        if SAVED.read_text() == "theirs":
            return "q"
        move = first_legal()
        SAVED.write_text("theirs")
        return move

    assert "crib-game-2.jsonl" in crib(*SHORT, stdin=Terminal(meddle)).err
    assert (SAVED.read_text(), len(read_record("crib-game-2.jsonl").moves) >= 2) == ("theirs", True)


@pytest.mark.parametrize("spec", ["os:mkdir?path=ran", "cmd:mkdir ran"])
def test_a_saved_game_cannot_ask_for_code_to_be_run(spec):
    crib(*SHORT)
    Path("cmd:mkdir ran").touch()
    SAVED.write_text(replace(read_record(SAVED), agents=("human", spec)).to_line())
    assert crib("play", "--resume", SAVED).refuses("--opponent")
    assert not Path("ran").exists()


def test_a_partner_that_runs_code_must_be_named_again():
    Path("partner_bot.py").write_text(BOT)
    crib("play", "--players", 4, "--opponent", "random", "--partner", "partner_bot:Bot")
    assert crib("play", "--resume", SAVED, "--opponent", "greedy").refuses("with --partner")
    assert crib("play", "--resume", SAVED, "--partner", "partner_bot:Bot").status == 0


def test_an_agent_that_fails_leaves_a_game_that_another_can_take_over():
    Path("failing_bot.py").write_text(BOT)
    outcome = crib(*SHORT, "--opponent", "failing_bot:Bot?lasts=1", stdin=Terminal(first_legal))
    assert (outcome.status, "failed to move" in outcome.err) == (2, True)
    assert "legal moves are" not in outcome.err
    assert crib("play", "--resume", SAVED, "--opponent", "greedy").status == 0
    assert read_record(SAVED).agents == ("human", "greedy")


def test_no_color_leaves_only_the_clearing_of_the_screen():
    coloured = crib(*SHORT, stdin=Terminal(lambda: "q")).out
    plain = crib(*SHORT, stdin=Terminal(lambda: "q"), NO_COLOR="1").out
    assert "\x1b" in coloured.replace(CLEAR + "\x1b[H", "")
    assert "\x1b" not in plain.replace(CLEAR + "\x1b[H", "")
    assert "Starter [░░]" in plain


def test_the_seats_of_four():
    crib("play", "--players", 4, "--opponent", "random", "--partner", "greedy")
    assert read_record(SAVED).agents == ("human", "random", "greedy", "random")


def test_an_endless_line_is_refused_and_the_game_kept():
    outcome = crib(*SHORT, stdin="x" * 20_000)
    assert (outcome.status, "at most 10,000" in outcome.err, SAVED.exists()) == (2, True, True)


@pytest.mark.parametrize(
    ("args", "words"),
    [
        ("--opponent gredy", "did you mean 'greedy'"),
        ("--env CribbageSquares-v0 --opponent greedy", "no opponent"),
        ("--opponent greedy --partner greedy", "--players 4"),
        ("--opponent greedy --seed -1", "seed must be"),
        ("--opponent greedy --save no/folder.jsonl", "--save"),
        ("--resume nothing.jsonl", "cannot read"),
    ],
)
def test_a_mistake_is_one_line_and_leaves_no_file(args, words):
    assert crib("play", *args.split()).refuses(words)
    assert not list(Path().iterdir())


def test_only_a_persons_game_with_its_own_rules_is_resumed():
    SAVED.write_text(SAMPLE.read_text().splitlines()[0])
    assert crib("play", "--resume", SAVED).refuses("crib replay")
    assert crib("play", "--resume", SAVED, "--seed", 1).refuses("its own rules")
