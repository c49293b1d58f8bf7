"""Code shared by the adapters to RL libraries: common methods, and rendering."""

import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium.error import ResetNeeded

from crib_env.arrays import Array
from crib_env.checks import CribError, check_choice
from crib_env.engine.episodes import Episodes
from crib_env.players.specs import Spec

RENDER_MODES = ["ansi", "human", "rgb_array"]
METADATA: dict[str, Any] = {"render_modes": RENDER_MODES, "render_fps": 2}


class NeedsReset(CribError, ResetNeeded):
    """`step` was called before the first `reset`, or after the episode ended."""

    def __init__(self, message: str = "no game is in progress; call reset() first") -> None:
        super().__init__(message)


class Adapter:
    """A mixin of the extra methods that our environments have, whichever RL library they use."""

    metadata = METADATA
    episodes: Episodes

    def action_masks(self) -> Array:
        """Return a flag for each action, which says whether it is legal."""
        return require_reset(self.episodes).masks.copy()

    def state(self) -> Array:
        """Return where every card is, hidden ones too. Give it to a critic, never to a policy."""
        return require_reset(self.episodes).hidden_states()

    def view(self, row: int = 0) -> Any:
        """Return what the learner may know of a game, in the form that agents are given."""
        return require_reset(self.episodes).view(row)

    def set_opponent(self, opponent: Spec | Sequence[Spec]) -> None:
        """Change the opponent. Any game in progress is finished by the old one."""
        self.episodes.set_opponent(opponent)


def require_reset(episodes: Episodes) -> Episodes:
    if not episodes.running:
        raise NeedsReset
    return episodes


def check_render_mode(mode: str | None) -> str | None:
    return None if mode is None else check_choice("render_mode", mode, RENDER_MODES)


def render(view: Any, mode: str | None) -> Any:
    """Render a view in one of RENDER_MODES. The mode "human" prints text and returns None."""
    if mode is None:
        modes = ", ".join(RENDER_MODES)
        warnings.warn(f"nothing is rendered; pass render_mode, one of {modes}", stacklevel=3)
        return None
    # These are imported only here, since Pillow and Rich would slow every environment's start.
    if mode == "rgb_array":
        from crib_env.rendering.pictures import table_picture
        from crib_env.rendering.table import CardTable

        return np.array(table_picture(CardTable(view)))
    from crib_env.rendering.text import plain_text

    if mode == "human":
        print(plain_text(view), end="\n\n")
        return None
    return plain_text(view)
