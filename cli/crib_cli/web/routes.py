"""The server's pages. Each is drawn from the person's own view while a game is on."""

import secrets
import tempfile
import threading
from dataclasses import replace
from pathlib import Path
from typing import Any

from flask import Flask, Response, redirect, request
from werkzeug.exceptions import HTTPException, RequestEntityTooLarge

from crib_agents.analysis.decisions import Judge
from crib_agents.analysis.summary import costliest
from crib_agents.replays.choices import probabilities_of
from crib_agents.replays.page import cost_text, page_css, replay_page
from crib_agents.replays.watching import play_game
from crib_cli.forum_notation import read_plays, read_scores
from crib_cli.interactive.game_loop import HUMAN, InteractiveGame
from crib_cli.interactive.prompts import understand
from crib_cli.positions import read_position
from crib_cli.web import coaching
from crib_cli.web.club import Club, Table
from crib_cli.web.guard import guard
from crib_env.cards import DECK
from crib_env.checks import CribError, brief, check_choice
from crib_env.game_records import GameRecord, read_record
from crib_env.games import Rules, make_rules, rules_of
from crib_env.notation import spell_move
from crib_env.players import close_player
from crib_env.players.names import read_value, users_code
from crib_env.players.specs import resolve
from crib_env.rendering.html.table import environment, table_html

MAX_REQUEST = 8 << 20
GAMES: dict[str, tuple[str, dict[str, Any]]] = {
    "Cribbage": ("Cribbage-v0", {}),
    "Cribbage for three": ("Cribbage-v0", {"players": 3}),
    "Cribbage for four": ("Cribbage-v0", {"players": 4}),
    "Pegging alone": ("CribbagePegging-v0", {}),
    "Grid solitaire": ("CribbageGrid-v0", {}),
    "Cribbage Squares": ("CribbageSquares-v0", {}),
    "Six-hand patience": ("CribbageSolitaire-v0", {}),
}
_LINES_SHOWN, _MISTAKES_SHOWN = 9, 5


def create_app(club: Club, token: str) -> Flask:
    app = Flask(__name__)
    app.config["MAX_CONTENT_LENGTH"] = MAX_REQUEST
    guard(app, token)
    pages, one_at_a_time = Pages(club), threading.Lock()

    def add(method: str, path: str, page: Any) -> None:
        def locked(**names: str) -> Any:
            with one_at_a_time:  # A doubled click must find the first one's move made.
                return page(**names)

        app.add_url_rule(path, page.__name__, locked, methods=[method])

    add("GET", "/", pages.home)
    add("POST", "/games", pages.begin)
    add("GET", "/games/<name>", pages.game)
    add("POST", "/games/<name>", pages.move)
    add("POST", "/games/<name>/rematch", pages.rematch)
    add("GET", "/games/<name>/replay", pages.replay)
    add("GET", "/games/<name>/record", pages.record)
    add("POST", "/watch", pages.watch)
    add("POST", "/open", pages.open_record)
    add("GET", "/position", pages.position)
    app.register_error_handler(CribError, pages.refusal)
    app.register_error_handler(RequestEntityTooLarge, pages.refusal)
    return app


class Pages:
    def __init__(self, club: Club) -> None:
        self._club = club

    def home(self, problem: str = "") -> str:
        saved, players = self._club.saved_games(), self._club.players
        return _render("home", games=GAMES, players=players, saved=saved, problem=problem)

    def refusal(self, error: Exception) -> tuple[str, int]:
        if isinstance(error, HTTPException):
            return self.home(f"That is over {MAX_REQUEST >> 20} MB; use crib replay --html."), 413
        return self.home(str(error)), 400

    def begin(self) -> Any:
        rules = _rules_of_form()
        opponent = self._chosen("opponent") if rules.seats > 1 else None
        partner = self._chosen("partner") if rules.seats == 4 else None
        name = self._club.add(InteractiveGame.begin(rules, None, opponent, partner))
        return self._after_agents(name, 0)

    def rematch(self, name: str) -> Any:
        self._finished(name)
        return self._after_agents(self._club.add(self._club.table(name).play.rematch()), 0)

    def move(self, name: str) -> Any:
        table = self._club.table(name)
        play, text = table.play, " ".join(request.form.getlist("move"))
        if request.form.get("at") != str(len(play.game.moves)) or play.game.over:
            problem = "That click was for an earlier position, perhaps in another tab. Here is the "
            return self.game(name, problem + "game as it stands.")
        seen = len(play.scenes)
        if play.game.to_move == play.seat:
            view = play.game.view()
            try:
                if not text:
                    raise CribError("choose your cards first")
                move = understand(view, text)
            except CribError as error:
                return self.game(name, f"Try again: {error}.")
            # The tutor speaks before the move is made, so taking it back reveals no card.
            is_watched = request.values.get("tutor") and not request.form.get("anyway")
            if is_watched and (objection := coaching.objection(table.judge, view, move)):
                return self.game(name, objection=objection, held_back=spell_move(move))
            play.play(text)
            table.saved.write(play.record)
        return self._after_agents(name, seen)

    def game(self, name: str, problem: str = "", objection: str = "", held_back: str = "") -> str:
        table = self._club.table(name)
        play, last = table.play, len(table.play.scenes) - 1
        at = min(max(request.args.get("scene", last, type=int), 0), last)
        scene, is_live = play.scenes[at], at == last
        is_own_turn = is_live and play.game.to_move == play.seat
        wants_hint = is_own_turn and "hint" in request.args
        lines = [line.plain for each in play.scenes[: at + 1] for line in each.lines]
        extras = replace(scene.extras, playable=is_own_turn and not objection)
        return _render(
            "game",
            name=name,
            table=table_html(scene.view, extras),
            moves=len(play.game.moves),
            is_live=is_live,
            instruction=coaching.instruction(scene.view) if is_own_turn else "",
            hint=coaching.hint(table.judge, scene.view) if wants_hint else "",
            objection=objection,
            held_back=held_back,
            tutor=bool(request.values.get("tutor")),
            lines=lines[: -_LINES_SHOWN - 1 : -1],
            review=_review(table) if is_live and play.game.over else None,
            problem=problem,
        )

    def replay(self, name: str) -> Response:
        record = self._finished(name)
        return _replay_of(record, record.agents.index(HUMAN) if HUMAN in record.agents else 0)

    def record(self, name: str) -> Response:
        headers = {"Content-Disposition": f"attachment; filename={name}.jsonl"}
        return Response(self._finished(name).to_line(), mimetype="text/plain", headers=headers)

    def watch(self) -> Response:
        rules = _rules_of_form()
        strongest = "expert" if rules.seats <= 2 else "montecarlo"
        agent, other = (self._chosen(key) or strongest for key in ("agent", "opponent"))
        specs = [other if seat % rules.sides else agent for seat in range(rules.seats)]
        return _page_of(play_game(specs, rules, secrets.randbits(96), values=True).html)

    def open_record(self) -> Response:
        if not (upload := request.files.get("record")):
            raise CribError("choose a file of game records first")
        with tempfile.TemporaryDirectory() as folder:
            upload.save(path := Path(folder, "record"))
            try:
                return _replay_of(read_record(path, request.form.get("number", 1, type=int)), 0)
            except CribError as error:
                raise CribError(str(error).replace(str(path), brief(upload.filename))) from None

    def position(self) -> str:
        given, shown, problem = request.args, {"table": "", "advice": ""}, ""
        try:
            if given.get("hand", "").strip():
                shown = self._study(given)
        except CribError as error:
            problem = str(error).replace("--", "")
        players = self._club.players
        return _render(
            "position", deck=DECK, given=given, players=players, problem=problem, **shown
        )

    def _study(self, given: Any) -> dict[str, Any]:
        role = {"dealer": True, "pone": False}.get(given.get("role"))
        scores, dealer = read_scores(given.get("scores") or "0-0", role)
        cards = {key: given.get(key, "") for key in ("starter", "thrown")}
        played = read_plays([given.get("played", "")])
        view = read_position(
            given["hand"], dealer=dealer, scores=scores, played=played, **cards
        ).view
        rules, probabilities = rules_of(view), None
        if given.get("agent"):
            agent = resolve(spec := self._club.player(given["agent"]), rules)
            try:
                with users_code(f"{brief(spec)} failed to move"):
                    probabilities = probabilities_of(agent, rules, view)
            finally:
                close_player(agent)
        return {
            "table": table_html(view),
            "advice": coaching.hint(Judge(rules), view, probabilities),
        }

    def _chosen(self, field: str) -> str | None:
        return self._club.player(key) if (key := request.form.get(field)) else None

    def _finished(self, name: str) -> GameRecord:
        if not (record := self._club.record(name)).finished:
            raise CribError("that game is still on, and its record would show the hidden cards")
        return record

    def _after_agents(self, name: str, seen: int) -> Any:
        """Let the agents move, and go to the show if they ended a deal, or else to the latest."""
        table = self._club.table(name)
        try:
            table.advance()
        except CribError as error:
            return self.game(name, f"{error}. The game is saved.")
        shows = (at for at, scene in enumerate(table.play.scenes) if at >= seen and scene.closing)
        query = [f"scene={at}" for at in shows][:1] + ["tutor=on"] * bool(
            request.values.get("tutor")
        )
        return redirect(f"/games/{name}?{'&'.join(query)}", 303)


def _render(page: str, **values: Any) -> str:
    template = environment(__package__).get_template(f"templates/{page}.html.jinja")
    return template.render(page_css=page_css(), **values)


def _rules_of_form() -> Rules:
    """Return the chosen game, with those of the form's filled-in rules that it has."""
    env, fixed = GAMES[check_choice("game", request.form.get("game"), GAMES)]
    names = make_rules(env).rule_arguments.keys() - {"players"}
    typed = {name: text for name in names if (text := request.form.get(name, "").strip())}
    values = {name: text if name == "ranks" else read_value(text) for name, text in typed.items()}
    return make_rules(env, **fixed, **values)


def _review(table: Table) -> dict[str, Any]:
    play = table.play
    if table.decisions is None:
        table.decisions = list(table.judge.decisions(play.record, [play.seat]))
    mistakes = [
        (one.move, spell_move(one.played), spell_move(one.best), cost_text(one))
        for one in costliest(table.decisions, _MISTAKES_SHOWN)
    ]
    won = play.game.winner == play.seat % play.game.rules.sides
    return {"graph": coaching.graph_points(table.decisions, won), "mistakes": mistakes}


def _replay_of(record: GameRecord, seat: int) -> Response:
    return _page_of(replay_page(record, seat, list(Judge(record.replay().rules).decisions(record))))


def _page_of(replay: str) -> Response:
    """A replay carries a policy of its own, which allows its one script."""
    return Response(replay, headers={"Content-Security-Policy": "frame-ancestors 'none'"})
