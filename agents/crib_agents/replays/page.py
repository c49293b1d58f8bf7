"""A recorded game as one HTML page, which works from disk with no network."""

import base64
import gzip
import hashlib
import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

from markupsafe import Markup

from crib_agents.analysis.decisions import Decision
from crib_agents.replays.choices import choices_html
from crib_agents.replays.scenes import Scene, scenes_of
from crib_env.game_records import GameRecord
from crib_env.rendering.html.table import environment, table_html
from crib_env.rendering.seats import Names
from crib_env.views import Move

_MISTAKES_LISTED = 12
_MS_A_MOVE, _MS_A_SHOW = 1100, 4500


@cache
def page_css() -> Markup:
    return Markup(Path(__file__).with_name("page.css").read_text(encoding="utf-8"))


def replay_page(
    record: GameRecord,
    seat: int = 0,
    decisions: Sequence[Decision] = (),
    probabilities: Mapping[int, Mapping[Move, float]] | None = None,
) -> str:
    """Return the page, as seen from a seat. `probabilities` are the agents', by move number."""
    scenes = list(scenes_of(record, seat, by_name=True))
    names, by_move = Names.of_players(record.agents).seats, {one.move: one for one in decisions}
    frames, place_of, deals = [], {}, [0]
    for at, (scene, hidden) in enumerate(zip(scenes, _hidden_cards(record, scenes), strict=True)):
        decision = None if scene.closing else by_move.get(scene.moves + 1)
        choice = Markup()
        if decision:
            told = (probabilities or {}).get(scene.moves + 1)
            choice = Markup("<h2><bdi>{}</bdi> to move</h2>").format(names[decision.seat])
            choice += choices_html(decision.values, decision.played, told)
            place_of[decision.move] = at
        deals += [at + 1] if scene.closing else []
        frames.append(
            {
                "table": table_html(scene.view, scene.extras),
                "open": table_html(scene.view, replace(scene.extras, **hidden)),
                "words": "\n".join(line.plain for line in scene.lines),
                "choice": choice,
                "own": decision is not None and decision.seat == seat,
                "moves": scene.moves,
                "pause": _MS_A_SHOW if scene.extras.counted else _MS_A_MOVE,
            }
        )
    worst = sorted((one for one in decisions if one.cost > 1e-3), key=lambda one: -one.cost)
    mistakes = [
        (place_of[one.move], f"Move {one.move}, {names[one.seat]}: {cost_text(one)}")
        for one in worst[:_MISTAKES_LISTED]
    ]
    script = Path(__file__).with_name("replay.js").read_text(encoding="utf-8")
    return (
        environment(__package__)
        .get_template("replay.html.jinja")
        .render(
            title=f"{' v '.join(names)}: {'-'.join(map(str, record.scores))}",
            menus={
                "deal": [(at, f"Deal {n}") for n, at in enumerate(deals, 1)] if deals[1:] else [],
                "mistake": mistakes,
            },
            is_solitaire=len(names) == 1,
            first=frames[0]["table"],
            count=len(frames),
            frames=base64.b64encode(
                gzip.compress(json.dumps(frames).encode(), 6, mtime=0)
            ).decode(),
            page_css=page_css(),
            script=Markup(script),
            script_digest=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        )
    )


def cost_text(decision: Decision) -> str:
    if decision.win_loss is None:
        return f"{decision.loss:.1f} points"
    return f"{decision.win_loss:.1%} of a win"


def _hidden_cards(record: GameRecord, scenes: Sequence[Scene]) -> Iterator[dict[str, Any]]:
    """Yield, for each scene, the `Extras` that turn every card face up."""
    games = record.steps()
    game = next(games)
    for scene in scenes:
        while len(game.moves) < scene.moves:
            game = next(games)
        if game.players == 1 or scene.closing:
            yield {}
        else:
            hands = {seat: game.view(seat).hand for seat in range(game.players)}
            yield {"hands": hands, "crib": getattr(game.state(), "crib", ())}
