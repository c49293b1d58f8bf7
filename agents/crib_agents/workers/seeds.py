"""Runs the seeds of an experiment, so that one that fails does not cost the others their work."""

from collections.abc import Callable, Iterable
from concurrent.futures import Executor
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import TypeVar

from crib_agents.workers.jobs import run_jobs
from crib_env.checks import CribError

MAX_SEEDS = 200
_Result = TypeVar("_Result")


def run_seeds(
    seeds: Iterable[int],
    next_task: Callable[[int], Callable[[], _Result] | None],
    keep: Callable[[int, _Result], None],
    folder: Path | None,
    where: tuple[int, str | None, Executor | None],
) -> None:
    """Run each seed's tasks until it has no `next_task`, and hand their results to `keep`.

    `where` holds the number of workers, the scheduler and the executor.
    """
    failed: dict[int, CribError] = {}

    def guarded_task(seed: int) -> Callable[[], _Result | CribError] | None:
        task = None if seed in failed else next_task(seed)
        return task and partial(_result_or_error, task)

    with closing(run_jobs(seeds, guarded_task, *where)) as results:
        for seed, result in results:
            if not isinstance(result, CribError):
                keep(seed, result)
                continue
            failed[seed] = result
            if where == (1, None, None):  # On workers the other seeds have begun, and may finish.
                break
    for seed, error in sorted(failed.items()):
        kept = f". What was finished is kept in {folder}" if folder else ""
        raise CribError(f"seed {seed} failed: ", *error.parts, kept) from error.__cause__


def _result_or_error(task: Callable[[], _Result]) -> _Result | CribError:
    try:
        return task()
    except (Exception, SystemExit) as error:
        said = error.parts if isinstance(error, CribError) else [f"{type(error).__name__}: {error}"]
        failure = CribError(*said)
        failure.__cause__ = error
        return failure
