"""`crib web` and saved replays, in a real Chromium."""

import json
import os
import re
import shlex
import sys
from pathlib import Path
from urllib.request import ProxyHandler, build_opener

import pytest

import crib_agents
from crib_cli.roster import GAMES
from crib_env.rendering.html.cards import card_name
from web_kit import IS_SETTLED, NEXT_MOVE, NO_WAITING, WHAT_IS_SHOWN, play_to_the_end, serving

pytestmark = pytest.mark.browser
SCREENS = {"laptop": {"width": 1280, "height": 720}, "phone": {"width": 390, "height": 740}}
SHORT = {"Pegging alone": {}, "Cribbage Squares": {}, "Six-hand patience": {}}
A_WHILE = 60_000
"""Milliseconds of the page's clock, in which any row of scenes ends."""


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with serving(tmp_path_factory.mktemp("web")) as running:
        yield running


@pytest.fixture
def slow_page(chromium):
    """A page with its usual timers."""
    page, errors = chromium.new_page(has_touch=True, reduced_motion="reduce"), []
    page.set_default_timeout(180_000)  # A first move may wait for the compiler.
    page.on("console", lambda said: said.type == "error" and errors.append(said.text))
    page.on("pageerror", lambda error: errors.append(str(error)))
    yield page
    page.close()
    assert not [error for error in errors if "status of 400" not in error]


@pytest.fixture
def page(slow_page):
    slow_page.add_init_script(NO_WAITING)
    return slow_page


def visit(page, server, path):
    page.goto(server.at(path))
    settle(page)


def settle(page):
    page.wait_for_function(f"() => {IS_SETTLED}", polling=10)


def visit_with_the_clock_stopped(page, server, path):
    page.clock.install(time=0)
    visit(page, server, path)
    page.clock.pause_at(3600)


def run_the_clock(page):
    while not page.evaluate(IS_SETTLED):
        page.clock.run_for(A_WHILE)


def own_moves(server, page):
    return sum(game.to_move == 0 for game in server.record(page.url).steps())


def assert_usable(page):
    """Nothing is wider than the screen, and every control has a name for a screen reader."""
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    controls = r"- (button|link|checkbox|radio|combobox|textbox|spinbutton|slider|img)(?! \")"
    assert not re.findall(controls, page.locator("body").aria_snapshot())


@pytest.mark.parametrize(
    ("game", "screen"),
    [*((game, "phone") for game in GAMES), ("Cribbage", "laptop"), ("Grid solitaire", "laptop")],
)
def test_each_game_is_played_to_its_end_and_its_points_add_up(game, screen, page, server):
    def look():
        settle(page)
        return page.evaluate(f"() => {WHAT_IS_SHOWN}")

    def click(selector, index):
        # `force` only spares the wait for the page to be still. A covered control gets no click.
        control = page.locator(selector).nth(index)
        (control.tap if screen == "phone" else control.click)(force=True)

    page.set_viewport_size(SCREENS[screen])
    short = (
        {"rounds": 1 + (screen == "phone")} if "Grid" in game else SHORT.get(game, {"target": 31})
    )
    visit(page, server, server.save(game, seed=len(screen), **short))
    assert_usable(page)
    end = play_to_the_end(look, click)
    assert_usable(page)
    record = server.record(page.url)
    assert (end["score"], record.finished) == (sum(record.scores), True)
    assert re.search("won|A tie|The goal of", end["result"])
    assert not re.search(r"\b[A2-9TJQK][CDHS]\b", end["text"])
    if "Cribbage for" in game:
        # The line has a point for each choice between ranks, and one for the result.
        line = page.get_by_role("img", name="Graph of your chance").locator("polyline")
        choices = sum(
            step.to_move == 0
            and len({card.rank for card in step.view().hand}) > 1
            and (step.view().phase == "discard" or len({c.rank for (c,) in step.legal_moves}) > 1)
            for step in record.steps()
        )
        assert len(line.get_attribute("points").split()) == choices + 1


def test_the_cards_that_end_a_count_are_seen_in_turn_and_no_move_is_taken(slow_page, server):
    page = slow_page
    visit_with_the_clock_stopped(page, server, server.save(moves=7))
    page.locator(NEXT_MOVE).first.click()
    page.locator("#stage.moving").wait_for()
    seen = {}
    while not page.evaluate(IS_SETTLED):
        if not page.locator("#stage [name=move]").count():
            words = " ".join(page.locator(".caption li").last.inner_text().split())
            counts = (page.locator(part).count() for part in (".pile .card", ".go", ".peg.moved"))
            seen[words] = tuple(counts)
        page.clock.run_for(400)
    assert list(seen.items()) == [
        ("You laid J♥.", (2, 0, 0)),
        ("Opponent laid 10♠.", (3, 0, 0)),
        ("You said go. Every card left would take the count past 31.", (3, 1, 0)),
        ("Opponent took one for the go. The last card of a count scores 1. +1", (3, 1, 1)),
    ]
    assert not page.locator(".plate .go").count()


@pytest.mark.parametrize("motion", ["reduce", "no-preference"])
def test_a_click_skips_the_wait_and_pegs_move_only_if_wanted(motion, slow_page, server):
    page = slow_page
    page.emulate_media(reduced_motion=motion)
    visit_with_the_clock_stopped(page, server, server.save(moves=5))  # The next card makes 31.
    page.locator(NEXT_MOVE).first.click()
    page.locator(".peg.moved").wait_for(state="attached")
    page.clock.run_for(500)  # Any sooner, a click would be the second of a double click.
    animation = page.evaluate(
        "getComputedStyle(document.querySelector('.peg.moved')).animationName"
    )
    assert (animation == "none") == (motion == "reduce")
    assert not page.locator("#stage [name=move]").count()
    page.locator(".middle").click(force=True)
    assert page.locator("#stage [name=move]").count()


@pytest.mark.parametrize("how", ["click", "tap"])
@pytest.mark.parametrize(("game", "moves"), [("Cribbage", 2), ("Grid solitaire", 0)])
def test_a_double_click_or_tap_makes_one_move(game, moves, how, slow_page, server):
    page = slow_page
    visit_with_the_clock_stopped(page, server, server.save(game, moves))
    before = own_moves(server, page)
    for clicks in (1, 2):
        box = page.locator("#stage [name=move], #stage .pick").first.bounding_box()
        point = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
        if how == "tap":
            page.touchscreen.tap(*point)
        else:
            page.mouse.move(*point)
            page.mouse.down(click_count=clicks)
            page.mouse.up(click_count=clicks)
        # The second press comes when the server has answered, and is aimed at the next move.
        page.locator("#stage.moving").wait_for()
        if how == "click":  # A slow double click ends after the page is ready again.
            run_the_clock(page)
    run_the_clock(page)
    assert own_moves(server, page) == before + 1


def test_a_game_is_played_by_the_keyboard_alone_and_then_again_from_the_other_seat(page, server):
    visit(page, server, path := server.save(target=31))
    first_hand = page.locator(".own").aria_snapshot()
    page.locator(".own input").first.focus()
    while not page.get_by_role("button", name="Rematch").count():
        for key in (
            ("Enter", "Tab", "Space", "Enter") if page.locator(".throw").count() else ["Enter"]
        ):
            page.keyboard.press(key)
        settle(page)
    assert page.get_by_role("img", name="Graph of your chance of winning").is_visible()
    page.keyboard.press("Enter")
    settle(page)
    again = server.record(page.url)
    assert (again.seed, again.agents) == (server.record(path).seed, ("heuristic", "human"))
    assert page.locator(".own").aria_snapshot() != first_hand


def test_the_tutor_marks_a_better_throw_and_enter_on_its_box_only_ticks_it(page, server):
    visit(page, server, server.save("Six-hand patience"))
    assert page.locator(".scores").inner_text().endswith("Hand 1 of 6")
    page.get_by_role("link", name="Hint").click()
    settle(page)
    rows = page.locator(".choices tbody tr")
    best, worst = (
        [card.get_attribute("aria-label") for card in row.get_by_role("img").all()]
        for row in (rows.first, rows.last)
    )
    assert [card.get_attribute("aria-label") for card in page.locator(".best svg").all()] == best
    for name in worst:
        page.get_by_label(f"Throw the {name}").check()
    page.get_by_label("Tutor").press("Enter")
    page.locator(".throw").click()
    settle(page)
    assert "It is better to throw" in page.get_by_role("alert").inner_text()
    page.get_by_label("Tutor").press("Enter")
    assert not page.get_by_label("Tutor").is_checked()
    page.get_by_role("link", name="Take it back").click()
    settle(page)
    assert server.record(page.url).moves == ()


def test_the_patience_ends_with_four_cards_and_no_starter(page, server):
    visit(page, server, server.save("Six-hand patience", moves=5))
    for card in range(2):
        page.locator(".own input").nth(card).check()
    page.locator(".throw").click()
    page.get_by_role("link", name="Next hand").wait_for()
    settle(page)
    page.get_by_role("link", name="Next hand").click()
    settle(page)
    drawn = [card.get_attribute("aria-label") for card in page.locator(".count > div svg").all()]
    assert drawn == list(map(card_name, server.record(page.url).replay().view().shows[-1].hand))


def test_a_game_and_its_tutor_survive_a_reload_and_a_restart(page, tmp_path):
    with serving(tmp_path) as first:
        page.goto(first.address)
        page.get_by_label("A tutor warns me").check()
        page.get_by_role("button", name="Deal").click()
        settle(page)
        before = page.locator(".crib-table").aria_snapshot()
        page.reload()
        assert page.locator(".crib-table").aria_snapshot() == before
        assert page.get_by_label("Tutor").is_checked()
    with serving(tmp_path) as second:
        page.goto(second.address)
        page.get_by_role("link", name="Go on with Cribbage against expert").click()
        settle(page)
        assert page.locator(".crib-table").aria_snapshot() == before
        assert page.get_by_label("Tutor").is_checked()


def test_a_mistake_on_the_home_page_is_told_and_the_form_keeps_its_choices(page, server):
    page.set_viewport_size(SCREENS["phone"])
    page.goto(server.address)
    assert_usable(page)
    page.get_by_role("link", name="Cribbage for four", exact=True).click()
    page.get_by_role("radio", name="random").check()
    page.get_by_label("Partner").select_option(label="greedy")
    page.get_by_label("Target score").fill("5000")
    page.get_by_role("button", name="Deal").click()
    assert "from 1 to 1,000, not 5000" in page.get_by_role("alert").inner_text()
    page.get_by_label("Target score").fill("61")
    page.get_by_role("button", name="Deal").click()
    settle(page)
    record = server.record(page.url)
    assert (record.agents, record.env_args["target"]) == (
        ("human", "random", "greedy", "random"),
        61,
    )
    left, partner, right = (seat.bounding_box() for seat in page.locator(".others .seat").all())
    assert partner["x"] + partner["width"] / 2 == pytest.approx(390 / 2, abs=1)
    assert partner["y"] < left["y"] == right["y"] < partner["y"] + partner["height"]


def test_a_watched_game_is_the_same_after_a_reload_and_after_twelve_more(page, server):
    page.goto(server.at("/position"))
    page.get_by_role("link", name="Home").click()
    page.get_by_role("link", name="Six-hand patience", exact=True).click()
    page.get_by_role("radio", name="greedy").check()
    page.get_by_role("button", name="Watch").click()
    page.get_by_text("Move 1 of 6").wait_for()
    table = page.locator(".crib-table").aria_snapshot()
    page.reload()
    assert page.locator(".crib-table").aria_snapshot() == table
    for _ in range(12):
        server.save()
    page.get_by_role("link", name="Home").click()
    page.get_by_role("link", name="Next", exact=True).click()
    page.get_by_role("link", name="Six-hand patience: greedy").click()
    page.get_by_text("Move 1 of 6").wait_for()
    assert page.locator(".crib-table").aria_snapshot() == table


def test_a_file_of_many_games_is_listed_and_its_last_game_opens(page, server, tmp_path):
    crib_agents.tournament(["greedy", "random"], games=30, record=True, out=tmp_path / "cup")
    page.goto(server.at("/"))
    page.get_by_label("File", exact=True).set_input_files(tmp_path / "cup" / "games.jsonl")
    page.get_by_role("button", name="Open").click()
    page.get_by_label("From").fill("30")
    page.get_by_role("button", name="Show").click()
    page.wait_for_url(re.compile("first=30"))
    page.get_by_role("link", name=re.compile("Cribbage: .* v ")).click()
    page.get_by_text(re.compile(r"Move 1 of \d+")).wait_for()


def test_a_position_is_picked_card_by_card(page, server):
    page.set_viewport_size(SCREENS["phone"])
    page.goto(server.at("/position"))
    page.get_by_label("Hand", exact=True).fill("5 5 6 7 th")
    page.get_by_label("Starter").click()
    page.get_by_label("Add the 2 of clubs").tap()
    assert page.locator("#filling").inner_text().endswith("Starter")
    picked = page.get_by_role("button", pressed=True).all()
    assert [card.get_attribute("data-field") for card in picked] == ["starter", "hand"]
    page.get_by_label("Add the 2 of clubs").tap()
    page.get_by_label("Hand", exact=True).fill("5 5 6 7 J")
    page.get_by_label("Add the king of spades").tap()
    page.get_by_label("Dealer").select_option("dealer")
    page.get_by_label("Also ask").select_option(label="greedy")
    page.get_by_role("button", name="Ask").click()
    assert page.locator(".answer h2").inner_text() == "It is best to throw J K♠"
    assert page.locator(".choices td:last-child").all_inner_texts().count("100%") == 1
    assert_usable(page)


def test_a_saved_replay_works_from_disk_and_its_labels_stay_text(page, tmp_path):
    agent = type("<img src=x>", (), {"act": lambda self, view, rng: view.legal_moves[0]})()
    replay = crib_agents.watch("nash", agent, seed=3, target=61)
    replay.save(path := tmp_path / "replay.html")
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    page.goto(path.as_uri())
    page.get_by_text("Move 1 of").wait_for()
    assert page.locator(".others .back").count() == 6
    page.get_by_label("Whose cards").select_option(label="All cards")
    assert not page.locator(".others .back").count()
    page.get_by_label("Position in the game").press("End")
    shown = page.locator("[data-score]").all_inner_texts()
    assert tuple(map(int, shown)) == replay.record.scores
    assert (page.locator("img").count(), requests) == (0, [path.as_uri()])
    assert_usable(page)


def test_a_reports_replay_jumps_to_a_mistake_in_the_seat_that_made_it(page, tmp_path):
    players, rules = ["heuristic", "random"], {"target": 61}
    crib_agents.tournament(players, games=2, env_args=rules, record=True, out=tmp_path)
    page.set_viewport_size(SCREENS["phone"])
    page.goto((tmp_path / "report.html").as_uri())
    page.get_by_role("link", name="heuristic v random").click()
    page.get_by_text("Move 1 of").wait_for()
    jump = page.get_by_label("Jump to a mistake")
    label = jump.get_by_role("option", name="random").first.inner_text()
    jump.select_option(label=label)
    number = int(re.match(r"Move (\d+)", label)[1])
    (found,) = crib_agents.analyse_records(tmp_path, game=1)[1:]
    (decision,) = (one for one in found.decisions if one.move == number)
    assert page.locator("#place").inner_text().startswith(f"Move {number} of")
    for cards, selector in ((decision.view.hand, ".own svg"), (decision.played, ".chosen svg")):
        drawn = [card.get_attribute("aria-label") for card in page.locator(selector).all()]
        assert drawn == list(map(card_name, cards))
    assert page.locator(".choices .played").count() == 1
    assert_usable(page)
    page.get_by_role("link", name="The report").click()
    page.wait_for_url("**/report.html")


@pytest.mark.posix
def test_a_browser_that_waits_does_not_block_the_server(tmp_path):
    waits = "import os, time\nparent = os.getppid()\nwhile os.getppid() == parent: time.sleep(0.1)"
    (script := tmp_path / "waits.py").write_text(waits)
    command = shlex.join([sys.executable, str(script), "%s"])
    with serving(tmp_path, "--open", **os.environ | {"BROWSER": command}) as server:
        assert build_opener(ProxyHandler({})).open(server.address, timeout=180).status == 200


def test_the_example_notebook_runs_and_shows_a_replay(tmp_path):
    nbformat, nbclient = pytest.importorskip("nbformat"), pytest.importorskip("nbclient")
    text = (Path(__file__).parents[3] / "examples" / "first_agent.ipynb").read_text("utf-8")
    notebook = nbformat.reads(text.replace("100_000", "2048").replace("=2000", "=20"), 4)
    nbclient.execute(notebook, cwd=str(tmp_path))
    shown = json.dumps([cell.get("outputs") for cell in notebook.cells])
    assert all(mark in shown for mark in ("crib-table", 'title=\\"Tournament', 'title=\\"Replay'))
