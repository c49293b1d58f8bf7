"""Trains MaskablePPO with the settings of a recipe."""

import io
import json
import time
import zipfile
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import torch
from sb3_contrib import MaskablePPO
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.utils import ConstantSchedule

from crib_env.arrays import Array
from crib_env.checks import CribError, brief
from crib_env.engine import Episodes
from crib_env.players.agent_file import NetworkAgent
from crib_env.players.specs import resolve
from crib_training.learners.interface import KeepGoing, has_diverged, seed_at
from crib_training.learners.ppo.rollouts import Rollouts
from crib_training.learners.ppo.win_reward import WinShaping
from crib_training.learners.start_scores import typical_scores
from crib_training.recipes.recipe import Recipe
from crib_training.sb3.export import to_agent
from crib_training.sb3.policy import CribPolicy, recipe_arguments
from crib_training.sb3.vec_env import CribVecEnv

_HYPERPARAMETERS = (
    *("learning_rate", "n_steps", "n_epochs", "gamma", "gae_lambda"),
    *("clip_range", "ent_coef", "vf_coef", "max_grad_norm"),
)
"""The settings of a recipe that go to MaskablePPO unchanged."""
_IMITATION_RATE = 3e-3
_ROLLOUTS_PER_LOG = 10
_GAMES = "games.npz"


class PpoLearner:
    def __init__(self, recipe: Recipe, device: str) -> None:
        self.recipe, self.model = recipe, make_model(recipe, device)
        self.model.rollout_buffer = self.rollouts = Rollouts(self.model)  # type: ignore[assignment]
        self._teacher = resolve(recipe.teacher, recipe.rules) if recipe.teacher else None
        self._episodes: Episodes | None = None
        self._snapshots: list[str] = []
        self._games: dict[str, Array] | None = None
        """The games that the latest rollout left unfinished, to save in the next checkpoint."""

    @property
    def steps(self) -> int:
        return self.model.num_timesteps

    def warm_start(self, keep_going: KeepGoing) -> bool:
        """Train the policy to imitate the teacher's moves, and the critic to predict returns."""
        if self._teacher is None:
            return True
        recipe, policy, episodes = self.recipe, self.model.policy, make_episodes(self.recipe)
        tensor = partial(torch.as_tensor, device=policy.device)
        teacher = episodes.batch.seating.register(self._teacher)
        observations = episodes.reset(recipe.seed)
        optimiser = torch.optim.Adam(policy.parameters(), _IMITATION_RATE, fused=True)
        for done in range(0, recipe.teacher_steps, recipe.n_envs):
            if not keep_going(done):
                return False
            optimiser.param_groups[0]["lr"] = _IMITATION_RATE * (1 - done / recipe.teacher_steps)
            actions = episodes.batch.actions_of(teacher, episodes.batch.rows)
            batch = map(tensor, (observations, actions, episodes.masks.copy()))
            values, log_probs, _ = policy.evaluate_actions(*batch)
            observations, rewards, _ = episodes.step(actions)
            with torch.no_grad():
                ahead = policy.predict_values(tensor(observations))
            returns = rewards + recipe.gamma * ahead.cpu().numpy()[:, 0] * ~episodes.ended
            errors = values[:, 0] - tensor(returns, dtype=torch.float32)
            optimiser.zero_grad()
            torch.autograd.backward(recipe.vf_coef * errors.square().mean() - log_probs.mean())
            optimiser.step()
            episodes.restart(np.flatnonzero(episodes.ended), observations)
        return True

    def learn(self, end: int, snapshots: list[Path], logger: Logger, keep_going: KeepGoing) -> None:
        model, recipe = self.model, self.recipe
        if (names := [path.name for path in snapshots]) != self._snapshots:
            self._episodes, self._games, self._snapshots = None, None, names
        if self._episodes is None:
            self._episodes = make_episodes(recipe, snapshots)
            self.rollouts.deal(self._episodes, seed_at(recipe.seed, self.steps), self._games)
        # A checkpoint cannot store an opponent's internal state, so unfinished games against a
        # stateful opponent are not saved. If episodes are single deals, every rollout against such
        # an opponent starts new episodes, so that a resumed run matches an uninterrupted one.
        has_memory = self._episodes.batch.seating.has_memory
        model.set_logger(logger)
        started_at, first = time.perf_counter(), self.steps
        while self.steps < end:
            seed = seed_at(recipe.seed, self.steps)
            if has_memory and recipe.one_deal:
                self.rollouts.deal(self._episodes, seed)
            if not self.rollouts.collect(seed, keep_going):
                self._episodes = None
                return
            self._games = None if has_memory else self.rollouts.games()
            rate = recipe.learning_rate * (1 - self.steps / recipe.checkpoints[-1])
            model.lr_schedule = ConstantSchedule(rate)
            model.train()
            if has_diverged(self):
                raise FloatingPointError
            model.num_timesteps += recipe.rollout_size
            if self.steps == end or self.steps % (_ROLLOUTS_PER_LOG * recipe.rollout_size) == 0:
                logger.record("time/fps", (self.steps - first) / (time.perf_counter() - started_at))
                self.rollouts.log(logger)
                logger.dump(self.steps)

    def parameters(self) -> Iterable[torch.Tensor]:
        return self.model.policy.parameters()

    def agent(self) -> NetworkAgent:
        return replace(to_agent(self.model), rules=self.recipe.rules)

    def save(self, file: BinaryIO) -> None:
        self.model.save(content := io.BytesIO())
        if self._games is not None:
            with zipfile.ZipFile(content, "a") as archive, archive.open(_GAMES, "w") as member:
                snapshots = np.array(self._snapshots, str)
                np.savez_compressed(member, allow_pickle=False, snapshots=snapshots, **self._games)
        file.write(content.getvalue())

    def restore(self, checkpoint: Path) -> None:
        with zipfile.ZipFile(checkpoint) as archive:
            self.model.num_timesteps = int(json.loads(archive.read("data"))["num_timesteps"])
            if _GAMES in archive.namelist():
                self._games = dict(np.load(io.BytesIO(archive.read(_GAMES))))
                self._snapshots = self._games.pop("snapshots").tolist()
        self.model.set_parameters(str(checkpoint), device=self.model.device)


def make_episodes(recipe: Recipe, snapshots: Sequence[Path] = ()) -> Episodes:
    """Create the batch of games that the learner trains on."""
    rules, arguments = recipe.rules, dict(recipe.env_args)
    if rules.seats > 1:
        arguments["opponent"] = [*recipe.opponent, *snapshots]
    seating = {name: getattr(recipe, name) for name in ("partner", "phase", "delegate")}
    arguments |= {name: value for name, value in seating.items() if value}
    if recipe.one_deal:
        arguments["episode"] = "deal"
    if recipe.credit == "mean":
        arguments["reward"] = "expected"
    if recipe.credit == "win":
        if rules.seats != 2 or not recipe.one_deal:
            raise CribError('credit = "win" is for two players, with one_deal = true; use "mean"')
        arguments["start_scores"] = typical_scores(rules.target)
    return (WinShaping if recipe.credit == "win" else Episodes)(
        recipe.env, recipe.n_envs, recipe.observation, "raise", recipe.skip_forced, **arguments
    )


def make_model(recipe: Recipe, device: str) -> MaskablePPO:
    try:
        if device != "auto":
            torch.zeros(1, device=device)
    except (AssertionError, ImportError, RuntimeError) as error:
        reason = str(error).splitlines()[0]
        raise CribError(f"torch cannot use the device {brief(device)}; try cpu. {reason}") from None
    with_scores = recipe.credit == "win" or not recipe.one_deal
    layout = recipe_arguments(recipe.observation, with_scores, recipe.hidden, recipe.critic)
    policy: Any = CribPolicy
    if recipe.init:
        layout |= {"init": recipe.first_agent, "inputs": None}
    elif recipe.network == "mlp":
        policy, layout = "MlpPolicy", {"net_arch": layout["net_arch"]}
    # No `seed` is passed, because MaskablePPO would seed the process's global generators with it.
    model = MaskablePPO(
        policy,
        CribVecEnv(make_episodes(recipe)),
        batch_size=min(recipe.batch_size, recipe.rollout_size),
        policy_kwargs=layout,
        device=device,
        **{name: getattr(recipe, name) for name in _HYPERPARAMETERS},
    )
    if isinstance(model.policy, CribPolicy):
        model.policy.architecture.trusts_masks = True
    return model
