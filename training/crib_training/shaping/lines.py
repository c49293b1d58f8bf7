"""In the grid and Squares, each card is paid at once for what it adds to its lines.

The lines are valued at their mean over the starters that may come. The round's last card settles
the difference from the real count, so the return is still the score.
"""

import numpy as np

from crib_env.core.kernel import Array, kernel
from crib_env.core.solitaire.common import unseen
from crib_env.core.solitaire.lines import starter_mean
from crib_env.engine import Episodes
from crib_training.shaping.wrappers import BatchWrapper


class LineShaping(BatchWrapper):
    def __init__(self, episodes: Episodes) -> None:
        super().__init__(episodes)
        self._short_lines = getattr(episodes.rules.core, "SHORT_LINES", 0)

    def step(self, actions: Array, rows: Array | None = None) -> tuple[Array, Array, Array]:
        before = self._promised()
        observations, rewards, illegal = self._inner.step(actions, rows)
        return observations, rewards + self._promised() - before, illegal

    def _promised(self) -> Array:
        points = np.zeros(self._inner.n)
        _add_lines(self._inner.batch.games, self._short_lines, points)
        return points


@kernel
def _add_lines(games: Array, short_lines: int, points: Array) -> None:
    for row in range(len(games)):
        game = games[row]
        for line in range(0 if game.over else 8):
            points[row] += starter_mean(
                game.lines[line], short_lines >> line & 1 == 1, unseen(game)
            )
