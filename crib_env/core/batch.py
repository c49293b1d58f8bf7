"""The compiled functions that drive one game or many, written once for every game's module."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from types import ModuleType
from typing import Any

import numpy as np

from crib_env.arrays import Array
from crib_env.core import state
from crib_env.core.cards import lowest_bit, nth, popcount, put_flags
from crib_env.core.instructions import fetch_add, prefetch
from crib_env.core.kernel import Struct, array_kernel, kernel
from crib_env.core.pegging import NOBODY
from crib_env.core.rng import FIRST_SEAT, LINEUP, below, derive, fraction, next_random
from crib_env.core.state import CALLER, FIRST_AGENT, FORFEIT, LOOK, RANDOM, START, SUBSTITUTE

CHUNK = 32
"""The number of games that a thread claims at a time, when several threads step a batch."""
_HOT_BYTES = 896
"""How many bytes of a game's state to prefetch. The event log after them is seldom used."""
_GAMES_IN_CACHE = 2048
"""With this many games or fewer, the observations fit in the CPU cache and are not prefetched."""
_TOLERANCE = 1e-4
Turn = tuple[int, int, int]
"""Whose turn it is: (agent id, or CALLER for the learner; seat; the game's serial number)."""


@dataclass(frozen=True)
class Loops:
    step: Callable[[Array, Array, Array], int]
    step_one: Callable[[Array, int, int], Turn]
    step_episodes: Callable[..., int]
    observe: Callable[[Array, Array, Array, int, Array, Array], None]
    baseline: Callable[[Array, Array, int, Array], None]
    move: Callable[[Array, int], tuple[int, int, int]]
    resample: Callable[[Array, int, int, int], None]
    expand: Callable[[Array, Array, int, Array, Array], bool]


@cache
def loops(rules: ModuleType) -> Loops:
    """Compile the loops for one game. `rules` is a module, so Numba can cache them on disk."""

    def compiled(function: Any) -> Any:
        function.__qualname__ = f"{rules.__name__.rpartition('.')[2]}_{function.__name__}"
        return kernel(function)

    @compiled
    def play(game: Struct, move: int) -> bool:
        """Make a move, then the baselines' replies. Return whether Python must ask an agent."""
        while True:
            if move == START:
                game.over = game.forfeited = game.observer = 0
                rules.init(game)
            elif move == FORFEIT:
                game.forfeited = 1 << game.to_move
                game.over, game.to_move = 1, NOBODY
            else:
                if move == SUBSTITUTE:
                    move = _random_action(game, rules.legal(game))
                rules.step(game, move)
            if game.over:
                return False
            player = game.seated[game.to_move, game.phase]
            if player == CALLER or player >= FIRST_AGENT:
                skips = game.skip_forced >> min(player + 1, 63) & 1
                legal = rules.legal(game) if skips and (player == CALLER or not game.logging) else 0
                if popcount(legal) != 1:
                    return player != CALLER
                move = lowest_bit(legal)
            elif 0 < game.logging <= game.n_events:  # Stop, so that Python can read the events.
                return True
            else:
                move = SUBSTITUTE if player == RANDOM else rules.baseline(game, player)

    @compiled
    def step(games: Array, rows: Array, moves: Array) -> int:
        """Play a move in each row. Returns the number of rows that then wait for an agent."""
        waiting = 0
        for k in range(len(rows)):
            waiting += play(games[rows[k]], moves[k])
        return waiting

    @compiled
    def step_one(games: Array, row: int, move: int) -> Turn:
        play(games[row], move)
        return turn(games, row)

    @compiled
    def step_episodes(
        leave: int,
        games: Array,
        rows: Array,
        moves: Array,
        observations: Array,
        kind: int,
        taken: Array,
        masks: Array,
        ended: Array,
        observers: Array,
        returns: Array,
        rewards: Array,
        movers_rewards: Array,
    ) -> int:
        """Step the games in `rows`. Write the outputs of those that end or wait for the learner.

        Several threads may run this at once: each claims rows by advancing the counter `taken[0]`,
        and stops when only `leave` rows are unclaimed. A row flagged in `ended` starts a new game,
        and any points scored before the learner's first move go into that move's reward.
        """
        waiting = 0
        while taken[0] + leave < len(rows):
            first = fetch_add(taken, CHUNK)
            for k in range(first, min(first + CHUNK, len(rows))):
                row = rows[k]
                game = games[row]
                if k + 2 < len(rows):  # Prefetch the game two places ahead into the CPU cache.
                    prefetch(games, rows[k + 2], _HOT_BYTES)
                    if len(games) > _GAMES_IN_CACHE:
                        prefetch(observations, rows[k + 2], observations.strides[0])
                if play(game, moves[k]):
                    waiting += 1
                    continue
                for seat in range(returns.shape[1]):
                    if ended[row]:
                        returns[row, seat] = 0
                    else:
                        total = rules.returns(game, seat)
                        rewards[row, seat], returns[row, seat] = total - returns[row, seat], total
                if not ended[row]:
                    movers_rewards[row] = rewards[row, game.observer]
                ended[row] = game.over
                observers[row] = game.observer = game.observer if game.over else game.to_move
                _clear(observations[row])
                rules.observe(game, game.observer, kind, observations[row])
                put_flags(masks[row], 0, masks.shape[1], 0 if game.over else rules.legal(game))
        return waiting

    @compiled
    def observe(
        games: Array, rows: Array, seats: Array, kind: int, observations: Array, masks: Array
    ) -> None:
        """Write what `seats[k]` sees of `games[rows[k]]` into row k of the outputs."""
        for k in range(len(rows)):
            game = games[rows[k]]
            if len(observations):
                _clear(observations[k])
                rules.observe(game, seats[k], kind, observations[k])
            legal = rules.legal(game) if game.to_move == seats[k] else 0
            put_flags(masks[k], 0, masks.shape[1], legal)

    @compiled
    def baseline(games: Array, rows: Array, player: int, actions: Array) -> None:
        """Write a baseline's action for each row."""
        for k in range(len(rows)):
            game = games[rows[k]]
            if player == RANDOM:
                actions[k] = _random_action(game, rules.legal(game))
            else:
                actions[k] = rules.baseline(game, player)

    @compiled
    def move(games: Array, code: int) -> tuple[int, int, int]:
        """Make one move in a single game, with no reply by a baseline.

        Calls from Python are slow, so return all that the next move needs: the seat to move, its
        legal moves packed by `rules.choices` (0 at the end), and the event log's size in bytes.
        """
        game = games[0]
        game.n_events = 0
        if code == START:
            game.over = game.forfeited = 0
            rules.init(game)
        elif code != LOOK:
            rules.step(game, code)
        written = game.n_events * game.events.strides[0]
        return game.to_move, 0 if game.over else rules.choices(game), written

    @compiled
    def resample(games: Array, seat: int, key: int, first: int) -> None:
        """Redraw the cards hidden from `seat`. Game k is reseeded by `derive(key, first + k)`."""
        for row in range(len(games)):
            game, draw = games[row], derive(key, first + row)
            rules.resample(game, seat, derive(draw, 4))
            game.serial = first + row
            for player in range(4):
                game.rng_state[player] = derive(draw, player)

    @compiled
    def expand(games: Array, given: Array, raw_size: int, features: Array, compact: Array) -> bool:
        """Compute `features` and `compact`, which must be zeroed, from raw observations alone.

        A game state is rebuilt from each row of `given`. Return False if observing that state does
        not reproduce the row, which means that the row was not a real observation.
        """
        game = games[0]
        for row in range(len(given)):
            for value in given[row]:
                if not 0 <= value <= 1:
                    return False
            if not rules.restore(game, given[row]):
                return False
            rules.observe(game, 0, state.WITH_LOOKAHEAD, features[row])
            for at in range(given.shape[1]):
                # Accept 0 for a derived feature, since all of them are 0 once a game is over.
                is_shown = at < raw_size or given[row, at] != 0
                if is_shown and abs(given[row, at] - features[row, at]) > _TOLERANCE:
                    return False
            rules.observe(game, 0, state.COMPACT, compact[row])
        return True

    return Loops(step, step_one, step_episodes, observe, baseline, move, resample, expand)


@kernel
def seed_rows(games: Array, rows: Array, key: int, indices: Array) -> None:
    """Seed the sequence of games in row `rows[k]` with `derive(key, indices[k])`."""
    for k in range(len(rows)):
        games[rows[k]].stream = derive(key, indices[k])
        games[rows[k]].started = 0


@kernel
def take_next_keys(games: Array, rows: Array, lineups: Array) -> None:
    """Give each row the seed (`key`) of its next game. The move START then begins that game.

    `lineups` lists the possible seatings of players. If there are any, each game draws one.
    """
    for k in range(len(rows)):
        game = games[rows[k]]
        game.key = derive(game.stream, game.started)
        game.started += 1
        game.serial += 1
        for seat in range(4):
            game.rng_state[seat] = derive(derive(game.key, FIRST_SEAT + seat), 0)
        if len(lineups):
            lineup = below(derive(game.key, LINEUP), len(lineups))
            for seat in range(4):
                for phase in range(2):
                    game.seated[seat, phase] = lineups[lineup, seat, phase]


@kernel
def check_moves(
    rows: Array, moves: Array, masks: Array, ended: Array, starting: Array
) -> tuple[int, int]:
    """For each row whose game has ended, set its move to START and add the row to `starting`.

    Return the number of those rows, and the number of illegal moves.
    """
    starts = illegal = 0
    for k in range(len(rows)):
        if ended[rows[k]]:
            moves[k], starting[starts] = START, rows[k]
            starts += 1
        elif not (0 <= moves[k] < masks.shape[1] and masks[rows[k], moves[k]]):
            illegal += 1
    return starts, illegal


@array_kernel
def pick_for_games(games: Array, rows: Array, purpose: int, choices: int) -> Array:
    """Return a random integer below `choices` for each row, fixed by game seed and `purpose`."""
    picks = np.empty(len(rows), np.int64)
    for k in range(len(rows)):
        picks[k] = below(derive(games[rows[k]].key, purpose), choices)
    return picks


@array_kernel
def draw_fractions(games: Array, rows: Array) -> Array:
    """Draw a number in [0, 1) for each row, from the random generator of the seat to move."""
    fractions = np.empty(len(rows))
    for k in range(len(rows)):
        fractions[k] = fraction(next_random(games[rows[k]]))
    return fractions


@kernel
def turn(games: Array, row: int) -> Turn:
    game = games[row]
    return CALLER if game.over else game.seated[game.to_move, game.phase], game.to_move, game.serial


@array_kernel
def players_to_move(games: Array, rows: Array) -> Array:
    players = np.empty(len(rows), np.int64)
    for k in range(len(rows)):
        players[k] = turn(games, rows[k])[0]
    return players


@kernel
def _random_action(game: Struct, legal: int) -> int:
    place = below(next_random(game), popcount(legal))
    # If the legal actions are 0, 1, 2, ... with no gaps, as discards are, `place` is the action.
    return place if legal & (legal + 1) == 0 else nth(legal, place)


@kernel
def _clear(observation: Array) -> None:
    for at in range(len(observation)):
        observation[at] = 0
