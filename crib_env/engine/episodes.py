"""A batch of episodes for one learner. Each RL library's environment is a thin adapter over it."""

from collections.abc import Callable, Iterator, Mapping, Sequence, Set
from dataclasses import fields
from functools import cached_property, partial
from typing import Any

import numpy as np

from crib_env.arrays import Array
from crib_env.checks import (
    CribError,
    brief,
    check_choice,
    check_flag,
    check_int,
    check_list,
    unknown,
)
from crib_env.core.batch import check_moves
from crib_env.core.kernel import direct
from crib_env.core.pegging import NOBODY, as_two_player
from crib_env.core.state import CALLER, START
from crib_env.engine.batch import GameBatch
from crib_env.engine.illegal_actions import IllegalActionRule
from crib_env.engine.threads import MAX_THREADS, Threads
from crib_env.games import OBSERVATIONS, rules_class
from crib_env.games.set_up import SetUp
from crib_env.memory import check_memory
from crib_env.players.agent_file import NetworkAgent
from crib_env.players.specs import Spec, resolve

MAX_BATCH = 1 << 20
_COMMON = ("observation", "illegal_action", "reward", "skip_forced", "num_threads")
_SEATING = ("opponent", "partner", "phase", "delegate")
SELF = "self"
"""The value of `opponent` with which the caller plays every seat."""
_OPPONENT = -2  # Marks the opponent's seats in `_lineup`, since each game may draw a different one.
_MAX_SKIPS = 1000
_ROWS_A_THREAD = 256  # With fewer games per thread, waking a thread takes longer than it saves.
# NumPy allocates faster from a dtype than from the type np.float32.
_FLOAT32 = np.dtype(np.float32)


class UnexpectedArgument(CribError, TypeError):
    """An unknown keyword argument. TorchRL checks for Python's wording, so the message uses it."""


class Episodes:
    """A batch of games in which a learner plays seat 0, or every seat if the opponent is SELF.

    Each game is one row of the arrays `masks`, `ended`, `observers`, `returns` and `rewards`.
    Every `reset` or `step` overwrites those arrays, so adapters hand out copies. Observations are
    returned in a new array, unless `out` is given.
    """

    def __init__(
        self,
        env_id: str,
        n: int,
        observation: str = "raw",
        illegal_action: str | None = None,
        skip_forced: bool = False,
        num_threads: int = 1,
        **arguments: Any,
    ) -> None:
        game = rules_class(env_id)
        own = [field.name for field in fields(game)]
        self.rules = game(**{k: v for k, v in arguments.items() if k in own})
        self.every_seat = _is_self(arguments.get("opponent"))
        if self.every_seat and self.rules.seats == 1:
            raise CribError(f"{game.id} is a solitaire: it has one seat, and no self-play")
        seating = _SEATING if self.rules.seats > 1 else ()
        self.argument_names = tuple(dict.fromkeys([*own, *_COMMON, *seating]))
        for name in arguments:
            if name not in self.argument_names:
                cause = unknown(f"{game.id} argument", name, self.argument_names)
                raise UnexpectedArgument(f"unexpected keyword argument {brief(name)}: {cause}")
        self.observation = check_choice("observation", observation, OBSERVATIONS)
        self._illegal_actions = IllegalActionRule(illegal_action)
        self.n = n = check_int("the number of environments", n, 1, MAX_BATCH)
        self.num_threads = check_int("num_threads", num_threads, 1, MAX_THREADS)
        self._threads = Threads(self.num_threads)
        self.observation_size = self.rules.observations.sizes[observation]
        self._shape = n, self.observation_size
        # Allow for the states and two batches of observations: a learner holds the old and the new.
        size = n * (self.rules.core.STATE.itemsize + 2 * _FLOAT32.itemsize * self.observation_size)
        check_memory(f"a batch of {n:,} games", size, "use fewer environments")
        self.batch = GameBatch(self.rules, n)
        self.batch.games["skip_forced"] = self.skips_forced = check_flag("skip_forced", skip_forced)
        if "reward" in arguments and "reward" not in own:
            reward = check_choice("reward", arguments["reward"], ("points", "expected"))
            self.batch.games["expected"] = reward == "expected"
        self.masks = np.zeros((n, self.rules.n_actions), np.bool_)
        self.ended = np.ones(n, np.bool_)
        self.observers = np.zeros(n, np.int64)
        """For each game, the seat that its current observation is for."""
        self.returns = np.zeros((n, self.rules.seats if self.every_seat else 1))
        """The total reward so far in each game, with a column for each seat the learner plays."""
        self.rewards = np.zeros_like(self.returns)
        """Each game's reward for the last step, with a column for each seat the learner plays."""
        self.running = False
        self._movers_rewards = np.zeros(n)
        self._rows_taken = np.zeros(1, np.int64)
        self._starting = np.zeros(n, np.int64)
        self._seeded = False
        self._lineup = np.full((4, 2), CALLER)
        """The id of the player for each seat and phase."""
        self.phase: str | None = None
        self.delegate: Spec | None = None
        """The agent that plays the other phase, if the learner plays only `phase`."""
        given = {name: arguments[name] for name in seating if name in arguments}
        if seating and not self.every_seat:
            self._arrange(**given)
        elif extra := [name for name in _SEATING[1:] if given.get(name) is not None]:
            raise CribError(
                f'opponent="self" plays every seat in every phase; leave out {extra[0]}'
            )

    def _arrange(
        self,
        opponent: Spec | Sequence[Spec] = "heuristic",
        partner: Spec | None = None,
        phase: str | None = None,
        delegate: Spec | None = None,
    ) -> None:
        self._lineup[1:] = _OPPONENT
        if partner is not None:
            if self.rules.seats != 4:
                raise CribError("partner needs players=4, where opposite seats play together")
            self._lineup[2] = self._register(partner)
        if phase is not None:
            if len(self.rules.phases) == 1:
                raise CribError(f"{self.rules.id} has only one phase; leave out phase")
            other = 1 - self.rules.phases.index(check_choice("phase", phase, self.rules.phases))
            spec = "heuristic" if delegate is None else delegate
            agent = resolve(spec, self.rules)
            # Store the loaded network, not its path: the file may change before `crib export` runs.
            self.phase, self.delegate = phase, agent if isinstance(agent, NetworkAgent) else spec
            self._lineup[0, other] = self.batch.seating.register(agent)
        elif delegate is not None:
            raise CribError('delegate plays the other phase, so it needs phase="discard" or "peg"')
        self.set_opponent(opponent)

    def _register(self, spec: Spec) -> int:
        return self.batch.seating.register(resolve(spec, self.rules))

    def set_opponent(self, opponent: Spec | Sequence[Spec]) -> None:
        """Set the opponent for future games. Given a list, each game picks an opponent from it."""
        if self.rules.seats == 1:
            raise CribError(f"{self.rules.id} is a solitaire and has no opponent")
        several = isinstance(opponent, list | tuple | Set | Mapping | Iterator | np.ndarray)
        specs: Any = check_list("opponent", opponent, "a list") if several else [opponent]
        if self.every_seat or any(map(_is_self, specs)):
            raise CribError(
                'opponent="self" stands alone and cannot be changed; make a new environment'
            )
        if not specs:
            raise CribError("the list of opponents is empty; give at least one")
        ids = np.array([self._register(spec) for spec in specs], np.int64)
        self.batch.lineups = np.where(self._lineup == _OPPONENT, ids[:, None, None], self._lineup)
        in_use = np.union1d(self.batch.lineups, self.batch.games["seated"])
        self.batch.seating.keep_only(set(in_use.tolist()))

    def reset(
        self, seed: int | None = None, set_up: SetUp | None = None, out: Array | None = None
    ) -> Array:
        """Start a new game in every row. Without a seed, the random number streams carry on."""
        observations = self._output(out)
        if seed is not None or not self._seeded:
            self.batch.seed(seed)
            self._seeded = True
        self.rewards.fill(0)
        self.restart(self.batch.rows, observations, set_up)
        return observations

    def restart(self, rows: Array, observations: Array, set_up: SetUp | None = None) -> None:
        """Start the next game in some rows, and write their first observations."""
        rows, observations = np.ascontiguousarray(rows, np.int64), self._output(observations)
        # The deals given to `reset` are loaded one at a time, between steps. With these two options
        # a whole deal can pass within one step, so the next deal would be loaded too late.
        if self.phase == "peg" and self.skips_forced and set_up and len(set_up.deals) > 1:
            raise CribError('with phase="peg" and skip_forced, reset can fix only the first deal')
        # If another agent discards or pegs for the learner, or forced moves are made for it, a game
        # can end before the learner has moved. The next game then takes its place.
        for _ in range(_MAX_SKIPS):
            self.ended[rows] = True
            self.batch.shuffle(rows, set_up)
            self._play(rows, np.full(len(rows), START), observations)
            rows = rows[self.ended[rows]]
            if not len(rows):
                return
        self.running = False
        raise CribError("with these options the game always ends before the learner's first move")

    def step(
        self, actions: Any, rows: Array | None = None, out: Array | None = None
    ) -> tuple[Array, Array, Array]:
        """Step `rows`, by default all. Return observations, rewards and illegal-action flags.

        A row whose game has ended ignores its action and starts its next game. For a row that is
        not in `rows`, the action is ignored and no observation is written.
        """
        observations, actions = self._output(out), read_actions(actions, self.n)
        if rows is None:
            rows = self.batch.rows
        else:
            rows, actions = np.ascontiguousarray(rows, np.int64), actions[rows]
        moves, illegal = actions.astype(np.int64), np.zeros(self.n, np.bool_)
        starts, mistakes = check_moves(rows, moves, self.masks, self.ended, self._starting)
        if mistakes:
            illegal[self._replace_illegal(rows, actions, moves)] = True
        self.rewards.fill(0)
        self._movers_rewards.fill(0)
        if starts:
            self.batch.shuffle(starting := self._starting[:starts])
        self._play(rows, moves, observations)
        if starts and (self.phase or self.skips_forced) and self.ended[starting].any():
            self.restart(starting[self.ended[starting]], observations)
        return observations, self._movers_rewards.copy(), illegal

    def observe(self) -> Array:
        """Return every row's present observation."""
        games, rows = self.batch.games, self.batch.rows
        return self.rules.observations.of(games, rows, self.observation, self.observers)[0]

    def result_columns(self, rows: Array, seat: int = NOBODY) -> dict[str, Array]:
        """Return the final `info` of `rows` as arrays, for `seat` or by default the learner."""
        return self.rules.results(self.batch.games, rows, seat)

    def results(self, rows: Array, seat: int = NOBODY) -> list[dict[str, Any]]:
        """Return a final `info` dict, of plain Python values, for each of the finished `rows`."""
        columns = {
            name: list(map(tuple, column.tolist())) if column.ndim > 1 else column.tolist()
            for name, column in self.result_columns(rows, seat).items()
        }
        return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]

    def padded_results(self) -> dict[str, Array]:
        """Return the final `info` as arrays over all rows, with zeros for unfinished games."""
        padded, (rows,) = {}, self.ended.nonzero()
        for name, column in self.result_columns(rows).items():
            padded[name] = np.zeros((self.n, *column.shape[1:]), column.dtype)
            padded[name][rows] = column
        return padded

    def hidden_states(self) -> Array:
        return self.rules.hidden_states(self.batch.games)

    def view(self, row: int = 0) -> Any:
        game = self.batch.games[check_int("the row", row, 0, self.n - 1)]
        return self.rules.view(game, int(game["observer"]))

    def close(self) -> None:
        """Stop the agents' subprocesses and the worker threads. They restart when next needed."""
        self.batch.seating.close()
        self._threads.close()

    def arrays(self) -> dict[str, Array]:
        """Return the games' live state arrays, to copy for saving or overwrite for restoring."""
        shown = {"masks": self.masks, "ended": self.ended, "observers": self.observers}
        return shown | {"games": self.batch.games.view(np.uint8), "returns": self.returns}

    def __getstate__(self) -> dict[str, Any]:
        """Leave out the cached properties: compiled code and array views cannot be pickled."""
        return {name: value for name, value in vars(self).items() if not hasattr(type(self), name)}

    def _play(self, rows: Array, moves: Array, observations: Array) -> None:
        self.running = False  # It stays False if an opponent raises and leaves a step half done.
        self.batch.step(rows, moves, partial(self._step_rows, observations))
        self.running = True

    def _step_rows(self, observations: Array, games: Array, rows: Array, moves: Array) -> int:
        step, last = self._compiled_step
        self._rows_taken[0] = 0
        if self.num_threads == 1 or (threads := len(rows) // _ROWS_A_THREAD) < 2:
            return step(0, games, rows, moves, observations, *last)
        # Give each thread the same rows at every step, so that they stay in its core's cache. Pad
        # each thread's progress counter, `taken`, so that no two counters share a cache line.
        kind, _, *outputs = last
        size, parts = -(-len(rows) // min(threads, self.num_threads)), []
        for first in range(0, len(rows), size):
            own, taken = slice(first, first + size), np.zeros(16, np.int64)
            parts.append((games, rows[own], moves[own], observations, kind, taken, *outputs))
        return self._threads.call(step, parts)

    @cached_property
    def _compiled_step(self) -> tuple[Callable[..., int], tuple[Any, ...]]:
        """The compiled `step_episodes`, and its last arguments, which never change."""
        shown = self.masks, self.ended, self.observers, self.returns, self.rewards
        last = OBSERVATIONS.index(self.observation), self._rows_taken, *shown, self._movers_rewards
        games = as_two_player(self.batch.games) if self.rules.seats == 2 else self.batch.games
        inputs = games, self.batch.rows, self.batch.rows, np.empty((1, 1), _FLOAT32)
        leave = 0  # A dummy argument, like `inputs`: `direct` needs only the arguments' types.
        return direct(self.rules.loops.step_episodes, leave, *inputs, *last), last

    def _output(self, out: Array | None) -> Array:
        """Check the caller's array for the observations, or make a new one."""
        if out is None:
            return np.empty(self._shape, _FLOAT32)
        fits = isinstance(out, np.ndarray) and out.shape == self._shape and out.dtype == _FLOAT32
        if not (fits and out.flags.carray):
            raise CribError(
                f"out must be a writable, C-contiguous float32 array of shape {self._shape}"
            )
        return out

    def _replace_illegal(self, rows: Array, actions: Array, moves: Array) -> Array:
        """Return the rows with illegal moves, each replaced by SUBSTITUTE or FORFEIT, or raise."""
        live = np.flatnonzero(~self.ended[rows])
        for extreme in (actions[live].min(), actions[live].max()):
            check_int("an action", int(extreme), 0, self.rules.n_actions - 1)
        wrong = live[~self.masks[rows[live], moves[live]]]
        row, action = rows[wrong[0]], moves[wrong[0]]
        moves[wrong] = self._illegal_actions.replace(action, self.masks[row], f" in game {row}")
        return rows[wrong]


def read_actions(actions: Any, n: int) -> Array:
    """Check that `actions` are `n` integers, and return them as an array."""
    try:
        array = np.asarray(actions)
    except (TypeError, ValueError):
        array = np.empty(0)
    if array.dtype.kind not in "iu" or array.shape != (n,):
        raise CribError(f"actions must be {n} integers, one a game, not {brief(actions)}")
    return array


def _is_self(opponent: object) -> bool:
    return isinstance(opponent, str) and opponent.strip().lower() == SELF
