"""A batch of one, stepped without the cost of array arithmetic."""

from functools import cached_property, partial
from typing import Any

import numpy as np

from crib_env.arrays import Array
from crib_env.checks import check_int
from crib_env.engine.episodes import Episodes


class OneEpisode(Episodes):
    def __init__(self, env_id: str, **arguments: Any) -> None:
        super().__init__(env_id, 1, **arguments)
        self._move = np.zeros(1, np.int64)
        self._observation = np.empty(self._shape, np.float32)

    def step_one(self, action: Any) -> tuple[Array, Array, float, bool, bool]:
        """Returns the observation, int8 mask and reward, the end, and whether it was illegal."""
        step, observation, mask, move, rows_taken, allowed, reward, ended = self._bound
        if type(action) is not int or not 0 <= action < len(allowed):
            action = check_int("an action", action, 0, len(allowed) - 1)
        illegal = not allowed[action]
        move[0] = self._illegal_actions.replace(action, mask) if illegal else action
        batch, rows_taken[0] = self.batch, 0
        if batch.set_ups or batch.seating.observers.present:
            self._play(batch.rows, self._move, self._observation)
        elif step():
            self.running = False
            self._play(*batch.seating.answer(batch.games, batch.rows), self._observation)
        return observation.copy(), mask.copy(), reward[0], ended[0], illegal

    @cached_property
    def _bound(self) -> tuple[Any, ...]:
        """Return the compiled loop, its arguments, and memoryviews of them, which index faster than
        NumPy.
        """
        loop, outputs = self._compiled_step
        inputs = self.batch.games, self.batch.rows, self._move, self._observation
        scalars = self._move, self._rows_taken, self.masks[0], self._movers_rewards, self.ended
        arrays = self._observation[0], self.masks[0].view(np.int8)
        leave = 0  # No other thread shares this game.
        return partial(loop, leave, *inputs, *outputs), *arrays, *(array.data for array in scalars)
