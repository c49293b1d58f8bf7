"""Code shared by the adapters to RL libraries: spaces, rendering, and the check for a reset."""

import warnings
from typing import Any

import numpy as np
from gymnasium.error import ResetNeeded

from crib_env.checks import CribError, check_choice
from crib_env.engine.episodes import Episodes

RENDER_MODES = ["ansi", "human", "rgb_array"]
METADATA: dict[str, Any] = {"render_modes": RENDER_MODES, "render_fps": 2}


class NeedsReset(CribError, ResetNeeded):
    """`step` was called before the first `reset`, or after the episode ended."""

    def __init__(self, message: str = "no game is in progress; call reset() first") -> None:
        super().__init__(message)


def require_reset(episodes: Episodes) -> Episodes:
    if not episodes.running:
        raise NeedsReset
    return episodes


def check_render_mode(mode: str | None) -> str | None:
    return None if mode is None else check_choice("render_mode", mode, RENDER_MODES)


def render(view: Any, mode: str | None) -> Any:
    """Render a view, so that no frame can show a hidden card. The mode "human" only prints text."""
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
