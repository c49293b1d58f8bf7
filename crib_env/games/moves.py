"""A game's moves, in the three forms that they take.

A *move* is what a view lists: cards, or a place. An *action* is an environment's number for it. A
*code* is what the compiled step takes: the action, except that in cribbage it can name a suit too.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import combinations
from typing import Any

from crib_env.arrays import Array
from crib_env.cards import from_bits, parse_cards
from crib_env.checks import CribError, IllegalMove, brief
from crib_env.core.cribbage.moves import cards_moved
from crib_env.core.kernel import Struct, kernel
from crib_env.views import Move

Options = tuple[tuple[Move, ...], Sequence[int]]
"""Legal moves, and the code of each."""


class Moves(ABC):
    """Converts one game's moves. A view may be anything with `legal_moves`."""

    choices: Callable[[Struct], int]
    """A kernel that packs the mover's choices into an integer, for `options` to read."""

    @abstractmethod
    def options(self, choices: int) -> Options: ...

    @abstractmethod
    def read(self, move: Any) -> Move:
        """Return a move that a user gave, in the form that `legal_moves` lists."""

    @abstractmethod
    def _action_at(self, view: Any, place: int) -> int:
        """Return the action of the move at this place in `view.legal_moves`."""

    @abstractmethod
    def keys(self, games: Array, rows: Array, codes: Array) -> Array:
        """Encode moves that are about to be made, so that `of_key` needs no game to decode them."""

    @abstractmethod
    def of_key(self, key: int) -> Move: ...

    @staticmethod
    def check_turn(view: Any) -> None:
        if not view.legal_moves:
            raise IllegalMove("there is no move to make: the game is over or it is another's turn")

    def place_of(self, view: Any, move: Any) -> int:
        """Return the place in `view.legal_moves` that `move` means, or raise `IllegalMove`."""
        place = 0
        for option in view.legal_moves:
            if option is move:  # The usual case, and comparing cards is slow.
                return place
            place += 1  # noqa: SIM113 (`enumerate` is slower)
        self.check_turn(view)
        try:
            read = self.read(move)
        except CribError as error:
            raise IllegalMove(str(error)) from None
        if read not in view.legal_moves:
            legal = ", ".join(" ".join(map(str, option)) for option in view.legal_moves)
            raise IllegalMove(f"{brief(move)} is not a legal move", legal)
        return view.legal_moves.index(read)

    def legal(self, view: Any, move: Any) -> Move:
        """Return the entry of `view.legal_moves` that `move` means, or raise `IllegalMove`."""
        return view.legal_moves[self.place_of(view, move)]

    def to_action(self, view: Any, move: Any) -> int:
        return self._action_at(view, self.place_of(view, move))

    def to_code(self, view: Any, move: Any) -> int:
        return self.to_action(view, move)

    def actions_of_codes(self, codes: Array) -> Array:
        return codes

    def of_action(self, view: Any, action: int) -> Move:
        for place, move in enumerate(view.legal_moves):
            if self._action_at(view, place) == action:
                return move
        legal = sorted({self.to_action(view, move) for move in view.legal_moves})
        raise IllegalMove(f"action {action} is not legal here; the legal actions are {legal}")


@dataclass
class ListedMoves(Moves):
    """The moves of a game in which an action always means the same: a place, or a rank."""

    by_action: tuple[Move, ...]
    reader: Callable[[Any], Move]
    choices: Callable[[Struct], int]
    """The game's `legal`, which gives a bit for each action."""

    def __post_init__(self) -> None:
        self._actions = {move: action for action, move in enumerate(self.by_action)}
        # Cached, since each replay of a view goes through the same positions again.
        self._options = lru_cache(maxsize=256)(self._list_options)

    def options(self, choices: int) -> Options:
        return self._options(choices)

    def _list_options(self, choices: int) -> Options:
        actions = [action for action in range(choices.bit_length()) if choices >> action & 1]
        return tuple([self.by_action[action] for action in actions]), actions

    def read(self, move: Any) -> Move:
        return self.reader(move)

    def _action_at(self, view: Any, place: int) -> int:
        return self._actions[view.legal_moves[place]]

    def keys(self, games: Array, rows: Array, codes: Array) -> Array:
        return codes

    def of_key(self, key: int) -> Move:
        return self.by_action[key]


@kernel
def _hand(game: Struct) -> int:
    return game.hand


class Discards(Moves):
    """Moves that throw two cards of a hand. An action is a place in the list of legal moves."""

    choices = staticmethod(_hand)

    def options(self, choices: int) -> Options:
        discards = tuple(combinations(from_bits(choices), 2))
        return discards, range(len(discards))

    def read(self, move: Any) -> Move:
        return tuple(sorted(parse_cards(move)))

    def _action_at(self, view: Any, place: int) -> int:
        return place

    def keys(self, games: Array, rows: Array, codes: Array) -> Array:
        return cards_moved(games["hand"][rows], codes)

    def of_key(self, key: int) -> Move:
        return from_bits(key)
