"""A game's moves, in the three forms that they take.

A *move* is what a view lists: cards, or where to put a card. An *action* is an environment's number
for it. A *code* is what the compiled step takes: the action, but in cribbage it can name a suit.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from functools import lru_cache
from itertools import combinations
from typing import Any

from crib_env.arrays import Array
from crib_env.cards import from_bits, parse_cards, spell
from crib_env.checks import CribError, IllegalMove, brief
from crib_env.core.cribbage.moves import cards_moved
from crib_env.core.kernel import Struct, kernel
from crib_env.views import Move

Options = tuple[tuple[Move, ...], Sequence[int]]
"""Legal moves, and the code of each."""


class Moves(ABC):
    """Converts one game's moves between their forms. A `view` is anything with `legal_moves`."""

    choices: Callable[[Struct], int]
    """A kernel that packs the legal moves of a state into an integer."""
    options: Callable[[int], Options]
    """Unpacks the integer that `choices` returns."""
    read: Callable[[Any], Move]
    """Converts a move that a user gave to the form that `legal_moves` lists."""
    of_key: Callable[[int], Move]
    """Decodes one of the integers that `keys` returns."""

    @abstractmethod
    def _action_at(self, view: Any, index: int) -> int:
        """Return the action that makes the move `view.legal_moves[index]`."""

    def keys(self, games: Array, rows: Array, codes: Array) -> Array:
        """Give each move about to be made an integer, which `of_key` can decode with no game."""
        return codes

    @staticmethod
    def check_turn(view: Any) -> None:
        if not view.legal_moves:
            raise IllegalMove("there is no move to make: the game is over or it is another's turn")

    def index_of(self, view: Any, move: Any) -> int:
        """Return the index in `view.legal_moves` that `move` means, or raise `IllegalMove`."""
        index = 0
        for option in view.legal_moves:
            if option is move:  # Try identity first, since comparing cards is slow.
                return index
            index += 1  # noqa: SIM113 (`enumerate` is slower)
        self.check_turn(view)
        try:
            read = self.read(move)
        except CribError as error:
            raise IllegalMove(str(error)) from None
        if read not in view.legal_moves:
            legal = ", ".join(map(spell, view.legal_moves))
            raise IllegalMove(f"{brief(move)} is not a legal move", legal)
        return view.legal_moves.index(read)

    def legal(self, view: Any, move: Any) -> Move:
        """Return the entry of `view.legal_moves` that `move` means, or raise `IllegalMove`."""
        return view.legal_moves[self.index_of(view, move)]

    def to_action(self, view: Any, move: Any) -> int:
        return self._action_at(view, self.index_of(view, move))

    def to_code(self, view: Any, move: Any) -> int:
        return self.to_action(view, move)

    def actions_of_codes(self, codes: Array) -> Array:
        return codes

    def of_action(self, view: Any, action: int) -> Move:
        for index, move in enumerate(view.legal_moves):
            if self._action_at(view, index) == action:
                return move
        legal = sorted({self.to_action(view, move) for move in view.legal_moves})
        raise IllegalMove(f"action {action} is not legal here; the legal actions are {legal}")


class ListedMoves(Moves):
    """The moves of a game in which each action always means the same position or rank.

    `legal` is the game's kernel that returns a bit for each legal action.
    """

    def __init__(
        self, by_action: Sequence[Move], read: Callable[[Any], Move], legal: Callable[[Struct], int]
    ) -> None:
        self.read, self.choices, self.of_key = read, legal, by_action.__getitem__
        self._actions = {move: action for action, move in enumerate(by_action)}
        # Cached, since each replay of a view goes through the same positions again.
        self.options = lru_cache(maxsize=256)(self._list_options)

    def _list_options(self, choices: int) -> Options:
        actions = [action for action in range(choices.bit_length()) if choices >> action & 1]
        return tuple(map(self.of_key, actions)), actions

    def _action_at(self, view: Any, index: int) -> int:
        return self._actions[view.legal_moves[index]]


@kernel
def _hand(game: Struct) -> int:
    return game.hand


class Discards(Moves):
    """Moves that throw two cards of a hand. An action is an index into the list of legal moves."""

    choices = staticmethod(_hand)
    of_key = staticmethod(from_bits)

    def options(self, choices: int) -> Options:
        discards = tuple(combinations(from_bits(choices), 2))
        return discards, range(len(discards))

    def read(self, move: Any) -> Move:
        return tuple(sorted(parse_cards(move)))

    def _action_at(self, view: Any, index: int) -> int:
        return index

    def keys(self, games: Array, rows: Array, codes: Array) -> Array:
        return cards_moved(games["hand"][rows], codes)
