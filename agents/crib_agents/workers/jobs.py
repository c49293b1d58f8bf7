"""Runs several long jobs, such as the seeds of an experiment, here or on workers."""

from collections.abc import Callable, Generator, Hashable, Iterable
from concurrent.futures import BrokenExecutor, Executor
from contextlib import ExitStack
from queue import SimpleQueue
from typing import TypeVar

from crib_agents.workers.pool import open_workers
from crib_agents.workers.waiting import next_from
from crib_env.checks import CribError

_Job = TypeVar("_Job", bound=Hashable)
_Result = TypeVar("_Result")


def run_jobs(
    jobs: Iterable[_Job],
    next_task: Callable[[_Job], Callable[[], _Result] | None],
    workers: int,
    scheduler: str | None,
    executor: Executor | None,
) -> Generator[tuple[_Job, _Result], None, None]:
    """Yield each task's result as it arrives, until no job has a `next_task`.

    A job's next task is asked for only after the caller has handled its last result.
    """
    jobs = list(jobs)
    ready: SimpleQueue[tuple[_Job, Callable[[], _Result]]] = SimpleQueue()
    running: dict[_Job, object] = {}  # Dask drops a task whose future nobody holds.
    with ExitStack() as stack:
        pool = None
        if jobs and (workers > 1 or scheduler is not None or executor is not None):
            pool = stack.enter_context(open_workers(min(workers, len(jobs)), scheduler, executor))

        def start(job: _Job) -> None:
            if (task := next_task(job)) is None:
                running.pop(job, None)
            elif pool is None:
                running[job] = task
                ready.put((job, task))
            else:
                running[job] = future = pool.submit(task)
                future.add_done_callback(lambda _: ready.put((job, future.result)))

        try:
            for job in jobs:
                start(job)
            while running:
                job, result = next_from(ready)
                yield job, result()
                start(job)
        except BrokenExecutor as error:
            raise CribError(
                "a worker died in training: an agent crashed it, memory ran out, or your script "
                'lacks `if __name__ == "__main__":` around its work'
            ) from error
