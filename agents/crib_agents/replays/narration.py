"""Events as sentences. They are in the past tense, which suits "You" and "Seat 1" alike."""

from collections.abc import Iterator, Sequence
from typing import Any

from rich.text import Text

from crib_agents.replays.counting_aloud import say_hand, say_play
from crib_env.events import Event
from crib_env.rendering.marks import phrase
from crib_env.rendering.seats import Names
from crib_env.skunks import skunk_lines
from crib_env.views import GridView, PeggingView, View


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
            return _sentence(f"{who} laid ", cards, f": {_call(event)}", points=event.points)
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


def describe_solitaire_move(events: Sequence[Event], env: str) -> Iterator[Text]:
    """The events of one move. The starter shares a sentence with the throw, or with his heels."""
    by_kind = {event.kind: event for event in events}
    for event in events:
        cards, points = event.cards, event.points
        match event.kind:
            case "place":
                yield _sentence(cards, " to row {}, column {}".format(*event.place))
            case "lay":
                yield _sentence(cards, " to ", event.place, f": {_call(event)}", points=points)
            case "discard":
                yield _sentence("Threw ", cards, ". The starter is ", by_kind["starter"].cards)
            case "starter" if not by_kind.keys() & {"discard", "heels"}:
                yield _sentence(f"The {'cut' if env == GridView.env else 'starter'} is ", cards)
            case "heels":
                yield _sentence("The starter is ", cards, ": two for his heels", points=points)
            case "hand" if event.deal != events[0].deal:
                yield _counted(event, "The last four, ", cards)
            case "hand" | "crib":
                yield _counted(event, f"{event.kind.capitalize()} ", cards)
            case "row" | "column":
                yield _counted(event, f"{event.kind.capitalize()} ", event.place)


def _call(lay: Event) -> str:
    """Return what is said for a card on a pile. A go is reported with the card that did not fit."""
    kinds = {part.kind for part in lay.parts}
    go, last = "one for the go; " * ("go" in kinds), "; one for last card" * ("last card" in kinds)
    return go + say_play(lay.count, lay.parts) + last


def _counted(event: Event, *what: Any) -> Text:
    return _sentence(*what, f": {say_hand(event.parts)}", points=event.points)


def _sentence(*pieces: Any, points: int = 0) -> Text:
    return phrase(*pieces, ". ", Text(f"+{points}", "points")) if points else phrase(*pieces, ".")
