"""The `nash` update: expected SARSA(λ) for the critic, and an all-action policy gradient."""

from collections.abc import Callable, Iterable, Iterator
from copy import deepcopy
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import nn

from crib_env.arrays import Array
from crib_env.checks import CribError
from crib_env.players.agent_file import NetworkAgent
from crib_env.players.networks import Scorer
from crib_training.action_features import Head
from crib_training.learners.actor_learner import ActorLearner
from crib_training.learners.nash.deals import CribbageDeals, PeggingDeals
from crib_training.learners.nash.features import heads
from crib_training.learners.nash.turns import Turn, back_up
from crib_training.learners.soap import SoapModule
from crib_training.networks import HeadNetwork, copy_of, to_scorer
from crib_training.recipes.recipe import Recipe

_MAGNET_STEP = 0.03
"""The update rate of the "magnet": a moving average of the policy, used to regularise it."""
_CRITIC_RATE_RATIO = 2.0
"""The critic's learning rate, as a multiple of the policy's."""
_ROW_WEIGHT_POWER = 0.7
"""A position's loss is weighted by its frequency to this power, which boosts rare positions."""
_ACTION_WEIGHT_POWER = 0.5
"""An action's gradient is scaled by its probability to this power, so rare actions still learn."""
_WIN_TABLES, _LEAST_STEPS_PER_WIN_TABLE = 15, 400_000
"""The table of win probability by score is remade up to 15 times, 400,000+ steps apart."""


class Actor(NamedTuple):
    policy: Scorer
    critic: Scorer
    magnet: Scorer


class Examples(NamedTuple):
    """Training examples for one network."""

    rows: Array
    """The indices of the examples' observations in `Batch.seen`."""
    masks: Array
    values: Array
    """The policy's examples hold an estimated Q-value per action; the critic's hold one target."""
    weights: Array

    def minibatches(self, count: int, most: int, rng: np.random.Generator) -> Iterator["Examples"]:
        """Draw up to `most` examples in `count` minibatches. A minibatch's weights sum to 1."""
        for some in np.array_split(rng.permutation(len(self.rows))[:most], count):
            if len(some):
                rows, masks, values, deals = (column[np.sort(some)] for column in self)
                weights = deals.astype(np.float32) ** _ROW_WEIGHT_POWER
                yield Examples(rows, masks, values, weights / weights.sum())


class Batch(NamedTuple):
    """The training data for one phase: the discard, or pegging."""

    seen: Array
    for_policy: Examples
    for_critic: Examples


class PhaseNetworks(nn.Module):
    """The policy, critic and magnet networks of one phase: the discard, or pegging."""

    def __init__(self, recipe: Recipe, new_policy: Callable[[], Any], critic: Head) -> None:
        super().__init__()
        self.policy = new_policy()
        self.critic = HeadNetwork(critic, recipe.critic)
        self.magnet = new_policy()
        self.magnet.load_state_dict(self.policy.state_dict())
        # The policy's momentum is low, since with more, self-play oscillates instead of converging.
        # Checkpoints are keyed by these attributes' names, so do not rename them.
        self.policys_optimiser = SoapModule(self.policy.parameters(), momentum=0.6)
        self.critics_optimiser = SoapModule(self.critic.parameters())

    def improve_policy(
        self, seen: Array, examples: Examples, regularisation: float, rate: float
    ) -> float:
        rows, moves, inputs = self.policy.features.gather(seen[examples.rows], examples.masks)
        scores = self.policy(torch.from_numpy(inputs))
        places = torch.from_numpy(rows), torch.from_numpy(moves)
        table = scores.new_full(examples.values.shape, -1e6).index_put_(places, scores.detach())
        logs = table.log_softmax(dim=1).clamp_(min=-30)
        values = torch.from_numpy(examples.values) - regularisation * logs
        shares = (_ACTION_WEIGHT_POWER * table).softmax(dim=1)
        weights = torch.from_numpy(examples.weights)
        advantages = values - (shares * values).sum(dim=1, keepdim=True)
        slopes = (weights[:, None] * shares * advantages)[places]
        self.policys_optimiser.descend(-scores.dot(slopes), rate)
        with torch.no_grad():
            for slow, fast in zip(self.magnet.parameters(), self.policy.parameters(), strict=True):
                slow.lerp_(fast, _MAGNET_STEP)
        return -(logs.exp() * logs).sum(dim=1).dot(weights).item()

    def improve_critic(self, seen: Array, examples: Examples, rate: float) -> float:
        inputs = self.critic.features.gather(seen[examples.rows], examples.masks)[2]
        errors = self.critic(torch.from_numpy(inputs)) - torch.from_numpy(examples.values)
        loss = errors.square().dot(torch.from_numpy(examples.weights))
        self.critics_optimiser.descend(loss, rate)
        return loss.item()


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
        makers: list[Callable[[], Any]]
        makers = [partial(HeadNetwork, policy, recipe.hidden) for policy, _ in by_phase.values()]
        if (first := recipe.first_agent) is not None:
            copies = copy_of(first.policy)
            if len(copies) != len(by_phase) or copies[0].features is None:
                raise CribError(
                    "the nash learner goes on from a scorer with one network for each phase, which "
                    "init is not; use the recipe quick or selfplay"
                )
            makers = [partial(deepcopy, copy) for copy in copies]
        self.phases: dict[str, PhaseNetworks] = {}
        for (name, (_, critic)), new_policy in zip(by_phase.items(), makers, strict=True):
            self.phases[name] = PhaseNetworks(recipe, new_policy, critic)
            self.add_module(name, self.phases[name])
        self._deals = (CribbageDeals if "discard" in self.phases else PeggingDeals)(recipe)

    def agent(self) -> NetworkAgent:
        policy = to_scorer(phase.policy for phase in self.phases.values())
        return NetworkAgent(policy, self.recipe.rules, self.recipe.observation, sample=True)

    def actor(self) -> Actor:
        networks = ((each.policy, each.critic, each.magnet) for each in self.phases.values())
        return Actor(*map(to_scorer, zip(*networks, strict=True)))

    def play(self, actor: Actor, steps: int, seed: int) -> tuple[dict[str, Batch], int]:
        if isinstance(self._deals, CribbageDeals):
            period = max(self.recipe.steps // _WIN_TABLES, _LEAST_STEPS_PER_WIN_TABLE)
            if self.notes.get("notes.period", -1) != steps // period:
                self._deals.seed(seed + 1)
                sample = self._deals.sample_deals(actor.policy)
                self.notes = {"notes.period": np.array(steps // period), "notes.deals": sample}
            self._deals.use_sample(self.notes["notes.deals"])
        self._deals.seed(seed)
        played = self._deals.play(actor.policy, self.recipe.explore)
        returns = played.endings.copy()
        valued = {"peg": [self._value(actor, turn, returns) for turn in reversed(played.pegging)]}
        # The two discards are simultaneous, so each bootstraps from the returns of the pegging.
        valued["discard"] = [self._value(actor, turn, returns.copy()) for turn in played.discards]
        batches = {
            name: Batch(played.seen, *map(_joined, zip(*own, strict=True)))
            for name, own in valued.items()
            if own
        }
        return batches, sum(len(turn.deals) for turn in played.pegging + played.discards)

    def _value(self, actor: Actor, turn: Turn, returns: Array) -> tuple[Examples, Examples]:
        """Return a turn's policy and critic examples. Step the λ-returns back a turn, in place."""
        learned = actor.critic(turn.seen, turn.unsettled)
        targets, sums = back_up(turn, learned, self.recipe.gae_lambda, returns)
        asked = np.flatnonzero(np.diff(turn.views, prepend=-1))
        free = turn.masks[asked].sum(axis=1) > 1
        asked, weights = asked[free], np.bincount(turn.views, turn.weights)[free]
        masks, values = turn.masks[asked], (sums[free] / weights[:, None]).astype(np.float32)
        if self.recipe.magnet:
            values += self.recipe.magnet * actor.magnet(turn.seen[asked], masks)
        rows, actions = ((turn.tried > 0) & turn.unsettled).nonzero()
        taken = actions[:, None] == np.arange(masks.shape[1])
        return (
            Examples(turn.first_row + asked, masks, values, weights),
            Examples(turn.first_row + rows, taken, targets[rows, actions], turn.weights[rows]),
        )

    def update(self, batch: dict[str, Batch], rng: np.random.Generator) -> dict[str, float]:
        regularisation = self.temperature(self._decisions) + self.recipe.magnet
        size, figures = self.recipe.batch_size, {}
        for name, (seen, for_policy, for_critic) in batch.items():
            phase, views = self.phases[name], len(for_policy.rows)
            steps = max(round(views / size), 1)
            for some in for_policy.minibatches(steps, views, rng):
                entropy = phase.improve_policy(seen, some, regularisation, self.rate)
                figures[f"{name}_entropy"] = entropy
            # On a small deck the critic has far more examples than the policy, so use only some.
            for some in for_critic.minibatches(steps, max(views, size), rng):
                loss = phase.improve_critic(seen, some, _CRITIC_RATE_RATIO * self.rate)
                figures[f"{name}_critic_loss"] = loss
        return figures


def _joined(examples: Iterable[Examples]) -> Examples:
    return Examples(*map(np.concatenate, zip(*examples, strict=True)))
