"""A game as one seat sees it: a row of positions, each with the words that lead up to it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from rich.text import Text

from crib_cli.interactive.narration import describe_event, describe_margin, describe_solitaire_move
from crib_env import Game
from crib_env.arrays import Array
from crib_env.events import Event
from crib_env.game_records import GameRecord
from crib_env.games import rules_of
from crib_env.notation import FORFEIT
from crib_env.rendering.seats import Names
from crib_env.rendering.text import marked_cribbage, marked_pegging, marked_text
from crib_env.views import PeggingView, View


@dataclass(frozen=True)
class Scene:
    view: Any
    lines: tuple[Text, ...]
    moves: int
    """How many have been made."""
    closing: bool = False
    """A deal is over, and the next scene clears its cards away."""

    def text(self) -> Text:
        return marked_text(self.view)

    def picture(self) -> Array:
        return rules_of(self.view).picture(self.view)


@dataclass(frozen=True, kw_only=True)
class CribbageScene(Scene):
    names: Names
    back_pegs: tuple[int, ...]

    def text(self) -> Text:
        return marked_cribbage(self.view, self.names, self.back_pegs)

    def picture(self) -> Array:
        from crib_env.rendering.pictures import cribbage_picture

        return cribbage_picture(self.view, self.names, self.back_pegs)


@dataclass(frozen=True, kw_only=True)
class PeggingScene(Scene):
    names: Names

    def text(self) -> Text:
        return marked_pegging(self.view, self.names)

    def picture(self) -> Array:
        from crib_env.rendering.pictures import pegging_picture

        return pegging_picture(self.view, self.names)


class Narrator:
    """Follows one game from its start. `onlooker` numbers the seats instead of saying "You"."""

    def __init__(self, game: Game, seat: int, onlooker: bool = False) -> None:
        self._game, self._seat = game, seat
        self._name = Names.for_onlooker if onlooker else Names.for_player
        self._view = game.view(seat)
        self._mover, self._told = game.to_move, 0
        self._back_pegs, self._front_pegs = list(game.scores), game.scores

    def catch_up(self) -> list[Scene]:
        """What is new. Call it at the start and after every move."""
        game, before, mover = self._game, self._view, self._mover or 0
        self._view, self._mover = game.view(self._seat), game.to_move
        events, self._told = game.events[self._told :], len(game.events)
        forfeited = game.moves[-1:] == [FORFEIT]
        if game.players == 1:
            lines = list(describe_solitaire_move(events, game.rules.id))
            lines += [Text("Forfeited: the game counts 0.")] if forfeited else []
            return [Scene(self._view, tuple(lines), len(game.moves))]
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
        moves, back_pegs = len(self._game.moves), tuple(self._back_pegs)
        if isinstance(view, PeggingView):
            result = (describe_margin(view, names),) if self._game.over else ()
            return PeggingScene(view, lines + result, moves, names=names)
        return CribbageScene(view, lines, moves, names=names, back_pegs=back_pegs)


def scenes_of(record: GameRecord, seat: int = 0) -> Iterator[Scene]:
    """A recorded game, as an onlooker behind `seat` sees it."""
    narrator = None
    for game in record.steps():
        narrator = narrator or Narrator(game, seat, onlooker=True)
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
