"""`crib train`: MaskablePPO in legs, each followed by an evaluation and a checkpoint."""

import os
import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from sb3_contrib import MaskablePPO
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.logger import configure
from stable_baselines3.common.utils import ConstantSchedule
from threadpoolctl import threadpool_limits

from crib_env import __version__
from crib_env.engine import resolve
from crib_training.recipes.curve import Point, evaluate, log_point, save_progress
from crib_training.recipes.recipe import DEFAULT, Recipe, load_recipe, overlay
from crib_training.recipes.run_folder import RunFolder
from crib_training.sb3.export import to_agent
from crib_training.sb3.model import make_model
from crib_training.shaping.imitation import imitate


@dataclass(frozen=True)
class Run:
    """A run folder, which serves as the spec of its best agent."""

    path: Path
    recipe: Recipe
    curve: tuple[Point, ...]
    finished: bool
    """False after Ctrl-C."""

    def __fspath__(self) -> str:
        return str(self.path)


def train(
    recipe: str | os.PathLike[str] | None = None,
    out: str | os.PathLike[str] | None = None,
    *,
    resume: bool = False,
    device: str = "cpu",
    on_progress: Callable[[int, int], None] | None = None,
    on_point: Callable[[Point], None] | None = None,
    **settings: Any,
) -> Run:
    """Train by a recipe, a name or a TOML file, with single `settings` overridden.

    Ctrl-C saves and returns. With `resume`, the run in `out` goes on with its own settings.
    """
    path = None if out is None else Path(out).expanduser()
    if resume:
        folder = RunFolder.open(path)
        plan = folder.recipe
        same_game = {"env": plan.env, "seed": plan.seed} | settings
        folder.refuse_changes(
            load_recipe(recipe, same_game)
            if recipe
            else Recipe(**overlay(plan.to_dict(), settings))
        )
    else:
        plan = load_recipe(recipe or DEFAULT, settings)
    with _threads(plan.threads):
        # All that can be refused is refused before a folder is made.
        model = make_model(plan, device)
        if plan.teacher:
            resolve(plan.teacher, plan.rules)
        if not resume:
            folder = RunFolder.create(path, Path(recipe or DEFAULT).stem, plan)
        with _interrupts() as interrupted:
            return _Training(folder, model, interrupted, on_progress, on_point).run()


class _Training(BaseCallback):
    """Drives the legs of a run, and is the callback that watches each from inside."""

    def __init__(
        self,
        folder: RunFolder,
        model: MaskablePPO,
        interrupted: threading.Event,
        on_progress: Callable[[int, int], None] | None,
        on_point: Callable[[Point], None] | None,
    ) -> None:
        super().__init__()
        self.folder, self.recipe, self.learner = folder, folder.recipe, model
        self.interrupted, self.on_progress, self.on_point = interrupted, on_progress, on_point
        self.updated_to = 0
        rollout = self.recipe.n_envs * self.recipe.n_steps
        rollouts = -(-self.recipe.steps // rollout)
        legs = min(self.recipe.evaluations, rollouts)
        self.ends = [rollout * (rollouts * leg // legs) for leg in range(1, legs + 1)]

    def run(self) -> Run:
        model, folder = self.learner, self.folder
        curve = folder.restore(model)
        if curve is None:
            if self.recipe.teacher and not imitate(model, self.recipe, self._go_on):
                return Run(folder.path, self.recipe, (), finished=False)
            curve = []
            folder.save_checkpoint(model)
        model.set_logger(configure(str(folder.path / "tensorboard"), ["tensorboard"]))
        for leg, end in enumerate(self.ends):
            if model.num_timesteps < end and not self.interrupted.is_set():
                self._train_leg(leg, end)
                if model.num_timesteps == end:
                    self._evaluate(leg, curve)
                folder.save_checkpoint(model)
        model.logger.close()
        return Run(folder.path, self.recipe, tuple(curve), model.num_timesteps == self.ends[-1])

    def _train_leg(self, leg: int, end: int) -> None:
        model, recipe = self.learner, self.recipe
        env: Any = model.get_env()
        if recipe.snapshots:
            latest = map(self.folder.snapshot, range(max(leg - recipe.snapshots, 0), leg))
            env.set_opponent([*recipe.opponent, *latest])
        # Each leg starts from its own seed, so a killed and resumed run ends as an unbroken one.
        seed = np.random.SeedSequence([recipe.seed, model.num_timesteps]).generate_state(1)[0]
        model.set_random_seed(int(seed))
        model.set_env(env, force_reset=True)
        self.updated_to = model.num_timesteps
        model.learn(end - model.num_timesteps, self, log_interval=10, reset_num_timesteps=False)
        model.num_timesteps = self.updated_to  # Ctrl-C drops the rollout in hand.

    def _evaluate(self, leg: int, curve: list[Point]) -> None:
        model, recipe = self.learner, self.recipe
        agent = to_agent(model, recipe.rules)
        made = {"steps": model.num_timesteps, "seed": recipe.seed, "crib_env": __version__}
        agent = replace(agent, training=agent.training | made | {"recipe": recipe.to_dict()})
        opponent = recipe.opponent[0] if recipe.opponent else None
        curve.append(evaluate(agent, opponent, recipe.eval_games, recipe.seed, model.num_timesteps))
        agent.save(self.folder.path / "last.safetensors")
        if recipe.snapshots:
            agent.save(self.folder.snapshot(leg))
        save_progress(self.folder.path, curve, agent, opponent)
        log_point(model, curve[-1])
        if self.on_point is not None:
            self.on_point(curve[-1])

    def _on_step(self) -> bool:
        return self._go_on(self.recipe.teacher_steps + self.num_timesteps)

    def _on_rollout_end(self) -> None:
        """Decay the learning rate over the whole run; SB3's own schedule would restart each leg."""
        rate = self.recipe.learning_rate * (1 - self.updated_to / self.ends[-1])
        self.learner.lr_schedule = ConstantSchedule(rate)
        self.updated_to = self.num_timesteps

    def _go_on(self, steps: int) -> bool:
        if self.on_progress is not None:
            self.on_progress(steps, self.recipe.teacher_steps + self.ends[-1])
        return not self.interrupted.is_set()


@contextmanager
def _threads(count: int) -> Iterator[None]:
    """The number of threads changes how sums round, so it is part of the recipe."""
    before = torch.get_num_threads()
    torch.set_num_threads(count)
    try:
        with threadpool_limits(count, "blas"):
            yield
    finally:
        torch.set_num_threads(before)


@contextmanager
def _interrupts() -> Iterator[threading.Event]:
    """Ctrl-C sets the event instead of raising, so that no update is left half made."""
    interrupted = threading.Event()
    if threading.current_thread() is not threading.main_thread():
        yield interrupted
        return
    before = signal.signal(signal.SIGINT, lambda *_: interrupted.set())
    try:
        yield interrupted
    finally:
        signal.signal(signal.SIGINT, before)
