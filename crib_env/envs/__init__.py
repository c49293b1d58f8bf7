"""Thin adapters from `Episodes` to Gymnasium and PettingZoo."""

from typing import Any

from crib_env.checks import require


def aec_env(**kwargs: Any) -> Any:
    """The PettingZoo game, in which every seat is a learner.

    Args:
        **kwargs: `env`, which is "Cribbage-v0" or "CribbagePegging-v0", and that game's arguments
            to `gym.make`, without the ones that seat other players.
    """
    require("pettingzoo", extra="pettingzoo")
    from crib_env.envs.aec import CribbageAEC

    return CribbageAEC(**kwargs)
