"""The wrappers' base, and the skipping of forced moves."""

from typing import Any

import numpy as np

from crib_env.core.kernel import Array


class BatchWrapper:
    """Stands in for `Episodes`, and passes on whatever it does not change."""

    def __init__(self, episodes: Any) -> None:
        self._inner = episodes

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return getattr(self._inner, name)


class SkipForced(BatchWrapper):
    """Makes each move that has only one legal action, so that no update is spent on it."""

    def step(self, actions: Array, rows: Array | None = None) -> tuple[Array, Array, Array]:
        inner = self._inner
        observations, rewards, illegal = inner.step(actions, rows)
        while len(forced := np.flatnonzero(inner.masks.sum(axis=1) == 1)):
            later, paid, _ = inner.step(inner.masks.argmax(axis=1), forced)
            observations[forced] = later[forced]
            rewards += paid
        return observations, rewards, illegal
