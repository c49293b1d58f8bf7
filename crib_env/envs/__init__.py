"""The environments: adapters from our engine to Gymnasium, PettingZoo, Tianshou and OpenSpiel."""

from typing import Any

from crib_env.checks import require


def aec_env(**kwargs: Any) -> Any:
    """Make a PettingZoo environment, in which every seat is a learning agent.

    Args:
        **kwargs: `env`, which is "Cribbage-v0" or "CribbagePegging-v0", and that game's arguments
            to `gym.make`, except `opponent`, `partner`, `phase` and `delegate`.
    """
    require("pettingzoo", extra="pettingzoo")
    from crib_env.envs.aec import CribbageAEC

    return CribbageAEC(**kwargs)
