"""The terminal's advice: hints, a review of the costliest choices, and values in a replay."""

from typing import Any

from rich.text import Text

from crib_agents.analysis.decisions import Decision, Judge
from crib_agents.analysis.summary import costliest
from crib_agents.replays.scenes import Scene
from crib_cli.verdicts import SHOWN, beside_move, by_unit, describe, judge_name, listing
from crib_env.game_records import GameRecord
from crib_env.rendering.marks import phrase


def hint(judge: Judge, view: Any) -> Text:
    best = list(judge.values(view).items())[:SHOWN]
    name, measure = judge_name(judge.name).capitalize(), _measure(judge, best[0][1].win)
    return phrase(f"{name}'s best, by {measure}: ", listing(best), ".")


def review(judge: Judge, decisions: list[Decision]) -> list[Text]:
    yours, lines = f"your {len(decisions)} choice{'s' * (len(decisions) != 1)}", []
    for unit, worst in by_unit(costliest(decisions, SHOWN)):
        lines.append(Text(f"The costliest of {yours}, in {unit}:"))
        lines += [phrase(f"Move {decision.move}, ", describe(decision)) for decision in worst]
    return lines or [Text(f"{judge_name(judge.name).capitalize()} finds no fault with {yours}.")]


def add_values(scenes: list[Scene], record: GameRecord, seat: int) -> None:
    """Add to a replay's text what each choice cost, right after the sentence that narrates it."""
    judge = Judge(next(record.steps()).rules)
    decisions = list(judge.decisions(record))
    notes = {one.move: beside_move(one, show_cards=one.seat == seat) for one in decisions}
    measures = dict.fromkeys(_measure(judge, one.win_loss) for one in decisions)
    if measure := ", and then ".join(measures):
        notes[0] = Text(f"Values are {judge_name(judge.name)}'s, by {measure}.")
    for scene in scenes:
        if note := notes.pop(scene.moves, None):
            scene.lines = (*scene.lines[:1], note, *scene.lines[1:])


def _measure(judge: Judge, win: float | None) -> str:
    """Return the words for the unit in which a move is judged: points, if `win` is None."""
    points = "expected score" if judge.rules.seats == 1 else "margin in the points to come"
    return points if win is None else "chance of winning"
