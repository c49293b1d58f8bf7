"""The server's pages. While a game is in play, they show only what the person may see."""

import io
from typing import Any

from flask import Flask, Response, redirect, request, send_file, url_for
from werkzeug.exceptions import HTTPException

from crib_agents.analysis.advice.positions import read_position
from crib_agents.analysis.advice.study import options_at, probabilities_at
from crib_agents.analysis.decisions import Judge
from crib_agents.replays.choices import choices_html
from crib_agents.replays.page import cost_text, mistakes, replay_page
from crib_agents.replays.watching import play_game
from crib_cli.interactive.game_loop import HUMAN, InteractiveGame, new_record
from crib_cli.interactive.prompts import understand
from crib_cli.roster import GAMES, title_of
from crib_cli.web import coaching
from crib_cli.web.guard import guard
from crib_cli.web.shelf import LISTED, Shelf
from crib_env.cards import DECK
from crib_env.checks import Argument, CribError, check_choice
from crib_env.game_records import GameRecord
from crib_env.games import Rules, make_rules
from crib_env.players.names import read_value
from crib_env.rendering.html.table import render, table_html
from crib_env.rendering.html.words import with_cards_as_drawn
from crib_env.rendering.table import CardTable

MAX_REQUEST = 1 << 30
_RULES = {
    "target": "Target score",
    "ranks": "Ranks in the deck",
    "rounds": "Rounds",
    "go_points": "A count’s last card scores 1",
    "carry_starter": "The starter joins the next hand",
    "last_hand": "The last four cards count",
}
_ON_THE_PAGE: dict[str | Argument, str] = {
    Argument("starter"): "the field Starter",
    Argument("thrown"): "the field Thrown",
    Argument("played"): "the field Played",
    Argument("save"): "crib web --games DIR",
}
"""What to show in the browser in place of each Python argument that an error message names."""
_IN_EVERY_PAGE = {"url_for": url_for, "games": GAMES, "title_of": title_of, "labels": _RULES}
_IN_EVERY_PAGE |= {"listed": LISTED, "deck": DECK, "say": coaching.say_move, "cost": cost_text}


def create_app(shelf: Shelf, token: str) -> Flask:
    """Return the application. It takes no locks, so it must be served by a single thread."""
    app, pages = Flask(__name__), Pages(shelf)
    app.config["MAX_CONTENT_LENGTH"] = MAX_REQUEST
    guard(app, token)
    app.get("/")(pages.home)
    app.post("/games")(pages.begin)
    app.get("/games/<name>")(pages.game)
    app.post("/games/<name>")(pages.move)
    app.post("/games/<name>/rematch")(pages.rematch)
    app.get("/games/<name>/replay")(pages.replay)
    app.get("/games/<name>/record")(pages.record)
    app.post("/watch")(pages.watch)
    app.post("/open")(pages.open_file)
    app.get("/position")(pages.position)
    for failure in (CribError, 404, 405, 413):
        app.register_error_handler(failure, pages.refusal)
    return app


class Pages:
    def __init__(self, shelf: Shelf) -> None:
        self._shelf, self._offer = shelf, shelf.offer

    def home(self, problem: str = "") -> str:
        """Render the home page: a form for a new game, and a list of saved games."""
        # After an error, `?game=` tells this page which variant's form to show again.
        game = request.args["game"] if request.args.get("game") in GAMES else next(iter(GAMES))
        rules, first = _rules(game), max(request.args.get("first", 1, type=int), 1)
        file = "" if problem else request.args.get("file", "")
        entries, total = (
            self._shelf.games_in(file, first) if file else self._shelf.saved_games(first)
        )
        return _render(
            "home",
            game=game,
            rules=rules,
            players=self._offer.for_game(game),
            given=request.form if request.endpoint in ("begin", "watch") else {},
            file=file,
            file_name=self._shelf.uploads.get(file, f"{file}.jsonl"),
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
        opponent = self._offer.spec(request.form.get("opponent")) if rules.seats > 1 else None
        partner = self._offer.spec(request.form.get("partner")) if rules.seats == 4 else None
        record = new_record(rules, None, opponent, partner)
        return self._after_agents(self._shelf.open(record, self._shelf.new_file()))

    def rematch(self, name: str) -> Any:
        """Start a new game with the same deals, in which each player has moved to the next seat."""
        start, agents = next(self._shelf.replayable(name).steps()), self._shelf.game(name).agents
        record = GameRecord.of(start, agents[-1:] + agents[:-1])
        return self._after_agents(self._shelf.open(record, self._shelf.new_file()))

    def move(self, name: str) -> Any:
        play, text = self._shelf.game(name), " ".join(request.form.getlist("move"))
        if request.form.get("at") != str(len(play.game.moves)) or play.game.over:
            problem = "That click was for an earlier position, perhaps in another tab. Here is the "
            return self.game(name, problem + "game as it stands.")
        if play.game.to_move == play.seat:
            view = play.game.view()
            try:
                if not text:
                    raise CribError("choose your cards first")
                move = understand(view, text)
            except CribError as error:
                return self.game(name, f"Try again: {with_cards_as_drawn(str(error))}.")
            # Warn of a bad move before it is played. An undo afterwards could expose hidden cards.
            is_watched = _has_tutor() and not request.form.get("anyway")
            if is_watched and (tip := coaching.objection(play.judge, view, move)):
                return self.game(name, tip=tip)
            play.play(move)
        return self._after_agents(play)

    def game(self, name: str, problem: str = "", tip: coaching.Tip | None = None) -> str:
        """Render a game's page. `?scene=N` animates the events from N until that deal ends."""
        play = self._shelf.game(name)
        scenes, last = play.scenes, len(play.scenes) - 1
        first = min(max(request.args.get("scene", last, type=int), 0), last)
        stop = next(at for at in range(first, last + 1) if scenes[at].closing or at == last)
        is_own_turn = stop == last and play.game.to_move == play.seat
        if is_own_turn and "hint" in request.args:
            tip = coaching.hint(play.judge, scenes[stop].view)
        captions = [coaching.caption(scenes[: at + 1], play.seat) for at in range(first, stop + 1)]
        return _render(
            "game",
            name=name,
            game=play.game,
            steps=zip(scenes[first:stop], captions, strict=False),
            scene=scenes[stop],
            caption=captions[-1],
            is_moving="scene" in request.args,
            pause=None if stop == last else stop,
            is_own_turn=is_own_turn,
            tip=tip,
            log=scenes[stop::-1],
            finished=play if stop == last and play.game.over else None,
            mistakes=mistakes,
            problem=problem,
        )

    def replay(self, name: str) -> Response:
        record = self._shelf.replayable(name, request.args.get("number", 1, type=int))
        seat = record.agents.index(HUMAN) if HUMAN in record.agents else 0
        page = replay_page(record, seat, True, self._shelf.probabilities.get(name), home="/")
        # A replay page has its own Content-Security-Policy, which allows its one script.
        return Response(page, headers={"Content-Security-Policy": "frame-ancestors 'none'"})

    def record(self, name: str) -> Response:
        line = io.BytesIO(self._shelf.replayable(name).to_line().encode())
        return send_file(line, "text/plain", as_attachment=True, download_name=f"{name}.jsonl")

    def watch(self) -> Any:
        rules = _rules_of_form()
        fields = ["agent", "opponent", "partner" if rules.seats == 4 else "opponent", "opponent"]
        keys = map(request.form.get, fields[: rules.seats])
        specs = [self._offer.spec(key) or Judge(rules).name for key in keys]
        replay, saved = play_game(specs, rules, None, True), self._shelf.new_file()
        saved.write(replay.record)
        self._shelf.probabilities[saved.path.stem] = replay.probabilities
        return redirect(url_for("replay", name=saved.path.stem), 303)

    def open_file(self) -> Any:
        if not (upload := request.files.get("record")):
            raise CribError("choose a file of game records first")
        name = self._shelf.receive(upload)
        if self._shelf.games_in(name, 1)[1] > 1:
            return redirect(url_for("home", file=name), 303)
        return redirect(url_for("replay", name=name), 303)

    def position(self) -> str:
        given, shown, problem = request.args, {}, ""
        try:
            shown = self._study(given) if "hand" in given else {}
        except CribError as error:
            problem = with_cards_as_drawn(_in_words(error))
        players = self._offer.for_game(next(iter(GAMES)))
        return _render("position", given=given, players=players, problem=problem, **shown)

    def _study(self, given: Any) -> dict[str, Any]:
        position = read_position(
            given["hand"],
            dealer={"dealer": True, "pone": False}.get(given.get("role")),
            scores=given.get("scores") or "0-0",
            starter=given.get("starter", ""),
            thrown=" ".join(given.getlist("thrown")),
            played=" ".join(given.getlist("played")),
        )
        agent = self._offer.spec(given.get("agent"))
        likely = {} if agent is None else probabilities_at(position, agent)
        values, marked = {option.move: option for option in options_at(position)}, list[Any]()
        view, as_given, best = position.view, position.as_given, next(iter(values))
        for card in best:  # The user may have typed no suits, so highlight any card that matches.
            marked.append(next(c for c in view.hand if as_given[c] == card and c not in marked))
        return {
            "table": table_html(CardTable(view, as_given=as_given, best=tuple(marked))),
            "best": coaching.say_move(view, best),
            "choices": choices_html(view, values, None, likely, values, every=True),
            "notes": position.notes,
        }

    def _after_agents(self, play: InteractiveGame) -> Any:
        """Let the agents move, and redirect to the first event that the person has not seen."""
        name = play.saved.path.stem
        try:
            play.advance()
        except CribError as error:
            return self.game(name, f"{_in_words(error)}. The game is saved up to here.")
        return redirect(url_for("game", name=name, scene=play.first_new), 303)


def _render(page: str, **values: Any) -> str:
    values |= _IN_EVERY_PAGE
    return render(__package__, f"templates/{page}.html.jinja", tutor=_has_tutor(), **values)


def _has_tutor() -> bool:
    """Return whether the tutor is on. A cookie holds the choice, so it survives a restart."""
    return request.cookies.get("crib-tutor") == "on"


def _in_words(error: CribError) -> str:
    return "".join(str(_ON_THE_PAGE.get(part, part)) for part in error.parts)


def _rules(game: str, **changes: Any) -> Rules:
    return make_rules(GAMES[game][0], **GAMES[game][1], **changes)


def _rules_of_form() -> Rules:
    """Return the rules of the game that the form chose, with the settings typed in its fields."""
    game = check_choice("game", request.values.get("game"), GAMES)
    typed = {name: text for name in _RULES if (text := request.form.get(name, "").strip())}
    for name in typed.keys() - _rules(game).arguments.keys():
        raise CribError(f"{game} has no rule “{_RULES[name]}”")
    values = {name: text if name == "ranks" else read_value(text) for name, text in typed.items()}
    return _rules(game, **values)
