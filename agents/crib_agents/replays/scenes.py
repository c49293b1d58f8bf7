"""A game as one seat sees it: a row of positions, each with the words that lead up to it."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from rich.text import Text

from crib_agents.replays.narration import describe_event, describe_margin, describe_solitaire_move
from crib_env import Game
from crib_env.arrays import Array
from crib_env.events import Event
from crib_env.game_records import GameRecord
from crib_env.notation import FORFEIT
from crib_env.rendering.html.table import Extras
from crib_env.rendering.seats import Names
from crib_env.rendering.text import marked_cribbage, marked_pegging, marked_text
from crib_env.views import PeggingView, Phase, View

_COUNTED = "hand", "crib", "row", "column"


@dataclass(frozen=True)
class Scene:
    view: Any
    lines: tuple[Text, ...]
    moves: int
    """The number of moves made so far."""
    closing: bool = False
    """A deal is over, and the next scene clears its cards away."""
    extras: Extras = field(default_factory=Extras)
    """The names, the back pegs and the hands counted, which the view does not hold."""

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
            crib = next((event.cards for event in extras.counted if event.kind == "crib"), ())
            return cribbage_picture(self.view, extras.names, extras.back_pegs, crib)
        return picture(self.view)


class Narrator:
    """Follows one game from its start. By default it calls its own seat "You"."""

    def __init__(
        self, game: Game, seat: int, name: Callable[[View], Names] = Names.for_player
    ) -> None:
        self._game, self._seat = game, seat
        self._name = name
        self._view = game.view(seat)
        self._mover, self._told = game.to_move, 0
        self._back_pegs, self._front_pegs = list(game.scores), game.scores

    def catch_up(self) -> list[Scene]:
        """Return the scenes since the last call. Call it at the start and after every move."""
        game, before, mover = self._game, self._view, self._mover or 0
        self._view, self._mover = game.view(self._seat), game.to_move
        events, self._told = game.events[self._told :], len(game.events)
        forfeited = game.moves[-1:] == [FORFEIT]
        if game.players == 1:
            lines = list(describe_solitaire_move(events, game.rules.id))
            lines += [Text("Forfeited: the game counts 0.")] if forfeited else []
            counted = [event for event in events if event.kind in (*_COUNTED, "starter")]
            return [
                Scene(self._view, tuple(lines), len(game.moves), extras=Extras(counted=counted))
            ]
        if forfeited:
            line = Text(f"{self._name(before).seats[mover]} forfeited the game.")
            return [replace(self._scene(self._view, ()), lines=(line,))]
        if game.moves and events[-1].kind == "deal":
            shown = self._scene(_end_of_deal(before, events), events[:-1])
            return [replace(shown, closing=True), self._scene(self._view, events[-1:])]
        if game.over and isinstance(before, PeggingView):
            return [self._scene(_end_of_deal(before, events), events)]
        return [self._scene(self._view, events)]

    def _scene(self, view: View, events: Sequence[Event]) -> Scene:
        for event in events:
            if event.points:
                side = event.seat % len(view.scores)
                self._back_pegs[side], self._front_pegs = self._front_pegs[side], event.scores
        names = self._name(view)
        lines = tuple(describe_event(event, view, names) for event in events)
        if isinstance(view, PeggingView) and self._game.over:
            lines += (describe_margin(view, names),)
        counted = [event for event in events if event.kind in _COUNTED]
        is_first = view.phase == Phase.DISCARD and not any(view.scores)
        extras = Extras(names, tuple(self._back_pegs), counted, self._game.cut if is_first else ())
        return Scene(view, lines, len(self._game.moves), extras=extras)


def scenes_of(record: GameRecord, seat: int = 0, by_name: bool = False) -> Iterator[Scene]:
    """Yield a recorded game as an onlooker behind `seat` sees it. Seats have numbers or names."""
    narrator, names = None, Names.of_players(record.agents)
    for game in record.steps():
        narrator = narrator or Narrator(
            game, seat, (lambda _: names) if by_name else Names.for_onlooker
        )
        yield from narrator.catch_up()


def _end_of_deal(before: View, events: Sequence[Event]) -> View:
    """The table as the last card left it, which the engine clears at once."""
    last = events[0]
    return replace(
        before,
        hand=(),
        plays=(*before.plays, (last.seat, last.cards[0])),
        pile=before.pile + last.cards,
        count=last.count,
        scores=events[-1].scores,
        to_move=None,
        legal_moves=(),
    )
