"""The `afterstate` learner for the grid solitaire: Q(λ) on the value of the position after a move.

A move's value is the points that it adds, averaged over the possible starters, plus the points
still to come. The latter are a sum over parts of the position: one network values each of the eight
lines (rows and columns), another each of the two pegging piles, and a third the "outline" (which
cells are filled). Each round is an episode, since no move changes the cards of a later round.
"""

from functools import partial
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np
import torch
from torch import nn

from crib_env.arrays import Array
from crib_env.checks import CribError
from crib_env.core.cards import CARD_WIDTH
from crib_env.core.solitaire.grid import ACTIONS, CELL_OF, FIRST_PILE, TURNS
from crib_env.core.solitaire.lines import GAIN_SCALE
from crib_env.players.agent_file import NetworkAgent
from crib_env.players.networks import ActionFeatures, Mlp, Scorer
from crib_training.action_features import NOTHING, Inputs, Parts, head_of, one_hot, parts_of
from crib_training.learners.actor_learner import ActorLearner
from crib_training.learners.soap import SoapModule
from crib_training.networks import CopiedNetwork, HeadNetwork, to_scorer
from crib_training.recipes.recipe import Recipe

_LINES, _PILES = 8, 2
_POINTS_PER_UNIT = 4.0
"""A network's output of 1 stands for this many points."""
_HEAD_OF_NETWORK = 1, 5, 0
"""Where an exported agent's `heads` list holds the networks for lines, piles and filled cells."""
_ACTIONS = np.arange(ACTIONS)
_PLACES, _TO_PILES = _ACTIONS[:FIRST_PILE], _ACTIONS[FIRST_PILE:]
_ROWS, _COLUMNS = CELL_OF // 4, 4 + CELL_OF % 4


def _parts_left_by_actions() -> list[Array]:
    """Return a mask [action, part] for each value network: the position's parts after each action.

    The first network's parts are the rows and columns, and the second's are the piles, each without
    and then with the drawn card. The third has one part per action: the cells filled after it.
    """
    lines, piles = np.zeros((ACTIONS, _LINES), bool), np.zeros((ACTIONS, _PILES), bool)
    lines[_PLACES, _ROWS] = lines[_PLACES, _COLUMNS] = piles[_TO_PILES, [0, 1]] = True
    return [np.hstack([~lines, lines]), np.hstack([~piles, piles]), np.eye(ACTIONS, dtype=bool)]


_PARTS_LEFT = _parts_left_by_actions()


def _time(at: Parts) -> Inputs:
    yield at["turn"], 3, 0.5
    yield at["round"], 1


def _deck(at: Parts) -> Inputs:
    """List the inputs that count the cards seen, by rank and by suit."""
    seen = at["seen"].reshape(13, 4)
    yield seen.T, 0.7, 2
    yield seen, 0.25, 6


def _line(at: Parts, part: int) -> Inputs:
    with_card, line = divmod(part, _LINES)
    cells = at["cells"].reshape(4, 4, CARD_WIDTH)
    cards = cells[line] if line < 4 else cells[:, line - 4]
    yield np.vstack([cards, at["card"]]) if with_card else cards, 1
    yield one_hot(line % 4 - 3, 1), 1  # Whether this line contains the cut card.
    yield at["owed"][2:], 2, 0.5
    yield from _time(at)
    yield from _deck(at)


def _pile(at: Parts, part: int) -> Inputs:
    with_card, pile = divmod(part, _PILES)
    yield np.where(with_card, at["card"][:13], NOTHING), 1
    yield at["piles"][pile, :3].ravel(), 1
    yield at["counts"][[pile]], 10, 0.5
    yield at["owed"][[pile, 1 - pile, 2]], 2, 0.5
    yield np.where(with_card, at["gains"][FIRST_PILE + pile], NOTHING), 1
    yield from _time(at)
    yield from _deck(at)


def _outline(at: Parts, action: int) -> Inputs:
    cell, place = (CELL_OF[action], divmod(action, 7)) if action < FIRST_PILE else (-1, (-1, -1))
    yield np.vstack([at["cells"][:15, 13:].T, one_hot(cell, 15)]), 1
    yield one_hot(action - FIRST_PILE, _PILES), 1
    yield at["extent"].ravel(), 1
    yield np.concatenate([one_hot(line, 7) for line in place]), 1
    yield at["owed"], 2, 0.5
    yield from _time(at)
    yield at["gains"][action], 16, 0.5


class Batch(NamedTuple):
    inputs: list[Array]
    """Each value network's inputs, indexed by [decision, part (such as a row or pile), input]."""
    targets: Array


class AfterstateLearner(ActorLearner[list[Scorer], Batch]):
    def __init__(self, recipe: Recipe, device: str = "cpu") -> None:
        if recipe.observation != "features":
            raise CribError(
                'the afterstate learner needs observation = "features"; use the recipe ppo'
            )
        super().__init__(recipe, device)
        at = parts_of(recipe.rules.observations.shapes(recipe.observation))
        self.networks: Any = nn.ModuleList(
            HeadNetwork(head_of(range(parts.shape[1]), partial(inputs, at)), recipe.hidden)
            for parts, inputs in zip(_PARTS_LEFT, (_line, _pile, _outline), strict=True)
        )
        self._own_points = at["gains"][_ACTIONS, (_ACTIONS < FIRST_PILE).astype(int)]
        if (first := recipe.first_agent) is not None:
            self.networks = nn.ModuleList(self._networks_of(first))
        self.optimiser = SoapModule(self.parameters())
        self._envs = gym.make_vec(
            recipe.env, recipe.n_envs, observation=recipe.observation, **recipe.env_args
        )

    def _networks_of(self, agent: NetworkAgent) -> list[CopiedNetwork]:
        """Copy the three value networks out of an earlier `afterstate` agent, to train further."""
        ours, theirs = self._policy().heads, getattr(agent.policy, "heads", ())
        if [wiring.wires.tobytes() for wiring, _ in ours] != [w.wires.tobytes() for w, _ in theirs]:
            raise CribError(
                "the afterstate learner goes on only from its own agents, and init is not one; "
                "use the recipe ppo"
            )
        return [
            CopiedNetwork(theirs[head][1], network.features, 1 / _POINTS_PER_UNIT)
            for head, network in zip(_HEAD_OF_NETWORK, self.networks, strict=True)
        ]

    def actor(self) -> list[Scorer]:
        return [to_scorer([network]) for network in self.networks]

    def play(self, actor: list[Scorer], steps: int, seed: int) -> tuple[Batch, int]:
        observations, infos = self._envs.reset(seed=seed)
        rng, temperature = np.random.default_rng(seed), self.temperature(steps)
        turns, ended = [], np.array(False)
        while not ended.all():
            masks = infos["action_mask"].view(bool)
            to_come = _to_come(actor, observations, masks)
            points = GAIN_SCALE * (observations[:, self._own_points] - 0.5)
            values = np.where(masks, points + to_come, -np.inf)
            explored = values.copy()
            explored[masks] += rng.gumbel(0, temperature, masks.sum())
            actions = explored.argmax(axis=1)
            inputs = [
                network.features.gather(observations, parts[actions])[2]
                for network, parts in zip(self.networks, _PARTS_LEFT, strict=True)
            ]
            turns.append((inputs, to_come[np.arange(len(actions)), actions], values.max(axis=1)))
            observations, _, ended, _, infos = self._envs.step(actions)
        every_input, expected, best = zip(*turns, strict=True)
        targets = np.zeros(np.shape(best), np.float32)
        for turn in reversed(range(1, len(turns))):
            if turn % TURNS:
                error = targets[turn] - expected[turn]
                targets[turn - 1] = best[turn] + self.recipe.gae_lambda * error
        stacked = [
            np.concatenate(own).reshape(targets.size, -1, own[0].shape[1])
            for own in zip(*every_input, strict=True)
        ]
        return Batch(stacked, targets.ravel()), targets.size

    def update(self, batch: Batch, rng: np.random.Generator) -> dict[str, float]:
        size = len(batch.targets)
        for rows in np.array_split(rng.permutation(size), max(size // self.recipe.batch_size, 1)):
            values = sum(
                network(torch.from_numpy(inputs[rows]).flatten(0, 1)).view(len(rows), -1).sum(dim=1)
                for network, inputs in zip(self.networks, batch.inputs, strict=True)
            )
            errors = _POINTS_PER_UNIT * values - torch.from_numpy(batch.targets[rows])
            loss = errors.square().mean()
            self.optimiser.descend(loss, self.rate)
        return {"loss": loss.item()}

    def agent(self) -> NetworkAgent:
        return NetworkAgent(self._policy(), self.recipe.rules, self.recipe.observation)

    def _policy(self) -> Scorer:
        """Export a policy that scores a move by the change in value of its row, column or pile."""
        lines, piles, outline = self.networks
        heads = [_term(outline, _ACTIONS, _ACTIONS, 1)]
        for network, actions, parts, count in (
            (lines, _PLACES, _ROWS, _LINES),
            (lines, _PLACES, _COLUMNS, _LINES),
            (piles, _TO_PILES, np.arange(_PILES), _PILES),
        ):
            heads += _term(network, actions, parts + count, 1), _term(network, actions, parts, -1)
        wires = np.column_stack([_ACTIONS, 0 * _ACTIONS, self._own_points]).astype(np.int16)
        points = np.full((1, 1), GAIN_SCALE, np.float32), np.full(1, -GAIN_SCALE / 2, np.float32)
        return Scorer((*heads, (ActionFeatures(wires), Mlp((points,), "relu"))))


def _to_come(scorers: list[Scorer], observations: Array, masks: Array) -> Array:
    """Estimate the future points after each action, valuing each row, column and pile only once."""
    total, legal = np.zeros(masks.shape, np.float32), masks.astype(np.float32)
    for scorer, parts in zip(scorers, _PARTS_LEFT, strict=True):
        total += scorer(observations, legal @ parts > 0) @ parts.T
    return _POINTS_PER_UNIT * total


def _term(
    network: HeadNetwork, actions: Array, parts: Array, sign: int
) -> tuple[ActionFeatures, Mlp]:
    """Export a copy of `network` that scores `actions[i]` as `sign` * the value of `parts[i]`."""
    wires, (*layers, (weights, biases)) = network.features.wires, network.to_mlp().layers
    which, wire = np.nonzero(parts[:, None] == wires[:, 0])
    rewired = np.column_stack([actions[which], wires[wire, 1:]]).astype(np.int16)
    last = sign * _POINTS_PER_UNIT * weights, sign * _POINTS_PER_UNIT * biases
    return ActionFeatures(rewired), Mlp((*layers, last), "relu")
