"""The policy for DQN: a position's value, plus an advantage for each legal action."""

from typing import Any

import torch
from gymnasium.spaces import Box
from stable_baselines3 import DQN
from stable_baselines3.common.policies import BasePolicy
from stable_baselines3.common.type_aliases import Schedule
from stable_baselines3.dqn.policies import DQNPolicy
from torch import Tensor

from crib_training.sb3.architecture import Architecture, BaseCribPolicy

_ADVANTAGE_GAIN, _VALUE_GAIN = 1.0, 8.0
_BELOW_THE_MEAN = 0.01


class DuelingNetwork(BasePolicy):
    """Gives each action's Q-value as a dueling network does (Wang et al., 2016)."""

    def __init__(self, policy: "CribQPolicy") -> None:
        super().__init__(policy.observation_space, policy.action_space)
        self.architecture = policy.architecture
        self.heads = self.architecture.make_heads(_ADVANTAGE_GAIN, 0.0)
        self.critic = self.architecture.make_critic(_VALUE_GAIN)

    def forward(self, obs: Tensor) -> Tensor:
        scores, legal, context = self.architecture.score(self.heads, obs)
        mean = scores.sum(dim=1, keepdim=True) / legal.sum(dim=1, keepdim=True).clamp(min=1)
        # DQN explores among all actions, and the environment replaces an illegal one with a random
        # legal one. So value an illegal action at the legal actions' mean, less a little.
        return self.critic(context) + torch.where(legal, scores - mean, -_BELOW_THE_MEAN)

    def _predict(self, observation: Any, deterministic: bool = True) -> Tensor:
        return self(observation).argmax(dim=1)


class CribQPolicy(BaseCribPolicy, DQNPolicy):
    """A DQN policy with the inputs and networks of `CribPolicy`. Its greedy action is always legal.

    DQN itself explores among all actions, and the environment replaces the illegal ones.

    Args:
        observation_space: The observation space of one of our environments, unchanged by wrappers.
        action_space: That environment's action space.
        lr_schedule: The learning rate, as the algorithm passes it.
        **kwargs: `inputs`, `features`, `init`, `net_arch` and the others of `CribPolicy`.
    """

    def __init__(
        self, observation_space: Box, action_space: Any, lr_schedule: Schedule, **kwargs: Any
    ) -> None:
        self.architecture = design = Architecture.of(self, observation_space, DQN, kwargs)
        spaces = observation_space, action_space
        super().__init__(*spaces, lr_schedule, design.sizes["pi"], **design.optimiser)

    def make_q_net(self) -> Any:
        """Make the online or the target network. DQN calls this."""
        return DuelingNetwork(self).to(self.device)

    @property
    def heads(self) -> Any:
        """The online network's parts that score actions."""
        return self.q_net.heads
