"""A recorded game as one HTML page, which works from disk with no network."""

import base64
import gzip
import hashlib
import json
from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import count
from pathlib import Path

from markupsafe import Markup

from crib_agents.analysis.decisions import Decision, Judge, is_costly
from crib_agents.analysis.summary import costliest
from crib_agents.replays.choices import choices_html
from crib_agents.replays.scenes import scenes_of
from crib_env.checks import check_int
from crib_env.game_records import GameRecord
from crib_env.rendering.html.table import render
from crib_env.rendering.table import Names
from crib_env.views import Move

_MISTAKES_LISTED = 12
_WHY_THE_EXPERT_LOSES = Markup(
    '<p class="dim">The expert can be marked down by its own values, which come from a fuller '
    "search than it makes in play. In pegging it also mixes its cards on purpose, so that an "
    "opponent cannot read its hand.</p>"
)


def replay_page(
    record: GameRecord,
    seat: int = 0,
    values: bool | None = None,
    probabilities: Mapping[int, Mapping[Move, float]] | None = None,
    home: str = "",
) -> str:
    """Return an HTML page that replays a game. It opens with the cards of `seat` face up.

    Args:
        values: Whether to show each move's value. By default yes, unless that would take minutes.
        probabilities: The probabilities that the agents gave their legal moves, by move number.
        home: The address of the page that links to this one.
    """
    judge, names = Judge(record.replay().rules), Names.of_players(record.agents)
    by_seat = [scenes_of(record, at, names) for at in range(judge.rules.seats)]
    scenes = by_seat[check_int("seat", seat, 0, len(by_seat) - 1)]
    is_valued = judge.is_quick if values is None else values
    decisions = list(judge.decisions(record)) if is_valued else []
    # Map each move's number to the index of the scene just before it, where the player chooses.
    chosen_at = {scene.moves + 1: at for at, scene in enumerate(scenes)}
    made_at = {chosen_at[decision.move or 0]: decision for decision in decisions}
    cribs = [getattr(game.state(), "crib", ()) for game in record.steps()]
    # Scenes share most of their HTML, so each line of it is stored once and referred to by index.
    frames, lines = [], defaultdict[str, int](count().__next__)
    for at, seen in enumerate(zip(*by_seat, strict=True)):
        scene, choice = seen[seat], None
        if decision := made_at.get(at):
            seen[decision.seat].best, seen[decision.seat].chosen = decision.best, decision.played
            choice = _choice(decision, record, (probabilities or {}).get(scene.moves + 1))
        tables = [each.html() for each in seen]
        # Add the "All cards" view. In a solitaire, or while hands are counted, nothing is hidden.
        if scene.is_solitaire or scene.kind in ("hand", "crib"):
            tables += [tables[seat]]
        else:
            # Laying a deal's last card starts the next deal, so use the crib from before the move.
            crib = cribs[scene.moves - bool(scene.view.plays)]
            tables += [scene.html(hands={s.view.seat: s.view.hand for s in seen}, crib=crib)]
        frames.append(
            {
                "tables": [[lines[line] for line in str(html).split("\n")] for html in tables],
                "choice": choice,
                "mover": decision and decision.seat,
                "move": min(scene.moves + (chosen_at[scene.moves + 1] == at), len(record.moves)),
                "pause": scene.milliseconds,
            }
        )
    deals = [0, *(at + 1 for at, scene in enumerate(scenes) if scene.closing)]
    worst = [
        (chosen_at[one.move or 0], f"Move {one.move}, {names.seats[one.seat]}: {cost_text(one)}")
        for one in mistakes(decisions, _MISTAKES_LISTED)
    ]
    content = json.dumps({"frames": frames, "lines": list(lines)}, separators=(",", ":"))
    script = Path(__file__).with_name("replay.js").read_text(encoding="utf-8")
    page = render(
        __package__,
        "replay.html.jinja",
        title=f"{' v '.join(names.seats)}: {'-'.join(map(str, record.scores))}",
        home=home,
        names=names.seats,
        seat=seat,
        deals=[(at, f"Deal {number}") for number, at in enumerate(deals, 1)],
        mistakes=worst,
        first=scenes[0].html(),
        count=len(frames),
        frames=base64.b64encode(gzip.compress(content.encode(), 6, mtime=0)).decode(),
        script=Markup(script),
        script_digest=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )
    return str(page)  # Unlike `Markup`, a `str` is escaped when it is put in a notebook's <iframe>.


def mistakes(decisions: Sequence[Decision], most: int) -> list[Decision]:
    """Return the costliest decisions, leaving out any whose cost would be printed as 0.0."""
    return costliest((one for one in decisions if is_costly(one, decimals=1)), most)


def cost_text(decision: Decision) -> str:
    if decision.win_loss is None:
        return f"{decision.loss:.1f} points"
    return f"{decision.win_loss:.1%} in the chance of winning"


def _choice(decision: Decision, record: GameRecord, told: Mapping[Move, float] | None) -> Markup:
    """Return the HTML panel of a decision's move values. `told` is the agent's probabilities."""
    name = Names.of_players(record.agents).seats[decision.seat]
    html = Markup("<h2>Move {}: <bdi>{}</bdi> to choose</h2>").format(decision.move, name)
    if is_costly(decision, decimals=1):
        html += Markup("<p>The move chosen cost {}.</p>").format(cost_text(decision))
        html += _WHY_THE_EXPERT_LOSES * (record.agents[decision.seat] == "expert")
    return html + choices_html(decision.view, decision.values, decision.played, told)
