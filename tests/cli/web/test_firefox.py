"""The main things that `test_browser.py` does, in the system's Firefox, by Mozilla's own driver."""

import os
import shutil
import socket
import subprocess

import pytest

import crib_agents
from web_kit import IS_SETTLED, NEXT_MOVE, NO_WAITING, WHAT_IS_SHOWN, play_to_the_end, serving

marionette = pytest.importorskip("marionette_driver.marionette")
Wait = pytest.importorskip("marionette_driver").Wait
FIREFOX = shutil.which("firefox-esr") or shutil.which("firefox")
pytestmark = pytest.mark.skipif(FIREFOX is None, reason="needs Firefox")
PATIENCE = 180
"""Seconds. A first move may wait for the compiler."""
ENTER = "\ue007"


class Page:
    def __init__(self, driver):
        self.driver = driver

    def run(self, script):
        return self.driver.execute_script(script, sandbox=None)

    def wait_until(self, condition):
        Wait(self.driver, PATIENCE, 0.01).until(lambda _: self.run(f"return {condition}"))

    def visit(self, address):
        self.driver.navigate(address)
        self.wait_until(IS_SETTLED)

    def all(self, selector):
        return self.driver.find_elements("css selector", selector)

    def look(self):
        self.wait_until(IS_SETTLED)
        return self.run(WHAT_IS_SHOWN)

    def click(self, selector, index=0):
        self.all(selector)[index].click()


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with serving(tmp_path_factory.mktemp("web")) as running:
        yield running


@pytest.fixture(scope="module")
def page(tmp_path_factory):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    profile = tmp_path_factory.mktemp("profile")
    settings = {"marionette.port": port, "ui.prefersReducedMotion": 1}
    (profile / "user.js").write_text(
        "".join(f'user_pref("{k}", {v});\n' for k, v in settings.items())
    )
    # With --marionette, Firefox itself turns off its updates and other background networking.
    command = [FIREFOX, "--headless", "--marionette", "--no-remote", "--profile", profile]
    with subprocess.Popen(command, env=os.environ | {"HOME": str(profile)}) as firefox:
        try:
            driver = marionette.Marionette("127.0.0.1", port)
            driver.start_session(timeout=PATIENCE)
            driver.set_window_rect(width=500, height=900)
            yield Page(driver)
        finally:
            firefox.terminate()


@pytest.mark.parametrize(
    ("game", "rules"),
    [("Cribbage", {"target": 31}), ("Grid solitaire", {"rounds": 1}), ("Six-hand patience", {})],
)
def test_a_game_is_played_to_its_end_and_its_points_add_up(game, rules, page, server):
    page.visit(server.at(path := server.save(game, **rules)))
    page.run(NO_WAITING)
    assert play_to_the_end(page.look, page.click)["score"] == sum(server.record(path).scores)


def test_a_double_click_makes_one_move(page, server):
    page.visit(server.at(path := server.save("Cribbage Squares")))
    mouse = page.driver.actions.sequence("pointer", "mouse", {"pointerType": "mouse"})
    mouse.click(page.all(NEXT_MOVE)[0]).click().perform()
    page.look()
    assert len(server.record(path).moves) == 1


def test_enter_ticks_the_tutor_and_it_stays_on(page, server):
    page.visit(server.at(path := server.save(moves=2)))
    before = server.record(path)
    page.all("#tutor")[0].send_keys(ENTER)
    page.visit(server.at(path))
    assert (page.all("#tutor")[0].is_selected(), server.record(path)) == (True, before)
    page.click("#tutor")


def test_a_saved_replay_steps_and_jumps_to_a_mistake(page, tmp_path):
    crib_agents.watch("heuristic", "random", seed=3, target=31).save(path := tmp_path / "game.html")
    page.driver.navigate(path.as_uri())
    page.wait_until("document.querySelector('#place').textContent")
    first = page.all(".caption")[0].text
    page.click("#next")
    assert page.all(".caption")[0].text != first
    move = page.all("#mistake option")[1].get_property("text").partition(",")[0]
    page.click("#mistake option", 1)
    assert page.all("#place")[0].text.startswith(f"{move} of")
    assert page.all(".own .chosen")
