"""The native batch with its masks where Tianshou's policies look for them."""

from typing import Any

import numpy as np

from crib_env.arrays import Array
from crib_env.envs.vector import CribVectorEnv


class MaskedBatch:
    """Makes each observation a dict of `obs` and `mask`, as Tianshou's `PettingZooEnv` does.

    Args:
        envs: A batch from `gym.make_vec`.
    """

    is_async = False

    def __init__(self, envs: CribVectorEnv) -> None:
        self.envs = envs
        self.action_space = [envs.single_action_space] * len(envs)

    def __len__(self) -> int:
        return len(self.envs)

    def reset(self, env_id: Any = None, **arguments: Any) -> tuple[Array, dict[str, Any]]:
        """Start the games of `env_id`, by default all. It takes `seed` and `options` too."""
        observations, infos = self.envs.reset(env_id=env_id, **arguments)
        return _with_masks(observations, infos), infos

    def step(self, actions: Array, env_id: Any = None) -> tuple[Any, ...]:
        """Step the games of `env_id`, by default all. The caller restarts those that end."""
        rows = np.arange(len(self)) if env_id is None else env_id
        observations, *outcomes, infos = self.envs.step(actions, rows)
        return _with_masks(observations, infos), *outcomes, infos

    def render(self) -> tuple[Any, ...]:
        """A frame for each game."""
        return self.envs.render()

    def close(self) -> None:
        """Close the batch."""
        self.envs.close()


def _with_masks(observations: Array, infos: dict[str, Any]) -> Array:
    pairs = zip(observations, infos["action_mask"].astype(np.bool_), strict=True)
    return np.array([{"obs": observation, "mask": mask} for observation, mask in pairs])
