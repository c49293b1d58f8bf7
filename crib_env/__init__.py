"""Cribbage for reinforcement learning. Importing this package registers its Gymnasium ids."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

import gymnasium

from crib_env.cards import Card
from crib_env.checks import CribError, IllegalMove, require
from crib_env.events import Event
from crib_env.scoring import Score, score_hand, score_play
from crib_env.views import GridView, PatienceView, Phase, SquaresView, View

if TYPE_CHECKING:
    from crib_env.bridge import action_mask, decode, encode, observation_slices, to_action, to_move
    from crib_env.envs.aec import CribbageAEC
    from crib_env.game import Game

__all__ = [
    "Card",
    "CribError",
    "Event",
    "Game",
    "GridView",
    "IllegalMove",
    "PatienceView",
    "Phase",
    "Score",
    "SquaresView",
    "View",
    "action_mask",
    "aec_env",
    "decode",
    "encode",
    "observation_slices",
    "score_hand",
    "score_play",
    "to_action",
    "to_move",
]
__version__ = "0.1.0"

ENV_IDS = ("Cribbage-v0", "CribbageGrid-v0", "CribbageSolitaire-v0", "CribbageSquares-v0")


def aec_env(**kwargs: Any) -> "CribbageAEC":
    """The PettingZoo game, in which every seat is a learner."""
    require("pettingzoo", extra="pettingzoo")
    return import_module("crib_env.envs.aec").CribbageAEC(**kwargs)


def __getattr__(name: str) -> Any:
    # The names not yet imported need Numba, which takes half a second to load.
    if name in __all__:
        return getattr(import_module(f"crib_env.{'game' if name == 'Game' else 'bridge'}"), name)
    raise AttributeError(f"module 'crib_env' has no attribute {name!r}")


for _id in ENV_IDS:
    # Without wrappers `gym.make(id).action_masks()` works; the environment checks order itself.
    gymnasium.register(
        _id,
        entry_point="crib_env.envs.single:CribEnv",
        vector_entry_point="crib_env.envs.vector:CribVectorEnv",
        kwargs={"env_id": _id},
        order_enforce=False,
        disable_env_checker=True,
    )
