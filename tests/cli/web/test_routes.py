"""What the server lets in, what it lets out, and how it takes a mistake."""

import io
import re
import sys

import pytest

from cli_kit import SAMPLE, crib, recorded
from crib_cli.web.club import Club
from crib_cli.web.routes import MAX_REQUEST, create_app
from crib_env import Game
from crib_env.cards import DECK
from crib_env.game_records import read_record
from crib_env.notation import spell_move
from crib_env.rendering.html.cards import card_name

ADDRESS = "http://127.0.0.1:8121"
BOT = """
class Bot:
    broken = False
    def act(self, view, rng):
        assert not Bot.broken, "<b>no</b>"
        return view.legal_moves[0]
"""


class Visitor:
    def __init__(self, folder, specs=()):
        self.club, self.folder = Club(specs, folder), folder
        self.client = create_app(self.club, "secret").test_client()
        self.get("/?token=secret")

    def get(self, path, **options):
        return self.client.get(path, base_url=ADDRESS, **options)

    def post(self, path, **data):
        return self.client.post(path, base_url=ADDRESS, data=data, follow_redirects=True)

    def begin(self, opponent="heuristic", game="Cribbage", **rules):
        key = next(key for key, spec in self.club.players.items() if spec == opponent)
        response = self.post("/games", game=game, opponent=key, **rules)
        self.path = re.search(r"/games/[\w-]+", response.text)[0]
        return response

    @property
    def record(self):
        return read_record(self.folder / f"{self.path.rpartition('/')[2]}.jsonl")

    def move(self):
        game = self.record.replay()
        return self.post(self.path, at=len(game.moves), move=spell_move(game.legal_moves[0]))


@pytest.fixture
def visitor(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Visitor(tmp_path / "games")


@pytest.mark.parametrize("path", ["/", "/position", "/static/app.js", "/?token=wrong"])
def test_a_request_without_the_token_is_refused(path, visitor):
    assert visitor.get(path).status_code == 200
    visitor.client.delete_cookie("crib-token-8121", domain="127.0.0.1")
    assert visitor.get(path).status_code == 403


@pytest.mark.parametrize(
    "headers",
    [{"Host": "elsewhere.example:8121"}, {"Origin": "http://127.0.0.1:9"}, {"Origin": "null"}],
)
def test_a_foreign_host_or_origin_is_refused_even_with_the_token(headers, visitor):
    assert visitor.get("/?token=secret", headers=headers).status_code == 403


def test_the_page_cannot_name_a_spec_or_a_path(visitor):
    for opponent in ("heuristic", "cmd:true", "os:getcwd"):
        assert "not on offer" in visitor.post("/games", game="Cribbage", opponent=opponent).text
    assert "There is no game" in visitor.get("/games/..%5Csecret").text


@pytest.mark.parametrize("game", ["Cribbage", "Cribbage for three", "Grid solitaire"])
def test_no_response_of_a_whole_game_holds_a_hidden_card_or_the_seed(game, visitor):
    texts = [visitor.begin(game=game, target=61, rounds=1).text]
    while not (now := (record := visitor.record).replay()).over:
        paths = "", "?hint", "/replay", "/record"
        texts += [visitor.get(path).text for path in ("/", *(visitor.path + end for end in paths))]
        public = {card for event in now.events for card in event.cards}
        for step in record.steps():
            view = step.view(0)
            public |= {*view.hand, *view.discarded} if now.players > 1 else set(view.seen)
        for card in set(DECK) - public:
            pattern = rf"(?<![\w#.]){card}(?![\w.])|(?<!\w){card_name(card)}"
            assert not re.search(pattern, re.sub(r' d="[^"]*"', "", " ".join(texts))), card
        assert str(record.seed) not in " ".join(texts)
        texts = [visitor.move().text]
    assert str(record.seed) in visitor.get(f"{visitor.path}/record").text


def test_a_stale_doubled_or_illegal_click_changes_nothing(visitor):
    visitor.begin()
    game = visitor.record.replay()
    click = {"at": len(game.moves), "move": spell_move(game.legal_moves[0])}
    assert (
        "Try again: give 2 of your cards"
        in visitor.post(visitor.path, **click | {"move": click["move"][:2]}).text
    )
    assert "choose your cards first" in visitor.post(visitor.path, at=click["at"]).text
    visitor.post(visitor.path, **click)
    after = visitor.record
    assert "for an earlier position" in visitor.post(visitor.path, **click).text
    assert visitor.record == after != game


def test_an_agent_that_raises_is_named_and_the_game_goes_on_later(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "web_bot.py").write_text(BOT)
    visitor = Visitor(tmp_path / "games", ["web_bot:Bot"])
    visitor.begin("web_bot:Bot")
    sys.modules["web_bot"].Bot.broken = True
    while "failed to move" not in (text := visitor.move().text):
        pass
    assert "&lt;b&gt;no" in text
    sys.modules["web_bot"].Bot.broken = False
    assert "Your turn" in visitor.post(visitor.path, at=len(visitor.record.moves)).text
    assert "give that to" in Visitor(visitor.folder).get(visitor.path).text


@pytest.mark.parametrize(
    ("content", "said"),
    [
        (SAMPLE.read_bytes(), 'id="frames"'),
        (SAMPLE.read_text().encode("utf-16"), 'id="frames"'),
        (SAMPLE.read_bytes()[:200], "not a game record"),
        (bytes(MAX_REQUEST), "That is over 8 MB"),
    ],
    ids=["clean", "utf-16", "cut", "large"],
)
def test_a_record_is_opened_or_refused_with_the_cause(content, said, visitor):
    assert said in visitor.post("/open", record=(io.BytesIO(content), "mine.jsonl")).text


def test_any_two_agents_can_be_watched(visitor):
    assert (
        "<title>expert (0) v expert (1)"
        in visitor.post("/watch", game="Pegging alone", ranks="456").text
    )


def test_the_command_writes_a_small_page_and_overwrites_nothing(tmp_path):
    (file := tmp_path / "game.jsonl").write_text(recorded(agent="heuristic").to_line())
    assert crib("replay", file, "--html", page := tmp_path / "page.html", "--seat", "1").status == 0
    assert 20_000 < page.stat().st_size < 500_000
    assert crib("replay", file, "--html", page).refuses("exists")


def test_a_view_a_game_and_a_record_draw_no_hidden_card():
    game = Game(seed=1)
    own, other = game.view(game.to_move).hand, game.view(1 - game.to_move).hand
    for html in (game._repr_html_(), game.view()._repr_html_()):
        assert all(f'"{card_name(card)}"' in html for card in own)
        assert not any(card_name(card) in html for card in other)
    assert "crib-table" in recorded("CribbageGrid-v0")._repr_html_()


def test_advise_adds_what_an_agent_would_do():
    said = crib("advise", "5H 5D 6C 7S JC KD", "--agent", "greedy").out
    assert re.search(r"greedy would play \w+ \w+ \(100%\)\.", said)
