"""The actor-critic policy, which scores each legal action with one small shared network."""

from collections.abc import Sequence
from copy import copy
from typing import Any

import torch
from gymnasium.spaces import Box, Space
from sb3_contrib.common.maskable.distributions import MaskableDistribution
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from stable_baselines3.common.on_policy_algorithm import OnPolicyAlgorithm
from stable_baselines3.common.type_aliases import Schedule
from torch import Tensor

from crib_env.checks import CribError
from crib_env.engine.spaces import Origin
from crib_training.sb3.architecture import Architecture, BaseCribPolicy

ILLEGAL = -1e8
"""The logit of an illegal action."""

_LOGIT_GAIN, _DIRECT_GAIN = 0.5, 8.0
"""With `inputs="summary"`, an action's logit is an MLP's output plus a linear skip connection.
`_LOGIT_GAIN` scales the logit down, so that noisy gradients move the MLP's many weights slowly.
`_DIRECT_GAIN` scales the skip connection up, so that its few weights learn quickly."""
_VALUE_GAIN = 4.0
"""A multiplier for the critic's output, so that it fits large returns at PPO's learning rate."""


class CribPolicy(BaseCribPolicy, MaskableActorCriticPolicy):
    """A policy for PPO, A2C and MaskablePPO, in any of the games.

    It reads the legal actions from the observation, so it never chooses an illegal one. One small
    network scores each discard, and another each card to lay, from inputs specific to that action.
    Give the arguments after `lr_schedule` to the algorithm, as `policy_kwargs`.

    Args:
        observation_space: The observation space of one of our environments, unchanged by wrappers.
        action_space: That environment's action space.
        lr_schedule: The learning rate, as the algorithm passes it.
        **kwargs: Any of the arguments below.

    Other Args:
        inputs (str): "summary", the default, is a few engineered features for each action. "table"
            adds the cards, the play so far and the score. "cards" has only the cards, play and
            score, with no engineered features.
        features (Callable): Maps a NumPy batch of the environment's observations to floats of shape
            [rows, actions, k], which are appended to each action's inputs. Values of about 1 train
            best. A model with `features` cannot be saved as an agent file.
        init (str | PathLike): An agent file, run folder or shipped network to start from. The
            policy is a trainable copy of that network, and the critic is new. With `inputs` or
            `features` too, the copy is frozen, and a new network learns a correction to its logits.
        net_arch (list | dict): The sizes of the hidden layers, as a list, or as lists under "pi"
            and "vf". By default [64] with "summary", and otherwise [64, 64].
        optimizer_class (type): By default Adam. `crib_training.Soap` suits large minibatches.
        optimizer_kwargs (dict): The optimiser's arguments.
        activation_fn (type): A class of `torch.nn`; by default ReLU.
        ortho_init (bool): Start the new networks with orthogonal weights.
        show_score (bool): Whether "table" and "cards" include the score. By default they do, unless
            every episode is one deal from 0-0, where the policy cannot learn to use the score.
        lookahead (bool): Whether "table" includes the opponent's best reply to each card, and the
            player's own answer to that reply.
    """

    def __init__(
        self, observation_space: Box, action_space: Space[Any], lr_schedule: Schedule, **kwargs: Any
    ) -> None:
        if kwargs.pop("use_sde", False):  # PPO and A2C always pass this.
            raise CribError("CribPolicy has no use for use_sde, which is for continuous actions")
        design = Architecture.of(self, observation_space, OnPolicyAlgorithm, kwargs)
        super().__init__(observation_space, action_space, lr_schedule, [], **design.optimiser)
        del self.action_net
        self.architecture, self.net_arch = design, design.sizes
        self.heads = design.make_heads(_LOGIT_GAIN, _DIRECT_GAIN)
        self.value_net = design.make_critic(_VALUE_GAIN)
        rate = lr_schedule(1)
        self.optimizer = design.optimizer_class(self.parameters(), rate, **self.optimizer_kwargs)

    def _evaluate(self, observations: Tensor, masks: Any) -> tuple[Tensor, Tensor]:
        """Return every action's log probability, and the critic's inputs."""
        scores, legal, context = self.architecture.score(self.heads, observations, masks)
        return scores.masked_fill(~legal, ILLEGAL).log_softmax(dim=1), context

    def forward(
        self, obs: Tensor, deterministic: bool = False, action_masks: Any = None
    ) -> tuple[Tensor, Tensor, Tensor]:
        """Return each observation's action, state value, and log probability of that action.

        Args:
            obs: A batch of observations.
            deterministic: Take the best action, in place of drawing one.
            action_masks: False for each action to rule out. Illegal ones are ruled out anyway.
        """
        log_probs, context = self._evaluate(obs, action_masks)
        # The argmax after adding Gumbel noise is a sample of the softmax, and is quick to compute.
        noise = 0 if deterministic else (-torch.rand_like(log_probs).clamp_(1e-20).log_()).log_()
        actions = (log_probs - noise).argmax(dim=1)
        return actions, self.value_net(context), log_probs.gather(1, actions[:, None])[:, 0]

    def evaluate_actions(
        self, obs: Tensor, actions: Tensor, action_masks: Any = None
    ) -> tuple[Tensor, Tensor, Tensor]:
        """Return the state values, the log probabilities of `actions`, and the policy's entropies.

        Args:
            obs: A batch of observations.
            actions: The action taken in each.
            action_masks: As for `forward`.
        """
        log_probs, context = self._evaluate(obs, action_masks)
        bounded = log_probs.clamp(min=-30)
        entropy = -(bounded.exp() * bounded).sum(dim=1)
        return self.value_net(context), log_probs.gather(1, actions[:, None])[:, 0], entropy

    def get_distribution(self, obs: Any, action_masks: Any = None) -> MaskableDistribution:
        """Return the distribution over actions for each observation.

        Args:
            obs: A batch of observations.
            action_masks: As for `forward`.
        """
        return self.action_dist.proba_distribution(self._evaluate(obs, action_masks)[0])

    def predict_values(self, obs: Any) -> Tensor:
        """Return the critic's value of each observation.

        Args:
            obs: A batch of observations.
        """
        context = torch.from_numpy(self.architecture.read(obs)[2])
        return self.value_net(context.to(next(self.value_net.parameters())))


def recipe_arguments(
    observation: str, with_scores: bool, hidden: Sequence[int], critic: Sequence[int]
) -> dict[str, Any]:
    """Translate a training recipe's network settings into `policy_kwargs` for `CribPolicy`."""
    return {
        "inputs": "cards" if observation == "raw" else "table",
        "lookahead": observation == "lookahead",
        "show_score": with_scores,
        "net_arch": {"pi": list(hidden), "vf": list(critic)},
        "optimizer_kwargs": {"eps": 1e-5, "fused": True},
    }


def ScorerPolicy(  # noqa: N802
    space: Any, actions: Any, lr_schedule: Schedule, env: str, env_args: Any, **layout: Any
) -> CribPolicy:
    """Build a `CribPolicy`. Checkpoints from release 0.4 or earlier load it by this old name."""
    Origin(env, env_args, layout["observation"]).write_on(space := copy(space))
    return CribPolicy(space, actions, lr_schedule, **recipe_arguments(**layout))
