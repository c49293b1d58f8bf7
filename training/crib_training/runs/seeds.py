"""`crib train --seeds`: trains a recipe with several seeds, and averages the runs' results."""

import tempfile
import threading
from collections.abc import Callable
from concurrent.futures import Executor
from contextlib import ExitStack, suppress
from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from crib_agents.curves.curve import CURVE, Point, mean_curve, mean_of
from crib_agents.identity.recognition import Identity, check_copy, for_workers
from crib_agents.workers.pool import Workers
from crib_agents.workers.seeds import MAX_SEEDS, Job, run_seeds
from crib_env import __version__
from crib_env.checks import CribError, check_int
from crib_env.storage.files import user_path
from crib_env.storage.folder import ResumableFolder
from crib_env.storage.formats import Whole
from crib_training.recipes.recipe import DEFAULT, Recipe, Source, load_recipe, recipe_of
from crib_training.runs import run_folder
from crib_training.runs.run_folder import RunFolder, latest_path, new_path, open_run, players_of
from crib_training.runs.trainer import Run, Trainer, limited_threads, recipe_to_resume

FORMAT_VERSION = 1
SEEDS, RESULTS = "seeds.json", "results.json"
DEFAULT_SEEDS, MAX_GAMES = 5, 10**8
_one_at_a_time = threading.Lock()
"""Keeps two seeds from training at once in a process: torch's thread count is global."""


@dataclass(frozen=True)
class _Settings:
    recipe: dict[str, Any]
    seeds: Whole
    games: Whole


@dataclass(frozen=True)
class Experiment:
    """The runs of one recipe with several seeds. A tournament ranks them together, as a group."""

    path: Path
    """The folder that holds all the runs."""
    recipe: Recipe
    """The runs' recipe, with the first run's seed."""
    runs: tuple[Run, ...] = ()
    """The runs, in the order of their seeds. Each can be used as an agent spec."""
    finals: tuple[Point, ...] = ()
    """Each run's final evaluation. It is exact in the pegging game, or else uses new games."""
    title: str = ""
    """The name of the metric in `finals`, such as "win rate against heuristic"."""

    @property
    def finished(self) -> bool:
        """Whether training ended. After Ctrl-C it is False, and there are no results."""
        return bool(self.runs)

    @property
    def mean(self) -> Point:
        """The mean of the runs' final evaluations, with a 95% t-interval across seeds."""
        return mean_of(self.finals)

    @property
    def curve(self) -> list[Point]:
        """The mean of the runs' learning curves, with a confidence interval across seeds."""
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

    The result is the same on local processes or a cluster. After Ctrl-C the function returns, and
    each run is left as it was at its latest evaluation.

    Args:
        recipe: A name such as "quick", the default, or a TOML file.
        out: The folder, which gets a run folder for each seed; by default a new one under runs/.
        seeds: The number of runs, by default 5. Their seeds count up from the recipe's `seed`. A
            resume may add more.
        games: The number of games to evaluate each final policy; by default ten times `eval_games`.
        resume: Continue the runs in `out` (by default the latest set), with their saved settings.
        same_agents: Skip the check that the recipe's players are those that the runs began with,
            as after fixing a bug in one. The results record that it was skipped.
        workers: The number of local processes.
        scheduler: The address of a Dask scheduler, to train on its cluster instead.
        executor: Any `concurrent.futures.Executor`, to train on that instead.
        device: Where torch trains.
        on_progress: A function that is called with the steps taken in all runs, and the total.
        on_point: A function that is called with a seed and each new point of its curve.
        **settings: Overrides of the recipe's settings, which docs/training.md lists.
    """
    pool = Workers(workers, scheduler, executor)
    path = None if out is None else user_path(out)
    if resume:
        saved = _folder(path := path or latest_path(SEEDS)).read(_Settings)
        plan = recipe_of({}, saved.recipe)
        wanted = recipe_to_resume(plan, recipe, {"keep": plan.keep} | settings)
        run_folder.refuse_changes(_folder(path), plan, wanted, path / f"seed-{plan.seed}")
    else:
        plan = load_recipe(recipe or DEFAULT, {"keep": "last"} | settings)
        saved = _Settings({}, DEFAULT_SEEDS, 10 * plan.eval_games)
    fewest = max(saved.seeds, 2) if resume else 2
    seeds = check_int("seeds", saved.seeds if seeds is None else seeds, fewest, MAX_SEEDS)
    games = check_int("games", saved.games if games is None else games, 2, MAX_GAMES)
    plans = [recipe_of(plan.to_dict(), {"seed": plan.seed + n}) for n in range(seeds)]
    Trainer(plan, "cpu" if pool.are_remote else device)  # Reject a bad recipe before writing.
    content = asdict(_Settings(plan.to_dict(), seeds, games))
    folder = _folder(path := path or new_path(f"{Path(recipe or DEFAULT).stem}-seeds"))
    recipes = {path / f"seed-{each.seed}": each for each in plans}
    known = {s: for_workers(p, pool.are_remote, same_agents) for s, p in players_of(plan).items()}
    report, total = on_progress or (lambda done, total: None), seeds * plan.checkpoints[-1]
    runs, finals = dict[Path, Run](), dict[Path, Point]()

    def train(place: Path) -> Job:
        final = None
        while final is None:
            task = partial(_train_on, place, run_folder.read_files(place), device, games, known)
            files, runs[place], final = yield task
            run_folder.write_files(place, files)
            report(sum(run.curve[-1].steps for run in runs.values()), total)
            if on_point is not None and CURVE in files:
                on_point(recipes[place].seed, runs[place].curve[-1])
        finals[place] = final

    with folder.opened(resume) as stored, ExitStack() as locks, suppress(KeyboardInterrupt):
        if not stored:
            folder.write(content)
        # Open the existing runs first, so that a refused resume creates no new run folder.
        for place in sorted(recipes, key=lambda place: not place.exists()):
            locks.enter_context(open_run(place, recipes[place], True, same_agents))
        folder.write(content)
        report(0, total)
        run_seeds({each.seed: train(place) for place, each in recipes.items()}, pool, path)
        done = tuple(runs[place] for place in recipes)
        measured = tuple(finals[place] for place in recipes)
        experiment = Experiment(path, plan, done, measured, plan.evaluation(games).title)
        folder.write(experiment.to_dict(), RESULTS)
        plan.evaluation().write(path, *(run.curve for run in done))
        return experiment
    return Experiment(path, plan)


def _train_on(
    place: Path, files: dict[str, bytes], device: str, games: int, players: dict[str, Identity]
) -> tuple[dict[str, bytes], Run, Point | None]:
    """Train a run until its next evaluation, in a temporary folder that is filled with `files`.

    This runs on a worker, which may not see the real run folder, `place`. Return the changed files,
    the run so far, and (once training ends) the final evaluation on `games` games. `players` holds
    hashes that the worker checks against its own files.
    """
    with _one_at_a_time, tempfile.TemporaryDirectory() as scratch:
        run_folder.write_files(path := Path(scratch), files)
        try:
            folder = RunFolder.read(path)
            for spec, identity in players_of(folder.recipe).items():
                check_copy(players[spec], identity, spec)
            with limited_threads(folder.recipe.threads):
                trainer = Trainer(folder.recipe, device)
                next(trainer.run(folder, lambda steps: True), None)
                run = replace(trainer.result(folder), path=place)
                final = folder.measure_final(games) if run.finished else None
        except CribError as error:
            raise CribError(str(error).replace(scratch, str(place))) from None
        after = run_folder.read_files(path, ("**/*",))
    return {name: now for name, now in after.items() if files.get(name) != now}, run, final


def _folder(path: Path) -> ResumableFolder:
    return ResumableFolder(path, "set of seeds", "seeds", (SEEDS,), SEEDS, FORMAT_VERSION)
