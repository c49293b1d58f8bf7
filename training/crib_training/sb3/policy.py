"""Actor-critic policies that score each legal action with one small shared network."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from gymnasium import spaces
from sb3_contrib.common.maskable.distributions import MaskableDistribution
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from stable_baselines3.common.type_aliases import Schedule
from torch import Tensor, nn

from crib_env.arrays import Array
from crib_env.checks import CribError
from crib_env.games import make_rules
from crib_env.players.networks import Scorer
from crib_training.action_features import Head, heads_for
from crib_training.networks import HeadNetwork, layers, score_actions, to_scorer
from crib_training.sb3.inputs import Reader

ILLEGAL = -1e8
"""The logit of an illegal action."""

_LOGIT_GAIN, _DIRECT_GAIN = 0.5, 8.0
"""An action's logit is a hidden layer's output plus a linear function of the inputs. Gradients are
noisy, so the logit is scaled down, which slows the hidden layer's many weights. The linear part is
scaled up, so that its few weights learn quickly."""
_VALUE_GAIN = 4.0
"""Scales the critic's output, so that it reaches returns of many points at PPO's default rate."""


class ScoringPolicy(MaskableActorCriticPolicy):
    """What the two policies share. A subclass says what its heads and its critic are given."""

    def __init__(
        self,
        observation_space: spaces.Space[Any],
        action_space: spaces.Space[Any],
        lr_schedule: Schedule,
        heads: list[Head],
        hidden: Sequence[int],
        critic_sizes: Sequence[int],
        arguments: dict[str, Any],
    ) -> None:
        super().__init__(observation_space, action_space, lr_schedule, net_arch=[])
        del self.action_net
        self.heads: Any = nn.ModuleList(HeadNetwork(head, hidden) for head in heads)
        self.value_net: Any = layers([*critic_sizes, 1])
        self._arguments = arguments

    def _read(self, observations: Tensor, masks: Any) -> tuple[Array, Array, Tensor]:
        """Return what the heads read, the legal actions, and the critic's inputs."""
        raise NotImplementedError

    def _get_constructor_parameters(self) -> dict[str, Any]:
        """Return what `save` stores, and `load` makes the policy from."""
        return self._arguments | {
            "observation_space": self.observation_space,
            "action_space": self.action_space,
            "lr_schedule": self._dummy_schedule,
        }

    def _evaluate(self, observations: Tensor, masks: Any) -> tuple[Tensor, Tensor]:
        """Return every action's log probability, and the critic's inputs."""
        seen, legal, context = self._read(observations, masks)
        return score_actions(self.heads, seen, legal, ILLEGAL).log_softmax(dim=1), context

    def forward(
        self, obs: Tensor, deterministic: bool = False, action_masks: Any = None
    ) -> tuple[Tensor, Tensor, Tensor]:
        log_probs, context = self._evaluate(obs, action_masks)
        # The best after adding Gumbel noise is a draw from the softmax, and faster than sampling.
        noise = 0 if deterministic else (-torch.rand_like(log_probs).clamp_(1e-20).log_()).log_()
        actions = (log_probs - noise).argmax(dim=1)
        return actions, self.value_net(context), log_probs.gather(1, actions[:, None])[:, 0]

    def evaluate_actions(
        self, obs: Tensor, actions: Tensor, action_masks: Any = None
    ) -> tuple[Tensor, Tensor, Tensor]:
        log_probs, context = self._evaluate(obs, action_masks)
        bounded = log_probs.clamp(min=-30)
        entropy = -(bounded.exp() * bounded).sum(dim=1)
        return self.value_net(context), log_probs.gather(1, actions[:, None])[:, 0], entropy

    def get_distribution(self, obs: Any, action_masks: Any = None) -> MaskableDistribution:
        return self.action_dist.proba_distribution(self._evaluate(obs, action_masks)[0])

    def predict_values(self, obs: Any) -> Tensor:
        return self.value_net(self._read(obs, None)[2])

    def to_scorer(self) -> Scorer:
        return to_scorer(self.heads)


class ScorerPolicy(ScoringPolicy):
    """The recipes' policy, for MaskablePPO. Its heads and its critic see most of the table."""

    def __init__(
        self,
        observation_space: spaces.Space[Any],
        action_space: spaces.Space[Any],
        lr_schedule: Schedule,
        **layout: Any,
    ) -> None:
        rules, observation = make_rules(layout["env"], **layout["env_args"]), layout["observation"]
        heads = heads_for(rules, observation, layout["with_scores"])
        critic = [rules.observations.sizes[observation], *layout["critic"]]
        given = observation_space, action_space, lr_schedule
        super().__init__(*given, heads, layout["hidden"], critic, layout)
        self.optimizer = torch.optim.Adam(self.parameters(), lr_schedule(1), eps=1e-5, fused=True)
        self._n_actions = rules.n_actions

    def _read(self, observations: Tensor, masks: Any) -> tuple[Array, Array, Tensor]:
        shape = len(observations), self._n_actions
        legal = np.ones(shape, bool) if masks is None else _as_array(masks).reshape(shape) != 0
        return _as_array(observations), legal, observations


class CribPolicy(ScoringPolicy):
    """A policy for PPO, A2C and MaskablePPO that learns any of the games with default settings.

    It reads the legal actions from the observation, so it never chooses an illegal one. One small
    network scores every discard, from the mean hand that it keeps and the mean crib that it throws.
    Another scores every card, from its points, the opponent's likely reply, one's own answer to
    that, and the count. In the solitaires a place is scored from what it adds to its lines. The
    weights start at random.

    Args:
        observation_space: That of one of our environments, unchanged by wrappers.
        action_space: Likewise.
        lr_schedule: The learning rate, as the algorithm passes it.
        net_arch: The sizes of the hidden layers, as a list, or as lists under "pi" and "vf".
        optimizer_class: By default Adam.
        optimizer_kwargs: The optimiser's arguments.
        use_sde: The algorithm passes this. Only continuous actions can use it.
        **others: Any other argument is refused by name.
    """

    def __init__(
        self,
        observation_space: spaces.Space[Any],
        action_space: spaces.Space[Any],
        lr_schedule: Schedule,
        net_arch: Sequence[int] | dict[str, Sequence[int]] = (64,),
        optimizer_class: Any = torch.optim.Adam,
        optimizer_kwargs: dict[str, Any] | None = None,
        use_sde: bool = False,
        **others: Any,
    ) -> None:
        sizes = net_arch if isinstance(net_arch, dict) else {"pi": net_arch, "vf": net_arch}
        check_policy_arguments("CribPolicy", others | ({"use_sde": True} if use_sde else {}), sizes)
        self.reader = Reader.of("CribPolicy", observation_space)
        gains = self.reader.context_gains()
        if optimizer_kwargs is None and optimizer_class is torch.optim.Adam:
            optimizer_kwargs = {"eps": 1e-5}
        arguments = {
            "net_arch": net_arch,
            "optimizer_class": optimizer_class,
            "optimizer_kwargs": optimizer_kwargs,
        }
        given = observation_space, action_space, lr_schedule
        heads = self.reader.heads(_LOGIT_GAIN, _DIRECT_GAIN)
        super().__init__(*given, heads, sizes["pi"], [len(gains), *sizes["vf"]], arguments)
        self.value_net = Critic(self.value_net, gains, _VALUE_GAIN)
        start_level(self.heads)
        self.optimizer = optimizer_class(
            self.parameters(), lr_schedule(1), **optimizer_kwargs or {}
        )

    def _read(self, observations: Tensor, masks: Any) -> tuple[Array, Array, Tensor]:
        seen, legal, context = self.reader(observations)
        if masks is not None:  # A user's own mask may rule out more.
            legal &= _as_array(masks).reshape(legal.shape) != 0
        return seen, legal, torch.from_numpy(context).to(self.value_net.gains)


class Critic(nn.Module):
    """Values a position from the compact observation's context, scaled for default step sizes."""

    def __init__(self, network: nn.Sequential, gains: Array, output_gain: float) -> None:
        super().__init__()
        self.network, self.output_gain = network, output_gain
        self.gains: Tensor
        self.register_buffer("gains", torch.tensor(gains.tolist()))

    def forward(self, context: Tensor) -> Tensor:
        return self.output_gain * self.network((context - 0.5) * self.gains)


def start_level(heads: Any) -> None:
    """Shrink the last layers, so that all actions start about equal, as in SB3's own policies."""
    with torch.no_grad():
        for head in heads:
            head.rest[-1].weight *= 0.01


def check_policy_arguments(name: str, others: dict[str, Any], sizes: dict[str, Any]) -> None:
    if others:
        raise CribError(
            f"{name} has no use for {next(iter(others))}; of policy_kwargs it takes net_arch, "
            "optimizer_class and optimizer_kwargs"
        )
    if not all(sizes.get(network) for network in ("pi", "vf")):
        raise CribError(f"{name} needs a hidden layer in each network, as in net_arch=[64]")


def _as_array(values: Any) -> Any:
    return values.cpu().numpy() if isinstance(values, Tensor) else np.asarray(values)
