"""The update: expected SARSA(λ) for the critic, and for the policy a gradient over all actions."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import torch
from torch import nn

from crib_env.checks import CribError
from crib_env.engine import Array, NetworkAgent, Scorer
from crib_training.action_features import Head
from crib_training.actor_learner import ActorLearner
from crib_training.networks import HeadNetwork, to_scorer
from crib_training.recipes.recipe import Recipe
from crib_training.selfplay.deals import CribbageDeals, PeggingDeals, Turn
from crib_training.selfplay.features import heads
from crib_training.soap import Soap

_MAGNETS_PACE = 0.03
"""How far the magnet moves towards the policy at each update."""
_CRITICS_PACE = 2.0
"""Its learning rate over the policy's."""
_CORRECTION, _LEAST_CHANCE = 0.5, 0.1
"""The move made gets this share of the critic's error, over its chance: less bias, more noise."""


class Actor(NamedTuple):
    policy: Scorer
    critic: Scorer
    magnet: Scorer


class Valued(NamedTuple):
    turn: Turn
    values: Array
    """[decision, action], each row up to a constant."""
    targets: Array
    """For the critic, of the action taken."""


class Batch(NamedTuple):
    """The decisions of one phase, ready for a step of its networks."""

    places: tuple[Array, Array]
    inputs: Array
    """The policy's, for each of those places in `values`."""
    values: Array
    critics_inputs: Array
    targets: Array


class Phase(nn.Module):
    """The networks for the discard, or those for pegging."""

    def __init__(self, recipe: Recipe, policy: Head, critic: Head) -> None:
        super().__init__()
        self.policy = HeadNetwork(policy, recipe.hidden)
        self.critic = HeadNetwork(critic, recipe.critic)
        self.magnet = HeadNetwork(policy, recipe.hidden)
        self.magnet.load_state_dict(self.policy.state_dict())
        # Momentum would carry each seat past its answer to the other, and widen their cycles.
        self.policys_optimiser = Soap(self.policy.parameters(), momentum=0.0)
        self.critics_optimiser = Soap(self.critic.parameters())

    def batch_of(self, valued: list[Valued]) -> Batch:
        columns = ((v.turn.seen, v.turn.masks, v.turn.actions, v.values, v.targets) for v in valued)
        seen, masks, actions, values, targets = map(np.concatenate, zip(*columns, strict=True))
        free = masks.sum(axis=1) > 1
        rows, moves, inputs = self.policy.features.gather(seen, masks & free[:, None])
        taken = actions[:, None] == np.arange(masks.shape[1])
        critics_inputs = self.critic.features.gather(seen, taken)[2]
        return Batch((rows, moves), inputs, values, critics_inputs, targets)

    def step(self, batch: Batch, regularisation: float, rate: float) -> dict[str, float]:
        scores, places = (
            self.policy.quickly(batch.inputs),
            tuple(map(torch.from_numpy, batch.places)),
        )
        table = torch.full(batch.values.shape, -1e6).index_put_(places, scores.detach())
        logs = table.log_softmax(dim=1).clamp_(min=-30)
        chances, values = logs.exp(), torch.from_numpy(batch.values) - regularisation * logs
        slopes = (chances * (values - (chances * values).sum(dim=1, keepdim=True)))[places]
        self.policys_optimiser.descend(-scores.dot(slopes) / len(table), rate)
        errors = self.critic.quickly(batch.critics_inputs) - torch.from_numpy(batch.targets)
        self.critics_optimiser.descend(loss := errors.square().mean(), _CRITICS_PACE * rate)
        with torch.no_grad():
            for slow, fast in zip(self.magnet.parameters(), self.policy.parameters(), strict=True):
                slow.lerp_(fast, _MAGNETS_PACE)
        entropy = -(chances * logs)[places].sum() / len(table)
        return {"critic_loss": loss.item(), "entropy": entropy.item()}


class NashLearner(ActorLearner[Actor, dict[str, Batch]]):
    def __init__(self, recipe: Recipe, device: str = "cpu") -> None:
        if recipe.rules.seats != 2:
            raise CribError("the nash learner is for two players; for more, use the recipe quick")
        if recipe.opponent != ("self",):
            raise CribError(
                "the nash learner plays only itself; to choose whom its curve is measured "
                "against, set eval_opponent"
            )
        super().__init__(recipe, device)
        by_phase = heads(recipe.rules, recipe.observation)
        self.phases = {name: Phase(recipe, *pair) for name, pair in by_phase.items()}
        for name, phase in self.phases.items():
            self.add_module(name, phase)

    def begin(self, seed: int) -> None:
        self._deals = (
            CribbageDeals(self.recipe, seed, self.policy())
            if "discard" in self.phases
            else PeggingDeals(self.recipe, seed)
        )

    def policy(self) -> Scorer:
        return to_scorer(phase.policy for phase in self.phases.values())

    def agent(self) -> NetworkAgent:
        return replace(super().agent(), sample=True)

    def actor(self) -> Actor:
        networks = ((each.policy, each.critic, each.magnet) for each in self.phases.values())
        return Actor(*map(to_scorer, zip(*networks, strict=True)))

    def play(self, actor: Actor, temperature: float) -> tuple[dict[str, Batch], int]:
        played = self._deals.play(actor.policy, self.recipe.explore)
        returns = played.endings.copy()
        valued = {"peg": [self._value(actor, turn, returns) for turn in reversed(played.pegging)]}
        # Neither discard depends on the other, so both lead straight to the pegging.
        valued["discard"] = [self._value(actor, turn, returns.copy()) for turn in played.discards]
        batches = {name: self.phases[name].batch_of(own) for name, own in valued.items() if own}
        return batches, sum(len(batch.targets) for batch in batches.values())

    def _value(self, actor: Actor, turn: Turn, returns: Array) -> Valued:
        """Also moves `returns`, the pone's λ-return by deal, back to before this turn."""
        sign, taken = 1 - 2 * turn.roles, (np.arange(len(turn.deals)), turn.actions)
        learned = actor.critic(turn.seen, turn.masks)
        targets = sign * returns[turn.deals] - turn.baselines
        errors = (targets - learned[taken]) * turn.on_policy
        values = turn.known + learned
        advantages = np.where(turn.masks, values - values[taken][:, None], 0)
        means = turn.baselines + learned[taken] + (turn.chances * advantages).sum(axis=1)
        returns[turn.deals] = sign * (means + self.recipe.gae_lambda * errors)
        advantages[taken] += _CORRECTION * errors / np.maximum(turn.chances[taken], _LEAST_CHANCE)
        if self.recipe.magnet:
            advantages += self.recipe.magnet * actor.magnet(turn.seen, turn.masks)
        return Valued(turn, advantages.astype(np.float32), targets.astype(np.float32))

    def update(self, batch: dict[str, Batch], rng: np.random.Generator) -> dict[str, float]:
        regularisation = self.temperature + self.recipe.magnet
        return {
            f"{phase}_{name}": figure
            for phase, own in batch.items()
            for name, figure in self.phases[phase].step(own, regularisation, self.rate).items()
        }
