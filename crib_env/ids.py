"""The environment ids. This module imports nothing, so that registering them is quick."""

from typing import Any

ENV_IDS = (
    "Cribbage-v0",
    "CribbageGrid-v0",
    "CribbageSolitaire-v0",
    "CribbageSquares-v0",
    "CribbagePegging-v0",
)
"""The environment id of each game."""

_EASY = {"observation": "compact", "reward": "expected", "skip_forced": True}
EASY_IDS = {
    "CribbageEasy-v0": ("Cribbage-v0", _EASY | {"episode": "deal"}),
    "CribbageGridEasy-v0": ("CribbageGrid-v0", _EASY),
}
"""Maps each "Easy" environment id to its base game, and to defaults that help a plain MLP learn."""


def split_id(env: Any) -> tuple[Any, dict[str, Any]]:
    """Return an environment id's base game id, and the default arguments that an "Easy" id adds."""
    if not isinstance(env, str):
        return env, {}
    plain = env.removeprefix("crib_env:")
    game, defaults = EASY_IDS.get(plain, (plain, {}))
    return game, dict(defaults)
