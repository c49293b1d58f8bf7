"""`crib train --seeds`: one recipe over several seeds, and the mean of their final policies."""

from collections.abc import Callable
from concurrent.futures import Executor
from contextlib import ExitStack, suppress
from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from crib_agents.curves.curve import CURVE, Point, mean_curve, mean_of
from crib_agents.identity.recognition import for_workers
from crib_agents.workers.pool import check_workers
from crib_agents.workers.seeds import MAX_SEEDS, run_seeds
from crib_env import __version__
from crib_env.checks import check_int
from crib_env.storage.files import user_path
from crib_env.storage.folder import ResumableFolder
from crib_env.storage.formats import Whole
from crib_training.recipes.recipe import DEFAULT, Recipe, load_recipe, recipe_of
from crib_training.runs.run_folder import (
    RunFolder,
    latest_path,
    new_path,
    open_run,
    players_of,
    refuse_changes,
)
from crib_training.runs.tasks import TaskResult, TrainingTask, read_files, run_task, write_files
from crib_training.runs.trainer import Run, Source, Trainer, recipe_to_resume

FORMAT_VERSION = 1
SEEDS, RESULTS = "seeds.json", "results.json"
DEFAULT_SEEDS, MAX_GAMES = 5, 10**8


@dataclass(frozen=True)
class _Settings:
    recipe: dict[str, Any]
    seeds: Whole
    games: Whole


@dataclass(frozen=True)
class Experiment:
    """The runs of one recipe. An interval over seeds is Student's, at 95%.

    A tournament takes it, or its folder, as a group.
    """

    path: Path
    """The folder that holds all the runs."""
    recipe: Recipe
    """The runs' recipe, with the first run's seed."""
    runs: tuple[Run, ...] = ()
    """The runs, in the order of their seeds. Each can be used as an agent spec."""
    finals: tuple[Point, ...] = ()
    """Each run's final evaluation: on fresh games, or exact in the pegging game."""
    title: str = ""
    """What `finals` measure, in words."""

    @property
    def finished(self) -> bool:
        """False after Ctrl-C, when it holds no results."""
        return bool(self.runs)

    @property
    def mean(self) -> Point:
        """The mean of `finals`, with its interval over seeds."""
        return mean_of(self.finals)

    @property
    def curve(self) -> list[Point]:
        """The mean of the runs' curves, with the interval over seeds."""
        return mean_curve([run.curve for run in self.runs])

    def __fspath__(self) -> str:
        return str(self.path)

    def to_dict(self) -> dict[str, Any]:
        """Return the results as `results.json` holds them."""
        runs = zip(self.runs, self.finals, strict=True)
        return {
            "format_version": FORMAT_VERSION,
            "crib_env": __version__,
            "recipe": self.recipe.to_dict(),
            **asdict(self.mean),
            "runs": [{"seed": run.recipe.seed, **asdict(final)} for run, final in runs],
            "curve": list(map(asdict, self.curve)),
        } | ({"same_agents": True} if any(run.same_agents for run in self.runs) else {})


def train_seeds(
    recipe: Source | None = None,
    out: Source | None = None,
    *,
    seeds: int | None = None,
    games: int | None = None,
    resume: bool = False,
    same_agents: bool = False,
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
        same_agents: Your word that the recipe's players are those that the runs began with, where
            they have been mended or cannot be recognised. The results say so.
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
        refuse_changes(_folder(path), plan, wanted, path / f"seed-{plan.seed}")
    else:
        plan = load_recipe(recipe or DEFAULT, {"keep": "last"} | settings)
        saved = _Settings({}, 2, 10 * plan.eval_games)
    usual = saved.seeds if resume else DEFAULT_SEEDS
    seeds = check_int("seeds", usual if seeds is None else seeds, max(saved.seeds, 2), MAX_SEEDS)
    games = check_int("games", saved.games if games is None else games, 2, MAX_GAMES)
    plans = [recipe_of(plan.to_dict(), {"seed": plan.seed + n}) for n in range(seeds)]
    Trainer(plan, "cpu" if scheduler or executor else device)  # Refuses before a folder is made.
    content = asdict(_Settings(plan.to_dict(), seeds, games))
    folder = _folder(path := path or new_path(f"{Path(recipe or DEFAULT).stem}-seeds"))
    recipes = {path / f"seed-{each.seed}": each for each in plans}
    is_remote, total = bool(scheduler or executor), seeds * plan.checkpoints[-1]
    players = {s: for_workers(p, is_remote, same_agents) for s, p in players_of(plan).items()}
    report = on_progress or (lambda done, total: None)
    runs, outcomes = dict[int, RunFolder](), dict[int, TaskResult]()

    def next_task(seed: int) -> Callable[[], TaskResult] | None:
        if seed in outcomes and outcomes[seed].final:
            return None
        run = runs[seed].path
        return partial(run_task, TrainingTask(run, read_files(run), device, games, players))

    def keep(seed: int, outcome: TaskResult) -> None:
        write_files(runs[seed].path, outcome.files)
        outcomes[seed] = replace(outcome, files={})
        report(sum(each.curve[-1].steps for each in outcomes.values()), total)
        if on_point is not None and CURVE in outcome.files:
            on_point(seed, outcome.curve[-1])

    with folder.opened(resume) as stored, ExitStack() as locks, suppress(KeyboardInterrupt):
        if not stored:
            folder.write(content)
        # The runs that exist are checked before any is added.
        for place in sorted(recipes, key=lambda place: not place.exists()):
            run = locks.enter_context(open_run(place, recipes[place], True, same_agents))
            runs[run.recipe.seed] = run
        folder.write(content)
        report(0, total)
        run_seeds(runs, next_task, keep, path, (workers, scheduler, executor))
        done = [(run, outcomes[seed]) for seed, run in sorted(runs.items())]
        experiment = Experiment(
            path,
            plan,
            tuple(Run(r.path, r.recipe, o.curve, True, o.kept, r.same_agents) for r, o in done),
            tuple(outcome.final for _, outcome in done if outcome.final),
            plan.final_evaluation(games).title,
        )
        folder.write(experiment.to_dict(), RESULTS)
        plan.evaluation().write(path, experiment.curve, [run.curve for run in experiment.runs])
        return experiment
    return Experiment(path, plan)


def _folder(path: Path) -> ResumableFolder:
    return ResumableFolder(path, "set of seeds", "seeds", (SEEDS,), SEEDS, FORMAT_VERSION)
