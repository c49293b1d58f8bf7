"""The loops that drive many games at once, written once for every game's module."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from types import ModuleType
from typing import Any

import numpy as np

from crib_env.core.cards import lowest_bit, nth, popcount
from crib_env.core.kernel import Array, Struct, array_kernel, kernel
from crib_env.core.pegging import NOBODY
from crib_env.core.rng import FIRST_SEAT, below, derive, fraction, next_random
from crib_env.core.state import CALLER, FIRST_AGENT, FORFEIT, RANDOM, START, SUBSTITUTE

Outputs = tuple[Array, Array, Array, Array]
"""What a step writes for each row: the observation, the mask, the returns so far and the end."""
NO_OUTPUT = (
    np.empty((0, 0), np.float32),
    np.empty((0, 0), bool),
    np.empty((0, 0)),
    np.empty(0, bool),
)


@dataclass(frozen=True)
class Loops:
    step: Callable[[Array, Array, Array, Array, Array, Array, Array], int]
    observe: Callable[[Array, Array, Array, Array, Array], None]
    baseline: Callable[[Array, Array, int, Array], None]


@cache
def loops(rules: ModuleType) -> Loops:
    """The loops for one game. Closing over a module, unlike a function, keeps the disk cache."""

    def step(
        games: Array,
        rows: Array,
        moves: Array,
        observations: Array,
        masks: Array,
        returns: Array,
        ended: Array,
    ) -> int:
        """Make a move in each row and let the baselines answer.

        Rows that end or come back to the caller are written out for its seat, unless the outputs
        are empty. Returns the number of rows that wait for an agent instead.
        """
        waiting = 0
        for k in range(len(rows)):
            row, move = rows[k], moves[k]
            game = games[row]
            player = CALLER
            while True:
                if move == START:
                    game.over = game.forfeited = game.observer = 0
                    rules.init(game)
                elif move == FORFEIT:
                    game.forfeited = 1 << game.to_move
                    game.over, game.to_move = 1, NOBODY
                elif move == SUBSTITUTE:
                    rules.step(game, _random_action(game, rules.legal(game)))
                else:
                    rules.step(game, move)
                player = CALLER if game.over else game.seated[game.to_move, game.phase]
                if player == CALLER:
                    if game.over or not game.skip_forced or popcount(rules.legal(game)) > 1:
                        break
                    move = lowest_bit(rules.legal(game))
                elif player >= FIRST_AGENT or game.logging:  # The log has room for one move.
                    break
                else:
                    move = SUBSTITUTE if player == RANDOM else rules.baseline(game, player)
            if player != CALLER:
                waiting += 1
            elif len(observations):
                _clear(observations[row])
                game.observer = game.observer if game.over else game.to_move
                rules.observe(game, game.observer, observations[row])
                _put_mask(masks[row], 0 if game.over else rules.legal(game))
                for seat in range(returns.shape[1]):
                    returns[row, seat] = rules.returns(game, seat)
                ended[row] = game.over
        return waiting

    def observe(games: Array, rows: Array, seats: Array, observations: Array, masks: Array) -> None:
        """Write what `seats[k]` sees of `games[rows[k]]` into row k of the outputs."""
        for k in range(len(rows)):
            game = games[rows[k]]
            if len(observations):
                _clear(observations[k])
                rules.observe(game, seats[k], observations[k])
            _put_mask(masks[k], rules.legal(game) if game.to_move == seats[k] else 0)

    def baseline(games: Array, rows: Array, player: int, actions: Array) -> None:
        """Write a baseline's action for each row."""
        for k in range(len(rows)):
            game = games[rows[k]]
            if player == RANDOM:
                actions[k] = _random_action(game, rules.legal(game))
            else:
                actions[k] = rules.baseline(game, player)

    def compiled(function: Any) -> Any:
        function.__qualname__ = f"{rules.__name__.rpartition('.')[2]}_{function.__name__}"
        return kernel(function)

    return Loops(compiled(step), compiled(observe), compiled(baseline))


@kernel
def seed_rows(games: Array, rows: Array, key: int, indices: Array) -> None:
    """Give each row the stream with its index."""
    for k in range(len(rows)):
        games[rows[k]].stream = derive(key, indices[k])
        games[rows[k]].started = 0


@kernel
def take_next_keys(games: Array, rows: Array) -> None:
    """Move each row on to the next game of its stream, ready for START."""
    for row in rows:
        game = games[row]
        game.key = derive(game.stream, game.started)
        game.started += 1
        game.serial += 1
        for seat in range(4):
            game.rng_state[seat] = derive(derive(game.key, FIRST_SEAT + seat), 0)


@array_kernel
def pick_for_games(games: Array, rows: Array, purpose: int, choices: int) -> Array:
    """For each row, one of `choices`, fixed by the game's key."""
    picks = np.empty(len(rows), np.int64)
    for k in range(len(rows)):
        picks[k] = below(derive(games[rows[k]].key, purpose), choices)
    return picks


@array_kernel
def draw_fractions(games: Array, rows: Array) -> Array:
    """For each row, a number in [0, 1) from the stream of the seat to move."""
    fractions = np.empty(len(rows))
    for k in range(len(rows)):
        fractions[k] = fraction(next_random(games[rows[k]]))
    return fractions


@array_kernel
def players_to_move(games: Array, rows: Array) -> Array:
    """The id of the player that each row waits for; CALLER where the game is over."""
    players = np.empty(len(rows), np.int64)
    for k in range(len(rows)):
        game = games[rows[k]]
        players[k] = CALLER if game.over else game.seated[game.to_move, game.phase]
    return players


@kernel
def _random_action(game: Struct, legal: int) -> int:
    place = below(next_random(game), popcount(legal))
    return place if legal & (legal + 1) == 0 else nth(legal, place)  # Discards have no gaps.


@kernel
def _clear(observation: Array) -> None:
    for at in range(len(observation)):
        observation[at] = 0


@kernel
def _put_mask(mask: Array, legal: int) -> None:
    for action in range(len(mask)):
        mask[action] = legal >> action & 1
