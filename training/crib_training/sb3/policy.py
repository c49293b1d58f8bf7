"""The scorer architecture as a MaskablePPO policy."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from gymnasium import spaces
from sb3_contrib.common.maskable.distributions import MaskableDistribution
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from stable_baselines3.common.type_aliases import Schedule
from torch import Tensor, nn

from crib_env.games import make_rules
from crib_env.players.networks import Scorer
from crib_training.action_features import heads_for
from crib_training.networks import HeadNetwork, forward_bf16, layers, to_scorer, weights_of

_ILLEGAL = -1e8


class ScorerPolicy(MaskableActorCriticPolicy):
    """Scores only the legal actions, each by its head's shared network. The critic is an MLP."""

    def __init__(
        self,
        observation_space: spaces.Space[Any],
        action_space: spaces.Space[Any],
        lr_schedule: Schedule,
        *,
        env: str,
        env_args: dict[str, Any],
        observation: str,
        with_scores: bool,
        hidden: Sequence[int],
        critic: Sequence[int],
    ) -> None:
        super().__init__(observation_space, action_space, lr_schedule, net_arch=[])
        rules = make_rules(env, **env_args)
        heads = heads_for(rules, observation, with_scores)
        del self.action_net
        self.heads: Any = nn.ModuleList(HeadNetwork(head, hidden) for head in heads)
        self.value_net: Any = layers([rules.observation_sizes[observation], *critic, 1])
        self.optimizer = torch.optim.Adam(self.parameters(), lr_schedule(1), eps=1e-5, fused=True)
        self._n_actions = rules.n_actions
        self._layout = {
            "env": env,
            "env_args": env_args,
            "observation": observation,
            "with_scores": with_scores,
            "hidden": hidden,
            "critic": critic,
        }

    def _get_constructor_parameters(self) -> dict[str, Any]:
        """What `save` stores, and `load` makes the policy from."""
        return self._layout | {
            "observation_space": self.observation_space,
            "action_space": self.action_space,
            "lr_schedule": self._dummy_schedule,
        }

    def log_probs(self, observations: Tensor, masks: Any, bf16: bool = False) -> Tensor:
        shape = (len(observations), self._n_actions)
        legal = np.ones(shape, bool) if masks is None else _as_array(masks).reshape(shape) != 0
        scores = torch.full(shape, _ILLEGAL, device=observations.device)
        for head in self.heads:
            gathered = head.features.gather(_as_array(observations), legal)
            rows, actions, inputs = (
                torch.from_numpy(array).to(scores.device) for array in gathered
            )
            scores[rows, actions] = head.forward_bf16(gathered[2]) if bf16 else head(inputs)
        return scores.log_softmax(dim=1)

    def forward(
        self, obs: Tensor, deterministic: bool = False, action_masks: Any = None
    ) -> tuple[Tensor, Tensor, Tensor]:
        log_probs = self.log_probs(obs, action_masks)
        # Adding Gumbel noise and taking the best draws from the softmax, and beats `multinomial`.
        noise = 0 if deterministic else (-torch.rand_like(log_probs).clamp_(1e-20).log_()).log_()
        actions = (log_probs - noise).argmax(dim=1)
        return actions, self.value_net(obs), log_probs.gather(1, actions[:, None])[:, 0]

    def evaluate_actions(
        self, obs: Tensor, actions: Tensor, action_masks: Any = None
    ) -> tuple[Tensor, Tensor, Tensor]:
        bf16 = obs.is_cpu and self.training
        log_probs = self.log_probs(obs, action_masks, bf16)
        values = (
            forward_bf16(weights_of(self.value_net), obs)[:, None] if bf16 else self.value_net(obs)
        )
        bounded = log_probs.clamp(min=-30)
        entropy = -(bounded.exp() * bounded).sum(dim=1)
        return values, log_probs.gather(1, actions[:, None])[:, 0], entropy

    def get_distribution(self, obs: Any, action_masks: Any = None) -> MaskableDistribution:
        return self.action_dist.proba_distribution(self.log_probs(obs, action_masks))

    def predict_values(self, obs: Any) -> Tensor:
        return self.value_net(obs)

    def to_scorer(self) -> Scorer:
        return to_scorer(self.heads)


def _as_array(values: Any) -> Any:
    return values.cpu().numpy() if isinstance(values, Tensor) else np.asarray(values)
