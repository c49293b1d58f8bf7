"""A batch of one game, which is stepped without the overhead of NumPy's array operations."""

from collections.abc import Callable, Sequence
from functools import cached_property, partial
from typing import Any

import numpy as np

from crib_env.arrays import Array
from crib_env.checks import check_int
from crib_env.core.batch import Turn, turn
from crib_env.core.kernel import bound
from crib_env.core.state import CALLER
from crib_env.engine.episodes import Episodes
from crib_env.players.specs import Spec


class OneEpisode(Episodes):
    def __init__(self, env_id: str, **arguments: Any) -> None:
        super().__init__(env_id, 1, **arguments)
        self._observation = np.empty(self._shape, np.float32)

    def set_opponent(self, opponent: Spec | Sequence[Spec]) -> None:
        super().set_opponent(opponent)
        # Do not call an opponent that has only one legal move. Batches of several games still do,
        # as skipping would regroup a network's inputs, and so change its floating-point rounding.
        self.batch.games["skip_forced"] = self.skips_forced | self.batch.seating.forced_move_bits

    def step_one(self, action: Any) -> tuple[Array, Array, float, bool, bool]:
        """Play an action. Return (observation, int8 mask, reward, terminated, was it illegal)."""
        play, code, rows_taken, observation, mask, allowed, reward, ended = self._bound
        if type(action) is not int or not 0 <= action < len(allowed):
            action = check_int("an action", action, 0, len(allowed) - 1)
        illegal, batch = not allowed[action], self.batch
        move = self._illegal_actions.replace(action, mask) if illegal else action
        code[0], rows_taken[0] = move, 0
        needs_python = batch.set_ups or batch.seating.logs
        if needs_python or play():
            self.running = False  # If an opponent raises an error, a reset will be needed.
            step, waiting = self._for_agents
            if needs_python:
                batch.step_alone(0, move, step)
            else:
                batch.seating.play_alone(batch.games, 0, waiting(), step)
            self.running = True
        return observation.copy(), mask.copy(), reward[0], ended[0], illegal

    def _play(self, rows: Array, moves: Array, observations: Array) -> None:
        self.running = False
        self.batch.step_alone(0, moves.item(), self._for_agents[0])
        self.running, observations[...] = True, self._observation

    @cached_property
    def _bound(self) -> tuple[Any, ...]:
        """The compiled step function with its arguments bound, and memoryviews of its arrays."""
        loop, last = self._compiled_step
        moves, leave = np.zeros(1, np.int64), 0  # `leave` is the rows left for other threads.
        inputs = self.batch.games, self.batch.rows, moves, self._observation
        arrays = self._observation[0], self.masks[0].view(np.int8)
        shown = self.masks[0].data, self._movers_rewards.data, self.ended.data
        play = partial(loop, leave, *inputs, *last)
        return play, moves.data, self._rows_taken.data, *arrays, *shown

    @cached_property
    def _for_agents(self) -> tuple[Callable[[int], Turn], Callable[[], Turn]]:
        """Return two functions: the first makes a move, and the second says whose turn it is."""
        (play, code, rows_taken), waiting = self._bound[:3], bound(turn, self.batch.games, 0)

        def step(move: int) -> Turn:
            code[0], rows_taken[0] = move, 0
            return waiting() if play() else (CALLER, 0, 0)

        return step, waiting
