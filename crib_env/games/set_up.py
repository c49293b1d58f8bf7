"""A fixed starting position for a game, which a user requests with `reset(options=...)`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from crib_env.core.kernel import Struct

Fields = Mapping[str, Any]
"""Values for some of the fields of a state, by name."""


@dataclass(frozen=True)
class SetUp:
    """A validated starting position, and any preset cards for the first deals. It is reusable."""

    start: Fields
    deals: Sequence[Fields] = ()

    def apply(self, game: Struct) -> None:
        """Write the position and the first deal into a state that is about to begin a game."""
        _write(game, {**self.start, **(self.deals[0] if self.deals else {})})

    def queue_deal(self, game: Struct) -> bool:
        """Write the next fixed deal into a state after a step. Return False once there is none."""
        # A state can store only one preset deal, so this is called after each move to refill it.
        is_due = bool(self.deals) and not game["over"] and game["deal"] + 1 < len(self.deals)
        _write(game, self.deals[game["deal"] + 1] if is_due else {"preset": 0})
        return is_due


def _write(game: Struct, fields: Fields) -> None:
    for name, value in fields.items():
        game[name] = value
