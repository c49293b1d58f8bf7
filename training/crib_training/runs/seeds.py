"""`crib train --seeds`: one recipe over several seeds, and the mean of their final policies."""

import json
from collections.abc import Callable
from concurrent.futures import Executor
from contextlib import ExitStack, closing, suppress
from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from crib_agents.curves.curve import (
    CURVE,
    Point,
    mean_curve,
    mean_of,
)
from crib_agents.workers.jobs import run_jobs
from crib_agents.workers.pool import check_workers
from crib_env import __version__
from crib_env.checks import check_int
from crib_env.storage.files import user_path, write_file
from crib_env.storage.folder import ResumableFolder
from crib_env.storage.formats import Whole
from crib_training.recipes.recipe import (
    DEFAULT,
    Recipe,
    load_recipe,
    recipe_of,
)
from crib_training.runs.run_folder import RunFolder, latest_path, new_path, run_folder
from crib_training.runs.tasks import TaskResult, TrainingTask, run_task, write_files
from crib_training.runs.trainer import Run, Source, Trainer, recipe_to_resume

FORMAT_VERSION = 1
SEEDS, RESULTS = "seeds.json", "results.json"
DEFAULT_SEEDS, MAX_SEEDS, MAX_GAMES = 5, 200, 10**8


@dataclass(frozen=True)
class _Settings:
    recipe: dict[str, Any]
    seeds: Whole
    games: Whole


@dataclass(frozen=True)
class Experiment:
    """The runs of one recipe. An interval over seeds is Student's, at 95%."""

    path: Path
    """The folder that holds them all."""
    recipe: Recipe
    """With the first seed."""
    runs: tuple[Run, ...] = ()
    """In the order of their seeds. Each is a spec."""
    finals: tuple[Point, ...] = ()
    """The last policy of each run: on fresh games, or in the pegging game exactly."""
    title: str = ""
    """What `finals` measure, in words."""

    @property
    def finished(self) -> bool:
        """False after Ctrl-C, when it holds no results."""
        return bool(self.runs)

    @property
    def mean(self) -> Point:
        """Of `finals`, with the interval over seeds."""
        return mean_of(self.finals)

    @property
    def curve(self) -> list[Point]:
        """The mean of the runs' curves, with the interval over seeds."""
        return mean_curve([run.curve for run in self.runs])

    def to_dict(self) -> dict[str, Any]:
        """As `results.json` holds it."""
        runs = zip(self.runs, self.finals, strict=True)
        return {
            "format_version": FORMAT_VERSION,
            "crib_env": __version__,
            "recipe": self.recipe.to_dict(),
            **asdict(self.mean),
            "runs": [{"seed": run.recipe.seed, **asdict(final)} for run, final in runs],
            "curve": list(map(asdict, self.curve)),
        }


def train_seeds(
    recipe: Source | None = None,
    out: Source | None = None,
    *,
    seeds: int | None = None,
    games: int | None = None,
    resume: bool = False,
    workers: int = 1,
    scheduler: str | None = None,
    executor: Executor | None = None,
    device: str = "cpu",
    on_progress: Callable[[int, int], None] | None = None,
    on_point: Callable[[int, Point], None] | None = None,
    **settings: Any,
) -> Experiment:
    """Train a recipe once for each of several seeds, and measure each run's final policy.

    The result is the same wherever it is trained. Ctrl-C returns, and each run keeps what it had
    at its latest evaluation.

    Args:
        recipe: A name such as "quick", the default, or a TOML file.
        out: The folder, which gets a run folder for each seed; by default a new one under runs/.
        seeds: How many, counting up from the recipe's `seed`: 5 by default. A resume may add more.
        games: For each final policy; by default ten times the recipe's `eval_games`.
        resume: Go on with the runs in `out`, or the latest, by their own settings.
        workers: The number of local processes.
        scheduler: The address of a Dask scheduler, to train on its cluster instead.
        executor: Any `concurrent.futures.Executor`, to train on that instead.
        device: Where torch trains.
        on_progress: Is told the steps taken in all runs, and the total.
        on_point: Is shown a seed and the latest point of its curve.
        **settings: Single settings of the recipe, which docs/training.md lists.
    """
    workers = check_workers(workers, scheduler, executor)
    path = None if out is None else user_path(out)
    if resume:
        saved = _folder(path := path or latest_path(SEEDS)).read(_Settings)
        plan = recipe_of({}, saved.recipe)
        wanted = recipe_to_resume(plan, recipe, {"keep": plan.keep} | settings)
        _folder(path).refuse_changes(plan.to_dict(), wanted.to_dict())
    else:
        plan = load_recipe(recipe or DEFAULT, {"keep": "last"} | settings)
        saved = _Settings({}, 2, 10 * plan.eval_games)
    usual = saved.seeds if resume else DEFAULT_SEEDS
    seeds = check_int("seeds", usual if seeds is None else seeds, max(saved.seeds, 2), MAX_SEEDS)
    games = check_int("games", saved.games if games is None else games, 2, MAX_GAMES)
    recipes = [recipe_of(plan.to_dict(), {"seed": plan.seed + n}) for n in range(seeds)]
    Trainer(plan, "cpu" if scheduler or executor else device)  # Refuses before a folder is made.
    content = asdict(_Settings(plan.to_dict(), seeds, games))
    if path is None:
        path = new_path(f"{Path(recipe or DEFAULT).stem}-seeds")
    if not resume:
        _folder(path).claim(content)

    outcomes: dict[int, TaskResult] = {}
    with ExitStack() as stack, suppress(KeyboardInterrupt):
        stack.enter_context(_folder(path).locked())
        folders = _open_runs(path, recipes)
        for folder in folders:
            stack.enter_context(folder.locked())
        _folder(path).write(content)
        report = on_progress or (lambda done, total: None)
        report(0, total := seeds * plan.checkpoints[-1])

        def next_task(number: int) -> Callable[[], TaskResult] | None:
            if (last := outcomes.get(plan.seed + number)) and last.final:
                return None
            return partial(run_task, TrainingTask.of(folders[number].path, device, games))

        results = run_jobs(range(seeds), next_task, workers, scheduler, executor)
        for number, outcome in stack.enter_context(closing(results)):
            write_files((folder := folders[number]).path, outcome.files)
            outcomes[folder.recipe.seed] = replace(outcome, files={})
            report(sum(each.curve[-1].steps for each in outcomes.values()), total)
            if on_point is not None and CURVE in outcome.files:
                on_point(folder.recipe.seed, outcome.curve[-1])
        return _finish(path, folders, [outcomes[each.seed] for each in recipes], games)
    return Experiment(path, plan)


def _folder(path: Path) -> ResumableFolder:
    return ResumableFolder(path, "set of seeds", SEEDS, FORMAT_VERSION)


def _open_runs(path: Path, recipes: list[Recipe]) -> list[RunFolder]:
    """Those that exist are checked before any is added."""
    places = {path / f"seed-{recipe.seed}": recipe for recipe in recipes}
    folders = {place: RunFolder.open(place) for place in places if not run_folder(place).is_unused}
    for place, folder in folders.items():
        folder.refuse_changes(places[place])
    return [folders.get(place) or RunFolder.create(place, places[place]) for place in places]


def _finish(
    path: Path, folders: list[RunFolder], outcomes: list[TaskResult], games: int
) -> Experiment:
    runs = tuple(
        Run(folder.path, folder.recipe, outcome.curve, finished=True, kept=outcome.kept)
        for folder, outcome in zip(folders, outcomes, strict=True)
    )
    recipe, finals = runs[0].recipe, tuple(each.final for each in outcomes if each.final)
    experiment = Experiment(path, recipe, runs, finals, recipe.final_evaluation(games).title)
    write_file(path / RESULTS, json.dumps(experiment.to_dict(), indent=2) + "\n")
    recipe.evaluation().write(path, experiment.curve, [run.curve for run in runs])
    return experiment
