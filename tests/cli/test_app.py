import pytest

from cli_kit import crib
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
    def refuse(cards):
        raise CribError("add ", argument, " next time")

    monkeypatch.setattr("crib_env.cards.parse_cards", refuse)
    assert crib("score", "5H").err == f"crib: add {flag} next time\n"
