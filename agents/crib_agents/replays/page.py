"""A recorded game as one HTML page, which works from disk with no network."""

import base64
import gzip
import hashlib
import json
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from itertools import count
from pathlib import Path
from typing import Any

from markupsafe import Markup

from crib_agents.analysis.decisions import Decision, Judge
from crib_agents.analysis.summary import costliest
from crib_agents.replays.choices import choices_html
from crib_agents.replays.scenes import Scene, scenes_of
from crib_env.game_records import GameRecord
from crib_env.rendering.html.table import environment
from crib_env.rendering.seats import Names
from crib_env.views import Move

_MISTAKES_LISTED = 12
_LEAST_POINTS, _LEAST_WIN = 0.05, 0.0005
"""A smaller cost would be printed as zero."""
_WHY_THE_EXPERT_LOSES = Markup(
    '<p class="dim">The expert can be marked down by its own values, which come from a fuller '
    "search than it makes in play. In pegging it also mixes its cards on purpose, so that an "
    "opponent cannot read its hand.</p>"
)


@cache
def page_css() -> Markup:
    return Markup(Path(__file__).with_name("page.css").read_text(encoding="utf-8"))


def replay_page(
    record: GameRecord,
    seat: int = 0,
    values: bool | None = None,
    probabilities: Mapping[int, Mapping[Move, float]] | None = None,
    home: str = "",
) -> str:
    """Return the page, which opens as `seat` saw the game.

    Args:
        values: Whether to value each choice. By default it does, unless that would take minutes.
        probabilities: The agents', by move number.
        home: The address of the page that links to this one.
    """
    game = record.replay()
    game.view(seat)  # Refuses a seat that the game does not have.
    judge, names = Judge(game.rules), Names.of_players(record.agents).seats
    is_valued = judge.is_quick if values is None else values
    decisions = list(judge.decisions(record)) if is_valued else []
    by_seat = [list(scenes_of(record, at, by_name=True)) for at in range(game.players)]
    scenes = by_seat[seat]
    # Each move is chosen in the last scene before it.
    chosen_at = {scene.moves + 1: at for at, scene in enumerate(scenes)}
    made_at = {chosen_at[decision.move or 0]: decision for decision in decisions}
    # Tables share most of their lines of HTML, so each line is stored once and known by its number.
    frames, lines = [], defaultdict[str, int](count().__next__)
    for at, (scene, hidden) in enumerate(zip(scenes, _hidden_cards(record, scenes), strict=True)):
        decision, move = made_at.get(at), scene.moves + (chosen_at[scene.moves + 1] == at)
        tables = [_table(seen[at], mover, decision) for mover, seen in enumerate(by_seat)]
        tables.append(_table(scene, seat, decision, **hidden))
        frames.append(
            {
                "tables": [[lines[line] for line in str(html).split("\n")] for html in tables],
                "choice": decision and _choice(decision, record, probabilities or {}),
                "mover": decision and decision.seat,
                "move": min(move, len(record.moves)),
                "pause": scene.milliseconds,
            }
        )
    deals = [0, *(at + 1 for at, scene in enumerate(scenes) if scene.closing)]
    worst = [
        (chosen_at[one.move or 0], f"Move {one.move}, {names[one.seat]}: {cost_text(one)}")
        for one in mistakes(decisions, _MISTAKES_LISTED)
    ]
    content = json.dumps({"frames": frames, "lines": list(lines)}, separators=(",", ":"))
    script = Path(__file__).with_name("replay.js").read_text(encoding="utf-8")
    template = environment(__package__).get_template("replay.html.jinja")
    return template.render(
        title=f"{' v '.join(names)}: {'-'.join(map(str, record.scores))}",
        home=home,
        names=names,
        seat=seat,
        deals=[(at, f"Deal {number}") for number, at in enumerate(deals, 1)],
        mistakes=worst,
        first=scenes[0].html(),
        count=len(frames),
        frames=base64.b64encode(gzip.compress(content.encode(), 6, mtime=0)).decode(),
        page_css=page_css(),
        script=Markup(script),
        script_digest=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )


def mistakes(decisions: Sequence[Decision], most: int) -> list[Decision]:
    """Return the costliest decisions, without those whose cost is too small to print."""
    return costliest(filter(_is_mistake, decisions), most)


def cost_text(decision: Decision) -> str:
    if decision.win_loss is None:
        return f"{decision.loss:.1f} points"
    return f"{decision.win_loss:.1%} in the chance of winning"


def _is_mistake(decision: Decision) -> bool:
    return decision.cost > (_LEAST_POINTS if decision.win_loss is None else _LEAST_WIN)


def _table(scene: Scene, seat: int, decision: Decision | None, **extras: Any) -> Markup:
    """Draw a seat's table. If that seat is about to choose, mark its move and the best one."""
    if decision and decision.seat == seat:
        extras |= {"best": decision.best, "chosen": decision.played}
    return scene.html(**extras)


def _choice(
    decision: Decision, record: GameRecord, probabilities: Mapping[int, Mapping[Move, float]]
) -> Markup:
    name = Names.of_players(record.agents).seats[decision.seat]
    html = Markup("<h2>Move {}: <bdi>{}</bdi> to choose</h2>").format(decision.move, name)
    if _is_mistake(decision):
        html += Markup("<p>The move chosen cost {}.</p>").format(cost_text(decision))
        html += _WHY_THE_EXPERT_LOSES * (record.agents[decision.seat] == "expert")
    told = probabilities.get(decision.move or 0)
    return html + choices_html(decision.view, decision.values, decision.played, told)


def _hidden_cards(record: GameRecord, scenes: Sequence[Scene]) -> Iterator[dict[str, Any]]:
    """Yield, for each scene, the `Extras` that turn every card face up."""
    games = record.steps()
    game, hidden = next(games), dict[str, Any]()
    for scene in scenes:
        while len(game.moves) < scene.moves:
            game = next(games)
        if game.players > 1:
            hands = {seat: game.view(seat).hand for seat in range(game.players)}
            is_over = scene.event is not None and scene.event.deal < game.events[-1].deal
            # After a deal's last card the game already holds the next deal's cards.
            crib = hidden["crib"] if is_over else getattr(game.state(), "crib", ())
            hidden = {"hands": {} if is_over else hands, "crib": crib}
        yield hidden
