"""Collects rollouts for MaskablePPO by stepping the batch of games directly, for speed.

MaskablePPO's own loop spends most of its time on info dicts, copies of observations, and torch.
Here the policy and the critic are copied to NumPy, and evaluated on only their non-zero inputs.
"""

from collections import defaultdict, deque
from collections.abc import Iterator

import numpy as np
import torch
from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.buffers import MaskableRolloutBufferSamples
from stable_baselines3.common.buffers import RolloutBuffer
from stable_baselines3.common.logger import Logger

from crib_agents.players.conversion import mlp_of
from crib_env.arrays import Array
from crib_env.engine import Episodes
from crib_training.learners.interface import KeepGoing
from crib_training.sb3.export import network_of

_LOGGED_STEPS = 100
"""Logged episode statistics are averaged over this many recent steps in which an episode ended."""


class Rollouts(RolloutBuffer):
    """A rollout buffer for MaskablePPO that fills itself by playing the games."""

    def __init__(self, model: MaskablePPO) -> None:
        spaces = model.observation_space, model.action_space
        super().__init__(
            model.n_steps, *spaces, model.device, model.gae_lambda, model.gamma, model.n_envs
        )
        self._model = model
        self._results = defaultdict[str, deque[Array]](lambda: deque(maxlen=_LOGGED_STEPS))

    def deal(self, episodes: Episodes, seed: int, stored: dict[str, Array] | None = None) -> None:
        """Start new games, or continue the `stored` ones if their arrays have the right shapes."""
        self._episodes, self._latest = episodes, episodes.reset(seed)
        self._masks = np.zeros((self.buffer_size, *episodes.masks.shape), np.bool_)
        self._lengths = np.zeros(self.n_envs, np.int64)
        arrays = episodes.arrays() | {"lengths": self._lengths}
        if stored and all(stored[name].shape == array.shape for name, array in arrays.items()):
            for name, array in arrays.items():
                array[:] = stored[name]
            self._latest = episodes.observe()

    def games(self) -> dict[str, Array]:
        """Return a copy of the games in progress."""
        arrays = self._episodes.arrays() | {"lengths": self._lengths}
        return {name: array.copy() for name, array in arrays.items()}

    def collect(self, seed: int, keep_going: KeepGoing) -> bool:
        """Play one rollout. If `keep_going` says stop, discard it and return False."""
        model, episodes, self._rng = self._model, self._episodes, np.random.default_rng(seed)
        network = network_of(model.policy)
        critic = mlp_of([model.policy.mlp_extractor.value_net, model.policy.value_net])
        for step in range(self.buffer_size):
            self.observations[step], self._masks[step] = self._latest, episodes.masks
            self.episode_starts[step] = self._lengths == 0
            self.values[step] = critic(self._latest)[:, 0]
            scores = network(self._latest, episodes.masks)
            actions, self.log_probs[step] = _draw(scores, episodes.masks, self._rng)
            self.actions[step, :, 0] = actions
            self._latest, self.rewards[step], _ = episodes.step(actions)
            self._lengths += 1
            if len(ended := np.flatnonzero(episodes.ended)):
                self._restart(ended)
            if not keep_going(model.num_timesteps + (step + 1) * self.n_envs):
                return False
        last_values = torch.from_numpy(critic(self._latest))
        self.compute_returns_and_advantage(last_values, self._lengths == 0)
        return True

    def get(self, batch_size: int) -> Iterator[MaskableRolloutBufferSamples]:  # type: ignore[override]
        """Yield shuffled minibatches. If the last is under half size, merge it with the previous.

        PPO divides each minibatch's advantages by their standard deviation, which is unreliable for
        a few rows and undefined for one.
        """
        order = self._rng.permutation(self.buffer_size * self.n_envs)
        columns = (
            *(self.observations, self.actions, self.values, self.log_probs),
            *(self.advantages, self.returns, self._masks),
        )
        by_row = [column.reshape(len(order), *column.shape[2:]) for column in columns]
        shortest = max(batch_size // 2, 2)
        for rows in np.split(order, range(batch_size, len(order) - shortest + 1, batch_size)):
            taken = (torch.from_numpy(column.take(rows, axis=0)) for column in by_row)
            yield MaskableRolloutBufferSamples(*(column.to(self.device) for column in taken))

    def log(self, logger: Logger) -> None:
        for name, values in self._results.items():
            logger.record(f"rollout/{name}", np.concatenate(values).mean())

    def _restart(self, ended: Array) -> None:
        self._results["ep_rew_mean"].append(self._episodes.returns[ended, 0])
        self._results["ep_len_mean"].append(self._lengths[ended])
        if (success := self._episodes.result_columns(ended).get("is_success")) is not None:
            self._results["success_rate"].append(success)
        self._lengths[ended] = 0
        self._episodes.restart(ended, self._latest)


def _draw(scores: Array, masks: Array, rng: np.random.Generator) -> tuple[Array, Array]:
    """Sample legal actions by the softmax of the scores, and return their log probabilities."""
    # Transpose to [action, game], as NumPy's max and sum are far faster on a few long rows.
    scores = np.where(masks, scores, -np.inf).T.copy()
    scores -= scores.max(axis=0)
    totals = np.exp(scores).cumsum(axis=0)
    actions = (totals <= rng.random(len(masks)) * totals[-1]).sum(axis=0)
    return actions, scores[actions, np.arange(len(masks))] - np.log(totals[-1])
