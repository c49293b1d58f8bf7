"""What happened, in sentences. They are in the past tense, which suits "You" and "Seat 1" alike."""

from collections.abc import Iterator, Sequence
from functools import singledispatch

from crib_cli.interactive.counting_aloud import say_hand, say_play
from crib_env.cards import Card, spell
from crib_env.events import Event
from crib_env.rendering.board import Board
from crib_env.rendering.layout import Layout
from crib_env.rendering.seats import Names
from crib_env.scoring import Part, score_hand, score_play
from crib_env.views import GridView, PatienceView, SolitaireView, SquaresView, View

_FULL_PILE = 5


def tell_event(event: Event, view: View, names: Names) -> str:
    """`view` is from after the event, in the same deal."""
    who, cards = names.seats[event.seat], spell(event.cards)
    match event.kind:
        case "deal":
            return f"{who} dealt hand {event.deal + 1}."
        case "discard":
            own = f" {spell(view.discarded)}" if event.seat == view.seat else ""
            return f"{who} threw{own} to the crib."
        case "starter":
            return f"{who} turned the starter, {cards}."
        case "heels":
            return _scored(f"{who} took two for his heels", event.points)
        case "lay":
            return _scored(
                f"{who} laid {cards}: {say_play(event.count, event.parts)}", event.points
            )
        case "go":
            return f"{who} said go."
        case "last":
            reason = "last card" if len(view.plays) == 4 * view.players else "the go"
            return _scored(f"{who} took one for {reason}", event.points)
        case "hand" | "crib":
            shown = f"the crib, {cards}" if event.kind == "crib" else cards
            return _counted(f"{who} showed {shown}", event.parts)
        case _:
            return _won(event, view, names)


def _won(event: Event, view: View, names: Names) -> str:
    side = event.seat % len(view.scores)
    winners = " and ".join(names.seats[side :: len(view.scores)])
    losers = sorted(event.scores, reverse=True)[1:]
    ending = ("", ": a skunk", ": a double skunk")[Board(view.target).skunks(losers[-1])]
    return f"{winners} won, {view.target} to {' and '.join(map(str, losers))}{ending}."


@singledispatch
def tell_move(before: SolitaireView, after: SolitaireView) -> Iterator[str]:
    """One move of a solitaire. The points are the engine's; only their reasons are worked out."""
    raise NotImplementedError(type(before))


@tell_move.register
def _patience(before: PatienceView, after: PatienceView) -> Iterator[str]:
    for show in after.shows[len(before.shows) :]:
        if show.starter is None:
            yield _counted(f"The last four, {spell(show.hand)}", score_hand(show.hand).parts)
            continue
        thrown = (card for card in before.hand if card not in show.hand)
        yield f"Threw {spell(thrown)}. The starter is {show.starter}."
        yield _counted(f"Hand {spell(show.hand)}", score_hand(show.hand, show.starter).parts)
        yield _counted(f"Crib {spell(show.crib)}", score_hand(show.crib, show.starter, True).parts)


@tell_move.register
def _squares(before: SquaresView, after: SquaresView) -> Iterator[str]:
    layout = Layout.of_squares(after)
    yield _placed(before.card, layout)
    if after.starter is not None:
        heels = ": two for his heels" if after.heels else ""
        yield _scored(f"The starter is {after.starter}{heels}", after.heels)
        yield from _lines(layout, after.starter)


@tell_move.register
def _grid(before: GridView, after: GridView) -> Iterator[str]:
    number = len(before.tableaus) - 1
    old, new, layout = (
        before.tableaus[number],
        after.tableaus[number],
        Layout.of_grid(after, number),
    )
    if new.cells != old.cells:
        yield _placed(before.card, layout)
    for pile, cards in enumerate(new.piles):
        if cards != old.piles[pile]:
            points = new.pile_points[pile] - old.pile_points[pile]
            yield _scored(f"{cards[-1]} to pile {pile}: {_pegged(cards, points)}", points)
    if new.cut is not None:
        yield f"The cut is {new.cut}."
        yield from _lines(layout, new.cut)


def _placed(card: Card | None, layout: Layout) -> str:
    row, column = next(place for place, there in layout.cards.items() if there == card)
    return f"{card} to row {row}, column {column}."


def _pegged(pile: Sequence[Card], points: int) -> str:
    start = 0
    for end in range(1, len(pile) + 1):
        if sum(card.value for card in pile[start:end]) > 31:
            start = end - 1
    count, parts = sum(card.value for card in pile[start:]), score_play(pile[start:]).parts
    call, gos = say_play(count, parts), points - sum(part.points for part in parts)
    last = gos > 0 and len(pile) == _FULL_PILE and count != 31
    return "; ".join(["one for the go"] * (gos - last) + [call] + ["one for last card"] * last)


def _lines(layout: Layout, starter: Card) -> Iterator[str]:
    lines = [(f"Row {row}", [(row, column) for column in layout.columns]) for row in layout.rows]
    lines += [(f"Column {at}", [(row, at) for row in layout.rows]) for at in layout.columns]
    for (name, places), points in zip(lines, layout.line_points, strict=True):
        cards = [card for place in places if (card := layout.cards[place])]
        score = score_hand(cards, None if starter in cards else starter)
        # Counted as a hand without a starter, the cut's own line lacks only its nobs.
        nobs = (Part("nobs", (), 1),) * (points - score.total)
        yield _counted(name, score.parts + nobs)


def _counted(what: str, parts: Sequence[Part]) -> str:
    return _scored(f"{what}: {say_hand(parts)}", sum(part.points for part in parts))


def _scored(sentence: str, points: int) -> str:
    return f"{sentence}. +{points}" if points else f"{sentence}."
