"""Workers for any task: local processes, a Dask cluster, or a given executor."""

from collections.abc import Callable, Iterator
from concurrent.futures import BrokenExecutor, Executor, Future
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from typing import Any
from weakref import WeakSet

import crib_env
from crib_agents.workers.cluster import cluster
from crib_agents.workers.processes import Submit, local_processes
from crib_env.checks import Argument, CribError, check_int

MAX_WORKERS = 1024
POLL_SECONDS = 0.05
"""Waits for a worker are split into steps this long, since on Windows a wait blocks Ctrl-C."""


def _nothing(**options: float) -> None:
    pass


@dataclass(frozen=True)
class Workers:
    """Says where tasks run, given the user's arguments `workers`, `scheduler` and `executor`."""

    processes: int = 1
    scheduler: str | None = None
    executor: Executor | None = None

    def __post_init__(self) -> None:
        check_int("workers", self.processes, 1, MAX_WORKERS)
        if (self.processes > 1) + (self.scheduler is not None) + (self.executor is not None) > 1:
            both = Argument("workers"), ", ", Argument("scheduler")
            raise CribError("give only one of ", *both, " and an executor")

    @property
    def are_remote(self) -> bool:
        """Whether the workers may be on other machines."""
        return self.scheduler is not None or self.executor is not None

    def __bool__(self) -> bool:
        """Return False if there are no workers, so that tasks must run on the calling thread."""
        return bool(self.processes > 1 or self.are_remote)

    @contextmanager
    def open(
        self, job: str, tasks: int, fork: bool = False, clean_up: Callable[..., None] = _nothing
    ) -> Iterator[tuple[Submit, int]]:
        """Yield a function that submits a task, and the number of workers.

        When the `with` block ends, queued tasks are cancelled and local processes are ended.

        Args:
            job: What the tasks are for, such as "training", for error messages.
            tasks: The most tasks that can run at once. No more processes than that are started.
            fork: Whether forking is safe, which it is if the tasks use no library that has threads.
            clean_up: Frees a worker's resources at the end. A worker about to exit calls it with
                `patience=0` (do not wait). With an executor, it is called only in this process.
        """
        futures: WeakSet[Future[Any]] = WeakSet()
        count = min(int(self.processes), tasks) or 1
        send: Submit

        def submit(*task: Any) -> Future[Any]:
            futures.add(future := send(_run_on_same_version, crib_env.__version__, *task))
            return future

        with ExitStack() as stack:
            if self.executor is not None:
                send = self.executor.submit
                stack.callback(clean_up)
            elif self.scheduler is not None:
                send, count = stack.enter_context(cluster(self.scheduler, clean_up))
            else:
                send, count = stack.enter_context(local_processes(count, fork, clean_up))
            try:
                yield submit, count
            except BrokenExecutor as error:
                raise CribError(
                    f"a worker died in {job}: an agent crashed it, memory ran out, or your script "
                    'lacks `if __name__ == "__main__":` around its work'
                ) from error
            finally:
                # Remote workers outlive this call, and would go on to run the waiting tasks.
                for future in list(futures) if self.are_remote else ():
                    future.cancel()


def _run_on_same_version(version: str, function: Callable[..., Any], *args: Any) -> Any:
    if version != crib_env.__version__:
        raise CribError(f"a worker has crib-env {crib_env.__version__}; install {version} there")
    return function(*args)


def result_of(future: Future[Any]) -> Any:
    """Wait for a task's result in a way that Ctrl-C can interrupt."""
    while not future.done():
        with suppress(TimeoutError):
            return future.result(POLL_SECONDS)
    return future.result()
