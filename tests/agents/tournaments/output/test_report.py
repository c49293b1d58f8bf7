"""The report in a real browser, and users' text in every kind of output."""

import csv
import re
import shutil
import subprocess
from html.parser import HTMLParser

import numpy as np
import pytest
from PIL import Image

from crib_agents import tournament

FLAGS = (
    "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking "
    "--disable-component-update --disable-sync --window-size=1200,1800 --dump-dom"
)
MARKUP = '<script>document.title="ran"</script><img src=x>{{7*7}}'
NAMES = {MARKUP: "greedy", "=SUM(A1) [red]:smile:": "random", "名\x1b[2J\udcff": "greedy"}
SHOWN = [MARKUP, "=SUM(A1) [red]:smile:", r"'名\x1b[2J\udcff'"]


class Page(HTMLParser):
    """The tags of a page, and the cells of each table by its id."""

    def __init__(self, html):
        super().__init__()
        self.tags, self.tables, self.rows, self.cell = [], {}, [], None
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        assert not {"src", "href"} & dict(attributes).keys()
        if tag == "table":
            self.rows = self.tables[dict(attributes)["id"]] = []
        elif tag == "tr":
            self.rows.append([])
        self.cell = tag in ("td", "th")
        if self.cell:
            self.rows[-1].append("")

    def handle_data(self, data):
        if self.cell:
            self.rows[-1][-1] += data.strip()


def browse(folder):
    """The page as Chromium built it, and its pixels."""
    names = ("google-chrome", "chromium", "chromium-browser")
    chromium = next(filter(None, map(shutil.which, names)), None)
    if chromium is None:
        pytest.skip("Chromium is not on PATH")
    # The sandbox starts neither as root nor under Ubuntu's AppArmor, and the page is our own.
    flags = [*FLAGS.split(), "--no-sandbox"]
    places = [f"--user-data-dir={folder / 'profile'}", f"--screenshot={folder / 'page.png'}"]
    command = [chromium, *flags, *places, (folder / "report.html").as_uri()]
    dom = subprocess.run(command, capture_output=True, check=True, timeout=120).stdout.decode()
    return Page(dom), np.asarray(Image.open(folder / "page.png").convert("RGB"))


def painted(pixels, colour):
    return (pixels == list(bytes.fromhex(colour))).all(axis=2).sum()


def test_the_report_of_a_round_robin(tmp_path):
    result = tournament(NAMES, games=200, out=tmp_path)
    page, pixels = browse(tmp_path)
    assert not {"script", "img"} & set(page.tags)
    assert [row[0] for row in page.tables["standings"][1:]] == [SHOWN[0], SHOWN[2], SHOWN[1]]
    rate = result.matches[0].win_rate
    assert page.tables["cross"][1] == [MARKUP, "", "50.0%", f"{rate:.1%}"]
    assert page.tables["cross"][3][1] == f"{1 - rate:.1%}"
    assert page.tables["comparisons"][2][5] == "cannot be told apart"
    assert page.tags.count("circle") == 3 + 3
    assert painted(pixels, "009e73") > 1000, "the bars of the cribs' points are drawn"


def test_the_report_of_a_solitaire(tmp_path):
    agents = {"runs": ["greedy", "random"], MARKUP: "random"}
    result = tournament(agents, "CribbageSquares-v0", 500, out=tmp_path)
    page, pixels = browse(tmp_path)
    assert [row[0] for row in page.tables["histograms"][1:]] == ["runs", MARKUP]
    assert [row[1] for row in page.tables["runs"][1:]] == ["runs/1", "runs/2"]
    bars = sum(np.count_nonzero(row.histogram) for row in result.standings)
    assert page.tags.count("title") == 1 + bars
    assert painted(pixels, "0072b2") > 20_000, "the histograms are drawn"


def test_a_three_player_cross_table_is_not_mirrored(tmp_path):
    agents = ["heuristic", "greedy"]
    result = tournament(agents, games=600, env_args={"players": 3}, out=tmp_path)
    cross = Page((tmp_path / "report.html").read_text()).tables["cross"]
    for match in result.matches:
        row, column = map(cross[0].index, match.agents)
        assert cross[row][column] == f"{match.win_rate:.1%}"


def test_names_stay_text_in_the_terminal_and_in_csv(tmp_path):
    text = str(tournament(NAMES, games=20, out=tmp_path))
    assert all(name in text for name in SHOWN)
    assert "\x1b" not in text
    for name in ("standings.csv", "matches.csv"):
        rows = list(csv.DictReader((tmp_path / name).read_text().splitlines()))
        assert "'=SUM(A1) [red]:smile:" in [row["agent"] for row in rows]
        assert not any(re.match(r"[=+@]|-\D", cell) for row in rows for cell in row.values())
