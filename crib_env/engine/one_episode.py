"""A batch of one, stepped without the cost of array arithmetic."""

from collections.abc import Sequence
from functools import cached_property, partial
from typing import Any

import numpy as np

from crib_env.arrays import Array
from crib_env.checks import check_int
from crib_env.engine.episodes import Episodes
from crib_env.players.specs import Spec


class OneEpisode(Episodes):
    def __init__(self, env_id: str, **arguments: Any) -> None:
        super().__init__(env_id, 1, **arguments)
        self._observation = np.empty(self._shape, np.float32)

    def set_opponent(self, opponent: Spec | Sequence[Spec]) -> None:
        super().set_opponent(opponent)
        # In a larger batch this would regroup a network's rows, which can change how sums round.
        self.batch.games["skip_forced"] = self.skips_forced | self.batch.seating.unasked

    def step_one(self, action: Any) -> tuple[Array, Array, float, bool, bool]:
        """Returns the observation, int8 mask and reward, the end, and whether it was illegal."""
        step, observation, mask, allowed, reward, ended = self._bound
        if type(action) is not int or not 0 <= action < len(allowed):
            action = check_int("an action", action, 0, len(allowed) - 1)
        illegal = not allowed[action]
        move = self._illegal_actions.replace(action, mask) if illegal else action
        self.running = False  # It stays so if an opponent raises.
        self.batch.step_alone(0, move, step)
        self.running = True
        return observation.copy(), mask.copy(), reward[0], ended[0], illegal

    @cached_property
    def _bound(self) -> tuple[Any, ...]:
        """Return a function that makes one move, and its outputs. Memoryviews are used for single
        numbers, since they index faster than NumPy.
        """
        loop, last = self._compiled_step
        moves, leave = np.zeros(1, np.int64), 0  # No rows are left to other threads.
        play = partial(loop, leave, self.batch.games, self.batch.rows, moves, self._observation)
        play, move, rows_taken = partial(play, *last), moves.data, self._rows_taken.data

        def step(code: int) -> int:
            move[0], rows_taken[0] = code, 0
            return play()

        arrays = self._observation[0], self.masks[0].view(np.int8)
        return step, *arrays, self.masks[0].data, self._movers_rewards.data, self.ended.data
