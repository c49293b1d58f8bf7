"""The policy for DQN: a position's value, plus an advantage for each legal action."""

from collections.abc import Sequence
from typing import Any

import torch
from gymnasium import spaces
from stable_baselines3.common.policies import BasePolicy
from stable_baselines3.common.type_aliases import Schedule
from stable_baselines3.dqn.policies import DQNPolicy
from torch import Tensor, nn

from crib_env.players.networks import Scorer
from crib_training.networks import HeadNetwork, layers, score_actions, to_scorer
from crib_training.sb3.inputs import Reader
from crib_training.sb3.policy import Critic, check_policy_arguments, start_level

_ADVANTAGE_GAIN, _VALUE_GAIN = 1.0, 8.0
_BELOW_THE_MEAN = 0.01


class DuelingNetwork(BasePolicy):
    """Gives each action's Q-value as a dueling network does (Wang et al., 2016)."""

    def __init__(self, observation_space: Any, action_space: Any, hidden: Sequence[int]) -> None:
        super().__init__(observation_space, action_space)
        self.reader = Reader.of("CribQPolicy", observation_space)
        heads, gains = self.reader.heads(_ADVANTAGE_GAIN), self.reader.context_gains()
        self.heads: Any = nn.ModuleList(HeadNetwork(head, hidden) for head in heads)
        self.critic = Critic(layers([len(gains), *hidden, 1]), gains, _VALUE_GAIN)
        start_level(self.heads)

    def forward(self, obs: Tensor) -> Tensor:
        seen, allowed, context = self.reader(obs)
        scores = score_actions(self.heads, seen, allowed, 0.0)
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
        net_arch: The sizes of the hidden layers.
        optimizer_class: By default Adam.
        optimizer_kwargs: The optimiser's arguments.
        **others: Any other argument is refused by name.
    """

    def __init__(
        self,
        observation_space: spaces.Space[Any],
        action_space: Any,
        lr_schedule: Schedule,
        net_arch: Sequence[int] = (64,),
        optimizer_class: Any = torch.optim.Adam,
        optimizer_kwargs: dict[str, Any] | None = None,
        **others: Any,
    ) -> None:
        check_policy_arguments("CribQPolicy", others, {"pi": net_arch, "vf": net_arch})
        optimiser = {"optimizer_class": optimizer_class, "optimizer_kwargs": optimizer_kwargs}
        super().__init__(observation_space, action_space, lr_schedule, list(net_arch), **optimiser)

    def make_q_net(self) -> Any:
        """Make the online or the target network. DQN calls this."""
        network = DuelingNetwork(self.observation_space, self.action_space, self.net_arch)
        return network.to(self.device)

    def _get_constructor_parameters(self) -> dict[str, Any]:
        names = "observation_space", "action_space", "net_arch", "optimizer_class"
        kept = {name: getattr(self, name) for name in (*names, "optimizer_kwargs")}
        return kept | {"lr_schedule": self._dummy_schedule}

    @property
    def reader(self) -> Any:
        """What turns observations into the networks' inputs."""
        return self.q_net.reader

    def to_scorer(self) -> Scorer:
        """Copy the networks that score actions, for an agent file."""
        return to_scorer(self.q_net.heads)  # type: ignore[arg-type]
