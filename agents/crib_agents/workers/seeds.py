"""Runs the seeds of a benchmark or of a recipe, here or on workers."""

from collections.abc import Callable, Collection
from concurrent.futures import BrokenExecutor, Executor
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from queue import SimpleQueue
from typing import TypeVar

from crib_agents.workers.pool import open_workers
from crib_agents.workers.waiting import next_from
from crib_env.checks import CribError

MAX_SEEDS = 200
HERE = 1, None, None
"""The (workers, scheduler, executor) arguments that run tasks on the calling thread."""
_Result = TypeVar("_Result")


def run_seeds(
    seeds: Collection[int],
    next_task: Callable[[int], Callable[[], _Result] | None],
    keep: Callable[[int, _Result], None],
    folder: Path | None,
    where: tuple[int, str | None, Executor | None],
) -> None:
    """Run each seed's tasks in turn until it has no `next_task`, and `keep` each result.

    On workers, a seed that fails is reported once the others have finished.
    """
    ready: SimpleQueue[tuple[int, Callable[[], _Result | CribError]]] = SimpleQueue()
    running: dict[int, object] = {}  # Dask drops a task whose future nobody holds.
    failed: dict[int, CribError] = {}

    def start(seed: int) -> None:
        if (task := next_task(seed)) and pool:
            running[seed] = future = pool.submit(_result_or_error, task)
            future.add_done_callback(lambda _: ready.put((seed, future.result)))
        elif task:
            running[seed] = task
            ready.put((seed, partial(_result_or_error, task)))

    try:
        with ExitStack() as stack:
            workers = min(where[0], len(seeds))
            pool = None if where == HERE else stack.enter_context(open_workers(workers, *where[1:]))
            for seed in seeds:
                start(seed)
            while running and (pool or not failed):
                seed, finish = next_from(ready)
                result = finish()
                del running[seed]
                if isinstance(result, CribError):
                    failed[seed] = result
                else:
                    keep(seed, result)
                    start(seed)
    except BrokenExecutor as error:
        raise CribError(
            "a worker died in training: an agent crashed it, memory ran out, or your script "
            'lacks `if __name__ == "__main__":` around its work'
        ) from error
    for seed, failure in sorted(failed.items()):
        kept = f". What was finished is kept in {folder}" if folder else ""
        raise CribError(f"seed {seed} failed: ", *failure.parts, kept) from failure.__cause__


def _result_or_error(task: Callable[[], _Result]) -> _Result | CribError:
    try:
        return task()
    except (Exception, SystemExit) as error:
        said = error.parts if isinstance(error, CribError) else [f"{type(error).__name__}: {error}"]
        failure = CribError(*said)
        failure.__cause__ = error
        return failure
