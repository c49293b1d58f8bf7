"""Hints during a game, a look back at its costliest choices, and values for its replay."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from rich.text import Text

from crib_agents.analysis.decisions import Judge
from crib_agents.analysis.summary import costliest
from crib_agents.replays.scenes import Scene
from crib_cli.verdicts import SHOWN, beside_move, by_unit, describe, judge_name, listing
from crib_env.game_records import GameRecord
from crib_env.games import Rules
from crib_env.rendering.marks import phrase


class Coach:
    def __init__(self, rules: Rules) -> None:
        self._judge = Judge(rules)
        self._name = judge_name(self._judge.name).capitalize()

    def hint(self, view: Any) -> list[Text]:
        best = list(self._judge.values(view).items())[:SHOWN]
        measure = _in_points(self._judge) if best[0][1].win is None else "chance of winning"
        return [phrase(f"{self._name}'s best, by {measure}: ", listing(best), ".")]

    def review(self, record: GameRecord, seat: int = 0) -> list[Text]:
        decisions, lines = list(self._judge.decisions(record, [seat])), []
        yours = f"your {len(decisions)} choice{'s' * (len(decisions) != 1)}"
        for unit, worst in by_unit(costliest(decisions, SHOWN)):
            lines.append(Text(f"The costliest of {yours}, in {unit}:"))
            lines += [phrase(f"Move {decision.move}, ", describe(decision)) for decision in worst]
        return lines or [Text(f"{self._name} finds no fault with {yours}.")]


def with_values(scenes: Iterable[Scene], record: GameRecord, seat: int) -> list[Scene]:
    """Return the scenes, with each decision's value added after the sentence for its move."""
    judge = Judge(next(record.steps()).rules)
    decisions = list(judge.decisions(record))
    notes = {one.move: beside_move(one, show_cards=one.seat == seat) for one in decisions}
    measures = (
        _in_points(judge) if one.win_loss is None else "chance of winning" for one in decisions
    )
    if measure := ", and then ".join(dict.fromkeys(measures)):
        notes[0] = Text(f"Values are {judge_name(judge.name)}'s, by {measure}.")
    return [
        replace(scene, lines=(*scene.lines[:1], note, *scene.lines[1:]))
        if (note := notes.pop(scene.moves, None))
        else scene
        for scene in scenes
    ]


def _in_points(judge: Judge) -> str:
    return "expected score" if judge.rules.seats == 1 else "margin in the points to come"
