"""Hints during a game, and a look back at its costliest choices."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from crib_env.cards import spell
from crib_env.engine import Rules, resolve
from crib_env.game_records import GameRecord
from crib_env.notation import FORFEIT, read_move, spell_move
from crib_env.views import Move, PatienceView, Phase, View

_SHOWN = 3
_NO_EXPERT = "The expert does not play with three or four"


@dataclass(frozen=True)
class Choice:
    """A move that was made where there was more than one."""

    number: int
    """Among all the moves of the game, from 1."""
    view: Any
    made: Move
    best: Move
    cost: float
    """In chance of winning, or in a solitaire's points."""


class Coach:
    """Judges from the player's own view, so it knows no more than they did."""

    def __init__(self, rules: Rules) -> None:
        self._rules = rules
        self._has_expert = rules.seats <= 2

    @cached_property
    def _agent(self) -> Any:
        return resolve("expert" if self._has_expert else "heuristic", self._rules)

    def hint(self, view: Any) -> list[str]:
        if not self._has_expert:
            return [f"{_NO_EXPERT}; heuristic would choose {_name(self._act(view))}."]
        values = self._ranked(view)
        best = list(values)[:_SHOWN]
        measure = "chance of winning" if isinstance(view, View) else "expected score"
        options = ", ".join(f"{_name(move)} ({_amount(view, values[move])})" for move in best)
        return [f"The expert's best, by {measure}: {options}."]

    def choices(self, record: GameRecord, seat: int = 0) -> Iterator[Choice]:
        """A seat's choices in order. Without an expert, each costs 0."""
        for number, (game, text) in enumerate(zip(record.steps(), record.moves, strict=False), 1):
            view = game.view(seat)
            if len(view.legal_moves) < 2 or text == FORFEIT:
                continue
            made = read_move(self._rules, view, text)
            if self._has_expert:
                values = self._ranked(view)
                best = next(iter(values))
                yield Choice(number, view, made, best, values[best] - values[made])
            else:
                yield Choice(number, view, made, self._act(view), 0.0)

    def review(self, record: GameRecord, seat: int = 0) -> list[str]:
        choices = list(self.choices(record, seat))
        if not self._has_expert:
            same = sum(choice.made == choice.best for choice in choices)
            return [f"{_NO_EXPERT}; heuristic agrees with {same} of your {len(choices)} choices."]
        costly = [choice for choice in choices if choice.cost >= _least_shown(choice.view)]
        if not costly:
            return [f"The expert finds no fault with your {len(choices)} choices."]
        worst = sorted(costly, key=lambda choice: -choice.cost)[:_SHOWN]
        unit = "chance of winning" if isinstance(worst[0].view, View) else "points"
        return [f"The costliest of your {len(choices)} choices, in {unit}:", *map(_tell, worst)]

    def _ranked(self, view: Any) -> dict[Move, float]:
        """The best first. In a game that is as good as decided, points settle the order."""
        if isinstance(view, View):
            return {advice.move: advice.win for advice in self._agent.advise(view)}
        return dict(sorted(self._agent.values(view).items(), key=lambda item: -item[1]))

    def _act(self, view: Any) -> Move:
        return self._agent.act(view, np.random.default_rng(0))


def _name(move: Move) -> str:
    """A place takes a comma, to stand apart from the numbers round it."""
    return f"{move[0]},{move[1]}" if isinstance(move[0], int) else spell_move(move)


def _amount(view: Any, value: float) -> str:
    return f"{value:.1%}" if isinstance(view, View) else f"{value:.1f}"


def _least_shown(view: Any) -> float:
    """Anything less would print as 0.0."""
    return 0.0005 if isinstance(view, View) else 0.05


def _tell(choice: Choice) -> str:
    view = choice.view
    if isinstance(view, View) and view.phase == Phase.PEG:
        situation = f"{spell(view.hand)} on {spell(view.pile) or 'a new count'}"
    else:
        situation = spell(view.hand) if isinstance(view, View | PatienceView) else view.card
    return (
        f"Move {choice.number}, with {situation}: {_name(choice.best)} beats "
        f"{_name(choice.made)} by {_amount(view, choice.cost)}."
    )
