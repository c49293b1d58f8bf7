"""The report in a real browser, and users' text in every kind of output."""

import csv
import io
import re
from dataclasses import replace
from html.parser import HTMLParser

import numpy as np
import pytest
from PIL import Image

from crib_agents import tournament
from crib_agents.tournaments.output.report import conclusion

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


@pytest.fixture
def browse(chromium):
    """Opens a folder's report at a given width."""
    page = chromium.new_page()

    def browse(folder, width=1200):
        page.set_viewport_size({"width": width, "height": 844})
        page.goto((folder / "report.html").as_uri())
        return page

    yield browse
    page.close()


def looked_at(page):
    """The page as Chromium built it, and its pixels."""
    picture = Image.open(io.BytesIO(page.screenshot(full_page=True)))
    return Page(page.content()), np.asarray(picture.convert("RGB"))


def painted(pixels, colour):
    return (pixels == list(bytes.fromhex(colour))).all(axis=2).sum()


@pytest.mark.browser
def test_the_report_of_a_round_robin(browse, tmp_path):
    result = tournament(NAMES, games=200, out=tmp_path)
    page, pixels = looked_at(browse(tmp_path))
    assert not {"script", "img"} & set(page.tags)
    assert [row[0] for row in page.tables["standings"][1:]] == [SHOWN[0], SHOWN[2], SHOWN[1]]
    rate = result.matches[0].win_rate
    assert page.tables["cross"][1] == [MARKUP, "", "50.0%", f"{rate:.1%}"]
    assert page.tables["cross"][3][1] == f"{1 - rate:.1%}"
    assert page.tables["comparisons"][2][5] == "cannot be told apart"
    assert page.tags.count("circle") == 3 + 3
    assert painted(pixels, "009e73") > 1000, "the bars of the cribs' points are drawn"


@pytest.mark.browser
def test_the_report_of_a_solitaire(browse, tmp_path):
    agents = {"runs": ["greedy", "random"], MARKUP: "random"}
    result = tournament(agents, "CribbageSquares-v0", 500, out=tmp_path)
    page, pixels = looked_at(browse(tmp_path))
    assert [row[0] for row in page.tables["histograms"][1:]] == ["runs (group of 2 runs)", MARKUP]
    assert [row[1] for row in page.tables["runs"][1:]] == ["runs/1", "runs/2"]
    bars = sum(np.count_nonzero(row.histogram) for row in result.standings)
    assert page.tags.count("title") == 1 + bars
    assert painted(pixels, "0072b2") > 20_000, "the histograms are drawn"


OUT_OF_SIGHT = """() => [...document.querySelectorAll("td, p, dd")].filter(element => {
    const box = element.getBoundingClientRect(), size = getComputedStyle(element).fontSize;
    const spills = element.scrollWidth > element.clientWidth + 1;
    return box.right > innerWidth || spills || parseFloat(size) < 12;
}).map(element => element.textContent)"""


@pytest.mark.browser
@pytest.mark.parametrize("width", [390, 1280])
@pytest.mark.parametrize("env", ["Cribbage-v0", "CribbagePegging-v0", "CribbageGrid-v0"])
def test_the_report_opens_with_its_conclusion_and_fits_the_screen(env, width, browse, tmp_path):
    agents = {"runs/a_long_name_with_no_break_in_it": "greedy", "group": ["random", "greedy"]}
    result = tournament(agents | {"random": "random"}, env, 100, out=tmp_path)
    page = browse(tmp_path, width)
    opening = page.locator("h1 + p")
    assert opening.inner_text() == conclusion(result)
    assert opening.bounding_box()["y"] + opening.bounding_box()["height"] < 844
    assert page.evaluate("document.documentElement.scrollWidth") == width
    assert page.evaluate(OUT_OF_SIGHT) == []
    label = "cell => getComputedStyle(cell, '::before').content"
    games = page.locator("#standings td:nth-child(2)").first
    assert games.evaluate(label) == ('"games"' if width == 390 else "none")

    for table in {"standings", "comparisons", "goals", "runs"} & set(Page(page.content()).tables):
        columns = {name.strip() for name in page.locator(f"#{table} th[scope]").all_text_contents()}
        explained = page.locator(f"#{table}-key dt").all_text_contents()
        assert columns - set(explained) <= {"agent", "against", "group"}
    assert page.locator("#points-key").is_visible()
    if not result.matches:
        assert sum(result.standings[0].points.values()) == pytest.approx(result.standings[0].mean)


@pytest.mark.parametrize(
    ("agents", "settings", "opening"),
    [
        ("random greedy", {}, "greedy is best: it is better than random, with 95% confidence. ran"),
        ("heuristic greedy random", {}, "heuristic is best: it is better than each of the others"),
        ("greedy greedy random", {}, "greedy ranks first, but cannot be told apart from greedy#2."),
        ("greedy " * 6, {}, ".* apart from greedy#2, greedy#3, greedy#4 and 2 more"),
        ("random heuristic greedy", {"gauntlet": True}, "heuristic .* directly with greedy. rand"),
        ("greedy random", {"env_args": {"players": 3}}, "greedy is best.* two copies of random"),
        ("random greedy", {"env": "CribbagePegging-v0"}, "greedy is best.* over greedy was -"),
        ("greedy random", {"env": "CribbageSquares-v0"}, r"greedy is best.* random was \+"),
        ("greedy", {"env": "CribbageSquares-v0"}, "greedy scored 49.* over 600 games. With 95%"),
        ("greedy random", {"sprt": True}, "greedy leads random by more than 0 Elo, with 95% conf"),
        ("random greedy", {"sprt": True}, "random does not lead greedy by as much as 10 Elo"),
        ("greedy greedy", {"sprt": True, "games": 2}, "The test has not yet decided"),
    ],
)
def test_the_conclusion_claims_what_the_games_show(agents, settings, opening):
    assert re.match(opening, conclusion(tournament(agents.split(), **{"games": 600} | settings)))


def test_a_leader_that_lost_a_match_is_not_called_best():
    result = tournament(["heuristic", "greedy", "random"], games=600)
    upset = replace(result.matches[1], better="random", win_rate=0.4)
    assert conclusion(replace(result, matches=[result.matches[0], upset, result.matches[2]])) == (
        "No agent is clearly best: heuristic ranks first, but lost to random. "
        "heuristic won 40.0% of 600 games against random."
    )


def test_a_three_player_cross_table_is_not_mirrored(tmp_path):
    agents = ["heuristic", "greedy"]
    result = tournament(agents, games=600, env_args={"players": 3}, out=tmp_path)
    cross = Page((tmp_path / "report.html").read_text("utf-8")).tables["cross"]
    for match in result.matches:
        row, column = map(cross[0].index, match.agents)
        assert cross[row][column] == f"{match.win_rate:.1%}"


def test_names_stay_text_in_the_terminal_and_in_csv(tmp_path):
    text = str(tournament(NAMES, games=20, out=tmp_path))
    assert all(name in text for name in SHOWN)
    assert "\x1b" not in text
    for name in ("standings.csv", "matches.csv"):
        rows = list(csv.DictReader((tmp_path / name).read_text("utf-8").splitlines()))
        assert "'=SUM(A1) [red]:smile:" in [row["agent"] for row in rows]
        assert not any(re.match(r"[=+@]|-\D", cell) for row in rows for cell in row.values())
