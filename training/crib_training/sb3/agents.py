"""Wraps a Stable-Baselines3 model as an agent that always uses the model's current weights."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy

from crib_env.arrays import Array
from crib_env.checks import CribError, brief
from crib_env.players import BatchPlayer, Player
from crib_env.players.policies.policy import Policy, PolicyAgent
from crib_env.players.policies.recurrent import RecurrentAgent
from crib_env.players.specs import read_sample, resolve
from crib_training.sb3.export import check_moves
from crib_training.sb3.models import Normaliser, TrainedModel, live_model, saved_model
from crib_training.sb3.policy import CribPolicy
from crib_training.sb3.q_policy import CribQPolicy

_LIBRARIES = "stable_baselines3", "sb3_contrib"


def as_agent(model: Any, sample: object = False, **options: Any) -> Player:
    """Return an agent for a model or a saved model's path. By default it takes its best action.

    The options are those of an `sb3:` spec: `sample`, `vec_normalize` and those of `to_agent`.
    """
    describe = saved_model if isinstance(model, Path) else live_model
    return seat(describe(model, **options), bool(read_sample({"sample": sample})))


def seat(trained: TrainedModel, sample: bool = False) -> Player:
    policy, rules = trained.policy, trained.rules
    scores: tuple[Policy, str] = ModelScores(policy, trained.normaliser), trained.observation
    design = policy.architecture if type(policy) in (CribPolicy, CribQPolicy) else None
    # Use the faster NumPy copy, unless `set_env` changed the rules after the policy was built.
    if design and design.features is None and design.rules.rule_arguments == rules.rule_arguments:
        scores = CopiedScores(policy), design.observation
    agent = PolicyAgent(scores[0], rules, scores[1], sample, trained.training)
    if lstm := getattr(policy, "lstm_actor", None):
        if trained.phase is not None:
            raise CribError("a recurrent model must play both phases; train it without phase")
        initial = np.zeros((2, lstm.num_layers, lstm.hidden_size), np.float32)
        return RecurrentAgent(agent, initial, trained.skip_forced)
    if type(trained.model).predict.__module__.partition(".")[0] not in _LIBRARIES:
        check_moves(agent.policy, agent.observation, trained)
    if trained.phase is None:
        return agent
    other = resolve(trained.delegate or "heuristic", rules)
    if not isinstance(other, BatchPlayer):
        raise CribError(f"a model's delegate must play in batches, as {brief(other)} does not")
    return replace(agent, phase=trained.phase, delegate=other)


class CopiedScores:
    """Scores actions with a NumPy copy of a policy, which is several times faster than torch."""

    def __init__(self, policy: Any) -> None:
        self.policy, self._parameters = policy, list(policy.parameters())
        self._copied_weights: list[torch.Tensor] = []

    def __call__(self, observations: Array, masks: Array) -> Any:
        # Compare the weights with our copy, as torch's version counters miss updates via `.data`.
        copied = self._copied_weights
        if not copied or not all(map(torch.equal, self._parameters, copied)):
            self._scorer = self.policy.to_scorer()
            self._copied_weights = [each.detach().clone() for each in self._parameters]
        return self._scorer(observations, masks)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.policy,)


@dataclass(frozen=True, eq=False)
class ModelScores:
    """Computes a policy's logits or Q-values for a batch, with the policy's current weights."""

    policy: Any
    normaliser: Normaliser | None

    def __call__(self, observations: Array, masks: Array, states: Array | None = None) -> Any:
        policy, was_training = self.policy, self.policy.training
        seen = observations if self.normaliser is None else self.normaliser(observations)
        policy.set_training_mode(False)  # Put dropout and batch norm in evaluation mode.
        try:
            with torch.no_grad():
                inputs = torch.as_tensor(seen, device=policy.device)
                return self._score(inputs, masks) if states is None else self._step(inputs, states)
        finally:
            policy.set_training_mode(was_training)

    def _score(self, inputs: torch.Tensor, masks: Array) -> torch.Tensor:
        policy = self.policy
        if isinstance(self.policy, MaskableActorCriticPolicy):
            return policy.get_distribution(inputs, masks).distribution.logits
        if hasattr(policy, "get_distribution"):
            return policy.get_distribution(inputs).distribution.logits
        if hasattr(policy, "q_net"):
            return policy.q_net(inputs)
        if hasattr(policy, "quantile_net"):
            return policy.quantile_net(inputs).mean(dim=1)
        if hasattr(policy, "action_net"):
            return policy.action_net(policy.extract_features(inputs, policy.features_extractor))
        raise CribError(
            f"a {type(policy).__name__} gives no score for each action; "
            "give a function that does to crib_agents.from_policy"
        )

    def _step(self, inputs: torch.Tensor, states: Array) -> tuple[torch.Tensor, torch.Tensor]:
        """Run an LSTM policy one step. `states` has the axes [row, hidden or cell, layer, unit]."""
        hidden, cell = torch.as_tensor(states, device=inputs.device).permute(1, 2, 0, 3)
        starts = inputs.new_zeros(len(inputs))
        memory = hidden.contiguous(), cell.contiguous()
        distribution, after = self.policy.get_distribution(inputs, memory, starts)
        return distribution.distribution.logits, torch.stack(after).permute(2, 0, 1, 3)
