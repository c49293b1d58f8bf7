"""Hints during a game, and a look back at its costliest choices."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from rich.text import Text

from crib_cli.interactive.prompts import is_pegging
from crib_env.cards import Card
from crib_env.engine import Rules, resolve
from crib_env.game_records import GameRecord
from crib_env.notation import FORFEIT, read_move
from crib_env.rendering.marks import phrase
from crib_env.views import Move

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
        self._solitaire = rules.seats == 1
        self._format = ".1f" if self._solitaire else ".1%"

    @cached_property
    def _agent(self) -> Any:
        return resolve("expert" if self._has_expert else "heuristic", self._rules)

    def hint(self, view: Any) -> list[Text]:
        if not self._has_expert:
            return [phrase(f"{_NO_EXPERT}; heuristic would choose ", _name(self._act(view)), ".")]
        values = self._ranked(view)
        best = list(values)[:_SHOWN]
        measure = "expected score" if self._solitaire else "chance of winning"
        options = (phrase(_name(move), f" ({values[move]:{self._format}})") for move in best)
        return [phrase(f"The expert's best, by {measure}: ", Text(", ").join(options), ".")]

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

    def review(self, record: GameRecord, seat: int = 0) -> list[Text]:
        choices = list(self.choices(record, seat))
        yours = f"your {len(choices)} choices"
        if not self._has_expert:
            same = sum(choice.made == choice.best for choice in choices)
            return [Text(f"{_NO_EXPERT}; heuristic agrees with {same} of {yours}.")]
        least = 0.05 if self._solitaire else 0.0005  # Anything less would print as 0.0.
        costly = [choice for choice in choices if choice.cost >= least]
        if not costly:
            return [Text(f"The expert finds no fault with {yours}.")]
        worst = sorted(costly, key=lambda choice: -choice.cost)[:_SHOWN]
        unit = "points" if self._solitaire else "chance of winning"
        return [Text(f"The costliest of {yours}, in {unit}:"), *map(self._describe, worst)]

    def _describe(self, choice: Choice) -> Text:
        view = choice.view
        held = view.hand if isinstance(choice.made[0], Card) else view.card
        pile = phrase(" on ", view.pile or "a new count") if is_pegging(view) else ""
        verdict = phrase(_name(choice.best), " beats ", _name(choice.made))
        cost = f" by {choice.cost:{self._format}}."
        return phrase(f"Move {choice.number}, with ", held, pile, ": ", verdict, cost)

    def _ranked(self, view: Any) -> dict[Move, float]:
        """The best first. In a game that is as good as decided, points settle the order."""
        if not self._solitaire:
            return {advice.move: advice.win for advice in self._agent.advise(view)}
        return dict(sorted(self._agent.values(view).items(), key=lambda item: -item[1]))

    def _act(self, view: Any) -> Move:
        return self._agent.act(view, np.random.default_rng(0))


def _name(move: Move) -> Text:
    """A place takes a comma, to stand apart from the numbers round it."""
    return phrase(f"{move[0]},{move[1]}" if isinstance(move[0], int) else move)
