import io

from rich.console import Console

from crib_cli.screen import styled, wrap
from crib_env import Game
from crib_env.cards import parse_cards
from crib_env.rendering.marks import phrase
from crib_env.rendering.table import CardTable
from crib_env.rendering.text import table_text


def looks(text):
    file = io.TextIOWrapper(io.BytesIO(), "utf-8")
    shown = styled(
        Console(file=file, force_terminal=True, color_system="256", no_color=False), text
    )
    return [(shown.plain[start:end], style) for start, end, style in shown.spans]


def test_cards_and_pegs_have_their_colours():
    deal = (["5H 5D 6C 7S JC KD", "AC 2C 3D 9H TS QS"], "JS")
    view = Game(dealer=1, scores=(9, 4), deals=[deal]).view()
    assert set(looks(table_text(CardTable(view, back_pegs=(7, 2))))) >= {
        (" 5♥ ", "red3 on grey100"),
        (" 6♣ ", "grey0 on grey100"),
        (" ░░ ", "bright_white on blue"),
        ("You    ", "bold red"),
        ("●", "bold red"),
        ("○", "bold dodger_blue1"),
    }


def test_only_a_card_is_coloured_as_one_and_wrapping_keeps_its_colour():
    rows = wrap(phrase("AS laid ", parse_cards("AS KH")), 8)
    assert [row.plain for row in rows] == ["AS laid", "    AS", "    KH"]
    assert list(map(looks, rows)) == [[], [("A♠", "bold")], [("K♥", "bold red")]]
