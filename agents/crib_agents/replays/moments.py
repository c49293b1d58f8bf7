"""Rebuilds what a player would have seen partway through a move.

One move can lay a card, end a count, score every hand and deal again, and the engine gives a view
only after all that. These functions rebuild the table as it stood after each of the move's events.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from crib_agents.replays.narration import LAST_FOUR
from crib_env.events import Event
from crib_env.views import GridView, PatienceView, SquaresView, View


def view_after(events: Sequence[Event], before: Any, after: Any) -> Any:
    """Return the view after `events`, the first events of the move from `before` to `after`."""
    if isinstance(after, View):
        return _cribbage(events, before, after)
    if isinstance(after, PatienceView):
        return _patience(events, before, after)
    return _lines(events, before, after)


def _cribbage(events: Sequence[Event], before: View, after: View) -> View:
    move, event = events[0], events[-1]
    if event.kind == "deal":
        return after
    if move.kind == "discard":
        starter = None if event is move else after.starter
        return replace(after, starter=starter, scores=event.scores)
    hand = list(before.hand)
    if move.seat == before.seat:
        hand.remove(move.cards[0])
    return replace(
        before,
        hand=tuple(hand),
        plays=(*before.plays, (move.seat, move.cards[0])),
        pile=before.pile + move.cards,
        count=move.count,
        scores=event.scores,
        to_move=None,
        legal_moves=(),
    )


def _patience(events: Sequence[Event], before: PatienceView, after: PatienceView) -> PatienceView:
    if events[-1].deal == LAST_FOUR:
        return after
    kept = tuple(card for card in before.hand if card not in events[0].cards)
    return replace(before, hand=kept, score=events[-1].scores[0], legal_moves=())


def _lines(events: Sequence[Event], before: Any, after: GridView | SquaresView) -> Any:
    """Rebuild a view of the grid or Squares, whose rows and columns are counted one by one."""
    points = tuple(event.points for event in events if event.kind in ("row", "column"))
    starter = next((event.cards[0] for event in events if event.kind == "starter"), None)
    view = replace(after, score=events[-1].scores[0], card=None, legal_moves=())
    if isinstance(view, SquaresView):
        return replace(view, starter=starter, line_points=points)
    *earlier, played = view.tableaus[: len(before.tableaus)]
    return replace(view, tableaus=(*earlier, replace(played, cut=starter, line_points=points)))
