"""A game's observations: the layout of each kind, and building them from states."""

from typing import Any

import numpy as np

from crib_env.arrays import Array
from crib_env.checks import check_choice
from crib_env.core.batch import loops
from crib_env.core.state import Shapes, starts

OBSERVATIONS = ("raw", "features", "lookahead", "compact")
OBSERVATION_VERSION = 1
"""Agent files store this number. Increment it if any element of an observation changes meaning."""


class Observations:
    """The four kinds of observation of one game.

    `parts` is four dicts, each from a field's name to its shape: the fields of "raw", those that
    "features" adds to "raw", those that "lookahead" adds to "features", and those of "compact".
    """

    def __init__(self, rules: Any, parts: list[Shapes]) -> None:
        raw, features, lookahead, compact = parts
        shapes = raw, raw | features, raw | features | lookahead, compact
        self._rules, self._shapes = rules, dict(zip(OBSERVATIONS, shapes, strict=True))
        self.sizes = {kind: starts(shapes)[-1] for kind, shapes in self._shapes.items()}

    def shapes(self, kind: str) -> Shapes:
        return self._shapes[check_choice("observation", kind, OBSERVATIONS)]

    def slices(self, kind: str) -> dict[str, slice]:
        bounds = starts(shapes := self.shapes(kind))
        return {name: slice(*bounds[part : part + 2]) for part, name in enumerate(shapes)}

    def split(self, observations: Array, kind: str) -> dict[str, Array]:
        """Split one observation or a batch into reshaped NumPy views of its named parts."""
        rows, shapes = observations.shape[:-1], self.shapes(kind)
        parts = self.slices(kind).items()
        return {name: observations[..., at].reshape(*rows, *shapes[name]) for name, at in parts}

    def of(
        self, games: Array, rows: Array, kind: str | None, seats: Array | None = None
    ) -> tuple[Array, Array]:
        """Return the observations and action masks of `seats`, by default the seats to move.

        If `kind` is None, only the masks are worked out, and the array of observations is empty.
        """
        shape = (0, 0) if kind is None else (len(rows), self.sizes[kind])
        observations = np.empty(shape, np.float32)
        masks = np.empty((len(rows), self._rules.n_actions), np.bool_)
        seats = games["to_move"][rows] if seats is None else seats
        number = OBSERVATIONS.index(kind or "raw")
        self._rules.loops.observe(games, rows, seats, number, observations, masks)
        return observations, masks

    def expand(self, observations: Array) -> tuple[Array, Array] | None:
        """Convert a batch of observations of any kind to the "lookahead" and "compact" kinds.

        Compact observations hold too little to convert, so they are returned unchanged for both.
        Return None if the input is not this game's observations, as when a wrapper changed them.
        """
        given, sizes = np.ascontiguousarray(observations, np.float32), self.sizes
        if given.ndim != 2 or given.shape[1] not in sizes.values():
            return None
        if given.shape[1] == sizes["compact"]:
            best = given[:, : self._rules.n_actions].max(axis=1)
            is_sound = given.min() >= 0 and given.max() <= 1 and (best == best.round()).all()
            return (given, given) if is_sound else None
        features = np.zeros((len(given), sizes["lookahead"]), np.float32)
        compact = np.zeros((len(given), sizes["compact"]), np.float32)
        scratch = self._rules.new_states(1)
        is_sound = loops(self._rules.core).expand(scratch, given, sizes["raw"], features, compact)
        return (features, compact) if is_sound else None
