"""Converts between the three representations of a move.

A *move* is a tuple of cards, or a place for a card. An *action* is its index in the action space.
A *code* is the integer that the Numba rules take. It equals the action, except that in pegging it
can name an exact card, where an action names only a rank.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from functools import lru_cache
from itertools import combinations
from typing import Any

import numpy as np

from crib_env.arrays import Array
from crib_env.cards import from_bits, parse_cards, spell
from crib_env.checks import CribError, IllegalMove, brief
from crib_env.core.cards import lowest_bit, thrown_by
from crib_env.core.cribbage.rules import LAY_RANK, card_laid
from crib_env.core.kernel import array_kernel
from crib_env.views import Move

Options = tuple[tuple[Move, ...], Sequence[int]]
"""A pair of sequences: the legal moves, and the integer that the Numba rules take for each."""


class Moves(ABC):
    """Converts a game's moves to and from integers. A `view` is anything with `legal_moves`."""

    options: Callable[[int], Options]
    """Unpacks the legal moves from the integer that the game's Numba function `choices` returns."""
    read: Callable[[Any], Move]
    """Converts a move that a user gave to the form that `legal_moves` lists."""
    of_key: Callable[[int], Move]
    """Decodes a move that the `keys` method encoded as an integer, for writing a game record."""

    @abstractmethod
    def _action_at(self, view: Any, index: int) -> int:
        """Return the action that makes the move `view.legal_moves[index]`."""

    def keys(self, games: Array, rows: Array, codes: Array) -> Array:
        """Encode the moves about to be made as small integers, decodable without the state."""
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

    Such a game's Numba function `choices` returns a bitmask of the legal actions.
    """

    def __init__(self, by_action: Sequence[Move], read: Callable[[Any], Move]) -> None:
        self.read, self.of_key = read, by_action.__getitem__
        self._actions = {move: action for action, move in enumerate(by_action)}
        # Cache the legal moves: validating a view replays its game, so the same positions recur.
        self.options = lru_cache(maxsize=256)(self._list_options)

    def _list_options(self, choices: int) -> Options:
        actions = [action for action in range(choices.bit_length()) if choices >> action & 1]
        return tuple(map(self.of_key, actions)), actions

    def _action_at(self, view: Any, index: int) -> int:
        return self._actions[view.legal_moves[index]]


@array_kernel
def cards_moved(hands: Array, actions: Array) -> Array:
    """Encode each action's two cards as `52 * lower + higher`. For one card, `lower == higher`."""
    keys = np.empty(len(hands), np.int64)
    for k in range(len(hands)):
        hand, action = hands[k], actions[k]
        cards = thrown_by(hand, action) if action < LAY_RANK else 1 << card_laid(hand, action)
        lower = lowest_bit(cards)
        keys[k] = 52 * lower + (lower if cards == 1 << lower else lowest_bit(cards ^ 1 << lower))
    return keys


class Discards(Moves):
    """Moves that throw two cards of a hand. An action is an index into the list of legal moves."""

    of_key = staticmethod(lambda key: from_bits(1 << key // 52 | 1 << key % 52))

    def options(self, choices: int) -> Options:
        discards = tuple(combinations(from_bits(choices), 2))
        return discards, range(len(discards))

    def read(self, move: Any) -> Move:
        return tuple(sorted(parse_cards(move)))

    def _action_at(self, view: Any, index: int) -> int:
        return index

    def keys(self, games: Array, rows: Array, codes: Array) -> Array:
        return cards_moved(games["hand"][rows], codes)
