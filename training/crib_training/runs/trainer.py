"""`crib train`: a learner's steps, with a checkpoint and an evaluation now and then."""

import os
import signal
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from stable_baselines3.common.logger import configure
from threadpoolctl import threadpool_limits

from crib_agents.curves.curve import Point, log_point
from crib_env.checks import CribError
from crib_env.memory import check_memory
from crib_env.storage.files import user_path
from crib_training.learners.afterstate import AfterstateLearner
from crib_training.learners.nash.learner import NashLearner
from crib_training.learners.ppo.learner import PpoLearner
from crib_training.learners.protocol import KeepGoing, Learner
from crib_training.networks import private_torch
from crib_training.recipes.recipe import DEFAULT, Recipe, load_recipe, recipe_of
from crib_training.runs.history import History
from crib_training.runs.run_folder import LOGS, SETTINGS, RunFolder, latest_path, new_path, open_run

Source = str | os.PathLike[str]
_LEARNERS: dict[str, Callable[[Any, str], Learner]] = {
    "ppo": PpoLearner,
    "nash": NashLearner,
    "afterstate": AfterstateLearner,
}


@dataclass(frozen=True)
class Run:
    """A run folder, which serves as the spec of the agent that it keeps."""

    path: Path
    recipe: Recipe
    curve: tuple[Point, ...]
    finished: bool
    """Whether the run reached its end. It is False after Ctrl-C."""
    kept: Point | None = None
    """The kept agent's evaluation: the best one, or with `keep = "last"` the latest."""
    same_agents: bool = False
    """Whether the user resumed with `same_agents`, vouching that the players had not changed."""

    def __fspath__(self) -> str:
        return str(self.path)


def train(
    recipe: Source | None = None,
    out: Source | None = None,
    *,
    resume: bool = False,
    same_agents: bool = False,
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
        same_agents: Your word that the recipe's players are those that the run began with, where
            they have been mended or cannot be recognised. The run's settings say so.
        device: Where torch trains.
        on_progress: Is told the steps taken and the total.
        on_point: Is shown each point of the curve.
        **settings: Single settings of the recipe, which docs/training.md lists.
    """
    path = None if out is None else user_path(out)
    if resume:
        path = path or latest_path(SETTINGS)
        plan = recipe_to_resume(RunFolder.read(path).recipe, recipe, settings)
    else:
        plan = load_recipe(recipe or DEFAULT, settings)
    with limited_threads(plan.threads):
        trainer = Trainer(plan, device)
        path = path or new_path(Path(recipe or DEFAULT).stem)
        with open_run(path, plan, resume, same_agents) as folder, _interrupts() as interrupted:

            def keep_going(steps: int) -> bool:
                if on_progress is not None:
                    on_progress(steps, total)
                return not interrupted.is_set()

            total = plan.teacher_steps + plan.checkpoints[-1]
            for point in trainer.run(folder, keep_going):
                if on_point is not None:
                    on_point(point)
    if (history := trainer.history) is None:
        return Run(folder.path, plan, (), False, None, folder.same_agents)
    finished = trainer.learner.steps == plan.checkpoints[-1]
    return Run(folder.path, plan, tuple(history.curve), finished, history.kept, folder.same_agents)


def recipe_to_resume(saved: Recipe, recipe: Source | None, settings: Mapping[str, Any]) -> Recipe:
    """Return the recipe for a resumed run. Settings that are not given come from the saved one."""
    if recipe is None:
        return recipe_of(saved.to_dict(), settings)
    return load_recipe(recipe, {"env": saved.env, "seed": saved.seed, **settings})


class Trainer:
    """Runs a learner. The constructor validates the recipe, before anything is written."""

    def __init__(self, recipe: Recipe, device: str) -> None:
        check_memory(
            "this recipe", recipe.bytes_needed, "lower hidden, critic, n_envs or batch_size"
        )
        with private_torch(recipe.seed):
            self.recipe, self.learner = recipe, _LEARNERS[recipe.learner](recipe, device)
        self.evaluation = recipe.evaluation()
        self.learner.agent()  # Refuses now a delegate that an agent file cannot hold.
        self.history: History | None = None

    def run(self, folder: RunFolder, keep_going: KeepGoing) -> Iterator[Point]:
        """Train from the folder's checkpoint.

        Yield each evaluation once its files are all written.
        """
        recipe, learner = self.recipe, self.learner
        if not folder.restore(learner):
            with self._guarded(folder, keep_going, 0) as watched:
                if not learner.warm_start(watched):
                    return
            folder.save_checkpoint(learner)
        self.history = history = History(folder, self.evaluation, learner)
        with closing(configure(str(folder.path / LOGS), ["tensorboard"])) as logger:
            for point in history.recovered:
                log_point(logger, point)
                yield point
            for end in sorted({*recipe.checkpoints, *folder.snapshot_steps}):
                if learner.steps >= end:
                    continue
                with self._guarded(folder, keep_going, recipe.teacher_steps) as watched:
                    learner.learn(end, history.snapshots(learner.steps), logger, watched)
                folder.save_checkpoint(learner)
                if learner.steps < end:
                    return
                history.take_snapshot(learner)
                if end in recipe.checkpoints:
                    log_point(logger, point := history.add(learner))
                    yield point

    @contextmanager
    def _guarded(
        self, folder: RunFolder, keep_going: KeepGoing, before: int
    ) -> Iterator[KeepGoing]:
        """Wrap `keep_going` to check the weights for NaN once a rollout, and at the end.

        A loss of NaN reaches the weights in one update, and may break the learner in any way.
        """
        saved = reached = checked = self.learner.steps

        def watched(steps: int) -> bool:
            nonlocal reached, checked
            if (reached := steps) >= checked + self.recipe.n_envs * self.recipe.n_steps:
                checked = steps
                if not self._is_finite():
                    raise FloatingPointError
            return keep_going(before + steps)

        try:
            yield watched
            if not self._is_finite():
                raise FloatingPointError
        except Exception as error:
            if not isinstance(error, FloatingPointError) and self._is_finite():
                raise
            raise CribError(
                f"the loss became NaN by step {reached:,}; {folder.path} keeps its last good "
                f"checkpoint, of step {saved:,}. Start a new run with a lower learning_rate"
            ) from error

    def _is_finite(self) -> bool:
        return all(weights.isfinite().all() for weights in self.learner.parameters())


@contextmanager
def limited_threads(count: int) -> Iterator[None]:
    """Limit the threads. Their number changes floating-point rounding, so a recipe fixes it."""
    before = torch.get_num_threads()
    torch.set_num_threads(count)
    try:
        with threadpool_limits(count, "blas"):
            yield
    finally:
        torch.set_num_threads(before)


@contextmanager
def _interrupts() -> Iterator[threading.Event]:
    """Make Ctrl-C set an event instead of raising, so that no update is left half done."""
    interrupted = threading.Event()
    if threading.current_thread() is not threading.main_thread():
        yield interrupted
        return
    before = signal.signal(signal.SIGINT, lambda *_: interrupted.set())
    try:
        yield interrupted
    finally:
        signal.signal(signal.SIGINT, before)
