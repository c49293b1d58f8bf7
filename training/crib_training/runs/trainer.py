"""The training loop of `crib train`, which saves and evaluates a learner at regular steps."""

import signal
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager
from dataclasses import asdict, dataclass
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
from crib_training.learners.interface import KeepGoing, Learner, has_diverged
from crib_training.learners.nash.learner import NashLearner
from crib_training.learners.ppo.learner import PpoLearner
from crib_training.networks import private_torch
from crib_training.recipes.recipe import DEFAULT, Recipe, Source, load_recipe, recipe_of
from crib_training.runs.history import History
from crib_training.runs.run_folder import LOGS, SETTINGS, RunFolder, latest_path, new_path, open_run

_LEARNERS: dict[str, Callable[[Recipe, str], Learner]] = {
    "ppo": PpoLearner,
    "nash": NashLearner,
    "afterstate": AfterstateLearner,
}


@dataclass(frozen=True)
class Run:
    """The result of training. Pass a `Run` wherever an agent is expected to use what it trained."""

    path: Path
    recipe: Recipe
    curve: tuple[Point, ...]
    finished: bool
    """Whether the run reached its end. It is False after Ctrl-C."""
    kept: Point | None = None
    """The evaluation of the run's agent: the best one, or with `keep = "last"` the latest."""
    same_agents: bool = False
    """Whether the user resumed the run without the check that its opponents were unchanged."""

    def __fspath__(self) -> str:
        return str(self.path)

    def to_dict(self) -> dict[str, Any]:
        return {"format_version": 1} | asdict(self) | {"path": str(self.path)}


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
        resume: Continue the run in `out` (by default the latest run), with its saved settings.
        same_agents: Resume even if an agent that the recipe names has changed, or cannot be checked
            for changes. The run's settings record that this option was used.
        device: The torch device to train on.
        on_progress: Is called with the steps taken and the total.
        on_point: Is called with each new point of the learning curve.
        **settings: Overrides of the recipe's settings, which docs/training.md lists.
    """
    path = None if out is None else user_path(out)
    if resume:
        path = path or latest_path(SETTINGS)
        plan = recipe_to_resume(RunFolder.read(path).recipe, recipe, settings)
    else:
        plan = load_recipe(recipe or DEFAULT, settings)
    with limited_threads(plan.threads):
        trainer, total = Trainer(plan, device), plan.teacher_steps + plan.checkpoints[-1]
        path = path or new_path(Path(recipe or DEFAULT).stem)
        with open_run(path, plan, resume, same_agents) as folder, _interrupts() as interrupted:

            def keep_going(steps: int) -> bool:
                if on_progress is not None:
                    on_progress(steps, total)
                return not interrupted.is_set()

            for point in trainer.run(folder, keep_going):
                if on_point is not None:
                    on_point(point)
    return trainer.result(folder)


def recipe_to_resume(saved: Recipe, recipe: Source | None, settings: Mapping[str, Any]) -> Recipe:
    """Return the recipe for a resumed run. Settings that are not given come from the saved one."""
    if recipe is None:
        return recipe_of(saved.to_dict(), settings)
    return load_recipe(recipe, {"env": saved.env, "seed": saved.seed, **settings})


class Trainer:
    """Trains a recipe's learner. The constructor validates the recipe, and writes nothing."""

    def __init__(self, recipe: Recipe, device: str) -> None:
        check_memory(
            "this recipe", recipe.bytes_needed, "lower hidden, critic, n_envs or batch_size"
        )
        with private_torch(recipe.seed):
            self.recipe, self.learner = recipe, _LEARNERS[recipe.learner](recipe, device)
        self.evaluation = recipe.evaluation()
        self.learner.agent()  # Export once now, so that an agent that cannot be saved fails early.
        self.history: History | None = None

    def run(self, folder: RunFolder, keep_going: KeepGoing) -> Iterator[Point]:
        """Train from the folder's checkpoint, and yield each evaluation once it is saved."""
        recipe, learner, imitated = self.recipe, self.learner, self.recipe.teacher_steps
        if not folder.restore(learner):
            with self._stopping_at_nan(folder):
                if not learner.warm_start(keep_going):
                    return
            folder.save_checkpoint(learner)
        self.history = history = History(folder, self.evaluation, learner)
        with closing(configure(str(folder.path / LOGS), ["tensorboard"])) as logger:
            # Evaluate a new run at step 0, or catch up on an evaluation that a killed run missed.
            for point in history.evaluate():
                log_point(logger, point)
                yield point
            for end in sorted({*recipe.checkpoints, *folder.snapshot_steps}):
                if learner.steps >= end:
                    continue
                snapshots = history.snapshots(learner.steps)
                with self._stopping_at_nan(folder):
                    learner.learn(end, snapshots, logger, lambda n: keep_going(n + imitated))
                # Save before evaluating: if the process is killed, a resume evaluates again.
                folder.save_checkpoint(learner)
                if learner.steps < end:
                    return
                history.take_snapshot(learner)
                if end in recipe.checkpoints:
                    log_point(logger, point := history.add(learner))
                    yield point

    def result(self, folder: RunFolder) -> Run:
        curve, kept = (self.history.curve, self.history.kept) if self.history else ([], None)
        finished = self.learner.steps == self.recipe.checkpoints[-1]
        return Run(folder.path, self.recipe, tuple(curve), finished, kept, folder.same_agents)

    @contextmanager
    def _stopping_at_nan(self, folder: RunFolder) -> Iterator[None]:
        """Raise a clear error if training diverges, whatever error the NaN weights cause first."""
        saved = self.learner.steps
        try:
            yield
            if has_diverged(self.learner):
                raise FloatingPointError
        except Exception as error:
            if not isinstance(error, FloatingPointError) and not has_diverged(self.learner):
                raise
            raise CribError(
                f"the loss became NaN after step {self.learner.steps:,}; {folder.path} keeps its "
                f"last good checkpoint, of step {saved:,}. Start again with a lower learning_rate"
            ) from error


@contextmanager
def limited_threads(count: int) -> Iterator[None]:
    """Limit torch and BLAS to `count` threads. The recipe fixes this, as it affects rounding."""
    with ExitStack() as restore:
        restore.callback(torch.set_num_threads, torch.get_num_threads())
        torch.set_num_threads(count)
        restore.enter_context(threadpool_limits(count, "blas"))
        yield


@contextmanager
def _interrupts() -> Iterator[threading.Event]:
    """Make Ctrl-C set an event instead of raising, so that no update is left half done."""
    interrupted = threading.Event()
    with ExitStack() as restore:
        if threading.current_thread() is threading.main_thread():  # Others cannot handle signals.
            before = signal.signal(signal.SIGINT, lambda *_: interrupted.set())
            restore.callback(signal.signal, signal.SIGINT, before)
        yield interrupted
