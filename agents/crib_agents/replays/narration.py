"""Events as sentences. They are in the past tense, which suits "You" and "Seat 1" alike.

What a player would say aloud has the mark "aloud", so that a table can give plain reasons instead.
"""

from typing import Any

from rich.text import Text

from crib_agents.replays.counting_aloud import say_hand, say_play
from crib_env.events import Event
from crib_env.rendering.marks import phrase
from crib_env.rendering.seats import Names
from crib_env.skunks import skunk_lines
from crib_env.views import GridView, PeggingView, SolitaireView, View

LAST_FOUR = 6
"""The `deal` of the event that counts the four cards left at the end of the patience."""


def describe_event(event: Event, view: View, names: Names) -> Text:
    """An event of cribbage. `view` is from after it, in the same deal."""
    who, cards = names.seats[event.seat], event.cards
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
            reason = "last card" if len(view.plays) == 4 * view.players else "the go"
            return _sentence(f"{who} took one for {reason}", points=event.points)
        case "hand" | "crib":
            return _counted(event, f"{who} showed ", "the crib, " * (event.kind == "crib"), cards)
        case _:
            return _won(event, view, names)


def _won(event: Event, view: View, names: Names) -> Text:
    side = event.seat % len(view.scores)
    winners = " and ".join(names.seats[side :: len(view.scores)])
    losers = sorted(event.scores, reverse=True)[1:]
    skunks = sum(losers[-1] <= line for line in skunk_lines(view.target))
    ending = ("", ": a skunk", ": a double skunk")[skunks]
    return _sentence(f"{winners} won, {view.target} to {' and '.join(map(str, losers))}{ending}")


def describe_margin(view: View, names: Names) -> Text:
    """The end of the pegging game, which may be level."""
    low, high = sorted(view.scores)
    if low == high:
        return _sentence(f"A tie, {high} to {low}")
    return _sentence(f"{names.seats[view.scores.index(high)]} won by {high - low}, {high} to {low}")


def describe_solitaire_event(event: Event, env: str) -> Text:
    cards, points = event.cards, event.points
    match event.kind:
        case "place":
            return _sentence(cards, " to row {}, column {}".format(*event.place))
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
        case _:
            line = f"{event.kind.capitalize()} {event.place[0]}"
            return _sentence(f"{line}: {say_hand(event.parts)}", points=points)


def describe_goal(view: SolitaireView) -> Text:
    """The end of a solitaire."""
    outcome = "reached" if view.score >= view.target else "missed"
    return _sentence(f"The goal of {view.target} was {outcome}, with {view.score} points")


def _call(lay: Event) -> Text:
    """Return what is said for a card on a pile. A go is reported with the card that did not fit."""
    kinds = {part.kind for part in lay.parts}
    go, last = "one for the go; " * ("go" in kinds), "; one for last card" * ("last card" in kinds)
    return Text(f": {go}{say_play(lay.count, lay.parts)}{last}", "aloud")


def _counted(event: Event, *what: Any) -> Text:
    return _sentence(*what, Text(f": {say_hand(event.parts)}", "aloud"), points=event.points)


def _sentence(*pieces: Any, points: int = 0) -> Text:
    return phrase(*pieces, ". ", Text(f"+{points}", "points")) if points else phrase(*pieces, ".")
