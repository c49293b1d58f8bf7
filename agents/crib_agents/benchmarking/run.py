"""`benchmark`: runs a learner over the protocol's seeds, in a folder that can be resumed."""

import hashlib
import inspect
import json
import os
import pickle
from collections.abc import Callable
from concurrent.futures import Executor
from contextlib import ExitStack, suppress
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
from crib_agents.identity.recognition import (
    Identity,
    check_copy,
    for_workers,
    identify,
    name_of,
    recognise,
)
from crib_agents.workers.pool import check_workers
from crib_agents.workers.seeds import HERE, MAX_SEEDS, run_seeds
from crib_env import __version__
from crib_env.checks import Argument, CribError, brief, check_choice, check_int
from crib_env.players.modules import import_attribute
from crib_env.players.names import read_options
from crib_env.storage.files import user_path
from crib_env.storage.folder import ResumableFolder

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
    same_agents: bool = False,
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
        same_agents: Your word that the learner is the one that `out` began with, where it has
            been mended or cannot be recognised. The results say so.
        workers: The number of local processes.
        scheduler: The address of a Dask scheduler, to run on its cluster instead.
        executor: Any `concurrent.futures.Executor`, to run on that instead.
        progress: Is told the seeds finished and the total.
    """
    spec = _read_spec(learn) if isinstance(learn, str) else learn
    function, workers = _function_of(spec), check_workers(workers, scheduler, executor)
    first_seed = check_int("first_seed", first_seed, 0, 2**31)
    wanted = range(first_seed, first_seed + check_int("seeds", seeds, 2, MAX_SEEDS))
    settings: dict[str, Any] = {
        "protocol": PROTOCOL_VERSION,
        "task": check_choice("task", str(task), TASKS),
        "budget": check_int("budget", budget, 1),
        "games": check_int("games", games, 2),
        "evaluation_seed": EVALUATION_SEED,
        "expert_version": Expert.version,
    }
    if resume and out is None:
        raise CribError(Argument("resume", True), " needs a folder: add ", Argument("out"))
    identity, learner = identify(spec, function), _describe(function)
    sent: Any = function
    checked = Identity()
    if (where := (workers, scheduler, executor)) != HERE:
        sent = spec if isinstance(spec, str) else cloudpickle.dumps(function)
        checked = for_workers(identity, workers == 1, same_agents)
    path = None if out is None else user_path(out)
    folder = path and ResumableFolder(path, "benchmark", "protocol", ("seed-*.json",))
    done: dict[int, SeedResult] = {}
    with ExitStack() as stack:
        if folder:
            stored = stack.enter_context(folder.opened(resume))
            if stored:
                folder.refuse_changes({key: stored.get(key) for key in settings}, settings)
            if isinstance(spec, str) and stored.get("learner") == learner:
                # Release 0.4.0 stored only this.
                stored.setdefault("sources", {"learner": identity})
            record = recognise(folder, stored, {"learner": identity}, same_agents, {})
            kept = (seed for seed in wanted if (folder.path / f"seed-{seed}.json").exists())
            done = {seed: folder.read(SeedResult, f"seed-{seed}.json") for seed in kept}
            folder.write(settings | {"learner": learner} | record)
            same_agents = "same_agents" in record
        report = progress or (lambda done, total: None)

        def next_task(seed: int) -> Callable[[], SeedResult] | None:
            return None if seed in done else partial(_run_seed, sent, checked, settings, seed)

        def keep(seed: int, result: SeedResult) -> None:
            done[seed] = result
            if folder:
                folder.write(asdict(result), f"seed-{seed}.json")
            report(len(done), len(wanted))

        report(len(done), len(wanted))
        run_seeds(wanted, next_task, keep, path, where)
        label = name or (learn if isinstance(learn, str) else learner["name"])
        facts = settings | {"learner": learner, "crib_env": __version__}
        facts |= {"same_agents": True} if same_agents else {}
        whole = BenchmarkResult(label, facts, tuple(done[seed] for seed in wanted))
        if folder:
            write_results(folder, whole)
    return whole


def _read_spec(text: str) -> str:
    """Write a learner's spec as `module:function?options`, though it may name a file."""
    target, mark, query = text.partition("?")
    module, colon, attribute = target.strip().rpartition(":")
    if not colon:
        raise CribError(f"name a learner as module:function, not {brief(text)}")
    module = module.removesuffix(".py").removeprefix("./").replace("/", ".")
    return f"{module}:{attribute}{mark}{query}"


def _function_of(learn: Any) -> Learn:
    if isinstance(learn, bytes):
        return pickle.loads(learn)  # This process's own parent made these bytes.
    if isinstance(learn, str):
        target, _, query = learn.partition("?")
        learn, options = import_attribute(*target.rsplit(":", 1)), read_options(query)
        learn = partial(learn, **options) if options and callable(learn) else learn
    if not callable(learn):
        raise CribError(f"a learner is a function learn(task, seed), not {brief(learn)}")
    return learn


def _describe(learn: Any) -> dict[str, Any]:
    """Return what the results say of a learner."""
    learn, options = (learn.func, learn.keywords) if isinstance(learn, partial) else (learn, {})
    function, source = learn if inspect.isfunction(learn) else type(learn), ""
    with suppress(OSError, TypeError, SyntaxError, TokenError):  # Its file is gone or has changed.
        source = inspect.getsource(function)
    options = json.loads(json.dumps(options, skipkeys=True, default=name_of))
    digest = hashlib.sha256(source.encode()).hexdigest()
    return {"name": function.__name__, "options": options, "source_sha256": digest}


def _run_seed(learn: Any, known: Identity, settings: dict[str, Any], seed: int) -> SeedResult:
    function, task = _function_of(learn), Task(settings["task"], seed, settings["budget"])
    if known:
        check_copy(known, identify(learn, function), "learner")
    # The number of threads changes how sums round, so every run uses one.
    with threadpool_limits(1):
        agent = function(task, seed)
    final = task.finish(agent, settings["games"])
    return SeedResult(seed, final, tuple(task.curve), tuple(sorted(task.given)))
