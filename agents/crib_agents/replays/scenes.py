"""A game as one seat sees it: a sequence of scenes, one for each event, with narration."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise, zip_longest
from typing import Any

from markupsafe import Markup
from rich.text import Text

from crib_agents.replays import narration
from crib_env import Game
from crib_env.events import Event
from crib_env.game_records import GameRecord
from crib_env.notation import FORFEIT
from crib_env.rendering.html.table import table_html
from crib_env.rendering.html.words import marked_html
from crib_env.rendering.table import CardTable, Names
from crib_env.views import GridView, PatienceView, PeggingView, SquaresView, View

_MS_TO_SEE, _MS_TO_READ_POINTS, _MS_TO_READ_A_HAND = 850, 1600, 2400


@dataclass(kw_only=True)
class Scene(CardTable):
    """The table at one moment of a game, with the sentences that say what has just happened."""

    moves: int
    """The number of moves made so far."""
    lines: tuple[Text, ...] = ()
    kind: str = ""
    """The `Event.kind` that the scene narrates, or "" if it shows no new event."""
    gained: int = 0
    """How far the score rose. It can be less than the points won, as scores stop at the target."""
    why: str = ""
    """An explanation for someone new to cribbage. The browser shows it, and a terminal does not."""
    closing: bool = False
    """Whether a deal or round has just been counted, so that the next scene has new cards."""
    is_result: bool = False

    @property
    def milliseconds(self) -> int:
        """How long the browser shows this scene before it goes on to the next."""
        if self.kind in ("hand", "crib"):
            return _MS_TO_READ_A_HAND
        return _MS_TO_READ_POINTS if self.gained else _MS_TO_SEE

    @cached_property
    def words_html(self) -> Markup:
        """The scene's sentences and points, as an item of an HTML list."""
        item = Markup('<li class="{}"><span>{} <small>{}</small></span><b data-points>{}</b></li>')
        words, points = Markup(" ").join(map(marked_html, self.lines)), f"+{self.gained}"
        return item.format("result" * self.is_result, words, self.why, points * bool(self.gained))

    def html(self, caption: str = "", **changes: Any) -> Markup:
        """Draw the scene as HTML, with `changes` to its fields. The caption defaults to `lines`."""
        return table_html(replace(self, **changes) if changes else self, caption or self.words_html)


class Narrator:
    """Plays moves in a game, and records each event as a `Scene` from one seat's point of view."""

    def __init__(self, game: Game, seat: int, names: Names | None = None) -> None:
        self.scenes: list[Scene] = []
        self._game, self._seat, self._names = game, seat, names or Names()
        self._moves, self._gos = 0, frozenset[int]()
        self._back_pegs, self._front_pegs = list(game.scores), game.scores
        self._narrate(game.events, game.view(seat))

    def play(self, move: Any) -> None:
        """Make a move, or give up if `move` is "forfeit", and add the scenes that follow."""
        game = self._game
        before, mover, told = game.view(self._seat), game.to_move or 0, len(game.events)
        game.repeat(move)
        self._moves += 1
        if move == FORFEIT:
            scene = self._add(game.view(self._seat), is_result=True)
            scene.lines = (narration.describe_forfeit(scene, mover),)
        else:
            self._narrate(game.events[told:], before)

    def _narrate(self, events: Sequence[Event], before: Any) -> None:
        """Add the scenes for the events of one move. `before` is the view from before the move."""
        after, first = self._game.view(self._seat), len(self.scenes)
        for told in range(1, len(events) + 1):
            self._add_event(events[:told], _view_after(events[:told], before, after))
        if self._game.over:
            last = self.scenes[-1]
            if last.is_solitaire or isinstance(after, PeggingView):  # These have no "win" event.
                end = self._add(after if last.is_solitaire else last.view, events=last.events)
                end.lines, end.is_result = (narration.describe_result(end),), True
        elif why := narration.explain_clearing(events, before, after):
            self._gos = frozenset()
            self._add(after, why=why)
        else:
            self.scenes[-1].view = after
        for scene, later in pairwise(self.scenes[first:]):
            is_last_count = scene.kind in ("crib", "column") and later.kind != "column"
            scene.closing = is_last_count and not later.is_result

    def _add_event(self, events: Sequence[Event], view: Any) -> None:
        """Add the scene for the last of `events`, which are the events of the move so far."""
        event, side = events[-1], events[-1].seat % len(self._front_pegs)
        if gained := event.scores[side] - self._front_pegs[side]:
            self._back_pegs[side], self._front_pegs = self._front_pegs[side], event.scores
        if event.kind in ("go", "deal"):
            self._gos = self._gos | {event.seat} if event.kind == "go" else frozenset()
        in_deal = [each for each in events if each.deal == event.deal]
        scene = self._add(view, events=in_deal, kind=event.kind, gained=gained)
        scene.lines, scene.is_result = (narration.describe(event, scene),), event.kind == "win"
        scene.why = narration.explain(event, scene, gained)

    def _add(self, view: Any, **fields: Any) -> Scene:
        # Show the cards cut to choose the first dealer, until everybody has discarded.
        if self._moves < self._game.players and not any(self._front_pegs):
            fields["cut"] = self._game.cut
        pegs = tuple(self._back_pegs)
        self.scenes += [Scene(view, self._names, pegs, gos=self._gos, moves=self._moves, **fields)]
        return self.scenes[-1]


def _view_after(events: Sequence[Event], before: Any, after: Any) -> Any:
    """Rebuild a view in mid-move, from the move's `events` so far and the views before and after.

    One move can lay a card, end a count, score every hand and deal again, and `Game` gives a view
    only after all that.
    """
    if isinstance(after, View):
        return _cribbage_view(events, before, after)
    if not isinstance(after, PatienceView):
        return _grid_view(events, before, after)
    if events[-1].deal == narration.LAST_FOUR:
        return after
    kept = tuple(card for card in before.hand if card not in events[0].cards)
    return replace(before, hand=kept, score=events[-1].scores[0], legal_moves=())


def _cribbage_view(events: Sequence[Event], before: View, after: View) -> View:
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


def _grid_view(events: Sequence[Event], before: Any, after: GridView | SquaresView) -> Any:
    """Rebuild a Grid or Squares view partway through a move, with only the lines scored so far."""
    points = tuple(event.points for event in events if event.kind in ("row", "column"))
    starter = next((event.cards[0] for event in events if event.kind == "starter"), None)
    view = replace(after, score=events[-1].scores[0], card=None, legal_moves=())
    if isinstance(view, SquaresView):
        return replace(view, starter=starter, line_points=points)
    *earlier, played = view.tableaus[: len(before.tableaus)]
    return replace(view, tableaus=(*earlier, replace(played, cut=starter, line_points=points)))


def scenes_of(record: GameRecord, seat: int = 0, names: Names | None = None) -> list[Scene]:
    """Return a recorded game as `seat` saw it. By default the seats are called by their numbers."""
    players = record.replay().players  # Replaying raises an error if the record is illegal.
    seats = tuple(f"Seat {at}" for at in range(players))
    numbered = Names(seats, ("Side 0", "Side 1") if players == 4 else seats)
    narrator = Narrator(next(record.steps()), seat, names or numbered)
    for move in record.moves:
        narrator.play(move)
    return narrator.scenes


def merged(scenes: Sequence[Scene], by_move: bool = False) -> list[Scene]:
    """Combine scenes for the terminal: one for each deal or, with `by_move`, one for each move.

    A combined scene has the last position and all the sentences. A whole solitaire is one deal.
    """
    kept, lines = [], tuple[Text, ...]()
    for scene, later in zip_longest(scenes, scenes[1:]):
        lines += scene.lines
        ends_deal = scene.closing and not scene.is_solitaire
        if later is None or ends_deal or (by_move and later.moves > scene.moves):
            kept.append(replace(scene, lines=lines))
            lines = ()
    return kept
