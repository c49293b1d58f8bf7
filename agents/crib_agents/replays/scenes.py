"""A game as one seat sees it: a sequence of positions, one for each event, with narration."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from markupsafe import Markup
from rich.text import Text

from crib_agents.replays import narration
from crib_agents.replays.moments import view_after
from crib_env import Game
from crib_env.arrays import Array
from crib_env.events import Event
from crib_env.game_records import GameRecord
from crib_env.notation import FORFEIT
from crib_env.rendering.html.table import Extras, table_html
from crib_env.rendering.html.words import marked_html, reason
from crib_env.rendering.seats import Names
from crib_env.rendering.text import marked_cribbage, marked_pegging, marked_text
from crib_env.views import PeggingView, Phase, View

_MS_TO_SEE, _MS_TO_READ_POINTS, _MS_TO_READ_A_HAND = 850, 1600, 2400


@dataclass(frozen=True)
class Scene:
    view: Any
    lines: tuple[Text, ...]
    moves: int
    """The number of moves made so far."""
    extras: Extras = field(default_factory=Extras)
    """The names, the back pegs and the hands counted, which the view does not hold."""
    event: Event | None = None
    """None for a table that has just been cleared, and for the result of some games."""
    gained: int = 0
    """The change in the score. It is less than the event's points if they pass the target."""
    why: str = ""
    """An explanation for a newcomer, which a terminal leaves out."""
    closing: bool = False
    """A deal, hand or round has been counted, and the next scene clears its cards away."""
    is_result: bool = False

    @property
    def kind(self) -> str:
        return self.event.kind if self.event else ""

    @property
    def milliseconds(self) -> int:
        """How long to show it."""
        if self.kind in ("hand", "crib"):
            return _MS_TO_READ_A_HAND
        return _MS_TO_READ_POINTS if self.gained else _MS_TO_SEE

    @cached_property
    def words_html(self) -> Markup:
        """Its words and points as an item of a list."""
        item = Markup('<li class="{}"><span>{} <small>{}</small></span><b data-points>{}</b></li>')
        words, points = Markup(" ").join(map(marked_html, self.lines)), f"+{self.gained}"
        return item.format("result" * self.is_result, words, self.why, points * bool(self.gained))

    def html(self, **extras: Any) -> Markup:
        """Draw the table, with any changes to its `Extras`."""
        extras.setdefault("caption", self.words_html)
        return table_html(self.view, replace(self.extras, **extras))

    def text(self) -> Text:
        if isinstance(self.view, PeggingView):
            return marked_pegging(self.view, self.extras.names)
        if isinstance(self.view, View):
            return marked_cribbage(self.view, self.extras.names, self.extras.back_pegs)
        return marked_text(self.view)

    def picture(self) -> Array:
        from crib_env.rendering.pictures import cribbage_picture, pegging_picture, picture

        extras = self.extras
        if isinstance(self.view, PeggingView):
            return pegging_picture(self.view, extras.names)
        if isinstance(self.view, View):
            crib = next((event.cards for event in extras.events if event.kind == "crib"), ())
            return cribbage_picture(self.view, extras.names, extras.back_pegs, crib)
        return picture(self.view)


class Narrator:
    """Follows one game from its start. By default it calls its own seat "You"."""

    def __init__(
        self, game: Game, seat: int, name: Callable[[View], Names] = Names.for_player
    ) -> None:
        self._game, self._seat, self._view = game, seat, game.view(seat)
        self._names = name(self._view) if game.players > 1 else None
        self._mover, self._told, self._gos = game.to_move, 0, frozenset[int]()
        self._back_pegs, self._front_pegs = list(game.scores), game.scores

    def catch_up(self) -> list[Scene]:
        """Return the scenes since the last call. Call it at the start and after every move."""
        game, before, mover = self._game, self._view, self._mover or 0
        self._view, self._mover = after, _ = game.view(self._seat), game.to_move
        events, self._told = game.events[self._told :], len(game.events)
        if game.moves[-1:] == [FORFEIT]:
            words = "Forfeited: the game counts 0."
            words = f"{self._names.seats[mover]} forfeited the game." if self._names else words
            return [replace(self._scene(after), lines=(Text(words),), is_result=True)]
        scenes = [
            self._tell(events[:told], view_after(events[:told], before, after))
            for told in range(1, len(events) + 1)
        ]
        if game.over:
            scenes += self._result(scenes[-1])
        elif why := _why_cleared(events, before, after):
            self._gos = frozenset()
            scenes.append(replace(self._scene(after), why=why))
        else:
            scenes[-1] = replace(scenes[-1], view=after)
        return [
            replace(scene, closing=True) if _closes(scene, later) else scene
            for scene, later in zip(scenes, [*scenes[1:], None], strict=True)
        ]

    def _tell(self, events: Sequence[Event], view: Any) -> Scene:
        """Return the scene for the last of `events`, which are those of the move so far."""
        event, side = events[-1], events[-1].seat % len(self._front_pegs)
        if gained := event.scores[side] - self._front_pegs[side]:
            self._back_pegs[side], self._front_pegs = self._front_pegs[side], event.scores
        if event.kind in ("go", "deal"):
            self._gos = self._gos | {event.seat} if event.kind == "go" else frozenset()
        line = (
            narration.describe_event(event, view, self._names)
            if self._names
            else narration.describe_solitaire_event(event, view.env)
        )
        scene = self._scene(view, [each for each in events if each.deal == event.deal])
        why = _explain(event, gained, view)
        scene = replace(scene, lines=(line,), event=event, gained=gained, why=why)
        return replace(scene, is_result=event.kind == "win")

    def _scene(self, view: Any, events: Sequence[Event] = ()) -> Scene:
        is_first = isinstance(view, View) and view.phase == Phase.DISCARD and not any(view.scores)
        cut = self._game.cut if is_first else ()
        extras = Extras(self._names, tuple(self._back_pegs), events, self._gos, cut=cut)
        return Scene(view, (), len(self._game.moves), extras)

    def _result(self, last: Scene) -> list[Scene]:
        """Return a scene for the result of a game that has no "win" event."""
        if self._names is None:
            view, line = self._view, narration.describe_goal(self._view)
        elif isinstance(last.view, PeggingView):
            view, line = last.view, narration.describe_margin(last.view, self._names)
        else:
            return []
        return [Scene(view, (line,), last.moves, last.extras, is_result=True)]


def scenes_of(record: GameRecord, seat: int = 0, by_name: bool = False) -> Iterator[Scene]:
    """Yield a recorded game as an onlooker behind `seat` sees it. Seats have numbers or names."""
    narrator, names = None, Names.of_players(record.agents)
    for game in record.steps():
        narrator = narrator or Narrator(
            game, seat, (lambda _: names) if by_name else Names.for_onlooker
        )
        yield from narrator.catch_up()


def by_move(scenes: Sequence[Scene]) -> list[Scene]:
    """Merge each move's scenes into one, for a terminal. Cribbage's show keeps separate scenes."""
    joined, lines = [], tuple[Text, ...]()
    for scene, later in zip(scenes, [*scenes[1:], None], strict=False):
        lines += scene.lines
        if not later or later.moves > scene.moves or (scene.closing and scene.extras.names):
            joined.append(replace(scene, lines=lines))
            lines = ()
    return joined


def _closes(scene: Scene, later: Scene | None) -> bool:
    if scene.event is None or later is None or later.is_result:
        return False
    is_counted = scene.kind in ("crib", "column")
    return is_counted and (later.event is None or later.event.deal > scene.event.deal)


def _why_cleared(events: Sequence[Event], before: Any, after: Any) -> str:
    """Explain a change to the table that no event reports, such as a new deal or a new count."""
    if not events:
        return "A new game begins."
    if events[-1].kind in ("crib", "column"):
        return f"The next {'hand' if events[-1].kind == 'crib' else 'round'} is dealt."
    is_new_count = isinstance(after, View) and before.phase == after.phase == Phase.PEG
    return "A new count starts from 0." if is_new_count and events[0].count > after.count else ""


def _explain(event: Event, gained: int, view: Any) -> str:
    """Give the reasons for an event. Those of a hand or a line are drawn beside its cards."""
    reasons = list(map(reason, event.parts)) if event.kind in ("lay", "last", "heels") else []
    if event.kind == "heels" and not isinstance(view, View):
        reasons = ["the starter is a jack, which adds 2"]
    if event.kind == "go":
        reasons = ["every card left would take the count past 31"]
    if gained < event.points:
        reasons.append(f"of {event.points} points, the first {gained} reached the target")
    words = "; ".join(reasons)
    return words and f"{words[0].upper()}{words[1:]}."
