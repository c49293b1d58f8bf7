"""`crib train`: a learner's steps, with an evaluation and a checkpoint now and then."""

import os
import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from stable_baselines3.common.logger import configure
from threadpoolctl import threadpool_limits

from crib_env import __version__
from crib_training.recipes.curve import Point, evaluate, log_point, save_progress
from crib_training.recipes.learner import GoOn, Learner
from crib_training.recipes.recipe import DEFAULT, Recipe, load_recipe, recipe_of
from crib_training.recipes.run_folder import RunFolder
from crib_training.sb3.learner import PpoLearner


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
    """Train an agent into a run folder. Ctrl-C saves and returns.

    Args:
        recipe: A name such as "quick", the default, or a TOML file.
        out: The run folder; by default a new one under runs/.
        resume: Go on with the run in `out`, or the latest, by its own settings.
        device: Where torch trains.
        on_progress: Is told the steps taken and the total.
        on_point: Is shown each point of the curve.
        **settings: Single settings of the recipe, which docs/training.md lists.
    """
    path = None if out is None else Path(out).expanduser()
    if resume:
        folder = RunFolder.open(path)
        plan = folder.recipe
        same_game = {"env": plan.env, "seed": plan.seed} | settings
        folder.refuse_changes(
            load_recipe(recipe, same_game) if recipe else recipe_of(plan.to_dict(), settings)
        )
    else:
        plan = load_recipe(recipe or DEFAULT, settings)
    with _threads(plan.threads):
        learner = PpoLearner(plan, device)  # All that can be refused is, before a folder is made.
        if not resume:
            folder = RunFolder.create(path, Path(recipe or DEFAULT).stem, plan)
        with _interrupts() as interrupted:

            def go_on(steps: int) -> bool:
                if on_progress is not None:
                    on_progress(steps, plan.teacher_steps + plan.checkpoints[-1])
                return not interrupted.is_set()

            curve = _run(folder, learner, go_on, on_point or (lambda point: None))
    return Run(folder.path, plan, tuple(curve), learner.steps == plan.checkpoints[-1])


def _run(
    folder: RunFolder, learner: Learner, go_on: GoOn, on_point: Callable[[Point], None]
) -> list[Point]:
    recipe, curve = folder.recipe, folder.restore(learner)
    if curve is None:
        if not learner.warm_start(go_on):
            return []
        curve = []
        folder.save_checkpoint(learner)

    def go_on_learning(steps: int) -> bool:
        return go_on(recipe.teacher_steps + steps)

    with closing(configure(str(folder.path / "tensorboard"), ["tensorboard"])) as logger:
        for number, end in enumerate(recipe.checkpoints):
            if learner.steps >= end:
                continue
            # A seed for each stretch lets a killed and resumed run end as an unbroken one.
            seed = int(np.random.SeedSequence([recipe.seed, learner.steps]).generate_state(1)[0])
            latest = map(folder.snapshot, range(max(number - recipe.snapshots, 0), number))
            learner.learn(end, seed, list(latest), logger, go_on_learning)
            if learner.steps == end:
                _evaluate(folder, learner, number, curve)
                log_point(logger, curve[-1])
                on_point(curve[-1])
            folder.save_checkpoint(learner)
            if learner.steps < end:
                break
    return curve


def _evaluate(folder: RunFolder, learner: Learner, number: int, curve: list[Point]) -> None:
    recipe, agent = folder.recipe, learner.agent()
    made = {"steps": learner.steps, "seed": recipe.seed, "crib_env": __version__}
    agent = replace(agent, training=agent.training | made | {"recipe": recipe.to_dict()})
    opponent = recipe.opponent[0] if recipe.opponent else None
    curve.append(evaluate(agent, opponent, recipe.eval_games, recipe.seed, learner.steps))
    agent.save(folder.path / "last.safetensors")
    if recipe.snapshots:
        agent.save(folder.snapshot(number))
    save_progress(folder.path, curve, agent, opponent)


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
