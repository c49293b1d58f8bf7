"""`benchmark`: runs a learner over the protocol's seeds, in a folder that can be resumed."""

import hashlib
import inspect
import json
import os
import pickle
from collections.abc import Callable
from concurrent.futures import Executor
from contextlib import ExitStack, closing, suppress
from dataclasses import asdict
from functools import partial
from tokenize import TokenError
from typing import Any

import cloudpickle  # type: ignore[import-untyped]
from threadpoolctl import threadpool_limits

from crib_agents.benchmarking.results import BenchmarkResult, SeedResult, write_results
from crib_agents.benchmarking.task import (
    BUDGET,
    EVALUATION_SEED,
    FINAL_GAMES,
    PROTOCOL_VERSION,
    SEEDS,
    TASKS,
    Task,
)
from crib_agents.expert.player import Expert
from crib_agents.workers.jobs import run_jobs
from crib_agents.workers.pool import check_workers
from crib_env import __version__
from crib_env.checks import Argument, CribError, brief, check_choice, check_int
from crib_env.players.modules import import_attribute
from crib_env.players.names import read_options
from crib_env.storage.files import user_path, write_file
from crib_env.storage.folder import ResumableFolder

MAX_SEEDS = 200
Learn = Callable[[Task, int], Any]


def benchmark(
    learn: Learn | str,
    task: str,
    seeds: int = SEEDS,
    out: str | os.PathLike[str] | None = None,
    *,
    name: str | None = None,
    first_seed: int = 0,
    budget: int = BUDGET,
    games: int = FINAL_GAMES,
    resume: bool = False,
    workers: int = 1,
    scheduler: str | None = None,
    executor: Executor | None = None,
    progress: Callable[[int, int], None] | None = None,
) -> BenchmarkResult:
    """Train a learner once for each seed, under the protocol's budget, and measure the results.

    Args:
        learn: A function `learn(task, seed)` that returns its final agent; or that function's
            `module:attribute`, with any keyword arguments after a `?`.
        task: "456", "A569K" or "pegging" for exact exploitability in the pegging game, or
            "cribbage" for the win rate against `expert`.
        seeds: How many. A resume may add more.
        out: A folder for each seed's figures, the curve, its plot, and the row of results.
        name: The learner's, in the row and the plot. By default, the function's.
        first_seed: Tune on other seeds than the protocol's, which start at 0.
        budget: Steps for each seed. Results record any other than the protocol's.
        games: For each final win rate.
        resume: Keep the seeds that `out` has finished, and run the rest.
        workers: The number of local processes.
        scheduler: The address of a Dask scheduler, to run on its cluster instead.
        executor: Any `concurrent.futures.Executor`, to run on that instead.
        progress: Is told the seeds finished and the total.
    """
    function, workers = _function_of(learn), check_workers(workers, scheduler, executor)
    first_seed = check_int("first_seed", first_seed, 0, 2**31)
    wanted = range(first_seed, first_seed + check_int("seeds", seeds, 2, MAX_SEEDS))
    settings: dict[str, Any] = {
        "protocol": PROTOCOL_VERSION,
        "task": check_choice("task", str(task), TASKS),
        "budget": check_int("budget", budget, 1),
        "games": check_int("games", games, 2),
        "evaluation_seed": EVALUATION_SEED,
        "expert_version": Expert.version,
        "learner": _describe(function),
    }
    if resume and out is None:
        raise CribError(Argument("resume", True), " needs a folder: add ", Argument("out"))
    done: dict[int, SeedResult] = {}
    with ExitStack() as stack:
        folder = None if out is None else ResumableFolder(user_path(out), "benchmark")
        if folder is not None:
            done = _open(stack, folder, settings, wanted, resume)
        is_local = workers == 1 and scheduler is None and executor is None
        sent = learn if is_local or isinstance(learn, str) else cloudpickle.dumps(function)

        def next_task(seed: int) -> Callable[[], SeedResult | CribError] | None:
            given = Task(str(task), seed, budget)
            return (
                None if seed in done or seed in failed else partial(_run_seed, sent, given, games)
            )

        failed: dict[int, CribError] = {}
        report = progress or (lambda done, total: None)
        report(len(done), len(wanted))
        results = run_jobs(wanted, next_task, workers, scheduler, executor)
        for seed, result in stack.enter_context(closing(results)):
            if isinstance(result, CribError):
                failed[seed] = result
                if is_local:  # On workers, other seeds are already running, so we let them finish.
                    break
                continue
            done[seed] = result
            if folder is not None:
                content = json.dumps({"format_version": folder.version} | asdict(result), indent=2)
                write_file(folder.path / f"seed-{seed}.json", content + "\n")
            report(len(done), len(wanted))
        for seed in sorted(failed):
            kept = f". The finished seeds are kept in {out}" if folder and done else ""
            raise CribError(f"seed {seed} failed: {failed[seed]}{kept}") from failed[seed].__cause__
        label = name or (learn if isinstance(learn, str) else settings["learner"]["name"])
        facts = settings | {"crib_env": __version__}
        whole = BenchmarkResult(label, facts, tuple(done[seed] for seed in wanted))
        if folder is not None:
            write_results(folder.path, whole)
    return whole


def _open(
    stack: ExitStack, folder: ResumableFolder, settings: dict[str, Any], seeds: range, resume: bool
) -> dict[int, SeedResult]:
    """Claim or resume a folder, hold its lock, and return the seeds that it has finished."""
    if folder.is_unused:
        folder.claim(settings)
    stored = folder.read(dict[str, Any]) if (folder.path / folder.settings_file).exists() else {}
    is_started = any(folder.path.glob("seed-*.json"))
    if "protocol" not in stored or (is_started and not resume):
        raise folder.in_use()
    stack.enter_context(folder.locked())
    if not is_started:  # No seed was finished, so the learner may have been mended.
        folder.write(settings)
        return {}
    del stored["format_version"]
    folder.refuse_changes(stored, settings)
    names = {seed: f"seed-{seed}.json" for seed in seeds}
    found = (seed for seed, name in names.items() if (folder.path / name).exists())
    return {seed: folder.read(SeedResult, names[seed]) for seed in found}


def _function_of(learn: Any) -> Learn:
    if isinstance(learn, bytes):
        return pickle.loads(learn)  # This process's own parent made these bytes.
    if isinstance(learn, str):
        target, _, query = learn.partition("?")
        module, colon, attribute = target.strip().rpartition(":")
        if not colon:
            raise CribError(f"name a learner as module:function, not {brief(learn)}")
        module = module.removesuffix(".py").removeprefix("./").replace("/", ".")
        learn, options = import_attribute(module, attribute), read_options(query)
        learn = partial(learn, **options) if options and callable(learn) else learn
    if not callable(learn):
        raise CribError(f"a learner is a function learn(task, seed), not {brief(learn)}")
    return learn


def _describe(learn: Any) -> dict[str, Any]:
    """Return what tells one learner from another, so that a resume never mixes their seeds."""
    options: dict[Any, Any] = {}
    while isinstance(learn, partial):
        options, learn = dict(enumerate(learn.args)) | learn.keywords | options, learn.func
    function = learn if inspect.isfunction(learn) else type(learn)
    if inspect.isfunction(function):
        options |= dict(inspect.getclosurevars(function).nonlocals)
    plain = {str(k): v for k, v in options.items() if isinstance(v, str | int | float | None)}
    source = ""
    # The function has no source file, or the file has changed.
    with suppress(OSError, TypeError, SyntaxError, TokenError):
        source = inspect.getsource(function)
    digest = hashlib.sha256(source.encode()).hexdigest()
    return {"name": function.__name__, "options": plain, "source_sha256": digest}


def _run_seed(learn: Any, task: Task, games: int) -> SeedResult | CribError:
    """Run one seed. An error is returned, so that it does not stop the seeds on other workers."""
    try:
        function = _function_of(learn)
        # The number of threads changes how sums round, so every run uses one.
        with threadpool_limits(1):
            agent = function(task, task.seed)
        final = task.finish(agent, games)
    except (Exception, SystemExit) as error:
        named = "" if isinstance(error, CribError) else f"{type(error).__name__}: "
        failure = CribError(f"{named}{error}")
        failure.__cause__ = error
        return failure
    return SeedResult(task.seed, final, tuple(task.curve), tuple(sorted(task.given)))
