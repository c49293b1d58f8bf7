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

from crib_agents.benchmarking import task as protocol
from crib_agents.benchmarking.results import BenchmarkResult, SeedResult, write_results
from crib_agents.benchmarking.task import BUDGET, FINAL_GAMES, SEEDS, TASKS, Task
from crib_agents.expert.player import Expert
from crib_agents.identity import recognition
from crib_agents.identity.recognition import Identity, identify, name_of, recognise
from crib_agents.workers.pool import Workers
from crib_agents.workers.seeds import MAX_SEEDS, Job, run_seeds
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
        seeds: The number of runs. A resume may add more.
        out: A folder for each seed's figures, the curve, its plot, and the row of results.
        name: The learner's name in the row and the plot. By default, the function's name.
        first_seed: The first run's seed. Official seeds start at 0, so tune on higher ones.
        budget: The steps allowed for each seed. The results record it.
        games: The number of games on which each final win rate is measured.
        resume: Keep the seeds that `out` has finished, and run the rest.
        same_agents: Skip the check that the learner is the one that `out` began with, as after
            fixing a bug in it. The results record that it was skipped.
        workers: The number of local processes.
        scheduler: The address of a Dask scheduler, to run on its cluster instead.
        executor: Any `concurrent.futures.Executor`, to run on that instead.
        progress: A function that is called with the seeds finished and the total.
    """
    spec = _read_spec(learn) if isinstance(learn, str) else learn
    function, pool = _function_of(spec), Workers(workers, scheduler, executor)
    first_seed = check_int("first_seed", first_seed, 0, 2**31)
    wanted = range(first_seed, first_seed + check_int("seeds", seeds, 2, MAX_SEEDS))
    settings: dict[str, Any] = {
        "protocol": protocol.PROTOCOL_VERSION,
        "task": check_choice("task", str(task), TASKS),
        "budget": check_int("budget", budget, 1),
        "games": check_int("games", games, 2),
        "evaluation_seed": protocol.EVALUATION_SEED,
        "expert_version": Expert.version,
    }
    if resume and out is None:
        raise CribError(Argument("resume", True), " needs a folder: add ", Argument("out"))
    identity, learner = identify(spec, function), _describe(function)
    checked = recognition.for_workers(identity, pool.are_remote, same_agents)
    sent = cloudpickle.dumps(spec) if pool else function
    path = None if out is None else user_path(out)
    folder = path and ResumableFolder(path, "benchmark", "protocol", ("seed-*.json",))
    report, done = progress or (lambda done, total: None), dict[int, SeedResult]()

    def run(seed: int) -> Job:
        done[seed] = yield partial(_run_seed, sent, checked, settings, seed)
        if folder:
            folder.write(asdict(done[seed]), f"seed-{seed}.json")
        report(len(done), len(wanted))

    with ExitStack() as stack:
        if folder:
            if stored := stack.enter_context(folder.opened(resume)):
                folder.refuse_changes({key: stored.get(key) for key in settings}, settings)
            if isinstance(spec, str) and stored.get("learner") == learner:
                # Folders from release 0.4.0 lack "sources", so accept a match on "learner" alone.
                stored.setdefault("sources", {"learner": identity})
            record = recognise(folder, stored, {"learner": identity}, same_agents, {})
            kept = (seed for seed in wanted if (folder.path / f"seed-{seed}.json").exists())
            done |= {seed: folder.read(SeedResult, f"seed-{seed}.json") for seed in kept}
            folder.write(settings | {"learner": learner} | record)
            same_agents = "same_agents" in record
        report(len(done), len(wanted))
        run_seeds({seed: run(seed) for seed in wanted if seed not in done}, pool, path)
        label = name or (learn if isinstance(learn, str) else learner["name"])
        facts = settings | {"learner": learner, "crib_env": __version__}
        facts |= {"same_agents": True} if same_agents else {}
        result = BenchmarkResult(label, facts, tuple(done[seed] for seed in wanted))
        if folder:
            write_results(folder, result)
    return result


def _read_spec(text: str) -> str:
    """Normalise a learner's spec to `module:function?options`. Users may give a file's path."""
    target, mark, query = text.partition("?")
    module, colon, attribute = target.strip().rpartition(":")
    if not colon:
        raise CribError(f"name a learner as module:function, not {brief(text)}")
    module = module.removesuffix(".py").removeprefix("./").replace("/", ".")
    return f"{module}:{attribute}{mark}{query}"


def _function_of(learn: Any) -> Learn:
    if isinstance(learn, str):
        target, _, query = learn.partition("?")
        learn, options = import_attribute(*target.rsplit(":", 1)), read_options(query)
        learn = partial(learn, **options) if options and callable(learn) else learn
    if not callable(learn):
        raise CribError(f"a learner is a function learn(task, seed), not {brief(learn)}")
    return learn


def _describe(learn: Any) -> dict[str, Any]:
    """Return a learner's name, options and source hash, for the results."""
    learn, options = (learn.func, learn.keywords) if isinstance(learn, partial) else (learn, {})
    function, source = learn if inspect.isfunction(learn) else type(learn), ""
    with suppress(OSError, TypeError, SyntaxError, TokenError):  # Its source may be unreadable.
        source = inspect.getsource(function)
    options = json.loads(json.dumps(options, skipkeys=True, default=name_of))
    digest = hashlib.sha256(source.encode()).hexdigest()
    return {"name": function.__name__, "options": options, "source_sha256": digest}


def _run_seed(learn: Any, known: Identity, settings: dict[str, Any], seed: int) -> SeedResult:
    if isinstance(learn, bytes):  # On a worker, the learner arrives pickled by `benchmark`.
        learn = _function_of(spec := pickle.loads(learn))
        recognition.check_copy(known, identify(spec, learn), "learner")
    task = Task(settings["task"], seed, settings["budget"])
    # The number of threads affects floating-point rounding, so use one for repeatable results.
    with threadpool_limits(1):
        agent = learn(task, seed)
    final = task.finish(agent, settings["games"])
    return SeedResult(seed, final, tuple(task.curve), tuple(sorted(task.given)))
