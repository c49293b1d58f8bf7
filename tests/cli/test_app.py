import io
import shlex
import sys
import warnings

import pytest

from cli_kit import SAMPLE, crib
from crib_cli.app import COMMANDS, main
from crib_env.checks import Argument, CribError


@pytest.mark.parametrize(
    ("argument", "flag"),
    [
        (Argument("on_error", "forfeit"), "--on-error forfeit"),
        (Argument("resume", True), "--resume"),
        (Argument("seed", 0), "--seed 0"),
        (Argument("out"), "--out"),
    ],
)
def test_an_argument_in_an_error_is_spelled_as_a_flag(argument, flag, monkeypatch):
    def refuse(*_, **__):
        raise CribError("add ", argument, " next time")

    monkeypatch.setattr("crib_env.cards.parse_cards", refuse)
    assert crib("score", "5H").err == f"crib: add {flag} next time\n"


def test_only_ctrl_c_ends_as_ctrl_c_does(monkeypatch):
    def fail(*_, **__):
        raise error

    monkeypatch.setattr("crib_env.cards.parse_cards", fail)
    error = KeyboardInterrupt()
    assert crib("score", "5H").status == 130
    error = EOFError("Ran out of input")
    with pytest.raises(EOFError, match="Ran out of input"):
        crib("score", "5H")


@pytest.mark.filterwarnings("default")
def test_any_commands_warning_is_one_plain_line(monkeypatch):
    def warn(*_, **__):
        warnings.warn("a log has changed", stacklevel=1)
        raise KeyboardInterrupt

    monkeypatch.setattr("crib_env.cards.parse_cards", warn)
    assert crib("score", "5H").err == "a log has changed\n"


CHECKPOINT = SAMPLE.parent / "run-v1" / "checkpoint.zip"
# Where a command repeats its user's words, they are ones that neither encoding has.
ARGUMENTS = {
    "train": "--out 花 --steps 256 --set n_envs=16 --set n_steps=16 --set batch_size=128"
    " --set evaluations=1 --set eval_games=12",
    "tournament": "花=greedy random heuristic --games 12 --out 花 --record",
    "analyse": "greedy --deals 4 --no-exploitability",
    "exploit": "greedy --env CribbagePegging-v0 --env-arg ranks=5K",
    "export": f"'{CHECKPOINT}' --out 花.safetensors",
    "play": "--opponent greedy --seed 0 --save 花.jsonl",
    "score": "5♥ 5♦ 5♠ J♣ --starter 5♣",
    "advise": "5♥ 5♦ 6♣ 7♠ J♣ K♦ --dealer",
    "replay": f"'{SAMPLE}'",
    "agents": "",
    "benchmark": "plain_players:learn_nothing --task 456 --seeds 2 --out 花",
    "serve": "--help",  # It takes over the process's own streams.
    "web": "--help",  # It serves until it is stopped.
}


@pytest.mark.parametrize("encoding", ["cp1252", "ascii"])
@pytest.mark.parametrize("command", COMMANDS)
def test_every_command_runs_to_its_end_in_a_narrow_encoding(
    command, encoding, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    for arguments in (["--help"], shlex.split(ARGUMENTS[command])):
        out, err = (io.TextIOWrapper(io.BytesIO(), encoding, write_through=True) for _ in range(2))
        answers = io.TextIOWrapper(io.BytesIO(b"1 2\n1\n2\n3\n4\n\n" * 200), encoding)
        with monkeypatch.context() as patch, pytest.raises(SystemExit) as end:
            for name, stream in {"stdin": answers, "stdout": out, "stderr": err}.items():
                patch.setattr(sys, name, stream)
            patch.setattr(sys, "argv", ["crib", command, *arguments])
            main()
        printed = out.buffer.getvalue().decode(encoding)
        assert not end.value.code, err.buffer.getvalue()
        assert printed.strip()
        assert "\\u" not in printed.replace("\\u82b1", "")  # Our own symbols have plain forms.
