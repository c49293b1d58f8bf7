"""Takes web.png, with the `dev` extra and Chromium: python docs/images/screenshot.py"""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from playwright.sync_api import sync_playwright

import crib_agents
from crib_env import Game
from crib_env.game_records import GameRecord

game, player = Game(seed=5), crib_agents.load("heuristic")
# Play on to a turn with a choice of cards, just after points were pegged.
while (
    len(game.moves) < 40
    or game.to_move != 0
    or len(game.legal_moves) < 3
    or not (game.events[-1].kind == "lay" and game.events[-1].points)
):
    game.play(player.act(game.view()))

with tempfile.TemporaryDirectory() as folder, sync_playwright() as driver:
    Path(folder, "game.jsonl").write_text(GameRecord.of(game, ["human", "expert"]).to_line())
    command = [sys.executable, "-m", "crib_cli", "web", "--port=0", "--no-open", "--games", folder]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            assert server.stdout is not None
            address = server.stdout.readline().strip().replace("/?", "/games/game?hint&")
            browser = driver.chromium.launch(executable_path=shutil.which("chromium"))
            page = browser.new_page(viewport={"width": 1280, "height": 720})
            page.goto(address, timeout=180_000)
            page.wait_for_selector("body:not([aria-busy])")
            page.screenshot(path=Path(__file__).with_name("web.png"))
        finally:
            server.kill()
