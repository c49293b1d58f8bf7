"""A wrapper that puts a batch's action masks where Tianshou's policies look for them."""

from typing import Any

import numpy as np
from gymnasium.vector import VectorWrapper

from crib_env.arrays import Array


class MaskedBatch(VectorWrapper):
    """Makes each observation a dict of `obs` and `mask`, as Tianshou's `PettingZooEnv` does.

    Args:
        envs: A batch from `gym.make_vec`.
    """

    env: Any
    is_async = False

    def __init__(self, envs: Any) -> None:
        super().__init__(envs)
        self.action_space = [envs.single_action_space] * len(envs)  # type: ignore[assignment]

    def __len__(self) -> int:
        return self.num_envs

    def reset(self, env_id: Any = None, **arguments: Any) -> tuple[Array, dict[str, Any]]:
        """Reset the games at the indices `env_id`, or all. `seed` and `options` are passed on."""
        observations, infos = self.env.reset(env_id=env_id, **arguments)
        return _with_masks(observations, infos), infos

    def step(self, actions: Array, env_id: Any = None) -> tuple[Any, ...]:
        """Step the games at the indices `env_id`, or all. The caller must reset those that end."""
        rows = np.arange(len(self)) if env_id is None else env_id
        observations, *outcomes, infos = self.env.step(actions, rows)
        return _with_masks(observations, infos), *outcomes, infos


def _with_masks(observations: Array, infos: dict[str, Any]) -> Array:
    pairs = zip(observations, infos["action_mask"].astype(np.bool_), strict=True)
    return np.array([{"obs": observation, "mask": mask} for observation, mask in pairs])
