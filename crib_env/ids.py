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
"""Maps each easy id to its game, and to default arguments with which a plain MLP learns well."""


def split_id(env: Any) -> tuple[Any, dict[str, Any]]:
    """Return the id of the game that an environment id stands for, and that id's own defaults."""
    if not isinstance(env, str):
        return env, {}
    plain = env.removeprefix("crib_env:")
    game, defaults = EASY_IDS.get(plain, (plain, {}))
    return game, dict(defaults)
