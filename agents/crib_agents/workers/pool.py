"""Workers for any task: local processes, a Dask cluster, or a given executor."""

from collections.abc import Callable, Iterator
from concurrent.futures import Executor, Future
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import Any
from weakref import WeakSet

from crib_agents.workers.cluster import cluster
from crib_agents.workers.processes import local_processes
from crib_env.checks import Argument, CribError, check_int

MAX_WORKERS = 1024


@dataclass(frozen=True)
class Workers:
    submit: Callable[..., Future[Any]]
    """Has a worker call a function with some arguments."""
    count: int


def check_workers(workers: int, scheduler: str | None, executor: Executor | None) -> int:
    workers = check_int("workers", workers, 1, MAX_WORKERS)
    if (workers > 1) + (scheduler is not None) + (executor is not None) > 1:
        both = Argument("workers"), ", ", Argument("scheduler")
        raise CribError("give only one of ", *both, " and an executor")
    return workers


def _nothing(at_once: bool = False) -> None:
    pass


@contextmanager
def open_workers(
    workers: int,
    scheduler: str | None = None,
    executor: Executor | None = None,
    *,
    fork: bool = False,
    clean_up: Callable[..., None] = _nothing,
) -> Iterator[Workers]:
    """Yield workers. On leaving, waiting tasks are cancelled and local processes are ended.

    Args:
        workers: The number of local processes, if there is no scheduler and no executor.
        scheduler: The address of a Dask scheduler.
        executor: One that stays the caller's.
        fork: The tasks use no library that needs its threads, so a process may be forked.
        clean_up: Is called in each worker at the end; in one that is about to exit, with
            `at_once=True`. An executor's workers are reached only if they are threads.
    """
    futures: WeakSet[Future[Any]] = WeakSet()
    submit: Callable[..., Future[Any]]

    def tracked(function: Callable[..., Any], *args: Any) -> Future[Any]:
        futures.add(future := submit(function, *args))
        return future

    def withdraw() -> None:
        """Cancel the waiting tasks, which workers that outlive this call would otherwise run."""
        for future in list(futures):
            future.cancel()

    with ExitStack() as stack:
        if executor is not None:
            submit = executor.submit
            stack.callback(clean_up)
            stack.callback(withdraw)
        elif scheduler is not None:
            submit, workers = stack.enter_context(cluster(scheduler, clean_up))
            stack.callback(withdraw)
        else:
            submit, workers = stack.enter_context(local_processes(workers, fork, clean_up))
        yield Workers(tracked, workers)
