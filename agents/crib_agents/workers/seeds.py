"""Runs a benchmark or a training recipe once for each seed, on the calling thread or on workers."""

import time
from collections.abc import Callable, Generator, Mapping
from contextlib import nullcontext, suppress
from functools import partial
from pathlib import Path
from typing import Any, TypeAlias

from crib_agents.workers.pool import POLL_SECONDS, Workers
from crib_env.checks import CribError
from crib_env.players.names import users_code

MAX_SEEDS = 200
Job: TypeAlias = Generator[Callable[[], Any], Any, None]
"""One seed's work: a generator that yields a task at a time, and is sent that task's result."""


def run_seeds(jobs: Mapping[int, Job], workers: Workers, folder: Path | None) -> None:
    """Run every seed's job. If one fails on a worker, let the other seeds finish before raising."""
    running: dict[int, Any] = {}  # Each seed's current task (a future, if workers are used).
    failed: dict[int, CribError] = {}

    def advance(seed: int, result: object) -> None:
        with suppress(StopIteration):
            task = partial(_run, jobs[seed].send(result))
            running[seed] = submit(task) if submit else task

    with workers.open("training", len(jobs)) if workers else nullcontext((None, 1)) as (submit, _):
        for seed in jobs:
            advance(seed, None)
        while running and (workers or not failed):
            while not (ready := [seed for seed in running if not workers or running[seed].done()]):
                time.sleep(POLL_SECONDS)
            task = running.pop(seed := ready[0])
            try:
                result = task.result() if workers else task()
            except CribError as error:
                failed[seed] = error
            else:
                advance(seed, result)
    for seed, failure in sorted(failed.items()):
        kept = f". What was finished is kept in {folder}" if folder else ""
        raise CribError(f"seed {seed} failed: ", *failure.parts, kept) from failure.__cause__


def _run(task: Callable[[], Any]) -> Any:
    with users_code("unexpected error"):
        return task()
