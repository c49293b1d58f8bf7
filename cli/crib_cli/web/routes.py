"""The server's pages. Each is drawn from the person's own view while a game is on."""

import io
import secrets
import threading
from typing import Any

from flask import Flask, Response, redirect, request, send_file, url_for
from werkzeug.exceptions import HTTPException

from crib_agents.analysis.advice.study import study
from crib_agents.replays.choices import choices_html
from crib_agents.replays.page import cost_text, page_css, replay_page
from crib_agents.replays.watching import play_game
from crib_cli.interactive.game_loop import HUMAN, InteractiveGame
from crib_cli.interactive.prompts import understand
from crib_cli.roster import GAMES, title_of
from crib_cli.web import coaching
from crib_cli.web.club import Club
from crib_cli.web.guard import guard
from crib_cli.web.shelf import LISTED
from crib_env.cards import DECK
from crib_env.checks import Argument, CribError, check_choice
from crib_env.games import Rules, make_rules
from crib_env.players.names import read_value
from crib_env.rendering.html.table import Extras, environment, table_html
from crib_env.rendering.html.words import with_cards_as_drawn

MAX_REQUEST = 1 << 30
_RULES = {
    "target": "Target score",
    "ranks": "Ranks in the deck",
    "rounds": "Rounds",
    "go_points": "A count’s last card scores 1",
    "carry_starter": "The starter joins the next hand",
    "last_hand": "The last four cards count",
}
_ON_THE_PAGE = {
    "starter": "the field Starter",
    "thrown": "the field Thrown",
    "played": "the field Played",
    "save": "crib web --games DIR",
}
"""What the page calls each argument that an error can name."""
_IN_EVERY_PAGE = {"url_for": url_for, "games": GAMES, "title_of": title_of, "labels": _RULES}
_IN_EVERY_PAGE |= {"listed": LISTED, "deck": DECK, "say": coaching.say_move, "cost": cost_text}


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
    add("POST", "/open", pages.open_file)
    add("GET", "/position", pages.position)
    for failure in (CribError, 404, 405, 413):
        app.register_error_handler(failure, pages.refusal)
    return app


class Pages:
    def __init__(self, club: Club) -> None:
        self._club, self._shelf = club, club.shelf

    def home(self, problem: str = "") -> str:
        """Render the home page: a form for a new game, and the saved games or those in `file`."""
        # The form's URL names its game, so that after an error the same form is shown again.
        game = request.args["game"] if request.args.get("game") in GAMES else next(iter(GAMES))
        rules, first = _usual_rules(game), max(request.args.get("first", 1, type=int), 1)
        file = "" if problem else request.args.get("file", "")
        entries, total = (
            self._shelf.games_in(file, first) if file else self._shelf.saved_games(first)
        )
        return _render(
            "home",
            game=game,
            rules=rules,
            players=self._club.players_of(game),
            given=request.form if request.endpoint in ("begin", "watch") else {},
            file=file,
            file_name=self._shelf.shown_name(file),
            entries=entries,
            first=first,
            total=total,
            problem=problem,
        )

    def refusal(self, error: CribError | HTTPException) -> tuple[str, int]:
        if isinstance(error, CribError):
            return self.home(self._shelf.in_plain_words(_in_words(error))), 400
        if error.code == 413:
            return self.home(f"that file is over {MAX_REQUEST >> 20:,} MB; split it"), 413
        return self.home("there is no such page"), 404

    def begin(self) -> Any:
        rules = _rules_of_form()
        opponent = self._chosen("opponent") if rules.seats > 1 else None
        partner = self._chosen("partner") if rules.seats == 4 else None
        name = self._club.add(InteractiveGame.begin(rules, None, opponent, partner))
        return self._after_agents(name, 0)

    def rematch(self, name: str) -> Any:
        self._shelf.replayable(name)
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
                return self.game(name, f"Try again: {with_cards_as_drawn(str(error))}.")
            # The tutor speaks before the move is made, so taking it back reveals no card.
            is_watched = _has_tutor() and not request.form.get("anyway")
            if is_watched and (tip := coaching.objection(table.judge, view, move)):
                return self.game(name, tip=tip)
            play.play(text)
            table.saved.write(play.record)
        return self._after_agents(name, seen)

    def game(self, name: str, problem: str = "", tip: coaching.Tip | None = None) -> str:
        """Render the table, and the scenes from `scene` up to the next show or the latest one."""
        table = self._club.table(name)
        play, scenes, last = table.play, table.play.scenes, len(table.play.scenes) - 1
        first = min(max(request.args.get("scene", last, type=int), 0), last)
        stop = next(at for at in range(first, last + 1) if scenes[at].closing or at == last)
        is_own_turn = stop == last and play.game.to_move == play.seat
        if is_own_turn and "hint" in request.args:
            tip = coaching.hint(table.judge, scenes[stop].view)
        shown = [
            (scenes[at], coaching.caption(scenes[: at + 1], play.seat))
            for at in range(first, stop + 1)
        ]
        return _render(
            "game",
            name=name,
            game=play.game,
            steps=shown[:-1],
            scene=scenes[stop],
            caption=shown[-1][1],
            is_moving="scene" in request.args,
            pause=None if stop == last else stop,
            is_own_turn=is_own_turn,
            tip=tip,
            log=scenes[stop::-1],
            finished=table if stop == last and play.game.over else None,
            problem=problem,
        )

    def replay(self, name: str) -> Response:
        record = self._shelf.replayable(name, request.args.get("number", 1, type=int))
        seat = record.agents.index(HUMAN) if HUMAN in record.agents else 0
        page = replay_page(record, seat, True, self._club.probabilities.get(name), home="/")
        # A replay page has its own Content-Security-Policy, which allows its one script.
        return Response(page, headers={"Content-Security-Policy": "frame-ancestors 'none'"})

    def record(self, name: str) -> Response:
        line = io.BytesIO(self._shelf.replayable(name).to_line().encode())
        return send_file(line, "text/plain", as_attachment=True, download_name=f"{name}.jsonl")

    def watch(self) -> Any:
        rules = _rules_of_form()
        strongest = "expert" if rules.seats <= 2 else "montecarlo"
        fields = ["agent", "opponent", "partner" if rules.seats == 4 else "opponent", "opponent"]
        specs = [self._chosen(field) or strongest for field in fields[: rules.seats]]
        replay = play_game(specs, rules, secrets.randbits(96), values=True)
        return redirect(url_for("replay", name=self._club.add_watched(replay)), 303)

    def open_file(self) -> Any:
        if not (upload := request.files.get("record")):
            raise CribError("choose a file of game records first")
        name = self._shelf.receive(upload)
        is_list = self._shelf.games_in(name, 1)[1] > 1
        return redirect(
            url_for("home", file=name) if is_list else url_for("replay", name=name), 303
        )

    def position(self) -> str:
        given, shown, problem = request.args, {}, ""
        try:
            shown = self._study(given) if "hand" in given else {}
        except CribError as error:
            problem = with_cards_as_drawn(_in_words(error))
        players = self._club.players_of(next(iter(GAMES)))
        return _render("position", given=given, players=players, problem=problem, **shown)

    def _study(self, given: Any) -> dict[str, Any]:
        found = study(
            [given["hand"]],
            dealer={"dealer": True, "pone": False}.get(given.get("role")),
            scores=given.get("scores") or "0-0",
            starter=given.get("starter", ""),
            thrown=given.getlist("thrown"),
            played=given.getlist("played"),
            agent=self._club.player(given["agent"]) if given.get("agent") else None,
        )
        view, as_given, best = found.position.view, found.position.as_given, found.options[0].move
        values, marked = {option.move: option.advice for option in found.options}, list[Any]()
        for card in best:  # Equal ranks with no suit are alike as given, so mark any one of them.
            marked.append(next(c for c in view.hand if as_given[c] == card and c not in marked))
        return {
            "table": table_html(view, Extras(as_given=as_given, best=tuple(marked))),
            "best": coaching.say_move(view, best),
            "choices": choices_html(view, values, None, found.probabilities, values, every=True),
            "notes": found.notes,
        }

    def _chosen(self, field: str) -> str | None:
        return self._club.player(key) if (key := request.form.get(field)) else None

    def _after_agents(self, name: str, seen: int) -> Any:
        """Let the agents move, and go to the first scene that the person has not seen."""
        try:
            self._club.table(name).advance()
        except CribError as error:
            return self.game(name, f"{_in_words(error)}. The game is saved up to here.")
        return redirect(url_for("game", name=name, scene=seen), 303)


def _render(page: str, **values: Any) -> str:
    template = environment(__package__).get_template(f"templates/{page}.html.jinja")
    return template.render(page_css=page_css(), tutor=_has_tutor(), **_IN_EVERY_PAGE, **values)


def _has_tutor() -> bool:
    """Return whether the tutor is on. A cookie holds the choice, so it survives a restart."""
    return request.cookies.get("crib-tutor") == "on"


def _in_words(error: CribError) -> str:
    return "".join(
        _ON_THE_PAGE.get(part.name, str(part)) if isinstance(part, Argument) else part
        for part in error.parts
    )


def _usual_rules(game: str) -> Rules:
    return make_rules(GAMES[game][0], **GAMES[game][1])


def _rules_of_form() -> Rules:
    """Return the chosen game, with the rules that the form has filled in."""
    game = check_choice("game", request.values.get("game"), GAMES)
    typed = {name: text for name in _RULES if (text := request.form.get(name, "").strip())}
    for name in typed.keys() - _usual_rules(game).arguments.keys():
        raise CribError(f"{game} has no rule “{_RULES[name]}”")
    values = {name: text if name == "ranks" else read_value(text) for name, text in typed.items()}
    return make_rules(GAMES[game][0], **GAMES[game][1], **values)
