"""Where chunks are played: here, on local cores, on a Dask cluster, or on any executor."""

import secrets
from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import BrokenExecutor, Executor, Future
from contextlib import ExitStack, contextmanager
from functools import partial
from itertools import islice

from crib_agents.tournaments.backends.cluster import cluster
from crib_agents.tournaments.backends.processes import local_processes
from crib_agents.tournaments.backends.transport import Parcel, release
from crib_agents.tournaments.entrants import Entrant
from crib_agents.tournaments.play import Chunk, Submit, play_chunk
from crib_agents.tournaments.schedule import Plan
from crib_agents.tournaments.stats.counts import Outcome
from crib_env.checks import CribError, brief

_AHEAD, _LEAST_AHEAD = 8, 64
"""Chunks handed out at a time, for each worker and in all. A bound keeps memory flat."""


@contextmanager
def outcomes(
    plan: Plan, done: int, workers: int, scheduler: str | None, executor: Executor | None
) -> Iterator[Iterator[Outcome]]:
    """The outcomes of the chunks after the first `done` blocks, in the plan's order."""
    if workers == 1 and scheduler is None and executor is None:
        yield map(play_chunk, _chunks(plan, done, {e: e for e in plan.entrants}))
        return
    tournament = secrets.token_hex(8)
    parcels = {e: Parcel.pack(e, tournament, plan.move_timeout) for e in plan.entrants}
    chunks = partial(_chunks, plan, done, parcels)
    pending: deque[tuple[Chunk, Future[Outcome]]] = deque()

    def withdraw() -> None:
        """Workers that outlive the tournament would play on for nobody."""
        for _, future in pending:
            future.cancel()

    with ExitStack() as stack:
        if executor is not None:
            submit = stack.enter_context(_borrowed(executor, tournament))
            stack.callback(withdraw)
        elif scheduler is not None:
            submit, workers = stack.enter_context(cluster(scheduler, tournament))
            stack.callback(withdraw)
        else:
            workers = len(list(islice(chunks(), workers))) or 1
            built_in = not any(entrant.player.runs_user_code for entrant in plan.entrants)
            submit = stack.enter_context(local_processes(workers, tournament, built_in))
        yield _in_order(submit, chunks(), pending, max(_AHEAD * workers, _LEAST_AHEAD))


@contextmanager
def _borrowed(executor: Executor, tournament: str) -> Iterator[Submit]:
    try:
        yield lambda chunk: executor.submit(play_chunk, chunk)
    finally:
        release(tournament)  # Its workers may be threads of this process.


def _chunks(
    plan: Plan, done: int, seats: dict[Entrant, Entrant] | dict[Entrant, Parcel]
) -> Iterator[Chunk]:
    forfeit = plan.on_error == "forfeit"
    for blocks in plan.rounds(done):
        for lineup in plan.lineups:
            seated = tuple(seats[entrant] for entrant in lineup)
            yield Chunk(plan.rules, seated, blocks, plan.seed, plan.stream, plan.record, forfeit)


def _in_order(
    submit: Submit,
    chunks: Iterable[Chunk],
    pending: deque[tuple[Chunk, Future[Outcome]]],
    ahead: int,
) -> Iterator[Outcome]:
    try:
        for chunk in chunks:
            pending.append((chunk, submit(chunk)))
            if len(pending) == ahead:
                yield pending[0][1].result()
                pending.popleft()
        while pending:
            yield pending[0][1].result()
            pending.popleft()
    except BrokenExecutor as error:
        names = {brief(seat.label): None for chunk, _ in pending for seat in chunk.lineup}
        raise CribError(
            f"a worker died in a tournament of {', '.join(names)}: an agent crashed it, memory ran "
            'out, or your script lacks `if __name__ == "__main__":` around its work'
        ) from error
