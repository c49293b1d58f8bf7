"""Narrates a game's events, in the past tense so that verbs agree with both "You" and "Seat 1".

A player's spoken count, such as "fifteen two", is marked with the Rich style "aloud". In the
browser, the caption of the card table hides the spoken count and lists the reasons for the points.
"""

from collections.abc import Sequence
from typing import Any

from rich.text import Text

from crib_agents.replays.counting_aloud import say_hand, say_play
from crib_env.events import Event
from crib_env.rendering.html.words import place_name, reason
from crib_env.rendering.marks import phrase
from crib_env.rendering.table import CardTable
from crib_env.skunks import skunk_lines
from crib_env.views import GridView, PeggingView, Phase, View

LAST_FOUR = 6
"""In the six-hand solitaire, the `Event.deal` at which the deck's last four cards are counted."""


def describe(event: Event, table: CardTable) -> Text:
    """Return a sentence that narrates an event. `table` shows the game just after that event."""
    if table.is_solitaire:
        return _in_solitaire(event, table.view.env)
    view, who, cards = table.view, table.names.seats[event.seat], event.cards
    match event.kind:
        case "deal":
            dealt = "four each" if isinstance(view, PeggingView) else f"hand {event.deal + 1}"
            return _sentence(f"{who} dealt {dealt}")
        case "discard":
            own = (" ", view.discarded) if event.seat == view.seat else ()
            return _sentence(f"{who} threw", *own, " to the crib")
        case "starter":
            return _sentence(f"{who} turned the starter, ", cards)
        case "heels":
            return _sentence(f"{who} took two for his heels", points=event.points)
        case "lay":
            return _sentence(f"{who} laid ", cards, _call(event), points=event.points)
        case "go":
            return _sentence(f"{who} said go")
        case "last":
            end = "last card" if len(view.plays) == 4 * view.players else "the go"
            return _sentence(f"{who} took one for {end}", points=event.points)
        case "hand" | "crib":
            return _counted(event, f"{who} showed ", "the crib, " * (event.kind == "crib"), cards)
    # The remaining kind of event is "win".
    winners = " and ".join(table.names.seats[event.seat % len(view.scores) :: len(view.scores)])
    losers = sorted(event.scores, reverse=True)[1:]
    skunks = sum(losers[-1] <= line for line in skunk_lines(view.target))
    ending = ("", ": a skunk", ": a double skunk")[skunks]
    return _sentence(f"{winners} won, {view.target} to {' and '.join(map(str, losers))}{ending}")


def _in_solitaire(event: Event, env: str) -> Text:
    cards, points = event.cards, event.points
    match event.kind:
        case "place":
            return _sentence(cards, " to ", place_name(event.place))
        case "lay":
            return _sentence(cards, " to ", event.place, _call(event), points=points)
        case "discard":
            return _sentence("Threw ", cards, " to the crib")
        case "starter":
            return _sentence(f"The {'cut' if env == GridView.env else 'starter'} is ", cards)
        case "heels":
            return _sentence("Two for his heels", points=points)
        case "hand" if event.deal == LAST_FOUR:
            return _counted(event, "The last four, ", cards)
        case "hand" | "crib":
            return _counted(event, f"{event.kind.capitalize()} ", cards)
    line = f"{event.kind.capitalize()} {event.place[0]}"  # As in "Row 2" or "Column 0".
    return _sentence(f"{line}: {say_hand(event.parts)}", points=points)


def describe_result(table: CardTable) -> Text:
    """Give the result of a solitaire, or of the pegging game, which can be a tie."""
    view = table.view
    if table.is_solitaire:
        outcome = "reached" if view.score >= view.target else "missed"
        return _sentence(f"The goal of {view.target} was {outcome}, with {view.score} points")
    low, high = sorted(view.scores)
    outcome = f"{table.names.seats[view.scores.index(high)]} won by {high - low}"
    return _sentence(f"{'A tie' if low == high else outcome}, {high} to {low}")


def describe_forfeit(table: CardTable, seat: int) -> Text:
    if table.is_solitaire:
        return _sentence("Forfeited: the game counts 0")
    return _sentence(f"{table.names.seats[seat]} forfeited the game")


def explain(event: Event, table: CardTable, gained: int) -> str:
    """Explain an event to a beginner. A hand's or crib's points are left to `describe`."""
    reasons = list(map(reason, event.parts)) if event.kind in ("lay", "last", "heels") else []
    if event.kind == "heels" and table.is_solitaire:
        reasons = ["the starter is a jack, which adds 2"]
    if event.kind == "go":
        reasons = ["every card left would take the count past 31"]
    if gained < event.points:
        reasons.append(f"of {event.points} points, the first {gained} reached the target")
    words = "; ".join(reasons)
    return words and f"{words[0].upper()}{words[1:]}."


def explain_clearing(events: Sequence[Event], before: Any, after: Any) -> str:
    """Return a sentence if a move began a new game, hand, round or pegging count, or else ""."""
    if not events:
        return "A new game begins."
    if events[-1].kind in ("crib", "column"):
        return f"The next {'hand' if events[-1].kind == 'crib' else 'round'} is dealt."
    is_pegging = isinstance(after, View) and before.phase == after.phase == Phase.PEG
    return "A new count starts from 0." if is_pegging and events[0].count > after.count else ""


def _call(lay: Event) -> Text:
    """Return what a player says on laying a card. In a solitaire, this includes a go's point."""
    kinds = {part.kind for part in lay.parts}
    go, last = "one for the go; " * ("go" in kinds), "; one for last card" * ("last card" in kinds)
    return Text(f": {go}{say_play(lay.count, lay.parts)}{last}", "aloud")


def _counted(event: Event, *what: Any) -> Text:
    return _sentence(*what, Text(f": {say_hand(event.parts)}", "aloud"), points=event.points)


def _sentence(*pieces: Any, points: int = 0) -> Text:
    return phrase(*pieces, ". ", Text(f"+{points}", "points")) if points else phrase(*pieces, ".")
