"""Puts the values and costs of moves into words, for hints, reviews and analysis."""

from collections.abc import Iterable, Iterator
from itertools import groupby, islice

from rich.text import Text

from crib_agents.analysis.decisions import Decision, Value, is_costly
from crib_env.rendering.marks import phrase
from crib_env.views import Move, View

SHOWN = 3
"""How many of the best moves a hint lists, and how many of the worst mistakes a review lists."""


def name(move: Move) -> Text:
    """Format a move. A grid cell is written as "3,4", to set it apart from nearby numbers."""
    return phrase(f"{move[0]},{move[1]}" if isinstance(move[0], int) else move)


def judge_name(judge: str) -> str:
    return "the expert" if judge == "expert" else judge


def amount(number: float, is_chance: bool) -> str:
    return f"{number:z.1%}" if is_chance else f"{number:z.2f}"


def cost(decision: Decision) -> str:
    return amount(decision.cost, decision.win_loss is not None)


def by_unit(decisions: Iterable[Decision]) -> Iterator[tuple[str, Iterable[Decision]]]:
    """Group the costly decisions by the unit of their cost: points, or chance of winning."""
    costly = filter(is_costly, decisions)
    return groupby(costly, lambda one: "points" if one.win_loss is None else "chance of winning")


def listing(values: Iterable[tuple[Move, Value]]) -> Text:
    return Text(", ").join(
        phrase(name(move), f" ({amount(value.worth, value.win is not None)})")
        for move, value in values
    )


def describe(decision: Decision) -> Text:
    """Describe a decision, as in "as pone at 9-4, with 5H 6D on KC: 5H beats 6D by 3.0%"."""
    view, scores = decision.view, "-".join(map(str, decision.scores))
    role = f"as {decision.role} " if decision.role else ""
    text = phrase(f"{role}at {scores}, with ", decision.held)
    if isinstance(view, View) and decision.phase == "peg":
        text += phrase(" on ", view.pile or "a new count")
        if earlier := view.plays[: len(view.plays) - len(view.pile)]:
            text += phrase(" after ", tuple(card for _, card in earlier))
    if not is_costly(decision):
        return phrase(text, ": ", name(decision.played), " loses nothing.")
    verdict = phrase(name(decision.best), " beats ", name(decision.played))
    return phrase(text, ": ", verdict, f" by {cost(decision)}.")


def beside_move(decision: Decision, show_cards: bool) -> Text:
    """Say what a move cost, for a replay. With `show_cards`, also list the best moves."""
    verdict = f"That cost {cost(decision)}" if is_costly(decision) else "That lost nothing"
    if not show_cards:
        return Text(f"{verdict}.")
    shown = dict(islice(decision.values.items(), SHOWN))
    shown[decision.played] = decision.values[decision.played]
    return phrase(f"{verdict}: ", listing(shown.items()), ".")
