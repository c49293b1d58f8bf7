"""`crib web` and saved replays, in a real Chromium."""

import json
import re
import shutil
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest

import crib_agents
from crib_cli.web.routes import GAMES
from crib_env.game_records import read_record

playwright = pytest.importorskip("playwright.sync_api")
SCREENS = {"laptop": {"width": 1280, "height": 800}, "phone": {"width": 390, "height": 844}}
CHROMIUM = next(filter(None, map(shutil.which, ("google-chrome", "chromium"))), None)
pytestmark = pytest.mark.skipif(CHROMIUM is None, reason="needs Chromium")


@contextmanager
def serving(folder):
    command = [sys.executable, "-m", "crib_cli", "web", "--port", "0", "--no-open"]
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield server.stdout.readline().strip()
        finally:
            server.kill()


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with serving(folder := tmp_path_factory.mktemp("web")) as url:
        yield url, folder


@pytest.fixture(scope="module")
def browser():
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=CHROMIUM)


@pytest.fixture
def page(browser):
    page, errors = browser.new_page(reduced_motion="reduce"), []
    page.set_default_timeout(180_000)  # A first move may wait for the compiler.
    page.on("console", lambda said: said.type == "error" and errors.append(said.text))
    page.on("pageerror", lambda error: errors.append(error))
    yield page
    page.close()
    assert not errors


def deal(page, url, game="Cribbage", tutor=False):
    page.goto(url)
    form = page.get_by_role("form", name="Play")
    form.locator("[name=game]").select_option(game)
    form.locator("[name=opponent]").select_option(label="heuristic")
    form.get_by_text("Rules", exact=True).click()
    form.locator("[name=target]").fill("31")
    form.locator("[name=rounds]").select_option("1")
    form.locator("[name=tutor]").set_checked(tutor)
    form.get_by_role("button", name="Deal").click()
    page.wait_for_selector(".crib-table")


def settle(page):
    page.wait_for_selector("body:not([aria-busy])")


def click_a_move(page):
    """`force` only spares the wait for animations. A covered control still gets no click."""
    throw = page.locator(".throw")
    if throw.count():
        for place in range(int(throw.get_attribute("data-cards"))):
            page.locator(".own input").nth(place).click(force=True)
        throw.click(force=True)
    else:
        page.locator(".crib-table [name=move]:enabled, [data-focus]").first.click(force=True)
    settle(page)


def turns(page):
    for _ in range(100):
        if page.get_by_text("The game is over").count():
            return
        yield
    pytest.fail("the game does not end")


def assert_scores_are_the_records(page, folder):
    name = re.search(r"/games/([\w-]+)", page.url)[1]
    record = read_record(folder / "crib-games" / f"{name}.jsonl")
    shown = tuple(map(int, page.locator("[data-score]").all_inner_texts()))
    assert (shown, record.finished) == (record.replay().scores, True)


def assert_usable(page):
    """Nothing is wider than the screen, and every control has a name for a screen reader."""
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    controls = r"- (button|link|checkbox|combobox|textbox|spinbutton|slider|img)(?! \")"
    assert not re.findall(controls, page.locator("body").aria_snapshot())


@pytest.mark.parametrize("screen", SCREENS)
@pytest.mark.parametrize("game", GAMES)
def test_each_game_is_played_to_its_end_by_clicks(game, screen, page, server):
    page.set_viewport_size(SCREENS[screen])
    deal(page, server[0], game)
    assert_usable(page)
    for _ in turns(page):
        click_a_move(page)
    assert_usable(page)
    assert_scores_are_the_records(page, server[1])


def test_a_game_is_played_by_the_keyboard_alone_and_then_again_from_the_other_seat(page, server):
    deal(page, server[0])
    first_hand = page.locator(".own").aria_snapshot()
    for _ in turns(page):
        for key in (
            ("Space", "Tab", "Space", "Enter") if page.locator(".throw").count() else ["Enter"]
        ):
            page.keyboard.press(key)
        settle(page)
    assert_scores_are_the_records(page, server[1])
    assert page.get_by_role("img", name="Graph of your chance of winning").is_visible()
    seed = read_record(
        max((server[1] / "crib-games").iterdir(), key=lambda f: f.stat().st_mtime)
    ).seed
    page.keyboard.press("Enter")
    settle(page)
    again = read_record(max((server[1] / "crib-games").iterdir(), key=lambda f: f.stat().st_mtime))
    assert (again.seed, again.agents) == (seed, ("heuristic", "human"))
    assert page.locator(".own").aria_snapshot() != first_hand


def test_the_tutor_offers_to_take_the_hints_worst_move_back(page, server):
    deal(page, server[0], "Six-hand patience", tutor=True)
    page.get_by_role("link", name="Hint").click()
    settle(page)
    worst = page.locator(".choices tbody tr").last.get_by_role("img")
    for name in [card.get_attribute("aria-label") for card in worst.all()]:
        page.get_by_label(f"Throw the {name}").check()
    page.locator(".throw").click()
    settle(page)
    assert "is better than" in page.get_by_role("alert").inner_text()
    page.get_by_role("link", name="Take it back").click()
    settle(page)
    assert page.locator("[name=at]").input_value() == "0"


def test_a_game_survives_a_reload_and_a_restart(page, tmp_path):
    with serving(tmp_path) as url:
        deal(page, url)
        click_a_move(page)
        before = page.locator(".crib-table").aria_snapshot()
        page.reload()
        assert page.locator(".crib-table").aria_snapshot() == before
    with serving(tmp_path) as url:
        page.goto(url)
        page.get_by_role("link", name="Go on with").click()
        assert page.locator(".crib-table").aria_snapshot() == before


def test_a_position_is_picked_card_by_card(page, server):
    page.goto(server[0])
    assert_usable(page)
    page.get_by_role("link", name="Set up a position").click()
    for name in (
        "5 of hearts",
        "5 of spades",
        "jack of clubs",
        "6 of clubs",
        "ace of clubs",
        "9 of hearts",
    ):
        page.get_by_label(f"Add the {name}").click()
    page.get_by_label("Also ask").select_option(label="greedy")
    page.get_by_role("button", name="Ask").click()
    page.wait_for_selector(".choices")
    assert page.locator(".choices tbody tr").count() == 15
    assert page.locator(".choices td:last-child").all_inner_texts().count("100%") == 1
    assert_usable(page)


def test_a_saved_replay_works_from_disk_and_its_labels_stay_text(page, tmp_path):
    agent = type("<img src=x>", (), {"act": lambda self, view, rng: view.legal_moves[0]})()
    replay = crib_agents.watch("nash", agent, seed=3, target=61)
    replay.save(path := tmp_path / "replay.html")
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    page.goto(path.as_uri())
    page.get_by_text("Move 0 of").wait_for()
    assert page.locator(".others .back").count() == 6
    page.get_by_label("All cards").check()
    assert not page.locator(".others .back").count()
    page.get_by_label("Jump to a mistake").select_option(index=1)
    assert page.locator(".choices .played").count() == 1
    page.get_by_label("Position in the game").press("End")
    shown = page.locator("[data-score]").all_inner_texts()
    assert tuple(map(int, shown)) == replay.record.scores
    assert (page.locator("img").count(), requests) == (0, [path.as_uri()])
    assert_usable(page)


def test_the_example_notebook_runs_and_shows_a_replay(tmp_path):
    nbformat, nbclient = pytest.importorskip("nbformat"), pytest.importorskip("nbclient")
    text = (Path(__file__).parents[3] / "examples" / "first_agent.ipynb").read_text("utf-8")
    notebook = nbformat.reads(text.replace("100_000", "2048").replace("=2000", "=20"), 4)
    nbclient.execute(notebook, cwd=str(tmp_path))
    shown = json.dumps([cell.get("outputs") for cell in notebook.cells])
    assert all(mark in shown for mark in ("crib-table", 'title=\\"Tournament', 'title=\\"Replay'))
