"""What the server lets in, what it lets out, and how it takes a mistake."""

import base64
import gzip
import io
import json
import os
import re
import sys
import tracemalloc
from dataclasses import replace
from html import unescape

import pytest

from cli_kit import SAMPLE, crib, recorded
from crib_agents.replays.page import replay_page
from crib_agents.replays.watching import Replay
from crib_cli.roster import Offer
from crib_cli.web.routes import MAX_REQUEST, create_app
from crib_cli.web.shelf import Shelf
from crib_env import Game
from crib_env.cards import DECK
from crib_env.game_records import GameRecord, read_record
from crib_env.notation import spell_move
from crib_env.rendering.html.cards import card_name
from crib_env.rendering.html.words import as_drawn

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
        self.shelf, self.folder = Shelf(folder, Offer(specs)), folder
        self.client = create_app(self.shelf, "secret").test_client()
        self.get("/?token=secret")

    def get(self, path, **options):
        return self.client.get(path, **{"base_url": ADDRESS} | options)

    def post(self, path, **data):
        return self.client.post(path, base_url=ADDRESS, data=data, follow_redirects=True)

    def key(self, player):
        return next(key for key, spec in self.shelf.offer.by_key().items() if spec == player)

    def begin(self, opponent="heuristic", game="Cribbage", **rules):
        response = self.post("/games", game=game, opponent=self.key(opponent), **rules)
        self.path = re.search(r"/games/[\w-]+", response.text)[0]
        return response

    @property
    def record(self):
        return read_record(self.folder / f"{self.path.rpartition('/')[2]}.jsonl")

    def move(self):
        game = self.record.replay()
        return self.post(self.path, at=len(game.moves), move=spell_move(game.legal_moves[0]))


def words(html):
    return " ".join(re.sub(r"(?s)<style>.*?</style>|<[^>]*>", " ", html).split())


def frames_of(page):
    return json.loads(gzip.decompress(base64.b64decode(re.search(r'stream">(.*?)<', page)[1])))


@pytest.fixture
def visitor(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("crib_env.game.read_seed", lambda seed: 3**60 if seed is None else seed)
    return Visitor(tmp_path / "games")


@pytest.mark.parametrize("path", ["/", "/position", "/static/app.js", "/?token=wrong"])
def test_a_request_without_the_token_is_refused(path, visitor):
    assert visitor.get(path).status_code == 200
    visitor.client.delete_cookie("crib-token-8121", domain="127.0.0.1")
    assert visitor.get(path).status_code == 403


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "elsewhere.example:8121"},
        {"Host": "localhost.elsewhere.example:8121"},
        {"Origin": "http://127.0.0.1:9"},
        {"Origin": "null"},
        {"Host": "localhost:9000", "Origin": "http://localhost:8121"},
    ],
)
def test_a_foreign_host_or_origin_is_refused_even_with_the_token(headers, visitor):
    assert visitor.get("/?token=secret", headers=headers).status_code == 403


@pytest.mark.parametrize("host", ["localhost:9000", "127.0.0.1:9000", "[::1]:9000", "localhost"])
def test_a_tunnel_to_another_port_passes_with_the_token_alone(host, visitor):
    visitor.client.delete_cookie("crib-token-8121", domain="127.0.0.1")
    headers = {"Host": host, "Origin": f"http://{host}"}
    assert visitor.get("/", headers=headers).status_code == 403
    assert visitor.get("/?token=secret", headers=headers).status_code == 200


def test_the_page_cannot_name_a_spec_or_a_path(visitor):
    for opponent in ("heuristic", "cmd:true", "os:getcwd"):
        assert "not on offer" in visitor.post("/games", game="Cribbage", opponent=opponent).text
    (visitor.folder.parent / "secret.jsonl").write_text(recorded().to_line())
    visitor.begin()
    for path in (
        "/games/..%5Csecret",
        "/?file=../secret",
        f"/?file={visitor.folder.parent}/secret",
    ):
        assert "There is no game" in visitor.get(path).text


@pytest.mark.parametrize("spec", ["trap:Bot", "montecarlo?policy=trap:Bot", "trap.py"])
def test_a_saved_game_runs_no_outside_code(spec, visitor, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    (tmp_path / "trap.py").write_text("open('sprung', 'w').close()" + BOT)
    visitor.folder.mkdir()
    record = GameRecord.of(Game(seed=0), ["human", spec])
    (file := visitor.folder / "game.jsonl").write_text(record.to_line())
    assert "not on offer" in visitor.get("/games/game").text
    assert crib("play", "--resume", file).status == 2
    assert not (tmp_path / "sprung").exists()


@pytest.mark.parametrize(
    "game", ["Cribbage", "Cribbage for three", "Grid solitaire", "Six-hand patience"]
)
def test_no_response_of_a_whole_game_holds_a_hidden_card_or_the_seed(game, visitor):
    rules = {"rounds": 1} if game == "Grid solitaire" else {"target": 41}
    texts = [visitor.begin(game=game, **rules).text]
    while not (now := (record := visitor.record).replay()).over:
        paths = [visitor.path + end for end in ("", "?hint", "?scene=0", "/replay", "/record")]
        listed = f"/?file={visitor.path.rpartition('/')[2]}"
        texts += [visitor.get(path).text for path in ("/", listed, *paths)]
        # A page stops at a show, and the scenes after it are on the page that it leads to.
        for onward in re.findall(r'href="([^"]*scene=\d+)"', " ".join(texts)):
            texts.append(visitor.get(onward).text)
        public = {card for event in now.events for card in event.cards}
        for step in record.steps():
            view = step.view(0)
            public |= {*view.hand, *view.discarded} if now.players > 1 else set(view.seen)
        sent = re.sub(r' d="[^"]*"', "", " ".join(texts))
        named = set(re.findall(r"(?<![\w#.])\w+(?: of \w+|[CDHS♣♦♥♠])(?![\w.])", sent))
        named |= set(re.findall(r"\w+ of (?:clubs|diamonds|hearts|spades)", sent))
        seen = {card for card in DECK if {str(card), as_drawn(card), card_name(card)} & named}
        assert set() < seen <= public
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
    assert "failed" not in visitor.post(visitor.path, at=len(visitor.record.moves)).text
    assert "Your turn" in visitor.get(visitor.path).text
    assert "start it again with that name" in Visitor(visitor.folder).get(visitor.path).text


@pytest.mark.parametrize(
    ("content", "said"),
    [
        (SAMPLE.read_bytes().splitlines()[0], 'id="frames"'),
        (SAMPLE.read_text().encode("utf-16"), "replay?number=2"),
        (SAMPLE.read_bytes()[:200], "Mine.jsonl, line 1: not a game record"),
        (b"{\n" + SAMPLE.read_bytes(), "Cannot be opened: not a game record"),
        (b"", "has no game 1"),
    ],
    ids=["one", "utf-16", "cut", "one line damaged", "empty"],
)
def test_a_file_is_opened_or_refused_with_the_cause(content, said, visitor):
    assert said in visitor.post("/open", record=(io.BytesIO(content), "mine.jsonl")).text


def test_every_kind_of_record_has_a_replay():
    start = GameRecord.of(Game(seed=0), ["a", "b"])
    odd = [
        start,
        replace(start, moves=("forfeit",), finished=True),
        recorded(env_args={"episode": "deal", "start_scores": [(60, 40)]}),
        recorded("CribbageSolitaire-v0", {"carry_starter": False}),
        recorded("CribbagePegging-v0", {"ranks": "A23456789T"}),  # Its deck takes minutes to solve.
    ]
    for record in odd:
        page = frames_of(replay_page(record))
        table = "".join(page["lines"][at] for at in page["frames"][-1]["tables"][-1])
        assert tuple(map(int, re.findall(r"data-score>(\d+)", table))) == record.scores


def test_a_file_past_the_limit_is_refused(visitor):
    size = {
        "CONTENT_LENGTH": str(MAX_REQUEST + 1),
        "CONTENT_TYPE": "multipart/form-data; boundary=x",
    }
    response = visitor.client.post("/open", base_url=ADDRESS, environ_overrides=size)
    assert (response.status_code, "over 1,024 MB" in response.text) == (413, True)


def test_a_tournaments_games_are_listed_and_opened_in_bounded_memory(visitor, tmp_path):
    usual, last = recorded(), replace(recorded(seed=1, env_args={"target": 9}), agents=("a", "b"))
    (path := tmp_path / "games.jsonl").write_text(usual.to_line() * 29_999 + last.to_line())
    assert path.stat().st_size > 20_000_000
    tracemalloc.start()
    with path.open("rb") as file:
        listed = visitor.post("/open", record=(file, "games.jsonl"))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (listed.text.count("replay?number="), "of 30,000" in listed.text) == (12, True)
    assert peak < 8_000_000
    end = visitor.get(f"/?file={listed.request.args['file']}&first=30000").text
    (link,) = re.findall(r'href="([^"]*replay[^"]*)"', end)
    assert "<title>a v b" in visitor.get(link).text


def test_every_saved_game_can_be_reached_and_has_a_readable_name(visitor):
    visitor.folder.mkdir()
    record = GameRecord.of(Game(seed=0, players=4), ["random", "greedy", "human", "heuristic"])
    for age in range(30):
        (file := visitor.folder / f"my game {age}.jsonl").write_text(record.to_line())
        os.utime(file, (2e9 - age, 2e9 - age))
    page, links = visitor.get("/").text, []
    assert "Go on with Cribbage for four against heuristic 18 May 2033" in words(page)
    for _ in range(3):
        links += re.findall(r'href="(/games/[^"]*)"', page)
        for onward in re.findall(r'href="([^"#]*)#list">Next', page):
            page = visitor.get(onward.replace("&amp;", "&")).text
    assert links == [f"/games/my%20game%20{age}" for age in range(30)]
    assert "crib-table" in visitor.get(links[-1]).text


@pytest.mark.posix
def test_a_dangling_link_among_the_games_is_passed_over(visitor):
    visitor.begin()
    (visitor.folder / "gone.jsonl").symlink_to("nowhere")
    assert words(visitor.get("/").text).count("Go on with") == 1
    for name in ("gone", "x" * 999, "%00"):
        assert "There is no game" in visitor.get(f"/games/{name}").text


def test_a_folder_that_cannot_be_written_is_answered_with_the_right_option(visitor, monkeypatch):
    def refuse(*_, **__):  # Root may write anywhere, so a folder's mode would not do.
        raise PermissionError(13, "Permission denied")

    monkeypatch.setattr("pathlib.Path.touch", refuse)
    said = words(visitor.post("/games", game="Cribbage").text)
    assert "Permission denied; choose a place with crib web --games DIR." in said
    assert crib("play").refuses("choose a place with --save")


@pytest.mark.parametrize(
    ("game", "rules", "players"),
    [
        ("Cribbage", "target", "expert nash montecarlo ppo heuristic greedy random"),
        ("Cribbage for four", "target", "montecarlo heuristic greedy random"),
        ("Pegging alone", "ranks", "expert nash montecarlo heuristic greedy random"),
        ("Six-hand patience", "target carry_starter last_hand", "expert montecarlo greedy random"),
    ],
)
def test_a_game_is_offered_with_its_own_rules_and_players(game, rules, players, visitor):
    page = visitor.get("/", query_string={"game": game}).text
    form = page[page.index('aria-label="Play"') : page.index("How to play")]
    fields = set(re.findall(r' name="(\w+)"', form)) - {"opponent", "partner", "agent"}
    assert fields == set(rules.split())
    assert re.findall(r"<bdi>(\w+)</bdi></b> <span[^>]*>\w", form) == players.split()
    assert "a jack, queen or king 10" in page


def test_a_rule_of_another_game_is_refused(visitor):
    response = visitor.post("/games", game="Pegging alone", target=31)
    assert "Pegging alone has no rule “Target score”." in response.text
    assert not visitor.folder.exists()


def test_a_watched_game_is_saved_and_shows_a_networks_probabilities(visitor):
    players = {"agent": visitor.key("ppo"), "opponent": visitor.key("greedy")}
    watched = visitor.post("/watch", game="Cribbage", target=31, **players)
    assert visitor.get(watched.request.path).text == watched.text
    assert watched.request.path in visitor.get("/").text
    choices = [
        frame["choice"] for frame in frames_of(watched.text)["frames"] if frame["mover"] == 0
    ]
    chances = re.findall(r"<td>(\d+)%</td>", " ".join(choices))
    assert set(chances) - {"0", "100"}


def test_the_expert_is_excused_only_where_it_is_marked_down(visitor):
    record = replace(recorded(env_args={"target": 31}), agents=("expert", "other"))
    page = visitor.post("/open", record=(io.BytesIO(record.to_line().encode()), "x")).text
    choices = [frame for frame in frames_of(page)["frames"] if frame["choice"]]
    excused = [frame for frame in choices if "marked down" in frame["choice"]]
    assert excused == [f for f in choices if f["mover"] == 0 and "chosen cost" in f["choice"]] != []


@pytest.mark.parametrize("game", ["Cribbage for three", "Cribbage for four"])
def test_the_graph_has_every_choice_of_the_game(game, visitor):
    visitor.begin(game=game, target=50, partner=visitor.key("heuristic"))
    while not visitor.record.finished:
        visitor.move()
    points = re.search(r'<polyline points="([^"]*)"', visitor.get(visitor.path).text)[1].split()
    decisions = visitor.shelf.game(visitor.path.rpartition("/")[2]).decisions
    assert decisions[0].win_loss is None  # Far from the finish, a move is valued in points alone.
    assert len(points) == len(decisions) + 1


def test_a_position_gets_the_terminals_advice_and_no_invented_suit(visitor):
    page = visitor.get("/position?hand=5+5+6+7+J+K&role=dealer").text
    told = json.loads(crib("advise", "5 5 6 7 J K", "--dealer", "--json").out)
    assert "It is best to throw J K Without suits, no flush is assumed." in words(page)
    assert re.findall(r"<td>([\d.]+%)</td>", page) == [f"{o['win']:.1%}" for o in told["advice"]]
    assert " of hearts" not in page[page.index('class="answer"') :]


@pytest.mark.parametrize(
    ("query", "said"),
    [
        (
            "hand=5+6+7+8",
            "in the field Starter, and your two cards in the crib, in the field Thrown",
        ),
        ("hand=5+6+7+8&starter=2&thrown=3+4&role=dealer", "add their card to the field Played"),
        ("hand=10h+10h", "The card 10♥ is given twice."),
        ("hand=", "Give six cards"),
    ],
)
def test_a_mistake_in_a_position_is_told_in_the_pages_own_words(query, said, visitor):
    assert said in visitor.get(f"/position?{query}").text


def test_every_page_has_a_way_home(visitor):
    visitor.begin()
    watched = visitor.post("/watch", game="Pegging alone", ranks="456")
    assert "<title>expert (0) v expert (1)" in watched.text
    for path in (visitor.path, watched.request.path, "/position", "/nowhere", "/watch"):
        assert '<a href="/">Home</a>' in visitor.get(path).text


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


def test_a_notebook_gets_a_replay_as_the_text_of_a_frame():
    replay = Replay(recorded(env_args={"target": 5}), {}, values=False)
    assert unescape(re.search(r'srcdoc="([^"]*)"', replay._repr_html_())[1]) == replay.html


def test_advise_adds_what_an_agent_would_do():
    said = crib("advise", "5H 5D 6C 7S JC KD", "--agent", "greedy").out
    assert re.search(r"greedy would play \w+ \w+ \(100%\)\.", said)
