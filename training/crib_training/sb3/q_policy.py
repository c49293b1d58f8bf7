"""The policy for DQN: a position's value, plus an advantage for each legal action."""

from collections.abc import Sequence
from typing import Any

import torch
from gymnasium import spaces
from stable_baselines3 import DQN
from stable_baselines3.common.policies import BasePolicy
from stable_baselines3.common.type_aliases import Schedule
from stable_baselines3.dqn.policies import DQNPolicy
from torch import Tensor

from crib_env.engine.spaces import Origin
from crib_env.players.networks import Mlp, Scorer
from crib_training.networks import score_actions
from crib_training.sb3.architecture import Architecture, algorithm_building, check_sizes
from crib_training.sb3.policy import WHICH_POLICY, constructor_parameters

_ADVANTAGE_GAIN, _VALUE_GAIN = 1.0, 8.0
_BELOW_THE_MEAN = 0.01


class DuelingNetwork(BasePolicy):
    """Gives each action's Q-value as a dueling network does (Wang et al., 2016)."""

    def __init__(self, policy: "CribQPolicy") -> None:
        super().__init__(policy.observation_space, policy.action_space)
        self.architecture = policy.architecture
        self.heads = self.architecture.make_heads(policy.net_arch, _ADVANTAGE_GAIN, 0.0)
        self.critic = self.architecture.make_critic(policy.net_arch, _VALUE_GAIN)

    def forward(self, obs: Tensor) -> Tensor:
        reader = self.architecture.reader
        seen, allowed, context = reader(obs)
        extra = reader.own_features(obs, self.architecture.n_features)
        scores = score_actions(self.heads, seen, allowed, extra)
        legal = torch.from_numpy(allowed).to(scores.device)
        mean = scores.sum(dim=1, keepdim=True) / legal.sum(dim=1, keepdim=True).clamp(min=1)
        # DQN explores among all actions, and the environment plays a random legal one in place of
        # an illegal one. So that is worth the mean, less a little so that it is never the best.
        advantages = torch.where(legal, scores - mean, -_BELOW_THE_MEAN)
        return self.critic(torch.from_numpy(context).to(scores)) + advantages

    def _predict(self, observation: Any, deterministic: bool = True) -> Tensor:
        return self(observation).argmax(dim=1)


class CribQPolicy(DQNPolicy):
    """`CribPolicy`'s inputs and networks, for DQN. Its best action is always a legal one.

    DQN itself explores among all actions, and the environment replaces the illegal ones.

    Args:
        observation_space: That of one of our environments, unchanged by wrappers.
        action_space: Likewise.
        lr_schedule: The learning rate, as the algorithm passes it.
        net_arch: The sizes of the hidden layers, with the defaults of `CribPolicy`.
        optimizer_class: By default Adam.
        optimizer_kwargs: The optimiser's arguments.
        **arguments: `inputs`, `features`, `init` and the others of `CribPolicy`.
    """

    def __init__(
        self,
        observation_space: spaces.Space[Any],
        action_space: Any,
        lr_schedule: Schedule,
        net_arch: Sequence[int] | None = None,
        optimizer_class: Any = torch.optim.Adam,
        optimizer_kwargs: dict[str, Any] | None = None,
        **arguments: Any,
    ) -> None:
        algorithm = algorithm_building(self, (DQN,), WHICH_POLICY)
        design = Architecture.of("CribQPolicy", Origin.from_space(observation_space), arguments)
        self.architecture, self.reader = design, design.reader
        hidden = check_sizes("CribQPolicy", design.default_sizes if net_arch is None else net_arch)
        optimiser = {"optimizer_class": optimizer_class, "optimizer_kwargs": optimizer_kwargs}
        super().__init__(observation_space, action_space, lr_schedule, hidden, **optimiser)
        design.save_init_with(algorithm)

    def make_q_net(self) -> Any:
        """Make the online or the target network. DQN calls this."""
        return DuelingNetwork(self).to(self.device)

    def _get_constructor_parameters(self) -> dict[str, Any]:
        return constructor_parameters(self)

    def to_scorer(self) -> Mlp | Scorer:
        """Copy the networks that score actions, for an agent file."""
        return self.architecture.export(self.q_net.heads)
